; RUN: rewright opt -p heap2stack %s | FileCheck %s
; ALLOW_LINT: no-change

declare ptr @malloc(i64)
declare void @free(ptr)
declare void @may_fault() nounwind willreturn
declare i32 @__C_specific_handler(...)
declare i32 @__sprintf_chk(ptr, i32, i64, ptr, ...)
declare i64 @strftime(ptr, i64, ptr, ptr)

@escaped = global ptr null

; With asynchronous exceptions, a `nounwind` invoke may skip the free.
; CHECK-LABEL: @asynchronous_exception(
; CHECK:       call ptr @malloc
define void @asynchronous_exception() personality ptr @__C_specific_handler {
  %block = call ptr @malloc(i64 8)
  store ptr %block, ptr @escaped
  invoke void @may_fault() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %pad = catchpad within %switch [ptr null]
  catchret from %pad to label %exit
done:
  call void @free(ptr %block)
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: @fortified_call_may_abort(
; CHECK:       call ptr @malloc
define void @fortified_call_may_abort(ptr %output, ptr %format) {
  %block = call ptr @malloc(i64 8)
  store ptr %block, ptr @escaped
  call i32 (ptr, i32, i64, ptr, ...) @__sprintf_chk(ptr %output, i32 1, i64 8, ptr %format)
  call void @free(ptr %block)
  ret void
}

; CHECK-LABEL: @cancellation_point(
; CHECK:       call ptr @malloc
define void @cancellation_point(ptr %output, ptr %format, ptr %time) {
  %block = call ptr @malloc(i64 8)
  store ptr %block, ptr @escaped
  call i64 @strftime(ptr %output, i64 8, ptr %format, ptr %time)
  call void @free(ptr %block)
  ret void
}
