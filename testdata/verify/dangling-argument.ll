; What a function reads through a dangling pointer is not fixed, so the object may live longer in AFTER.
; RUN: rewright verify -p inline %s

declare i32 @read(ptr) memory(argmem: read) nounwind willreturn

define internal ptr @dangling() {
  %slot = alloca i32
  ret ptr %slot
}

define i32 @f() {
  %slot = call ptr @dangling()
  %value = call i32 @read(ptr %slot)
  ret i32 %value
}
