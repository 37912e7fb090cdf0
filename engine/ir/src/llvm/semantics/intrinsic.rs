//! The names of intrinsic functions and intrinsic global variables.

use crate::cache::{Cache, get_or_compute};
use crate::{InstData, Sym};

const RESERVED_PREFIX: &str = "llvm.";

named_enum! {
    /// An intrinsic of `signatures.txt`. Its name has neither the prefix `llvm.` nor type suffixes.
    Intrinsic {
        Abs = "abs", Acos = "acos", Addressofreturnaddress = "addressofreturnaddress",
        AdjustTrampoline = "adjust.trampoline", AllocTokenId = "alloc.token.id",
        AllowRuntimeCheck = "allow.runtime.check", AllowSanitizeAddress = "allow.sanitize.address",
        AllowSanitizeHwaddress = "allow.sanitize.hwaddress", AllowSanitizeMemory = "allow.sanitize.memory",
        AllowSanitizeThread = "allow.sanitize.thread", AllowUbsanCheck = "allow.ubsan.check",
        Annotation = "annotation", ArithmeticFence = "arithmetic.fence",
        AsanCheckMemaccess = "asan.check.memaccess", Asin = "asin", Assume = "assume", Atan = "atan",
        Atan2 = "atan2", Bitreverse = "bitreverse", Bswap = "bswap",
        CallPreallocatedArg = "call.preallocated.arg", CallPreallocatedSetup = "call.preallocated.setup",
        CallPreallocatedTeardown = "call.preallocated.teardown", CallbrLandingpad = "callbr.landingpad",
        Canonicalize = "canonicalize", Ceil = "ceil", ClearCache = "clear_cache", Clmul = "clmul",
        CodeviewAnnotation = "codeview.annotation", ConvertFromFp16 = "convert.from.fp16",
        ConvertToFp16 = "convert.to.fp16", Copysign = "copysign", CoroAlign = "coro.align",
        CoroAlloc = "coro.alloc", CoroAllocaAlloc = "coro.alloca.alloc", CoroAllocaFree = "coro.alloca.free",
        CoroAllocaGet = "coro.alloca.get", CoroAsyncContextAlloc = "coro.async.context.alloc",
        CoroAsyncContextDealloc = "coro.async.context.dealloc", CoroAsyncResume = "coro.async.resume",
        CoroAsyncSizeReplace = "coro.async.size.replace", CoroAwaitSuspendBool = "coro.await.suspend.bool",
        CoroAwaitSuspendHandle = "coro.await.suspend.handle",
        CoroAwaitSuspendVoid = "coro.await.suspend.void", CoroBegin = "coro.begin",
        CoroBeginCustomAbi = "coro.begin.custom.abi", CoroDestroy = "coro.destroy", CoroDone = "coro.done",
        CoroEnd = "coro.end", CoroEndAsync = "coro.end.async", CoroEndResults = "coro.end.results",
        CoroFrame = "coro.frame", CoroFree = "coro.free", CoroId = "coro.id", CoroIdAsync = "coro.id.async",
        CoroIdRetcon = "coro.id.retcon", CoroIdRetconOnce = "coro.id.retcon.once",
        CoroIsInRamp = "coro.is_in_ramp", CoroNoop = "coro.noop", CoroPrepareAsync = "coro.prepare.async",
        CoroPrepareRetcon = "coro.prepare.retcon", CoroPromise = "coro.promise", CoroResume = "coro.resume",
        CoroSave = "coro.save", CoroSize = "coro.size", CoroSubfnAddr = "coro.subfn.addr",
        CoroSuspend = "coro.suspend", CoroSuspendAsync = "coro.suspend.async",
        CoroSuspendRetcon = "coro.suspend.retcon", Cos = "cos", Cosh = "cosh", Ctlz = "ctlz", Ctpop = "ctpop",
        Cttz = "cttz", Debugtrap = "debugtrap", Donothing = "donothing", EhDwarfCfa = "eh.dwarf.cfa",
        EhExceptioncode = "eh.exceptioncode", EhExceptionpointer = "eh.exceptionpointer",
        EhRecoverfp = "eh.recoverfp", EhReturnI32 = "eh.return.i32", EhReturnI64 = "eh.return.i64",
        EhSjljCallsite = "eh.sjlj.callsite", EhSjljFunctioncontext = "eh.sjlj.functioncontext",
        EhSjljLongjmp = "eh.sjlj.longjmp", EhSjljLsda = "eh.sjlj.lsda", EhSjljSetjmp = "eh.sjlj.setjmp",
        EhSjljSetupDispatch = "eh.sjlj.setup.dispatch", EhTypeidFor = "eh.typeid.for",
        EhUnwindInit = "eh.unwind.init", Exp = "exp", Exp10 = "exp10", Exp2 = "exp2", Expect = "expect",
        ExpectWithProbability = "expect.with.probability",
        ExperimentalConstrainedAcos = "experimental.constrained.acos",
        ExperimentalConstrainedAsin = "experimental.constrained.asin",
        ExperimentalConstrainedAtan = "experimental.constrained.atan",
        ExperimentalConstrainedAtan2 = "experimental.constrained.atan2",
        ExperimentalConstrainedCeil = "experimental.constrained.ceil",
        ExperimentalConstrainedCos = "experimental.constrained.cos",
        ExperimentalConstrainedCosh = "experimental.constrained.cosh",
        ExperimentalConstrainedExp = "experimental.constrained.exp",
        ExperimentalConstrainedExp2 = "experimental.constrained.exp2",
        ExperimentalConstrainedFadd = "experimental.constrained.fadd",
        ExperimentalConstrainedFcmp = "experimental.constrained.fcmp",
        ExperimentalConstrainedFcmps = "experimental.constrained.fcmps",
        ExperimentalConstrainedFdiv = "experimental.constrained.fdiv",
        ExperimentalConstrainedFloor = "experimental.constrained.floor",
        ExperimentalConstrainedFma = "experimental.constrained.fma",
        ExperimentalConstrainedFmul = "experimental.constrained.fmul",
        ExperimentalConstrainedFmuladd = "experimental.constrained.fmuladd",
        ExperimentalConstrainedFpext = "experimental.constrained.fpext",
        ExperimentalConstrainedFptosi = "experimental.constrained.fptosi",
        ExperimentalConstrainedFptoui = "experimental.constrained.fptoui",
        ExperimentalConstrainedFptrunc = "experimental.constrained.fptrunc",
        ExperimentalConstrainedFrem = "experimental.constrained.frem",
        ExperimentalConstrainedFsub = "experimental.constrained.fsub",
        ExperimentalConstrainedLdexp = "experimental.constrained.ldexp",
        ExperimentalConstrainedLlrint = "experimental.constrained.llrint",
        ExperimentalConstrainedLlround = "experimental.constrained.llround",
        ExperimentalConstrainedLog = "experimental.constrained.log",
        ExperimentalConstrainedLog10 = "experimental.constrained.log10",
        ExperimentalConstrainedLog2 = "experimental.constrained.log2",
        ExperimentalConstrainedLrint = "experimental.constrained.lrint",
        ExperimentalConstrainedLround = "experimental.constrained.lround",
        ExperimentalConstrainedMaximum = "experimental.constrained.maximum",
        ExperimentalConstrainedMaxnum = "experimental.constrained.maxnum",
        ExperimentalConstrainedMinimum = "experimental.constrained.minimum",
        ExperimentalConstrainedMinnum = "experimental.constrained.minnum",
        ExperimentalConstrainedNearbyint = "experimental.constrained.nearbyint",
        ExperimentalConstrainedPow = "experimental.constrained.pow",
        ExperimentalConstrainedPowi = "experimental.constrained.powi",
        ExperimentalConstrainedRint = "experimental.constrained.rint",
        ExperimentalConstrainedRound = "experimental.constrained.round",
        ExperimentalConstrainedRoundeven = "experimental.constrained.roundeven",
        ExperimentalConstrainedSin = "experimental.constrained.sin",
        ExperimentalConstrainedSinh = "experimental.constrained.sinh",
        ExperimentalConstrainedSitofp = "experimental.constrained.sitofp",
        ExperimentalConstrainedSqrt = "experimental.constrained.sqrt",
        ExperimentalConstrainedTan = "experimental.constrained.tan",
        ExperimentalConstrainedTanh = "experimental.constrained.tanh",
        ExperimentalConstrainedTrunc = "experimental.constrained.trunc",
        ExperimentalConstrainedUitofp = "experimental.constrained.uitofp",
        ExperimentalConvergenceAnchor = "experimental.convergence.anchor",
        ExperimentalConvergenceEntry = "experimental.convergence.entry",
        ExperimentalConvergenceLoop = "experimental.convergence.loop",
        ExperimentalCttzElts = "experimental.cttz.elts", ExperimentalDeoptimize = "experimental.deoptimize",
        ExperimentalGcGetPointerBase = "experimental.gc.get.pointer.base",
        ExperimentalGcGetPointerOffset = "experimental.gc.get.pointer.offset",
        ExperimentalGcRelocate = "experimental.gc.relocate", ExperimentalGcResult = "experimental.gc.result",
        ExperimentalGcStatepoint = "experimental.gc.statepoint",
        ExperimentalGetVectorLength = "experimental.get.vector.length",
        ExperimentalGuard = "experimental.guard", ExperimentalMemsetPattern = "experimental.memset.pattern",
        ExperimentalNoaliasScopeDecl = "experimental.noalias.scope.decl",
        ExperimentalPatchpoint = "experimental.patchpoint",
        ExperimentalPatchpointVoid = "experimental.patchpoint.void",
        ExperimentalStackmap = "experimental.stackmap",
        ExperimentalVectorCompress = "experimental.vector.compress",
        ExperimentalVectorExtractLastActive = "experimental.vector.extract.last.active",
        ExperimentalVectorHistogramAdd = "experimental.vector.histogram.add",
        ExperimentalVectorHistogramUaddSat = "experimental.vector.histogram.uadd.sat",
        ExperimentalVectorHistogramUmax = "experimental.vector.histogram.umax",
        ExperimentalVectorHistogramUmin = "experimental.vector.histogram.umin",
        ExperimentalVectorMatch = "experimental.vector.match",
        ExperimentalVpReverse = "experimental.vp.reverse", ExperimentalVpSplice = "experimental.vp.splice",
        ExperimentalVpStridedLoad = "experimental.vp.strided.load",
        ExperimentalVpStridedStore = "experimental.vp.strided.store",
        ExperimentalWidenableCondition = "experimental.widenable.condition", Fabs = "fabs",
        FakeUse = "fake.use", Floor = "floor", Fma = "fma", Fmuladd = "fmuladd", FptosiSat = "fptosi.sat",
        FptouiSat = "fptoui.sat", FptruncRound = "fptrunc.round", Frameaddress = "frameaddress",
        Frexp = "frexp", Fshl = "fshl", Fshr = "fshr", Gcread = "gcread", Gcroot = "gcroot",
        Gcwrite = "gcwrite", GetActiveLaneMask = "get.active.lane.mask",
        GetDynamicAreaOffset = "get.dynamic.area.offset", GetFpenv = "get.fpenv", GetFpmode = "get.fpmode",
        GetRounding = "get.rounding", HwasanCheckMemaccess = "hwasan.check.memaccess",
        HwasanCheckMemaccessFixedshadow = "hwasan.check.memaccess.fixedshadow",
        HwasanCheckMemaccessShortgranules = "hwasan.check.memaccess.shortgranules",
        HwasanCheckMemaccessShortgranulesFixedshadow = "hwasan.check.memaccess.shortgranules.fixedshadow",
        IcallBranchFunnel = "icall.branch.funnel", InitTrampoline = "init.trampoline",
        InstrprofCallsite = "instrprof.callsite", InstrprofCover = "instrprof.cover",
        InstrprofIncrement = "instrprof.increment", InstrprofIncrementStep = "instrprof.increment.step",
        InstrprofMcdcParameters = "instrprof.mcdc.parameters",
        InstrprofMcdcTvbitmapUpdate = "instrprof.mcdc.tvbitmap.update",
        InstrprofTimestamp = "instrprof.timestamp", InstrprofValueProfile = "instrprof.value.profile",
        InvariantEnd = "invariant.end", InvariantStart = "invariant.start", IsConstant = "is.constant",
        IsFpclass = "is.fpclass", LaunderInvariantGroup = "launder.invariant.group", Ldexp = "ldexp",
        LifetimeEnd = "lifetime.end", LifetimeStart = "lifetime.start", Llrint = "llrint",
        Llround = "llround", LoadRelative = "load.relative", Localaddress = "localaddress",
        Localescape = "localescape", Localrecover = "localrecover", Log = "log", Log10 = "log10",
        Log2 = "log2", LoopDecrement = "loop.decrement", LoopDecrementReg = "loop.decrement.reg",
        LoopDependenceRawMask = "loop.dependence.raw.mask",
        LoopDependenceWarMask = "loop.dependence.war.mask", Lrint = "lrint", Lround = "lround",
        MaskedCompressstore = "masked.compressstore", MaskedExpandload = "masked.expandload",
        MaskedGather = "masked.gather", MaskedLoad = "masked.load", MaskedScatter = "masked.scatter",
        MaskedStore = "masked.store", MatrixColumnMajorLoad = "matrix.column.major.load",
        MatrixColumnMajorStore = "matrix.column.major.store", MatrixMultiply = "matrix.multiply",
        MatrixTranspose = "matrix.transpose", Maximum = "maximum", Maximumnum = "maximumnum",
        Maxnum = "maxnum", Memcpy = "memcpy",
        MemcpyElementUnorderedAtomic = "memcpy.element.unordered.atomic", MemcpyInline = "memcpy.inline",
        Memmove = "memmove", MemmoveElementUnorderedAtomic = "memmove.element.unordered.atomic",
        Memset = "memset", MemsetElementUnorderedAtomic = "memset.element.unordered.atomic",
        MemsetInline = "memset.inline", Minimum = "minimum", Minimumnum = "minimumnum", Minnum = "minnum",
        Modf = "modf", Nearbyint = "nearbyint",
        ObjcArcAnnotationBottomupBbend = "objc.arc.annotation.bottomup.bbend",
        ObjcArcAnnotationBottomupBbstart = "objc.arc.annotation.bottomup.bbstart",
        ObjcArcAnnotationTopdownBbend = "objc.arc.annotation.topdown.bbend",
        ObjcArcAnnotationTopdownBbstart = "objc.arc.annotation.topdown.bbstart",
        ObjcAutorelease = "objc.autorelease", ObjcAutoreleasePoolPop = "objc.autoreleasePoolPop",
        ObjcAutoreleasePoolPush = "objc.autoreleasePoolPush",
        ObjcAutoreleaseReturnValue = "objc.autoreleaseReturnValue",
        ObjcClaimAutoreleasedReturnValue = "objc.claimAutoreleasedReturnValue",
        ObjcClangArcNoopUse = "objc.clang.arc.noop.use", ObjcClangArcUse = "objc.clang.arc.use",
        ObjcCopyWeak = "objc.copyWeak", ObjcDestroyWeak = "objc.destroyWeak", ObjcInitWeak = "objc.initWeak",
        ObjcLoadWeak = "objc.loadWeak", ObjcLoadWeakRetained = "objc.loadWeakRetained",
        ObjcMoveWeak = "objc.moveWeak", ObjcRelease = "objc.release", ObjcRetain = "objc.retain",
        ObjcRetainDotAutorelease = "objc.retain.autorelease",
        ObjcRetainAutorelease = "objc.retainAutorelease",
        ObjcRetainAutoreleaseReturnValue = "objc.retainAutoreleaseReturnValue",
        ObjcRetainAutoreleasedReturnValue = "objc.retainAutoreleasedReturnValue",
        ObjcRetainBlock = "objc.retainBlock", ObjcRetainedObject = "objc.retainedObject",
        ObjcStoreStrong = "objc.storeStrong", ObjcStoreWeak = "objc.storeWeak",
        ObjcSyncEnter = "objc.sync.enter", ObjcSyncExit = "objc.sync.exit",
        ObjcUnretainedObject = "objc.unretainedObject", ObjcUnretainedPointer = "objc.unretainedPointer",
        ObjcUnsafeClaimAutoreleasedReturnValue = "objc.unsafeClaimAutoreleasedReturnValue",
        Objectsize = "objectsize", Pcmarker = "pcmarker", Pow = "pow", Powi = "powi", Prefetch = "prefetch",
        PreserveArrayAccessIndex = "preserve.array.access.index",
        PreserveStaticOffset = "preserve.static.offset",
        PreserveStructAccessIndex = "preserve.struct.access.index",
        PreserveUnionAccessIndex = "preserve.union.access.index", ProtectedFieldPtr = "protected.field.ptr",
        Pseudoprobe = "pseudoprobe", PtrAnnotation = "ptr.annotation", PtrauthAuth = "ptrauth.auth",
        PtrauthBlend = "ptrauth.blend", PtrauthResign = "ptrauth.resign", PtrauthSign = "ptrauth.sign",
        PtrauthSignGeneric = "ptrauth.sign.generic", PtrauthStrip = "ptrauth.strip", Ptrmask = "ptrmask",
        PublicTypeTest = "public.type.test", ReadRegister = "read_register",
        ReadVolatileRegister = "read_volatile_register", Readcyclecounter = "readcyclecounter",
        Readsteadycounter = "readsteadycounter", RelocNone = "reloc.none", ResetFpenv = "reset.fpenv",
        ResetFpmode = "reset.fpmode", Returnaddress = "returnaddress", Rint = "rint", Round = "round",
        Roundeven = "roundeven", SaddSat = "sadd.sat", SaddWithOverflow = "sadd.with.overflow", Scmp = "scmp",
        SdivFix = "sdiv.fix", SdivFixSat = "sdiv.fix.sat", SehScopeBegin = "seh.scope.begin",
        SehScopeEnd = "seh.scope.end", SehTryBegin = "seh.try.begin", SehTryEnd = "seh.try.end",
        SetFpenv = "set.fpenv", SetFpmode = "set.fpmode", SetLoopIterations = "set.loop.iterations",
        SetRounding = "set.rounding", Sideeffect = "sideeffect", Sin = "sin", Sincos = "sincos",
        Sincospi = "sincospi", Sinh = "sinh", Smax = "smax", Smin = "smin", SmulFix = "smul.fix",
        SmulFixSat = "smul.fix.sat", SmulWithOverflow = "smul.with.overflow", Sponentry = "sponentry",
        Sqrt = "sqrt", SsaCopy = "ssa.copy", SshlSat = "sshl.sat", SsubSat = "ssub.sat",
        SsubWithOverflow = "ssub.with.overflow", Stackaddress = "stackaddress", Stackguard = "stackguard",
        Stackprotector = "stackprotector", Stackrestore = "stackrestore", Stacksave = "stacksave",
        StartLoopIterations = "start.loop.iterations", Stepvector = "stepvector",
        StripInvariantGroup = "strip.invariant.group", SwiftAsyncContextAddr = "swift.async.context.addr",
        Tan = "tan", Tanh = "tanh", TestSetLoopIterations = "test.set.loop.iterations",
        TestStartLoopIterations = "test.start.loop.iterations", ThreadPointer = "thread.pointer",
        ThreadlocalAddress = "threadlocal.address", Trap = "trap", Trunc = "trunc",
        TypeCheckedLoad = "type.checked.load", TypeCheckedLoadRelative = "type.checked.load.relative",
        TypeTest = "type.test", UaddSat = "uadd.sat", UaddWithOverflow = "uadd.with.overflow",
        Ubsantrap = "ubsantrap", Ucmp = "ucmp", UdivFix = "udiv.fix", UdivFixSat = "udiv.fix.sat",
        Umax = "umax", Umin = "umin", UmulFix = "umul.fix", UmulFixSat = "umul.fix.sat",
        UmulWithOverflow = "umul.with.overflow", UshlSat = "ushl.sat", UsubSat = "usub.sat",
        UsubWithOverflow = "usub.with.overflow", VaCopy = "va_copy", VaEnd = "va_end", VaStart = "va_start",
        VarAnnotation = "var.annotation", VectorDeinterleave2 = "vector.deinterleave2",
        VectorDeinterleave3 = "vector.deinterleave3", VectorDeinterleave4 = "vector.deinterleave4",
        VectorDeinterleave5 = "vector.deinterleave5", VectorDeinterleave6 = "vector.deinterleave6",
        VectorDeinterleave7 = "vector.deinterleave7", VectorDeinterleave8 = "vector.deinterleave8",
        VectorExtract = "vector.extract", VectorInsert = "vector.insert",
        VectorInterleave2 = "vector.interleave2", VectorInterleave3 = "vector.interleave3",
        VectorInterleave4 = "vector.interleave4", VectorInterleave5 = "vector.interleave5",
        VectorInterleave6 = "vector.interleave6", VectorInterleave7 = "vector.interleave7",
        VectorInterleave8 = "vector.interleave8", VectorPartialReduceAdd = "vector.partial.reduce.add",
        VectorPartialReduceFadd = "vector.partial.reduce.fadd", VectorReduceAdd = "vector.reduce.add",
        VectorReduceAnd = "vector.reduce.and", VectorReduceFadd = "vector.reduce.fadd",
        VectorReduceFmax = "vector.reduce.fmax", VectorReduceFmaximum = "vector.reduce.fmaximum",
        VectorReduceFmin = "vector.reduce.fmin", VectorReduceFminimum = "vector.reduce.fminimum",
        VectorReduceFmul = "vector.reduce.fmul", VectorReduceMul = "vector.reduce.mul",
        VectorReduceOr = "vector.reduce.or", VectorReduceSmax = "vector.reduce.smax",
        VectorReduceSmin = "vector.reduce.smin", VectorReduceUmax = "vector.reduce.umax",
        VectorReduceUmin = "vector.reduce.umin", VectorReduceXor = "vector.reduce.xor",
        VectorReverse = "vector.reverse", VectorSpliceLeft = "vector.splice.left",
        VectorSpliceRight = "vector.splice.right", VpAbs = "vp.abs", VpAdd = "vp.add", VpAnd = "vp.and",
        VpAshr = "vp.ashr", VpBitreverse = "vp.bitreverse", VpBswap = "vp.bswap", VpCeil = "vp.ceil",
        VpCopysign = "vp.copysign", VpCtlz = "vp.ctlz", VpCtpop = "vp.ctpop", VpCttz = "vp.cttz",
        VpCttzElts = "vp.cttz.elts", VpFabs = "vp.fabs", VpFadd = "vp.fadd", VpFcmp = "vp.fcmp",
        VpFdiv = "vp.fdiv", VpFloor = "vp.floor", VpFma = "vp.fma", VpFmul = "vp.fmul",
        VpFmuladd = "vp.fmuladd", VpFneg = "vp.fneg", VpFpext = "vp.fpext", VpFptosi = "vp.fptosi",
        VpFptoui = "vp.fptoui", VpFptrunc = "vp.fptrunc", VpFrem = "vp.frem", VpFshl = "vp.fshl",
        VpFshr = "vp.fshr", VpFsub = "vp.fsub", VpGather = "vp.gather", VpIcmp = "vp.icmp",
        VpInttoptr = "vp.inttoptr", VpIsFpclass = "vp.is.fpclass", VpLlrint = "vp.llrint", VpLoad = "vp.load",
        VpLoadFf = "vp.load.ff", VpLrint = "vp.lrint", VpLshr = "vp.lshr", VpMaximum = "vp.maximum",
        VpMaxnum = "vp.maxnum", VpMerge = "vp.merge", VpMinimum = "vp.minimum", VpMinnum = "vp.minnum",
        VpMul = "vp.mul", VpNearbyint = "vp.nearbyint", VpOr = "vp.or", VpPtrtoint = "vp.ptrtoint",
        VpReduceAdd = "vp.reduce.add", VpReduceAnd = "vp.reduce.and", VpReduceFadd = "vp.reduce.fadd",
        VpReduceFmax = "vp.reduce.fmax", VpReduceFmaximum = "vp.reduce.fmaximum",
        VpReduceFmin = "vp.reduce.fmin", VpReduceFminimum = "vp.reduce.fminimum",
        VpReduceFmul = "vp.reduce.fmul", VpReduceMul = "vp.reduce.mul", VpReduceOr = "vp.reduce.or",
        VpReduceSmax = "vp.reduce.smax", VpReduceSmin = "vp.reduce.smin", VpReduceUmax = "vp.reduce.umax",
        VpReduceUmin = "vp.reduce.umin", VpReduceXor = "vp.reduce.xor", VpRint = "vp.rint",
        VpRound = "vp.round", VpRoundeven = "vp.roundeven", VpRoundtozero = "vp.roundtozero",
        VpSaddSat = "vp.sadd.sat", VpScatter = "vp.scatter", VpSdiv = "vp.sdiv", VpSelect = "vp.select",
        VpSext = "vp.sext", VpShl = "vp.shl", VpSitofp = "vp.sitofp", VpSmax = "vp.smax", VpSmin = "vp.smin",
        VpSqrt = "vp.sqrt", VpSrem = "vp.srem", VpSsubSat = "vp.ssub.sat", VpStore = "vp.store",
        VpSub = "vp.sub", VpTrunc = "vp.trunc", VpUaddSat = "vp.uadd.sat", VpUdiv = "vp.udiv",
        VpUitofp = "vp.uitofp", VpUmax = "vp.umax", VpUmin = "vp.umin", VpUrem = "vp.urem",
        VpUsubSat = "vp.usub.sat", VpXor = "vp.xor", VpZext = "vp.zext", Vscale = "vscale",
        WasmAlltrue = "wasm.alltrue", WasmAnytrue = "wasm.anytrue", WasmAvgrUnsigned = "wasm.avgr.unsigned",
        WasmBitmask = "wasm.bitmask", WasmBitselect = "wasm.bitselect", WasmCatch = "wasm.catch",
        WasmGetEhselector = "wasm.get.ehselector", WasmGetException = "wasm.get.exception",
        WasmLandingpadIndex = "wasm.landingpad.index", WasmLoadf16F32 = "wasm.loadf16.f32",
        WasmLsda = "wasm.lsda", WasmMemoryAtomicNotify = "wasm.memory.atomic.notify",
        WasmMemoryAtomicWait32 = "wasm.memory.atomic.wait32",
        WasmMemoryAtomicWait64 = "wasm.memory.atomic.wait64", WasmMemoryGrow = "wasm.memory.grow",
        WasmMemorySize = "wasm.memory.size", WasmNarrowSigned = "wasm.narrow.signed",
        WasmNarrowUnsigned = "wasm.narrow.unsigned", WasmPmax = "wasm.pmax", WasmPmin = "wasm.pmin",
        WasmRefTestFunc = "wasm.ref.test.func", WasmRelaxedLaneselect = "wasm.relaxed.laneselect",
        WasmRelaxedMadd = "wasm.relaxed.madd", WasmRelaxedMax = "wasm.relaxed.max",
        WasmRelaxedMin = "wasm.relaxed.min", WasmRelaxedNmadd = "wasm.relaxed.nmadd",
        WasmRethrow = "wasm.rethrow", WasmStoref16F32 = "wasm.storef16.f32", WasmThrow = "wasm.throw",
        WasmTlsAlign = "wasm.tls.align", WasmTlsBase = "wasm.tls.base", WasmTlsSize = "wasm.tls.size",
        WasmTruncSaturateSigned = "wasm.trunc.saturate.signed",
        WasmTruncSaturateUnsigned = "wasm.trunc.saturate.unsigned", WasmTruncSigned = "wasm.trunc.signed",
        WasmTruncUnsigned = "wasm.trunc.unsigned", WriteRegister = "write_register",
        XrayCustomevent = "xray.customevent", XrayTypedevent = "xray.typedevent",
    }
}

