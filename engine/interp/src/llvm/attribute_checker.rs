//! Enforces the attributes of running functions and their pointer parameters: `memory`, `noalias`, `captures`,
//! `readonly`, `initializes` and others.
//!
//! A pointer parameter with attributes gets a tag of its own, a *view* of its allocation. Every pointer that is
//! based on the parameter carries that tag, also through memory, and each access through a view takes the slow
//! path, which is checked here. The checks have a budget, after which the run continues without them.

pub(super) mod calls;
pub(super) mod values;

use std::cell::Cell;
use std::rc::Rc;

use rewright_ir::llvm::semantics::{Access, FunctionAttributes, MemoryLocation, ParameterAttributes};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::attribute_checker::calls::{NORETURN_RETURNS, check_returned_argument};
use crate::llvm::bytecode::Argument;
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, UbKind, undefined};
use crate::llvm::memory::allocation::{self, Allocation, AllocationKind, Liveness};
use crate::llvm::value::{Reg, Tag};

/// The approximate number of bytes that are checked in one run. Each checked frame costs `CHECKED_FRAME_COST`.
const MAX_CHECKED_BYTES: u64 = 2_000_000;
const CHECKED_FRAME_COST: u64 = 200;

#[derive(Default)]
pub struct AttributeChecker {
    /// The frames with attributes to enforce, the innermost last.
    active: Vec<CheckedFrame>,
    views: Vec<View>,
    /// Whether accesses that are not through a view must be checked too.
    pub checks_all_accesses: bool,
    /// Whether all checks are disabled.
    pub is_disabled: bool,
    /// Whether the environment has seen a pointer that was captured in violation of `captures`.
    pub has_captured_pointer: Cell<bool>,
    /// Whether `captures` applied to a pointer without an allocation, such as null, which no view can track.
    pub has_untracked_pointer: bool,
    budget_used: u64,
}

impl AttributeChecker {
    pub fn new(is_disabled: bool) -> AttributeChecker {
        AttributeChecker { is_disabled, ..AttributeChecker::default() }
    }

    /// Ends all checks of frames that are left without returning or unwinding, as by `exit`.
    pub(super) fn clear_active_frames(&mut self) {
        self.active.clear();
        self.checks_all_accesses = false;
    }
}

struct CheckedFrame {
    attributes: Rc<FunctionAttributes>,
    /// The depth of the call stack, including this frame.
    depth: usize,
    /// Allocations with a greater serial number were made during this call.
    serial: u64,
    views: std::ops::Range<usize>,
    /// The bytes that the call has written in memory that it may not otherwise read.
    written: FxHashSet<(Tag, u64)>,
    returned: Option<Reg>,
}

struct View {
    parent: Tag,
    root: Tag,
    attributes: Rc<FunctionAttributes>,
    param: usize,
    is_active: bool,
    /// The offset in the allocation that the parameter points to.
    origin: u64,
    /// Maps an offset to how that byte has been accessed: first through the view, then through other pointers.
    accesses: FxHashMap<u64, [Access; 2]>,
    /// Whether a function without a body may have written through the view.
    was_passed_to_stub: bool,
}

impl View {
    fn get_parameter_attributes(&self) -> &ParameterAttributes {
        &self.attributes.parameters[self.param]
    }
}

/// How a frame ends.
pub enum Exit<'v> {
    Returns(&'v mut [Reg]),
    Unwinds,
}

impl Machine<'_, '_> {
    /// Returns the allocation that `tag` refers to. It differs from `tag` only for a view.
    #[inline]
    pub fn get_underlying_tag(&self, tag: Tag) -> Tag {
        match self.memory.allocations[tag as usize].kind {
            AllocationKind::View(index) => self.checker.views[index as usize].root,
            _ => tag,
        }
    }

    /// Returns the indices of the views that a pointer with `tag` is based on, the newest first.
    fn iter_views(&self, tag: Tag) -> impl Iterator<Item = usize> {
        let view = |tag: Tag| {
            if let AllocationKind::View(index) = self.memory.allocations[tag as usize].kind {
                Some(index as usize)
            } else {
                None
            }
        };
        let innermost = if self.checker.is_disabled { None } else { view(tag) };
        std::iter::successors(innermost, move |&index| view(self.checker.views[index].parent))
    }

