; RUN: rewright opt -p free-before-exit %s | FileCheck %s --implicit-check-not='call void @free'

; The table moves at a save, so a phi picks the one to free.
; CHECK-LABEL: @moved(
; CHECK:       [[TABLE:%.*]] = phi ptr [ %table, %entry ], [ %saved, %save ]
; CHECK-NEXT:  call void @free(ptr [[TABLE]])
; CHECK-NEXT:  ret void
define void @moved(i1 %c, ptr %buffer) {
entry:
  %table = call ptr @malloc(i32 40)
  %other = call ptr @malloc(i32 40)
  br i1 %c, label %save, label %done
save:
  %saved = call ptr @saveSetjmp(ptr %buffer, i32 1, ptr %table, i32 4)
  br label %done
done:
  ret void
}

; Each table follows only its own saves.
; CHECK-LABEL: @two_tables(
; CHECK:       call void @free(ptr %first.saved)
; CHECK-NEXT:  call void @free(ptr %second.saved)
; CHECK-NEXT:  ret void
define void @two_tables(ptr %buffer) {
  %first = call ptr @malloc(i32 40)
  %second = call ptr @malloc(i32 40)
  %first.saved = call ptr @saveSetjmp(ptr %buffer, i32 1, ptr %first, i32 4)
  %second.saved = call ptr @saveSetjmp(ptr %buffer, i32 1, ptr %second, i32 4)
  ret void
}

; A call is known not to come back by what follows it. The free goes before a `musttail` call.
; CHECK-LABEL: @ways_out(
; CHECK:       call void @free(ptr %saved)
; CHECK-NEXT:  call void @__resumeException(
; CHECK:       call void @free(ptr %saved)
; CHECK-NEXT:  call void @emscripten_longjmp(
; CHECK:       call void @free(ptr %saved)
; CHECK-NEXT:  musttail call
define ptr @ways_out(i32 %way, ptr %buffer) {
  %table = call ptr @malloc(i32 40)
  %saved = call ptr @saveSetjmp(ptr %buffer, i32 1, ptr %table, i32 4)
  switch i32 %way, label %returns [ i32 0, label %throws  i32 1, label %jumps  i32 2, label %no_call ]
throws:
  call void @__resumeException(ptr null)
  unreachable
jumps:
  call void @emscripten_longjmp(i32 0, i32 1)
  br label %never
never:
  unreachable
no_call:
  store i32 0, ptr %buffer
  unreachable
returns:
  call void @work()
  br label %tail
tail:
  %r = musttail call ptr @ways_out(i32 0, ptr null)
  %cast = bitcast ptr %r to ptr
  ret ptr %cast
}

; The first way out comes before the table, and the others have freed it, one of them before a loop.
; CHECK-LABEL:   @freed(
; CHECK-COUNT-2: call void @free(ptr %saved)
define void @freed(i1 %c, ptr %buffer) {
  br i1 %c, label %early, label %start
early:
  ret void
start:
  %table = call ptr @malloc(i32 40)
  %saved = call ptr @saveSetjmp(ptr %buffer, i32 1, ptr %table, i32 4)
  br i1 %c, label %a, label %b
a:
  call void @free(ptr %saved)
  unreachable
b:
  call void @free(ptr %saved)
  br label %loop
loop:
  br i1 %c, label %loop, label %done
done:
  ret void
}

; A save that cannot run is not what gets freed.
; CHECK-LABEL: @unreachable_save(
; CHECK:       done:
; CHECK-NOT:   %never
; CHECK:       call void @free(
define void @unreachable_save(ptr %buffer) {
  %table = call ptr @malloc(i32 40)
  %saved = call ptr @saveSetjmp(ptr %buffer, i32 1, ptr %table, i32 4)
  br label %done
dead:
  %never = call ptr @saveSetjmp(ptr %buffer, i32 2, ptr %table, i32 4)
  br label %done
done:
  ret void
}

declare ptr @malloc(i32)
declare void @free(ptr)
declare ptr @saveSetjmp(ptr, i32, ptr, i32)
declare void @__resumeException(ptr)
declare void @emscripten_longjmp(i32, i32)
declare void @work()
