; RUN: rewright opt -p instcombine %s | FileCheck %s
; RUN: rewright verify -p instcombine %s --solver none

; CHECK-LABEL: @select_on_not(
; CHECK:       %r = select i1 %c, i8 %y, i8 %x
; CHECK-NEXT:  ret i8 %r
define i8 @select_on_not(i1 %c, i8 %x, i8 %y) {
  %a = xor i1 %c, true
  %r = select i1 %a, i8 %x, i8 %y
  ret i8 %r
}

; CHECK-LABEL: @select_to_not(
; CHECK:       %r = xor i1 %c, true
; CHECK-NEXT:  ret i1 %r
define i1 @select_to_not(i1 %c) {
  %r = select i1 %c, i1 false, i1 true
  ret i1 %r
}

; CHECK-LABEL: @select_to_zext(
; CHECK:       %r = zext i1 %c to i8
; CHECK-NEXT:  ret i8 %r
define i8 @select_to_zext(i1 %c) {
  %r = select i1 %c, i8 1, i8 0
  ret i8 %r
}

; CHECK-LABEL: @select_of_select(
; CHECK:       %r = select i1 %c, i8 %x, i8 %z
; CHECK-NEXT:  ret i8 %r
define i8 @select_of_select(i1 %c, i8 %x, i8 %y, i8 %z) {
  %a = select i1 %c, i8 %x, i8 %y
  %r = select i1 %c, i8 %a, i8 %z
  ret i8 %r
}

; CHECK-LABEL: @cast_of_select(
; CHECK:       %r = select i1 %c, i16 255, i16 5
; CHECK-NEXT:  ret i16 %r
define i16 @cast_of_select(i1 %c) {
  %a = select i1 %c, i8 -1, i8 5
  %r = zext i8 %a to i16
  ret i16 %r
}

; CHECK-LABEL: @choose_equal(
; CHECK:       ret i8 %x
define i8 @choose_equal(i8 %x) {
  %a = icmp eq i8 %x, 3
  %r = select i1 %a, i8 3, i8 %x
  ret i8 %r
}

; CHECK-LABEL: @unchecked_arithmetic(
; CHECK:       %r = mul i8 %x, %y
; CHECK-NEXT:  ret i8 %r
define i8 @unchecked_arithmetic(i8 %x, i8 %y) {
  %a = call { i8, i1 } @llvm.umul.with.overflow.i8(i8 %x, i8 %y)
  %r = extractvalue { i8, i1 } %a, 0
  ret i8 %r
}

; CHECK-LABEL: @narrow_phi(
; CHECK:       br i1 %c, label %join, label %side
; CHECK:       phi i1 [ %d, %side ], [ true, %entry ]
define i1 @narrow_phi(i1 %c, i1 %d) {
entry:
  %not = xor i1 %c, true
  br i1 %not, label %side, label %join
side:
  %wide = zext i1 %d to i8
  br label %join
join:
  %either = phi i8 [ %wide, %side ], [ 1, %entry ]
  %r = trunc i8 %either to i1
  ret i1 %r
}

; CHECK-LABEL: @extractvalue_of_phi(
; CHECK:       phi i8 [ %x, %side ], [ 2, %entry ]
define i8 @extractvalue_of_phi(i1 %c, i8 %x) {
entry:
  br i1 %c, label %side, label %join
side:
  %pair = insertvalue { i8, i8 } zeroinitializer, i8 %x, 1
  br label %join
join:
  %either = phi { i8, i8 } [ %pair, %side ], [ { i8 1, i8 2 }, %entry ]
  %r = extractvalue { i8, i8 } %either, 1
  ret i8 %r
}

declare { i8, i1 } @llvm.umul.with.overflow.i8(i8, i8)
