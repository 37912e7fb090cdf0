//! The primitive mutations of a function, and the record of what they have changed.

use std::sync::Arc;

use cranelift_entity::EntityRef;
use rewright_base::{ErrorKind, LimitKind};
use rewright_ir::{
    Block, EditLog, Effects, Function, Inst, InstData, MetadataRef, Name, Origin, Span, Sym, Value,
};
use rustc_hash::FxHashMap;

use super::copy::Copies;
use crate::commit::CommitResult;
use crate::context::{Dependency, EpochMap, EvalContext};
use crate::diagnostic::{EvalResult, RuleDiagnostic, SourceLocation};
use crate::eval::Edit;
use crate::program::{Action, RuleId, Site};
use crate::value::Val;

/// The state that all phases share. What only some of them need is passed between those as parameters.
pub(super) struct FunctionEditor<'c, 'a> {
    /// Moved out of `context`, which must not be queried about it until `finish`.
    pub function: Function,
    pub context: &'c mut EvalContext<'a>,
    /// The index of `function` among the bodies of `context`.
    pub body_index: usize,
    arguments: &'c [Val],
    /// The rule of each match.
    pub rules: Vec<RuleId>,
    /// The edit to which a change is attributed if no single edit caused it.
    pub default_site: Site,
    /// The index of the first instruction that this commit creates.
    pub first_new_inst: usize,
    pub first_new_block: usize,
    pub objects: NewObjects,
    pub copies: Copies,
    pub changes: ChangeSet<'c>,
}

/// The objects of `new`, by the index in their [`Val::fresh`].
pub(super) struct NewObjects {
    /// The value that was allocated for each object.
    pub values: Vec<Option<Value>>,
    /// The objects that no template has defined yet, each with the edit that first referenced it.
    pub undefined: FxHashMap<u32, Site>,
}

/// What the commit has changed so far.
pub(super) struct ChangeSet<'c> {
    /// The match that created each instruction from `first_new_inst` on.
    pub creating_matches: Vec<Option<usize>>,
    /// The instructions that are new or whose fields have changed, each with the edit responsible.
    pub changed: Vec<(Inst, Site)>,
    /// The set of instructions in `changed`.
    is_changed: &'c mut EpochMap,
    /// The existing instructions whose attributes or operands were set.
    pub modified: Vec<(Inst, Site)>,
    /// The instructions that were inserted or moved.
    pub placed: Vec<Inst>,
    /// The erased instructions. The placement phase sorts them.
    pub erased: Vec<Inst>,
    /// The erased instructions whose uses are still to be checked, each with the edit responsible.
    pub erasures: Vec<(Inst, Site)>,
    /// The instructions from templates, and the calls that became direct. The dialect fixes up the calls among them.
    pub written_calls: Vec<Inst>,
    /// The direct calls whose callee has changed.
    pub retargeted_calls: Vec<Inst>,
    /// Maps each block whose outgoing edges have changed to the edit responsible.
    pub edge_edits: FxHashMap<Block, Site>,
    pub is_graph_changed: bool,
    /// The input of the dialect's annotation update.
    pub log: EditLog,
    /// The dependencies to invalidate. Only recorded while dependencies are tracked.
    invalidated: Vec<Dependency>,
}

/// The span and the debug location that new code inherits from the instruction next to it.
#[derive(Clone, Copy, Default)]
pub(super) struct SourcePosition {
    pub span: Span,
    pub location: Option<MetadataRef>,
}

