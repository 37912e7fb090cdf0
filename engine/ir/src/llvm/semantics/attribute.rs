//! The names of flags, attributes, linkages, metadata kinds and operand bundles.

use super::annotations::{self, Annotation, Sites};
use crate::{Attr, AttrValue, Attrs, Slot, Sym};

interned_enum! {
    /// A name in the annotation table, spelled as [`Attr::key`] spells it. The prefix `Md` marks a metadata kind.
    /// One name can have several rows, as `align` does.
    Attribute {
        // Flags and settings of instructions.
        Nuw = "nuw", Nsw = "nsw", Exact = "exact", Disjoint = "disjoint", Nneg = "nneg",
        SameSign = "samesign", InBounds = "inbounds", Nusw = "nusw", InRange = "inrange", Fast = "fast",
        Nnan = "nnan", Ninf = "ninf", Nsz = "nsz", Arcp = "arcp", Contract = "contract", Afn = "afn",
        Reassoc = "reassoc", Volatile = "volatile", Atomic = "atomic", Weak = "weak", InAlloca = "inalloca",
        SwiftError = "swifterror", Tail = "tail", MustTail = "musttail", NoTail = "notail",
        Cleanup = "cleanup", ToCaller = "to_caller", ForwardsVarargs = "forwards_varargs",
        Metadata = "metadata", Predicate = "predicate", Operation = "operation", Ordering = "ordering",
        SyncScope = "syncscope", FailureOrdering = "failure_ordering", Bundles = "bundles", Text = "text",
        Align = "align", AddrSpace = "addrspace",
        // Linkages and the other properties of symbols.
        Private = "private", Internal = "internal", AvailableExternally = "available_externally",
        LinkOnce = "linkonce", ExternWeak = "extern_weak", LinkOnceOdr = "linkonce_odr", WeakOdr = "weak_odr",
        External = "external", Common = "common", Appending = "appending", DsoLocal = "dso_local",
        DsoPreemptable = "dso_preemptable", Default = "default", Hidden = "hidden", Protected = "protected",
        DllImport = "dllimport", DllExport = "dllexport", ThreadLocal = "thread_local",
        UnnamedAddr = "unnamed_addr", LocalUnnamedAddr = "local_unnamed_addr",
        ExternallyInitialized = "externally_initialized", Constant = "constant", Ifunc = "ifunc",
        Section = "section", Partition = "partition", CodeModel = "code_model",
        NoSanitizeAddress = "no_sanitize_address", NoSanitizeHwAddress = "no_sanitize_hwaddress",
        SanitizeAddressDyninit = "sanitize_address_dyninit", Comdat = "comdat", Gc = "gc", Prefix = "prefix",
        Prologue = "prologue", Personality = "personality",
        /// Stands for every calling convention in the annotation table. `from_sym` returns `None` for `fastcc`.
        CallingConvention = "cc",
        // Attributes of parameters and results.
        ZeroExt = "zeroext", SignExt = "signext", NoExt = "noext", InReg = "inreg", ByVal = "byval",
        ByRef = "byref", Preallocated = "preallocated", Sret = "sret", ElementType = "elementtype",
        Nest = "nest", SwiftSelf = "swiftself", SwiftAsync = "swiftasync", ImmArg = "immarg",
        AlignStack = "alignstack", NonNull = "nonnull", Range = "range", NoFpClass = "nofpclass",
        NoUndef = "noundef", Dereferenceable = "dereferenceable",
        DereferenceableOrNull = "dereferenceable_or_null", NoAlias = "noalias", Captures = "captures",
        Initializes = "initializes", NoCapture = "nocapture", ReadNone = "readnone", ReadOnly = "readonly",
        WriteOnly = "writeonly", Writable = "writable", AllocPtr = "allocptr",
        DeadOnUnwind = "dead_on_unwind", DeadOnReturn = "dead_on_return", NoFree = "nofree",
        Returned = "returned", AllocAlign = "allocalign",
        // Attributes of functions and calls.
        Memory = "memory", AllocKind = "allockind", AllocSize = "allocsize", VscaleRange = "vscale_range",
        ArgMemOnly = "argmemonly", InaccessibleMemOnly = "inaccessiblememonly",
        InaccessibleMemOrArgMemOnly = "inaccessiblemem_or_argmemonly", NoUnwind = "nounwind",
        NoReturn = "noreturn", WillReturn = "willreturn", MustProgress = "mustprogress",
        NoRecurse = "norecurse", NoCallback = "nocallback", NoSync = "nosync", Speculatable = "speculatable",
        NoCreateUndefOrPoison = "nocreateundeforpoison", NoDivergenceSource = "nodivergencesource",
        Naked = "naked", NoRedZone = "noredzone", NoCfCheck = "nocf_check",
        FnRetThunkExtern = "fn_ret_thunk_extern", HybridPatchable = "hybrid_patchable",
        JumpTable = "jumptable", Builtin = "builtin", NoBuiltin = "nobuiltin", Convergent = "convergent",
        NoDuplicate = "noduplicate", NoMerge = "nomerge", ReturnsTwice = "returns_twice",
        StrictFp = "strictfp", NullPointerIsValid = "null_pointer_is_valid",
        NoImplicitFloat = "noimplicitfloat", PresplitCoroutine = "presplitcoroutine",
        CoroOnlyDestroyWhenComplete = "coro_only_destroy_when_complete", CoroElideSafe = "coro_elide_safe",
        UwTable = "uwtable", AlwaysInline = "alwaysinline", NoInline = "noinline", InlineHint = "inlinehint",
        Cold = "cold", Hot = "hot", NonLazyBind = "nonlazybind", NoProfile = "noprofile",
        SkipProfile = "skipprofile", OptNone = "optnone", OptSize = "optsize", MinSize = "minsize",
        OptDebug = "optdebug", OptForFuzzing = "optforfuzzing", Ssp = "ssp", SspStrong = "sspstrong",
        SspReq = "sspreq", SafeStack = "safestack", ShadowCallStack = "shadowcallstack",
        SpeculativeLoadHardening = "speculative_load_hardening", SanitizeAddress = "sanitize_address",
        SanitizeMemory = "sanitize_memory", SanitizeThread = "sanitize_thread",
        SanitizeHwAddress = "sanitize_hwaddress", SanitizeType = "sanitize_type",
        SanitizeNumericalStability = "sanitize_numerical_stability", SanitizeRealtime = "sanitize_realtime",
        SanitizeRealtimeBlocking = "sanitize_realtime_blocking", SanitizeAllocToken = "sanitize_alloc_token",
        NoSanitizeBounds = "nosanitize_bounds", NoSanitizeCoverage = "nosanitize_coverage",
        DisableSanitizerInstrumentation = "disable_sanitizer_instrumentation",
        SanitizeMemtag = "sanitize_memtag", DenormalFpMath = "\"denormal-fp-math\"",
        DenormalFpMathF32 = "\"denormal-fp-math-f32\"", AllocFamily = "\"alloc-family\"",
        AllocVariantZeroed = "\"alloc-variant-zeroed\"", Thunk = "\"thunk\"", NoBuiltins = "\"no-builtins\"",
        TargetCpu = "\"target-cpu\"", TargetFeatures = "\"target-features\"",
        // Metadata kinds.
        MdRange = "!range", MdNonNull = "!nonnull", MdAlign = "!align",
        MdDereferenceable = "!dereferenceable", MdDereferenceableOrNull = "!dereferenceable_or_null",
        MdNoFree = "!nofree", MdTbaa = "!tbaa", MdNoAliasAddrSpace = "!noalias.addrspace",
        MdInvariantGroup = "!invariant.group", MdCaptures = "!captures", MdNoUndef = "!noundef",
        MdInvariantLoad = "!invariant.load", MdTbaaStruct = "!tbaa.struct", MdCallees = "!callees",
        MdAbsoluteSymbol = "!absolute_symbol", MdAliasScope = "!alias.scope", MdNoAlias = "!noalias",
        MdLlvmAccessGroup = "!llvm.access.group",
        MdLlvmMemParallelLoopAccess = "!llvm.mem.parallel_loop_access", MdFpMath = "!fpmath",
        MdAssociated = "!associated", MdExclude = "!exclude", MdType = "!type",
        MdVcallVisibility = "!vcall_visibility", MdKcfiType = "!kcfi_type", MdFuncSanitize = "!func_sanitize",
        MdImplicitRef = "!implicit.ref", MdCoroOutsideFrame = "!coro.outside.frame",
        MdLlvmPreserveAccessIndex = "!llvm.preserve.access.index", MdMmra = "!mmra",
        MdLlvmLoop = "!llvm.loop", MdDiAssignId = "!DIAssignID", MdMemProf = "!memprof",
        MdCallSite = "!callsite", MdCalleeType = "!callee_type", MdAllocToken = "!alloc_token",
        MdDbg = "!dbg", MdProf = "!prof", MdUnpredictable = "!unpredictable", MdNonTemporal = "!nontemporal",
        MdIrrLoop = "!irr_loop", MdMakeImplicit = "!make.implicit", MdAnnotation = "!annotation",
        MdCallback = "!callback", MdNoSanitize = "!nosanitize", MdPcSections = "!pcsections",
        MdSectionPrefix = "!section_prefix", MdSrcLoc = "!srcloc", MdHeapAllocSite = "!heapallocsite",
        MdStackProtector = "!stack-protector",
        // Tags of operand bundles that are not also attributes.
        Funclet = "funclet", CfGuardTarget = "cfguardtarget", PtrAuth = "ptrauth", Kcfi = "kcfi",
        Deopt = "deopt", GcTransition = "gc-transition", GcLive = "gc-live",
        ClangArcAttachedcall = "clang.arc.attachedcall", ConvergenceCtrl = "convergencectrl",
        DeactivationSymbol = "deactivation-symbol", SeparateStorage = "separate_storage", Ignore = "ignore",
    }
}

