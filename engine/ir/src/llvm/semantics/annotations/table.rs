//! The rows of the annotation table, in the order of LangRef's sections.

use super::Class::{Abi, Constraint, Hint, Nondeterministic, Poison, Semantic, Undefined};
use super::{Annotation, Argument, Class, Kind, Sites, SyntaxPosition, Types};
use crate::llvm::semantics::Attribute::{self, *};
use crate::llvm::semantics::Opcode::{self, *};
use crate::llvm::semantics::calling_convention;

const CALL: Sites = Sites::CALL;
const FUNCTION: Sites = Sites::FUNCTION;
const PARAMETER: Sites = Sites::PARAMETER;
const VARIABLE: Sites = Sites::VARIABLE;
const SYMBOL: Sites = FUNCTION.union(VARIABLE);
const CALLABLE: Sites = FUNCTION.union(CALL);
const VALUE: Sites = PARAMETER.union(Sites::RESULT);

const CALLS: &[Opcode] = &[Call, Invoke, CallBr];
const ACCESSES: &[Opcode] = &[Load, Store, CmpXchg, AtomicRmw];
const FLOAT_OPERATIONS: &[Opcode] =
    &[FAdd, FSub, FMul, FDiv, FRem, FNeg, FCmp, FpTrunc, FpExt, Phi, Select, Call];

/// Sets of mutually exclusive attributes.
pub(in crate::llvm) const EXCLUSIVE: &[&[Attribute]] = &[
    &[ZeroExt, SignExt, NoExt],
    &[ReadNone, ReadOnly, WriteOnly],
    &[ByVal, ByRef, InAlloca, Preallocated, Nest, Sret],
    &[ByVal, ByRef, InAlloca, Preallocated, Nest, InReg],
    &[InAlloca, ReadOnly],
    &[Sret, Returned],
    &[Writable, ReadNone],
    &[Writable, ReadOnly],
    &[NoInline, AlwaysInline],
    &[OptNone, OptSize, OptDebug],
    &[OptNone, MinSize, OptDebug],
    &[SanitizeRealtime, SanitizeRealtimeBlocking],
];

pub(super) fn build_rows() -> Vec<Annotation> {
    let convention = row(&[CallingConvention], Kind::Convention, Abi, CALLABLE)
        .with_position(SyntaxPosition::Convention)
        .template;
    let mut rows = Vec::new();
    append_groups(&mut rows, list_flags());
    append_groups(&mut rows, list_properties());
    rows.extend(calling_convention::iter_names().map(|name| Annotation { name, ..convention }));
    rows.extend([
        convention,
        Annotation { name: "riscv_vls_cc", argument: Argument::Optional, ..convention },
    ]);
    append_groups(&mut rows, list_value_attributes());
    append_groups(&mut rows, list_function_attributes());
    append_groups(&mut rows, list_metadata());
    append_groups(&mut rows, list_bundles());
    rows
}

fn append_groups(rows: &mut Vec<Annotation>, groups: Vec<RowGroup>) {
    for RowGroup { attributes, template } in groups {
        rows.extend(attributes.iter().map(|&attribute| Annotation {
            name: attribute.name(),
            attribute,
            ..template
        }));
    }
}

