; RUN: rewright opt -p always-inline %s | FileCheck %s

target datalayout = "e-p5:32:32-A5"

declare void @use(ptr addrspace(5), ptr addrspace(5))

define void @callee(ptr addrspace(5) byval(i64) %copy, i32 %size) alwaysinline {
  %buffer = alloca i8, i32 %size, addrspace(5)
  call void @use(ptr addrspace(5) %copy, ptr addrspace(5) %buffer)
  ret void
}

; CHECK-LABEL: define void @caller(
; CHECK-NEXT:  alloca i64, align {{[0-9]+}}, addrspace(5)
; CHECK-DAG:   @llvm.lifetime.start.p5(
; CHECK-DAG:   @llvm.memcpy.p5.p5.i64(
; CHECK-DAG:   @llvm.stacksave.p5(
; CHECK:       call void @use(
; CHECK-DAG:   @llvm.lifetime.end.p5(
; CHECK-DAG:   @llvm.stackrestore.p5(
; CHECK:       ret void
define void @caller(ptr addrspace(5) %source, i32 %size) {
  call void @callee(ptr addrspace(5) byval(i64) %source, i32 %size)
  ret void
}
