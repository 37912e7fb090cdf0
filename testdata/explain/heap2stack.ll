; The shipped pass, explained through its libraries. This is the example in the book.
; RUN: rewright explain -p heap2stack %s | FileCheck %s

; CHECK:      remark: rule `to_stack` does not fire for %p in `f`
; CHECK:      │ store ptr %p, ptr @last
; CHECK:      `is_borrowed` does not hold here
; CHECK-NEXT: │ call void @foo()
; CHECK:      `never_throws` does not hold here
; CHECK:      [{{.*}}heap2stack.rules:
; CHECK:      ✗ call.has("nounwind")

@last = global ptr null

define void @f() {
  %p = call ptr @malloc(i64 8)
  store ptr %p, ptr @last
  call void @foo()
  call void @free(ptr %p)
  ret void
}

declare ptr @malloc(i64)
declare void @free(ptr)
declare void @foo()
