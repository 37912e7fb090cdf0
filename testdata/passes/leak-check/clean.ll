; RUN: rewright opt -p leak-check %s | diff - %s
; ALLOW_LINT: no-change
; Nothing is reported for these, and nothing changes.
; RUN: rewright opt -p leak-check --remarks %s -o %t 2>&1 | count 0

; Each way out has a free, or follows a failed allocation.
define void @freed(i1 %c) {
  %p = call ptr @malloc(i64 4)
  %failed = icmp eq ptr %p, null
  br i1 %failed, label %out, label %use
use:
  call void @opaque() nounwind
  br i1 %c, label %a, label %b
a:
  call void @free(ptr %p)
  call void @opaque()
  ret void
b:
  call void @free(ptr %p)
  br label %out
out:
  ret void
}

; It is the caller's to free.
define ptr @escapes() {
  %p = call ptr @malloc(i64 4)
  ret ptr %p
}

; The pad frees it, and a `new` that throws has made nothing.
define void @cleanup() personality ptr @opaque {
  %p = invoke ptr @_Znwm(i64 4) to label %made unwind label %failed
made:
  invoke void @opaque() to label %ok unwind label %pad
ok:
  call void @_ZdlPv(ptr %p)
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @_ZdlPv(ptr %p)
  resume { ptr, i32 } %e
failed:
  %f = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %f
}

; A free that throws has still freed.
define void @throwing_free() {
  %p = call ptr @malloc(i64 4)
  call void @release(ptr %p)
  ret void
}

; What returns no pointer is not the C library's.
define void @namesake() {
  %handle = call i32 @calloc(i64 1, i64 4)
  ret void
}

declare ptr @malloc(i64)
declare void @free(ptr)
declare ptr @_Znwm(i64)
declare void @_ZdlPv(ptr)
declare void @opaque()
declare void @release(ptr allocptr) allockind("free")
declare i32 @calloc(i64, i64)

; A phi names the blocks that control came from, and does not lead back to them.
define void @after_a_phi(i1 %c, i1 %d) {
entry:
  br i1 %c, label %early, label %allocate
early:
  br i1 %d, label %out, label %join
out:
  ret void
allocate:
  %p = call ptr @malloc(i64 4)
  br label %join
join:
  %q = phi ptr [ null, %early ], [ %p, %allocate ]
  call void @free(ptr %q)
  ret void
}
