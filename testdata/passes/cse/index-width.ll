; Offsets wrap at the index width of their address space.
; RUN: rewright opt -p cse %s | FileCheck %s

target datalayout = "e-p:64:64-p1:16:16-p2:64:64:64:16"

; CHECK-LABEL: @narrow_pointer(
; CHECK:       ret i8 %value
define i8 @narrow_pointer(ptr addrspace(1) %p) {
  %same = getelementptr i16, ptr addrspace(1) %p, i16 -32768
  store i8 1, ptr addrspace(1) %p
  store i8 2, ptr addrspace(1) %same
  %value = load i8, ptr addrspace(1) %p
  ret i8 %value
}

; CHECK-LABEL: @narrow_index(
; CHECK:       ret i8 %value
define i8 @narrow_index(ptr addrspace(2) %p) {
  %same = getelementptr i8, ptr addrspace(2) %p, i64 65536
  store i8 1, ptr addrspace(2) %p
  store i8 2, ptr addrspace(2) %same
  %value = load i8, ptr addrspace(2) %p
  ret i8 %value
}

; CHECK-LABEL: @wide_index(
; CHECK:       ret i8 1
define i8 @wide_index(ptr %p) {
  %other = getelementptr i8, ptr %p, i64 65536
  store i8 1, ptr %p
  store i8 2, ptr %other
  %value = load i8, ptr %p
  ret i8 %value
}
