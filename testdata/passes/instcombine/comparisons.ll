; RUN: rewright opt -p instcombine %s | FileCheck %s
; RUN: rewright verify -p instcombine %s --solver none

; CHECK-LABEL: @compare_constant_right(
; CHECK:       %r = icmp sgt i8 %x, 3
; CHECK-NEXT:  ret i1 %r
define i1 @compare_constant_right(i8 %x) {
  %r = icmp slt i8 3, %x
  ret i1 %r
}

; CHECK-LABEL: @negate_comparison(
; CHECK:       %r = icmp sgt i8 %x, %y
; CHECK-NEXT:  ret i1 %r
define i1 @negate_comparison(i8 %x, i8 %y) {
  %a = icmp sle i8 %x, %y
  %r = xor i1 %a, true
  ret i1 %r
}

; CHECK-LABEL: @compare_false(
; CHECK:       %r = xor i1 %c, true
; CHECK-NEXT:  ret i1 %r
define i1 @compare_false(i1 %c) {
  %r = icmp eq i1 %c, false
  ret i1 %r
}

; CHECK-LABEL: @icmp_of_zext(
; CHECK:       %r = icmp ult i8 %x, -56
; CHECK-NEXT:  ret i1 %r
define i1 @icmp_of_zext(i8 %x) {
  %a = zext i8 %x to i16
  %r = icmp slt i16 %a, 200
  ret i1 %r
}

; CHECK-LABEL: @icmp_of_sext(
; CHECK:       %r = icmp ult i8 %x, -3
; CHECK-NEXT:  ret i1 %r
define i1 @icmp_of_sext(i8 %x) {
  %a = sext i8 %x to i16
  %r = icmp ult i16 %a, -3
  ret i1 %r
}

; CHECK-LABEL: @icmp_of_two_zexts(
; CHECK:       %r = icmp ugt i8 %x, %y
; CHECK-NEXT:  ret i1 %r
define i1 @icmp_of_two_zexts(i8 %x, i8 %y) {
  %a = zext i8 %x to i16
  %b = zext i8 %y to i16
  %r = icmp sgt i16 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @icmp_of_two_sexts(
; CHECK:       %r = icmp ule i8 %x, %y
; CHECK-NEXT:  ret i1 %r
define i1 @icmp_of_two_sexts(i8 %x, i8 %y) {
  %a = sext i8 %x to i16
  %b = sext i8 %y to i16
  %r = icmp ule i16 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @compare_difference(
; CHECK:       %r = icmp ne i8 %x, %y
; CHECK-NEXT:  ret i1 %r
define i1 @compare_difference(i8 %x, i8 %y) {
  %a = sub i8 %x, %y
  %r = icmp ne i8 %a, 0
  ret i1 %r
}

; CHECK-LABEL: @compare_sum(
; CHECK:       %r = icmp eq i8 %x, -2
; CHECK-NEXT:  ret i1 %r
define i1 @compare_sum(i8 %x) {
  %a = add i8 %x, 3
  %r = icmp eq i8 %a, 1
  ret i1 %r
}

; CHECK-LABEL: @compare_exact_quotient(
; CHECK:       %r = icmp eq i8 %x, 0
; CHECK-NEXT:  ret i1 %r
define i1 @compare_exact_quotient(i8 %x) {
  %a = ashr exact i8 %x, 2
  %r = icmp eq i8 %a, 0
  ret i1 %r
}

; CHECK-LABEL: @icmp_of_select(
; CHECK:       ret i1 %c
define i1 @icmp_of_select(i1 %c) {
  %a = select i1 %c, i8 1, i8 5
  %r = icmp ult i8 %a, 3
  ret i1 %r
}

; CHECK-LABEL: @compare_three_way(
; CHECK:       %r = icmp slt i8 %x, %y
; CHECK-NEXT:  ret i1 %r
define i1 @compare_three_way(i8 %x, i8 %y) {
  %a = call i8 @llvm.scmp.i8.i8(i8 %x, i8 %y)
  %r = icmp slt i8 %a, 0
  ret i1 %r
}

; CHECK-LABEL: @compare_self(
; CHECK:       ret i1 true
define i1 @compare_self(i8 %x) {
  %r = icmp sle i8 %x, %x
  ret i1 %r
}

; CHECK-LABEL: @compare_ranges(
; CHECK:       ret i1 false
define i1 @compare_ranges(i8 %x) {
  %a = and i8 %x, 15
  %r = icmp sgt i8 %a, 20
  ret i1 %r
}

declare i8 @llvm.scmp.i8.i8(i8, i8)
