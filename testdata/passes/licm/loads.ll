; RUN: rewright opt -p licm %s | FileCheck %s
; RUN: rewright verify -p licm %s

; CHECK-LABEL: @hoisted(
; CHECK:       split:
; CHECK-NEXT:  %step = load i8, ptr %p
; CHECK:       loop:
; CHECK:       %changing = load i8, ptr %r
define void @hoisted(i1 %c, ptr noalias %p, ptr %q, ptr %r) {
entry:
  br i1 %c, label %loop, label %done
loop:
  %i = phi i4 [ 0, %entry ], [ %next, %loop ]
  %step = load i8, ptr %p
  %changing = load i8, ptr %r
  %sum = add i8 %step, %changing
  store i8 %sum, ptr %q
  %next = add i4 %i, 1
  %more = icmp ne i4 %next, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}
