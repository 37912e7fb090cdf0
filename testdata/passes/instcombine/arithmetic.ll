; RUN: rewright opt -p instcombine %s | FileCheck %s
; RUN: rewright verify -p instcombine %s --solver none

; CHECK-LABEL: @constant_to_right(
; CHECK:       %r = add i8 %x, 3
; CHECK-NEXT:  ret i8 %r
define i8 @constant_to_right(i8 %x) {
  %r = add i8 3, %x
  ret i8 %r
}

; CHECK-LABEL: @subtract_constant(
; CHECK:       %r = add nsw i8 %x, -3
; CHECK-NEXT:  ret i8 %r
define i8 @subtract_constant(i8 %x) {
  %r = sub nsw i8 %x, 3
  ret i8 %r
}

; CHECK-LABEL: @subtract_least(
; CHECK:       %r = add i8 %x, -128
; CHECK-NEXT:  ret i8 %r
define i8 @subtract_least(i8 %x) {
  %r = sub nsw i8 %x, -128
  ret i8 %r
}

; CHECK-LABEL: @add_constants(
; CHECK:       %r = add nsw i8 %x, 7
; CHECK-NEXT:  ret i8 %r
define i8 @add_constants(i8 %x) {
  %a = add nsw i8 %x, 3
  %r = add nsw i8 %a, 4
  ret i8 %r
}

; CHECK-LABEL: @add_constants_that_wrap(
; CHECK:       %r = add i8 %x, -56
; CHECK-NEXT:  ret i8 %r
define i8 @add_constants_that_wrap(i8 %x) {
  %a = add nsw i8 %x, 100
  %r = add nsw i8 %a, 100
  ret i8 %r
}

; CHECK-LABEL: @add_to_difference(
; CHECK:       %r = sub i8 7, %x
; CHECK-NEXT:  ret i8 %r
define i8 @add_to_difference(i8 %x) {
  %a = sub i8 3, %x
  %r = add i8 %a, 4
  ret i8 %r
}

; CHECK-LABEL: @add_negation(
; CHECK:       %r = sub i8 %x, %y
; CHECK-NEXT:  ret i8 %r
define i8 @add_negation(i8 %x, i8 %y) {
  %a = sub i8 0, %y
  %r = add i8 %a, %x
  ret i8 %r
}

; CHECK-LABEL: @subtract_negation(
; CHECK:       %r = add i8 %x, %y
; CHECK-NEXT:  ret i8 %r
define i8 @subtract_negation(i8 %x, i8 %y) {
  %a = sub i8 0, %y
  %r = sub i8 %x, %a
  ret i8 %r
}

; CHECK-LABEL: @subtract_own_sum(
; CHECK:       %r = sub i8 0, %y
; CHECK-NEXT:  ret i8 %r
define i8 @subtract_own_sum(i8 %x, i8 %y) {
  %a = add i8 %y, %x
  %r = sub i8 %x, %a
  ret i8 %r
}

; CHECK-LABEL: @negate_difference(
; CHECK:       %r = sub i8 %y, %x
; CHECK-NEXT:  ret i8 %r
define i8 @negate_difference(i8 %x, i8 %y) {
  %a = sub i8 %x, %y
  %r = sub i8 0, %a
  ret i8 %r
}

; CHECK-LABEL: @subtract_sums(
; CHECK:       %r = sub i8 %y, %z
; CHECK-NEXT:  ret i8 %r
define i8 @subtract_sums(i8 %x, i8 %y, i8 %z) {
  %a = add i8 %y, %x
  %b = add i8 %x, %z
  %r = sub i8 %a, %b
  ret i8 %r
}

; CHECK-LABEL: @multiply_constants(
; CHECK:       %r = mul i8 %x, 15
; CHECK-NEXT:  ret i8 %r
define i8 @multiply_constants(i8 %x) {
  %a = mul i8 %x, 3
  %r = mul i8 %a, 5
  ret i8 %r
}

; CHECK-LABEL: @mul_to_shl(
; CHECK:       %r = shl nuw nsw i8 %x, 2
; CHECK-NEXT:  ret i8 %r
define i8 @mul_to_shl(i8 %x) {
  %r = mul nuw nsw i8 %x, 4
  ret i8 %r
}

; CHECK-LABEL: @multiply_by_minus_one(
; CHECK:       %r = sub i8 0, %x
; CHECK-NEXT:  ret i8 %r
define i8 @multiply_by_minus_one(i8 %x) {
  %r = mul i8 %x, -1
  ret i8 %r
}

; CHECK-LABEL: @udiv_to_lshr(
; CHECK:       %r = lshr exact i8 %x, 2
; CHECK-NEXT:  ret i8 %r
define i8 @udiv_to_lshr(i8 %x) {
  %r = udiv exact i8 %x, 4
  ret i8 %r
}

; CHECK-LABEL: @exact_sdiv_to_ashr(
; CHECK:       %r = ashr exact i8 %x, 2
; CHECK-NEXT:  ret i8 %r
define i8 @exact_sdiv_to_ashr(i8 %x) {
  %r = sdiv exact i8 %x, 4
  ret i8 %r
}

; CHECK-LABEL: @urem_to_and(
; CHECK:       %r = and i8 %x, 7
; CHECK-NEXT:  ret i8 %r
define i8 @urem_to_and(i8 %x) {
  %r = urem i8 %x, 8
  ret i8 %r
}

; CHECK-LABEL: @sdiv_to_udiv(
; CHECK:       %r = udiv i8 %a, 3
; CHECK-NEXT:  ret i8 %r
define i8 @sdiv_to_udiv(i8 %x) {
  %a = lshr i8 %x, 1
  %r = sdiv i8 %a, 3
  ret i8 %r
}

; CHECK-LABEL: @srem_to_urem(
; CHECK:       %r = urem i8 %a, 3
; CHECK-NEXT:  ret i8 %r
define i8 @srem_to_urem(i8 %x) {
  %a = lshr i8 %x, 1
  %r = srem i8 %a, 3
  ret i8 %r
}

; CHECK-LABEL: @add_zero(
; CHECK:       ret i8 %x
define i8 @add_zero(i8 %x) {
  %r = add i8 %x, 0
  ret i8 %r
}

; CHECK-LABEL: @sub_self(
; CHECK:       ret i8 0
define i8 @sub_self(i8 %x) {
  %r = sub i8 %x, %x
  ret i8 %r
}

; CHECK-LABEL: @add_then_sub(
; CHECK:       ret i8 %x
define i8 @add_then_sub(i8 %x, i8 %y) {
  %a = add i8 %y, %x
  %r = sub i8 %a, %y
  ret i8 %r
}

; CHECK-LABEL: @multiply_then_divide(
; CHECK:       ret i8 %x
define i8 @multiply_then_divide(i8 %x, i8 %y) {
  %a = mul nuw i8 %x, %y
  %r = udiv i8 %a, %y
  ret i8 %r
}

; CHECK-LABEL: @small_remainder(
; CHECK:       ret i8 %a
define i8 @small_remainder(i8 %x) {
  %a = lshr i8 %x, 5
  %r = urem i8 %a, 9
  ret i8 %r
}

; CHECK-LABEL: @fold_floats(
; CHECK:       ret float 3.5
define float @fold_floats() {
  %r = fadd float 1.5, 2.0
  ret float %r
}
