; RUN: rewright opt -p instcombine %s | FileCheck %s
; RUN: rewright verify -p instcombine %s --solver none

; CHECK-LABEL: @ext_of_zext(
; CHECK:       %r = zext i8 %x to i32
; CHECK-NEXT:  ret i32 %r
define i32 @ext_of_zext(i8 %x) {
  %a = zext i8 %x to i16
  %r = sext i16 %a to i32
  ret i32 %r
}

; CHECK-LABEL: @sext_of_sext(
; CHECK:       %r = sext i8 %x to i32
; CHECK-NEXT:  ret i32 %r
define i32 @sext_of_sext(i8 %x) {
  %a = sext i8 %x to i16
  %r = sext i16 %a to i32
  ret i32 %r
}

; CHECK-LABEL: @trunc_of_trunc(
; CHECK:       %r = trunc i8 %x to i2
; CHECK-NEXT:  ret i2 %r
define i2 @trunc_of_trunc(i8 %x) {
  %a = trunc i8 %x to i4
  %r = trunc i4 %a to i2
  ret i2 %r
}

; CHECK-LABEL: @trunc_of_ext(
; CHECK:       %r = sext i8 %x to i16
; CHECK-NEXT:  ret i16 %r
define i16 @trunc_of_ext(i8 %x) {
  %a = sext i8 %x to i32
  %r = trunc i32 %a to i16
  ret i16 %r
}

; CHECK-LABEL: @zext_of_trunc(
; CHECK:       %r = and i8 %x, 15
; CHECK-NEXT:  ret i8 %r
define i8 @zext_of_trunc(i8 %x) {
  %a = trunc i8 %x to i4
  %r = zext i4 %a to i8
  ret i8 %r
}

; CHECK-LABEL: @trunc_of_binary_operator(
; CHECK:       %r = trunc i8 %x to i4
; CHECK-NEXT:  ret i4 %r
define i4 @trunc_of_binary_operator(i8 %x, i8 %y) {
  %a = shl i8 %y, 4
  %b = or i8 %a, %x
  %r = trunc i8 %b to i4
  ret i4 %r
}

; CHECK-LABEL: @trunc_of_mask(
; CHECK:       %r = trunc i8 %x to i4
; CHECK-NEXT:  ret i4 %r
define i4 @trunc_of_mask(i8 %x) {
  %a = and i8 %x, 31
  %r = trunc i8 %a to i4
  ret i4 %r
}

; CHECK-LABEL: @sext_to_zext(
; CHECK:       %r = zext i8 %a to i16
; CHECK-NEXT:  ret i16 %r
define i16 @sext_to_zext(i8 %x) {
  %a = lshr i8 %x, 1
  %r = sext i8 %a to i16
  ret i16 %r
}

; CHECK-LABEL: @there_and_back(
; CHECK:       ret i8 %x
define i8 @there_and_back(i8 %x) {
  %a = zext i8 %x to i16
  %r = trunc i16 %a to i8
  ret i8 %r
}
