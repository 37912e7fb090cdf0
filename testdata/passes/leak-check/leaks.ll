; RUN: not rewright opt -p leak-check --remarks %s 2>&1 | FileCheck %s --implicit-check-not='{{(error|remark):}}'

; CHECK:      error: %p is not freed on this way out of {{.*}}early_return
; CHECK-NEXT: leaks.ll:[[@LINE+5]]:
define void @early_return(i1 %c, i64 %n) {
  %p = call ptr @malloc(i64 %n)
  br i1 %c, label %early, label %late
early:
  ret void
late:
  call void @free(ptr %p)
  ret void
}

; CHECK:      remark: %p leaks if this call throws
; CHECK-NEXT: leaks.ll:[[@LINE+3]]:
define void @may_throw() {
  %p = call ptr @malloc(i64 4)
  call void @opaque()
  call void @free(ptr %p)
  ret void
}

; CHECK:      error: %p is not freed on this way out of {{.*}}resumes
; CHECK-NEXT: leaks.ll:[[@LINE+9]]:
define void @resumes() personality ptr @opaque {
  %p = call ptr @malloc(i64 4)
  invoke void @opaque() to label %ok unwind label %pad
ok:
  call void @free(ptr %p)
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}

declare ptr @malloc(i64)
declare void @free(ptr)
declare void @opaque()
