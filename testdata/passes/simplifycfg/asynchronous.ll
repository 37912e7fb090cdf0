; With asynchronous exceptions, an invoke that throws nothing still marks the code that its pad guards.
; RUN: rewright opt -p simplifycfg %s | FileCheck %s
; RUN: sed 's/^!llvm.module.flags.*//' %s | rewright opt -p simplifycfg | FileCheck %s --check-prefix=UNLISTED

declare void @quiet() nounwind
declare i32 @__CxxFrameHandler3(...)

; CHECK:    {{^}}  invoke void @quiet()
; UNLISTED: {{^}}  call void @quiet()
define void @f(ptr %p) personality ptr @__CxxFrameHandler3 {
  invoke void @quiet() to label %body unwind label %dispatch
body:
  store volatile i32 0, ptr %p
  ret void
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %pad = catchpad within %switch [ptr null, i32 0, ptr null]
  catchret from %pad to label %done
done:
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 2, !"eh-asynch", i32 1}