    fn charge_budget(&mut self, cost: u64) -> bool {
        self.checker.budget_used = self.checker.budget_used.saturating_add(cost);
        if self.checker.budget_used > MAX_CHECKED_BYTES {
            self.checker.is_disabled = true;
            self.checker.clear_active_frames();
        }
        !self.checker.is_disabled
    }

    /// Starts to enforce `attributes` on the frame at `depth`. `values` are the consecutive registers of `params`.
    pub(super) fn push_checked_frame(
        &mut self,
        attributes: &Rc<FunctionAttributes>,
        depth: usize,
        params: &[Argument],
        values: &mut [Reg],
    ) -> Exec<()> {
        if !self.charge_budget(CHECKED_FRAME_COST) {
            return Ok(());
        }
        let first = self.checker.views.len();
        let mut at = 0;
        let mut returned = None;
        let separates_arguments = attributes.memory.get_access(MemoryLocation::Arguments)
            != attributes.memory.get_access(MemoryLocation::Other);
        for (param, (argument, parameter)) in params.iter().zip(&attributes.parameters).enumerate() {
            for value in values.iter_mut().skip(at).take(argument.count as usize) {
                if returned.is_none() && attributes.returned_parameter == Some(param) {
                    returned = Some(*value);
                }
                let root = if argument.has_pointers { self.resolve_pointer(*value).tag } else { 0 };
                self.checker.has_untracked_pointer |=
                    root == 0 && value.undef == 0 && parameter.captured_access.is_empty();
                if root != 0
                    && value.undef == 0
                    && (separates_arguments || *parameter != ParameterAttributes::UNCONSTRAINED)
                {
                    self.materialize_object(root)?;
                    let Allocation { base, size, .. } = self.memory.allocations[root as usize];
                    let kind = AllocationKind::View(self.checker.views.len() as u32);
                    self.checker.views.push(View {
                        parent: if value.tag == 0 { root } else { value.tag },
                        root,
                        attributes: attributes.clone(),
                        param,
                        is_active: true,
                        origin: value.bits.wrapping_sub(base),
                        accesses: FxHashMap::default(),
                        was_passed_to_stub: false,
                    });
                    value.tag = self.memory.allocations.len() as Tag;
                    self.memory.allocations.push(Allocation {
                        base,
                        size,
                        kind,
                        state: Liveness::Live,
                        ..Allocation::default()
                    });
                }
            }
            at += argument.count as usize;
        }
        let views = first..self.checker.views.len();
        let serial = self.memory.serial;
        self.checker.active.push(CheckedFrame {
            attributes: attributes.clone(),
            depth,
            serial,
            views,
            written: FxHashSet::default(),
            returned,
        });
        self.update_checks_all_accesses();
        Ok(())
    }

    fn update_checks_all_accesses(&mut self) {
        let AttributeChecker { active, views, checks_all_accesses: is_watching, .. } = &mut self.checker;
        *is_watching = active.iter().rev().any(|frame| {
            !frame.attributes.memory.get_access(MemoryLocation::Other).is_all()
                || views[frame.views.clone()].iter().any(|view| view.get_parameter_attributes().is_noalias)
        });
    }

    /// Ends the checks of the innermost frame.
    #[inline]
    pub(super) fn pop_checked_frames(&mut self, exit: Exit) -> Exec<()> {
        if self.checker.active.is_empty() { Ok(()) } else { self.pop_checked_frames_slow(exit) }
    }

    fn pop_checked_frames_slow(&mut self, mut exit: Exit) -> Exec<()> {
        let depth = self.frames.len();
        while let Some(frame) = self.checker.active.pop_if(|frame| frame.depth >= depth) {
            if let Exit::Returns(values) = &mut exit {
                if !frame.attributes.may_return {
                    return undefined(UbKind::AttributeViolation, NORETURN_RETURNS);
                }
                if let (Some(argument), Some(result)) = (frame.returned, values.first()) {
                    check_returned_argument(argument, *result)?;
                }
                for value in values.iter_mut() {
                    let own = self.iter_views(value.tag).find(|index| frame.views.contains(index));
                    let view = own.map(|index| &self.checker.views[index]);
                    if let Some(view) = view.filter(|view| {
                        view.get_parameter_attributes().returned_access.is_all()
                            || view.get_parameter_attributes().returned_access
                                != view.get_parameter_attributes().captured_access
                    }) {
                        value.tag = view.parent;
                    }
                }
            }
            for index in frame.views {
                self.close_view(index, matches!(exit, Exit::Returns(_)));
            }
        }
        self.update_checks_all_accesses();
        Ok(())
    }

