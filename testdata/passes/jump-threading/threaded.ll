; RUN: rewright opt -p jump-threading %s | FileCheck %s
; RUN: rewright verify -p jump-threading %s

; CHECK-LABEL: @by_phi(
; CHECK:       br i1 %c
; CHECK-NOT:   br i1
; CHECK-LABEL: @by_branch(
; CHECK:       call void @use(i1 true)
define i8 @by_phi(i1 %c, i8 %x, ptr nonnull %p) {
entry:
  br i1 %c, label %some, label %join
some:
  br label %join
join:
  %option = phi ptr [ %p, %some ], [ null, %entry ]
  %next = add i8 %x, 1
  %empty = icmp eq ptr %option, null
  br i1 %empty, label %done, label %full
full:
  store i8 %next, ptr %option
  br label %done
done:
  ret i8 %next
}

define void @by_branch(i1 %c) {
  br i1 %c, label %yes, label %done
yes:
  call void @use(i1 %c)
  br label %done
done:
  ret void
}

declare void @use(i1)
