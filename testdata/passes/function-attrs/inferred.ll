; RUN: rewright opt -p function-attrs %s | FileCheck %s
; RUN: rewright verify -p function-attrs %s

@kept = global ptr null
@five = constant i32 5

declare void @unknown()

; CHECK: define i32 @reads(ptr nocapture %p) nounwind willreturn nofree norecurse memory(argmem: read) {
define i32 @reads(ptr writable %p) {
  %value = load i32, ptr %p
  ret i32 %value
}

; What a callee does to a slot or a constant is hidden.
; CHECK: define i32 @local() nounwind willreturn nofree norecurse memory(none) {
define i32 @local() {
  %slot = alloca i32
  %value = load i32, ptr @five
  store i32 %value, ptr %slot
  %r = call i32 @reads(ptr %slot)
  ret i32 %r
}

; CHECK: define void @keeps(ptr %p) nounwind willreturn nofree norecurse writeonly {
define void @keeps(ptr %p) {
  store ptr %p, ptr @kept
  ret void
}

; A comparison tells where a pointer points.
; CHECK: define i1 @compares(ptr %p, ptr %q) nounwind
define i1 @compares(ptr %p, ptr %q) {
  %same = icmp eq ptr %p, %q
  ret i1 %same
}

; CHECK: define void @recurses(ptr nocapture %p, i1 %again) nounwind nofree memory(argmem: write) {
define void @recurses(ptr %p, i1 %again) {
  store i8 0, ptr %p
  br i1 %again, label %more, label %done
more:
  call void @recurses(ptr %p, i1 false)
  br label %done
done:
  ret void
}

; CHECK: define void @calls_out() {
define void @calls_out() {
  call void @unknown()
  ret void
}

; CHECK: define linkonce_odr void @replaceable() {
define linkonce_odr void @replaceable() {
  ret void
}
