; RUN: rewright opt -p inline %s | FileCheck %s

declare void @llvm.wasm.throw(i32 immarg, ptr)
declare i32 @__gxx_wasm_personality_v0(...)

define i32 @interposable() "min-legal-vector-width"="0" {
  ret i32 1
}

define dso_local i32 @local() "min-legal-vector-width"="0" "frame-pointer"="all" {
  ret i32 2
}

define dso_local i32 @wide() "min-legal-vector-width"="512" {
  ret i32 3
}

define dso_local i32 @streaming() "min-legal-vector-width"="0" "aarch64_pstate_sm_enabled" {
  ret i32 4
}

; CHECK-LABEL: @caller(
; CHECK-NEXT:  call i32 @interposable()
; CHECK-NOT:   @local
; CHECK:       call i32 @wide()
; CHECK-NEXT:  call i32 @streaming()
define i32 @caller() "min-legal-vector-width"="128" {
  %a = call i32 @interposable()
  %b = call i32 @local()
  %c = call i32 @wide()
  %d = call i32 @streaming()
  ret i32 %b
}

define dso_local void @thrower(ptr %p) {
  call void @llvm.wasm.throw(i32 0, ptr %p)
  unreachable
}

; CHECK-LABEL: @catcher(
; CHECK:       invoke void @llvm.wasm.throw(i32 0, ptr %p)
; CHECK-NEXT:  unwind label %dispatch
define void @catcher(ptr %p) personality ptr @__gxx_wasm_personality_v0 {
  invoke void @thrower(ptr %p) to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %pad = catchpad within %switch [ptr null]
  catchret from %pad to label %done
done:
  ret void
}

!llvm.module.flags = !{!0, !1}
!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{ i32 1, !"SemanticInterposition", i32 1 }
