; What a slot would do to the frame that holds it.
; RUN: split-file %s %t
; RUN: rewright opt -p heap2stack -D max_frame=256 %t/host.ll | FileCheck %s
; RUN: rewright opt -p heap2stack %t/gpu.ll | FileCheck --check-prefix=GPU %s

;--- host.ll
declare ptr @malloc(i64)
declare void @free(ptr)
declare void @show(ptr) nounwind willreturn
declare tailcc void @next(ptr) nounwind willreturn
declare void @llvm.lifetime.start.p0(ptr)

; CHECK-LABEL: @bounded(
; CHECK-COUNT-2: alloca [128 x i8]
; CHECK-NEXT: call void @llvm.lifetime.start.p0(ptr [[A:%.*]])
; CHECK-NEXT: call void @llvm.lifetime.end.p0(ptr [[A]])
; CHECK: %c = call ptr @malloc
define void @bounded() {
  %a = call ptr @malloc(i64 128)
  call void @free(ptr %a)
  %b = call ptr @malloc(i64 128)
  call void @free(ptr %b)
  %c = call ptr @malloc(i64 128)
  call void @free(ptr %c)
  ret void
}

; CHECK-LABEL: @may_recurse(
; CHECK: @malloc
define void @may_recurse(ptr %method) {
  %p = call ptr @malloc(i64 8)
  call void @free(ptr %p)
  call void %method(ptr %method)
  ret void
}

; CHECK-LABEL: @tails(
; CHECK: {{^}}  call void @show(ptr %slot)
; CHECK: tail call tailcc void @next(ptr null)
define tailcc void @tails() {
  %p = call ptr @malloc(i64 8)
  tail call void @show(ptr %p)
  call void @free(ptr %p)
  tail call tailcc void @next(ptr null)
  ret void
}

; CHECK-LABEL: @guaranteed(
; CHECK: @malloc
define tailcc void @guaranteed() {
  %p = call ptr @malloc(i64 8)
  tail call tailcc void @next(ptr captures(none) nofree %p)
  ret void
}

; CHECK-LABEL: @coroutine(
; CHECK: @malloc
define void @coroutine() presplitcoroutine {
  %p = call ptr @malloc(i64 8)
  call void @free(ptr %p)
  ret void
}

;--- gpu.ll
target triple = "amdgcn-amd-amdhsa"

declare ptr @malloc(i64)
declare void @free(ptr)

; GPU: %shared = call ptr @malloc
; GPU-NOT: call ptr @malloc
define void @kernel(ptr %board) {
  %shared = call ptr @malloc(i64 4)
  store ptr %shared, ptr %board
  call void @free(ptr %shared)
  %own = call ptr @malloc(i64 4)
  store i32 1, ptr %own
  call void @free(ptr %own)
  ret void
}