impl<'c, 'a> FunctionEditor<'c, 'a> {
    /// `edits` must not be empty, and `scratch` must be.
    pub(super) fn new(
        context: &'c mut EvalContext<'a>,
        arguments: &'c [Val],
        rules: Vec<RuleId>,
        edits: &[Edit],
        scratch: &'c mut EpochMap,
    ) -> EvalResult<Self> {
        let body_index = context.get_body_index(context.current_function, Dependency::Everything)?;
        let body = Arc::make_mut(&mut context.bodies.functions[body_index].body);
        let function = std::mem::replace(body, Function::new(body.name, Default::default()));
        Ok(FunctionEditor {
            first_new_inst: function.inst_count(),
            first_new_block: function.blocks.len(),
            function,
            objects: NewObjects {
                values: vec![None; context.fresh_objects.len()],
                undefined: FxHashMap::default(),
            },
            context,
            body_index,
            arguments,
            rules,
            default_site: edits[0].site,
            copies: Copies::default(),
            changes: ChangeSet {
                creating_matches: Vec::new(),
                changed: Vec::with_capacity(edits.len()),
                is_changed: scratch,
                modified: Vec::new(),
                placed: Vec::new(),
                erased: Vec::with_capacity(edits.len()),
                erasures: Vec::with_capacity(edits.len()),
                written_calls: Vec::new(),
                retargeted_calls: Vec::new(),
                edge_edits: FxHashMap::default(),
                is_graph_changed: false,
                log: EditLog::default(),
                invalidated: Vec::new(),
            },
        })
    }

