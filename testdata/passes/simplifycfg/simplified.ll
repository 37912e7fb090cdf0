; RUN: rewright opt -p simplifycfg %s | FileCheck %s
; RUN: rewright verify -p simplifycfg %s

; CHECK-LABEL: @decided(
; CHECK-NEXT:  entry:
; CHECK-NEXT:  ret i8 2
define i8 @decided() {
entry:
  switch i8 7, label %one [ i8 7, label %two ]
one:
  br label %join
two:
  br label %join
join:
  %r = phi i8 [ 1, %one ], [ 2, %two ]
  ret i8 %r
}

; CHECK-LABEL: @choice(
; CHECK:       %is = icmp eq i8 %x, 0
; CHECK-NEXT:  %sum = add i8 %x, 5
; CHECK-NEXT:  select i1 %is, i8 1, i8 %sum
define i8 @choice(i8 noundef %x) {
entry:
  switch i8 %x, label %never [ i8 0, label %one
                               i8 1, label %two ]
never:
  unreachable
one:
  br label %join
two:
  %sum = add i8 %x, 5
  br label %join
join:
  %r = phi i8 [ 1, %one ], [ %sum, %two ]
  ret i8 %r
}

; CHECK-LABEL: @calls(
; CHECK:       call void @quiet()
; CHECK-NEXT:  call void @loud()
; CHECK-NEXT:  call void @stop()
; CHECK-NEXT:  unreachable
; CHECK-NEXT:  }
define void @calls() personality ptr @loud {
  invoke void @quiet() to label %next unwind label %catch
next:
  invoke void @loud() to label %last unwind label %cleanup
last:
  call void @stop()
  ret void
catch:
  %caught = landingpad { ptr, i32 } catch ptr null
  ret void
cleanup:
  %passing = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %passing
}

; CHECK-LABEL: @address_taken(
; CHECK:       target:
define ptr @address_taken() {
  br label %target
target:
  ret ptr blockaddress(@address_taken, %target)
}

; CHECK-LABEL: @trivial_phi(
; CHECK:       ret i8 %x
define i8 @trivial_phi(i1 %c, i8 %x) {
entry:
  br i1 %c, label %side, label %join
side:
  call void @loud()
  br label %join
join:
  %r = phi i8 [ %x, %side ], [ %x, %entry ]
  ret i8 %r
}

declare void @quiet() nounwind
declare void @loud()
declare void @stop() noreturn
