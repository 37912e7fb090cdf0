;; RUN: not rewright run %s > %t.out 2> %t.err
;; RUN: FileCheck %s --check-prefix=OUT < %t.out
;; RUN: FileCheck %s < %t.err
;; OUT: 1 passed, 5 failed
(module (func (export "one") (result i32) (i32.const 1)) (func (export "trap") (unreachable)))
(assert_return (invoke "one") (i32.const 1))
;; CHECK: error: expected other results, but it returns (1)
;; CHECK-NEXT: false-assertions.wast:[[@LINE+1]]:1
(assert_return (invoke "one") (i64.const 1))
;; CHECK: error: expected an exception, but it traps: unreachable
(assert_exception (invoke "trap"))
;; CHECK: error: expected another trap, but it traps: unreachable
(assert_trap (invoke "trap") "integer overflow")
;; CHECK: error: expected the module to be rejected, but it is valid
(assert_invalid (module (func)) "type mismatch")
;; CHECK: error: the module has no such export
(assert_return (invoke "two"))
