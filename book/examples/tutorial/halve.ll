; RUN: rewright opt -p %S/halve.rules %s | FileCheck %s
; RUN: rewright verify -p %S/halve.rules %s

define i32 @quarter(i32 %x) {
  %q = sdiv i32 %x, 4
  ret i32 %q
}

define i32 @byte_quarter(i8 %byte) {
  %x = zext i8 %byte to i32
  %q = sdiv i32 %x, 4
  ret i32 %q
}
