; What the C library is known to do, and what only looks like it.
; RUN: rewright opt -p heap2stack %s | FileCheck %s

@as_pointer = private constant [8 x i8] c"%*d %p\0A\00"
@as_string = private constant [11 x i8] c"%%p %*d %s\00"

declare ptr @malloc(i64)
declare ptr @valloc(i64) allockind("alloc,uninitialized") allocsize(0)
declare void @free(ptr)
declare void @write(ptr)
declare i32 @printf(ptr, ...)
declare i64 @strtol(ptr, ptr, i32)
declare ptr @fills(i64) allockind("alloc") allocsize(0)
declare ptr @unaligned(i64) allockind("alloc,uninitialized") allocsize(0)
declare ptr @"??_U@YAPEAX_K@Z"(i64) nobuiltin
declare void @"??_V@YAXPEAX@Z"(ptr) nobuiltin

; CHECK-LABEL: @own_write(
; CHECK: @malloc
define void @own_write() {
  %p = call ptr @malloc(i64 8)
  call void @write(ptr %p)
  ret void
}

; CHECK-LABEL: @printed(
; CHECK: %address = call ptr @malloc
; CHECK-NOT: @malloc
; CHECK: %unknown = call ptr @malloc
define void @printed(ptr %format) {
  %address = call ptr @malloc(i64 8)
  call i32 (ptr, ...) @printf(ptr @as_pointer, i32 1, i32 2, ptr %address)
  %text = call ptr @malloc(i64 8)
  call i32 (ptr, ...) @printf(ptr @as_string, i32 1, i32 2, ptr %text)
  %unknown = call ptr @malloc(i64 8)
  call i32 (ptr, ...) @printf(ptr %format, ptr %unknown)
  ret void
}

; CHECK-LABEL: @parsed(
; CHECK: %seen = call ptr @malloc
; CHECK-NOT: @malloc
define void @parsed(ptr %end) {
  %seen = call ptr @malloc(i64 8)
  call i64 @strtol(ptr %seen, ptr %end, i32 10)
  %unseen = call ptr @malloc(i64 8)
  call i64 @strtol(ptr %unseen, ptr null, i32 10)
  ret void
}

; CHECK-LABEL: @unknown_allocators(
; CHECK-NOT: alloca [
define void @unknown_allocators() {
  %page = call ptr @valloc(i64 8)
  %filled = call align 8 ptr @fills(i64 8)
  %anywhere = call ptr @unaligned(i64 8)
  ret void
}

; CHECK-LABEL: @freestanding(
; CHECK: @malloc
define void @freestanding() "no-builtins" {
  %p = call ptr @malloc(i64 8)
  ret void
}

; CHECK-LABEL: @microsoft(
; CHECK-NEXT: alloca [8 x i8]
; CHECK-NOT: YA
; CHECK: ret void
define void @microsoft() {
  %p = call ptr @"??_U@YAPEAX_K@Z"(i64 8) builtin
  call void @"??_V@YAXPEAX@Z"(ptr %p) builtin
  ret void
}
