; A block that escapes is converted though its free may not run, so it dies while it can still be seen.
; RUN: rewright passes heap2stack | sed '/and must_execute(/d' > %t.rules
; RUN: rewright passes heap2stack | not diff - %t.rules

; RUN: rewright verify -p heap2stack --function f %s
; RUN: not rewright verify -p %t.rules %s 2>&1 | FileCheck %s
; CHECK: error: a stack slot of 4 bytes is visible but not live
; CHECK: the first call of @work throws
; CHECK: error: the difference comes with rule `to_stack`

@last = global ptr null

define void @f() {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @last
  call void @work()
  store ptr null, ptr @last
  call void @free(ptr %p)
  ret void
}

declare ptr @malloc(i64)
declare void @free(ptr)
declare void @work() willreturn nofree
