; RUN: rewright opt -p cse %s | FileCheck %s
; RUN: rewright verify -p cse %s

; CHECK-LABEL: @past_other_bytes(
; CHECK:       join:
; CHECK-NEXT:  %changed = load i8, ptr %next
; CHECK-NEXT:  add i8 %x, %changed
define i8 @past_other_bytes(i1 %c, ptr %p, i8 %x) {
  %next = getelementptr i8, ptr %p, i64 1
  store i8 %x, ptr %p
  store i8 %x, ptr %next
  br i1 %c, label %side, label %join
side:
  store i8 0, ptr %next
  br label %join
join:
  %kept = load i8, ptr %p
  %changed = load i8, ptr %next
  %r = add i8 %kept, %changed
  ret i8 %r
}

; A load that takes a stored value is not also a copy for later ones to be merged into.
; CHECK-LABEL: @stored_and_loaded_twice(
; CHECK-NOT:   load
; CHECK:       add i8 %x, %x
define i8 @stored_and_loaded_twice(ptr %p, i8 %x) {
  store i8 %x, ptr %p
  %first = load i8, ptr %p
  %second = load i8, ptr %p
  %r = add i8 %first, %second
  ret i8 %r
}
