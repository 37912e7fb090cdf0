; RUN: rewright opt -p O1 %s | FileCheck %s
; RUN: rewright verify -p O1 %s

; CHECK-NOT:   @add(
; CHECK-LABEL: define i32 @main(
; CHECK-NOT:   {{alloca|call|br}}
; CHECK:       ret i32 6
define internal void @add(ptr %sum, i32 %n) {
  %old = load i32, ptr %sum
  %new = add i32 %old, %n
  store i32 %new, ptr %sum
  ret void
}

define i32 @main() {
entry:
  %state = alloca { i32, i32 }
  %counter = getelementptr { i32, i32 }, ptr %state, i32 0, i32 1
  store { i32, i32 } zeroinitializer, ptr %state
  br label %test
test:
  %i = load i32, ptr %counter
  %more = icmp slt i32 %i, 4
  br i1 %more, label %body, label %done
body:
  call void @add(ptr %state, i32 %i)
  call void @add(ptr %counter, i32 1)
  br label %test
done:
  %r = load i32, ptr %state
  ret i32 %r
}

; CHECK-LABEL: @untouched(
; CHECK-NEXT:  add i32 1, 2
define i32 @untouched() noinline optnone {
  %r = add i32 1, 2
  ret i32 %r
}
