;; NOTE: CHECK lines are written by `rewright test --bless`.
;; RUN: rewright opt -p wasm-finally %s | FileCheck %s
;; RUN: rewright verify -p wasm-finally --runs 60 --max-steps 20000 %s
;; RUN: rewright opt -p wasm-finally %s -o %t.wasm
(module
  (import "env" "log" (func $log (param i32)))

  ;; With no way out but falling through, there is nothing to dispatch.
  ;; CHECK-LABEL: {{^}}  (func $falls_through (export "falls_through"){{$}}
  ;; CHECK-NEXT:  {{^}}    (local $token i32){{$}}
  ;; CHECK-NEXT:  {{^}}    block $done{{$}}
  ;; CHECK-NEXT:  {{^}}      i32.const 0{{$}}
  ;; CHECK-NEXT:  {{^}}      local.set $token{{$}}
  ;; CHECK-NEXT:  {{^}}      try $guard{{$}}
  ;; CHECK-NEXT:  {{^}}        try{{$}}
  ;; CHECK-NEXT:  {{^}}          i32.const 1{{$}}
  ;; CHECK-NEXT:  {{^}}          call $log{{$}}
  ;; CHECK-NEXT:  {{^}}        end{{$}}
  ;; CHECK-NEXT:  {{^}}        i32.const 0{{$}}
  ;; CHECK-NEXT:  {{^}}        local.set $token{{$}}
  ;; CHECK-NEXT:  {{^}}        br $guard{{$}}
  ;; CHECK-NEXT:  {{^}}      catch_all{{$}}
  ;; CHECK-NEXT:  {{^}}        i32.const 2{{$}}
  ;; CHECK-NEXT:  {{^}}        call $log{{$}}
  ;; CHECK-NEXT:  {{^}}        rethrow $guard{{$}}
  ;; CHECK-NEXT:  {{^}}      end{{$}}
  ;; CHECK-NEXT:  {{^}}      i32.const 2{{$}}
  ;; CHECK-NEXT:  {{^}}      call $log{{$}}
  ;; CHECK-NEXT:  {{^}}    end){{$}}
  (func $falls_through (export "falls_through")
    try
      i32.const 1 call $log
    finally
      i32.const 2 call $log
    end)

  ;; Two ways out share one body, and each target gets one token.
  ;; CHECK-LABEL: {{^}}  (func $branches (export "branches") (param i32){{$}}
  ;; CHECK-NEXT:  {{^}}    (local $token i32){{$}}
  ;; CHECK-NEXT:  {{^}}    block $out{{$}}
  ;; CHECK-NEXT:  {{^}}      block $done{{$}}
  ;; CHECK-NEXT:  {{^}}        i32.const 0{{$}}
  ;; CHECK-NEXT:  {{^}}        local.set $token{{$}}
  ;; CHECK-NEXT:  {{^}}        try $guard{{$}}
  ;; CHECK-NEXT:  {{^}}          block $catcher{{$}}
  ;; CHECK-NEXT:  {{^}}            block $catcher{{$}}
  ;; CHECK-NEXT:  {{^}}              try $own{{$}}
  ;; CHECK-NEXT:  {{^}}                local.get 0{{$}}
  ;; CHECK-NEXT:  {{^}}                i32.const 5{{$}}
  ;; CHECK-NEXT:  {{^}}                i32.eq{{$}}
  ;; CHECK-NEXT:  {{^}}                br_if $catcher{{$}}
  ;; CHECK-NEXT:  {{^}}                local.get 0{{$}}
  ;; CHECK-NEXT:  {{^}}                i32.const 6{{$}}
  ;; CHECK-NEXT:  {{^}}                i32.eq{{$}}
  ;; CHECK-NEXT:  {{^}}                if{{$}}
  ;; CHECK-NEXT:  {{^}}                  br 3{{$}}
  ;; CHECK-NEXT:  {{^}}                end{{$}}
  ;; CHECK-NEXT:  {{^}}                local.get 0{{$}}
  ;; CHECK-NEXT:  {{^}}                br_table $catcher $own{{$}}
  ;; CHECK-NEXT:  {{^}}              end{{$}}
  ;; CHECK-NEXT:  {{^}}              i32.const 0{{$}}
  ;; CHECK-NEXT:  {{^}}              local.set $token{{$}}
  ;; CHECK-NEXT:  {{^}}              br $guard{{$}}
  ;; CHECK-NEXT:  {{^}}            end{{$}}
  ;; CHECK-NEXT:  {{^}}            i32.const 1{{$}}
  ;; CHECK-NEXT:  {{^}}            local.set $token{{$}}
  ;; CHECK-NEXT:  {{^}}            br $guard{{$}}
  ;; CHECK-NEXT:  {{^}}          end{{$}}
  ;; CHECK-NEXT:  {{^}}          i32.const 2{{$}}
  ;; CHECK-NEXT:  {{^}}          local.set $token{{$}}
  ;; CHECK-NEXT:  {{^}}          br $guard{{$}}
  ;; CHECK-NEXT:  {{^}}        catch_all{{$}}
  ;; CHECK-NEXT:  {{^}}          i32.const 2{{$}}
  ;; CHECK-NEXT:  {{^}}          call $log{{$}}
  ;; CHECK-NEXT:  {{^}}          rethrow $guard{{$}}
  ;; CHECK-NEXT:  {{^}}        end{{$}}
  ;; CHECK-NEXT:  {{^}}        i32.const 2{{$}}
  ;; CHECK-NEXT:  {{^}}        call $log{{$}}
  ;; CHECK-NEXT:  {{^}}        block $resumer{{$}}
  ;; CHECK-NEXT:  {{^}}          block $resumer{{$}}
  ;; CHECK-NEXT:  {{^}}            block $resumer{{$}}
  ;; CHECK-NEXT:  {{^}}              local.get $token{{$}}
  ;; CHECK-NEXT:  {{^}}              br_table 2 $resumer 1{{$}}
  ;; CHECK-NEXT:  {{^}}            end{{$}}
  ;; CHECK-NEXT:  {{^}}            br $out{{$}}
  ;; CHECK-NEXT:  {{^}}          end{{$}}
  ;; CHECK-NEXT:  {{^}}          br 3{{$}}
  ;; CHECK-NEXT:  {{^}}        end{{$}}
  ;; CHECK-NEXT:  {{^}}      end{{$}}
  ;; CHECK-NEXT:  {{^}}      i32.const 3{{$}}
  ;; CHECK-NEXT:  {{^}}      call $log{{$}}
  ;; CHECK-NEXT:  {{^}}    end{{$}}
  ;; CHECK-NEXT:  {{^}}    i32.const 4{{$}}
  ;; CHECK-NEXT:  {{^}}    call $log)){{$}}
  (func $branches (export "branches") (param i32)
    block $out
      try $own
        local.get 0 i32.const 5 i32.eq br_if $out
        local.get 0 i32.const 6 i32.eq
        if return end
        local.get 0 br_table $out $own
      finally
        i32.const 2 call $log
      end
      i32.const 3 call $log
    end
    i32.const 4 call $log))
