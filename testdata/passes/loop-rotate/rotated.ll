; RUN: rewright opt -p loop-rotate %s | FileCheck %s
; RUN: rewright verify -p loop-rotate %s

; CHECK-LABEL: @sum(
; CHECK:       icmp ult i8 0, %n
; CHECK:       done:
; CHECK-NEXT:  phi i8
define i8 @sum(i1 %c, i8 %n) {
entry:
  br i1 %c, label %test, label %never
test:
  %i = phi i8 [ 0, %entry ], [ %next, %body ]
  %more = icmp ult i8 %i, %n
  br i1 %more, label %body, label %done
body:
  %next = add i8 %i, 1
  br label %test
done:
  ret i8 %i
never:
  ret i8 0
}

; The second loop starts from a value of the first one's header, and both are copied at once.
; CHECK-LABEL: @one_after_another(
; CHECK-COUNT-4: icmp ult
define i8 @one_after_another(i8 %n, i8 %m) {
entry:
  br label %first
first:
  %i = phi i8 [ 0, %entry ], [ %i.next, %first.body ]
  %i.more = icmp ult i8 %i, %n
  br i1 %i.more, label %first.body, label %second
first.body:
  %i.next = add i8 %i, 1
  br label %first
second:
  %j = phi i8 [ %i, %first ], [ %j.next, %second.body ]
  %j.more = icmp ult i8 %j, %m
  br i1 %j.more, label %second.body, label %done
second.body:
  %j.next = add i8 %j, 1
  br label %second
done:
  ret i8 %j
}
