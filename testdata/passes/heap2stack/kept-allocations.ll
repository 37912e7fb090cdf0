; These calls are no small allocations, or one slot would not do for them.
; RUN: rewright opt -p heap2stack %s | diff - %s
; ALLOW_LINT: no-change

@last = global ptr null

; One byte too many, no constant size, and a product that wraps to 0.
define void @sizes(i64 %n) {
  %a = call ptr @malloc(i64 129)
  %b = call ptr @malloc(i64 %n)
  %c = call ptr @calloc(i64 4294967296, i64 4294967296)
  ret void
}

; Too large, unknown, and no power of two.
define void @alignments(i64 %n) {
  %a = call ptr @aligned_alloc(i64 8192, i64 8)
  %b = call ptr @aligned_alloc(i64 %n, i64 8)
  %c = call ptr @aligned_alloc(i64 24, i64 24)
  ret void
}

; These only share a name with the library's functions, or do more than allocate.
define void @impostors(ptr %old) {
  %a = call ptr @malloc(i64 4) nobuiltin
  %b = call ptr @_Znwm(i64 4)
  %c = call ptr @_Znam(i64 4)
  %d = call ptr @_Znwj(i32 4)
  %e = call i64 @_Znaj(i32 4)
  %f = call ptr @grow(ptr %old, i64 4)
  ret void
}

define internal ptr @_Znam(i64 %n) {
  ret ptr @last
}

define private ptr @_Znwj(i32 %n) {
  ret ptr @last
}

; The stack is not in this address space.
define void @other_address_space() {
  %p = call ptr addrspace(1) @far_calloc(i64 4)
  ret void
}

; Every frame of the recursion would grow.
define void @even() {
  %p = call ptr @malloc(i64 4)
  call void @free(ptr %p)
  call void @odd()
  ret void
}

define void @odd() {
  call void @even()
  ret void
}

; The block of one trip is still read in the next.
define void @loop_carried(i1 %c, ptr %first) {
  br label %loop
loop:
  %old = phi ptr [ %first, %0 ], [ %p, %loop ]
  %p = call ptr @malloc(i64 4)
  store i32 1, ptr %p
  %v = load i32, ptr %old
  br i1 %c, label %loop, label %done
done:
  ret void
}

; So it is here, in a later block.
define void @loop_carried_further(i1 %c, ptr %first) {
  br label %loop
loop:
  %old = phi ptr [ %first, %0 ], [ %p, %latch ]
  %p = call ptr @malloc(i64 4)
  br label %middle
middle:
  br label %latch
latch:
  %v = load i32, ptr %old
  br i1 %c, label %loop, label %done
done:
  ret void
}

; After a longjmp, %old is read although the call has run again.
define void @after_setjmp(i1 %c, ptr %first) {
  br label %loop
loop:
  %old = phi ptr [ %first, %0 ], [ %p, %loop ]
  %r = call i32 @setjmp(ptr @last)
  %v = load i32, ptr %old
  %p = call ptr @malloc(i64 4)
  br i1 %c, label %loop, label %done
done:
  ret void
}

; A `musttail` call cannot get a stack slot.
define void @musttail_use(ptr %unused) {
  %p = call ptr @malloc(i64 4)
  musttail call void @opaque(ptr nocapture nofree %p)
  ret void
}

; Nor can one be replaced.
define ptr @musttail_allocation(i64 %unused) {
  %p = musttail call ptr @malloc(i64 4)
  ret ptr undef
}

; The free may get a block from elsewhere.
define void @shared_with_parameter(i1 %c, ptr %other) {
  %p = call ptr @malloc(i64 4)
  %r = select i1 %c, ptr %p, ptr %other
  call void @free(ptr %r)
  ret void
}

define void @shared_with_load(i1 %c) {
  %p = call ptr @malloc(i64 4)
  %other = load ptr, ptr @last
  %r = select i1 %c, ptr %p, ptr %other
  call void @free(ptr %r)
  ret void
}

; Both or neither, and one is too large.
define void @shared_with_large(i1 %c) {
  %p = call ptr @malloc(i64 4)
  %q = call ptr @malloc(i64 4096)
  %r = select i1 %c, ptr %p, ptr %q
  call void @free(ptr %r)
  ret void
}

; Both or neither, and one is not builtin.
define void @shared_with_impostor(i1 %c) {
  %p = call ptr @malloc(i64 4)
  %q = call ptr @malloc(i64 4) nobuiltin
  %r = select i1 %c, ptr %p, ptr %q
  call void @free(ptr %r)
  ret void
}

; A slot cannot be cast to any address space.
define void @far() {
  %p = call ptr addrspace(1) @far_malloc(i64 4)
  ret void
}

declare ptr @malloc(i64)
declare void @free(ptr)
declare void @opaque(ptr)
declare ptr @calloc(i64, i64)
declare ptr @aligned_alloc(i64, i64)
declare ptr @_Znwm(i64) nobuiltin
declare i64 @_Znaj(i32)
declare ptr @grow(ptr, i64) allockind("realloc") allocsize(1)
declare ptr addrspace(1) @far_calloc(i64) allockind("alloc,zeroed") allocsize(0)
declare i32 @setjmp(ptr)
declare ptr addrspace(1) @far_malloc(i64) allockind("alloc,uninitialized") allocsize(0)
