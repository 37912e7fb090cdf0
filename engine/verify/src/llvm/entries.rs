//! Selects the entry functions, so that every change is either run or reported as unchecked.
//!
//! A pass that sees all callers of an internal function may change its behaviour on other arguments. Such a
//! function is therefore run through its callers, and a difference in a direct call of it is not a
//! counterexample.

use rewright_interp::llvm::Program;
use rewright_ir::llvm::semantics::{IntrinsicGlobal, is_reserved_name};
use rewright_ir::{Sym, SymbolKind};
use rustc_hash::FxHashSet;

use super::changes;
use super::globals::{GlobalInfo, is_discardable};
use super::references::{References, find_reachable, is_exported};
use crate::{CompareOptions, Error};

#[derive(Default)]
pub(super) struct EntryPlan {
    /// Functions, aliases, and variables whose initialisers are to be compared.
    pub entries: Vec<Sym>,
    /// The entries that may have been specialised for their callers, and those among them that have no
    /// callers.
    pub internal: FxHashSet<Sym>,
    pub dead: FxHashSet<Sym>,
    /// The changed symbols that are not entries, and that some run must therefore reach.
    pub must_reach: Vec<Sym>,
    /// All changed definitions that are not entries.
    pub indirect: Vec<Sym>,
    pub unchecked: Vec<(Sym, String)>,
    /// The symbols that changed or were requested, and descriptions of the changes outside any symbol.
    pub changed: Vec<Sym>,
    pub notes: Vec<String>,
    /// BEFORE's reference graph.
    pub references: References,
}

impl EntryPlan {
    pub fn new(
        programs: &[Program; 2],
        globals: &[GlobalInfo],
        options: &CompareOptions,
    ) -> Result<EntryPlan, Error> {
        let mut plan =
            EntryPlan { references: References::from_program(&programs[0]), ..EntryPlan::default() };
        let is_ignored = |name: &Sym| options.is_call_ignored(name.as_str());
        let mut ignored = Vec::new();
        if options.functions.is_empty() {
            let (skipped, changed): (Vec<Sym>, Vec<Sym>) =
                changes::find_changed_symbols(programs).into_iter().partition(is_ignored);
            ignored = skipped;
            plan.select_entries(programs, globals, &changed);
            plan.notes = changes::describe_module_changes(programs);
            plan.changed = changed;
        } else {
            plan.entries = options
                .functions
                .iter()
                .map(|name| resolve_defined_symbol(&programs[0], name))
                .collect::<Result<_, _>>()?;
            plan.changed = plan.entries.clone();
        }
        let has_body = |name: &Sym| programs[0].bodies.contains_key(name);
        ignored.extend(plan.entries.extract_if(.., |name| is_ignored(name) && has_body(name)));
        let mut seen = FxHashSet::default();
        ignored.retain(|name| has_body(name) && seen.insert(*name));
        plan.unchecked
            .extend(ignored.into_iter().map(|name| (name, "it is ignored, by `--ignore-calls`".into())));
        Ok(plan)
    }

