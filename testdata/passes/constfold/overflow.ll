; A violated flag folds to the result without the flag, as in LLVM.
; RUN: rewright opt -p constfold %s | FileCheck %s
; RUN: rewright opt -p instcombine %s | FileCheck %s
; RUN: rewright opt -p sccp %s | FileCheck %s

declare void @use(...)

; CHECK: @use(i8 -128, i8 -1, i8 -128, i8 1, i8 1, i8 3, i8 0, i16 255, i1 false, i256 -1)
define void @violated_flags() {
  %sum = add nsw i8 127, 1
  %difference = sub nuw i8 1, 2
  %shifted = shl nuw nsw i8 3, 7
  %halved = ashr exact i8 3, 1
  %quotient = udiv exact i8 3, 2
  %union = or disjoint i8 3, 1
  %narrow = trunc nuw i16 256 to i8
  %wide = zext nneg i8 -1 to i16
  %less = icmp samesign ult i8 -1, 0
  %large = sub nuw i256 0, 1
  call void (...) @use(i8 %sum, i8 %difference, i8 %shifted, i8 %halved, i8 %quotient, i8 %union, i8 %narrow, i16 %wide, i1 %less, i256 %large)
  ret void
}
