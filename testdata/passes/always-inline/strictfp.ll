; RUN: rewright opt -p always-inline %s | FileCheck %s

declare double @llvm.sqrt.f64(double)
declare double @llvm.powi.f64.i32(double, i32)
declare i64 @llvm.lround.i64.f64(double)

define i1 @compute(double %value, <4 x i32> %lanes) alwaysinline {
  %sum = fadd double %value, 1.0
  %root = call double @llvm.sqrt.f64(double %sum)
  %power = call double @llvm.powi.f64.i32(double %root, i32 3)
  %rounded = call i64 @llvm.lround.i64.f64(double %power)
  %narrow = trunc i64 %rounded to i32
  %converted = sitofp <4 x i32> %lanes to <4 x float>
  %is_less = fcmp olt double %power, %sum
  ret i1 %is_less
}

; CHECK-LABEL: define i1 @strict(
; CHECK:       [[SUM:%.*]] = call double @llvm.experimental.constrained.fadd.f64(double %value, {{.*}}, metadata !"round.tonearest", metadata !"fpexcept.ignore") strictfp
; CHECK-NEXT:  @llvm.experimental.constrained.sqrt.f64(double [[SUM]],
; CHECK-NEXT:  @llvm.experimental.constrained.powi.f64(
; CHECK-NEXT:  @llvm.experimental.constrained.lround.i64.f64(
; CHECK-NEXT:  trunc i64
; CHECK-NEXT:  @llvm.experimental.constrained.sitofp.v4f32.v4i32(
; CHECK-NEXT:  @llvm.experimental.constrained.fcmp.f64({{.*}}, metadata !"olt", metadata !"fpexcept.ignore")
define i1 @strict(double %value, <4 x i32> %lanes) strictfp {
  %result = call i1 @compute(double %value, <4 x i32> %lanes) strictfp
  ret i1 %result
}
