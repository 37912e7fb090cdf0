(module
  (global $cleaned (export "cleaned") (mut i32) (i32.const 0))
  (func (export "main") (result i32)
    try
      i32.const 7
      return
    finally
      i32.const 1
      global.set $cleaned
    end
    i32.const 0))
