; What LLVM's `instrprof` reads later is kept.
; RUN: rewright opt -p globaldce %s | FileCheck %s

; CHECK:     @__profn_skipped =
; CHECK:     @__llvm_coverage_names =
; CHECK-NOT: @unused
; CHECK:     define internal void @counted(
; CHECK-NOT: @not_counted
@__profn_skipped = private constant [7 x i8] c"skipped"
@__profn_counted = private constant [7 x i8] c"counted"
@__llvm_coverage_mapping = private constant i32 0
@__llvm_coverage_names = internal constant [1 x ptr] [ptr @__profn_skipped]
@unused = internal constant i32 0

define internal void @counted() {
  call void @llvm.instrprof.increment(ptr @__profn_counted, i64 0, i32 1, i32 0)
  ret void
}

define internal void @not_counted() {
  ret void
}

declare void @llvm.instrprof.increment(ptr, i64, i32, i32)
