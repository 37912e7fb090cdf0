; RUN: rewright opt -p instcombine %s | FileCheck %s
; RUN: rewright verify -p instcombine %s --solver none

; CHECK-LABEL: @and_constants(
; CHECK:       %r = and i8 %x, 6
; CHECK-NEXT:  ret i8 %r
define i8 @and_constants(i8 %x) {
  %a = and i8 %x, 14
  %r = and i8 %a, 7
  ret i8 %r
}

; CHECK-LABEL: @or_constants(
; CHECK:       %r = or i8 %x, 5
; CHECK-NEXT:  ret i8 %r
define i8 @or_constants(i8 %x) {
  %a = or i8 %x, 1
  %r = or i8 %a, 4
  ret i8 %r
}

; CHECK-LABEL: @xor_constants(
; CHECK:       %r = xor i8 %x, 5
; CHECK-NEXT:  ret i8 %r
define i8 @xor_constants(i8 %x) {
  %a = xor i8 %x, 3
  %r = xor i8 %a, 6
  ret i8 %r
}

; CHECK-LABEL: @mask_one_side(
; CHECK:       %r = and i8 %x, 7
; CHECK-NEXT:  ret i8 %r
define i8 @mask_one_side(i8 %x, i8 %y) {
  %a = shl i8 %y, 4
  %b = or i8 %a, %x
  %r = and i8 %b, 7
  ret i8 %r
}

; CHECK-LABEL: @shift_out_one_side(
; CHECK:       %r = lshr i8 %x, 3
; CHECK-NEXT:  ret i8 %r
define i8 @shift_out_one_side(i8 %x, i8 %y) {
  %a = and i8 %y, 7
  %b = or i8 %x, %a
  %r = lshr i8 %b, 3
  ret i8 %r
}

; CHECK-LABEL: @common_mask(
; CHECK:       %r = and i8 %x, %both
; CHECK-NEXT:  ret i8 %r
define i8 @common_mask(i8 %x, i8 %y, i8 %z) {
  %a = and i8 %x, %y
  %b = and i8 %z, %x
  %r = or i8 %a, %b
  ret i8 %r
}

; CHECK-LABEL: @shift_left_twice(
; CHECK:       %r = shl i8 %x, 5
; CHECK-NEXT:  ret i8 %r
define i8 @shift_left_twice(i8 %x) {
  %a = shl i8 %x, 2
  %r = shl i8 %a, 3
  ret i8 %r
}

; CHECK-LABEL: @shift_right_twice(
; CHECK:       %r = lshr i8 %x, 5
; CHECK-NEXT:  ret i8 %r
define i8 @shift_right_twice(i8 %x) {
  %a = lshr i8 %x, 2
  %r = lshr i8 %a, 3
  ret i8 %r
}

; CHECK-LABEL: @lshr_of_shl(
; CHECK:       %r = and i8 %x, 63
; CHECK-NEXT:  ret i8 %r
define i8 @lshr_of_shl(i8 %x) {
  %a = shl i8 %x, 2
  %r = lshr i8 %a, 2
  ret i8 %r
}

; CHECK-LABEL: @shl_of_lshr(
; CHECK:       %r = and i8 %x, -4
; CHECK-NEXT:  ret i8 %r
define i8 @shl_of_lshr(i8 %x) {
  %a = lshr i8 %x, 2
  %r = shl i8 %a, 2
  ret i8 %r
}

; CHECK-LABEL: @ashr_to_lshr(
; CHECK:       %r = lshr i8 %a, %y
; CHECK-NEXT:  ret i8 %r
define i8 @ashr_to_lshr(i8 %x, i8 %y) {
  %a = and i8 %x, 127
  %r = ashr i8 %a, %y
  ret i8 %r
}

; CHECK-LABEL: @absorb(
; CHECK:       ret i8 %x
define i8 @absorb(i8 %x, i8 %y) {
  %a = and i8 %y, %x
  %r = or i8 %x, %a
  ret i8 %r
}

; CHECK-LABEL: @or_complement(
; CHECK:       ret i8 -1
define i8 @or_complement(i8 %x) {
  %a = xor i8 %x, -1
  %r = or i8 %x, %a
  ret i8 %r
}

; CHECK-LABEL: @exact_shifts(
; CHECK:       ret i8 %x
define i8 @exact_shifts(i8 %x, i8 %y) {
  %a = shl nuw i8 %x, %y
  %r = lshr i8 %a, %y
  ret i8 %r
}

; CHECK-LABEL: @needless_mask(
; CHECK:       ret i8 %a
define i8 @needless_mask(i8 %x) {
  %a = lshr i8 %x, 4
  %r = and i8 %a, 15
  ret i8 %r
}

; CHECK-LABEL: @all_shifted_out(
; CHECK:       ret i8 0
define i8 @all_shifted_out(i8 %x) {
  %a = and i8 %x, 7
  %r = lshr i8 %a, 3
  ret i8 %r
}