impl Attribute {
    /// Returns the attribute that the bundle tag `tag` names. `tag` may have its quotes.
    pub fn from_bundle_tag(tag: &str) -> Option<Attribute> {
        Attribute::from_name(tag.trim_matches('"'))
    }

    /// Returns this attribute's rows in the annotation table, except those of operand bundles.
    #[inline]
    pub fn rows(self) -> &'static [&'static Annotation] {
        annotations::get_rows(self.sym())
    }

    /// Returns the row that applies at one of `sites`.
    #[inline]
    pub fn find_row(self, sites: Sites) -> Option<&'static Annotation> {
        annotations::find_row(self.sym(), sites)
    }
}

impl Attr {
    /// Returns `None` for an attribute group, a calling convention, or a key that the table does not have.
    #[inline]
    pub fn attribute(&self) -> Option<Attribute> {
        Attribute::from_sym(self.key)
    }

    /// Returns whether this is a metadata attachment, of a known kind or not.
    pub fn is_metadata(&self) -> bool {
        self.key.as_str().starts_with('!')
    }

    /// Returns whether this is one of the attributes that set how subnormal numbers are treated.
    pub fn is_denormal_mode(&self) -> bool {
        self.key.as_str().contains("denormal")
    }

    /// Returns whether this refers to an attribute group, such as `#0`.
    pub fn is_group(&self) -> bool {
        self.key.as_str().starts_with('#')
    }
}

impl Attrs {
    /// Returns the text of `attribute` on the whole instruction or symbol.
    #[inline]
    pub fn get_word(self, attribute: Attribute) -> Option<Sym> {
        match self.get(Slot::Whole, attribute)? {
            AttrValue::Word(word) => Some(word),
            _ => None,
        }
    }

    /// Returns the integer argument of `attribute` in `slot`.
    #[inline]
    pub fn get_integer(self, slot: Slot, attribute: Attribute) -> Option<u64> {
        match self.get(slot, attribute)? {
            AttrValue::Int(integer) => Some(integer),
            _ => None,
        }
    }

    /// Returns the explicit alignment in `slot`, clamped to LLVM's maximum of 2^32 bytes.
    pub fn get_alignment(self, slot: Slot) -> Option<u64> {
        Some(self.get_integer(slot, Attribute::Align)?.min(1 << 32))
    }
}

#[cfg(test)]
mod tests {
    use super::{Attribute, annotations};

    #[test]
    fn every_attribute_has_a_row() {
        for &attribute in Attribute::ALL {
            assert_eq!(Attribute::from_sym(attribute.sym()), Some(attribute));
            assert!(annotations::get_all_rows().iter().any(|row| row.attribute == attribute), "{attribute}");
        }
    }
}
