; The unwinder looks past a pad that is not a catch-all before it runs that pad, even one that never resumes.
; RUN: rewright opt -p function-attrs %s | FileCheck %s

declare void @throws()
declare void @exit(i32) nounwind noreturn
declare i32 @__gxx_personality_v0(...)

; CHECK-LABEL: define void @cleans_up()
; CHECK-NOT:   nounwind
; CHECK-SAME:  personality
define void @cleans_up() personality ptr @__gxx_personality_v0 {
  invoke void @throws() to label %done unwind label %pad
done:
  ret void
pad:
  %caught = landingpad { ptr, i32 } cleanup
  call void @exit(i32 0)
  unreachable
}

; CHECK: define void @catches_all() nounwind
define void @catches_all() personality ptr @__gxx_personality_v0 {
  invoke void @throws() to label %done unwind label %pad
done:
  ret void
pad:
  %caught = landingpad { ptr, i32 } catch ptr null
  call void @exit(i32 0)
  unreachable
}
