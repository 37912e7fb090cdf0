; Lines that differ only in their names share one reading. Each must still get its own operands and types.
; RUN: rewright opt -p dce %s | FileCheck %s
; RUN: sed 's/%%late = add i32/%%late = add i64/; s/i64 %%b, 1/i64 1, 1/' %s | not rewright check - 2>&1 | FileCheck %s --check-prefix=TYPE

%0 = type { i8, i32 }
%1 = type { i32, i32 }

; CHECK-LABEL: @f(
; CHECK-NEXT:  %same = sub i32 %a, %a
; CHECK-NEXT:  %first = sub i32 %a, %b
; CHECK-NEXT:  %second = sub i32 %same, %first
; CHECK-NEXT:  %narrow = getelementptr %0, ptr %p, i32 1
; CHECK-NEXT:  %wide = getelementptr %1, ptr %narrow, i32 1
; CHECK-NEXT:  store i32 %second, ptr %p{{$}}
; CHECK-NEXT:  store i32 %second, ptr %wide, align 1
; CHECK:       store i32 %late, ptr %narrow{{$}}
; TYPE: `%late` has type `i64`, but is used as `i32`
define void @f(i32 %a, i32 %b, ptr %p) {
  %same = sub i32 %a, %a
  %first = sub i32 %a, %b
  %second = sub i32 %same, %first
  %dead = sub i32 %b, %a
  %narrow = getelementptr %0, ptr %p, i32 1
  %wide = getelementptr %1, ptr %narrow, i32 1
  store i32 %second, ptr %p
  store i32 %second, ptr %wide
    , align 1
  br label %define
use:
  store i32 %late, ptr %narrow
  ret void
define:
  %late = add i32 %b, 1
  br label %use
}
