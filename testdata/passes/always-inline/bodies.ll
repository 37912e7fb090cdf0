; Which bodies are inlined at a call with `alwaysinline`, and what the copy needs.
; RUN: rewright opt -p always-inline %s | FileCheck %s
; RUN: rewright opt -p inline %s | FileCheck %s

declare void @use(ptr)
declare i32 @next(i32)
declare i32 @setjmp(ptr) returns_twice
declare void @llvm.va_start.p0(ptr)
declare i32 @personality(...)
declare token @llvm.experimental.convergence.entry()
declare void @barrier() convergent

define void @dynamic(i64 %size) alwaysinline {
  %buffer = alloca i8, i64 %size
  call void @use(ptr %buffer)
  ret void
}

; CHECK-LABEL: define void @restores_stack(
; CHECK-NEXT:  [[SAVED:%.*]] = call ptr @llvm.stacksave{{(.p0)?}}()
; CHECK:       alloca i8, i64 %size
; CHECK:       call void @llvm.stackrestore{{(.p0)?}}(ptr [[SAVED]])
; CHECK-NEXT:  ret void
define void @restores_stack(i64 %size) {
  call void @dynamic(i64 %size)
  ret void
}

define i32 @ignores_rest(i32 %first, ...) alwaysinline { ret i32 %first }

define void @reads_rest(...) alwaysinline {
  %list = alloca ptr
  call void @llvm.va_start.p0(ptr %list)
  ret void
}

define void @saves_context(ptr %context) alwaysinline {
  call i32 @setjmp(ptr %context)
  ret void
}

define void @coroutine() alwaysinline presplitcoroutine { ret void }

define void @jumps(ptr %target) alwaysinline {
  indirectbr ptr %target, [label %exit]
exit:
  ret void
}

define void @forwards(ptr %target, ...) alwaysinline {
  musttail call void (ptr, ...) %target(ptr %target, ...)
  ret void
}

; CHECK-LABEL: define void @viability(
; CHECK-NOT:   @ignores_rest
; CHECK:       @reads_rest
; CHECK-NEXT:  @saves_context
; CHECK-NEXT:  @coroutine
; CHECK-NEXT:  @jumps
; CHECK-NEXT:  @forwards(ptr %pointer, i32 1)
; CHECK:       {{^  }}call void (ptr, ...) %pointer(ptr %pointer){{$}}
define void @viability(ptr %pointer) presplitcoroutine {
  call i32 (i32, ...) @ignores_rest(i32 1, i32 2)
  call void (...) @reads_rest(i32 1)
  call void @saves_context(ptr %pointer)
  call void @coroutine()
  call void @jumps(ptr %pointer)
  call void (ptr, ...) @forwards(ptr %pointer, i32 1)
  call void (ptr, ...) @forwards(ptr %pointer)
  ret void
}

define void @asm_goto(i32 %key) alwaysinline {
  callbr void asm sideeffect "", "i,!i"(i32 %key) to label %fallthrough [label %taken]
fallthrough:
  ret void
taken:
  ret void
}

; CHECK-LABEL: define void @inlines_callbr(
; CHECK:       callbr void asm sideeffect "", "i,!i"(i32 7)
define void @inlines_callbr() {
  call void @asm_goto(i32 7)
  ret void
}

define i32 @dispatch(i32 %value) alwaysinline {
  %is_zero = icmp eq i32 %value, 0
  br i1 %is_zero, label %exit, label %continue
continue:
  %result = musttail call i32 @next(i32 %value)
  ret i32 %result
exit:
  ret i32 0
}

; CHECK-LABEL: define i32 @keeps_musttail(
; CHECK:       [[RESULT:%.*]] = musttail call i32 @next(i32 %value)
; CHECK-NEXT:  ret i32 [[RESULT]]
define i32 @keeps_musttail(i32 %value) {
  %result = musttail call i32 @dispatch(i32 %value)
  ret i32 %result
}

; CHECK-LABEL: define void @demotes_musttail(
; CHECK:       = call i32 @next(i32 1)
; CHECK:       = tail call i32 @next(i32 3)
; CHECK:       invoke i32 @dispatch(i32 2)
define void @demotes_musttail() personality ptr @personality {
  call i32 @dispatch(i32 1)
  tail call i32 @dispatch(i32 3)
  invoke i32 @dispatch(i32 2) to label %exit unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr null
  ret void
exit:
  ret void
}

define void @synchronize() alwaysinline convergent {
  %entry = call token @llvm.experimental.convergence.entry()
  call void @barrier() [ "convergencectrl"(token %entry) ]
  ret void
}

; CHECK-LABEL: define void @passes_token(
; CHECK:       call void @barrier() [ "convergencectrl"(token %outer) ]
define void @passes_token() convergent {
  %outer = call token @llvm.experimental.convergence.entry()
  call void @synchronize() [ "convergencectrl"(token %outer) ]
  ret void
}

; CHECK-LABEL: define void @has_no_token(
; CHECK-NEXT:  call void @synchronize()
define void @has_no_token() convergent {
  call void @synchronize()
  ret void
}

declare i32 @llvm.experimental.deoptimize.i32(...)

define void @has_safepoint() alwaysinline {
  call void @use(ptr null) [ "deopt"(i32 1) ]
  ret void
}

define i32 @deoptimizes() alwaysinline {
  %result = call i32 (...) @llvm.experimental.deoptimize.i32() [ "deopt"() ]
  ret i32 %result
}

define void @streaming_body() alwaysinline "aarch64_pstate_sm_body" { ret void }

; CHECK-LABEL: define void @unsupported(
; CHECK-NEXT:  call void @has_safepoint() [ "deopt"(i32 2) ]
; CHECK-NEXT:  call void @has_safepoint() [ "unknown"() ]
; CHECK-NEXT:  call i32 @deoptimizes()
; CHECK-NEXT:  call void @streaming_body()
define void @unsupported() {
  call void @has_safepoint() [ "deopt"(i32 2) ]
  call void @has_safepoint() [ "unknown"() ]
  call i32 @deoptimizes()
  call void @streaming_body()
  ret void
}
