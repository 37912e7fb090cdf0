; RUN: rewright opt -p instcombine %s | FileCheck %s

target datalayout = "e-p:64:64:64:32"

@absolute = external global i8, !absolute_symbol !0

; CHECK-LABEL: @combined_offsets(
; CHECK:       getelementptr i8, ptr %p, i32 12
define ptr @combined_offsets(ptr %p) {
  %inner = getelementptr i32, ptr %p, i32 1
  %outer = getelementptr i32, ptr %inner, i32 2
  ret ptr %outer
}

; The offset is truncated to 32 bits.
; CHECK-LABEL: @pointer_difference(
; CHECK:       ret i64 %difference
define i64 @pointer_difference(ptr %p, i64 %offset) {
  %end = getelementptr i8, ptr %p, i64 %offset
  %high = ptrtoint ptr %end to i64
  %low = ptrtoint ptr %p to i64
  %difference = sub i64 %high, %low
  ret i64 %difference
}

; A comparison of pointers ignores the bits beyond the index width.
; CHECK-LABEL: @compared_bits(
; CHECK:       icmp eq i64
define i1 @compared_bits(ptr %p, ptr %q) {
  %left = ptrtoint ptr %p to i64
  %right = ptrtoint ptr %q to i64
  %equal = icmp eq i64 %left, %right
  ret i1 %equal
}

; CHECK-LABEL: @absolute_symbol(
; CHECK:       ret i1 %is_null
define i1 @absolute_symbol() {
  %is_null = icmp eq ptr @absolute, null
  ret i1 %is_null
}

!0 = !{i64 0, i64 256}
