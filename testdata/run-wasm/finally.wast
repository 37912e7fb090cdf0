;; Every way out of a `try` runs its `finally`. Each step appends a digit to `$trace`.
;; RUN: rewright run %s | FileCheck %s
;; CHECK: 17 passed, 0 failed
(module
  (tag $a (param i32))
  (tag $b)
  (global $trace (mut i32) (i32.const 0))
  (func $step (param i32)
    (global.set $trace (i32.add (i32.mul (global.get $trace) (i32.const 10)) (local.get 0))))
  (func $trace (export "trace") (result i32) (global.get $trace) (global.set $trace (i32.const 0)))

  (func (export "table") (param i32) (result i32)
    (block $far
      (try (do
          (block $near
            (try $own (do (br_table $own $near $far (local.get 0))) (finally (call $step (i32.const 1))))
            (call $step (i32.const 2)))
          (call $step (i32.const 3)))
        (finally (call $step (i32.const 4))))
      (call $step (i32.const 5)))
    (call $trace))

  (func (export "keeps values") (result i32 i64)
    (try (do (return (i32.const 7) (i64.const 8)))
      (finally (block $inner (try (do (br $inner)) (finally (call $step (i32.const 1)))))))
    (unreachable))

  (func (export "cancels") (result i32)
    (try $own (result i32) (do (throw $b)) (finally (br $own (i32.const 9)))))

  (func (export "handlers do not cover it")
    (try (do) (catch_all (call $step (i32.const 1))) (finally (throw $b))))

  (func (export "outlasts") (result i32)
    (try (result i32)
      (do (try (result i32) (do (throw $b))
        (catch_all (throw $a (i32.const 6)))
        (finally (try (do (throw $a (i32.const 1))) (catch $a (drop))))))
      (catch $a)))

  (func (export "delegates") (result i32)
    (try $outer
      (do (try (do (try (do (throw $b)) (delegate $outer)))
        (catch_all (call $step (i32.const 1)))
        (finally (call $step (i32.const 2)))))
      (catch_all (call $step (i32.const 3))))
    (call $trace))

  (func (export "tail call")
    (try (do (return_call $step (i32.const 2))) (finally (call $step (i32.const 1)))))

  (func (export "loops") (param i32) (result i32)
    (loop $again
      (try (do (br_if $again (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
        (finally (call $step (local.get 0)))))
    (call $trace))

  (func (export "traps") (try (do (unreachable)) (finally (call $step (i32.const 1))))))

(assert_return (invoke "table" (i32.const 0)) (i32.const 12345))
(assert_return (invoke "table" (i32.const 1)) (i32.const 1345))
(assert_return (invoke "table" (i32.const 9)) (i32.const 14))
(assert_return (invoke "keeps values") (i32.const 7) (i64.const 8))
(assert_return (invoke "trace") (i32.const 1))
(assert_return (invoke "cancels") (i32.const 9))
(assert_exception (invoke "handlers do not cover it"))
(assert_return (invoke "trace") (i32.const 0))
(assert_return (invoke "outlasts") (i32.const 6))
(assert_return (invoke "delegates") (i32.const 23))
(assert_return (invoke "tail call"))
(assert_return (invoke "trace") (i32.const 12))
(assert_return (invoke "loops" (i32.const 3)) (i32.const 210))
(assert_trap (invoke "traps") "unreachable")
(assert_return (invoke "trace") (i32.const 0))
(assert_invalid (module (func (try (do) (finally (i32.const 0))))) "type mismatch")
(assert_malformed (module quote "(func try finally finally end)") "unexpected token")
