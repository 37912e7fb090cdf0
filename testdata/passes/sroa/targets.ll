; RUN: rewright opt -p sroa %s | FileCheck %s

target datalayout = "e-p:32:32-p5:16:16-ni:1"

declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @escape(ptr addrspace(5))

; CHECK-LABEL: @copy_offset(
; CHECK:       getelementptr inbounds i8, ptr %source, i32 4
define i32 @copy_offset(ptr %source) {
  %slot = alloca [2 x i32]
  call void @llvm.memcpy.p0.p0.i32(ptr %slot, ptr %source, i32 8, i1 false)
  %field = getelementptr i8, ptr %slot, i32 4
  %value = load i32, ptr %field
  ret i32 %value
}

; CHECK-LABEL: @field_offset(
; CHECK:       getelementptr inbounds i8, ptr addrspace(5) %slot, i16 4
define void @field_offset({ i32, i32 } %pair) {
  %slot = alloca { i32, i32 }, addrspace(5)
  store { i32, i32 } %pair, ptr addrspace(5) %slot
  call void @escape(ptr addrspace(5) %slot)
  ret void
}

; CHECK-LABEL: @non_integral_pointer(
; CHECK:       %bits = load i32, ptr %slot
define i32 @non_integral_pointer(ptr addrspace(1) %pointer) {
  %slot = alloca ptr addrspace(1)
  store ptr addrspace(1) %pointer, ptr %slot
  %bits = load i32, ptr %slot
  ret i32 %bits
}

; CHECK-LABEL: @outside_coroutine_frame(
; CHECK:       %slot = alloca [16 x i8], !coro.outside.frame
define void @outside_coroutine_frame(ptr %source, ptr %output) presplitcoroutine {
  %slot = alloca [16 x i8], !coro.outside.frame !0
  call void @llvm.memcpy.p0.p0.i32(ptr %slot, ptr %source, i32 16, i1 false)
  store i32 0, ptr %slot
  call void @llvm.memcpy.p0.p0.i32(ptr %output, ptr %slot, i32 16, i1 false)
  ret void
}

!0 = !{}