    /// Deactivates the view `index`. Bytes that are dead, or that `initializes` covers but were not written, become
    /// undef.
    fn close_view(&mut self, index: usize, returns: bool) {
        let view = &mut self.checker.views[index];
        view.is_active = false;
        let accesses = std::mem::take(&mut view.accesses);
        let parameter = view.get_parameter_attributes();
        let root = view.root;
        let is_written =
            |offset: &u64| accesses.get(offset).is_some_and(|[own, _]| own.contains(Access::WRITE));
        let is_dead = if returns { parameter.is_dead_on_return } else { parameter.is_dead_on_unwind };
        let initialized = if returns && !view.was_passed_to_stub { &parameter.initializes[..] } else { &[] };
        let skipped = initialized
            .iter()
            .flat_map(|range| range.clone().take(1 << 16))
            .map(|at| view.origin.wrapping_add_signed(at));
        let undefined_offsets: Vec<u64> = accesses
            .keys()
            .copied()
            .filter(|at| is_dead && is_written(at))
            .chain(skipped.filter(|at| !is_written(at)))
            .collect();
        for offset in undefined_offsets {
            let pointer =
                Reg::pointer(root, self.memory.allocations[root as usize].base.wrapping_add(offset));
            _ = self.without_checks(|m| m.store(pointer, 1, 0, Reg::undef(8)));
        }
    }

    /// Runs `access` without attribute checks, on behalf of the environment. Its pointers must not be views.
    pub fn without_checks<T>(&mut self, access: impl FnOnce(&mut Self) -> T) -> T {
        let was_watching = std::mem::replace(&mut self.checker.checks_all_accesses, false);
        let result = access(self);
        self.checker.checks_all_accesses = was_watching;
        result
    }

    /// Returns the access that each active attribute allows through `tag`, with the attribute's name. For `memory`,
    /// the third element is the index of the checked frame.
    fn iter_access_limits(&self, tag: Tag) -> impl Iterator<Item = (Access, &'static str, Option<usize>)> {
        let allocation = &self.memory.allocations[self.get_underlying_tag(tag) as usize];
        let of_views = self.iter_views(tag).map(|index| match &self.checker.views[index] {
            view if !view.is_active => (view.get_parameter_attributes().captured_access, "`captures`", None),
            view if view.get_parameter_attributes().access.is_empty() => {
                (Access::empty(), "`readnone`", None)
            }
            view if view.get_parameter_attributes().access == Access::READ => {
                (Access::READ, "`readonly`", None)
            }
            view => (view.get_parameter_attributes().access, "`writeonly`", None),
        });
        let is_exempt = allocation.is_constant || allocation.kind == AllocationKind::Library;
        let frames = self
            .checker
            .active
            .iter()
            .enumerate()
            .filter(move |(_, frame)| !is_exempt && allocation.serial <= frame.serial);
        of_views.chain(frames.map(move |(number, frame)| {
            let is_argument = self.iter_views(tag).any(|index| frame.views.contains(&index));
            (
                frame.attributes.memory.get_access(if is_argument {
                    MemoryLocation::Arguments
                } else {
                    MemoryLocation::Other
                }),
                "`memory`",
                Some(number),
            )
        }))
    }

