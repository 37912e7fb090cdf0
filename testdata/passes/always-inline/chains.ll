; Nested calls with `alwaysinline` are inlined in one run, and cycles terminate.
; RUN: rewright opt -p always-inline %s | FileCheck %s
; RUN: rewright opt -p inline %s | FileCheck %s
; RUN: rewright opt -p O1 %s | FileCheck %s

declare void @external(i32)

define void @inner() alwaysinline {
  call void @external(i32 1)
  ret void
}

define void @middle() alwaysinline {
  call void @inner()
  ret void
}

define void @apply(ptr %callback) alwaysinline {
  call void %callback()
  ret void
}

define void @outer() alwaysinline {
  call void @apply(ptr @middle)
  ret void
}

; CHECK-LABEL: define void @chain(
; CHECK-NOT:   call
; CHECK:       call void @external(i32 1)
; CHECK-NOT:   call
; CHECK:       ret void
define void @chain() noinline optnone {
  call void @outer()
  ret void
}

define void @even() alwaysinline {
  call void @external(i32 2)
  call void @odd()
  ret void
}

define void @odd() alwaysinline {
  call void @even()
  ret void
}

; CHECK-LABEL: define void @cycle(
; CHECK:       call void @external(i32 2)
; CHECK:       call void @odd()
define void @cycle() {
  call void @even()
  ret void
}

define void @apply_to_itself(ptr %callback) alwaysinline {
  call void %callback(ptr %callback)
  ret void
}

; CHECK-LABEL: define void @cycle_through_parameter(
; CHECK:       call void @apply_to_itself(ptr @apply_to_itself)
define void @cycle_through_parameter() {
  call void @apply_to_itself(ptr @apply_to_itself)
  ret void
}
