; RUN: rewright opt -p cse %s | FileCheck %s
; ALLOW_LINT: no-change

declare double @round_value(double) nounwind willreturn memory(none)
declare void @set_rounding_mode()
declare void @use(double, double)
declare i8 @llvm.coro.suspend(token, i1)
declare ptr @llvm.thread.pointer.p0() nounwind willreturn memory(none)
declare void @write_argument(ptr) nosync memory(argmem: readwrite)

; A `strictfp` call may read the rounding mode.
; CHECK-LABEL: @strict_calls(
; CHECK:       @use(double %first, double %second)
define void @strict_calls(double %x) strictfp {
  %first = call double @round_value(double %x) strictfp
  call void @set_rounding_mode() strictfp
  %second = call double @round_value(double %x) strictfp
  call void @use(double %first, double %second) strictfp
  ret void
}

; `noalias` does not hold after a coroutine has suspended.
; CHECK-LABEL: @coroutine_parameter(
; CHECK:       ret i32 %value
define i32 @coroutine_parameter(ptr noalias %p, ptr %q) presplitcoroutine {
  call i8 @llvm.coro.suspend(token none, i1 false)
  store i32 1, ptr %p
  store i32 2, ptr %q
  %value = load i32, ptr %p
  ret i32 %value
}

; A coroutine may resume in another thread.
; CHECK-LABEL: @thread_pointer(
; CHECK:       store ptr %first, ptr %second
define void @thread_pointer() presplitcoroutine {
  %first = call ptr @llvm.thread.pointer.p0()
  call i8 @llvm.coro.suspend(token none, i1 false)
  %second = call ptr @llvm.thread.pointer.p0()
  store ptr %first, ptr %second
  ret void
}

; An unknown operand bundle overrides the memory attributes of the callee.
; CHECK-LABEL: @operand_bundle(
; CHECK:       ret i32 %value
define i32 @operand_bundle(ptr %p) {
  %slot = alloca i32
  store i32 1, ptr %p
  call void @write_argument(ptr %slot) [ "unknown"(ptr %p) ]
  %value = load i32, ptr %p
  ret i32 %value
}