    /// Checks and records an access that is in bounds. Returns the name of the attribute that it violates, if any.
    pub(super) fn check_access(
        &mut self,
        tag: Tag,
        offset: u64,
        size: u64,
        access: Access,
    ) -> Option<&'static str> {
        if !self.charge_budget(size + self.checker.active.len() as u64) {
            return None;
        }
        let root = self.get_underlying_tag(tag);
        let bytes = offset..offset + size;
        let limits: smallvec::SmallVec<[_; 4]> =
            self.iter_access_limits(tag).filter(|(allowed, ..)| !allowed.is_all()).collect();
        for (allowed, attribute, frame) in limits {
            // A function that may only write memory may still read back what it has written.
            match frame.map(|number| &mut self.checker.active[number].written) {
                Some(written) if allowed == Access::WRITE && access == Access::WRITE => {
                    written.extend(bytes.clone().map(|at| (root, at)))
                }
                Some(written)
                    if bytes.clone().all(|at| written.contains(&(root, at))) && access == Access::READ => {}
                None if allowed == Access::WRITE => {}
                _ if allowed.contains(access) => {}
                _ => return Some(attribute),
            }
        }
        let own: smallvec::SmallVec<[usize; 4]> = self.iter_views(tag).collect();
        for index in self.checker.active.iter().flat_map(|frame| frame.views.clone()) {
            let view = &mut self.checker.views[index];
            let is_own = own.contains(&index);
            let parameter = &view.attributes.parameters[view.param];
            let records_accesses = parameter.is_dead_on_unwind
                || parameter.access == Access::WRITE
                || !parameter.initializes.is_empty();
            if view.root != root || !(parameter.is_noalias || is_own && records_accesses) {
                continue;
            }
            for at in bytes.clone() {
                let accesses = view.accesses.entry(at).or_insert([Access::empty(); 2]);
                accesses[usize::from(!is_own)] |= access;
                let [through, otherwise] = *accesses;
                if parameter.is_noalias
                    && !through.is_empty()
                    && !otherwise.is_empty()
                    && (through | otherwise).contains(Access::WRITE)
                {
                    return Some("`noalias`");
                }
                if is_own && through == Access::READ && !view.was_passed_to_stub {
                    if parameter.access == Access::WRITE {
                        return Some("`writeonly`");
                    }
                    if parameter
                        .initializes
                        .iter()
                        .any(|range| range.contains(&(at.wrapping_sub(view.origin) as i64)))
                    {
                        return Some("`initializes`");
                    }
                }
            }
        }
        None
    }

    pub(super) fn may_free(&self, tag: Tag) -> bool {
        let serial = self.memory.allocations[self.get_underlying_tag(tag) as usize].serial;
        self.iter_views(tag)
            .map(|index| &self.checker.views[index])
            .all(|view| !view.is_active || view.get_parameter_attributes().may_free)
            && self.checker.active.iter().all(|frame| frame.attributes.may_free || serial > frame.serial)
    }

    /// Returns the access that the running functions allow a callee through `pointer`.
    pub fn get_allowed_access(&self, pointer: Reg) -> Access {
        self.iter_access_limits(pointer.tag).fold(Access::all(), |all, (allowed, ..)| all & allowed)
    }

    /// Returns the access to `location` that the running functions allow a callee.
    pub fn get_allowed_location_access(&self, location: MemoryLocation) -> Access {
        self.checker
            .active
            .iter()
            .fold(Access::all(), |all, frame| all & frame.attributes.memory.get_access(location))
    }

    /// Returns whether the running functions allow a callee to capture `pointer`.
    pub fn may_capture(&self, pointer: Reg) -> bool {
        self.iter_views(pointer.tag)
            .all(|index| !self.checker.views[index].get_parameter_attributes().captured_access.is_empty())
    }

    pub fn must_return(&self) -> bool {
        self.checker.active.iter().any(|frame| frame.attributes.must_return)
    }

    /// Returns the allocations of the active `noalias` parameters, which no other pointer may access.
    pub fn iter_noalias_allocations(&self) -> impl Iterator<Item = Tag> {
        let views = self.checker.active.iter().flat_map(|frame| &self.checker.views[frame.views.clone()]);
        views.filter(|view| view.get_parameter_attributes().is_noalias).map(|view| view.root)
    }

    /// Records that a function without a body may have written anything through `pointer`.
    pub fn mark_written_by_stub(&mut self, pointer: Reg) {
        for index in self.iter_views(pointer.tag).collect::<Vec<_>>() {
            self.checker.views[index].was_passed_to_stub = true;
        }
    }

    /// Returns `value` as the environment sees it: without views, and poison if it was captured in violation of
    /// `captures`.
    pub fn to_external_value(&self, value: Reg) -> Reg {
        let has_expired = |index: usize| {
            !self.checker.views[index].is_active
                && self.checker.views[index].get_parameter_attributes().captured_access.is_empty()
        };
        if self.iter_views(value.tag).any(has_expired) {
            self.checker.has_captured_pointer.set(true);
            Reg::POISON
        } else {
            Reg { tag: self.get_underlying_tag(value.tag), ..value }
        }
    }

    /// Applies [`Self::to_external_value`] to the pointers in `word`.
    pub fn to_external_word(&self, mut word: allocation::Word) -> allocation::Word {
        for half in 0..2 {
            if word.tags[half] != 0 {
                let seen = self.to_external_value(Reg::pointer(word.tags[half], 0));
                word.tags[half] = seen.tag;
                word.undef |= (seen.undef & u64::from(u32::MAX)) << (32 * half);
            }
        }
        word
    }
}
