; Splitting stores `%pointer` in the coroutine's frame. Before `coro-early`, this ABI has no `presplitcoroutine`.
; RUN: rewright opt -p function-attrs %s | FileCheck %s
; ALLOW_LINT: no-change

declare i1 @llvm.coro.suspend.retcon.i1(...)

; CHECK: define void @coroutine(ptr %pointer) {
define void @coroutine(ptr %pointer) {
  call i1 (...) @llvm.coro.suspend.retcon.i1()
  store i32 0, ptr %pointer
  ret void
}
