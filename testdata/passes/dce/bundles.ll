; An unknown bundle may write memory, whatever the callee promises.
; RUN: rewright opt -p dce %s | FileCheck %s

declare i32 @pure(i32) memory(none) nounwind willreturn

; CHECK-LABEL: @f(
; CHECK-NEXT: %unknown = call
; CHECK-NEXT: ret void
define void @f(ptr %state) {
  %unknown = call i32 @pure(i32 1) [ "checkpoint"(ptr %state) ]
  %reads = call i32 @pure(i32 2) [ "deopt"(ptr %state) ]
  %undeclared = call i32 @llvm.smax.i32(i32 1, i32 2)
  ret void
}
