; Each of these blocks may outlive its frame, or be freed by somebody else.
; RUN: rewright opt -p heap2stack %s | diff - %s
; ALLOW_LINT: no-change

@last = global ptr null

; It is returned.
define ptr @returned() {
  %p = call ptr @malloc(i64 4)
  ret ptr %p
}

; Its address is stored.
define void @stored() {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  ret void
}

define void @exchanged() {
  %p = call ptr @malloc(i64 4)
  %old = atomicrmw xchg ptr @last, ptr %p seq_cst
  ret void
}

; Its address becomes a number.
define i64 @as_integer() {
  %p = call ptr @malloc(i64 4)
  %n = ptrtoint ptr %p to i64
  ret i64 %n
}

; `strchr` gives it back.
define ptr @through_result() {
  %p = call ptr @malloc(i64 4)
  %q = call ptr @strchr(ptr %p, i32 0)
  ret ptr %q
}

; The callee may keep it.
define void @may_capture() {
  %p = call ptr @malloc(i64 4)
  call void @opaque(ptr nofree %p)
  ret void
}

; The callee may free it.
define void @may_free() {
  %p = call ptr @malloc(i64 4)
  call void @opaque(ptr nocapture %p)
  ret void
}

; An operand bundle is no argument.
define void @in_bundle() {
  %p = call ptr @malloc(i64 4)
  %n = call i64 @strlen(ptr @last) [ "keep"(ptr %p) ]
  ret void
}

; These are not the library's.
define void @other_strlen() {
  %p = call ptr @malloc(i64 4)
  %n = call i64 @strlen(ptr %p) nobuiltin
  ret void
}

define void @other_puts() {
  %p = call ptr @malloc(i64 4)
  %n = call i32 @puts(ptr %p) nobuiltin
  ret void
}

define void @other_free() {
  %p = call ptr @malloc(i64 4)
  call void @free(ptr %p) nobuiltin
  ret void
}

; `realloc` is no plain free.
define void @resized() {
  %p = call ptr @malloc(i64 4)
  %q = call ptr @grow(ptr %p, i64 8)
  ret void
}

; It is not what these free.
define void @as_pool() {
  %p = call ptr @malloc(i64 4)
  call void @pool_put(ptr %p, ptr null)
  ret void
}

define void @as_tag() {
  %p = call ptr @malloc(i64 4)
  call void @_ZdlPvRKSt9nothrow_t(ptr null, ptr %p)
  ret void
}

; A placement `delete` frees nothing.
define void @placement_delete() {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  call void @_ZdlPvS_(ptr %p, ptr null)
  ret void
}

; A free whose result is used cannot go.
define i32 @free_with_result() {
  %p = call ptr @malloc(i64 4)
  %status = call i32 @release(ptr %p)
  ret i32 %status
}

; The program has its own `write`.
define void @own_write() {
  %p = call ptr @malloc(i64 4)
  call void @write(ptr %p)
  ret void
}

define void @write(ptr %p) {
  store ptr %p, ptr @last
  ret void
}

; The bodies show it.
define void @callee_captures() {
  %p = call ptr @malloc(i64 4)
  call void @captures(ptr nofree %p)
  ret void
}

define void @callee_frees() {
  %p = call ptr @malloc(i64 4)
  call void @frees(ptr %p)
  ret void
}

define void @callee_frees_a_copy() {
  %p = call ptr @malloc(i64 4)
  call void @frees_a_copy(ptr nocapture %p)
  ret void
}

define void @callee_has_a_copy_freed() {
  %p = call ptr @malloc(i64 4)
  call void @has_a_copy_freed(ptr nocapture %p)
  ret void
}

; The linker may pick another body.
define void @weak_callee() {
  %p = call ptr @malloc(i64 4)
  call void @replaceable(ptr %p)
  ret void
}

; The body does not show where these go.
define void @variadic_callee() {
  %p = call ptr @malloc(i64 4)
  call void (ptr, ...) @variadic(ptr null, ptr %p)
  ret void
}

define void @mistyped_callee() {
  %p = call ptr @malloc(i64 4)
  call void @harmless(ptr %p, i32 0)
  ret void
}

define void @captures(ptr %p) {
  store ptr %p, ptr @last
  ret void
}

define void @frees(ptr %p) {
  call void @free(ptr %p)
  ret void
}

define void @frees_a_copy(ptr %p) {
  call void @opaque(ptr nofree %p)
  %q = load ptr, ptr @last
  call void @frees(ptr %q)
  ret void
}

define void @has_a_copy_freed(ptr %p) {
  store ptr %p, ptr @last
  %q = load ptr, ptr @last
  call void @frees(ptr %q)
  ret void
}

define linkonce_odr void @replaceable(ptr %p) {
  ret void
}

define void @variadic(ptr %p, ...) {
  ret void
}

define void @harmless(ptr %p) {
  ret void
}

; `m` is only the last letter of a sized `delete`.
define void @suffix_of_delete() {
  %p = call ptr @malloc(i64 4)
  call void @m(ptr %p)
  ret void
}

declare ptr @malloc(i64)
declare void @free(ptr)
declare void @opaque(ptr)
declare ptr @strchr(ptr, i32)
declare i64 @strlen(ptr)
declare i32 @puts(ptr)
declare void @_ZdlPvS_(ptr, ptr)
declare i32 @release(ptr allocptr) allockind("free")
declare ptr @grow(ptr allocptr, i64) allockind("realloc") allocsize(1)
declare void @pool_put(ptr, ptr allocptr) allockind("free")
declare void @_ZdlPvRKSt9nothrow_t(ptr, ptr)
declare void @m(ptr)
