; The hooks that LLVM inserts later may have any effect.
; RUN: rewright opt -p function-attrs %s | FileCheck %s

; CHECK: define void @hooked() "instrument-function-entry"="__cyg_profile_func_enter" {
define void @hooked() "instrument-function-entry"="__cyg_profile_func_enter" {
  ret void
}

; CHECK: define void @caller() {
define void @caller() {
  call void @hooked()
  ret void
}

; CHECK: define void @plain() {{.*}}nounwind
define void @plain() {
  ret void
}
