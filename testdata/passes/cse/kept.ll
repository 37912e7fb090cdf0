; RUN: rewright opt -p cse %s | diff - %s
; ALLOW_LINT: no-change

; These differ in an order, a type or a predicate.
define void @different(i32 %x, i32 %y, ptr %p) {
  %b = add i32 %x, %y
  %c = sub i32 %x, %y
  %d = sub i32 %y, %x
  %e = trunc i32 %x to i8
  %f = trunc i32 %x to i16
  %g = icmp ult i32 %x, %y
  %h = icmp ugt i32 %x, %y
  %i = getelementptr i8, ptr %p, i32 %x
  %j = getelementptr i16, ptr %p, i32 %x
  ret void
}

; Each of these is new every time.
define void @not_expressions(ptr %p) {
  %a = alloca i32
  %b = alloca i32
  %in_a = getelementptr i8, ptr %a, i64 1
  %in_b = getelementptr i8, ptr %b, i64 1
  %c = call i32 @opaque() convergent memory(none)
  %d = call i32 @opaque() convergent memory(none)
  %e = call i32 @opaque() memory(write)
  %f = call i32 @opaque() memory(write)
  %g = load volatile i32, ptr %p
  %h = load volatile i32, ptr %p
  %i = call i32 @opaque() memory(none) [ "tag"() ]
  %j = call i32 @opaque() memory(none) [ "tag"() ]
  %k = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null) memory(none)
  %l = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null) memory(none)
  ret void
}

; The last store may be to the same place, or is of another type.
define void @overwritten(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  %before = call i32 @opaque() memory(read)
  store i32 1, ptr %q
  %after = call i32 @opaque() memory(read)
  %b = load i32, ptr %p
  %c = load i8, ptr %q
  ret void
}

; A store is on one of the paths, and the first product on one only.
define void @paths(i1 %c, ptr %p, i32 %x) {
  %a = load i32, ptr %p
  br i1 %c, label %then, label %join
then:
  %m = mul i32 %x, %x
  store i32 1, ptr %p
  br label %join
join:
  %b = load i32, ptr %p
  %n = mul i32 %x, %x
  ret void
}

; Unreachable code may go round in circles.
define void @unreachable(ptr %p) {
  ret void
dead:
  %a = add i32 %a, 1
  %v = load i32, ptr %p
  br label %dead
}

declare i32 @opaque()
declare token @llvm.coro.id(i32, ptr, ptr, ptr)
