; RUN: not rewright opt -p emscripten-ehsjlj %s 2>&1 | FileCheck --implicit-check-not=error: %s

declare i32 @setjmp(ptr)
declare i32 @emscripten_asm_const_int(ptr, ptr, ...)

; CHECK: error: @with_setjmp uses both EM_ASM and setjmp
define void @with_setjmp(ptr %buffer, ptr %code) {
  call i32 @setjmp(ptr %buffer)
  call i32 (ptr, ptr, ...) @emscripten_asm_const_int(ptr %code, ptr null)
  ret void
}

define void @without_setjmp(ptr %code) {
  call i32 (ptr, ptr, ...) @emscripten_asm_const_int(ptr %code, ptr null)
  ret void
}
