; RUN: rewright opt -p loop-unroll %s | FileCheck %s
; RUN: rewright verify -p loop-unroll %s

; CHECK-LABEL: @twice(
; CHECK-COUNT-2: call void @use(
; CHECK-NOT:   call void @use(
; CHECK-LABEL: @often(
; CHECK:       br i1 %more
define i8 @twice(i1 %c) {
entry:
  br i1 %c, label %test, label %never
test:
  %i = phi i8 [ 5, %entry ], [ %next, %body ]
  %more = icmp ult i8 %i, 9
  br i1 %more, label %body, label %done
body:
  call void @use(i8 %i)
  %next = add i8 %i, 2
  br label %test
done:
  ret i8 %i
never:
  ret i8 0
}

define void @often() {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, 100
  br i1 %more, label %loop, label %done
done:
  ret void
}

declare void @use(i8)
