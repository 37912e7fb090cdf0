; RUN: rewright opt -p mem2reg %s | FileCheck %s
; RUN: rewright verify -p mem2reg --runs 20 --max-steps 20000 %s

; A phi goes where stores meet, and only where it is read.
; CHECK-LABEL: @diamond(
; CHECK-NOT:   {{alloca|store}}
; CHECK:       join:
; CHECK-NEXT:  [[X:%.*]] = phi i32 [ 1, %entry ], [ 2, %then ]
; CHECK-NEXT:  ret i32 [[X]]
define i32 @diamond(i1 %c) {
entry:
  %x = alloca i32
  %unread = alloca i32
  %unused = alloca i32
  store i32 1, ptr %x
  br i1 %c, label %then, label %join
then:
  store i32 2, ptr %x
  store i32 3, ptr %unread
  br label %join
join:
  %v = load i32, ptr %x
  ret i32 %v
}

; The inner join needs a phi, and so does the header, for that phi.
; CHECK-LABEL: @loop(
; CHECK:       head:
; CHECK-NEXT:  [[HEAD:%.*]] = phi i32 [ 0, %entry ], [ [[LATCH:%.*]], %latch ]
; CHECK:       latch:
; CHECK-NEXT:  [[LATCH]] = phi i32 [ [[HEAD]], %head ], [ %next, %body ]
define i32 @loop() {
entry:
  %i = alloca i32
  store i32 0, ptr %i
  br label %head
head:
  %v = load i32, ptr %i
  %more = icmp ult i32 %v, 3
  br i1 %more, label %body, label %latch
body:
  %next = add i32 %v, 1
  store i32 %next, ptr %i
  br label %latch
latch:
  br i1 %more, label %head, label %done
done:
  ret i32 %v
}

; Promoting %p makes %x promotable. Lifetime markers go, also behind a cast.
; CHECK-LABEL: @indirect(
; CHECK-NEXT:  ret i32 7
define i32 @indirect() {
  %x = alloca i32
  %p = alloca ptr
  %raw = bitcast ptr %x to ptr
  call void @llvm.lifetime.start.p0(i64 4, ptr %raw)
  store ptr %x, ptr %p
  %q = load ptr, ptr %p
  store i32 7, ptr %q
  %v = load i32, ptr %x
  call void @llvm.lifetime.end.p0(i64 4, ptr %x)
  ret i32 %v
}

; The only store comes too late.
; CHECK-LABEL: @uninitialised(
; CHECK-NEXT:  ret i32 undef
define i32 @uninitialised() {
  %x = alloca i32
  %v = load i32, ptr %x
  store i32 1, ptr %x
  ret i32 %v
}

; A new phi with one input goes. One that was there already stays.
; CHECK-LABEL: @trivial_phi(
; CHECK:       join:
; CHECK-NEXT:  %old = phi
; CHECK-NEXT:  add i32 %a, %old
define i32 @trivial_phi(i1 %c, i32 noundef %a) {
entry:
  %x = alloca i32
  br i1 %c, label %then, label %join
then:
  store i32 %a, ptr %x
  br label %join
join:
  %old = phi i32 [ 1, %entry ], [ 1, %then ]
  %v = load i32, ptr %x
  %sum = add i32 %v, %old
  ret i32 %sum
}

; The one input does not dominate the phi. An unreachable block brings nothing.
; CHECK-LABEL: @needed_phi(
; CHECK:       phi i32 [ undef, %entry ], [ %b, %then ], [ undef, %dead ]
define i32 @needed_phi(i1 %c, i32 %a) {
entry:
  %x = alloca i32
  br i1 %c, label %then, label %join
then:
  %b = add i32 %a, 1
  store i32 %b, ptr %x
  br label %join
dead:
  br label %join
join:
  %v = load i32, ptr %x
  ret i32 %v
}

declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.lifetime.end.p0(i64, ptr)
