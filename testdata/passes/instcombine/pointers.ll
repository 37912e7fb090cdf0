; RUN: rewright opt -p instcombine %s | FileCheck %s
; RUN: rewright verify -p instcombine %s

@table = constant { i8, [2 x i32] } { i8 1, [2 x i32] [i32 2, i32 3] }
@variable = global i8 0

; CHECK-LABEL: @constant_load(
; CHECK-NEXT:  ret i32 3
define i32 @constant_load() {
  %array = getelementptr inbounds i8, ptr @table, i64 4
  %element = getelementptr inbounds i32, ptr %array, i64 1
  %r = load i32, ptr %element
  ret i32 %r
}

; CHECK-LABEL: @addresses(
; CHECK-NEXT:  icmp ult ptr %p, %q
define i1 @addresses(ptr %p, ptr %q) {
  %a = ptrtoint ptr %p to i64
  %b = ptrtoint ptr %q to i64
  %r = icmp ult i64 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @distance(
; CHECK-NEXT:  ret i64 %n
define i64 @distance(ptr %p, i64 %n) {
  %end = getelementptr i8, ptr %p, i64 %n
  %a = ptrtoint ptr %end to i64
  %b = ptrtoint ptr %p to i64
  %r = sub i64 %a, %b
  ret i64 %r
}

; CHECK-LABEL: @null_choice(
; CHECK-NEXT:  ret i1 %c
define i1 @null_choice(i1 %c, ptr %p) {
  call void @llvm.assume(i1 true)
  call void @llvm.memset.p0.i64(ptr %p, i8 1, i64 0, i1 false)
  %either = select i1 %c, ptr null, ptr @variable
  %r = icmp eq ptr %either, null
  ret i1 %r
}

declare void @llvm.assume(i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
