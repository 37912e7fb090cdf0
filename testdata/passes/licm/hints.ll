; RUN: rewright opt -p licm %s | FileCheck %s
; ALLOW_LINT: no-change

declare i1 @test(i32)

; CHECK-LABEL: @disabled(
; CHECK:       loop:
; CHECK-NEXT:  %sum = add
define void @disabled(i32 %x) {
entry:
  br label %loop
loop:
  %sum = add i32 %x, 1
  %repeat = call i1 @test(i32 %sum)
  br i1 %repeat, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.licm.disable"}
