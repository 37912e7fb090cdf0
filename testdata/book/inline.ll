; NOTE: CHECK lines are written by `rewright test --bless`.
; RUN: rewright opt -p %{root}/../book/examples/inline.rules %s | FileCheck %s
; RUN: rewright verify -p %{root}/../book/examples/inline.rules %s

declare void @show(ptr)

define i32 @square(i32 %x) {
; CHECK-LABEL: define i32 @square(
; CHECK-SAME:  i32 [[X:%.*]]) {
; CHECK-NEXT:  {{^}}  [[PRODUCT:%.*]] = mul i32 [[X]], [[X]]{{$}}
; CHECK-NEXT:  {{^}}  ret i32 [[PRODUCT]]{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
  %product = mul i32 %x, %x
  ret i32 %product
}

define i32 @same(i32 %x) {
; CHECK-LABEL: define i32 @same(
; CHECK-SAME:  i32 [[X:%.*]]) {
; CHECK-NEXT:  {{^}}  ret i32 [[X]]{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
  ret i32 %x
}

define void @forward(ptr %p) {
; CHECK-LABEL: define void @forward(
; CHECK-SAME:  ptr [[P:%.*]]) {
; CHECK-NEXT:  {{^}}  tail call void @show(ptr [[P]]){{$}}
; CHECK-NEXT:  {{^}}  ret void{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
  tail call void @show(ptr %p)
  ret void
}

define weak i32 @replaceable() {
; CHECK-LABEL: define weak i32 @replaceable() {
; CHECK-NEXT:  {{^}}  ret i32 1{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
  ret i32 1
}

define i32 @nested(i32 %n) {
; CHECK-LABEL: define i32 @nested(
; CHECK-SAME:  i32 [[N:%.*]]) {
; CHECK-NEXT:  {{^}}  [[PRODUCT:%.*]] = mul i32 [[N]], [[N]]{{$}}
; CHECK-NEXT:  {{^}}  [[PRODUCT1:%.*]] = mul i32 [[PRODUCT]], [[PRODUCT]]{{$}}
; CHECK-NEXT:  {{^}}  ret i32 [[PRODUCT1]]{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
  %a = call i32 @square(i32 %n)
  %b = call i32 @same(i32 %a)
  %c = call i32 @square(i32 %b)
  ret i32 %c
}

define void @lends_a_slot() {
; CHECK-LABEL: define void @lends_a_slot() {
; CHECK-NEXT:  {{^}}  [[SLOT:%.*]] = alloca i32{{$}}
; CHECK-NEXT:  {{^}}  store i32 7, ptr [[SLOT]]{{$}}
; CHECK-NEXT:  {{^}}  call void @show(ptr [[SLOT]]){{$}}
; CHECK-NEXT:  {{^}}  ret void{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
  %slot = alloca i32
  store i32 7, ptr %slot
  call void @forward(ptr %slot)
  ret void
}

define void @no_result(ptr %p) {
; CHECK-LABEL: define void @no_result(
; CHECK-SAME:  ptr [[P:%.*]]) {
; CHECK-NEXT:  {{^}}  tail call void @show(ptr [[P]]){{$}}
; CHECK-NEXT:  {{^}}  ret void{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
  call void @forward(ptr %p)
  ret void
}

define i32 @kept() {
; CHECK-LABEL: define i32 @kept() {
; CHECK-NEXT:  {{^}}  [[A:%.*]] = call i32 @replaceable(){{$}}
; CHECK-NEXT:  {{^}}  [[B:%.*]] = call i32 @square(i32 [[A]]) noinline{{$}}
; CHECK-NEXT:  {{^}}  ret i32 [[B]]{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
  %a = call i32 @replaceable()
  %b = call i32 @square(i32 %a) noinline
  ret i32 %b
}