fn list_flags() -> Vec<RowGroup> {
    let flag = |attributes, class, opcodes| {
        row(attributes, Kind::Flag, class, Sites::INSTRUCTION).for_opcodes(opcodes)
    };
    let setting = |attributes, class, opcodes| {
        row(attributes, Kind::Setting, class, Sites::INSTRUCTION)
            .for_opcodes(opcodes)
            .with_argument(Argument::Text)
            .with_position(SyntaxPosition::Syntax)
    };
    vec![
        flag(&[Nuw], Poison, &[Add, Sub, Mul, Shl, Trunc, GetElementPtr]),
        flag(&[Nsw], Poison, &[Add, Sub, Mul, Shl, Trunc]),
        flag(&[Exact], Poison, &[UDiv, SDiv, LShr, AShr]),
        flag(&[Disjoint], Poison, &[Or]),
        flag(&[Nneg], Poison, &[ZExt, UiToFp]),
        flag(&[SameSign], Poison, &[ICmp]),
        flag(&[InBounds, Nusw], Poison, &[GetElementPtr]),
        flag(&[InRange], Undefined, &[GetElementPtr]).with_argument(Argument::Text),
        flag(&[Fast, Nnan, Ninf], Poison, FLOAT_OPERATIONS)
            .for_types(Types::Floats)
            .with_position(SyntaxPosition::FastMath),
        flag(&[Nsz, Arcp, Contract, Afn, Reassoc], Nondeterministic, FLOAT_OPERATIONS)
            .for_types(Types::Floats)
            .with_position(SyntaxPosition::FastMath),
        flag(&[Volatile], Semantic, ACCESSES),
        flag(&[Atomic], Semantic, &[Load, Store]).with_position(SyntaxPosition::FirstFlag),
        flag(&[Weak], Nondeterministic, &[CmpXchg]).with_position(SyntaxPosition::Linkage),
        flag(&[InAlloca], Abi, &[Alloca]).with_position(SyntaxPosition::FirstFlag),
        flag(&[SwiftError], Abi, &[Alloca]),
        flag(&[Tail], Constraint, &[Call]).with_position(SyntaxPosition::Tail),
        flag(&[MustTail, NoTail], Semantic, &[Call]).with_position(SyntaxPosition::Tail),
        flag(&[Cleanup], Semantic, &[LandingPad]).with_position(SyntaxPosition::Syntax),
        flag(&[ToCaller], Semantic, &[CatchSwitch]).with_position(SyntaxPosition::Syntax),
        flag(&[ForwardsVarargs], Semantic, &[Call]).with_position(SyntaxPosition::Syntax),
        row(&[Metadata], Kind::Setting, Semantic, PARAMETER),
        setting(&[Predicate], Semantic, &[ICmp, FCmp]),
        setting(&[Operation], Semantic, &[AtomicRmw]),
        setting(&[Ordering, SyncScope], Semantic, &[Load, Store, CmpXchg, AtomicRmw, Fence]),
        setting(&[FailureOrdering], Semantic, &[CmpXchg]),
        setting(&[Bundles], Semantic, CALLS),
        setting(&[Text], Semantic, &[]),
        setting(&[Align], Undefined, ACCESSES)
            .with_argument(Argument::Number)
            .with_position(SyntaxPosition::Align),
        setting(&[Align], Semantic, &[Alloca])
            .with_argument(Argument::Number)
            .with_position(SyntaxPosition::Align),
        setting(&[AddrSpace], Semantic, &[Alloca, Call, Invoke])
            .with_argument(Argument::Number)
            .with_position(SyntaxPosition::AddressSpace),
    ]
}

