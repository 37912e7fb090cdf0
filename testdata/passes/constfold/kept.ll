; RUN: rewright opt -p constfold %s | diff - %s
; ALLOW_LINT: no-change

; These are undefined behaviour, which is left for the program to meet.
define void @undefined() {
  %a = udiv i8 1, 0
  %b = urem i8 1, 0
  %c = sdiv i8 1, 0
  %d = srem i8 1, 0
  %e = sdiv i8 -128, -1
  %f = srem i8 -128, -1
  ret void
}

; These only look like identities.
define void @near_misses(i8 %x, ptr %p, <2 x i8> %v) {
  %a = sub i8 0, %x
  %b = getelementptr i8, ptr %p, i64 1
  %c = getelementptr i8, ptr %p, <2 x i64> zeroinitializer
  %d = icmp eq <2 x i8> %v, %v
  %wide = zext i8 %x to i32
  %e = icmp ne i32 %wide, 0
  %f = trunc i32 %wide to i16
  ret void
}

; The one input is not there on every path.
define void @phis(i1 %c, i8 %x) personality ptr @opaque {
entry:
  br i1 %c, label %then, label %join
then:
  %y = add i8 %x, 1
  br label %join
join:
  %a = phi i8 [ poison, %entry ], [ %y, %then ]
  %r = invoke i8 @opaque() to label %ok unwind label %pad
ok:
  %b = phi i8 [ %r, %join ]
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  ret void
}

; In unreachable code an instruction may use itself.
define void @unreachable() {
  ret void
dead:
  %a = add i8 %a, 0
  br label %dead
}

declare i8 @opaque()
