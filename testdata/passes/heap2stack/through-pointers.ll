; A call of a pointer may lead back only to a function of its signature, perhaps by way of other pointers.
; RUN: rewright opt -p heap2stack %s | FileCheck %s

declare ptr @malloc(i64)
declare void @free(ptr)

; CHECK-LABEL: @same_signature(
; CHECK:       call ptr @malloc
define i8 @same_signature(ptr %next) {
  %p = call ptr @malloc(i64 8)
  call void @free(ptr %p)
  %r = call i8 %next(ptr %next)
  ret i8 %r
}

; CHECK-LABEL: @other_signature(
; CHECK-NOT:   call ptr @malloc
define i16 @other_signature(ptr %next) {
  %p = call ptr @malloc(i64 8)
  call void @free(ptr %p)
  call void %next()
  ret i16 0
}

; CHECK-LABEL: @two_pointers_away(
; CHECK:       call ptr @malloc
define i32 @two_pointers_away(ptr %next) {
  %p = call ptr @malloc(i64 8)
  call void @free(ptr %p)
  call float %next(ptr %next)
  ret i32 0
}

define float @between(ptr %next) {
  call i32 %next(ptr %next)
  ret float 0.0
}

; CHECK-LABEL: @by_way_of_its_caller(
; CHECK:       call ptr @malloc
define internal void @by_way_of_its_caller(ptr %next) {
  %p = call ptr @malloc(i64 8)
  call void @free(ptr %p)
  call i64 %next(ptr %next)
  ret void
}

define i64 @caller(ptr %next) {
  call void @by_way_of_its_caller(ptr %next)
  ret i64 0
}
