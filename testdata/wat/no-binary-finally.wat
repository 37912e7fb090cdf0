;; RUN: rewright check %s
;; RUN: not rewright opt %s -o %t.wasm 2>&1 | FileCheck %s
;; RUN: not cat %t.wasm
;; CHECK: this function uses `finally`, which has no binary form
;; CHECK: no-binary-finally.wat:[[@LINE+3]]:3
;; CHECK: lower it with `-p wasm-finally`
(module
  (func $f (result i32)
    (try $t (result i32) (do (i32.const 1)) (finally (br $t (i32.const 2))))))
