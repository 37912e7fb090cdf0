; RUN: rewright opt -p sroa %s | FileCheck %s
; RUN: rewright verify -p sroa %s

; CHECK-LABEL: @coerced(
; CHECK-NOT:   alloca
; CHECK:       lshr i64 %pair, 32
define float @coerced(i64 %pair) {
  %slot = alloca { i32, float }
  store i64 %pair, ptr %slot
  %second = getelementptr { i32, float }, ptr %slot, i32 0, i32 1
  %r = load float, ptr %second
  ret float %r
}

; CHECK-LABEL: @joined(
; CHECK-NOT:   alloca
; CHECK:       zext i16 %x to i64
define i64 @joined(i16 %x) {
  %slot = alloca [8 x i8], align 8
  call void @llvm.memset.p0.i64(ptr %slot, i8 3, i64 8, i1 false)
  %middle = getelementptr i8, ptr %slot, i64 2
  store i16 %x, ptr %middle
  %r = load i64, ptr %slot
  ret i64 %r
}

; CHECK-LABEL: @copied(
; CHECK:       alloca [16 x i8]
; CHECK:       store i64 %x, ptr
define void @copied(ptr %from, ptr %to, i64 %x) {
  %slot = alloca [24 x i8], align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 24, i1 false)
  %last = getelementptr i8, ptr %slot, i64 16
  store i64 %x, ptr %last
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %slot, i64 24, i1 false)
  ret void
}

; CHECK-LABEL: @padded(
; CHECK-NOT:   alloca
; CHECK:       ret
define i8 @padded(ptr %from) {
  %slot = alloca { i8, i64 }
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr %from, i64 16, i1 false)
  %r = load i8, ptr %slot
  ret i8 %r
}

; CHECK-LABEL: @aggregates(
; CHECK-NOT:   alloca
; CHECK:       ret { ptr, i32 }
define { ptr, i32 } @aggregates({ ptr, i32 } %pair) {
  %slot = alloca { ptr, i32 }
  store { ptr, i32 } %pair, ptr %slot
  %second = getelementptr i8, ptr %slot, i64 8
  store i32 7, ptr %second
  %r = load { ptr, i32 }, ptr %slot
  ret { ptr, i32 } %r
}

; CHECK-LABEL: @chosen(
; CHECK:       select i1 %c, i32 %x, i32 %y
define i32 @chosen(i1 %c, i32 %x, i32 %y) {
  %a = alloca i32, align 4
  %b = alloca i32, align 4
  store i32 %x, ptr %a
  store i32 %y, ptr %b
  %either = select i1 %c, ptr %a, ptr %b
  %r = load i32, ptr %either, align 4
  ret i32 %r
}

; CHECK-LABEL: @indexed(
; CHECK-NEXT:  alloca [2 x i8]
define i8 @indexed(i1 %c) {
  %slot = alloca [2 x i8]
  store i16 258, ptr %slot
  %n = zext i1 %c to i64
  %place = getelementptr i8, ptr %slot, i64 %n
  %r = load i8, ptr %place
  ret i8 %r
}

; CHECK-LABEL: @described(
; CHECK:       #dbg_value(i32 %x, !3, !DIExpression(DW_OP_LLVM_fragment, 32, 32)
define i32 @described(i32 %x) !dbg !2 {
  %slot = alloca { i32, i32 }
    #dbg_declare(ptr %slot, !3, !DIExpression(), !5)
  %second = getelementptr i8, ptr %slot, i64 4
  store i32 %x, ptr %second
  %r = load i32, ptr %second
  ret i32 %r
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: ".")
!2 = distinct !DISubprogram(name: "described", file: !1, spFlags: DISPFlagDefinition, unit: !0)
!3 = !DILocalVariable(name: "pair", scope: !2, type: !4)
!4 = !DICompositeType(tag: DW_TAG_structure_type, size: 64)
!5 = !DILocation(line: 1, scope: !2)
