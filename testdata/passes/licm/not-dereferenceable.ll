; Loads that are in bounds, and still may not run early.
; RUN: rewright opt -p licm %s | FileCheck %s
; RUN: rewright verify -p licm %s

; A load that states no alignment claims that of its type.
; CHECK-LABEL: @f(
; CHECK:       load i32, ptr %aligned
; CHECK:       {{^}}body:
; CHECK-NEXT:  load i32, ptr %bytes
define void @f(i1 %again) {
entry:
  %bytes = alloca [4 x i8], align 1
  %aligned = alloca i32, align 4
  br label %loop
loop:
  br i1 %again, label %body, label %exit
body:
  %stays = load i32, ptr %bytes
  %leaves = load i32, ptr %aligned
  br label %loop
exit:
  ret void
}

; An address that has been out of bounds on the way is poison.
; CHECK-LABEL: @back_and_forth(
; CHECK:       {{^}}body:
; CHECK-NEXT:  load i8, ptr %back
define void @back_and_forth(i1 %again) {
entry:
  %slot = alloca [4 x i8]
  %before = getelementptr inbounds i8, ptr %slot, i64 -1
  %back = getelementptr i8, ptr %before, i64 1
  br label %loop
loop:
  br i1 %again, label %body, label %exit
body:
  %stays = load i8, ptr %back
  br label %loop
exit:
  ret void
}
