; RUN: rewright opt -p licm %s | FileCheck %s
; RUN: rewright verify -p licm --runs 20 --max-steps 20000 %s

; Each goes as far out as its operands allow, and after them.
; CHECK-LABEL: @nest(
; CHECK-NEXT:  entry:
; CHECK-NEXT:  %a = mul
; CHECK-NEXT:  %b = udiv
; CHECK-NEXT:  %c = srem
; CHECK-NEXT:  %d = call
; CHECK:       outer:
; CHECK-NEXT:  phi
; CHECK-NEXT:  %e = add
; CHECK:       inner:
; CHECK-NEXT:  phi
; CHECK-NEXT:  %f = add
define void @nest(i32 %x, ptr %p) {
entry:
  br label %outer
outer:
  %i = phi i32 [ 0, %entry ], [ %i.next, %latch ]
  br label %inner
inner:
  %j = phi i32 [ 0, %outer ], [ %j.next, %inner ]
  %a = mul i32 %x, %x
  %b = udiv i32 %a, 3
  %c = srem i32 %b, 5
  %d = call i32 @llvm.smax.i32(i32 %c, i32 1)
  %e = add i32 %d, %i
  %f = add i32 %e, %j
  store i32 %f, ptr %p
  %j.next = add i32 %j, 1
  %j.more = icmp ult i32 %j.next, 2
  br i1 %j.more, label %inner, label %latch
latch:
  %i.next = add i32 %i, 1
  %i.more = icmp ult i32 %i.next, 2
  br i1 %i.more, label %outer, label %done
done:
  ret void
}

declare i32 @llvm.smax.i32(i32, i32) speculatable memory(none)

; The operand is made by the terminator before the loop, so the edge gets a preheader. An invoke cannot move.
; CHECK-LABEL: @after_invoke(
; CHECK:       split:
; CHECK-NEXT:  %a = add
; CHECK:       loop:
; CHECK-NEXT:  %b = invoke
define void @after_invoke(i32 %x) personality ptr @may_throw {
  %v = invoke i32 @may_throw(i32 %x) to label %loop unwind label %pad
loop:
  %a = add i32 %v, 1
  %b = invoke i32 @may_throw(i32 %a) to label %loop unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  ret void
}

; The only block before the second loop is in the first.
; CHECK-LABEL: @neighbours(
; CHECK:       split:
; CHECK-NEXT:  %a = add
define void @neighbours(i1 %c, i32 %x) {
  br label %first
first:
  br i1 %c, label %first, label %second
second:
  %a = add i32 %x, 1
  br label %second
}

declare i32 @may_throw(i32)
