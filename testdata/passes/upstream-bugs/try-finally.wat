;; A lowering that knows only `br` and `br_if` lets a `br_table` skip the finally.
;; RUN: mkdir -p %t/finally && rewright passes wasm-finally > %t/mine.rules
;; RUN: rewright passes finally/exits | sed 's/inst.opcode.starts_with("br")/inst.opcode in ["br", "br_if"]/' > %t/finally/exits.rules
;; RUN: rewright passes finally/exits | not diff - %t/finally/exits.rules

;; RUN: rewright verify -p wasm-finally %s
;; RUN: not rewright verify -p %t/mine.rules %s 2>&1 | FileCheck %s
;; CHECK:      $main is called with (0)
;; CHECK-NEXT: BEFORE calls env.log(1)
;; CHECK-NEXT: AFTER calls env.log(2)
;; CHECK:      error: the difference comes with rule `copy_body` in stage `copy_bodies`
(module
  (import "env" "log" (func $log (param i32)))
  (func $main (export "main") (param i32)
    block $out
      try $own
        local.get 0 br_table $out $own
      finally
        i32.const 1 call $log
      end
    end
    i32.const 2 call $log))
