//! Propagates the side effects that functions have gained to their callers, transitively.
//!
//! A call of an alias is a call of its aliasee. An indirect call may reach any function whose address the module takes.

use std::collections::VecDeque;
use std::sync::Arc;

use rewright_ir::{
    CalleeEffects, EffectPropagation, Function, Inst, SideEffects, Sym, Symbol, SymbolKind, Symbols,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Rewrite, RewriteKind, Snapshot};
use crate::context::{ModuleEdit, PendingModuleEdit};
use crate::diagnostic::EvalResult;
use crate::host::PassContext;

/// Weakens the headers of the affected callers in `snapshot`, and records for each a rewrite for its body.
pub(super) fn propagate_side_effects(
    pass: PassContext<'_>,
    snapshot: &mut Snapshot,
    requests: &[&PendingModuleEdit],
) -> EvalResult<()> {
    let Some(propagation) = pass.context.effect_propagation() else { return Ok(()) };
    let mut solver = Solver::new(pass, propagation);
    let mut cause = None;
    for &request in requests {
        let is_new = match &request.edit {
            ModuleEdit::AddSideEffects { function, effects } => solver.add_effects(Some(*function), effects),
            ModuleEdit::Replace { old, new } if let Some(new) = new.as_global() => solver
                .add_effects(Some(*old), &propagation.find_replacement_effects(*old, new, &snapshot.module)),
            ModuleEdit::Copy { name, original } => {
                solver.clones.entry(*original).or_default().push(*name);
                false
            }
            _ => false,
        };
        if is_new {
            cause.get_or_insert(request);
        }
    }
    let Some(&PendingModuleEdit { rule, site, .. }) = cause else { return Ok(()) };
    solver.solve()?;

    for (name, caller) in solver.callers {
        let effects = propagation.find_inherited_effects(&caller.body, &caller.callees, pass.host);
        if let Some(header) = snapshot.module.symbol(name) {
            let attrs = propagation.weaken_header(header.attrs, &effects);
            snapshot.module.set_header(Arc::new(Symbol { attrs, ..Symbol::clone(&header) }));
        }
        let kind = RewriteKind::InheritSideEffects(caller.callees);
        for &name in solver.clones.get(&name).into_iter().flatten().chain([&name]) {
            snapshot.rewrites.entry(name).or_default().push(Rewrite { name, kind: kind.clone(), rule, site });
        }
    }
    Ok(())
}

/// Weakens the call sites and the attributes of `function`. Returns the calls that changed, and the effects gained.
pub(crate) fn inherit_side_effects(
    pass: PassContext<'_>,
    function: &mut Function,
    callees: &CalleeEffects,
) -> (Vec<Inst>, SideEffects) {
    let Some(propagation) = pass.context.effect_propagation() else { return Default::default() };
    let effects = propagation.find_inherited_effects(function, callees, pass.host);
    function.attrs = propagation.weaken_header(function.attrs, &effects);
    (propagation.weaken_call_sites(function, callees), effects)
}

struct Caller {
    body: Arc<Function>,
    callees: CalleeEffects,
}

/// A worklist algorithm on the call graph.
struct Solver<'a> {
    pass: PassContext<'a>,
    propagation: &'a dyn EffectPropagation,
    added_effects: CalleeEffects,
    /// The keys of `added_effects` that have changed since their callers were last updated.
    worklist: VecDeque<Option<Sym>>,
    callers: FxHashMap<Sym, Caller>,
    /// The clones that this stage makes of each function. They are made from its edited body.
    clones: FxHashMap<Sym, Vec<Sym>>,
}

impl<'a> Solver<'a> {
    fn new(pass: PassContext<'a>, propagation: &'a dyn EffectPropagation) -> Solver<'a> {
        Solver {
            pass,
            propagation,
            added_effects: CalleeEffects::default(),
            worklist: VecDeque::new(),
            callers: FxHashMap::default(),
            clones: FxHashMap::default(),
        }
    }

    /// Returns whether any of `effects` is new for `callee`.
    fn add_effects(&mut self, callee: Option<Sym>, effects: &SideEffects) -> bool {
        let is_new = self.added_effects.entry(callee).or_default().merge(effects);
        if is_new {
            self.worklist.push_back(callee);
        }
        is_new
    }

    fn solve(&mut self) -> EvalResult<()> {
        let users = self.collect_users()?;
        let mut addresses = FxHashMap::<Sym, FxHashSet<Sym>>::default();
        while !self.worklist.is_empty() {
            // A caller is analysed once for all the callees that have changed in this round.
            let mut outdated = FxHashSet::default();
            while let Some(callee) = self.worklist.pop_front() {
                let effects = self.added_effects[&callee].clone();
                for clone in callee.and_then(|callee| self.clones.get(&callee)).cloned().unwrap_or_default() {
                    self.add_effects(Some(clone), &effects);
                }
                for &user in users.get(&callee).into_iter().flatten() {
                    let context = self.pass.context;
                    let Some(caller) = self.load_caller(user)? else {
                        let is_alias =
                            self.pass.host.symbol(user).is_some_and(|user| user.kind == SymbolKind::Alias);
                        self.add_effects(is_alias.then_some(user), &effects);
                        continue;
                    };
                    caller.callees.insert(callee, effects.clone());
                    outdated.insert(user);
                    let addresses = addresses.entry(user).or_insert_with(|| {
                        context.collect_address_taken_symbols(&caller.body).into_iter().collect()
                    });
                    if callee.is_some_and(|callee| addresses.contains(&callee)) {
                        self.add_effects(None, &effects);
                    }
                }
            }
            for name in outdated {
                let caller = &self.callers[&name];
                let effects =
                    self.propagation.find_inherited_effects(&caller.body, &caller.callees, self.pass.host);
                self.add_effects(Some(name), &effects);
            }
        }
        Ok(())
    }

    /// Maps each symbol to those that reference it, and `None` to all functions, since any may make an indirect call.
    fn collect_users(&self) -> EvalResult<FxHashMap<Option<Sym>, Vec<Sym>>> {
        let PassContext { host, context, .. } = self.pass;
        let mut users = FxHashMap::from_iter([(None, host.list_functions())]);
        for user in host.list_symbols() {
            let mentions = match host.list_body_references(user, context) {
                Some(mentions) => mentions.to_vec(),
                None => host.get_body(user)?.map_or_else(
                    || host.list_item_references(Some(user)),
                    |body| context.collect_references(&body),
                ),
            };
            for symbol in mentions {
                users.entry(Some(symbol)).or_default().push(user);
            }
        }
        Ok(users)
    }

    /// Returns `None` if `name` has no body.
    fn load_caller(&mut self, name: Sym) -> EvalResult<Option<&mut Caller>> {
        if !self.callers.contains_key(&name)
            && let Some(body) = self.pass.host.get_body(name)?
        {
            self.callers.insert(name, Caller { body, callees: CalleeEffects::default() });
        }
        Ok(self.callers.get_mut(&name))
    }
}