impl Intrinsic {
    /// Returns the intrinsic that `symbol`, such as `llvm.smax.i32`, is an instance of. Returns `None` for an
    /// ordinary function, and for a reserved name that the table does not have, such as a target's intrinsic.
    pub fn from_symbol(symbol: Sym) -> Option<Intrinsic> {
        thread_local!(static INTRINSICS: Cache<Sym, Option<Intrinsic>> = Cache::default());
        let name = symbol.as_str().strip_prefix(RESERVED_PREFIX)?;
        get_or_compute(&INTRINSICS, symbol, || {
            let intrinsic = iter_prefixes(name).find_map(Intrinsic::from_name)?;
            (intrinsic.name() == name || intrinsic.is_overloaded()).then_some(intrinsic)
        })
    }

    /// Returns the intrinsic whose name is most similar to `symbol`, an unknown reserved name.
    pub(in crate::llvm) fn suggest_name(symbol: Sym) -> Option<String> {
        let mut prefixes = iter_prefixes(symbol.as_str().strip_prefix(RESERVED_PREFIX)?);
        let name = prefixes.find_map(|prefix| {
            rewright_base::spelling::find_nearest(prefix, Intrinsic::NAMES.iter().copied())
        })?;
        Some(format!("{RESERVED_PREFIX}{name}"))
    }

