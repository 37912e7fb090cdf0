; RUN: rewright opt -p licm %s | diff - %s
; ALLOW_LINT: no-change

; Running any of these early could do harm.
define void @unsafe(i1 %c, i32 %x, i32 %y, ptr %p) {
  br label %loop
loop:
  %by_unknown = udiv i32 %x, %y
  %by_zero = urem i32 %x, 0
  %signed_by_zero = sdiv i32 %x, 0
  %overflows = sdiv i32 %x, -1
  %load = load i32, ptr %p
  %slot = alloca i32
  %may_trap = call i32 @opaque(i32 %x) memory(none)
  %reads = call i32 @reader(i32 %x)
  %convergent = call i32 @pure(i32 %x) convergent
  store i32 %x, ptr %p
  br i1 %c, label %loop, label %done
done:
  %outside = add i32 %x, 1
  ret void
}

; Nothing can go before a catchswitch.
define void @after_catchswitch(i32 %x) personality ptr @opaque {
  %v = invoke i32 @opaque(i32 %x) to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %pad = catchpad within %switch [ptr null]
  catchret from %pad to label %done
cleanup:
  %again = cleanuppad within none []
  %a = add i32 %x, 1
  cleanupret from %again unwind label %cleanup
done:
  ret void
}

; An unreachable block that branches into a loop is no part of it.
define void @unreachable(i32 %x) {
  br label %head
head:
  br label %latch
dead:
  %a = add i32 1, 2
  br label %latch
latch:
  br label %head
}

declare i32 @opaque(i32)
declare i32 @reader(i32) speculatable memory(read)
declare i32 @pure(i32) speculatable memory(none)
