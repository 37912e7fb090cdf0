; A function that calls another may also use it in a way that is no call. Then the signature must stay.
; RUN: rewright opt -p deadargelim %s | FileCheck %s

; CHECK: define internal i32 @handler(i32 %unused) {
define internal i32 @handler(i32 %unused) {
  ret i32 0
}

; CHECK: define internal void @cast(i32 %unused) {
define internal void @cast(i32 %unused) {
  ret void
}

; CHECK: define internal void @only_called() {
define internal void @only_called(i32 %unused) {
  ret void
}

; CHECK: call i32 @handler(i32 1)
; CHECK: call void @cast(i32 2)
; CHECK: call void @only_called()
define void @user() personality ptr @handler {
  %ignored = call i32 @handler(i32 1)
  call void @cast(i32 2)
  call addrspace(1) void addrspacecast (ptr @cast to ptr addrspace(1))(i32 3)
  call void @only_called(i32 4)
  ret void
}
