; `alwaysinline` overrides the compatibility rules, and the caller's attributes are merged with its callees'.
; RUN: rewright opt -p always-inline %s | FileCheck %s
; RUN: rewright opt -p inline %s | FileCheck %s

declare void @external()
declare i64 @strlen(ptr)
declare i32 @first_personality(...)
declare i32 @second_personality(...)

define weak void @incompatible() alwaysinline sanitize_address "target-features"="+sse2" {
  call void @external()
  ret void
}

define void @not_inlinable() noinline optnone { ret void }

; CHECK-LABEL: define void @overrides(
; CHECK-NOT:   @incompatible
; CHECK:       call void @external()
; CHECK-NOT:   @not_inlinable
; CHECK:       call void @incompatible() noinline
define void @overrides() noinline optnone "target-features"="+avx2" {
  call void @incompatible() [ "kcfi"(i32 1) ]
  call void @not_inlinable() alwaysinline
  call void @incompatible() noinline
  ret void
}

define void @first() alwaysinline sspstrong noimplicitfloat null_pointer_is_valid "min-legal-vector-width"="512" "stack-probe-size"="8192" {
  ret void
}

define void @second() alwaysinline sspreq speculative_load_hardening "min-legal-vector-width"="256" "stack-probe-size"="4096"
    "probe-stack"="inline-asm" "no-jump-tables"="true" gc "shadow-stack" {
  ret void
}

; CHECK:      define void @merges()
; CHECK-DAG:  sspreq
; CHECK-DAG:  noimplicitfloat
; CHECK-DAG:  null_pointer_is_valid
; CHECK-DAG:  speculative_load_hardening
; CHECK-DAG:  "min-legal-vector-width"="512"
; CHECK-DAG:  "stack-probe-size"="4096"
; CHECK-DAG:  "probe-stack"="inline-asm"
; CHECK-DAG:  "no-jump-tables"="true"
; CHECK-DAG:  "no-nans-fp-math"="false"
; CHECK-DAG:  gc "shadow-stack"
; CHECK:      ret void
define void @merges() ssp "min-legal-vector-width"="0" "no-nans-fp-math"="true" {
  call void @first()
  call void @second()
  ret void
}

; CHECK: define void @unknown_vector_width() {
define void @unknown_vector_width() "min-legal-vector-width"="0" {
  call void @incompatible()
  ret void
}

define void @has_first_personality() alwaysinline personality ptr @first_personality { ret void }
define void @has_second_personality() alwaysinline personality ptr @second_personality { ret void }

; CHECK:     define void @one_personality() personality ptr @first_personality
; CHECK-NOT: @has_first_personality
; CHECK:     call void @has_second_personality()
define void @one_personality() {
  call void @has_first_personality()
  call void @has_second_personality()
  ret void
}

; CHECK-LABEL: define void @other_collector(
; CHECK-NEXT:  call void @second()
define void @other_collector() gc "erlang" {
  call void @second()
  ret void
}

define i64 @freestanding(ptr %text) alwaysinline "no-builtins" {
  %length = call i64 @strlen(ptr %text)
  ret i64 %length
}

; CHECK-LABEL: define i64 @hosted(
; CHECK:       call i64 @strlen(ptr %text) nobuiltin
define i64 @hosted(ptr %text) {
  %length = call i64 @freestanding(ptr %text)
  ret i64 %length
}

define void @hooked() alwaysinline "instrument-function-entry"="__cyg_profile_func_enter" "instrument-function-exit"="__cyg_profile_func_exit" {
  call void @external()
  ret void
}

define available_externally void @not_emitted() alwaysinline "instrument-function-entry"="__cyg_profile_func_enter" { ret void }

; CHECK-LABEL: define void @keeps_hooks(
; CHECK:       call void @__cyg_profile_func_enter(ptr @hooked, ptr
; CHECK:       call void @external()
; CHECK:       call void @__cyg_profile_func_exit(ptr @hooked, ptr
; CHECK-NOT:   @not_emitted
; CHECK:       ret void
define void @keeps_hooks() {
  call void @hooked()
  call void @not_emitted()
  ret void
}