    #[inline(always)]
    pub(super) fn get_action(&self, edit: &Edit) -> Action<Val, &'c [Val]> {
        edit.to_action(self.arguments)
    }

    pub(super) fn create_error(
        &self,
        site: Site,
        message: impl Into<String>,
        inst: Option<Inst>,
    ) -> Box<RuleDiagnostic> {
        let location = inst.map(|inst| SourceLocation::Code(self.function.name, self.function[inst].span));
        RuleDiagnostic::from_kind(ErrorKind::InvalidEdit, message)
            .with_label(SourceLocation::Rule(site), "in this edit")
            .with_label(location, "here")
    }

    /// Returns the edit that created or changed `inst`.
    pub(super) fn find_edit_site(&self, inst: Inst) -> Site {
        self.changes
            .changed
            .iter()
            .find(|&&(changed, _)| changed == inst)
            .map_or(self.default_site, |&(_, site)| site)
    }

    pub(super) fn create_inst(&mut self, name: Name) -> Inst {
        self.changes.creating_matches.push(None);
        self.function.create_inst(InstData { name, ..InstData::new(Sym::EMPTY) })
    }

    pub(super) fn create_block(&mut self, name: Name) -> Block {
        let block = self.function.blocks.push(Default::default());
        self.function.blocks[block].name = name;
        block
    }

    /// Sets the contents of `inst`, which `create_inst` has allocated.
    pub(super) fn initialize_inst(
        &mut self,
        inst: Inst,
        data: InstData,
        position: SourcePosition,
        edit: &Edit,
    ) {
        let origin = Origin::Created(self.rules[edit.match_index].as_u32());
        self.function[inst] = InstData {
            span: position.span,
            location: position.location,
            comments: Span::default(),
            origin,
            ..data
        };
        self.changes.creating_matches[inst.index() - self.first_new_inst] = Some(edit.match_index);
        self.mark_changed(inst, edit.site, None);
    }

    pub(super) fn insert_inst(&mut self, inst: Inst, block: Block, next: Option<Inst>) {
        self.function.insert_inst(inst, block, next);
        self.changes.placed.push(inst);
        self.invalidate_neighbours(inst);
    }

    pub(super) fn detach_inst(&mut self, inst: Inst) {
        self.invalidate_neighbours(inst);
        self.function.remove_inst(inst);
    }

    pub(super) fn erase_inst(&mut self, inst: Inst, site: Site) {
        if self.function.block_of(inst).is_some() {
            if self.function[inst].is(Effects::TERMINATOR) {
                self.mark_edges_changed(inst, site);
            }
            self.detach_inst(inst);
            self.changes.erased.push(inst);
            self.changes.erasures.push((inst, site));
        }
    }

    /// Must be called when `inst` is created, and before any of its fields changes.
    pub(super) fn mark_changed(&mut self, inst: Inst, site: Site, rule: Option<RuleId>) {
        if let (Some(rule), Origin::Source | Origin::Edited(_)) = (rule, self.function[inst].origin) {
            self.function[inst].origin = Origin::Edited(rule.as_u32());
        }
        if self.changes.is_changed.insert(inst.index(), 0).is_none() {
            self.changes.changed.push((inst, site));
            self.invalidate_operands(inst);
        }
    }

    /// Must be called before `edit` sets an operand or an attribute of `inst`.
    pub(super) fn mark_modified(&mut self, inst: Inst, edit: &Edit) {
        if self.changes.is_changed.get(inst.index()).is_none() {
            self.changes.modified.push((inst, edit.site));
        }
        self.mark_changed(inst, edit.site, Some(self.rules[edit.match_index]));
    }

    /// Records the contents of `inst` before an edit sets its operands or its opcode.
    pub(super) fn log_modification(&mut self, inst: Inst) {
        self.changes.log.modified.entry(inst).or_insert_with(|| self.function[inst].clone());
    }

    /// Records that the edit at `site` changes the outgoing edges of the block that contains `terminator`.
    pub(super) fn mark_edges_changed(&mut self, terminator: Inst, site: Site) {
        self.changes.is_graph_changed = true;
        if let Some(block) = self.function.block_of(terminator) {
            self.changes.edge_edits.insert(block, site);
        }
    }

    pub(super) fn invalidate_dependency(&mut self, dependency: Dependency) {
        if self.context.tracker.is_some() {
            self.changes.invalidated.push(dependency);
        }
    }

    fn invalidate_operands(&mut self, inst: Inst) {
        if self.context.tracker.is_some() {
            self.changes.invalidated.push(Dependency::Inst(inst));
            self.changes
                .invalidated
                .extend(self.function[inst].operands.iter().map(|&operand| Dependency::Uses(operand)));
        }
    }

    fn invalidate_neighbours(&mut self, inst: Inst) {
        if self.context.tracker.is_none() {
            return;
        }
        self.invalidate_operands(inst);
        self.changes.invalidated.extend(self.function.block_of(inst).map(Dependency::Block));
        for step in [Function::prev, Function::next] {
            for neighbour in
                std::iter::successors(step(&self.function, inst), |&inst| step(&self.function, inst))
            {
                self.changes.invalidated.push(Dependency::Inst(neighbour));
                if !self.function[neighbour].is(Effects::DEBUG) {
                    break;
                }
            }
        }
    }

    /// Adds the new instructions to the growth of the pass, and returns an error if that exceeds its limit.
    pub(super) fn check_growth_limit(&mut self) -> EvalResult<()> {
        self.context.objects.growth += self.function.inst_count() - self.first_new_inst;
        let limit = self.context.pass.limits.growth;
        if self.context.objects.growth <= limit {
            return Ok(());
        }
        let message =
            format!("this pass has added more than {limit} instructions to `{}`", self.function.name);
        Err(RuleDiagnostic::from_kind(ErrorKind::LimitExceeded(LimitKind::Growth), message)
            .with_label(
                self.changes.changed.last().map(|&(_, site)| SourceLocation::Rule(site)),
                "still adding",
            )
            .with_help("look for a rule that matches its own output, or raise the limit with `--max-growth`"))
    }

    /// Moves the function back into the context, and updates the indices that the context has of it.
    pub(super) fn finish(mut self, commit_result: &mut CommitResult) {
        let changed = std::mem::take(&mut self.changes.changed);
        if let Some(journal) = &mut self.context.edit_log {
            journal.extend(&changed);
        }
        for &(inst, _) in &changed {
            self.invalidate_operands(inst);
        }
        self.invalidate_dependency(Dependency::Everything);
        if self.changes.is_graph_changed {
            self.invalidate_dependency(Dependency::Graph);
        }
        commit_result.changed = !changed.is_empty()
            || !self.changes.erased.is_empty()
            || !self.changes.placed.is_empty()
            || self.changes.is_graph_changed;
        if self.context.tracker.is_some() {
            commit_result.changed_insts = changed.iter().map(|&(inst, _)| inst).collect();
        }
        self.context.is_changed |= commit_result.changed;
        let indexed = &mut self.context.bodies.functions[self.body_index];
        if let Some(uses) = &mut indexed.uses {
            for &(inst, _) in &changed {
                uses.update_operands(&self.function, inst);
            }
        }
        *Arc::make_mut(&mut indexed.body) = self.function;
        indexed.invalidate_indexes(&self.changes.placed, self.changes.is_graph_changed);
        commit_result.invalidated = self.changes.invalidated;
    }
}
