; RUN: rewright opt -p mem2reg %s | FileCheck %s

; A declared variable is described after each store, and after each phi.
; CHECK-NOT:  #dbg_declare
; CHECK:      #dbg_value(i32 1, !4, !DIExpression(), !6)
; CHECK:      then:
; CHECK-NEXT: #dbg_value(i32 2, !4, !DIExpression(), !6)
; CHECK:      [[X:%.*]] = phi
; CHECK-NEXT: #dbg_value(i32 [[X]], !4, !DIExpression(), !6)
define i32 @f(i1 %c) !dbg !3 {
entry:
  %x = alloca i32
    #dbg_declare(ptr %x, !4, !DIExpression(), !6)
  store i32 1, ptr %x
  br i1 %c, label %then, label %join
then:
  store i32 2, ptr %x
  br label %join
join:
  %v = load i32, ptr %x
  ret i32 %v
}

; A catchswitch leaves no room for a record.
; CHECK:      dispatch:
; CHECK-NEXT: phi i32 [ 1, %entry ], [ 2, %again ]
; CHECK-NEXT: catchswitch
define i32 @funclets() personality ptr @opaque !dbg !7 {
entry:
  %x = alloca i32
    #dbg_declare(ptr %x, !8, !DIExpression(), !9)
  store i32 1, ptr %x
  invoke void @opaque() to label %again unwind label %dispatch
again:
  store i32 2, ptr %x
  invoke void @opaque() to label %done unwind label %dispatch
done:
  ret i32 0
dispatch:
  %switch = catchswitch within none [label %handler] unwind to caller
handler:
  %pad = catchpad within %switch [ptr null]
  catchret from %pad to label %caught
caught:
  %v = load i32, ptr %x
  ret i32 %v
}

declare void @opaque()

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "x", scope: !3, type: !5)
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DILocation(line: 1, scope: !3)
!7 = distinct !DISubprogram(name: "funclets", file: !1, spFlags: DISPFlagDefinition, unit: !0)
!8 = !DILocalVariable(name: "x", scope: !7, type: !5)
!9 = !DILocation(line: 2, scope: !7)
