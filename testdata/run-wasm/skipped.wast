;; What needs something unsupported is neither passed nor failed. A false assertion beside it still fails.
;; RUN: not rewright run %s > %t.out 2> %t.err
;; RUN: FileCheck %s < %t.out && FileCheck %s --check-prefix=ERR < %t.err
;; CHECK: 1 passed, 1 failed, 6 skipped
;; ERR: warning: skipped, since the interpreter does not support `v128.const`
(module
  (memory 1)
  (func (export "lane") (result i32) (i32x4.extract_lane 0 (v128.const i32x4 1 2 3 4)))
  (func (export "same") (param v128) (result v128) (local.get 0))
  (func (export "fill") (v128.store (i32.const 0) (v128.const i32x4 1 2 3 4)))
  (func (export "load") (result i32) (i32.load (i32.const 0))))
(assert_return (invoke "lane") (i32.const 1))
(assert_trap (invoke "lane") "unreachable")
(assert_return (invoke "same" (v128.const i64x2 0 0)) (v128.const i64x2 0 0))
(assert_return (invoke "load") (i32.const 0))
(assert_return (invoke "load") (i32.const 9))
(invoke "fill")
(assert_return (invoke "load") (i32.const 1))

(module (global (export "boxed") i31ref (ref.i31 (i32.const 1))))
(register "gc")
(assert_return (get "boxed") (ref.i31))
(assert_unlinkable (module (import "gc" "boxed" (global i32))) "incompatible import type")
