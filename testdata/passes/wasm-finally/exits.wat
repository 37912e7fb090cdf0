;; Each function behaves as it did, and no `finally` is left.
;; RUN: rewright opt -p wasm-finally %s | FileCheck %s --implicit-check-not="{{^ *finally}}"
;; CHECK: catch_all
;; RUN: rewright verify -p wasm-finally --runs 60 --max-steps 20000 %s
;; RUN: rewright opt -p wasm-finally %s -o %t.wasm
(module
  (import "env" "log" (func $log (param i32)))
  (tag $error (param i32))

  ;; Handlers are covered by the finally, and do not cover it.
  (func (export "handlers") (param i32)
    try
      local.get 0 if i32.const 7 throw $error end
    catch $error
      call $log
      local.get 0 i32.const 1 i32.eq if rethrow 1 end
    catch_all
      return
    finally
      i32.const 2 call $log
      local.get 0 i32.const 2 i32.eq if i32.const 8 throw $error end
    end)

  ;; Several values wait in locals, and a try may take parameters.
  (func (export "values") (param i32) (result i32 i64)
    block $out (result i32 i64)
      local.get 0
      try $own (param i32) (result i32 i64)
        i64.const 1
        local.get 0 i32.const 1 i32.eq br_if $out
        local.get 0 i32.const 2 i32.eq br_if $own
        local.get 0 i32.const 3 i32.eq if i32.const 8 i64.const 9 return end
        i64.const 4 i64.add
      finally
        i32.const 2 call $log
      end
      i64.const 16 i64.add
    end)

  ;; A branch to a loop carries its parameters, and the token starts afresh on each trip.
  (func (export "loop") (result i32) (local $i i32)
    i32.const 0
    loop $again (param i32) (result i64)
      local.set $i
      try
        local.get $i i32.const 1 i32.add
        local.get $i i32.const 2 i32.lt_u br_if $again
        drop
      finally
        local.get $i call $log
      end
      i64.const 5
    end
    i32.wrap_i64)

  ;; A way out of the finally cancels the one that waits.
  (func (export "cancels") (param i32) (result i32)
    try $own
      i32.const 1 call $log
      i32.const 1 return
    finally
      local.get 0 i32.const 1 i32.eq br_if $own
      local.get 0 i32.const 2 i32.eq if i32.const 2 return end
    end
    i32.const 3)

  ;; A way out crosses two, while a try inside the finally has a way out of its own.
  (func (export "nested") (param i32) (result i32)
    try
      block $between
        try
          local.get 0 if i32.const 1 return end
        finally
          block $inner
            try br $inner finally i32.const 2 call $log end
          end
        end
      end
      i32.const 3 call $log
    finally
      i32.const 4 call $log
    end
    i32.const 5)

  ;; The finally runs before a tail call, whose arguments wait.
  (func (export "tail_call") (param i32) (result i32)
    try
      local.get 0 if local.get 0 i64.const 7 return_call $callee end
    finally
      i32.const 2 call $log
    end
    i32.const 0)

  (func $callee (param i32 i64) (result i32)
    local.get 0 call $log
    local.get 1 i32.wrap_i64)

  ;; A delegate skips handlers but no finally, whether to a try outside, to the caller, or to one inside.
  (func (export "delegates")
    try $outer
      try
        try $own
          try i32.const 1 call $log delegate $outer
          try i32.const 2 call $log delegate 3
          try i32.const 3 call $log delegate $own
          try $inside
            try i32.const 4 call $log delegate $inside
          catch_all
            i32.const 5 call $log
          end
        catch_all
          i32.const 6 call $log
        finally
          i32.const 7 call $log
        end
      catch_all
        i32.const 8 call $log
      end
    catch_all
      i32.const 9 call $log
    end)

  ;; A trap runs no finally.
  (func (export "traps") (param i32)
    try
      local.get 0 if unreachable end
    finally
      i32.const 2 call $log
    end))
