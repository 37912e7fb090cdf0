//! Specifies how a comparison checks each attribute, flag, metadata kind and operand bundle.

use std::collections::{BTreeMap, BTreeSet};

use rewright_interp::llvm::Program;
use rewright_ir::llvm::semantics::annotations::{self, Annotation, Class, Kind, Sites};
use rewright_ir::llvm::semantics::iter_bundles;
use rewright_ir::llvm::semantics::{Attribute, is_reserved_name};
use rewright_ir::{Attr, AttrValue, Attrs, Effects, Slot, Sym};

use super::references::read_function;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum CheckPolicy {
    Enforced,
    /// A run in which BEFORE may violate it is not a counterexample. It is not checked in AFTER.
    Assumed,
    Unchecked,
    /// It does not affect any result.
    Ignored,
}

/// Returns how `row` is checked. The match is exhaustive, so that each new attribute needs a decision here.
#[rustfmt::skip]
fn get_check_policy(row: &Annotation) -> CheckPolicy {
    use Attribute::*;
    use CheckPolicy::{Assumed, Enforced, Ignored, Unchecked};
    let is_on_parameter = row.kind == Kind::Attribute && row.sites.contains(Sites::PARAMETER);
    match row.attribute {
        CallingConvention => Enforced,
        // Names whose treatment depends on the row.
        AddrSpace => if row.kind == Kind::Property { Unchecked } else { Enforced },
        AlignStack | InAlloca | Preallocated | SwiftError => if is_on_parameter { Enforced } else { Unchecked },
        // Flags and settings of instructions.
        Nuw | Nsw | Exact | Disjoint | Nneg | SameSign | InBounds | Nusw | Fast | Nnan | Ninf | Nsz | Arcp
        | Contract | Afn | Reassoc | Volatile | Tail | MustTail | NoTail | Cleanup | ToCaller
        | ForwardsVarargs | Metadata | Predicate | Operation | Bundles | Text | Align => Enforced,
        InRange | Atomic | Weak | Ordering | SyncScope | FailureOrdering => Unchecked,
        // Properties of symbols.
        Private | Internal | AvailableExternally | LinkOnce | LinkOnceOdr | External | Appending
        | ExternallyInitialized | Constant => Enforced,
        ExternWeak | WeakOdr | Common | DsoLocal | DsoPreemptable | Default | Hidden | Protected | DllImport
        | DllExport | ThreadLocal | UnnamedAddr | LocalUnnamedAddr | Ifunc | Section | Partition | CodeModel
        | NoSanitizeAddress | NoSanitizeHwAddress | SanitizeAddressDyninit | Comdat | Gc | Prefix | Prologue
        | Personality => Unchecked,
        // Attributes of parameters and results.
        ZeroExt | SignExt | NoExt | InReg | ByVal | ByRef | Sret | ElementType | Nest | SwiftSelf | SwiftAsync
        | ImmArg | NonNull | Range | NoFpClass | NoUndef | Dereferenceable | DereferenceableOrNull | NoAlias
        | Captures | Initializes | NoCapture | ReadNone | ReadOnly | WriteOnly | AllocPtr | DeadOnUnwind
        | DeadOnReturn | NoFree | Returned | AllocAlign => Enforced,
        Writable => Unchecked,
        // Attributes of functions and calls.
        Memory | AllocKind | AllocSize | ArgMemOnly | InaccessibleMemOnly | InaccessibleMemOrArgMemOnly
        | NoUnwind | NoReturn | WillReturn | NoRecurse | DenormalFpMath | DenormalFpMathF32
        | AllocFamily => Enforced,
        VscaleRange | MustProgress | NoCallback | NoSync | Speculatable | NoCreateUndefOrPoison
        | NoDivergenceSource | Naked | NoRedZone | NoCfCheck | FnRetThunkExtern | HybridPatchable | JumpTable
        | Builtin | NoBuiltin | Convergent | NoDuplicate | NoMerge | ReturnsTwice | StrictFp
        | NullPointerIsValid | NoImplicitFloat | PresplitCoroutine | CoroOnlyDestroyWhenComplete
        | CoroElideSafe | AllocVariantZeroed | Thunk | NoBuiltins | TargetCpu | TargetFeatures => Unchecked,
        UwTable | AlwaysInline | NoInline | InlineHint | Cold | Hot | NonLazyBind | NoProfile | SkipProfile
        | OptNone | OptSize | MinSize | OptDebug | OptForFuzzing | Ssp | SspStrong | SspReq | SafeStack
        | ShadowCallStack | SpeculativeLoadHardening | SanitizeAddress | SanitizeMemory | SanitizeThread
        | SanitizeHwAddress | SanitizeType | SanitizeNumericalStability | SanitizeRealtime
        | SanitizeRealtimeBlocking | SanitizeAllocToken | NoSanitizeBounds | NoSanitizeCoverage
        | DisableSanitizerInstrumentation | SanitizeMemtag => Ignored,
        // Metadata kinds.
        MdRange | MdNonNull | MdAlign | MdDereferenceable | MdDereferenceableOrNull | MdNoUndef => Enforced,
        MdTbaa | MdInvariantGroup | MdInvariantLoad | MdAliasScope | MdNoAlias => Assumed,
        MdNoFree | MdNoAliasAddrSpace | MdCaptures | MdTbaaStruct | MdCallees | MdAbsoluteSymbol
        | MdLlvmAccessGroup | MdLlvmMemParallelLoopAccess | MdFpMath | MdAssociated | MdExclude | MdType
        | MdVcallVisibility | MdKcfiType | MdFuncSanitize | MdImplicitRef | MdCoroOutsideFrame
        | MdLlvmPreserveAccessIndex | MdMmra => Unchecked,
        MdLlvmLoop | MdDiAssignId | MdMemProf | MdCallSite | MdCalleeType | MdAllocToken | MdDbg | MdProf
        | MdUnpredictable | MdNonTemporal | MdIrrLoop | MdMakeImplicit | MdAnnotation | MdCallback
        | MdNoSanitize | MdPcSections | MdSectionPrefix | MdSrcLoc | MdHeapAllocSite
        | MdStackProtector => Ignored,
        // Operand bundles.
        Funclet | SeparateStorage => Enforced,
        CfGuardTarget | PtrAuth | Kcfi | Deopt | GcTransition | GcLive | ClangArcAttachedcall
        | ConvergenceCtrl | DeactivationSymbol => Unchecked,
        Ignore => Ignored,
    }
}

