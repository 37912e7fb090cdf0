;; RUN: rewright opt -p %S/%NAME%.rules %s | FileCheck %s

(module
  ;; CHECK-LABEL: {{^ *}}(func $adds_zero
  ;; CHECK-NEXT:    local.get $x
  ;; CHECK-NOT:     {{^ *}}i32.add
  (func $adds_zero (param $x i32) (result i32)
    local.get $x
    i32.const 0
    i32.add)

  ;; CHECK-LABEL: {{^ *}}(func $adds_one
  ;; CHECK-NEXT:    local.get $x
  ;; CHECK-NEXT:    i32.const 1
  ;; CHECK-NEXT:    i32.add
  (func $adds_one (param $x i32) (result i32)
    local.get $x
    i32.const 1
    i32.add))
