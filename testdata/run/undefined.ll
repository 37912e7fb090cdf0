; Each kind of undefined behaviour is named.
; DEFINE: %{run} = not rewright run %s --entry

@constant = constant i8 1
declare ptr @malloc(i64)
declare void @free(ptr)
declare ptr @_Znwm(i64)
declare i32 @_setjmp(ptr)
declare void @longjmp(ptr, i32)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)

define ptr @dangling() {
  %slot = alloca i32
  ret ptr %slot
}

define void @read(ptr noundef %p) {
  %byte = load i8, ptr %p
  ret void
}

define void @arm(ptr %buffer) {
  call i32 @_setjmp(ptr %buffer)
  ret void
}

; RUN: %{run} bounds 2>&1 | FileCheck %s --check-prefix=BOUNDS
; BOUNDS: error: undefined behaviour: out of bounds: write of 4 bytes at offset 6 of a heap block of 8 bytes
define void @bounds() {
  %p = call ptr @malloc(i64 8)
  %q = getelementptr i8, ptr %p, i64 6
  store i32 0, ptr %q, align 1
  ret void
}

; RUN: %{run} neighbour 2>&1 | FileCheck %s --check-prefix=NEIGHBOUR
; NEIGHBOUR: error: undefined behaviour: out of bounds: read of 1 byte at offset
define void @neighbour() {
  %a = alloca i8
  %b = alloca i8
  %from = ptrtoint ptr %a to i64
  %to = ptrtoint ptr %b to i64
  %distance = sub i64 %to, %from
  %p = getelementptr i8, ptr %a, i64 %distance
  call void @read(ptr %p)
  ret void
}

; RUN: %{run} freed 2>&1 | FileCheck %s --check-prefix=FREED
; FREED: error: undefined behaviour: use after free: read of 1 byte in a heap block of 8 bytes
; FREED: allocated here
; FREED: freed here
; FREED: backtrace:
; FREED: @read at {{.*}}undefined.ll:20
; FREED: @freed at
define void @freed() {
  %p = call ptr @malloc(i64 8)
  %copy = alloca ptr
  store ptr %p, ptr %copy
  %bits = load i64, ptr %copy
  store i64 %bits, ptr %copy
  %q = load ptr, ptr %copy
  call void @free(ptr %p)
  call void @read(ptr %q)
  ret void
}

; RUN: %{run} returned 2>&1 | FileCheck %s --check-prefix=RETURNED
; RETURNED: error: undefined behaviour: use after return: read of 1 byte in a stack slot of 4 bytes
define void @returned() {
  %p = call ptr @dangling()
  call void @read(ptr %p)
  ret void
}

; RUN: %{run} scope 2>&1 | FileCheck %s --check-prefix=SCOPE
; SCOPE: error: undefined behaviour: use after scope: read of 1 byte in a stack slot of 1 byte outside its lifetime
define void @scope() {
  %p = alloca i8
  call void @llvm.lifetime.start.p0(ptr %p)
  call void @llvm.lifetime.end.p0(ptr %p)
  call void @read(ptr %p)
  ret void
}

; RUN: %{run} twice 2>&1 | FileCheck %s --check-prefix=TWICE
; TWICE: error: undefined behaviour: double free of a heap block of 1 byte
define void @twice() {
  %p = call ptr @malloc(i64 1)
  call void @free(ptr %p)
  call void @free(ptr %p)
  ret void
}

; RUN: %{run} inside 2>&1 | FileCheck %s --check-prefix=INSIDE
; INSIDE: error: undefined behaviour: bad free: the pointer is at offset 1 of a heap block of 2 bytes
define void @inside() {
  %p = call ptr @malloc(i64 2)
  %q = getelementptr i8, ptr %p, i64 1
  call void @free(ptr %q)
  ret void
}

; RUN: %{run} slot 2>&1 | FileCheck %s --check-prefix=SLOT
; SLOT: error: undefined behaviour: bad free: a stack slot of 1 byte is not from the heap
define void @slot() {
  %p = alloca i8
  call void @free(ptr %p)
  ret void
}

