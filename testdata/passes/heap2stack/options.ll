; The slot is in the target's alloca address space, `max_size` is the limit, and each move is remarked on.
; RUN: rewright opt -p heap2stack -D max_size=200 --remarks %s -o %t 2>&1 | FileCheck %s --check-prefix=REMARK
; RUN: FileCheck %s < %t
; REMARK: remark: %p moves to the stack (200 bytes)

target datalayout = "A5"

; CHECK:      [[SLOT:%.*]] = alloca [200 x i8], align 16, addrspace(5)
; CHECK-NEXT: [[P:%.*]] = addrspacecast ptr addrspace(5) [[SLOT]] to ptr
; CHECK-NEXT: llvm.lifetime.start.p5(i64 -1, ptr addrspace(5) [[SLOT]])
; CHECK-NEXT: store i32 1, ptr [[P]]
; CHECK-NEXT: %q = call ptr @malloc(i64 201)
define void @f() {
  %p = call ptr @malloc(i64 200)
  store i32 1, ptr %p
  %q = call ptr @malloc(i64 201)
  ret void
}

; The memset that would zero it is for address space 0.
; CHECK-LABEL: @zeroed(
; CHECK-NEXT:  %p = call ptr addrspace(5) @near_calloc(i64 4)
define void @zeroed() {
  %p = call ptr addrspace(5) @near_calloc(i64 4)
  ret void
}

declare ptr @malloc(i64)
declare ptr addrspace(5) @near_calloc(i64) allockind("alloc,zeroed") allocsize(0)
