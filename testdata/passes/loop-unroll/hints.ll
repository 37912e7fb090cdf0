; RUN: rewright opt -p loop-unroll %s | FileCheck %s

declare void @work()

; CHECK-LABEL: @count_one(
; CHECK:       phi i32
define void @count_one() {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @work()
  %next = add i32 %index, 1
  %repeat = icmp ult i32 %next, 4
  br i1 %repeat, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

; CHECK-LABEL: @count_below_trip_count(
; CHECK:       phi i32
define void @count_below_trip_count() {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @work()
  %next = add i32 %index, 1
  %repeat = icmp ult i32 %next, 4
  br i1 %repeat, label %loop, label %exit, !llvm.loop !1
exit:
  ret void
}

; CHECK-LABEL: @count_equals_trip_count(
; CHECK-NOT:   phi i32
define void @count_equals_trip_count() {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @work()
  %next = add i32 %index, 1
  %repeat = icmp ult i32 %next, 4
  br i1 %repeat, label %loop, label %exit, !llvm.loop !2
exit:
  ret void
}

; CHECK-LABEL: @disable_nonforced(
; CHECK:       phi i32
define void @disable_nonforced() {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @work()
  %next = add i32 %index, 1
  %repeat = icmp ult i32 %next, 4
  br i1 %repeat, label %loop, label %exit, !llvm.loop !3
exit:
  ret void
}

; CHECK-LABEL: @forced(
; CHECK-NOT:   phi i32
define void @forced() {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @work()
  %next = add i32 %index, 1
  %repeat = icmp ult i32 %next, 4
  br i1 %repeat, label %loop, label %exit, !llvm.loop !4
exit:
  ret void
}

; CHECK-LABEL: @unroll_and_jam(
; CHECK:       phi i32
define void @unroll_and_jam() {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @work()
  %next = add i32 %index, 1
  %repeat = icmp ult i32 %next, 4
  br i1 %repeat, label %loop, label %exit, !llvm.loop !5
exit:
  ret void
}

; CHECK-LABEL: @minimum_size(
; CHECK:       phi i32
define void @minimum_size() minsize {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @work()
  %next = add i32 %index, 1
  %repeat = icmp ult i32 %next, 4
  br i1 %repeat, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @frozen_counter(
; CHECK:       phi i32
define void @frozen_counter() {
entry:
  br label %loop
loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @work()
  %sum = add nuw i32 %index, 1
  %next = freeze i32 %sum
  %repeat = icmp ult i32 %next, 4
  br i1 %repeat, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @outer_unroll_and_jam(
; CHECK:       phi i32
define void @outer_unroll_and_jam(i1 %again) {
entry:
  br label %outer
outer:
  br label %loop
loop:
  %index = phi i32 [ 0, %outer ], [ %next, %loop ]
  %next = add i32 %index, 1
  %repeat = icmp ult i32 %next, 4
  br i1 %repeat, label %loop, label %latch
latch:
  br i1 %again, label %outer, label %exit, !llvm.loop !6
exit:
  ret void
}

!0 = distinct !{!0, !10}
!1 = distinct !{!1, !11}
!2 = distinct !{!2, !12}
!3 = distinct !{!3, !13}
!4 = distinct !{!4, !14, !13}
!5 = distinct !{!5, !15}
!6 = distinct !{!6, !15}
!10 = !{!"llvm.loop.unroll.count", i32 1}
!11 = !{!"llvm.loop.unroll.count", i32 2}
!12 = !{!"llvm.loop.unroll.count", i32 4}
!13 = !{!"llvm.loop.disable_nonforced"}
!14 = !{!"llvm.loop.unroll.full"}
!15 = !{!"llvm.loop.unroll_and_jam.enable"}