/// Returns a Markdown table of how `verify` treats each flag, attribute, metadata kind and operand bundle.
pub fn format_annotation_table() -> String {
    let mut cells = BTreeMap::<_, Vec<String>>::new();
    for row in annotations::get_all_rows().iter().filter(|row| row.kind != Kind::Convention) {
        let site = match row.kind {
            Kind::Flag | Kind::Setting => "instructions",
            Kind::Attribute if row.sites.contains(Sites::PARAMETER) => "parameters and results",
            Kind::Attribute | Kind::Convention => "functions and calls",
            Kind::Property => "symbols",
            Kind::Metadata => "metadata",
            Kind::Bundle => "operand bundles",
        };
        let names = cells.entry((get_check_policy(row), site)).or_default();
        let name = format!("`{}`", row.name);
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let mut table = String::from(
        "| treatment | of | annotations |\n|---|---|---|\n| enforced | conventions | All of them. |\n",
    );
    for ((treatment, site), names) in cells {
        let treatment = ["enforced", "assumed", "unchecked", "ignored"][treatment as usize];
        table += &format!("| {treatment} | {site} | {} |\n", names.join(", "));
    }
    table
}

/// Returns a sentence that names the unchecked annotations which changed on or in `symbols`. Dropping an
/// assumption is always a refinement, but dropping a semantic or ABI annotation is not.
pub(super) fn describe_unchecked_changes(programs: &[Program; 2], symbols: &[Sym]) -> Option<String> {
    let mut names = BTreeSet::new();
    // LLVM gives an intrinsic its own attributes, whatever its declaration says.
    let is_relevant = |&&name: &&Sym| {
        let symbol = programs[1].module.symbol(name);
        symbol.is_some_and(|symbol| symbol.defined || !is_reserved_name(name))
    };
    for &symbol in symbols.iter().filter(is_relevant) {
        let [old, new] = programs.each_ref().map(|program| collect_unchecked_annotations(program, symbol));
        let dropped = old.difference(&new).filter(|&&(_, _, is_needed)| is_needed);
        names.extend(new.difference(&old).chain(dropped).map(|&(name, ..)| name));
    }
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    (!names.is_empty()).then(|| format!("AFTER changes what no run can check: {}", names.join(", ")))
}

/// Returns each annotation of `symbol` that is not enforced, as its name, its value and whether it must be
/// preserved.
fn collect_unchecked_annotations(
    program: &Program,
    symbol: Sym,
) -> BTreeSet<(&'static str, &'static str, bool)> {
    let mut found = BTreeSet::new();
    let mut add = |row: Option<&Annotation>, value| {
        if let Some(row) = row
            && matches!(get_check_policy(row), CheckPolicy::Assumed | CheckPolicy::Unchecked)
        {
            found.insert((row.name, value, matches!(row.class, Class::Semantic | Class::Abi)));
        }
    };
    let mut add_all = |attrs: Attrs, whole_sites: Sites| {
        for attr in attrs.list() {
            let row = annotations::find_row(
                attr.key,
                if attr.slot == Slot::Whole { whole_sites } else { Sites::PARAMETER | Sites::RESULT },
            );
            let value = match attr.value {
                AttrValue::Word(value) if row.is_some_and(|row| row.kind != Kind::Metadata) => value.as_str(),
                _ => "",
            };
            add(row, value);
        }
        for (tag, _) in iter_bundles(attrs) {
            add(annotations::find_bundle_row(tag), "");
        }
    };
    add_all(program.get_attributes(symbol), Sites::FUNCTION | Sites::VARIABLE);
    let mut on_intrinsics = Vec::new();
    if let Some(function) = read_function(program, symbol) {
        for data in function.insts().map(|inst| &function[inst]) {
            if data.callee().is_some_and(is_reserved_name) {
                let attrs = program.expand_attributes(data.attrs).list();
                on_intrinsics
                    .extend(attrs.iter().filter_map(find_unchecked_on_intrinsic).map(Attribute::name));
            }
            add_all(
                program.expand_attributes(data.attrs),
                if data.is(Effects::CALL) { Sites::INSTRUCTION | Sites::CALL } else { Sites::INSTRUCTION },
            );
        }
    }
    found.extend(on_intrinsics.into_iter().map(|name| (name, "on an intrinsic", false)));
    found
}

/// Returns the attribute of `attr` if it is enforced for bodies and stubs, but not for the interpreter's model
/// of an intrinsic.
fn find_unchecked_on_intrinsic(attr: &Attr) -> Option<Attribute> {
    use Attribute::*;
    let attribute = attr.attribute()?;
    let is_unchecked = matches!(attribute, Memory | ReadNone | ReadOnly | WriteOnly)
        || matches!(attribute, ArgMemOnly | InaccessibleMemOnly | InaccessibleMemOrArgMemOnly)
        || matches!(attribute, NoAlias | Captures | Initializes);
    // On a whole call, they are all forms of `memory`.
    is_unchecked.then_some(if attr.slot == Slot::Whole { Memory } else { attribute })
}
