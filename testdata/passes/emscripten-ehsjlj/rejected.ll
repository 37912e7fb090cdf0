; RUN: not rewright opt -p emscripten-ehsjlj %s 2>&1 | FileCheck %s

; CHECK: error: @setjmp may only be called directly
define void @stored(ptr %p) {
  store ptr @setjmp, ptr %p
  ret void
}

; CHECK: error: @setjmp may only be called directly
define void @passed() {
  call void @work(ptr @setjmp)
  ret void
}

; CHECK: error: @setjmp may only be called directly
define ptr @returned() {
  ret ptr @setjmp
}

; CHECK: error: Emscripten's lowering is for `landingpad`
define void @funclets() personality ptr @work {
  invoke void @work(ptr null) to label %ok unwind label %pad
ok:
  ret void
pad:
  %cleanup = cleanuppad within none []
  cleanupret from %cleanup unwind to caller
}

declare i32 @setjmp(ptr)
declare void @work(ptr)
