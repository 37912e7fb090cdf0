; Inlined stack objects get lifetime markers, and the growth of a frame is bounded.
; RUN: rewright opt -p inline %s | FileCheck %s

declare void @use(ptr)
declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)

define void @small() {
  %buffer = alloca [1024 x i8]
  call void @use(ptr %buffer)
  ret void
}

define void @medium() {
  %buffer = alloca i8, i32 1025
  call void @use(ptr %buffer)
  ret void
}

define void @large() {
  %buffer = alloca [65537 x i8]
  call void @use(ptr %buffer)
  ret void
}

define void @marked() {
  %scoped = alloca i32
  call void @llvm.lifetime.start.p0(ptr %scoped)
  call void @use(ptr %scoped)
  call void @llvm.lifetime.end.p0(ptr %scoped)
  ret void
}

define void @by_value(ptr byval([2000 x i8]) align 32 %copy) {
  call void @use(ptr %copy)
  ret void
}

; CHECK-LABEL: define void @marks_alloca(
; CHECK-NEXT:  [[BUFFER:%.*]] = alloca [1024 x i8]
; CHECK-NEXT:  call void @llvm.lifetime.start.p0(ptr [[BUFFER]])
; CHECK:       call void @use(ptr [[BUFFER]])
; CHECK:       call void @llvm.lifetime.end.p0(ptr [[BUFFER]])
; CHECK-NEXT:  ret void
define void @marks_alloca() {
  call void @small()
  ret void
}

; CHECK-LABEL: define void @keeps_markers(
; CHECK:       @llvm.lifetime.start
; CHECK-NEXT:  call void @use(
; CHECK-NEXT:  @llvm.lifetime.end
; CHECK-NOT:   @llvm.lifetime
; CHECK:       ret void
define void @keeps_markers() {
  call void @marked()
  ret void
}

; CHECK-LABEL: define void @marks_byval_copy(
; CHECK-NEXT:  [[COPY:%.*]] = alloca [2000 x i8], align 32
; CHECK-NEXT:  call void @llvm.lifetime.start.p0(ptr [[COPY]])
; CHECK-NEXT:  call void @llvm.memcpy.p0.p0.i64(ptr [[COPY]], ptr %source, i64 2000, i1 false)
; CHECK:       call void @llvm.lifetime.end.p0(ptr [[COPY]])
define void @marks_byval_copy(ptr %source) {
  call void @by_value(ptr byval([2000 x i8]) align 32 %source)
  ret void
}

; CHECK-LABEL: define void @keeps_alloca_static(
; CHECK-NOT:   br
; CHECK:       %late = alloca i64
define void @keeps_alloca_static() {
  call void @small()
  %late = alloca i64
  call void @use(ptr %late)
  ret void
}

; CHECK-LABEL: define void @not_recursive(
; CHECK-NOT:   @medium
; CHECK:       call void @large()
define void @not_recursive() {
  call void @medium()
  call void @large()
  ret void
}

; CHECK-LABEL: define void @recursive(
; CHECK-NOT:   @small
; CHECK:       call void @medium()
; CHECK-NEXT:  call void @by_value(
define void @recursive(ptr %source) {
  call void @small()
  call void @medium()
  call void @by_value(ptr byval([2000 x i8]) align 32 %source)
  call void @recursive(ptr %source)
  ret void
}

; CHECK-LABEL: define void @recursive_through_pointer(
; CHECK-NEXT:  call void @medium()
define void @recursive_through_pointer(ptr %next) {
  call void @medium()
  call void %next(ptr %next)
  ret void
}

; CHECK-LABEL: define void @always_inlined(
; CHECK-NEXT:  call void @medium()
define void @always_inlined() alwaysinline {
  call void @medium()
  ret void
}

; CHECK-LABEL: define void @limited(
; CHECK:       call void @small()
; CHECK-NOT:   @marked
; CHECK:       ret void
define void @limited() "inline-max-stacksize"="100" {
  call void @small()
  call void @marked()
  ret void
}
