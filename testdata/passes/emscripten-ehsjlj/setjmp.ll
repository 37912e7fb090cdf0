; RUN: rewright opt -p emscripten-ehsjlj %s | FileCheck %s --check-prefixes=CHECK,FRAME --implicit-check-not='call {{.*}}@setjmp('
; RUN: rewright opt -p emscripten-ehsjlj -D abi=table %s | FileCheck %s --check-prefixes=CHECK,TABLE
; RUN: rewright verify -p emscripten-ehsjlj --runs 50 --max-steps 20000 %s
; RUN: rewright verify -p emscripten-ehsjlj -D abi=table --runs 50 --max-steps 20000 %s

target datalayout = "e-m:e-p:32:32-i64:64-n32:64-S128"
target triple = "wasm32-unknown-emscripten"

; The setjmp gets a label, and a jump comes back to a phi. With a table, each way out frees it.
; CHECK-LABEL: @once(
; FRAME:       [[FRAME:%.*]] = alloca i32
; FRAME:       call void @__wasm_setjmp(ptr %buffer, i32 1, ptr [[FRAME]])
; TABLE:       %buffer = alloca
; TABLE:       [[EMPTY:%.*]] = call ptr @malloc(i32 40)
; TABLE:       [[TABLE:%.*]] = call ptr @saveSetjmp(ptr %buffer, i32 1, ptr [[EMPTY]], i32
; CHECK:       %r = phi i32 [ 0, %entry ], [
; CHECK:       @__invoke_void_ptr(ptr @work, ptr %buffer)
; TABLE:       call void @free(ptr [[TABLE]])
; TABLE-NEXT:  ret i32 %r
; FRAME:       call i32 @__wasm_setjmp_test(ptr %{{.*}}, ptr [[FRAME]])
; TABLE:       call i32 @testSetjmp(i32 %{{.*}}, ptr [[TABLE]], i32
; TABLE:       call void @free(ptr [[TABLE]])
; TABLE-NEXT:  call void @emscripten_longjmp(
define i32 @once() {
entry:
  %buffer = alloca [40 x i32]
  %r = call i32 @setjmp(ptr %buffer)
  switch i32 %r, label %done [ i32 0, label %first ]
first:
  call void @work(ptr %buffer)
  br label %done
done:
  ret i32 %r
}

; The edge back from @work bypasses %sum, which so needs a phi. The second setjmp is invoked.
; CHECK-LABEL: @twice(
; CHECK:       phi i32 {{.*}}%sum
; CHECK:       {{^}}dead:
; CHECK-NEXT:  ret i32 %sum
; CHECK:       i32 2, label
define i32 @twice(i1 %c, i32 %x) personality ptr @__gxx_personality_v0 {
entry:
  %buffer = alloca [40 x i32]
  br i1 %c, label %left, label %right
left:
  %sum = add i32 %x, 1
  %a = call i32 @setjmp(ptr %buffer)
  %total = add i32 %sum, %a
  switch i32 %a, label %done [ i32 0, label %join ]
right:
  %b = invoke i32 @setjmp(ptr %buffer) to label %saved unwind label %pad
saved:
  switch i32 %b, label %done [ i32 0, label %join ]
join:
  invoke void @work(ptr %buffer) to label %done unwind label %pad
done:
  %result = phi i32 [ %total, %left ], [ %b, %saved ], [ 0, %join ]
  ret i32 %result
dead:
  ret i32 %sum
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}

; A plain throw is a way out and stays unwrapped. One that is caught here is wrapped, and so is the end of a catch.
; CHECK-LABEL: @throws(
; CHECK:       call ptr @__cxa_allocate_exception(
; TABLE:       call void @free(
; CHECK:       call void @__cxa_throw(
; CHECK:       (ptr @__cxa_throw,
; CHECK:       call ptr @__cxa_begin_catch(
; CHECK:       @__invoke_void(ptr @__cxa_end_catch)
define void @throws(i1 %c) personality ptr @__gxx_personality_v0 {
  %buffer = alloca [40 x i32]
  %r = call i32 @setjmp(ptr %buffer)
  %x = call ptr @__cxa_allocate_exception(i32 4)
  br i1 %c, label %out, label %local
out:
  call void @__cxa_throw(ptr %x, ptr @_ZTIi, ptr null)
  unreachable
local:
  invoke void @__cxa_throw(ptr %x, ptr @_ZTIi, ptr null) to label %never unwind label %pad
never:
  unreachable
pad:
  %e = landingpad { ptr, i32 } catch ptr null
  %thrown = extractvalue { ptr, i32 } %e, 0
  %caught = call ptr @__cxa_begin_catch(ptr %thrown)
  call void @__cxa_end_catch()
  ret void
}

@_ZTIi = external constant ptr
declare i32 @setjmp(ptr) returns_twice
declare void @work(ptr)
declare ptr @__cxa_allocate_exception(i32)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare i32 @__gxx_personality_v0(...)
