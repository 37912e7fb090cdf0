; RUN: rewright opt -p sccp %s | FileCheck %s
; RUN: rewright verify -p sccp %s

; The flag stays clear only if the block that sets it never runs.
; CHECK-LABEL: @optimistic(
; CHECK-NOT:   set:
; CHECK:       ret i8 0
define i8 @optimistic(i8 %n) {
entry:
  br label %loop
loop:
  %flag = phi i8 [ 0, %entry ], [ %next, %latch ]
  %i = phi i8 [ %n, %entry ], [ %j, %latch ]
  switch i8 %flag, label %set [ i8 0, label %latch ]
set:
  br label %latch
latch:
  %next = phi i8 [ 1, %set ], [ %flag, %loop ]
  %j = lshr i8 %i, 1
  %more = icmp ne i8 %j, 0
  br i1 %more, label %loop, label %done
done:
  ret i8 %next
}

; CHECK-LABEL: @ranges(
; CHECK:       %unknown = icmp slt
; CHECK-NEXT:  and i1 true, %unknown
define i1 @ranges(i1 %c, i8 %x) {
  %low = and i8 %x, 7
  %either = select i1 %c, i8 %low, i8 20
  %known = icmp slt i8 %either, 21
  %unknown = icmp slt i8 %either, 20
  %r = and i1 %known, %unknown
  ret i1 %r
}
