; What is hoisted loses what held only in its old place: its line, and what would make undefined behaviour.
; RUN: rewright opt -p licm %s | FileCheck %s

declare i1 @visit(ptr, i32)

; CHECK-LABEL: @f(
; CHECK:      %cell = call nonnull ptr @llvm.ptrmask.p0.i64(ptr %p, i64 -8){{$}}
; CHECK-NEXT: %product = mul nsw i32 %n, 77{{$}}
; CHECK-NEXT: br label %loop
define void @f(ptr %p, i32 %n) !dbg !0 {
entry:
  br label %loop
loop:
  %again = phi i1 [ true, %entry ], [ %more, %body ]
  br i1 %again, label %body, label %exit
body:
  %cell = call nonnull dereferenceable(8) ptr @llvm.ptrmask.p0.i64(ptr noundef %p, i64 -8), !dbg !1
  %product = mul nsw i32 %n, 77, !dbg !1
  %more = call i1 @visit(ptr %cell, i32 %product)
  br label %loop
exit:
  ret void
}

!0 = distinct !DISubprogram(name: "f")
!1 = !DILocation(line: 6, scope: !0)
