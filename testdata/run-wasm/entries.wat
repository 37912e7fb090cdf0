;; RUN: rewright run %s | FileCheck %s --check-prefix=WASI
;; WASI: hello
;; RUN: rewright run %s --entry pair 0x10 2.5 | FileCheck %s --check-prefix=PAIR
;; PAIR:      env.log(16)
;; PAIR-NEXT: 2.5, 16
;; RUN: not rewright run %s --entry pair 1 2>&1 | FileCheck %s --check-prefix=COUNT
;; COUNT: `pair` takes (i64, f32), but is given 1 argument
;; RUN: not rewright run %s --entry throws 2>&1 | FileCheck %s --check-prefix=THROWS
;; THROWS: the exception $error(3) was not caught
;; RUN: not rewright run %s --entry asks 2>&1 | FileCheck %s --check-prefix=ASKS
;; ASKS: a call of `env.ask`, which has no body
;; RUN: not rewright run %s --entry vector 2>&1 | FileCheck %s --check-prefix=VECTOR
;; VECTOR: `i32x4.splat`
;; RUN: not rewright run %s --entry spins --max-steps 1000 2>&1 | FileCheck %s --check-prefix=SPINS
;; SPINS: reached the step limit
;; RUN: not rewright run %s --entry juggles --max-memory 1M --max-steps 10000000 2>&1 | FileCheck %s --check-prefix=JUGGLES
;; JUGGLES: reached the step limit
(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "env" "log" (func $log (param i64)))
  (import "env" "ask" (func $ask (result i32)))
  (tag $error (param i32))
  (memory 1)
  (data (i32.const 0) "\08\00\00\00\06\00\00\00hello\n")
  (func (export "_start") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16))))
  (func (export "pair") (param i64 f32) (result f32 i64) (call $log (local.get 0)) (local.get 1) (local.get 0))
  (func $throws (throw $error (i32.const 3)))
  (func $asks (result i32) (call $ask))
  (func $vector (drop (i32x4.splat (i32.const 0))))
  (func $juggles (loop (try (do (throw $error (i32.const 3))) (catch_all)) (br 0)))
  (func $spins (loop (br 0))))
