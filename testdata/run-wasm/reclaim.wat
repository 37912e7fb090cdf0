;; Exceptions are reclaimed, but not those that a local, a global, a table, a catch or another exception holds.
;; RUN: rewright run %s --entry kept --max-memory 200000 | FileCheck %s
;; CHECK: {{^}}12345{{$}}
;; RUN: not rewright run %s --entry chain --max-memory 200000 2>&1 | FileCheck %s --check-prefix=CHAIN
;; CHAIN: --max-memory
(module
  (tag $number (param i32))
  (tag $box (param exnref))
  (global $global (mut exnref) (ref.null exn))
  (table $table 1 exnref)
  (func $make (param i32) (result exnref)
    (try_table (catch_all_ref 0) (throw $number (local.get 0))) unreachable)
  (func $wrap (param exnref) (result exnref)
    (try_table (catch_all_ref 0) (throw $box (local.get 0))) unreachable)
  (func $read (param exnref) (result i32)
    (try_table (catch $number 0) (throw_ref (local.get 0))) unreachable)
  (func $unwrap (param exnref) (result exnref)
    (try_table (catch $box 0) (throw_ref (local.get 0))) unreachable)
  (func $churn (local $count i32)
    (loop
      (drop (call $make (i32.const 0)))
      (br_if 0 (i32.lt_u (local.tee $count (i32.add (local.get $count) (i32.const 1))) (i32.const 50000)))))
  (func $in_catch (result i32)
    try (result i32)
      try (throw $number (i32.const 5)) catch_all (call $churn) rethrow 0 end
      unreachable
    catch $number
    end)
  (func (export "kept") (result i32) (local $local exnref) (local $boxed exnref)
    (call $churn)
    (local.set $local (call $make (i32.const 10000)))
    (global.set $global (call $make (i32.const 2000)))
    (table.set $table (i32.const 0) (call $make (i32.const 300)))
    (local.set $boxed (call $wrap (call $make (i32.const 40))))
    (call $in_catch)
    (i32.add (call $read (local.get $local)))
    (i32.add (call $read (global.get $global)))
    (i32.add (call $read (table.get $table (i32.const 0))))
    (i32.add (call $read (call $unwrap (local.get $boxed)))))
  (func (export "chain") (loop (global.set $global (call $wrap (global.get $global))) (br 0))))