fn list_properties() -> Vec<RowGroup> {
    let property = |attributes, sites, position| {
        row(attributes, Kind::Property, Semantic, sites).with_position(position)
    };
    vec![
        property(
            &[Private, Internal, AvailableExternally, LinkOnce, Weak, ExternWeak],
            SYMBOL,
            SyntaxPosition::Linkage,
        ),
        property(&[LinkOnceOdr, WeakOdr, External], SYMBOL, SyntaxPosition::Linkage),
        property(&[Common, Appending], VARIABLE, SyntaxPosition::Linkage),
        property(&[DsoLocal, DsoPreemptable], SYMBOL, SyntaxPosition::Preemption),
        property(&[Default, Hidden, Protected], SYMBOL, SyntaxPosition::Visibility),
        property(&[DllImport, DllExport], SYMBOL, SyntaxPosition::Storage),
        property(&[ThreadLocal], VARIABLE, SyntaxPosition::FirstFlag).with_argument(Argument::Optional),
        property(&[UnnamedAddr, LocalUnnamedAddr], SYMBOL, SyntaxPosition::UnnamedAddress),
        property(&[AddrSpace], SYMBOL, SyntaxPosition::AddressSpace).with_argument(Argument::Number),
        property(&[ExternallyInitialized, Constant, Ifunc], VARIABLE, SyntaxPosition::Syntax),
        property(&[Section], SYMBOL, SyntaxPosition::Section).with_argument(Argument::Text),
        property(&[Partition], SYMBOL, SyntaxPosition::Partition).with_argument(Argument::Text),
        property(&[CodeModel], VARIABLE, SyntaxPosition::AfterInitializer).with_argument(Argument::Text),
        property(&[NoSanitizeAddress, NoSanitizeHwAddress], VARIABLE, SyntaxPosition::AfterInitializer),
        property(&[SanitizeAddressDyninit], VARIABLE, SyntaxPosition::AfterInitializer),
        property(&[Comdat], SYMBOL, SyntaxPosition::Comdat).with_argument(Argument::Optional),
        property(&[Align], SYMBOL, SyntaxPosition::Align).with_argument(Argument::Number),
        property(&[Gc], FUNCTION, SyntaxPosition::GarbageCollector).with_argument(Argument::Text),
        property(&[Prefix], FUNCTION, SyntaxPosition::Prefix).with_argument(Argument::Text),
        property(&[Prologue], FUNCTION, SyntaxPosition::Prologue).with_argument(Argument::Text),
        property(&[Personality], FUNCTION, SyntaxPosition::Personality).with_argument(Argument::Text),
    ]
}

fn list_value_attributes() -> Vec<RowGroup> {
    let attribute =
        |attributes, class, sites, types| row(attributes, Kind::Attribute, class, sites).for_types(types);
    vec![
        attribute(&[ZeroExt, SignExt], Abi, VALUE, Types::Integer),
        attribute(&[NoExt, InReg], Abi, VALUE, Types::Any),
        attribute(&[ByVal, ByRef, Preallocated, InAlloca, Sret, ElementType], Abi, PARAMETER, Types::Pointer)
            .with_argument(Argument::Type),
        attribute(&[Nest, SwiftError], Abi, PARAMETER, Types::Pointer),
        attribute(&[SwiftSelf, SwiftAsync, ImmArg], Abi, PARAMETER, Types::Any),
        attribute(&[AlignStack], Abi, VALUE, Types::Any).with_argument(Argument::Number),
        attribute(&[Align], Poison, VALUE, Types::Pointers)
            .with_argument(Argument::Number)
            .with_position(SyntaxPosition::Align),
        attribute(&[NonNull], Poison, VALUE, Types::Pointer),
        attribute(&[Range], Poison, VALUE, Types::Integers).with_argument(Argument::Text),
        attribute(&[NoFpClass], Poison, VALUE, Types::Floats).with_argument(Argument::Text),
        attribute(&[NoUndef], Undefined, VALUE, Types::Value),
        attribute(&[Dereferenceable, DereferenceableOrNull], Undefined, VALUE, Types::Pointer)
            .with_argument(Argument::Number),
        attribute(&[NoAlias], Constraint, VALUE, Types::Pointer),
        attribute(&[Captures, Initializes], Constraint, PARAMETER, Types::Pointer)
            .with_argument(Argument::Text),
        attribute(
            &[NoCapture, ReadNone, ReadOnly, WriteOnly, Writable, AllocPtr],
            Constraint,
            PARAMETER,
            Types::Pointer,
        ),
        attribute(&[DeadOnUnwind, DeadOnReturn], Constraint, PARAMETER, Types::Pointer),
        attribute(&[NoFree, Returned], Constraint, PARAMETER, Types::Any),
        attribute(&[AllocAlign], Constraint, PARAMETER, Types::Integer),
    ]
}

