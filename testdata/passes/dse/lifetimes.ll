; RUN: rewright opt -p dse %s | FileCheck %s

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare void @fill(ptr captures(none))
declare void @escape(ptr)

; CHECK-LABEL: @dynamic_source(
; CHECK:       (ptr %output, ptr %saved,
define void @dynamic_source(ptr %output, i64 %count) {
  %saved = alloca i64
  %stack = call ptr @llvm.stacksave.p0()
  %array = alloca i64, i64 %count
  call void @fill(ptr %array)
  call void @llvm.memcpy.p0.p0.i64(ptr %saved, ptr %array, i64 8, i1 false)
  call void @llvm.stackrestore.p0(ptr %stack)
  call void @llvm.memcpy.p0.p0.i64(ptr %output, ptr %saved, i64 8, i1 false)
  ret void
}

; CHECK-LABEL: @source_after_stacksave(
; CHECK:       (ptr %output, ptr %saved,
define void @source_after_stacksave(ptr %output) {
  %saved = alloca i64
  %stack = call ptr @llvm.stacksave.p0()
  %source = alloca i64
  call void @fill(ptr %source)
  call void @llvm.memcpy.p0.p0.i64(ptr %saved, ptr %source, i64 8, i1 false)
  call void @llvm.stackrestore.p0(ptr %stack)
  call void @llvm.memcpy.p0.p0.i64(ptr %output, ptr %saved, i64 8, i1 false)
  ret void
}

; CHECK-LABEL: @static_source(
; CHECK:       (ptr %output, ptr align 1 %source,
define void @static_source(ptr %output) {
  %saved = alloca i64
  %source = alloca i64
  %stack = call ptr @llvm.stacksave.p0()
  call void @fill(ptr %source)
  call void @llvm.memcpy.p0.p0.i64(ptr %saved, ptr %source, i64 8, i1 false)
  call void @llvm.stackrestore.p0(ptr %stack)
  call void @llvm.memcpy.p0.p0.i64(ptr %output, ptr %saved, i64 8, i1 false)
  ret void
}

; CHECK-LABEL: @source_lifetime_ends(
; CHECK:       (ptr %output, ptr %saved,
define void @source_lifetime_ends(ptr %output) {
  %saved = alloca i64
  %source = alloca i64
  call void @fill(ptr %source)
  call void @llvm.memcpy.p0.p0.i64(ptr %saved, ptr %source, i64 8, i1 false)
  call void @llvm.lifetime.end.p0(ptr %source)
  call void @llvm.memcpy.p0.p0.i64(ptr %output, ptr %saved, i64 8, i1 false)
  ret void
}

; CHECK-LABEL: @source_may_be_null(
; CHECK:       (ptr %output, ptr align 1 %source,
define void @source_may_be_null(ptr noalias %output, ptr %source) null_pointer_is_valid {
  %saved = alloca i64
  call void @llvm.memcpy.p0.p0.i64(ptr %saved, ptr %source, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %output, ptr nonnull %saved, i64 8, i1 false)
  ret void
}

; The caller of a coroutine may read its promise after the `ret`.
; CHECK-LABEL: @coroutine_promise(
; CHECK:       store i32 1, ptr %promise
define void @coroutine_promise() presplitcoroutine {
  %promise = alloca i32
  call void @escape(ptr %promise)
  store i32 1, ptr %promise
  ret void
}
