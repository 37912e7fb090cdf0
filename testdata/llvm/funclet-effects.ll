; `catchpad` and `catchret` read and write memory: the personality function copies and destroys the exception object.
; RUN: rewright opt -p cse,dse %s | FileCheck %s
; ALLOW_LINT: no-change

@state = global i32 0
declare void @throw_error() memory(none)
declare i32 @__CxxFrameHandler3(...)

; CHECK-LABEL: define i32 @load_after_catchret(
; CHECK: catchret
; CHECK: %value = load i32, ptr @state
; CHECK-NEXT: store i32 2, ptr @state
; CHECK-NEXT: ret i32 %value
define i32 @load_after_catchret() personality ptr @__CxxFrameHandler3 {
  invoke void @throw_error() to label %normal unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %pad = catchpad within %switch [ptr null, i32 64, ptr null]
  store i32 1, ptr @state
  catchret from %pad to label %caught
caught:
  %value = load i32, ptr @state
  store i32 2, ptr @state
  ret i32 %value
normal:
  ret i32 0
}

; CHECK-LABEL: define i32 @load_after_catchpad(
; CHECK: catchpad
; CHECK-NEXT: %value = load i32, ptr %object
define i32 @load_after_catchpad() personality ptr @__CxxFrameHandler3 {
  %object = alloca i32
  store i32 1, ptr %object
  invoke void @throw_error() to label %normal unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %pad = catchpad within %switch [ptr null, i32 0, ptr %object]
  %value = load i32, ptr %object
  catchret from %pad to label %caught
caught:
  ret i32 %value
normal:
  ret i32 0
}