fn list_function_attributes() -> Vec<RowGroup> {
    let attribute = |attributes, class| row(attributes, Kind::Attribute, class, CALLABLE);
    vec![
        attribute(&[Memory, AllocKind], Constraint).with_argument(Argument::Text),
        attribute(&[AllocSize], Constraint).with_argument(Argument::Text),
        attribute(&[VscaleRange], Constraint).with_argument(Argument::Optional),
        // The aliases of `memory(...)` from before LLVM 16.
        attribute(&[ReadNone, ReadOnly, WriteOnly, ArgMemOnly], Constraint),
        attribute(&[InaccessibleMemOnly, InaccessibleMemOrArgMemOnly], Constraint),
        attribute(
            &[NoUnwind, NoReturn, WillReturn, MustProgress, NoRecurse, NoCallback, NoFree, NoSync],
            Constraint,
        ),
        attribute(&[Speculatable, NoCreateUndefOrPoison, NoDivergenceSource], Constraint),
        attribute(&[AlignStack], Abi).with_argument(Argument::Number),
        attribute(&[Naked, NoRedZone, NoCfCheck, FnRetThunkExtern, HybridPatchable, JumpTable], Abi),
        row(&[Preallocated], Kind::Attribute, Abi, CALL).with_argument(Argument::Type),
        row(&[Builtin], Kind::Attribute, Semantic, CALL),
        attribute(&[NoBuiltin, Convergent, NoDuplicate, NoMerge, ReturnsTwice, StrictFp], Semantic),
        attribute(&[NullPointerIsValid, NoImplicitFloat], Semantic),
        attribute(&[PresplitCoroutine, CoroOnlyDestroyWhenComplete, CoroElideSafe], Semantic),
        attribute(&[UwTable], Hint).with_argument(Argument::Optional),
        attribute(
            &[AlwaysInline, NoInline, InlineHint, Cold, Hot, NonLazyBind, NoProfile, SkipProfile],
            Hint,
        ),
        attribute(&[OptNone, OptSize, MinSize, OptDebug, OptForFuzzing], Hint),
        attribute(&[Ssp, SspStrong, SspReq, SafeStack, ShadowCallStack, SpeculativeLoadHardening], Hint),
        attribute(&[SanitizeAddress, SanitizeMemory, SanitizeThread, SanitizeHwAddress, SanitizeType], Hint),
        attribute(&[SanitizeNumericalStability, SanitizeRealtime, SanitizeRealtimeBlocking], Hint),
        attribute(&[SanitizeAllocToken, NoSanitizeBounds, NoSanitizeCoverage], Hint),
        attribute(&[DisableSanitizerInstrumentation], Hint),
        row(&[SanitizeMemtag], Kind::Attribute, Hint, CALLABLE | VARIABLE),
        // Any string may be an attribute. These are the ones that change what a program may do.
        attribute(&[DenormalFpMath, DenormalFpMathF32], Nondeterministic).with_argument(Argument::Optional),
        attribute(&[AllocFamily, AllocVariantZeroed], Constraint).with_argument(Argument::Optional),
        attribute(&[Thunk, NoBuiltins, TargetCpu, TargetFeatures], Semantic)
            .with_argument(Argument::Optional),
    ]
}

