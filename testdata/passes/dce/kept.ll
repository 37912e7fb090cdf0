; RUN: rewright opt -p dce %s | diff - %s
; ALLOW_LINT: no-change

; Each of these has an effect, or feeds one that has.
define void @effects(ptr %p, i32 %x) personality ptr @opaque {
  %a = add i32 %x, 1
  store i32 %a, ptr %p
  %volatile = load volatile i32, ptr %p
  %writes = call i32 @opaque() nounwind willreturn
  %throws = call i32 @opaque() willreturn memory(read)
  %loops = call i32 @opaque() nounwind memory(read)
  %invoked = invoke i32 @opaque() nounwind willreturn memory(none) to label %ok unwind label %pad
ok:
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  unreachable
}

declare i32 @opaque()
