; NOTE: CHECK lines are written by `rewright test --bless`.
; RUN: rewright opt -p %{root}/../book/examples/dead-stores.rules %s | FileCheck %s
; RUN: rewright verify -p %{root}/../book/examples/dead-stores.rules %s

declare void @may_throw() memory(none) willreturn

define void @on_both_paths(ptr %p, i1 %c) {
; CHECK-LABEL: define void @on_both_paths(
; CHECK-SAME:  ptr [[P:%.*]], i1 [[C:%.*]]) {
; CHECK-NEXT:  {{^}}[[ENTRY:.*]]:{{$}}
; CHECK-NEXT:  {{^}}  br i1 [[C]], label %[[YES:.*]], label %[[NO:.*]]{{$}}
; CHECK-EMPTY:
; CHECK-NEXT:  {{^}}[[YES]]:{{$}}
; CHECK-NEXT:  {{^}}  store i32 2, ptr [[P]]{{$}}
; CHECK-NEXT:  {{^}}  ret void{{$}}
; CHECK-EMPTY:
; CHECK-NEXT:  {{^}}[[NO]]:{{$}}
; CHECK-NEXT:  {{^}}  store i32 3, ptr [[P]]{{$}}
; CHECK-NEXT:  {{^}}  ret void{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
entry:
  store i32 1, ptr %p
  br i1 %c, label %yes, label %no
yes:
  store i32 2, ptr %p
  ret void
no:
  store i32 3, ptr %p
  ret void
}

define void @on_one_path(ptr %p, i1 %c) {
; CHECK-LABEL: define void @on_one_path(
; CHECK-SAME:  ptr [[P:%.*]], i1 [[C:%.*]]) {
; CHECK-NEXT:  {{^}}[[ENTRY:.*]]:{{$}}
; CHECK-NEXT:  {{^}}  store i32 1, ptr [[P]]{{$}}
; CHECK-NEXT:  {{^}}  br i1 [[C]], label %[[YES:.*]], label %[[NO:.*]]{{$}}
; CHECK-NEXT:  {{^}}[[YES]]:{{$}}
; CHECK-NEXT:  {{^}}  store i32 2, ptr [[P]]{{$}}
; CHECK-NEXT:  {{^}}  ret void{{$}}
; CHECK-NEXT:  {{^}}[[NO]]:{{$}}
; CHECK-NEXT:  {{^}}  ret void{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
entry:
  store i32 1, ptr %p
  br i1 %c, label %yes, label %no
yes:
  store i32 2, ptr %p
  ret void
no:
  ret void
}

define i32 @slot(i32 %x) {
; CHECK-LABEL: define i32 @slot(
; CHECK-SAME:  i32 [[X:%.*]]) {
; CHECK-NEXT:  {{^}}  [[SLOT:%.*]] = alloca i32{{$}}
; CHECK-NEXT:  {{^}}  store i32 [[X]], ptr [[SLOT]]{{$}}
; CHECK-NEXT:  {{^}}  [[READ:%.*]] = load i32, ptr [[SLOT]]{{$}}
; CHECK-NEXT:  {{^}}  ret i32 [[READ]]{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
  %slot = alloca i32
  store i32 %x, ptr %slot
  %read = load i32, ptr %slot
  store i32 0, ptr %slot
  ret i32 %read
}

define void @kept(ptr %p) {
; CHECK-LABEL: define void @kept(
; CHECK-SAME:  ptr [[P:%.*]]) {
; CHECK-NEXT:  {{^}}  store i32 1, ptr [[P]]{{$}}
; CHECK-NEXT:  {{^}}  call void @may_throw(){{$}}
; CHECK-NEXT:  {{^}}  store i32 2, ptr [[P]]{{$}}
; CHECK-NEXT:  {{^}}  store i8 3, ptr [[P]]{{$}}
; CHECK-NEXT:  {{^}}  store volatile i8 4, ptr [[P]]{{$}}
; CHECK-NEXT:  {{^}}  ret void{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
  store i32 1, ptr %p
  call void @may_throw()
  store i32 2, ptr %p
  store i8 3, ptr %p
  store volatile i8 4, ptr %p
  ret void
}
