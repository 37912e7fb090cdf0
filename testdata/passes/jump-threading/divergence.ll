; RUN: rewright opt -p jump-threading %s | FileCheck %s
; RUN: sed 's/^target triple.*//' %s | rewright opt -p jump-threading | FileCheck %s --check-prefix=CPU

target triple = "nvptx64-nvidia-cuda"

declare void @work()

; CPU-NOT: br i1 %flag
; On a GPU, threads reconverge in %join.
; CHECK-LABEL: @reconverges(
; CHECK:       br i1 %flag,
define void @reconverges(i1 %condition, i1 %unknown) {
entry:
  br i1 %condition, label %then, label %join
then:
  call void @work()
  br label %join
join:
  %flag = phi i1 [ true, %entry ], [ false, %then ]
  br i1 %flag, label %yes, label %no
yes:
  call void @work()
  ret void
no:
  ret void
}
