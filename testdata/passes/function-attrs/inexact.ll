; Nothing is learnt from a body that may not be the one that runs.
; RUN: rewright opt -p function-attrs %s | FileCheck %s

; CHECK: define void @coroutine() presplitcoroutine {
define void @coroutine() presplitcoroutine {
  ret void
}

; CHECK: define void @interposable() {
define void @interposable() {
  ret void
}

; CHECK: define hidden void @own() {{.*}}nounwind
define hidden void @own() {
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}
