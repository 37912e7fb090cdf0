; Each of these blocks escapes, and its free may not run, or may get another block.
; RUN: rewright opt -p heap2stack %s | diff - %s
; ALLOW_LINT: no-change

@last = global ptr null

; One path has no free.
define void @conditional(i1 %c) {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  br i1 %c, label %yes, label %no
yes:
  call void @free(ptr %p)
  br label %no
no:
  ret void
}

; A call may throw.
define void @may_throw() {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  call void @opaque(ptr null) willreturn
  call void @free(ptr %p)
  ret void
}

; A call may not return.
define void @may_not_return() {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  call void @opaque(ptr null) nounwind
  call void @free(ptr %p)
  ret void
}

; The pad has no free.
define void @invoked() personality ptr @opaque {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  invoke void @opaque(ptr null) willreturn to label %ok unwind label %pad
ok:
  call void @free(ptr %p)
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}

; A loop may not end.
define void @inner_loop(i1 %c) {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  br label %loop
loop:
  br i1 %c, label %loop, label %done
done:
  call void @free(ptr %p)
  ret void
}

; The call may run again first.
define void @allocates_again(i1 %c) {
  br label %loop
loop:
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  br i1 %c, label %loop, label %done
done:
  call void @free(ptr %p)
  ret void
}

; The free may get null instead.
define void @maybe_null(i1 %c) {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  %q = select i1 %c, ptr %p, ptr null
  call void @free(ptr %q)
  ret void
}

; The free gets another address.
define void @offset(i64 %n) {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  %q = getelementptr i8, ptr %p, i64 %n
  call void @free(ptr %q)
  ret void
}

; The null check is of another pointer.
define void @other_check(ptr %q) {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  %c = icmp eq ptr %q, null
  br i1 %c, label %no, label %yes
yes:
  call void @free(ptr %p)
  br label %no
no:
  ret void
}

; This is no null check.
define void @signed_check() {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  %c = icmp sgt ptr %p, null
  br i1 %c, label %yes, label %no
yes:
  call void @free(ptr %p)
  br label %no
no:
  ret void
}

; The bodies show it.
define void @callee_loops() {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  call void @loops()
  call void @free(ptr %p)
  ret void
}

define void @callee_recurses() {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  call void @recurses()
  call void @free(ptr %p)
  ret void
}

define void @callee_throws() {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  call void @throws() willreturn
  call void @free(ptr %p)
  ret void
}

define void @callee_resumes() {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  call void @resumes() willreturn
  call void @free(ptr %p)
  ret void
}

define void @loops() {
  br label %loop
loop:
  br label %loop
}

define void @recurses() {
  call void @recurses()
  ret void
}

define void @throws() {
  call void @opaque(ptr null)
  ret void
}

define void @resumes() personality ptr @opaque {
  invoke void @opaque(ptr null) to label %ok unwind label %pad
ok:
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}

; The free names the block, but what it frees may be null.
define void @own_pool(i1 %c) {
  %p = call ptr @malloc(i64 4)
  %q = select i1 %c, ptr %p, ptr null
  call void @pool_put(ptr %p, ptr %q)
  ret void
}

; In unreachable code a cast may be its own operand.
define void @unreachable() {
  ret void
dead:
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  %cast = bitcast ptr %cast to ptr
  %c = icmp eq ptr %cast, null
  br i1 %c, label %next, label %next
next:
  %start = getelementptr i8, ptr %start, i64 0
  %d = icmp eq ptr %start, null
  br i1 %d, label %no, label %yes
yes:
  call void @free(ptr %p)
  br label %no
no:
  ret void
}

; The program's own `delete` need not return.
define void @own_delete(ptr %other) {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  call void @_ZdlPv(ptr %other) nobuiltin
  call void @free(ptr %p)
  ret void
}

; This is no test of whether the allocation failed.
define void @offset_is_null() {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  %next = getelementptr i8, ptr %p, i64 1
  %wrapped = icmp eq ptr %next, null
  br i1 %wrapped, label %out, label %release
release:
  call void @free(ptr %p)
  ret void
out:
  ret void
}

declare ptr @malloc(i64)
declare void @free(ptr)
declare void @opaque(ptr)
declare void @pool_put(ptr, ptr allocptr) allockind("free")
declare void @_ZdlPv(ptr)
