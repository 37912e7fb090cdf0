; RUN: rewright opt -p dse %s | FileCheck %s
; RUN: rewright verify -p dse %s

target triple = "x86_64-pc-linux-gnu"

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @fill(ptr)

; An `x86_fp80` takes 16 bytes, and a store writes 10 of them.
; CHECK-LABEL: @padding(
; CHECK-NOT:   store i8 9
; CHECK:       store i8 10
define void @padding(ptr %p, x86_fp80 %x) {
  %last = getelementptr i8, ptr %p, i64 9
  %beyond = getelementptr i8, ptr %p, i64 10
  store i8 9, ptr %last
  store i8 10, ptr %beyond
  store x86_fp80 %x, ptr %p
  ret void
}

; CHECK-LABEL: @promises_of_the_old_source(
; CHECK:       {{^}}  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr align 1 %slot, i64 8, i1 false){{$}}
define void @promises_of_the_old_source(ptr noalias %to, ptr noalias %middle) {
  %slot = alloca [8 x i8]
  call void @fill(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %middle, ptr %slot, i64 8, i1 false)
  tail call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr dereferenceable(16) %middle, i64 8, i1 false), !noalias !0
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
