; For WebAssembly, clang renames a `main` that takes a command line.
; RUN: sh -c 'rewright run "$0" one two; echo status $?' %s | FileCheck %s
; CHECK: status 3
target datalayout = "e-p:32:32"
target triple = "wasm32-unknown-emscripten"

define i32 @__main_argc_argv(i32 %count, ptr %words) {
  ret i32 %count
}
