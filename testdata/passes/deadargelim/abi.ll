; The signatures that the ABI, an attribute or a later pass depends on.
; RUN: rewright opt -p deadargelim %s | FileCheck %s

declare ptr @malloc(i64)
declare i32 @llvm.experimental.deoptimize.i32(...)
declare i1 @llvm.coro.suspend.retcon.i1(...)

; CHECK: define internal void @variadic(i32 %unused, ...)
define internal i32 @variadic(i32 %unused, ...) {
  ret i32 0
}

; CHECK: define internal void @passes_to_variadic(i32 %value)
define internal void @passes_to_variadic(i32 %value) {
  call i32 (i32, ...) @variadic(i32 %value, i32 1)
  ret void
}

; CHECK: define internal ptr @allocator(i32 %unused, i64 %size)
define internal ptr @allocator(i32 %unused, i64 %size) allocsize(1) {
  %block = call ptr @malloc(i64 %size)
  ret ptr %block
}

; CHECK: define internal void @broker(i32 %unused, ptr %callback)
define internal void @broker(i32 %unused, ptr %callback) !callback !0 {
  call void %callback()
  ret void
}

; CHECK: define internal void @has_prologue(i32 %unused)
define internal void @has_prologue(i32 %unused) prologue i8 144 {
  ret void
}

; CHECK: define internal i32 @deoptimizes()
define internal i32 @deoptimizes() {
  %result = call i32 (...) @llvm.experimental.deoptimize.i32() [ "deopt"() ]
  ret i32 %result
}

; CHECK: define internal ptr @coroutine(i32 %unused)
define internal ptr @coroutine(i32 %unused) {
  call i1 (...) @llvm.coro.suspend.retcon.i1()
  unreachable
}

; CHECK: define internal void @returns_argument(ptr %pointer)
define internal ptr @returns_argument(ptr returned %pointer) {
  store i8 0, ptr %pointer
  ret ptr %pointer
}

; CHECK: define internal void @returns_float()
define internal nofpclass(nan) float @returns_float() {
  ret float 1.0
}

define void @caller(ptr %pointer) {
  call void @passes_to_variadic(i32 1)
  call ptr @allocator(i32 1, i64 8)
  call void @broker(i32 1, ptr %pointer)
  call void @has_prologue(i32 1)
  call i32 @deoptimizes()
  call ptr @coroutine(i32 1)
  call nonnull ptr @returns_argument(ptr returned %pointer)
  call fast float @returns_float(), !fpmath !2
  ret void
}

!0 = !{!1}
!1 = !{i64 1, i1 false}
!2 = !{float 2.5}
