; RUN: rewright opt -p dse %s | FileCheck %s
; RUN: rewright verify -p dse %s

; CHECK-LABEL: @overwritten(
; CHECK-NEXT:  store i8 2, ptr %q
; CHECK-NEXT:  %seen = load i8, ptr %r
; CHECK-NEXT:  store i16 3, ptr %p
; CHECK-NEXT:  store i8 4, ptr %q
define i8 @overwritten(ptr noalias %p, ptr %q, ptr %r) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  %seen = load i8, ptr %r
  store i16 3, ptr %p
  store i8 4, ptr %q
  ret i8 %seen
}

; CHECK-LABEL: @unchanged(
; CHECK-NOT:   store
; CHECK:       ret
define void @unchanged(ptr %p) {
  %old = load i32, ptr %p
  store i32 %old, ptr %p
  ret void
}

; CHECK-LABEL: @by_way_of(
; CHECK-NEXT:  alloca
; CHECK-NEXT:  (ptr %to, ptr align 1 %from, i64 32, i1 false)
; CHECK-NEXT:  ret
define void @by_way_of(ptr noalias %to, ptr %from) {
  %slot = alloca [32 x i8]
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 32, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 32, i1 false)
  ret void
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
