; A call that returns twice may return after any later store, even to an object that does not escape.
; RUN: rewright opt -p cse %s | FileCheck %s

declare i32 @llvm.eh.sjlj.setjmp(ptr)
declare i32 @getcontext(ptr)
declare i32 @save_state(ptr) returns_twice
declare i32 @opaque(ptr)

; CHECK-LABEL: @builtin_setjmp(
; CHECK:       ret i32 %value
define i32 @builtin_setjmp(ptr noalias %state, ptr %buffer) {
  store i32 1, ptr %state
  call i32 @llvm.eh.sjlj.setjmp(ptr %buffer)
  %value = load i32, ptr %state
  ret i32 %value
}

; CHECK-LABEL: @library_name(
; CHECK:       ret i32 %value
define i32 @library_name(ptr noalias %state, ptr %buffer) {
  store i32 1, ptr %state
  call i32 @getcontext(ptr %buffer)
  %value = load i32, ptr %state
  ret i32 %value
}

; CHECK-LABEL: @attribute(
; CHECK:       ret i32 %value
define i32 @attribute(ptr noalias %state, ptr %buffer) {
  store i32 1, ptr %state
  call i32 @save_state(ptr %buffer)
  %value = load i32, ptr %state
  ret i32 %value
}

; CHECK-LABEL: @ordinary_call(
; CHECK:       ret i32 1
define i32 @ordinary_call(ptr noalias %state, ptr %buffer) {
  store i32 1, ptr %state
  call i32 @opaque(ptr %buffer)
  %value = load i32, ptr %state
  ret i32 %value
}