fn list_metadata() -> Vec<RowGroup> {
    let anywhere = |attributes, class| {
        row(attributes, Kind::Metadata, class, Sites::INSTRUCTION | SYMBOL)
            .with_argument(Argument::Text)
            .with_position(SyntaxPosition::Attachment)
    };
    let on = |attributes, class, opcodes| anywhere(attributes, class).for_opcodes(opcodes);
    vec![
        on(&[MdRange], Poison, &[Load, Call, Invoke]).for_types(Types::Integers),
        on(&[MdNonNull, MdAlign], Poison, &[Load]).for_types(Types::Pointer),
        on(&[MdDereferenceable, MdDereferenceableOrNull], Undefined, &[Load, IntToPtr])
            .for_types(Types::Pointer),
        on(&[MdNoFree], Undefined, &[IntToPtr]).for_types(Types::Pointer),
        on(&[MdTbaa], Undefined, &[Load, Store, CmpXchg, AtomicRmw, VaArg, Call]),
        on(&[MdNoAliasAddrSpace], Undefined, &[Load, Store, CmpXchg, AtomicRmw, Call]),
        on(&[MdInvariantGroup], Undefined, &[Load, Store]),
        on(&[MdCaptures], Undefined, &[Store]),
        anywhere(&[MdNoUndef, MdInvariantLoad, MdTbaaStruct, MdCallees, MdAbsoluteSymbol], Undefined),
        anywhere(&[MdAliasScope, MdNoAlias, MdLlvmAccessGroup, MdLlvmMemParallelLoopAccess], Undefined)
            .function_local(),
        anywhere(&[MdFpMath], Nondeterministic).for_types(Types::Floats),
        anywhere(&[MdAssociated, MdExclude, MdType, MdVcallVisibility, MdKcfiType, MdFuncSanitize], Semantic),
        anywhere(&[MdImplicitRef, MdCoroOutsideFrame, MdLlvmPreserveAccessIndex], Semantic),
        on(&[MdMmra], Nondeterministic, &[Load, Store, CmpXchg, AtomicRmw, Fence, Call, Invoke, CallBr]),
        anywhere(&[MdLlvmLoop, MdDiAssignId], Hint).function_local(),
        on(&[MdMemProf, MdCallSite], Hint, CALLS).function_local(),
        on(&[MdCalleeType, MdAllocToken], Hint, CALLS),
        anywhere(
            &[MdDbg, MdProf, MdUnpredictable, MdNonTemporal, MdIrrLoop, MdMakeImplicit, MdAnnotation],
            Hint,
        ),
        anywhere(&[MdCallback, MdNoSanitize, MdPcSections, MdSectionPrefix, MdSrcLoc, MdHeapAllocSite], Hint),
        anywhere(&[MdStackProtector], Hint),
    ]
}

fn list_bundles() -> Vec<RowGroup> {
    let bundle = |attributes, class| {
        row(attributes, Kind::Bundle, class, Sites::CALL)
            .for_opcodes(CALLS)
            .with_position(SyntaxPosition::Syntax)
    };
    vec![
        bundle(&[Funclet, Preallocated, CfGuardTarget, PtrAuth, Kcfi], Abi),
        bundle(&[Deopt, GcTransition, GcLive, ClangArcAttachedcall, ConvergenceCtrl], Semantic),
        bundle(&[DeactivationSymbol], Semantic),
        // These are for `llvm.assume`, which also accepts the name of any attribute as a tag.
        bundle(
            &[Align, NonNull, Dereferenceable, DereferenceableOrNull, NoUndef, SeparateStorage],
            Undefined,
        ),
        bundle(&[Cold, Ignore], Hint),
    ]
}

/// Attributes whose rows differ only in their names.
struct RowGroup {
    attributes: &'static [Attribute],
    template: Annotation,
}

fn row(attributes: &'static [Attribute], kind: Kind, class: Class, sites: Sites) -> RowGroup {
    let template = Annotation {
        name: attributes[0].name(),
        attribute: attributes[0],
        kind,
        class,
        sites,
        opcodes: &[],
        types: Types::Any,
        argument: Argument::None,
        is_local: false,
        position: SyntaxPosition::Ordinary,
    };
    RowGroup { attributes, template }
}

impl RowGroup {
    fn for_opcodes(mut self, opcodes: &'static [Opcode]) -> RowGroup {
        self.template.opcodes = opcodes;
        self
    }

    fn for_types(mut self, types: Types) -> RowGroup {
        self.template.types = types;
        self
    }

    fn with_argument(mut self, argument: Argument) -> RowGroup {
        self.template.argument = argument;
        self
    }

    fn with_position(mut self, position: SyntaxPosition) -> RowGroup {
        self.template.position = position;
        self
    }

    fn function_local(mut self) -> RowGroup {
        self.template.is_local = true;
        self
    }
}
