; New phis go before whatever else is put at the start of their block, in whichever order the edits come.
; RUN: split-file %s %t
; RUN: rewright opt -p %t/a.rules %t/a.ll | FileCheck %s

; CHECK:      next:
; CHECK-NEXT: phi i32
; CHECK-NEXT: freeze i32
; CHECK-NEXT: ret

;--- a.rules
dialect llvm

rule both {
  match exit: `ret ?value`
  insert before exit `%frozen = freeze ?value`
  insert at start of exit.block `%joined = phi i32 [ ?value, ?{function.entry} ]`
}
;--- a.ll
define i32 @f(i32 %x) {
entry:
  br label %next
next:
  ret i32 %x
}
