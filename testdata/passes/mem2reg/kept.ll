; RUN: rewright opt -p mem2reg %s | diff - %s
; ALLOW_LINT: no-change

; None of these is only read and written whole.
define void @not_whole(i32 %n, ptr %out) {
  %array = alloca i32, i32 %n
  store i32 1, ptr %array
  %narrow_load = alloca i32
  %a = load i8, ptr %narrow_load
  %narrow_store = alloca i32
  store i8 1, ptr %narrow_store
  %volatile = alloca i32
  store volatile i32 1, ptr %volatile
  %stored = alloca ptr
  store ptr %stored, ptr %out
  %indexed = alloca i32
  %byte = getelementptr i8, ptr %indexed, i64 1
  store i8 1, ptr %byte
  %passed = alloca i32
  call void @opaque(ptr %passed)
  ret void
}

; These are not in the entry block.
define void @late() {
  br label %next
next:
  %x = alloca i32
  %unused = alloca i32
  store i32 1, ptr %x
  ret void
}

declare void @opaque(ptr)