    fn select_entries(&mut self, programs: &[Program; 2], globals: &[GlobalInfo], changed: &[Sym]) {
        let [before, after] = programs;
        let references = &self.references;
        let has_body = |name: &Sym| before.bodies.contains_key(name);
        let is_public = |name: Sym| is_exported(before, name) && !is_withdrawn(programs, name);
        // A change to a symbol that is observable only through its users propagates to them.
        let affected = find_reachable(changed.iter().copied(), |name| {
            if has_body(&name) && is_public(name) { &[] } else { references.get_users(name) }
        });
        let data = changed.iter().filter(|name| !has_body(name) && after.module.symbol(**name).is_some());
        let touched: FxHashSet<Sym> =
            changed.iter().chain(data.flat_map(|&name| references.get_users(name))).copied().collect();
        let (affected, main): (FxHashSet<Sym>, _) = (affected.into_iter().collect(), before.find_main());
        let after_references = References::from_program(after);
        let exports = after.module.symbol_names().into_iter().filter(|&name| is_exported(after, name));
        let live: FxHashSet<Sym> =
            find_reachable(exports, |name| after_references.get_uses(name)).into_iter().collect();
        let mut internal = Vec::new();
        self.entries.extend(main);
        for name in before
            .module
            .symbol_names()
            .into_iter()
            .filter(|name| affected.contains(name) && Some(*name) != main)
        {
            let (Some(old), new) = (before.module.symbol(name), after.module.symbol(name)) else { continue };
            let is_new_value = new.as_ref().is_none_or(|new| new.value != old.value);
            if is_exported(before, name)
                && new.as_ref().is_some_and(|new| new.defined)
                && !is_exported(after, name)
            {
                self.unchecked.push((name, "AFTER hides it from other modules".into()));
            }
            if changes::has_stronger_declaration(programs, name) {
                self.unchecked.push((
                    name,
                    "AFTER declares it constant or better aligned, but another module defines it".into(),
                ));
            }
            let references_change =
                before.image.find_tag(name).is_some_and(|tag| globals[tag as usize].is_changed);
            match IntrinsicGlobal::from_sym(name) {
                Some(IntrinsicGlobal::GlobalCtors) if main.is_none() => self.entries.push(name),
                Some(IntrinsicGlobal::GlobalDtors) if main.is_none() && is_new_value => {
                    self.unchecked.push((name, "only a run of `main` calls destructors".into()))
                }
                _ if is_reserved_name(name) => {}
                _ if is_public(name) => {
                    if has_body(&name)
                        || is_new_value
                        || references_change
                        || old.kind == SymbolKind::Alias
                        || changes::compare_interfaces(programs, name).is_some()
                    {
                        self.entries.push(name);
                    }
                }
                _ if !new.as_ref().is_some_and(|new| new.defined) || !touched.contains(&name) => {}
                _ if !has_body(&name) => {
                    if is_new_value && old.kind == SymbolKind::Variable && live.contains(&name) {
                        self.must_reach.push(name);
                    }
                }
                _ if new.is_some_and(|new| new.ty == old.ty)
                    && references.is_address_taken(before, name)
                    && after_references.is_address_taken(after, name) =>
                {
                    self.entries.push(name)
                }
                _ if changes::is_header_changed(programs, name) => self.must_reach.push(name),
                _ if live.contains(&name) && after_references.has_unconstrained_arguments(after, name) => {
                    self.entries.push(name)
                }
                _ => internal.push(name),
            }
        }
        if self.entries.is_empty() && internal.is_empty() {
            let names = before.module.bodies().iter().map(|body| body.name);
            self.entries = names.filter(|&name| is_public(name) || !affected.contains(&name)).collect();
        }
        self.dead = internal.iter().copied().filter(|name| !live.contains(name)).collect();
        self.internal = internal.iter().copied().collect();
        self.entries.extend(internal);

        // An intrinsic global, such as the list of constructors, counts even if only one program has it.
        let defines =
            |program: &Program, name| program.module.symbol(name).is_some_and(|symbol| symbol.defined);
        let kept = changed
            .iter()
            .copied()
            .filter(|&name| defines(after, name) || is_reserved_name(name) && defines(before, name));
        let is_added = |&name: &Sym| {
            is_reserved_name(name) && defines(after, name) && before.module.symbol(name).is_none()
        };
        let entries: FxHashSet<&Sym> = self.entries.iter().collect();
        let added = after.module.symbol_names().into_iter().filter(is_added);
        self.indirect = kept.chain(added).filter(|name| !entries.contains(name)).collect();
    }
}

/// Returns whether AFTER has internalised `name`, or has dropped it and its linkage is discardable.
fn is_withdrawn([before, after]: &[Program; 2], name: Sym) -> bool {
    let is_defined = after.module.symbol(name).is_some_and(|symbol| symbol.defined);
    !is_exported(after, name) && (is_defined || is_discardable(before.get_attributes(name)))
}

fn resolve_defined_symbol(before: &Program, name: &str) -> Result<Sym, Error> {
    let name = Sym::new(name.trim_start_matches('@'));
    match before.module.symbol(name) {
        Some(symbol) if symbol.defined => Ok(name),
        _ => Err(Error::Usage(format!("BEFORE defines no function `@{name}`"))),
    }
}
