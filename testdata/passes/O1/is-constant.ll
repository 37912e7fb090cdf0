; `llvm.is.constant` is decided after all inlining, also that of a call which has become direct.
; RUN: rewright opt -p O1 %s | FileCheck %s

declare i1 @llvm.is.constant.i32(i32)

define available_externally i32 @classify(i32 %value) alwaysinline {
  %is_constant = call i1 @llvm.is.constant.i32(i32 %value)
  br i1 %is_constant, label %constant, label %variable
constant:
  ret i32 1
variable:
  ret i32 0
}

; CHECK-NOT:   @classify(
; CHECK-LABEL: define i32 @constant_argument(
; CHECK-NEXT:  ret i32 1
define i32 @constant_argument() {
  %slot = alloca ptr
  store ptr @classify, ptr %slot
  %callee = load ptr, ptr %slot
  %result = call i32 %callee(i32 4)
  ret i32 %result
}

; CHECK-LABEL: define i32 @variable_argument(
; CHECK-NEXT:  ret i32 0
define i32 @variable_argument(i32 %value) {
  %result = call i32 @classify(i32 %value)
  ret i32 %result
}
