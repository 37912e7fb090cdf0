; Without `alwaysinline`, a callee is inlined only if it is compiled and instrumented as its caller is.
; RUN: rewright opt -p inline %s | FileCheck %s

define void @realtime() sanitize_realtime { ret void }
define void @blocking() sanitize_realtime_blocking { ret void }
define void @type() sanitize_type { ret void }
define void @memtag() sanitize_memtag { ret void }
define void @numerical() sanitize_numerical_stability { ret void }
define void @alloc_token() sanitize_alloc_token { ret void }
define void @safe_stack() safestack { ret void }
define void @shadow_stack() shadowcallstack { ret void }
define void @no_profile() noprofile { ret void }
define void @skip_profile() skipprofile { ret void }
define void @no_bounds() nosanitize_bounds { ret void }
define void @no_coverage() nosanitize_coverage { ret void }
define void @no_sanitizer() disable_sanitizer_instrumentation { ret void }
define void @no_red_zone() noredzone { ret void }
define void @aligned_stack() alignstack(64) { ret void }
define void @plain() { ret void }

; CHECK-LABEL: define void @incompatible(
; CHECK-COUNT-15: call void
; CHECK-NOT:   @plain
; CHECK:       ret void
define void @incompatible() {
  call void @realtime()
  call void @blocking()
  call void @type()
  call void @memtag()
  call void @numerical()
  call void @alloc_token()
  call void @safe_stack()
  call void @shadow_stack()
  call void @no_profile()
  call void @skip_profile()
  call void @no_bounds()
  call void @no_coverage()
  call void @no_sanitizer()
  call void @no_red_zone()
  call void @aligned_stack()
  call void @plain()
  ret void
}

; CHECK-LABEL: define void @realtime_caller(
; CHECK-NOT:   @realtime(
; CHECK:       call void @plain()
define void @realtime_caller() sanitize_realtime {
  call void @realtime()
  call void @plain()
  ret void
}

; CHECK-LABEL: define void @optnone_caller(
; CHECK-NEXT:  call void @plain()
define void @optnone_caller() noinline optnone {
  call void @plain()
  ret void
}

define void @replaceable() "loader-replaceable" { ret void }

; CHECK-LABEL: define void @replaceable_caller(
; CHECK-NEXT:  call void @replaceable()
define void @replaceable_caller() "loader-replaceable" {
  call void @replaceable()
  ret void
}

define void @hooked() "instrument-function-entry"="__cyg_profile_func_enter" { ret void }

; CHECK-LABEL: define void @hooked_caller(
; CHECK-NEXT:  call void @hooked()
define void @hooked_caller() "instrument-function-entry"="__cyg_profile_func_enter" {
  call void @hooked()
  ret void
}

@__profn_counted = private constant [7 x i8] c"counted"

define void @counted() {
  call void @llvm.instrprof.increment(ptr @__profn_counted, i64 0, i32 1, i32 0)
  ret void
}

; CHECK-LABEL: define void @counted_caller(
; CHECK-NEXT:  call void @counted()
define void @counted_caller() {
  call void @counted()
  ret void
}

define void @takes_pointer(ptr %pointer) {
  store i32 0, ptr %pointer
  ret void
}

; CHECK-LABEL: define void @byval_mismatch(
; CHECK-NEXT:  call void @takes_pointer(
define void @byval_mismatch(ptr %pointer) {
  call void @takes_pointer(ptr byval(i32) %pointer)
  ret void
}

; CHECK-LABEL: define void @before_localescape(
; CHECK:       call void @plain()
; CHECK-NEXT:  @llvm.localescape
define void @before_localescape() {
  %slot = alloca i32
  call void @plain()
  call void (...) @llvm.localescape(ptr %slot)
  ret void
}

define void @calls_external() {
  call void @external()
  ret void
}

; CHECK-LABEL: define void @nounwind_call_site(
; CHECK:       call void @external() nounwind
define void @nounwind_call_site() {
  call void @calls_external() nounwind
  ret void
}

define void @calls_back() {
  call void @on_cycle() noinline
  ret void
}

; A call of itself would keep this function from being inlined.
; CHECK-LABEL: define void @on_cycle(
; CHECK-NEXT:  call void @calls_back()
define void @on_cycle() alwaysinline {
  call void @calls_back()
  ret void
}

declare void @external()
declare void @llvm.instrprof.increment(ptr, i64, i32, i32)
declare void @llvm.localescape(...)
