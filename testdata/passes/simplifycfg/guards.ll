; RUN: rewright opt -p simplifycfg %s | FileCheck %s

declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()
declare i1 @test()

; No convergent operation may precede a loop intrinsic in its block.
; CHECK-LABEL: @convergence_heart(
; CHECK:       header:
; CHECK-NEXT:  %inner = call token
define void @convergence_heart() convergent {
entry:
  %outer = call token @llvm.experimental.convergence.entry()
  br label %preheader
preheader:
  br label %header
header:
  %inner = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %outer) ]
  br i1 false, label %header, label %exit
exit:
  ret void
}

; CHECK-LABEL: @fuzzed(
; CHECK:       phi i32
define i32 @fuzzed(i1 %condition) optforfuzzing {
entry:
  br i1 %condition, label %then, label %join
then:
  br label %join
join:
  %result = phi i32 [ 1, %entry ], [ 2, %then ]
  ret i32 %result
}

; CHECK-LABEL: @tiles(
; CHECK:       phi x86_amx
define <256 x i32> @tiles(i1 %condition, <256 x i32> %x, <256 x i32> %y) {
entry:
  %a = bitcast <256 x i32> %x to x86_amx
  %b = bitcast <256 x i32> %y to x86_amx
  br i1 %condition, label %then, label %join
then:
  br label %join
join:
  %result = phi x86_amx [ %a, %entry ], [ %b, %then ]
  %vector = bitcast x86_amx %result to <256 x i32>
  ret <256 x i32> %vector
}

; Each latch keeps the hints of its own loop.
; CHECK-LABEL: @nested_latches(
; CHECK:       label %outer_latch, !llvm.loop !0
; CHECK:       br label %outer, !llvm.loop !1
define void @nested_latches() {
entry:
  br label %outer
outer:
  call i1 @test()
  br label %inner
inner:
  %repeat = call i1 @test()
  br i1 %repeat, label %inner, label %outer_latch, !llvm.loop !0
outer_latch:
  br label %outer, !llvm.loop !1
}

!0 = distinct !{!0, !2}
!1 = distinct !{!1, !3}
!2 = !{!"llvm.loop.mustprogress"}
!3 = !{!"llvm.loop.unroll.disable"}
