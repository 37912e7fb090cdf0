; RUN: rewright opt -p constfold %s | FileCheck %s
; RUN: rewright verify -p constfold --runs 20 %s

; Arithmetic wraps.
; CHECK-LABEL: @arithmetic(
define void @arithmetic() {
  ; CHECK: @use(i8 44)
  %v0 = add i8 200, 100
  call void (...) @use(i8 %v0)
  ; CHECK: @use(i8 -1)
  %v1 = sub nsw i8 1, 2
  call void (...) @use(i8 %v1)
  ; CHECK: @use(i8 -16)
  %v2 = mul nuw i8 16, 15
  call void (...) @use(i8 %v2)
  ; CHECK: @use(i8 -128)
  %v3 = shl i8 3, 7
  call void (...) @use(i8 %v3)
  ; CHECK: @use(i8 1)
  %v4 = lshr exact i8 -128, 7
  call void (...) @use(i8 %v4)
  ; CHECK: @use(i8 -1)
  %v5 = ashr i8 -127, 7
  call void (...) @use(i8 %v5)
  ; CHECK: @use(i8 127)
  %v6 = udiv i8 -1, 2
  call void (...) @use(i8 %v6)
  ; CHECK: @use(i8 5)
  %v7 = urem i8 -1, 10
  call void (...) @use(i8 %v7)
  ; CHECK: @use(i8 -3)
  %v8 = sdiv i8 -7, 2
  call void (...) @use(i8 %v8)
  ; CHECK: @use(i8 -1)
  %v9 = srem i8 -7, 2
  call void (...) @use(i8 %v9)
  ; CHECK: @use(i8 8)
  %v10 = and i8 12, 10
  call void (...) @use(i8 %v10)
  ; CHECK: @use(i8 14)
  %v11 = or i8 12, 10
  call void (...) @use(i8 %v11)
  ; CHECK: @use(i8 6)
  %v12 = xor i8 12, 10
  call void (...) @use(i8 %v12)
  ; CHECK: @use(i8 1)
  %v13 = trunc i16 257 to i8
  call void (...) @use(i8 %v13)
  ; CHECK: @use(i16 255)
  %v14 = zext i8 -1 to i16
  call void (...) @use(i16 %v14)
  ; CHECK: @use(i16 1)
  %v15 = zext nneg i8 1 to i16
  call void (...) @use(i16 %v15)
  ; CHECK: @use(i16 -1)
  %v16 = sext i8 -1 to i16
  call void (...) @use(i16 %v16)
  %first = add i8 1, 2
  ; CHECK: @use(i8 9)
  %v18 = mul i8 %first, 3
  call void (...) @use(i8 %v18)
  ret void
}

; A comparison is signed or not by its predicate.
; CHECK-LABEL: @comparisons(
define void @comparisons() {
  ; CHECK: @use(i1 true)
  %v0 = icmp slt i8 -1, 0
  call void (...) @use(i1 %v0)
  ; CHECK: @use(i1 false)
  %v1 = icmp ult i8 -1, 0
  call void (...) @use(i1 %v1)
  ; CHECK: @use(i1 true)
  %v2 = icmp eq i8 1, 1
  call void (...) @use(i1 %v2)
  ; CHECK: @use(i1 false)
  %v3 = icmp ne i8 1, 1
  call void (...) @use(i1 %v3)
  ; CHECK: @use(i1 true)
  %v4 = icmp ule i8 1, 1
  call void (...) @use(i1 %v4)
  ; CHECK: @use(i1 false)
  %v5 = icmp sgt i8 1, 1
  call void (...) @use(i1 %v5)
  ; CHECK: @use(i1 true)
  %v6 = icmp samesign uge i8 1, 1
  call void (...) @use(i1 %v6)
  ret void
}

; A shift by the width or more gives poison.
; CHECK-LABEL: @poison(
define void @poison() {
  ; CHECK: @use(i8 poison)
  %v0 = shl i8 1, 8
  call void (...) @use(i8 %v0)
  ret void
}

; CHECK-LABEL: @floats_and_vectors(
define void @floats_and_vectors() {
  ; CHECK: @use(double 3.000000e+00, <2 x i8> <i8 4, i8 6>)
  %sum = fadd double 1.0, 2.0
  %lanes = add <2 x i8> <i8 1, i8 2>, <i8 3, i8 4>
  call void (...) @use(double %sum, <2 x i8> %lanes)
  ret void
}

; Identities.
; CHECK-LABEL: @identities(
define void @identities(i8 %x, i1 %c, ptr %p) {
  ; CHECK: @use(i8 %x)
  %v0 = add i8 0, %x
  call void (...) @use(i8 %v0)
  ; CHECK: @use(i8 %x)
  %v1 = mul i8 %x, 1
  call void (...) @use(i8 %v1)
  ; CHECK: @use(i8 %x)
  %v2 = and i8 %x, %x
  call void (...) @use(i8 %v2)
  ; CHECK: @use(i8 0)
  %v3 = xor i8 %x, %x
  call void (...) @use(i8 %v3)
  ; CHECK: @use(i8 %x)
  %v4 = select i1 false, i8 1, i8 %x
  call void (...) @use(i8 %v4)
  ; CHECK: @use(i1 true)
  %v5 = icmp ule i8 %x, %x
  call void (...) @use(i1 %v5)
  ; CHECK: @use(i1 false)
  %v6 = icmp slt i8 %x, %x
  call void (...) @use(i1 %v6)
  ; CHECK: @use(ptr %p)
  %v7 = getelementptr [2 x i8], ptr %p, i64 0, i64 0
  call void (...) @use(ptr %v7)
  %wide = zext i1 %c to i8
  ; CHECK: @use(i1 %c)
  %v9 = icmp ne i8 %wide, 0
  call void (...) @use(i1 %v9)
  ; CHECK: @use(i1 %c)
  %v10 = trunc i8 %wide to i1
  call void (...) @use(i1 %v10)
  ret void
}

; A phi stands for its one input, itself and undefined ones aside.
; CHECK-LABEL: @phis(
; CHECK:       @use(i8 %x, i8 %y, i8 undef, i8 poison)
define void @phis(i8 %x) {
  %y = add i8 %x, 1
  br label %loop
loop:
  %a = phi i8 [ %x, %0 ], [ %a, %loop ]
  %b = phi i8 [ poison, %0 ], [ %y, %loop ]
  %c = phi i8 [ undef, %0 ], [ poison, %loop ]
  %d = phi i8 [ poison, %0 ], [ %d, %loop ]
  br i1 false, label %loop, label %done
done:
  call void (...) @use(i8 %a, i8 %b, i8 %c, i8 %d)
  ret void
}

declare void @use(...)

; An undef input gives way only to what cannot be poison.
; CHECK-LABEL: @phis_of_undef(
; CHECK:       @use(i8 1, ptr null, ptr @use, ptr %slot, i8 %frozen, i8 %sure, i8 %kept, i8 %kept_too)
define void @phis_of_undef(i1 %c, i8 %x, i8 noundef %sure) {
entry:
  %slot = alloca i8
  %frozen = freeze i8 %x
  %sum = add nsw i8 %sure, 1
  br i1 %c, label %then, label %join
then:
  br label %join
join:
  %number = phi i8 [ undef, %entry ], [ 1, %then ]
  %null = phi ptr [ undef, %entry ], [ null, %then ]
  %global = phi ptr [ undef, %entry ], [ @use, %then ]
  %local = phi ptr [ undef, %entry ], [ %slot, %then ]
  %fixed = phi i8 [ undef, %entry ], [ %frozen, %then ]
  %promised = phi i8 [ undef, %entry ], [ %sure, %then ]
  %kept = phi i8 [ undef, %entry ], [ %x, %then ]
  %kept_too = phi i8 [ undef, %entry ], [ %sum, %then ]
  call void (...) @use(i8 %number, ptr %null, ptr %global, ptr %local, i8 %fixed, i8 %promised, i8 %kept, i8 %kept_too)
  ret void
}
