; RUN: rewright opt -p dce %s | FileCheck %s
; RUN: rewright verify -p dce --runs 20 --max-steps 20000 %s

; A chain goes, with a load, a slot and a call that has no effect.
; CHECK-LABEL: @chain(
; CHECK-NEXT:  %a = add
; CHECK-NEXT:  %used = mul
; CHECK-NEXT:  ret
define i32 @chain(i32 %x) {
  %slot = alloca i32
  %v = load i32, ptr %slot
  %a = add i32 %x, 1
  %b = call i32 @llvm.smax.i32(i32 %a, i32 %v)
  %used = mul i32 %a, 2
  ret i32 %used
}

; A cycle does not keep itself alive.
; CHECK-LABEL: @cycle(
; CHECK:       loop:
; CHECK-NEXT:  br i1
define void @cycle(i1 %c) {
  br label %loop
loop:
  %i = phi i32 [ 0, %0 ], [ %next, %loop ]
  %next = add i32 %i, 1
  br i1 %c, label %loop, label %done
done:
  ret void
}

declare i32 @llvm.smax.i32(i32, i32) nounwind willreturn memory(none)
