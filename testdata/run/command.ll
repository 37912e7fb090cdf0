; The command line, the exit statuses and the limits of `rewright run`.
; RUN: sh -c 'echo typed | rewright run "$0" first -- --second; echo status $?' %s 2>&1 | FileCheck %s --check-prefix=MAIN
; MAIN:      --second
; MAIN-NEXT: warning: leak of 24 bytes in 1 block
; MAIN:      call ptr @malloc(i64 24)
; MAIN-NOT:  warning
; MAIN:      status 116

; RUN: rewright run %s --entry pair -3 0.5 | FileCheck %s --check-prefix=ENTRY
; ENTRY: {-3, 0.5}
; RUN: not rewright run %s --entry pair 1 2>&1 | FileCheck %s --check-prefix=COUNT
; COUNT: error: `@pair` takes (i8, float), but 1 argument was given
; RUN: not rewright run %s --entry pair one 2 2>&1 | FileCheck %s --check-prefix=TYPE
; TYPE: error: `one` is not a value of type `i8`
; RUN: not rewright run %s --entry puts 2>&1 | FileCheck %s --check-prefix=BODY
; BODY: error: the program defines no function `@puts`

; DEFINE: %{status} = sh -c 'rewright run "$@" 2>&1; echo status $?' - %s --entry
; RUN: %{status} spin --max-steps 100 | FileCheck %s --check-prefix=STEPS
; STEPS: error: the program reached the step limit, which `--max-steps` raises
; STEPS: status 69
; RUN: %{status} spin --max-memory 1K | FileCheck %s --check-prefix=MEMORY
; MEMORY: error: the program reached the memory limit, which `--max-memory` raises
; RUN: %{status} outside | FileCheck %s --check-prefix=OUTSIDE
; OUTSIDE: error: the interpreter does not support a call of `@system`, which has no body
; OUTSIDE: status 69
; RUN: %{status} give_up | FileCheck %s --check-prefix=ABORT
; ABORT: error: the program aborts: `abort` is called
; ABORT: status 134
; RUN: %{status} impossible | FileCheck %s --check-prefix=UNDEFINED
; UNDEFINED: error: undefined behaviour: `unreachable` is reached
; UNDEFINED: status 70

@kept = global ptr null
declare i32 @puts(ptr)
declare i32 @getchar()
declare i32 @system(ptr)
declare ptr @malloc(i64)
declare void @abort()

define i32 @main(i32 %count, ptr %words) {
  %place = getelementptr ptr, ptr %words, i32 2
  %word = load ptr, ptr %place
  call i32 @puts(ptr %word)
  %reachable = call ptr @malloc(i64 8)
  store ptr %reachable, ptr @kept
  %lost = call ptr @malloc(i64 24)
  %letter = call i32 @getchar()
  ret i32 %letter
}

define { i8, float } @pair(i8 %a, float %b) {
  %half = insertvalue { i8, float } poison, i8 %a, 0
  %whole = insertvalue { i8, float } %half, float %b, 1
  ret { i8, float } %whole
}

define void @spin() {
  br label %loop
loop:
  call ptr @malloc(i64 8)
  br label %loop
}

define void @outside() {
  call i32 @system(ptr null)
  ret void
}

define void @give_up() {
  call void @abort()
  unreachable
}

define void @impossible() {
  unreachable
}