    /// Returns the intrinsic that `inst` calls directly.
    pub fn of(inst: &InstData) -> Option<Intrinsic> {
        Intrinsic::from_symbol(inst.callee()?)
    }

    /// Returns whether the first two arguments commute.
    pub fn is_commutative(self) -> bool {
        use Intrinsic::*;
        matches!(self, Smax | Smin | Umax | Umin | SaddSat | UaddSat)
            || matches!(self, Maximum | Maximumnum | Maxnum | Minimum | Minimumnum | Minnum)
            || matches!(self, SaddWithOverflow | UaddWithOverflow | SmulWithOverflow | UmulWithOverflow)
            || matches!(self, SmulFix | SmulFixSat | UmulFix | UmulFixSat)
    }

    /// Returns whether an `invoke` may call it.
    pub(in crate::llvm) fn is_invokable(self) -> bool {
        use Intrinsic::*;
        matches!(self, Donothing | SehTryBegin | SehTryEnd | SehScopeBegin | SehScopeEnd)
            || matches!(self, CoroResume | CoroDestroy | CoroAwaitSuspendVoid | CoroAwaitSuspendBool)
            || matches!(self, CoroAwaitSuspendHandle | ExperimentalPatchpoint | ExperimentalPatchpointVoid)
            || matches!(self, ExperimentalGcStatepoint | WasmThrow | WasmRethrow)
    }

