//! The effects that one call of a function without a body may have: all that the attributes of the callee,
//! the call site and the active functions allow.

use std::cell::RefCell;
use std::rc::Rc;

use rewright_interp::llvm::{AllocationKind, Call, Callee, Reg, Tag};
use rewright_ir::llvm::semantics::{
    Access, Attribute, FunctionAttributes, LibraryFunction, MemoryLocation, get_abi_attributes,
};
use rewright_ir::{Attrs, Slot, Sym};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::llvm::Run;

/// Information about callees that all runs share.
#[derive(Default)]
pub(crate) struct Callees {
    /// The callees whose calls are not events.
    pub ignored: FxHashSet<Tag>,
    /// A cache, keyed by the call site's attributes, the declaration's attributes and the argument count.
    attributes: RefCell<FxHashMap<(Attrs, Attrs, usize), Rc<CallAttributes>>>,
}

pub(crate) struct CallAttributes {
    pub attrs: Attrs,
    pub decoded: FunctionAttributes,
    /// The ABI attributes of each argument, then those of the result.
    abi_attributes: Vec<Vec<Attribute>>,
}

pub(crate) struct CallEffects {
    pub attributes: Rc<CallAttributes>,
    /// The allowed access to memory that the program can reach and does not pass, and to inaccessible memory.
    pub other: Access,
    pub inaccessible: Access,
    /// One for each register of the arguments.
    pub uses: Vec<ArgumentUse>,
    pub must_return: bool,
    pub may_throw: bool,
    pub declared: DeclaredEffects,
    convention: Option<Sym>,
}

/// What the attributes of a call and its callee allow, regardless of the running functions.
pub(crate) struct DeclaredEffects {
    /// One for each register of the arguments.
    pub reads_arguments: SmallVec<[bool; 8]>,
    pub reads_other: bool,
    pub may_write: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct ArgumentUse {
    pub access: Access,
    pub is_captured: bool,
    pub may_be_returned: bool,
    /// An integer may contain an address too, but cannot have pointer attributes.
    is_pointer: bool,
}

impl CallEffects {
    /// A pure call may be removed, merged or moved, so it is not an event.
    pub fn is_pure(&self) -> bool {
        let all =
            self.uses.iter().fold(self.other | self.inaccessible, |all, parameter| all | parameter.access);
        !all.contains(Access::WRITE) && self.attributes.decoded.may_return
    }

    /// Whether a pass may remove the call when nothing reads what it writes.
    pub fn is_removable(&self) -> bool {
        self.must_return && !self.may_throw && !(self.other | self.inaccessible).contains(Access::WRITE)
    }

    /// Describes how `after`, the same call in AFTER, excludes an effect that BEFORE allows or has another
    /// ABI.
    pub fn find_conflict(&self, after: &CallEffects) -> Option<&'static str> {
        let uses = || self.uses.iter().zip(&after.uses).filter(|(_, new)| new.is_pointer);
        if self.convention.zip(after.convention).is_some_and(|(old, new)| old != new)
            || self.attributes.abi_attributes != after.attributes.abi_attributes
        {
            Some("passes its arguments in another way")
        } else if !after.other.contains(self.other) || !after.inaccessible.contains(self.inaccessible) {
            Some("assumes that it does not access memory that it may access")
        } else if uses().any(|(old, new)| !new.access.contains(old.access)) {
            Some("assumes that it does not read or write through an argument, which it may")
        } else {
            uses()
                .any(|(old, new)| old.is_captured && !new.is_captured)
                .then_some("assumes that it keeps no copy of an argument, which it may")
        }
    }
}

impl Run<'_, '_> {
    pub(crate) fn get_call_attributes(&self, call: &Call) -> Rc<CallAttributes> {
        let declared = match self.image().globals.get(call.callee as usize) {
            Some(global) if !matches!(call.site.callee, Callee::Direct(_)) || call.site.is_wrapped => {
                self.program().get_attributes(global.name)
            }
            _ => Attrs::EMPTY,
        };
        let count = call.site.arguments.len();
        let mut cache = self.0.environment().callees.attributes.borrow_mut();
        let attributes = cache.entry((call.site.attrs, declared, count)).or_insert_with(|| {
            let attrs = Attrs::new(&[call.site.attrs.list(), declared.list()].concat());
            let slots = (0..count as u32).map(Slot::Operand).chain([Slot::Result]);
            Rc::new(CallAttributes {
                attrs,
                decoded: FunctionAttributes::decode(attrs, count),
                abi_attributes: slots.map(|slot| get_abi_attributes(attrs, slot)).collect(),
            })
        });
        attributes.clone()
    }

