; Wherever `longjmp` is named and not called, `emscripten_longjmp` takes its place.
; RUN: rewright opt -p emscripten-ehsjlj %s | FileCheck %s

target triple = "wasm32-unknown-emscripten"

; CHECK-LABEL: define void @f(
; CHECK-NEXT:  store ptr @emscripten_longjmp, ptr %p
; CHECK-NEXT:  call void @register(ptr @emscripten_longjmp)
define void @f(ptr %p) {
  store ptr @longjmp, ptr %p
  call void @register(ptr @longjmp)
  ret void
}

declare void @longjmp(ptr, i32)
declare void @register(ptr)