    /// Returns whether this is `memcpy`, `memmove`, `memset`, or an inline or atomic variant of one.
    pub fn is_memory_intrinsic(self) -> bool {
        self.name().starts_with("mem")
    }
}

/// Returns `name`, and then each prefix of it that ends before a dot, from the longest to the shortest.
fn iter_prefixes(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| Some(name.rsplit_once('.')?.0))
}

interned_enum! {
    /// A global variable that has a meaning to LLVM.
    IntrinsicGlobal {
        GlobalCtors = "llvm.global_ctors",
        GlobalDtors = "llvm.global_dtors",
        Used = "llvm.used",
        CompilerUsed = "llvm.compiler.used",
        GlobalAnnotations = "llvm.global.annotations",
    }
}

impl IntrinsicGlobal {
    /// Returns the section that the variable must be in.
    pub fn get_section(self) -> Option<Sym> {
        match self {
            Self::GlobalCtors | Self::GlobalDtors => None,
            Self::Used | Self::CompilerUsed | Self::GlobalAnnotations => Some(crate::sym!("llvm.metadata")),
        }
    }
}

/// Returns whether `symbol` is in the namespace of the Objective-C runtime's intrinsics.
pub(in crate::llvm) fn is_objc_intrinsic(symbol: Sym) -> bool {
    symbol.as_str().starts_with("llvm.objc.")
}

