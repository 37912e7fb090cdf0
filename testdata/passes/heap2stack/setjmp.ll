; A pointer from an earlier run that is dead does not matter, unless a longjmp can revive it.
; RUN: rewright opt -p heap2stack %s | FileCheck %s

; CHECK-LABEL: @dead_by_then(
; CHECK-NEXT:  alloca
define void @dead_by_then(i1 %c, ptr %first) {
  br label %loop
loop:
  %old = phi ptr [ %first, %0 ], [ %p, %latch ]
  call void @opaque()
  %v = load i32, ptr %old
  %p = call ptr @malloc(i64 4)
  br label %latch
latch:
  br i1 %c, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @revived(
; CHECK:       @malloc
define void @revived(i1 %c, ptr %first) {
  br label %loop
loop:
  %old = phi ptr [ %first, %0 ], [ %p, %loop ]
  call void @opaque() returns_twice
  %v = load i32, ptr %old
  %p = call ptr @malloc(i64 4)
  br i1 %c, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @builtin_setjmp(
; CHECK:       @malloc
define void @builtin_setjmp(i1 %c, ptr %first, ptr %buffer) {
  br label %loop
loop:
  %old = phi ptr [ %first, %0 ], [ %p, %loop ]
  call i32 @llvm.eh.sjlj.setjmp(ptr %buffer)
  %v = load i32, ptr %old
  %p = call ptr @malloc(i64 4)
  br i1 %c, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @nothing_to_revive(
; CHECK-NEXT:  alloca
define void @nothing_to_revive() {
  call void @opaque() returns_twice
  %p = call ptr @malloc(i64 4)
  %q = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %q
  ret void
}

; The old pointer is read only on a way that does not come to the call.
; CHECK-LABEL: @read_elsewhere(
; CHECK-NEXT:  alloca
define void @read_elsewhere(i1 %c, ptr %first) {
  br label %loop
loop:
  %old = phi ptr [ %first, %0 ], [ %p, %again ]
  br i1 %c, label %again, label %done
again:
  %p = call ptr @malloc(i64 4)
  br label %loop
done:
  %v = load i32, ptr %old
  ret void
}

declare ptr @malloc(i64)
declare void @opaque()
declare i32 @llvm.eh.sjlj.setjmp(ptr)
