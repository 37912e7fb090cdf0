; RUN: not rewright opt -p leak-check %s -o %t 2>&1 | FileCheck --implicit-check-not=error: %s

declare ptr @malloc(i64)
declare void @free(ptr)
declare ptr @fgets(ptr, i32, ptr)
declare void @qsort(ptr, i64, i64, ptr)

; CHECK: error: %line is not freed on this way out of @first_line
define i32 @first_line(ptr %file, ptr %compare) {
  %line = call ptr @malloc(i64 4096)
  %read = call ptr @fgets(ptr %line, i32 4096, ptr %file)
  %failed = icmp eq ptr %read, null
  br i1 %failed, label %early, label %rest
early:
  ret i32 -1
rest:
  call void @qsort(ptr %line, i64 2, i64 1, ptr %compare)
  call void @free(ptr %line)
  ret i32 0
}

; A block that is freed unless it is the local buffer.
define void @small_buffer(i64 %size) {
entry:
  %local = alloca [64 x i8]
  %large = icmp ugt i64 %size, 64
  br i1 %large, label %allocate, label %use
allocate:
  %block = call ptr @malloc(i64 %size)
  br label %use
use:
  %data = phi ptr [ %block, %allocate ], [ %local, %entry ]
  %is_local = icmp eq ptr %data, %local
  br i1 %is_local, label %done, label %release
release:
  call void @free(ptr %data)
  br label %done
done:
  ret void
}