    /// Returns whether the library's guarantees for `function`, including that it captures no argument, apply to a
    /// call of the symbol `name` with the attributes `attrs`. Otherwise it may be another function of that name.
    fn has_library_semantics(&self, function: LibraryFunction, name: Sym, attrs: Attrs) -> bool {
        let Some(symbol) = self.program().module.symbol(name) else { return false };
        if !function.captures_no_argument() || !function.signature().matches_parameters(symbol.ty) {
            return false;
        }
        let caller = self.program().get_attributes(self.get_current_code().name);
        let is_disabled = attrs.has(Attribute::NoBuiltin)
            || caller.has(Attribute::NoBuiltins)
            || caller.has(Sym::new(&format!("\"no-builtin-{name}\"")));
        !is_disabled || attrs.has(Attribute::Builtin)
    }

    pub(crate) fn compute_call_effects(&self, call: &Call, attributes: Rc<CallAttributes>) -> CallEffects {
        let decoded = &attributes.decoded;
        let mut uses = Vec::new();
        let name = self.image().globals.get(call.callee as usize).map_or(Sym::EMPTY, |callee| callee.name);
        let library = LibraryFunction::from_symbol(name.as_str());
        let only_reads = library.is_some_and(LibraryFunction::only_reads_arguments);
        let library =
            library.filter(|&function| self.has_library_semantics(function, name, attributes.attrs));
        let declared_other = decoded.memory.get_access(MemoryLocation::Other)
            | decoded.memory.get_access(MemoryLocation::Inaccessible);
        let mut declared = DeclaredEffects {
            reads_arguments: SmallVec::new(),
            reads_other: !declared_other.is_empty(),
            may_write: declared_other.contains(Access::WRITE),
        };
        for (index, (argument, parameter)) in call.site.arguments.iter().zip(&decoded.parameters).enumerate()
        {
            uses.extend(call.get_registers(index).iter().map(|&value| {
                // A label's address points to no object.
                let value = if self.is_label_address(Reg { tag: self.get_underlying_tag(value.tag), ..value })
                {
                    Reg { tag: 0, ..value }
                } else {
                    value
                };
                let allocation = self.get_allocation(self.get_underlying_tag(value.tag));
                let max_access =
                    if only_reads || allocation.is_constant || allocation.kind == AllocationKind::Function {
                        Access::READ
                    } else {
                        Access::all()
                    };
                let declared_access = match value.tag {
                    0 => Access::empty(),
                    _ if argument.byval_layout.is_some() => Access::READ,
                    _ => max_access & parameter.access & decoded.memory.get_access(MemoryLocation::Arguments),
                };
                declared.reads_arguments.push(declared_access.contains(Access::READ));
                declared.may_write |= declared_access.contains(Access::WRITE);
                let access = declared_access & self.get_allowed_access(value);
                let is_pointer = argument.has_pointers;
                match value.tag {
                    0 => ArgumentUse {
                        access: Access::empty(),
                        is_captured: false,
                        may_be_returned: false,
                        is_pointer,
                    },
                    _ if argument.byval_layout.is_some() => ArgumentUse {
                        access: Access::READ,
                        is_captured: false,
                        may_be_returned: false,
                        is_pointer,
                    },
                    _ => ArgumentUse {
                        access,
                        is_captured: !only_reads
                            && library.is_none()
                            && !parameter.captured_access.is_empty()
                            && self.may_capture(value),
                        may_be_returned: parameter.returned_access.is_all()
                            && library.is_none_or(|library| library.returns_first_argument() && index == 0),
                        is_pointer,
                    },
                }
            }));
        }
        let [other, inaccessible] = [MemoryLocation::Other, MemoryLocation::Inaccessible]
            .map(|area| decoded.memory.get_access(area) & self.get_allowed_location_access(area));
        let always_returns = library.is_some_and(LibraryFunction::always_returns);
        let must_return = decoded.must_return || always_returns || self.must_return();
        let may_throw = call.site.is_wrapped || !attributes.attrs.has(Attribute::NoUnwind) && !always_returns;
        // A wrapper's convention is not that of its callee.
        let convention = (!call.site.is_wrapped).then_some(call.site.convention);
        CallEffects { attributes, other, inaccessible, uses, must_return, may_throw, declared, convention }
    }
}
