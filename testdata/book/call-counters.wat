;; RUN: rewright opt -p %{root}/../book/examples/call-counters.rules %s | FileCheck %s
;; RUN: rewright verify -p %{root}/../book/examples/call-counters.rules %s

(module
  ;; CHECK-LABEL:   (func $double (param i32) (result i32)
  ;; CHECK-NEXT:      global.get $counter.double
  ;; CHECK-NEXT:      i64.const 1
  ;; CHECK-NEXT:      i64.add
  ;; CHECK-NEXT:      global.set $counter.double
  ;; CHECK-NEXT:      local.get 0
  ;; CHECK-NEXT:      local.get 0
  ;; CHECK-NEXT:      i32.add)
  (func $double (param i32) (result i32)
    local.get 0
    local.get 0
    i32.add)
  ;; CHECK-LABEL:   (func (export "quadruple") (param i32) (result i32)
  ;; CHECK-NEXT:      global.get $counter.func%5b1%5d
  ;; CHECK-NEXT:      i64.const 1
  ;; CHECK-NEXT:      i64.add
  ;; CHECK-NEXT:      global.set $counter.func%5b1%5d
  ;; CHECK-NEXT:      local.get 0
  ;; CHECK-NEXT:      call $double
  ;; CHECK-NEXT:      call $double)
  (func (export "quadruple") (param i32) (result i32)
    local.get 0
    call $double
    call $double))

;; CHECK-NEXT: (global $counter.double (export "calls:double") (mut i64) (i64.const 0))
;; CHECK-NEXT: (export "calls:func[1]")
