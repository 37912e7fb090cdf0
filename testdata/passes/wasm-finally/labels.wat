;; Which operands are ways out.
;; RUN: rewright opt -p wasm-finally %s -o %t.wat && rewright check %t.wat
;; RUN: FileCheck %s < %t.wat
(module
  (import "env" "log" (func $log (param i32)))
  (tag $error)

  ;; A rethrow names a try outside, but does not branch to it. The exception is the only way out.
  ;; CHECK-LABEL: (func $rethrows
  ;; CHECK:       br_table 1 $resumer{{$}}
  (func $rethrows
    try $outer
      i32.const 1 call $log
    catch_all
      try rethrow $outer finally i32.const 2 call $log end
    end)

  ;; The label of a `try_table` is one, and its tag is none.
  ;; CHECK-LABEL: (func $table
  ;; CHECK:       try_table (catch $error $catcher)
  ;; CHECK:       br $caught
  (func $table
    block $caught
      try
        try_table (catch $error $caught) i32.const 1 call $log end
      finally
        i32.const 2 call $log
      end
    end)

  ;; Only the table inside the try is redirected. The function's own label is a way out too.
  ;; CHECK-LABEL: (func $two_tables
  ;; CHECK:       try_table (catch_all 0)
  ;; CHECK:       try_table (catch_all $catcher)
  (func $two_tables
    try_table (catch_all 0) end
    try
      try_table (catch_all 1) i32.const 1 call $log end
    finally
      i32.const 2 call $log
    end))
