; RUN: rewright opt -p inline %s | FileCheck %s
; RUN: rewright verify -p inline %s

define i32 @magnitude(i32 %x) {
  %slot = alloca i32
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %flip, label %keep
flip:
  %flipped = sub i32 0, %x
  ret i32 %flipped
keep:
  ret i32 %x
}

define void @overwrite(ptr byval(i32) %p) {
  store i32 0, ptr %p
  ret void
}

define void @wide() "target-features"="+avx2" {
  ret void
}

; CHECK-LABEL: define i32 @caller(
; CHECK-COUNT-2: alloca i32
; CHECK:       phi i32
; CHECK:       llvm.memcpy
; CHECK:       call i32 @magnitude(i32 %result) noinline
; CHECK-NEXT:  call void @wide()
define i32 @caller(i32 %x, ptr %p) {
  %r = call i32 @magnitude(i32 %x)
  call void @overwrite(ptr byval(i32) %p)
  %s = call i32 @magnitude(i32 %r) noinline
  call void @wide()
  ret i32 %s
}

define void @cleans_up() personality ptr @__gxx_personality_v0 {
  call void @may_throw(i32 1)
  invoke void @may_throw(i32 2) to label %done unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  call void @may_throw(i32 3) nounwind
  resume { ptr, i32 } %exception
done:
  ret void
}

; CHECK-LABEL: define i32 @catches(
; CHECK:       invoke void @may_throw(i32 1)
; CHECK-NEXT:  unwind label %pad
; CHECK:       landingpad { ptr, i32 }
; CHECK-NEXT:  cleanup
; CHECK-NEXT:  catch ptr null
; CHECK-NOT:   resume
; CHECK:       {{^}}}
define i32 @catches() personality ptr @__gxx_personality_v0 {
entry:
  invoke void @cleans_up() to label %again unwind label %pad
again:
  invoke void @cleans_up() to label %done unwind label %pad
pad:
  %which = phi i32 [ 1, %entry ], [ 2, %again ]
  %exception = landingpad { ptr, i32 } catch ptr null
  ret i32 %which
done:
  ret i32 0
}

; CHECK-LABEL: define void @takes_personality() personality ptr @__gxx_personality_v0
define void @takes_personality() {
  call void @cleans_up()
  ret void
}

declare void @may_throw(i32)
declare i32 @__gxx_personality_v0(...)
