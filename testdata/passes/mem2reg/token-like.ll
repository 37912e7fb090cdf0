; A DirectX resource handle cannot go through a phi.
; RUN: rewright opt -p mem2reg %s | FileCheck %s

; CHECK-LABEL: @two_stores(
; CHECK:       %slot = alloca
define void @two_stores(i1 %condition, ptr %input, ptr %output) {
entry:
  %slot = alloca target("dx.RawBuffer", i8, 0, 0)
  %first = load target("dx.RawBuffer", i8, 0, 0), ptr %input
  store target("dx.RawBuffer", i8, 0, 0) %first, ptr %slot
  br i1 %condition, label %then, label %join
then:
  %second = load target("dx.RawBuffer", i8, 0, 0), ptr %output
  store target("dx.RawBuffer", i8, 0, 0) %second, ptr %slot
  br label %join
join:
  %handle = load target("dx.RawBuffer", i8, 0, 0), ptr %slot
  store target("dx.RawBuffer", i8, 0, 0) %handle, ptr %output
  ret void
}

; CHECK-LABEL: @one_store(
; CHECK-NOT:   alloca
define void @one_store(ptr %input, ptr %output) {
  %slot = alloca target("dx.RawBuffer", i8, 0, 0)
  %first = load target("dx.RawBuffer", i8, 0, 0), ptr %input
  store target("dx.RawBuffer", i8, 0, 0) %first, ptr %slot
  %handle = load target("dx.RawBuffer", i8, 0, 0), ptr %slot
  store target("dx.RawBuffer", i8, 0, 0) %handle, ptr %output
  ret void
}
