; RUN: rewright opt -p instcombine %s | FileCheck %s
; RUN: rewright verify -p instcombine %s --solver none

; CHECK-LABEL: @sub_zero(
; CHECK-NEXT:  ret i4 %x
define i4 @sub_zero(i4 %x) {
  %r = sub i4 %x, 0
  ret i4 %r
}

; CHECK-LABEL: @mul_one(
; CHECK-NEXT:  ret i4 %x
define i4 @mul_one(i4 %x) {
  %r = mul i4 %x, 1
  ret i4 %r
}

; CHECK-LABEL: @udiv_one(
; CHECK-NEXT:  ret i4 %x
define i4 @udiv_one(i4 %x) {
  %r = udiv i4 %x, 1
  ret i4 %r
}

; CHECK-LABEL: @sdiv_one(
; CHECK-NEXT:  ret i4 %x
define i4 @sdiv_one(i4 %x) {
  %r = sdiv i4 %x, 1
  ret i4 %r
}

; CHECK-LABEL: @mul_zero(
; CHECK-NEXT:  ret i4 0
define i4 @mul_zero(i4 %x) {
  %r = mul i4 %x, 0
  ret i4 %r
}

; CHECK-LABEL: @urem_one(
; CHECK-NEXT:  ret i4 0
define i4 @urem_one(i4 %x) {
  %r = urem i4 %x, 1
  ret i4 %r
}

; CHECK-LABEL: @srem_one(
; CHECK-NEXT:  ret i4 0
define i4 @srem_one(i4 %x) {
  %r = srem i4 %x, 1
  ret i4 %r
}

; CHECK-LABEL: @sub_then_add(
; CHECK-NEXT:  ret i4 %x
define i4 @sub_then_add(i4 %x, i4 %y) {
  %a = sub i4 %x, %y
  %r = add i4 %y, %a
  ret i4 %r
}

; CHECK-LABEL: @sub_twice(
; CHECK-NEXT:  ret i4 %x
define i4 @sub_twice(i4 %x, i4 %y) {
  %a = sub i4 %y, %x
  %r = sub i4 %y, %a
  ret i4 %r
}

; CHECK-LABEL: @mul_then_udiv(
; CHECK-NEXT:  ret i4 %x
define i4 @mul_then_udiv(i4 %x, i4 %y) {
  %a = mul nuw i4 %x, %y
  %r = udiv i4 %a, %y
  ret i4 %r
}

; CHECK-LABEL: @mul_then_sdiv(
; CHECK-NEXT:  ret i4 %x
define i4 @mul_then_sdiv(i4 %x, i4 %y) {
  %a = mul nsw i4 %x, %y
  %r = sdiv i4 %a, %y
  ret i4 %r
}

; CHECK-LABEL: @sdiv_then_mul(
; CHECK-NEXT:  ret i4 %x
define i4 @sdiv_then_mul(i4 %x, i4 %y) {
  %a = sdiv exact i4 %x, %y
  %r = mul i4 %a, %y
  ret i4 %r
}

; CHECK-LABEL: @udiv_then_mul(
; CHECK-NEXT:  ret i4 %x
define i4 @udiv_then_mul(i4 %x, i4 %y) {
  %a = udiv exact i4 %x, %y
  %r = mul i4 %a, %y
  ret i4 %r
}

; CHECK-LABEL: @and_ones(
; CHECK-NEXT:  ret i4 %x
define i4 @and_ones(i4 %x) {
  %r = and i4 %x, -1
  ret i4 %r
}

; CHECK-LABEL: @or_zero(
; CHECK-NEXT:  ret i4 %x
define i4 @or_zero(i4 %x) {
  %r = or i4 %x, 0
  ret i4 %r
}

; CHECK-LABEL: @xor_zero(
; CHECK-NEXT:  ret i4 %x
define i4 @xor_zero(i4 %x) {
  %r = xor i4 %x, 0
  ret i4 %r
}

; CHECK-LABEL: @and_self(
; CHECK-NEXT:  ret i4 %x
define i4 @and_self(i4 %x) {
  %r = and i4 %x, %x
  ret i4 %r
}

; CHECK-LABEL: @or_self(
; CHECK-NEXT:  ret i4 %x
define i4 @or_self(i4 %x) {
  %r = or i4 %x, %x
  ret i4 %r
}

; CHECK-LABEL: @shift_by_zero(
; CHECK-NEXT:  ret i4 %x
define i4 @shift_by_zero(i4 %x) {
  %a = shl i4 %x, 0
  %b = lshr i4 %a, 0
  %r = ashr i4 %b, 0
  ret i4 %r
}

; CHECK-LABEL: @and_zero(
; CHECK-NEXT:  ret i4 0
define i4 @and_zero(i4 %x) {
  %r = and i4 %x, 0
  ret i4 %r
}

; CHECK-LABEL: @xor_self(
; CHECK-NEXT:  ret i4 0
define i4 @xor_self(i4 %x) {
  %r = xor i4 %x, %x
  ret i4 %r
}

; CHECK-LABEL: @shift_zero(
; CHECK-NEXT:  ret i4 0
define i4 @shift_zero(i4 %x, i4 %y) {
  %a = shl i4 0, %x
  %b = lshr i4 %a, %x
  %r = ashr i4 %b, %y
  ret i4 %r
}

; CHECK-LABEL: @and_complement(
; CHECK-NEXT:  ret i4 0
define i4 @and_complement(i4 %x) {
  %a = xor i4 %x, -1
  %r = and i4 %x, %a
  ret i4 %r
}

; CHECK-LABEL: @or_ones(
; CHECK-NEXT:  ret i4 -1
define i4 @or_ones(i4 %x) {
  %r = or i4 %x, -1
  ret i4 %r
}

; CHECK-LABEL: @xor_twice(
; CHECK-NEXT:  ret i4 %x
define i4 @xor_twice(i4 %x, i4 %y) {
  %a = xor i4 %y, %x
  %r = xor i4 %a, %y
  ret i4 %r
}

; CHECK-LABEL: @and_absorbs(
; CHECK-NEXT:  ret i4 %x
define i4 @and_absorbs(i4 %x, i4 %y) {
  %a = or i4 %y, %x
  %r = and i4 %a, %x
  ret i4 %r
}

; CHECK-LABEL: @or_absorbs(
; CHECK-NEXT:  ret i4 %x
define i4 @or_absorbs(i4 %x, i4 %y) {
  %a = and i4 %y, %x
  %r = or i4 %a, %x
  ret i4 %r
}

; CHECK-LABEL: @shl_then_lshr(
; CHECK-NEXT:  ret i4 %x
define i4 @shl_then_lshr(i4 %x, i4 %y) {
  %a = shl nuw i4 %x, %y
  %r = lshr i4 %a, %y
  ret i4 %r
}

; CHECK-LABEL: @shl_then_ashr(
; CHECK-NEXT:  ret i4 %x
define i4 @shl_then_ashr(i4 %x, i4 %y) {
  %a = shl nsw i4 %x, %y
  %r = ashr i4 %a, %y
  ret i4 %r
}

; CHECK-LABEL: @lshr_then_shl(
; CHECK-NEXT:  ret i4 %x
define i4 @lshr_then_shl(i4 %x, i4 %y) {
  %a = lshr exact i4 %x, %y
  %r = shl i4 %a, %y
  ret i4 %r
}

; CHECK-LABEL: @ashr_then_shl(
; CHECK-NEXT:  ret i4 %x
define i4 @ashr_then_shl(i4 %x, i4 %y) {
  %a = ashr exact i4 %x, %y
  %r = shl i4 %a, %y
  ret i4 %r
}

; CHECK-LABEL: @disjoint_mask(
; CHECK-NEXT:  ret i4 0
define i4 @disjoint_mask(i4 %x) {
  %a = shl i4 %x, 2
  %r = and i4 %a, 3
  ret i4 %r
}

; CHECK-LABEL: @compare_truth(
; CHECK-NEXT:  ret i1 %t
define i1 @compare_truth(i1 %t) {
  %a = icmp ne i1 %t, false
  %r = icmp eq i1 %a, true
  ret i1 %r
}

; CHECK-LABEL: @constant_choice(
; CHECK-NEXT:  ret i4 %x
define i4 @constant_choice(i4 %x, i4 %y) {
  %a = select i1 true, i4 %x, i4 %y
  %r = select i1 false, i4 %y, i4 %a
  ret i4 %r
}

; CHECK-LABEL: @same_choice(
; CHECK-NEXT:  ret i4 %x
define i4 @same_choice(i4 %x, i1 %t) {
  %r = select i1 %t, i4 %x, i4 %x
  ret i4 %r
}

; CHECK-LABEL: @poison_choice(
; CHECK-NEXT:  ret i4 %x
define i4 @poison_choice(i4 %x, i1 %t, i1 %u) {
  %a = select i1 %t, i4 %x, i4 poison
  %r = select i1 %u, i4 poison, i4 %a
  ret i4 %r
}

; CHECK-LABEL: @choose_truth(
; CHECK-NEXT:  ret i1 %t
define i1 @choose_truth(i1 %t) {
  %r = select i1 %t, i1 true, i1 false
  ret i1 %r
}

; CHECK-LABEL: @choose_unequal(
; CHECK-NEXT:  ret i4 %x
define i4 @choose_unequal(i4 %x) {
  %a = icmp ne i4 %x, 3
  %r = select i1 %a, i4 %x, i4 3
  ret i4 %r
}

; CHECK-LABEL: @extend_and_back(
; CHECK-NEXT:  ret i4 %x
define i4 @extend_and_back(i4 %x) {
  %a = sext i4 %x to i8
  %r = trunc i8 %a to i4
  ret i4 %r
}

; CHECK-LABEL: @cast_and_back(
; CHECK-NEXT:  ret half %h
define half @cast_and_back(half %h) {
  %a = bitcast half %h to i16
  %r = bitcast i16 %a to half
  ret half %r
}

; CHECK-LABEL: @cast_to_itself(
; CHECK-NEXT:  ret i4 %x
define i4 @cast_to_itself(i4 %x) {
  %r = bitcast i4 %x to i4
  ret i4 %r
}

; CHECK-LABEL: @freeze_constant(
; CHECK-NEXT:  ret i4 3
define i4 @freeze_constant() {
  %r = freeze i4 3
  ret i4 %r
}

; CHECK-LABEL: @negate_twice(
; CHECK-NEXT:  ret half %h
define half @negate_twice(half %h) {
  %a = fneg half %h
  %r = fneg half %a
  ret half %r
}

; CHECK-LABEL: @rebuild(
; CHECK-NEXT:  ret { i4, i4 } %p
define { i4, i4 } @rebuild({ i4, i4 } %p) {
  %a = extractvalue { i4, i4 } %p, 0
  %b = extractvalue { i4, i4 } %p, 1
  %c = insertvalue { i4, i4 } poison, i4 %a, 0
  %r = insertvalue { i4, i4 } %c, i4 %b, 1
  ret { i4, i4 } %r
}

; CHECK-LABEL: @inserted_field(
; CHECK-NEXT:  ret i4 %x
define i4 @inserted_field(i4 %x, i4 %y, { i4, i4 } %p) {
  %a = insertvalue { i4, i4 } %p, i4 %x, 0
  %b = insertvalue { i4, i4 } %a, i4 %y, 1
  %r = extractvalue { i4, i4 } %b, 0
  ret i4 %r
}

; CHECK-LABEL: @expected(
; CHECK-NEXT:  ret i4 %x
define i4 @expected(i4 %x) {
  %r = call i4 @llvm.expect.i4(i4 %x, i4 1)
  ret i4 %r
}

; CHECK-LABEL: @fold_intrinsic(
; CHECK-NEXT:  ret i4 3
define i4 @fold_intrinsic() {
  %r = call i4 @llvm.ctpop.i4(i4 7)
  ret i4 %r
}

; CHECK-LABEL: @true_assumption(
; CHECK-NEXT:  ret i4 %x
define i4 @true_assumption(i4 %x) {
  call void @llvm.assume(i1 true)
  ret i4 %x
}

declare i4 @llvm.expect.i4(i4, i4)
declare i4 @llvm.ctpop.i4(i4)
declare void @llvm.assume(i1)
