; RUN: rewright opt -p cse %s | FileCheck %s
; RUN: rewright verify -p cse --runs 20 --max-steps 20000 %s

; Operands may be swapped where that means nothing, and may be copies themselves.
; CHECK-LABEL: @arithmetic(
; CHECK:       next:
; CHECK-NEXT:  call void @use(i32 %b)
define void @arithmetic(i32 %x, i32 %y) {
  %a = add i32 %x, %y
  %b = call i32 @llvm.smax.i32(i32 %a, i32 3)
  call void @use(i32 %b)
  br label %next
next:
  %c = add i32 %y, %x
  %d = call i32 @llvm.smax.i32(i32 %c, i32 3)
  call void @use(i32 %d)
  ret void
}

; A load is reused along a line of blocks without a write.
; CHECK-LABEL: @loads(
; CHECK:       next:
; CHECK-NEXT:  ret i32 %a
define i32 @loads(ptr %p) {
  %a = load i32, ptr %p
  %n = call i32 @reads()
  br label %next
next:
  %b = load i32, ptr %p
  ret i32 %b
}

; Loads take the stored value, and what is made from them is then alike.
; CHECK-LABEL: @forwarded(
; CHECK-NOT:   load
; CHECK:       sub i32 %a, %a
define i32 @forwarded(ptr %p, i32 %x) {
  %a = mul i32 %x, 3
  %first = getelementptr i32, ptr %p, i64 1
  store i32 %x, ptr %first
  %again = getelementptr i32, ptr %p, i64 1
  %v = load i32, ptr %again
  %w = load i32, ptr %again
  %b = mul i32 %w, 3
  %r = sub i32 %a, %b
  ret i32 %r
}

declare void @use(i32)
declare i32 @reads() memory(read)
declare i32 @llvm.smax.i32(i32, i32) nounwind willreturn memory(none)
