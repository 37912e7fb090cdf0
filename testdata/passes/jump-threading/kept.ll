; RUN: rewright opt -p jump-threading %s | FileCheck %s
; ALLOW_LINT: no-change

declare void @work()
declare void @take(ptr preallocated(i32))
declare i8 @llvm.coro.suspend(token, i1)
declare token @llvm.call.preallocated.setup(i32)
declare ptr @llvm.call.preallocated.arg(token, i32)
declare target("dx.RawBuffer", i8, 0, 0) @llvm.dx.resource.handlefrombinding(i32, i32, i32, i32, ptr)

; A coroutine has one final suspension.
; CHECK-LABEL: @final_suspend(
; CHECK:       br i1 %flag,
define void @final_suspend(i1 %condition, i1 %unknown) presplitcoroutine {
entry:
  br i1 %condition, label %then, label %join
then:
  call void @work()
  br label %join
join:
  %flag = phi i1 [ true, %entry ], [ false, %then ]
  call i8 @llvm.coro.suspend(token none, i1 true)
  br i1 %flag, label %yes, label %no
yes:
  call void @work()
  ret void
no:
  ret void
}

; A setup token belongs to one call.
; CHECK-LABEL: @preallocated_call(
; CHECK:       br i1 %flag,
define void @preallocated_call(i1 %condition, i1 %unknown) {
entry:
  %setup = call token @llvm.call.preallocated.setup(i32 1)
  %argument = call ptr @llvm.call.preallocated.arg(token %setup, i32 0) preallocated(i32)
  br i1 %condition, label %then, label %join
then:
  call void @work()
  br label %join
join:
  %flag = phi i1 [ true, %entry ], [ false, %then ]
  call void @take(ptr preallocated(i32) %argument) [ "preallocated"(token %setup) ]
  br i1 %flag, label %yes, label %no
yes:
  call void @work()
  ret void
no:
  ret void
}

; A token-like value cannot go through a phi.
; CHECK-LABEL: @resource_handle(
; CHECK:       br i1 %flag,
define void @resource_handle(i1 %condition, i1 %unknown) {
entry:
  br i1 %condition, label %then, label %join
then:
  call void @work()
  br label %join
join:
  %flag = phi i1 [ true, %entry ], [ false, %then ]
  %handle = call target("dx.RawBuffer", i8, 0, 0) @llvm.dx.resource.handlefrombinding(i32 0, i32 0, i32 1, i32 0, ptr null)
  br i1 %flag, label %yes, label %no
yes:
  call void @work()
  ret void
no:
  ret void
}

; `freeze` need not give the wrapped value.
; CHECK-LABEL: @frozen_overflow(
; CHECK:       br i1 %flag,
define void @frozen_overflow(i1 %condition, i1 %unknown) {
entry:
  br i1 %condition, label %then, label %join
then:
  call void @work()
  br label %join
join:
  %number = phi i8 [ 127, %entry ], [ 126, %then ]
  %sum = add nsw i8 %number, 2
  %frozen = freeze i8 %sum
  %flag = icmp slt i8 %frozen, 0
  br i1 %flag, label %yes, label %no
yes:
  call void @work()
  ret void
no:
  ret void
}

; The limit is lower under `minsize`.
; CHECK-LABEL: @minimum_size(
; CHECK:       br i1 %flag,
define void @minimum_size(i1 %condition, i1 %unknown) minsize {
entry:
  br i1 %condition, label %then, label %join
then:
  call void @work()
  br label %join
join:
  %flag = phi i1 [ true, %entry ], [ false, %then ]
  call void @work()
  call void @work()
  br i1 %flag, label %yes, label %no
yes:
  call void @work()
  ret void
no:
  ret void
}
