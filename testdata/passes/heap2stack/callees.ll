; What is known of a callee, from attributes, its name or its body, lets each of these blocks move.
; RUN: rewright opt -p heap2stack %s | FileCheck %s --implicit-check-not='{{call .*@(malloc|pool_)}}'

@last = global ptr null

; CHECK-LABEL: @by_attribute(
; CHECK-NEXT:  alloca
define void @by_attribute() {
  %p = call ptr @malloc(i64 4)
  call void @opaque(ptr nocapture nofree %p)
  call void @opaque(ptr captures(none) %p) nofree
  call void @opaque(ptr nocapture %p) readonly
  call void @opaque(ptr nocapture readonly %p)
  call void @opaque(ptr byval(i32) %p)
  ret void
}

; CHECK-LABEL: @by_name(
; CHECK-NEXT:  alloca
define void @by_name(ptr %text) {
  %p = call ptr @malloc(i64 64)
  %q = call ptr @strcpy(ptr %p, ptr %text)
  %n = call i64 @strlen(ptr %q)
  %r = call i32 @puts(ptr %q)
  %copy = call ptr @strdup(ptr %q)
  ; The result points into the first argument only.
  %s = call ptr @strcpy(ptr %text, ptr %p)
  store ptr %s, ptr @last
  ret void
}

; Inference sees through recursion, and past frees of other blocks.
; CHECK-LABEL: @by_body(
; CHECK-NEXT:  alloca
define void @by_body(ptr %other) {
  %p = call ptr @malloc(i64 4)
  call void @recursive(ptr %p, ptr %other)
  call void @frees_nothing(ptr nocapture %p)
  ret void
}

; The block escapes, but everything before its free passes control on.
; CHECK-LABEL: @must_free(
; CHECK-NEXT:  alloca
define void @must_free(i1 %c, ptr %other) personality ptr @opaque {
  %p = call ptr @malloc(i64 4)
  call void @opaque(ptr %p) nounwind willreturn
  call void @free(ptr %other)
  %large = call ptr @aligned_alloc(i64 64, i64 4096)
  call void @_ZdlPvm(ptr null, i64 4) builtin
  br i1 %c, label %a, label %join
a:
  invoke void @frees_nothing(ptr %other) to label %join unwind label %pad
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
join:
  call void @free(ptr %p)
  ret void
}

; An allocator may describe itself.
; CHECK-LABEL: @own_allocator(
; CHECK-NEXT:  alloca [24 x i8], align 32
; CHECK-NEXT:  llvm.lifetime.start
; CHECK-NEXT:  llvm.memset
; CHECK-NEXT:  llvm.lifetime.end
; CHECK-NEXT:  ret void
define void @own_allocator(ptr %pool) {
  %p = call ptr @pool_get(i64 3, i64 8, i64 32)
  call void @pool_put(ptr %pool, ptr %p)
  ret void
}

; CHECK-LABEL: @aligned_nothrow_new(
; CHECK-NEXT:  alloca [32 x i8], align 32
define void @aligned_nothrow_new(ptr %tag) {
  %p = call ptr @_ZnwmSt11align_val_tRKSt9nothrow_t(i64 32, i64 32, ptr %tag) builtin
  ret void
}

; An allocator may be private to the module.
; CHECK-LABEL: @internal_allocator(
; CHECK-NEXT:  alloca [8 x i8]
define void @internal_allocator() {
  %p = call ptr @pool_take(i64 8)
  ret void
}

define internal align 16 ptr @pool_take(i64 %size) allockind("alloc,uninitialized") allocsize(0) {
  %p = call ptr @aligned_alloc(i64 16, i64 %size)
  ret ptr %p
}

; An allocator that stays, and gets the block, is a tail call no more.
; CHECK-LABEL: @lent_to_allocator(
; CHECK:       %q = call ptr @allocate_near(
define ptr @lent_to_allocator(i64 %size) {
  %p = call ptr @malloc(i64 4)
  %q = tail call ptr @allocate_near(ptr nocapture nofree %p, i64 %size)
  ret ptr %q
}

; A free may also get a pointer that was never set.
; CHECK-LABEL: @shared_with_undef(
; CHECK-NEXT:  alloca
define void @shared_with_undef(i1 %c) {
  %p = call ptr @malloc(i64 4)
  %q = select i1 %c, ptr %p, ptr undef
  call void @free(ptr %q)
  ret void
}

; CHECK-LABEL: define void @recursive(
define void @recursive(ptr %p, ptr %other) {
  store i32 1, ptr %p
  call void @free(ptr %other)
  call void @recursive(ptr %p, ptr null)
  ret void
}

define void @frees_nothing(ptr %p) {
  store ptr %p, ptr @last
  call void @measure(ptr %p)
  store ptr null, ptr @last
  ret void
}

define void @measure(ptr %p) {
  %n = call i64 @strlen(ptr %p)
  ret void
}

declare ptr @malloc(i64)
declare void @free(ptr)
declare ptr @strcpy(ptr, ptr)
declare i64 @strlen(ptr)
declare i32 @puts(ptr)
declare ptr @_ZnwmSt11align_val_tRKSt9nothrow_t(i64, i64, ptr) nobuiltin
declare ptr @strdup(ptr)
declare ptr @aligned_alloc(i64, i64)
declare void @_ZdlPvm(ptr, i64) nobuiltin
declare ptr @allocate_near(ptr, i64) allockind("alloc") allocsize(1)
declare void @opaque(ptr)
declare ptr @pool_get(i64, i64, i64 allocalign) allockind("alloc,zeroed,aligned") allocsize(0,1)
declare void @pool_put(ptr, ptr allocptr) allockind("free")
