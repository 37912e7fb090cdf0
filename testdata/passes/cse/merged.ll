; RUN: rewright opt -p cse %s | FileCheck %s

@worker = thread_local global i32 0

declare void @use(...)
declare i32 @pure(ptr) memory(none)

; The one that stays keeps only what holds of all.
; CHECK-LABEL: @intersected(
; CHECK-NEXT: %a = add nuw i32 %x, 1
; CHECK-NEXT: %f = fmul nnan double %d, %d
; CHECK-NEXT: %first = load i32, ptr %p, align 4{{$}}
; CHECK-NEXT: @use(i32 %a, i32 %a, i32 %a, double %f, double %f, i32 %first, i32 %first)
define void @intersected(i32 %x, double %d, ptr %p) {
  %a = add nuw nsw i32 %x, 1
  %b = add nuw nsw i32 1, %x
  %c = add nuw i32 %x, 1
  %f = fmul fast double %d, %d
  %g = fmul nnan double %d, %d
  %first = load i32, ptr %p, align 8, !range !0
  %second = load i32, ptr %p, align 4
  call void (...) @use(i32 %a, i32 %b, i32 %c, double %f, double %g, i32 %first, i32 %second)
  ret void
}

; After a suspension another thread may be running.
; CHECK-LABEL: @coroutine(
; CHECK-COUNT-2: call ptr @llvm.threadlocal.address
define void @coroutine() presplitcoroutine {
  %before = call ptr @llvm.threadlocal.address.p0(ptr @worker)
  %suspended = call i8 @llvm.coro.suspend(token none, i1 false)
  %after = call ptr @llvm.threadlocal.address.p0(ptr @worker)
  call void (...) @use(ptr %before, ptr %after)
  ret void
}

; The call itself reads what it passes by value.
; CHECK-LABEL: @by_value(
; CHECK-COUNT-2: call i32 @pure
define void @by_value(ptr %p) {
  %a = call i32 @pure(ptr byval(i32) %p)
  store i32 1, ptr %p
  %b = call i32 @pure(ptr byval(i32) %p)
  call void (...) @use(i32 %a, i32 %b)
  ret void
}

!0 = !{i32 0, i32 2}
