; Every form of instruction and constant, spelled as LLVM prints it.
source_filename = "every-form.c"
target datalayout = "e-m:e-p270:32:32-i64:64-i128:128-f80:128-n8:16:32:64-S128"

module asm ".globl marker"

%pair = type { i32, ptr }
%packed = type <{ i8, i64 }>
%"odd name" = type opaque

$shared = comdat any

@0 = private unnamed_addr constant [4 x i8] c"a\22\\\00", align 1
@"0" = global i3 -2
@"caf\C3\A9 \FF" = external thread_local(initialexec) global %"odd name"
@far = addrspace(1) global %packed <{ i8 1, i64 -1 }>, section ".data.far", align 8, !note !0
@labels = constant [1 x ptr] [ptr blockaddress(@branches, %second)]
@other = alias i3, ptr @"0"

declare !note !0 i32 @printf(ptr, ...)

declare i32 @personality(...)

declare void @llvm.experimental.noalias.scope.decl(metadata)

define linkonce_odr hidden noundef zeroext i1 @shared(ptr byval(%pair) align 8 %p, i129 %wide, ...) unnamed_addr #0 section ".text.a" comdat align 16 gc "shadow-stack" prefix { i8 } { i8 1 } !note !0 {
  %1 = add nuw nsw i129 %wide, -340282366920938463463374607431768211456
  %2 = trunc nuw i129 %1 to i7
  %3 = udiv exact i7 %2, 3
  %4 = or disjoint i7 %3, 1
  %"a b" = freeze i7 %4
  %5 = icmp samesign ult i7 %"a b", 5
  ret i1 %5
}

define void @floats(float %f, <4 x float> %v) {
  %1 = fadd fast float %f, 1.500000e+00
  %2 = fmul nnan ninf float %1, 0x3FB99999A0000000
  %3 = fneg float 0x7FF4000000000000
  %4 = fcmp nsz uno float %2, %3
  %5 = fpext half 0xH3C00 to double
  %6 = fsub x86_fp80 0xK3FFF8000000000000000, 0xK00000000000000000000
  %7 = fdiv fp128 0xL00000000000000003FFF000000000000, undef
  %8 = frem bfloat 0xR3F80, poison
  %9 = shufflevector <4 x float> %v, <4 x float> splat (float -0.000000e+00), <2 x i32> <i32 0, i32 poison>
  %10 = insertelement <2 x float> %9, float %f, i64 1
  %11 = extractelement <2 x float> %10, i32 0
  %12 = select i1 %4, <vscale x 2 x i8> zeroinitializer, <vscale x 2 x i8> poison
  ret void
}

define void @memory(ptr %p, i32 %n, <2 x i64> %offsets) {
entry:
  %slots = alloca %pair, i32 %n, align 8, addrspace(5)
  %0 = getelementptr inbounds nuw %pair, ptr %p, i64 1, i32 1
  %1 = getelementptr i8, ptr %p, <2 x i64> %offsets
  %2 = load atomic volatile i32, ptr %p syncscope("agent") acquire, align 4, !note !0
  store %packed <{ i8 1, i64 2 }>, ptr addrspace(1) @far, align 1
  store i64 add (i64 ptrtoint (ptr getelementptr inbounds inrange(-1, 3) (i8, ptr @0, i64 1) to i64), i64 1), ptr @"0", align 8
  store [2 x i8] c"\0A;", ptr @"caf\C3\A9 \FF", align 1
  %3 = cmpxchg weak volatile ptr %p, i32 0, i32 %2 acq_rel monotonic, align 4
  %4 = extractvalue { i32, i1 } %3, 0
  %5 = insertvalue { i8, [2 x i32] } poison, i32 %4, 1, 0
  %6 = atomicrmw volatile umax ptr %p, i32 1 seq_cst, align 4
  fence syncscope("singlethread") release
  %7 = va_arg ptr %p, i32
  ret void
}

define i32 @calls(ptr %f, ...) {
  %1 = notail call cc99 noalias ptr %f(i8 signext 1, ptr nonnull dereferenceable(8) %f) #0 [ "deopt"(i32 1, ptr %f), "empty"() ]
  %2 = tail call i32 (ptr, ...) @printf(ptr @0, double 1.000000e+100)
  %3 = call i32 asm sideeffect "mov $1, $0 ; }", "=r,r"(i32 %2)
  call void @llvm.experimental.noalias.scope.decl(metadata !1)
  %4 = musttail call i32 (ptr, ...) @calls(ptr %f, ...)
  ret i32 %4
}

define i32 @branches(i32 %x, ptr %target) {
  ; A comment above,
  switch i32 %x, label %1 [
    i32 0, label %second
    i32 -1, label %second
  ] ; beside,
  ; and below.

1:                                                ; preds = %0
  callbr void asm "", "!i"()
          to label %2 [label %second]

2:                                                ; preds = %1
  indirectbr ptr blockaddress(@branches, %second), [label %second]

second:                                           ; preds = %1, %0, %2, %0
  %y = phi i32 [ 0, %0 ], [ 0, %0 ], [ %x, %1 ], [ 2, %2 ]
  ret i32 %y

3:                                                ; No predecessors!
  unreachable
}

define i32 @landing() personality ptr @personality {
  %1 = invoke i32 @landing()
          to label %2 unwind label %3

2:                                                ; preds = %0
  ret i32 %1

3:                                                ; preds = %0
  %4 = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [1 x ptr] [ptr @0]
  resume { ptr, i32 } %4
}

define void @funclets() personality ptr @personality {
entry:
  invoke void @funclets()
          to label %done unwind label %dispatch

dispatch:                                         ; preds = %entry
  %0 = catchswitch within none [label %handler] unwind label %clean

handler:                                          ; preds = %dispatch
  %1 = catchpad within %0 [ptr null, i32 64]
  call void @funclets() [ "funclet"(token %1) ]
  catchret from %1 to label %done

clean:                                            ; preds = %dispatch
  %2 = cleanuppad within none []
  cleanupret from %2 unwind to caller

done:                                             ; preds = %handler, %entry
  ret void
}

attributes #0 = { nounwind memory(argmem: read) alignstack=16 "key"="value" }

!0 = !{!"a ; note", ptr @0}
!1 = !{!2}
!2 = distinct !{!2, !3}
!3 = distinct !{!3}
