; RUN: rewright opt -p deadargelim %s | FileCheck %s
; RUN: rewright verify -p deadargelim %s

@table = global ptr @pointed_at

; A parameter that only goes round a recursion is not needed, and the others keep their attributes.
; CHECK-LABEL: define internal i32 @count(i32 signext %n) {
; CHECK: call i32 @count(i32 signext %less)
define internal i32 @count(ptr noundef %unused, i32 signext %n) {
  %done = icmp ult i32 %n, 2
  br i1 %done, label %exit, label %again
again:
  %less = lshr i32 %n, 1
  %r = call i32 @count(ptr noundef %unused, i32 signext %less)
  ret i32 %r
exit:
  ret i32 %n
}

; CHECK-LABEL: define internal void @unheard() {
; CHECK: ret void
define internal noundef i32 @unheard(i32 returned %x) {
  store ptr null, ptr @table
  ret i32 %x
}

; CHECK-LABEL: define internal i32 @pointed_at(i32 %a) {
define internal i32 @pointed_at(i32 %a) {
  ret i32 0
}

; CHECK-LABEL: define internal void @tied(i32 %a) {
define internal void @tied(i32 %a) {
  ret void
}

define void @tail_caller(i32 %a) {
  musttail call void @tied(i32 %a)
  ret void
}

; CHECK-LABEL: define i32 @caller(i32 %x, i32 %visible) {
; CHECK: %r = call i32 @count(i32 signext %x)
; CHECK: call void @unheard(){{$}}
define i32 @caller(i32 %x, i32 %visible) {
  %r = call i32 @count(ptr noundef @table, i32 signext %x)
  %ignored = call noundef i32 @unheard(i32 1), !range !0
  %direct = call i32 @pointed_at(i32 1)
  ret i32 %r
}

!0 = !{i32 0, i32 2}
