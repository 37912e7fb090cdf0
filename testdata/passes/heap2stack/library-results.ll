; The result of a library function may point into an argument, or to a new block.
; RUN: rewright opt -p heap2stack %s | FileCheck %s

declare ptr @malloc(i64)
declare void @free(ptr)
declare ptr @realpath(ptr, ptr)
declare ptr @getcwd(ptr, i64)

@escaped = global ptr null

; CHECK-LABEL: @result_is_new_block(
; CHECK:       alloca [64 x i8]
; CHECK:       call void @free(ptr %resolved)
define void @result_is_new_block() {
  %path = call ptr @malloc(i64 64)
  %resolved = call ptr @realpath(ptr %path, ptr null)
  call void @free(ptr %resolved)
  call void @free(ptr %path)
  ret void
}

; CHECK-LABEL: @result_is_second_argument(
; CHECK:       call ptr @malloc
define ptr @result_is_second_argument(ptr %path) {
  %buffer = call ptr @malloc(i64 64)
  %resolved = call ptr @realpath(ptr %path, ptr %buffer)
  ret ptr %resolved
}

; CHECK-LABEL: @null_argument_allocates(
; CHECK:       call void @free(ptr %directory)
define void @null_argument_allocates(i1 %condition) {
  %block = call ptr @malloc(i64 64)
  %buffer = select i1 %condition, ptr %block, ptr null
  %directory = call ptr @getcwd(ptr %buffer, i64 64)
  call void @free(ptr %directory)
  ret void
}

; The module's own `strchr` need not return its argument.
define ptr @strchr(ptr %text, i32 %character) {
  %other = load ptr, ptr @escaped
  ret ptr %other
}

; CHECK-LABEL: @defined_in_module(
; CHECK:       call void @free(ptr %found)
define void @defined_in_module() {
  %block = call ptr @malloc(i64 64)
  %found = call ptr @strchr(ptr %block, i32 0)
  call void @free(ptr %found)
  ret void
}
