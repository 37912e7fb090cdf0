; RUN: rewright opt -p always-inline %s | FileCheck %s

declare void @may_throw(i32)
declare i32 @__CxxFrameHandler3(...)
declare i32 @__C_specific_handler(...)

define void @cleans_up() alwaysinline personality ptr @__CxxFrameHandler3 {
  invoke void @may_throw(i32 1) to label %exit unwind label %cleanup
cleanup:
  %pad = cleanuppad within none []
  call void @may_throw(i32 2) [ "funclet"(token %pad) ]
  cleanupret from %pad unwind to caller
exit:
  ret void
}

define void @catches() alwaysinline personality ptr @__CxxFrameHandler3 {
  invoke void @may_throw(i32 3) to label %exit unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %rethrow
handler:
  %pad = catchpad within %switch [ptr null, i32 64, ptr null]
  call void @may_throw(i32 4) [ "funclet"(token %pad) ]
  catchret from %pad to label %exit
rethrow:
  %outer_switch = catchswitch within none [label %outer_handler] unwind to caller
outer_handler:
  %outer_pad = catchpad within %outer_switch [ptr null, i32 64, ptr null]
  invoke void @may_throw(i32 5) [ "funclet"(token %outer_pad) ] to label %leave unwind label %nested
nested:
  %nested_pad = cleanuppad within %outer_pad []
  cleanupret from %nested_pad unwind to caller
leave:
  catchret from %outer_pad to label %exit
exit:
  ret void
}

; CHECK-LABEL: define void @at_invoke(
; CHECK:       invoke void @may_throw(i32 2) [ "funclet"(token [[PAD:%.*]]) ]
; CHECK-NEXT:  unwind label %destination
; CHECK:       cleanupret from [[PAD]] unwind label %destination
; The funclet of this call unwinds to another pad of the callee.
; CHECK:       call void @may_throw(i32 4)
; CHECK:       catchswitch within none [label {{.*}}] unwind label %destination
; CHECK:       cleanupret from {{.*}} unwind label %destination
define void @at_invoke() personality ptr @__CxxFrameHandler3 {
entry:
  invoke void @cleans_up() to label %second unwind label %destination
second:
  invoke void @catches() to label %exit unwind label %destination
destination:
  %index = phi i32 [ 1, %entry ], [ 2, %second ]
  %caller_pad = cleanuppad within none []
  call void @may_throw(i32 %index) [ "funclet"(token %caller_pad) ]
  cleanupret from %caller_pad unwind to caller
exit:
  ret void
}

; CHECK-LABEL: define void @in_cleanup(
; CHECK:       invoke void @may_throw(i32 1) [ "funclet"(token %caller_pad) ]
; CHECK:       cleanuppad within %caller_pad
; CHECK-NEXT:  call void @may_throw(i32 2)
; CHECK-NEXT:  unreachable
; CHECK:       call void @catches()
define void @in_cleanup() personality ptr @__CxxFrameHandler3 {
  invoke void @may_throw(i32 0) to label %exit unwind label %destination
destination:
  %caller_pad = cleanuppad within none []
  call void @cleans_up() [ "funclet"(token %caller_pad) ]
  call void @catches() [ "funclet"(token %caller_pad) ]
  cleanupret from %caller_pad unwind label %last
last:
  %last_pad = cleanuppad within none []
  cleanupret from %last_pad unwind to caller
exit:
  ret void
}

; CHECK-LABEL: define void @in_catch(
; CHECK-COUNT-2: catchswitch within %caller_pad
define void @in_catch() personality ptr @__CxxFrameHandler3 {
  invoke void @may_throw(i32 0) to label %exit unwind label %destination
destination:
  %caller_switch = catchswitch within none [label %caller_handler] unwind to caller
caller_handler:
  %caller_pad = catchpad within %caller_switch [ptr null, i32 64, ptr null]
  call void @catches() [ "funclet"(token %caller_pad) ]
  catchret from %caller_pad to label %exit
exit:
  ret void
}

define void @seh_cleanup() alwaysinline personality ptr @__C_specific_handler {
  invoke void @may_throw(i32 1) to label %exit unwind label %cleanup
cleanup:
  %pad = cleanuppad within none []
  cleanupret from %pad unwind to caller
exit:
  ret void
}

; CHECK-LABEL: define void @in_seh_funclet(
; CHECK:       call void @seh_cleanup()
define void @in_seh_funclet() personality ptr @__C_specific_handler {
  invoke void @may_throw(i32 0) to label %exit unwind label %cleanup
cleanup:
  %pad = cleanuppad within none []
  call void @seh_cleanup() [ "funclet"(token %pad) ]
  cleanupret from %pad unwind to caller
exit:
  ret void
}
