; Every block here moves to the stack, and its frees go.
; RUN: rewright opt -p heap2stack %s | FileCheck %s --implicit-check-not='{{(call|invoke) .*@(malloc|calloc|free|_Z|pool_)}}'
; RUN: rewright verify -p heap2stack --runs 20 --max-steps 20000 %s

@last = global ptr null

; Loads, stores, atomics and comparisons are harmless, and so is the largest size.
; CHECK-LABEL: @accesses(
; CHECK-NEXT:  alloca [128 x i8], align 16
define i1 @accesses(ptr %other) {
  %p = call ptr @malloc(i64 128)
  %q = getelementptr i32, ptr %p, i64 1
  %r = freeze ptr %q
  store i32 1, ptr %r
  %a = load i32, ptr %q
  %b = atomicrmw add ptr %q, i32 %a seq_cst
  %c = cmpxchg ptr %q, i32 2, i32 3 seq_cst seq_cst
  %same = icmp eq ptr %p, %other
  ret i1 %same
}

; Each of several frees goes.
; CHECK-LABEL: @two_frees(
; CHECK-NEXT:  alloca [1 x i8]
define void @two_frees(i1 %c) {
  %p = call ptr @malloc(i64 0)
  br i1 %c, label %a, label %b
a:
  call void @free(ptr %p)
  ret void
b:
  call void @free(ptr %p)
  ret void
}

; A loop gets one slot in the entry block, which calloc zeroes on each trip.
; CHECK-LABEL: @in_loop(
; CHECK-NEXT:  [[P:%.*]] = alloca [8 x i8]
; CHECK:       loop:
; CHECK:       call void @llvm.memset.p0.i64(ptr [[P]], i8 0, i64 8, i1 false)
define i32 @in_loop() {
  br label %loop
loop:
  %i = phi i32 [ 0, %0 ], [ %next, %loop ]
  %p = call ptr @calloc(i64 2, i64 4)
  %zero = load i32, ptr %p
  store i32 7, ptr %p
  call void @free(ptr %p)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %loop, label %done
done:
  ret i32 %zero
}

; The slot is as aligned as the allocator promised.
; CHECK-LABEL: @alignments(
; CHECK-DAG:   alloca [64 x i8], align 64
; CHECK-DAG:   alloca [8 x i8], align 32
; CHECK-DAG:   alloca [4 x i8], align 16
define void @alignments() {
  %p = call ptr @aligned_alloc(i64 64, i64 64)
  %q = call align 32 ptr @malloc(i64 8)
  %r = call ptr @aligned_alloc(i64 4, i64 4)
  ret void
}

; A call that gets the block is a tail call no more. The others stay so.
; CHECK-LABEL: @tail_calls(
; CHECK:       {{^}}  call void @set(
; CHECK-NEXT:  tail call void @set(ptr %other)
; CHECK-NEXT:  = call ptr @memset(
define void @tail_calls(ptr %other) {
  %p = tail call ptr @malloc(i64 4)
  tail call void @set(ptr %p)
  tail call void @set(ptr %other)
  %q = tail call ptr @memset(ptr %p, i32 0, i64 4)
  tail call void @free(ptr %p)
  ret void
}

; Once it has escaped, any call may get it.
; CHECK-LABEL: @escapes_to_tail_call(
; CHECK:       {{^}}  call void @set_last()
define void @escapes_to_tail_call() {
  %p = tail call ptr @malloc(i64 4)
  %q = tail call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  tail call void @set_last()
  store ptr null, ptr @last
  tail call void @free(ptr %q)
  tail call void @free(ptr %p)
  ret void
}

; Blocks that share a free go together. Null may share it too.
; CHECK-LABEL:   @shared_free(
; CHECK-COUNT-2: alloca
define void @shared_free(i1 %c, i1 %d) {
entry:
  %p = call ptr @malloc(i64 4)
  %q = call ptr @malloc(i64 8)
  %either = select i1 %c, ptr %p, ptr %q
  br i1 %d, label %join, label %other
other:
  br label %join
join:
  %r = phi ptr [ %either, %entry ], [ null, %other ]
  call void @free(ptr %r)
  ret void
}

; The edge to the pad goes, with its phi entry.
; CHECK-LABEL: @invoked_new(
; CHECK:       br label %made
; CHECK:       phi i32 [ 2, %made ]{{$}}
define i32 @invoked_new() personality ptr @__gxx_personality_v0 {
entry:
  %p = invoke ptr @_Znwm(i64 4) builtin to label %made unwind label %pad
made:
  invoke void @opaque() to label %done unwind label %pad
done:
  invoke void @_ZdlPv(ptr %p) builtin to label %freed unwind label %other_pad
freed:
  ret i32 0
pad:
  %where = phi i32 [ 1, %entry ], [ 2, %made ]
  %e = landingpad { ptr, i32 } catch ptr null
  ret i32 %where
other_pad:
  %f = landingpad { ptr, i32 } catch ptr null
  ret i32 3
}

; The usual null check does not get in the way of the free, however it is written.
; CHECK-LABEL: @null_checks(
; CHECK-NEXT:  alloca
define void @null_checks() {
  %p = call ptr @malloc(i64 4)
  %failed = icmp eq ptr %p, null
  br i1 %failed, label %out, label %again
again:
  %start = getelementptr i8, ptr %p, i64 0
  %cast = bitcast ptr %start to ptr
  %fine = icmp ne ptr null, %cast
  br i1 %fine, label %use, label %out
use:
  store ptr %p, ptr @last
  store ptr null, ptr @last
  call void @free(ptr %cast)
  br label %out
out:
  ret void
}

; The block escapes, and its free gets it by a detour.
; CHECK-LABEL: @detour(
; CHECK-NEXT:  alloca
define void @detour() {
  %p = call ptr @malloc(i64 16)
  store ptr %p, ptr @last
  store ptr null, ptr @last
  %inside = getelementptr i8, ptr %p, i64 8
  br label %done
done:
  %same = phi ptr [ %inside, %0 ]
  %start = getelementptr i8, ptr %same, i64 -8
  call void @free(ptr %start)
  ret void
}

; Lifetime markers meant nothing on the heap.
; CHECK-LABEL: @markers(
; CHECK-NEXT:  alloca
; CHECK-NEXT:  llvm.lifetime.start.p0(i64 -1,
; CHECK-NEXT:  store
; CHECK-NEXT:  ret
define void @markers() {
  %p = call ptr @malloc(i64 4)
  store i32 1, ptr %p
  call void @llvm.lifetime.start.p0(i64 4, ptr %p)
  ret void
}

; CHECK-LABEL: define void @set(
define void @set(ptr %p) {
  store i32 1, ptr %p
  ret void
}

define void @set_last() {
  %p = load ptr, ptr @last
  call void @set(ptr %p)
  ret void
}

; The free of a block that stays on the heap stays too, so it is a call like any other.
; CHECK-LABEL: @escapes_to_other_frees(
; CHECK:       %large = call ptr @malloc(
; CHECK:       {{^}}  call void @free(ptr %large)
; CHECK-NEXT:  {{^}}  call void @free(ptr %loaded)
; CHECK-NEXT:  {{^}}  call void %callback()
define void @escapes_to_other_frees(ptr %callback) norecurse {
  %large = call ptr @malloc(i64 4096)
  %loaded = load ptr, ptr @last
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  tail call void @free(ptr %large)
  tail call void @free(ptr %loaded)
  tail call void %callback() nounwind willreturn
  call void @free(ptr %p)
  ret void
}

declare ptr @malloc(i64)
declare ptr @calloc(i64, i64)
declare ptr @aligned_alloc(i64, i64)
declare void @free(ptr)
declare ptr @memset(ptr, i32, i64)
declare ptr @_Znwm(i64) nobuiltin
declare void @_ZdlPv(ptr) nobuiltin
declare void @opaque()
declare void @llvm.lifetime.start.p0(i64, ptr)
declare i32 @__gxx_personality_v0(...)
