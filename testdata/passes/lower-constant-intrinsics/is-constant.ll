; RUN: rewright opt -p lower-constant-intrinsics %s | FileCheck %s
; RUN: rewright opt -p instcombine %s | FileCheck %s --check-prefix=INSTCOMBINE

@variable = global i32 0

declare i1 @llvm.is.constant.i64(i64)
declare i1 @llvm.is.constant.f64(double)
declare i1 @llvm.is.constant.p0(ptr)
declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)
declare void @report_error()
declare void @use(i1, i1, i1)

; CHECK-LABEL: @erases_dead_branch(
; CHECK-NEXT:  ret void
; INSTCOMBINE-LABEL: @erases_dead_branch(
; INSTCOMBINE-NEXT:  call i1 @llvm.is.constant.i64(i64 %value)
define void @erases_dead_branch(i64 %value, i1 %is_invalid) {
  %is_constant = call i1 @llvm.is.constant.i64(i64 %value)
  %is_error = and i1 %is_constant, %is_invalid
  br i1 %is_error, label %error, label %exit
error:
  call void @report_error()
  br label %exit
exit:
  ret void
}

; CHECK-LABEL: @constants(
; CHECK:       call void @use(i1 true, i1 false, i1 true)
; INSTCOMBINE-LABEL: @constants(
; INSTCOMBINE:       call void @use(i1 true, i1 %address, i1 true)
define void @constants() {
  %float = call i1 @llvm.is.constant.f64(double 1.0)
  %address = call i1 @llvm.is.constant.p0(ptr @variable)
  %sum = add i64 1, 2
  %computed = call i1 @llvm.is.constant.i64(i64 %sum)
  call void @use(i1 %float, i1 %address, i1 %computed)
  ret void
}

; CHECK-LABEL: @object_size(
; CHECK:       call i1 @llvm.is.constant.i64(i64 %size)
define i1 @object_size(ptr %pointer) {
  %size = call i64 @llvm.objectsize.i64.p0(ptr %pointer, i1 false, i1 true, i1 false)
  %is_constant = call i1 @llvm.is.constant.i64(i64 %size)
  ret i1 %is_constant
}
