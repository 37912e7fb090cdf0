; `!tbaa` may stand on a `call`, but not on an `invoke`.
; RUN: not rewright check %s 2>&1 | FileCheck %s --implicit-check-not=error:
; CHECK: error: this `invoke` cannot have `!tbaa`

declare void @work()

define void @call_and_invoke() personality ptr null {
  call void @work(), !tbaa !0
  invoke void @work() to label %done unwind label %pad, !tbaa !0
done:
  ret void
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}

!0 = !{!1, !1, i64 0}
!1 = !{!"int", !2}
!2 = !{!"root"}
