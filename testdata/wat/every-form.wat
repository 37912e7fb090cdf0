;; Text passes through byte for byte, and survives the trip to a binary and back.
;; RUN: rewright check %s
;; RUN: rewright opt %s | diff - %s
;; RUN: rewright opt %s -o %t.wasm
;; RUN: rewright opt %t.wasm -o %t.wat
;; RUN: FileCheck %s < %t.wat
;; RUN: rewright opt %t.wat -o %t.again.wasm
;; RUN: diff %t.wasm %t.again.wasm
(module $forms
  (import "env" "log" (func $log (param i32)))
  (global $base (import "env" "base") i32)
  (type $pair (func (param i32 i32) (result i32 i32)))
  (type $point (struct (field $x (mut i32))))
  (memory $small 1)
  (memory $large i64 1)
  (table $functions funcref (elem $swap))
  (data $bytes "(;\")")
  (tag $error (export "error") (param i32))

  ;; CHECK-LABEL: (func $swap
  ;; CHECK: return_call_indirect (type $pair)
  (func $swap (export "swap") (type $pair)
    (return_call_indirect $functions (type $pair) (local.get 1) (local.get 0) (i32.const 0)))

  ;; CHECK-LABEL: (func $"folded try"
  ;; CHECK:      try $outer (result i32)
  ;; CHECK-NEXT:   try
  ;; CHECK-NEXT:     global.get $base
  ;; CHECK-NEXT:     throw $error
  ;; CHECK-NEXT:   delegate $outer
  ;; CHECK-NEXT:   i32.const 0
  ;; CHECK-NEXT: catch $error
  (func $"folded try" (result i32)
    (try $outer (result i32)
      (do (try (do (throw $error (global.get $base))) (delegate $outer)) (i32.const 0))
      (catch $error) (; nested (; comment ;) ;)
      (catch_all (rethrow $outer))))

  ;; CHECK-LABEL: (func $proposals
  ;; CHECK: try_table (catch $error $caught)
  ;; CHECK: memory.init $large $bytes
  ;; CHECK: i64.load32_s $large offset=4 align=1
  (func $proposals (param $p (ref null $point)) (result i32)
    (block $caught (result i32)
      (try_table (catch $error $caught) (call $log (struct.get $point $x (local.get $p))))
      (memory.init $large $bytes (i64.const 0) (i32.const 0) (i32.const 1))
      (drop (i64.load32_s $large offset=4 align=1 (i64.const 0)))
      (call_ref $pair (i32.const 1) (i32.const 2) (ref.func $swap))
      (block (type $pair))
      (i32x4.extract_lane 1 (v128.const f32x4 nan -inf 0x1p3 1_000))
      select)))
