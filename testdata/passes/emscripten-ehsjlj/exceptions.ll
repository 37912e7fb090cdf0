; RUN: rewright opt -p emscripten-ehsjlj %s | FileCheck %s
; RUN: rewright verify -p emscripten-ehsjlj --runs 50 %s

target datalayout = "e-m:e-p:32:32-i64:64-n32:64-S128"
target triple = "wasm32-unknown-emscripten"

; An invoke is wrapped, and its flag picks the way on. A longjmp is passed on.
; CHECK-LABEL: @cleanup(
; CHECK:       store i32 0, ptr @__THREW__
; CHECK-NEXT:  %r = call cc99 i32 @__invoke_i32_i32(ptr @work, i32 %x)
; CHECK-NEXT:  [[FLAG:%.*]] = load i32, ptr @__THREW__
; CHECK-NEXT:  store i32 0, ptr @__THREW__
; CHECK-NEXT:  switch i32 [[FLAG]], label %[[JUMPED:[^ ]*]] [
; CHECK:       i32 0, label %ok
; CHECK:       i32 1, label %pad
; CHECK:       {{^}}ok:
; CHECK-NEXT:  call void @log(i32 %r)
; CHECK:       call ptr @__cxa_find_matching_catch_2()
; CHECK-NEXT:  @getTempRet0()
; CHECK:       call void @__resumeException(
; CHECK-NEXT:  unreachable
; CHECK:       [[JUMPED]]:
; CHECK:       call void @emscripten_longjmp(
define i32 @cleanup(i32 %x) personality ptr @__gxx_personality_v0 {
  %r = invoke i32 @work(i32 %x) to label %ok unwind label %pad
ok:
  call void @log(i32 %r)
  ret i32 %r
pad:
  %e = landingpad { ptr, i32 } cleanup
  call void @log(i32 0)
  resume { ptr, i32 } %e
}

; A copy is still made, although the wrapper also serves callees that take a pointer.
; CHECK-LABEL: @copies(
; CHECK:       call cc99 void @__invoke_void_ptr(ptr @takes_copy, ptr byval(i64) %p)
define void @copies(ptr %p) personality ptr @__gxx_personality_v0 {
  invoke void @takes_copy(ptr byval(i64) %p) to label %ok unwind label %pad
ok:
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}

declare void @takes_copy(ptr byval(i64))

; Each catch clause is an argument, and a filter is none.
; CHECK-LABEL: @typed(
; CHECK:       call cc99 void (ptr, i32, ...) @__invoke_void_i32_...(ptr @variadic, i32 1, i64 2)
; CHECK:       call ptr @__cxa_find_matching_catch_4(ptr @_ZTIi, ptr null)
; CHECK:       %id = call i32 @llvm_eh_typeid_for(ptr @_ZTIi)
define i1 @typed() personality ptr @__gxx_personality_v0 {
  invoke void (i32, ...) @variadic(i32 1, i64 2) to label %ok unwind label %pad
ok:
  ret i1 false
pad:
  %e = landingpad { ptr, i32 } catch ptr @_ZTIi catch ptr null filter [0 x ptr] zeroinitializer
  %selector = extractvalue { ptr, i32 } %e, 1
  %id = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIi)
  %is_int = icmp eq i32 %selector, %id
  ret i1 %is_int
}

; An intrinsic and inline assembly have no address to pass; a function pointer is one.
; CHECK-LABEL: @unwrapped(
; CHECK-NEXT:  call void @llvm.donothing()
; CHECK-NEXT:  br label %a
; CHECK:       call void asm "", ""()
; CHECK-NEXT:  br label %b
; CHECK:       @__invoke_void(ptr %f)
define void @unwrapped(ptr %f) personality ptr @__gxx_personality_v0 {
  invoke void @llvm.donothing() to label %a unwind label %pad
a:
  invoke void asm "", ""() to label %b unwind label %pad
b:
  invoke void %f() to label %c unwind label %pad
c:
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  ret void
}

; CHECK-LABEL: @jumps(
; CHECK:       [[BUFFER:%.*]] = ptrtoint ptr %buffer to i32
; CHECK-NEXT:  call void @emscripten_longjmp(i32 [[BUFFER]], i32 1)
; CHECK:       @__invoke_void_i32_i32(ptr @emscripten_longjmp, i32 %{{.*}}, i32 2)
define void @jumps(i1 %c, ptr %buffer) personality ptr @__gxx_personality_v0 {
  br i1 %c, label %called, label %invoked
called:
  call void @longjmp(ptr %buffer, i32 1)
  unreachable
invoked:
  invoke void @longjmp(ptr %buffer, i32 2) to label %never unwind label %pad
never:
  unreachable
pad:
  %e = landingpad { ptr, i32 } cleanup
  ret void
}

; CHECK-LABEL: @address_of_longjmp(
; CHECK-NEXT:  select i1 %c, ptr @emscripten_longjmp, ptr null
define i1 @address_of_longjmp(i1 %c) {
  %handler = select i1 %c, ptr @longjmp, ptr null
  %is_set = icmp ne ptr %handler, null
  ret i1 %is_set
}

@_ZTIi = external constant ptr
declare i32 @work(i32)
declare void @log(i32)
declare void @variadic(i32, ...)
declare void @longjmp(ptr, i32)
declare void @llvm.donothing()
declare i32 @llvm.eh.typeid.for.p0(ptr)
declare i32 @__gxx_personality_v0(...)