/// Returns whether `symbol` starts with `llvm.`, as the names of all intrinsics and intrinsic globals do.
pub fn is_reserved_name(symbol: Sym) -> bool {
    symbol.as_str().starts_with(RESERVED_PREFIX)
}

/// Returns whether `symbol` is in the namespace of the intrinsics that create convergence tokens.
pub(in crate::llvm) fn is_convergence_intrinsic(symbol: Sym) -> bool {
    symbol.as_str().starts_with("llvm.experimental.convergence.")
}

/// Returns whether the reserved name `symbol` is in the namespace of a target.
pub(in crate::llvm) fn is_target_intrinsic(symbol: Sym) -> bool {
    const TARGETS: &str =
        "aarch64 amdgcn arm bpf dx hexagon loongarch mips nvvm ppc r600 riscv s390 spv ve wasm x86 xcore";
    symbol.as_str().split('.').nth(1).is_some_and(|prefix| TARGETS.split(' ').any(|target| target == prefix))
}

/// Returns whether the reserved name `symbol` is the former name of an intrinsic. LLVM upgrades a call of one even if
/// it is not declared.
pub(in crate::llvm) fn is_renamed_intrinsic(symbol: Sym) -> bool {
    const RENAMED: &str = "experimental.stepvector experimental.vector.deinterleave2 experimental.vector.extract \
        experimental.vector.insert experimental.vector.interleave2 experimental.vector.partial.reduce \
        experimental.vector.reduce experimental.vector.reverse experimental.vector.splice flt.rounds \
        invariant.group.barrier stackprotectorcheck vector.splice";
    iter_prefixes(&symbol.as_str()[RESERVED_PREFIX.len()..])
        .any(|prefix| RENAMED.split(' ').any(|name| name == prefix))
}
