; NOTE: CHECK lines are written by `rewright test --bless`.
; RUN: rewright opt -p %{root}/../book/examples/tail-calls.rules %s | FileCheck %s
; RUN: rewright verify -p %{root}/../book/examples/tail-calls.rules %s

define i32 @gcd(i32 %a, i32 %b) {
; CHECK-LABEL: define i32 @gcd(
; CHECK-SAME:  i32 [[A:%.*]], i32 [[B:%.*]]) {
; CHECK-NEXT:  {{^}}[[ENTRY:.*]]:{{$}}
; CHECK-NEXT:  {{^}}  br label %[[HEADER:.*]]{{$}}
; CHECK-EMPTY:
; CHECK-NEXT:  {{^}}[[HEADER]]:{{ *;.*}}{{$}}
; CHECK-NEXT:  {{^}}  [[CURRENT:%.*]] = phi i32 [ [[A]], %[[ENTRY]] ], [ [[CURRENT1:%.*]], %[[STEP:.*]] ]{{$}}
; CHECK-NEXT:  {{^}}  [[CURRENT1]] = phi i32 [ [[B]], %[[ENTRY]] ], [ [[REST:%.*]], %[[STEP]] ]{{$}}
; CHECK-NEXT:  {{^}}  [[DONE:%.*]] = icmp eq i32 [[CURRENT1]], 0{{$}}
; CHECK-NEXT:  {{^}}  br i1 [[DONE]], label %[[BASE:.*]], label %[[STEP]]{{$}}
; CHECK-EMPTY:
; CHECK-NEXT:  {{^}}[[BASE]]:{{$}}
; CHECK-NEXT:  {{^}}  ret i32 [[CURRENT]]{{$}}
; CHECK-EMPTY:
; CHECK-NEXT:  {{^}}[[STEP]]:{{$}}
; CHECK-NEXT:  {{^}}  [[REST]] = urem i32 [[CURRENT]], [[CURRENT1]]{{$}}
; CHECK-NEXT:  {{^}}  br label %[[HEADER]]{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
entry:
  %done = icmp eq i32 %b, 0
  br i1 %done, label %base, label %step
base:
  ret i32 %a
step:
  %rest = urem i32 %a, %b
  %result = call i32 @gcd(i32 %b, i32 %rest)
  ret i32 %result
}

define i8 @shared_exit(i8 %n, i8 %sum) {
; CHECK-LABEL: define i8 @shared_exit(
; CHECK-SAME:  i8 [[N:%.*]], i8 [[SUM:%.*]]) {
; CHECK-NEXT:  {{^}}[[ENTRY:.*]]:{{$}}
; CHECK-NEXT:  {{^}}  br label %[[HEADER:.*]]{{$}}
; CHECK-EMPTY:
; CHECK-NEXT:  {{^}}[[HEADER]]:{{ *;.*}}{{$}}
; CHECK-NEXT:  {{^}}  [[CURRENT:%.*]] = phi i8 [ [[N]], %[[ENTRY]] ], [ [[LESS:%.*]], %[[STEP:.*]] ]{{$}}
; CHECK-NEXT:  {{^}}  [[CURRENT1:%.*]] = phi i8 [ [[SUM]], %[[ENTRY]] ], [ [[MORE:%.*]], %[[STEP]] ]{{$}}
; CHECK-NEXT:  {{^}}  [[DONE:%.*]] = icmp eq i8 [[CURRENT]], 0{{$}}
; CHECK-NEXT:  {{^}}  br i1 [[DONE]], label %[[EXIT:.*]], label %[[STEP]]{{$}}
; CHECK-EMPTY:
; CHECK-NEXT:  {{^}}[[STEP]]:{{$}}
; CHECK-NEXT:  {{^}}  [[LESS]] = sub i8 [[CURRENT]], 1{{$}}
; CHECK-NEXT:  {{^}}  [[MORE]] = add i8 [[CURRENT1]], [[CURRENT]]{{$}}
; CHECK-NEXT:  {{^}}  br label %[[HEADER]]{{$}}
; CHECK-EMPTY:
; CHECK-NEXT:  {{^}}[[EXIT]]:{{$}}
; CHECK-NEXT:  {{^}}  [[RESULT:%.*]] = phi i8 [ [[CURRENT1]], %[[HEADER]] ]{{$}}
; CHECK-NEXT:  {{^}}  ret i8 [[RESULT]]{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
entry:
  %done = icmp eq i8 %n, 0
  br i1 %done, label %exit, label %step
step:
  %less = sub i8 %n, 1
  %more = add i8 %sum, %n
  %inner = call i8 @shared_exit(i8 %less, i8 %more)
  br label %exit
exit:
  %result = phi i8 [ %sum, %entry ], [ %inner, %step ]
  ret i8 %result
}

define i8 @not_last(i8 %n) {
; CHECK-LABEL: define i8 @not_last(
; CHECK-SAME:  i8 [[N:%.*]]) {
; CHECK-NEXT:  {{^}}[[ENTRY:.*]]:{{$}}
; CHECK-NEXT:  {{^}}  [[DONE:%.*]] = icmp eq i8 [[N]], 0{{$}}
; CHECK-NEXT:  {{^}}  br i1 [[DONE]], label %[[BASE:.*]], label %[[STEP:.*]]{{$}}
; CHECK-NEXT:  {{^}}[[BASE]]:{{$}}
; CHECK-NEXT:  {{^}}  ret i8 1{{$}}
; CHECK-NEXT:  {{^}}[[STEP]]:{{$}}
; CHECK-NEXT:  {{^}}  [[LESS:%.*]] = sub i8 [[N]], 1{{$}}
; CHECK-NEXT:  {{^}}  [[INNER:%.*]] = call i8 @not_last(i8 [[LESS]]){{$}}
; CHECK-NEXT:  {{^}}  [[PRODUCT:%.*]] = mul i8 [[N]], [[INNER]]{{$}}
; CHECK-NEXT:  {{^}}  ret i8 [[PRODUCT]]{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
entry:
  %done = icmp eq i8 %n, 0
  br i1 %done, label %base, label %step
base:
  ret i8 1
step:
  %less = sub i8 %n, 1
  %inner = call i8 @not_last(i8 %less)
  %product = mul i8 %n, %inner
  ret i8 %product
}

define i8 @lends_its_frame(i8 %n, ptr %outer) {
; CHECK-LABEL: define i8 @lends_its_frame(
; CHECK-SAME:  i8 [[N:%.*]], ptr [[OUTER:%.*]]) {
; CHECK-NEXT:  {{^}}[[ENTRY:.*]]:{{$}}
; CHECK-NEXT:  {{^}}  [[SLOT:%.*]] = alloca i8{{$}}
; CHECK-NEXT:  {{^}}  store i8 [[N]], ptr [[SLOT]]{{$}}
; CHECK-NEXT:  {{^}}  [[DONE:%.*]] = icmp eq i8 [[N]], 0{{$}}
; CHECK-NEXT:  {{^}}  br i1 [[DONE]], label %[[BASE:.*]], label %[[STEP:.*]]{{$}}
; CHECK-NEXT:  {{^}}[[BASE]]:{{$}}
; CHECK-NEXT:  {{^}}  [[SEEN:%.*]] = load i8, ptr [[OUTER]]{{$}}
; CHECK-NEXT:  {{^}}  ret i8 [[SEEN]]{{$}}
; CHECK-NEXT:  {{^}}[[STEP]]:{{$}}
; CHECK-NEXT:  {{^}}  [[INNER:%.*]] = call i8 @lends_its_frame(i8 0, ptr [[SLOT]]){{$}}
; CHECK-NEXT:  {{^}}  ret i8 [[INNER]]{{$}}
; CHECK-NEXT:  {{^}}}{{$}}
entry:
  %slot = alloca i8
  store i8 %n, ptr %slot
  %done = icmp eq i8 %n, 0
  br i1 %done, label %base, label %step
base:
  %seen = load i8, ptr %outer
  ret i8 %seen
step:
  %inner = call i8 @lends_its_frame(i8 0, ptr %slot)
  ret i8 %inner
}
