; RUN: not rewright opt -p leak-check %s -o %t 2>&1 | FileCheck --implicit-check-not=error: %s

declare ptr @malloc(i64)
declare void @free(ptr)
declare ptr @realpath(ptr, ptr)
declare ptr @bsearch(ptr, ptr, i64, i64, ptr)

; CHECK: error: %path is not freed on this way out of @frees_only_result
define void @frees_only_result() {
  %path = call ptr @malloc(i64 64)
  %resolved = call ptr @realpath(ptr %path, ptr null)
  call void @free(ptr %resolved)
  ret void
}

define ptr @returns_buffer(ptr %path) {
  %buffer = call ptr @malloc(i64 4096)
  %resolved = call ptr @realpath(ptr %path, ptr %buffer)
  ret ptr %resolved
}

define ptr @returns_element(ptr %key, ptr %compare) {
  %array = call ptr @malloc(i64 64)
  %element = call ptr @bsearch(ptr %key, ptr %array, i64 1, i64 64, ptr %compare)
  ret ptr %element
}
