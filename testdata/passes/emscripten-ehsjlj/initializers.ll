; RUN: rewright opt -p emscripten-ehsjlj %s | FileCheck %s
; RUN: sed 's/global ptr @longjmp/global ptr @setjmp/' %s | not rewright opt -p emscripten-ehsjlj 2>&1 | FileCheck %s --check-prefix=SETJMP

target triple = "wasm32-unknown-emscripten"

; CHECK:  @handler = global ptr @emscripten_longjmp
; SETJMP: error: @setjmp may only be called directly, but the initializer of @handler takes its address
@handler = global ptr @longjmp

declare void @longjmp(ptr, i32)
declare i32 @setjmp(ptr)
