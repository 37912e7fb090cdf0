; A buffer that is filled by a helper, read, and freed.
declare ptr @malloc(i64)
declare void @free(ptr)

define void @fill(ptr %buffer, i32 %value) {
  store i32 %value, ptr %buffer
  ret void
}

define i32 @twice(i32 %x) {
entry:
  %buffer = call ptr @malloc(i64 16)
  call void @fill(ptr %buffer, i32 %x)
  %value = load i32, ptr %buffer
  call void @free(ptr %buffer)
  %sum = add i32 %value, %value
  ret i32 %sum
}
