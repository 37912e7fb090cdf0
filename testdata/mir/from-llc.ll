; What llc prints is accepted, and with `--for-llc` llc can compile it again.
; REQUIRES: llvm
; DEFINE: %{llc} = llc -O2 -wasm-enable-eh -exception-model=wasm -mattr=+exception-handling
; RUN: %{llc} -stop-before=wasm-late-eh-prepare %s -o %t.early.mir
; RUN: %{llc} -stop-after=wasm-cfg-stackify %s -o %t.late.mir
; RUN: rewright check %t.early.mir %t.late.mir
; RUN: rewright opt %t.late.mir | diff - %t.late.mir
; RUN: rewright opt --for-llc --annotate %t.late.mir -o %t.again.mir
; RUN: %{llc} -start-after=wasm-cfg-stackify %t.again.mir -o - | FileCheck %s

; CHECK:      try
; CHECK:      call_indirect
; CHECK:      catch_all
; CHECK:      call cleanup
; CHECK-NEXT: rethrow 0
target triple = "wasm32-unknown-unknown"

declare void @cleanup() nounwind
declare i32 @__gxx_wasm_personality_v0(...)

define i32 @"f\22"(ptr %callee, i32 %x) personality ptr @__gxx_wasm_personality_v0 {
  %twice = mul i32 %x, %x
  invoke void %callee(i32 %twice) to label %done unwind label %pad
done:
  ret i32 %twice
pad:
  %token = cleanuppad within none []
  call void @cleanup() [ "funclet"(token %token) ]
  cleanupret from %token unwind to caller
}
