; With "no-inline-line-tables", inlined code takes the location of the call.
; RUN: rewright opt -p inline %s | FileCheck %s

declare void @external()

define void @callee() "no-inline-line-tables" !dbg !3 {
  call void @external(), !dbg !5
  ret void
}

; CHECK-LABEL: define void @caller(
; CHECK:       call void @external(), !dbg !6
define void @caller() "no-inline-line-tables" !dbg !4 {
  call void @callee(), !dbg !6
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "input.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "callee", file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0)
!4 = distinct !DISubprogram(name: "caller", file: !1, line: 5, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DILocation(line: 2, scope: !3)
!6 = !DILocation(line: 6, scope: !4)
