; RUN: rewright opt -p loop-rotate %s | diff - %s
; ALLOW_LINT: no-change

declare i1 @test()
declare i8 @llvm.coro.suspend(token, i1)
declare token @llvm.coro.save(ptr)

; The call in the header is too large to duplicate under `minsize`.
define void @minimum_size() minsize {
entry:
  br label %header
header:
  %repeat = call i1 @test()
  br i1 %repeat, label %latch, label %exit
latch:
  br label %header
exit:
  ret void
}

; A `llvm.coro.save` belongs to one suspension.
define void @suspension() presplitcoroutine {
entry:
  %save = call token @llvm.coro.save(ptr null)
  br label %header
header:
  %state = call i8 @llvm.coro.suspend(token %save, i1 false)
  %resumed = icmp eq i8 %state, 0
  br i1 %resumed, label %latch, label %exit
latch:
  br label %header
exit:
  ret void
}
