;; Each legacy form is translated, and behaves as it did.
;; RUN: rewright opt -p wasm-exnref %s -o %t.wat && FileCheck %s < %t.wat
;; RUN: not grep -E "^ *(try|catch|catch_all|rethrow|delegate)( |$)" %t.wat
;; RUN: rewright verify -p wasm-exnref --runs 200 %s
(module
  (import "env" "work" (func $work (param i32)))
  (import "env" "error" (tag $error (param i32)))
  (import "env" "other" (tag $other))

  ;; Only a catch that is rethrown takes a reference.
  ;; CHECK-LABEL: (func $catches
  ;; CHECK:       try_table (param i32) (result i32) (catch $error $landing) (catch_ref $other 1) (catch_all 2)
  ;; CHECK:       local.set $caught
  ;; CHECK:       local.get $caught
  ;; CHECK-NEXT:  throw_ref
  (func $catches (export "catches") (param i32) (result i32)
    local.get 0
    try $own (param i32) (result i32)
      call $work
      i32.const 1 local.get 0 br_if $own
    catch $error
    catch $other
      i32.const 2 call $work
      rethrow $own
    catch_all
      i32.const 3
    end)

  ;; An inner catch does not overwrite what the outer one holds.
  (func (export "nested") (param i32)
    try $outer
      i32.const 1 call $work
    catch_all
      try $inner
        i32.const 2 call $work
      catch_all
        local.get 0 if rethrow $inner end
      end
      try rethrow $outer end
    end)

  ;; To a try's body, to its catch, to a loop, to another delegate, to a table and to the caller.
  (func (export "delegates") (param i32) (result i32)
    try $outer (result i32)
      try $middle
        try
          try i32.const 1 call $work delegate $outer
          try i32.const 2 call $work delegate 3
        catch_all
          i32.const 3 call $work
        end
        loop $loop
          try try i32.const 4 call $work delegate $loop catch_all i32.const 5 call $work end
        end
      catch $other
        try try i32.const 6 call $work delegate $middle catch_all i32.const 7 call $work end
      end
      try $passing
        try try i32.const 8 call $work delegate $passing catch_all i32.const 9 call $work end
      delegate 1
      try_table $table (catch $error $outer)
        try try i32.const 10 call $work delegate $table catch_all i32.const 11 call $work end
      end
      i32.const 12
    catch_all
      try i32.const 13 call $work delegate $outer
      i32.const 14
    end))