; RUN: %{run} family 2>&1 | FileCheck %s --check-prefix=FAMILY
; FAMILY: error: undefined behaviour: bad free: a heap block of 1 byte came from another family of allocators
define void @family() {
  %p = call ptr @_Znwm(i64 1)
  call void @free(ptr %p)
  ret void
}

; RUN: %{run} misaligned 2>&1 | FileCheck %s --check-prefix=MISALIGNED
; MISALIGNED: error: undefined behaviour: misaligned: write of 8 bytes claims alignment 8, but offset 0 of a stack slot of 8 bytes guarantees only 4
define void @misaligned() {
  %p = alloca i64, align 4
  store i64 0, ptr %p, align 8
  ret void
}

; RUN: %{run} tail 2>&1 | FileCheck %s --check-prefix=TAIL
; TAIL: error: undefined behaviour: a `tail` call reaches its caller's frame: read of 1 byte in a stack slot of 1 byte
define void @tail() {
  %p = alloca i8
  tail call void @read(ptr %p)
  ret void
}

; RUN: %{run} null 2>&1 | FileCheck %s --check-prefix=NULL
; NULL: error: undefined behaviour: read of 1 byte through a null pointer
define void @null() {
  call void @read(ptr null)
  ret void
}

; RUN: %{run} readonly 2>&1 | FileCheck %s --check-prefix=READONLY
; READONLY: error: undefined behaviour: write of 1 byte in @constant, which is constant
define void @readonly() {
  store i8 2, ptr @constant
  ret void
}

; RUN: %{run} overlap 2>&1 | FileCheck %s --check-prefix=OVERLAP
; OVERLAP: error: undefined behaviour: the two ranges of a `memcpy` overlap
define void @overlap() {
  %p = alloca i32
  %q = getelementptr i8, ptr %p, i64 1
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %q, i64 2, i1 false)
  ret void
}

; RUN: %{run} uninitialised 2>&1 | FileCheck %s --check-prefix=UNINITIALISED
; UNINITIALISED: error: undefined behaviour: a branch depends on an uninitialised value
define void @uninitialised() {
  %p = alloca i8
  %byte = load i8, ptr %p
  %known = and i8 %byte, 0
  switch i8 %known, label %next []
next:
  switch i8 %byte, label %end []
end:
  ret void
}

; RUN: %{run} poison 127 2>&1 | FileCheck %s --check-prefix=POISON
; POISON: error: undefined behaviour: a branch depends on poison
define void @poison(i8 %x) {
  %sum = add nsw i8 %x, 1
  switch i8 %sum, label %end []
end:
  ret void
}

; RUN: %{run} inbounds 2>&1 | FileCheck %s --check-prefix=INBOUNDS
; INBOUNDS: error: undefined behaviour: a `noundef` argument is poison
define void @inbounds() {
  %p = alloca i8
  %q = getelementptr inbounds i8, ptr %p, i64 2
  call void @read(ptr %q)
  ret void
}

; RUN: %{run} zero 0 2>&1 | FileCheck %s --check-prefix=ZERO
; ZERO: error: undefined behaviour: division by zero
define void @zero(i200 %x) {
  %quotient = udiv i200 1, %x
  ret void
}

; RUN: %{run} least -1 2>&1 | FileCheck %s --check-prefix=LEAST
; LEAST: error: undefined behaviour: division of the least integer by -1
define void @least(i8 %x) {
  %remainder = srem i8 -128, %x
  ret void
}

; RUN: %{run} stale 2>&1 | FileCheck %s --check-prefix=STALE
; STALE: error: undefined behaviour: `longjmp` to a function that has returned
define void @stale() {
  %buffer = alloca [200 x i8]
  call void @arm(ptr %buffer)
  call void @longjmp(ptr %buffer, i32 1)
  ret void
}

; RUN: %{run} endless 2>&1 | FileCheck %s --check-prefix=ENDLESS
; ENDLESS: error: undefined behaviour: stack overflow: more than 8388608 bytes are needed (`--max-stack` sets the size)
; ENDLESS: @endless at {{.*}} (262144 times)
define void @endless() {
  call void @endless()
  ret void
}
