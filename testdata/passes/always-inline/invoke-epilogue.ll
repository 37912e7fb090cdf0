; At an invoke, the epilogue precedes the branch to the normal destination.
; RUN: rewright opt -p always-inline %s | FileCheck %s
; RUN: rewright verify -p always-inline %s

declare void @use(ptr, ptr)
declare i32 @__gxx_personality_v0(...)

define void @callee(i8 %size) alwaysinline {
  %slot = alloca i32
  %buffer = alloca i8, i8 %size
  call void @use(ptr %slot, ptr %buffer)
  ret void
}

; CHECK-LABEL: define void @caller(
; CHECK-DAG:   @llvm.lifetime.start
; CHECK-DAG:   @llvm.stacksave
; CHECK:       invoke void @use(
; CHECK:       @llvm.lifetime.end
; CHECK-NEXT:  @llvm.stackrestore
; CHECK-NEXT:  br label %exit
define void @caller(i8 %size) personality ptr @__gxx_personality_v0 {
  invoke void @callee(i8 %size) to label %exit unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr null
  ret void
exit:
  ret void
}
