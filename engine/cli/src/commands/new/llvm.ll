; RUN: rewright opt -p %S/%NAME%.rules %s | FileCheck %s

; CHECK-LABEL: define i32 @adds_zero(
; CHECK-NEXT:    ret i32 %x
define i32 @adds_zero(i32 %x) {
  %sum = add nsw i32 %x, 0
  ret i32 %sum
}

; CHECK-LABEL: define i32 @adds_one(
; CHECK-NEXT:    %sum = add i32 %x, 1
define i32 @adds_one(i32 %x) {
  %sum = add i32 %x, 1
  ret i32 %sum
}
