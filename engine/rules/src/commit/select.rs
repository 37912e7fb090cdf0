//! Selects the edits to apply: expands procedures and objects, removes duplicates, and detects write conflicts.

use cranelift_entity::EntityRef;
use rewright_base::ErrorKind;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::context::EvalContext;
use crate::diagnostic::{EvalResult, RuleDiagnostic, SourceLocation};
use crate::eval::{Edit, Machine};
use crate::program::{Action, DefId, EditKind};
use crate::value::{Tag, Val, ValKind};

/// An element of an edit's write set: an entity and the part of it that is written.
type Write = (Val, Part);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    /// Whether the entity exists, and its position.
    Placement,
    Uses,
    /// Any other part, identified by the kind of edit and an index or a key.
    Field(EditKind, Val),
}

fn compute_write_set(context: &mut EvalContext<'_>, action: Action<Val, &[Val]>) -> SmallVec<[Write; 4]> {
    let write = match action {
        Action::Erase { what }
        | Action::Move { what, .. }
        | Action::Merge { what, .. }
        | Action::Replace { old: what, .. }
        | Action::Rewrite { old: what, .. } => {
            return context
                .heap
                .flatten_list(what)
                .into_iter()
                .map(|entity| (entity, Part::Placement))
                .collect();
        }
        Action::ReplaceUses { old, .. } => (old, Part::Uses),
        Action::SetUse { operand: used, .. } if let Some((owner, inst, index)) = used.as_use() => {
            let defs = context.get_inst_data(used).map_or(0, |data| data.defs);
            (
                Val::inst(owner, inst),
                Part::Field(EditKind::SetOperand, Val::int(i64::from(index) - i64::from(defs))),
            )
        }
        Action::SetOperand { inst, index, .. } => (inst, Part::Field(EditKind::SetOperand, index)),
        Action::SetIncoming { phi, from, .. } => (phi, Part::Field(EditKind::SetIncoming, from)),
        Action::SetAttribute { target, key, .. } => (target, Part::Field(EditKind::SetAttribute, key)),
        Action::SetResultAttribute { target, key, .. } => {
            (target, Part::Field(EditKind::SetResultAttribute, key))
        }
        Action::SetSuccessors { block, .. } => (block, Part::Field(EditKind::SetSuccessors, Val::NONE)),
        Action::SetUnwindsTo { block, .. } => (block, Part::Field(EditKind::SetUnwindsTo, Val::NONE)),
        Action::SetUnwinding { call, .. } => (call, Part::Field(EditKind::SetUnwinding, Val::NONE)),
        Action::SetLocation { inst, .. } => (inst, Part::Field(EditKind::SetLocation, Val::NONE)),
        _ => return SmallVec::new(),
    };
    smallvec::smallvec![write]
}

/// Returns the user if `part` is a use, and otherwise `part` itself.
fn get_entity(part: Val) -> Val {
    if let ValKind::Use(owner, inst, _) = part.kind() { Val::inst(owner, inst) } else { part }
}

/// For `earliest wins`: returns for each match whether it conflicts with an earlier accepted match, because it writes
/// what that match bound or wrote, or binds what that match wrote.
pub(crate) fn find_conflicting_matches(machine: &mut Machine<'_>) -> Vec<bool> {
    let mut all_read = FxHashSet::default();
    let mut all_written = FxHashSet::default();
    let mut edits = machine.edits.iter().peekable();
    let mut conflicts = Vec::new();
    for (index, found) in machine.matches.iter().enumerate() {
        let mut written = Vec::new();
        while let Some(edit) = edits.next_if(|edit| edit.match_index == index) {
            written.extend(
                compute_write_set(&mut machine.context, edit.to_action(&machine.arguments))
                    .iter()
                    .map(|&(of, _)| get_entity(of)),
            );
        }
        let bound = machine.arguments[found.bound.clone()].iter();
        let read: Vec<Val> = bound
            .flat_map(|value| [value].into_iter().chain(machine.context.heap.get_items(*value)))
            .map(|&value| get_entity(value))
            .collect();
        let has_conflict = read.iter().chain(&written).any(|value| all_written.contains(value))
            || written.iter().any(|value| all_read.contains(value));
        if !has_conflict {
            all_read.extend(read);
            all_written.extend(written);
        }
        conflicts.push(has_conflict);
    }
    conflicts
}

/// Evaluates `definition`, and attributes its edits to the match that produced `cause`.
fn expand_definition(
    machine: &mut Machine<'_>,
    cause: &Edit,
    definition: DefId,
    arguments: &[Val],
    for_object: Option<DefId>,
) -> EvalResult<()> {
    let first = machine.edits.len();
    machine.run_definition(definition, arguments)?;
    for added in &mut machine.edits[first..] {
        added.match_index = cause.match_index;
        added.for_object = for_object;
    }
    machine.context.check_memory_limit(
        machine.arguments.len() + machine.edits.len() + machine.context.fresh_objects.len() * 4,
    )
}

/// Replaces each `do` from index `first` on by the edits of its procedure.
pub(crate) fn expand_procedures(machine: &mut Machine<'_>, first: usize) -> EvalResult<()> {
    if !machine.edits[first..].iter().any(|edit| matches!(edit.kind, EditKind::Apply(_))) {
        return Ok(());
    }
    let mut pending = machine.edits.split_off(first);
    pending.reverse();
    for calls in 0.. {
        let Some(edit) = pending.pop() else { break };
        if let Action::Apply { procedure, arguments } = edit.to_action(&machine.arguments) {
            let expanded_count = machine.edits.len();
            let arguments = SmallVec::<[Val; 4]>::from_slice(arguments);
            expand_definition(machine, &edit, procedure, &arguments, edit.for_object)?;
            pending.extend(machine.edits.drain(expanded_count..).rev());
            machine.context.check_memory_limit(machine.arguments.len() + pending.len() + calls)?;
        } else {
            machine.edits.push(edit);
        }
    }
    Ok(())
}

/// Adds the edits of each `new` and top-level `declare` that an edit references, transitively.
pub(super) fn expand_objects(machine: &mut Machine<'_>) -> EvalResult<()> {
    let program = machine.context.pass.program;
    let mut seen = FxHashSet::<u32>::default();
    let mut declared = FxHashSet::<DefId>::default();
    let mut pending = Vec::new();
    let mut next = 0;
    while let Some(edit) = machine.edits.get(next).cloned() {
        next += 1;
        if let EditKind::Insert(template) | EditKind::Rewrite(template) = edit.kind {
            for &need in program.templates[template]
                .required_declarations
                .iter()
                .filter(|&&need| declared.insert(need))
            {
                expand_definition(machine, &edit, need, &[], Some(need))?;
            }
        }
        if machine.context.fresh_objects.is_empty() || matches!(edit.kind, EditKind::Report(_)) {
            continue;
        }
        // A reference in `order by` does not create the object.
        let order = edit.to_action(&machine.arguments).get_insertion_point().map(|(_, order)| order);
        let mut operands = SmallVec::<[Val; 8]>::from_slice(&machine.arguments[edit.arguments.clone()]);
        if let Some(position) = operands.iter().position(|&operand| Some(operand) == order) {
            operands.remove(position);
        }
        pending.extend(operands.into_iter().rev());
        while let Some(value) = pending.pop() {
            let context = &machine.context;
            match value.kind() {
                ValKind::List(..) | ValKind::Record(..) => {
                    pending.extend(context.heap.get_items(value).iter().rev())
                }
                ValKind::Const(constant) if !context.fresh_symbols.is_empty() => {
                    let objects = constant
                        .collect_symbols()
                        .into_iter()
                        .filter_map(|name| context.fresh_symbols.get(&name));
                    pending.extend(objects.rev().map(|&number| Val::fresh(number)));
                }
                ValKind::Fresh(number) if seen.insert(number) => {
                    let object = context.fresh_objects[number as usize];
                    let mut arguments: SmallVec<[Val; 4]> = context.heap.get_items(object.key).into();
                    arguments.push(object.symbol.map_or(value, Val::symbol));
                    let first = machine.edits.len();
                    expand_definition(
                        machine,
                        &edit,
                        object.definition,
                        &arguments,
                        Some(object.definition),
                    )?;
                    expand_procedures(machine, first)?;
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// Returns the edits without those that duplicate another match's, or an error if two of them conflict.
pub(super) fn deduplicate_edits(machine: &mut Machine<'_>) -> EvalResult<Vec<Edit>> {
    let edits = machine.edits.drain(..);
    let context = &mut machine.context;
    let arguments = |edit: &Edit| &machine.arguments[edit.arguments.clone()];
    let mut kept: Vec<Edit> = Vec::with_capacity(edits.len());
    // Both map a write to the index in `kept` of its edit. The second is a dense map for this function's instructions.
    let mut writers = FxHashMap::<Write, u32>::default();
    let [placement_writers, _] = &mut machine.scratch_buffers.epoch_maps;
    placement_writers.clear();
    // Maps an edit with an empty write set to the last match that made it, its count in that match, and its maximum
    // count in any match. So one match may insert the same code twice.
    let mut occurrences: FxHashMap<(u32, Val), (usize, u32, u32)> = FxHashMap::default();
    let mut template_ids: FxHashMap<&[u8], u32> = FxHashMap::default();
    let mut fields = Vec::new();
    let conflict = |context: &mut EvalContext<'_>, first: &Edit, second: &Edit, entity: Val| {
        let name = |edit: &Edit| &context.pass.program.rules[machine.matches[edit.match_index].rule].name;
        let [a, b] = [first, second].map(name);
        let subject = if a == b { format!("two edits of `{a}`") } else { format!("`{a}` and `{b}`") };
        RuleDiagnostic::from_kind(
            ErrorKind::ConflictingEdits,
            format!("{subject} change {} in different ways", context.format_value(get_entity(entity))),
        )
        .with_label(SourceLocation::Rule(first.site), "one edit")
        .with_label(SourceLocation::Rule(second.site), "the other")
        .with_label(context.get_location(entity), "both change this")
        .with_help("make their conditions exclude each other, or mark the stage `repeat, earliest wins`")
    };
    for edit in edits {
        let writes = compute_write_set(context, edit.to_action(&machine.arguments));
        let mut is_new = false;
        for &write in &writes {
            let first = match (write.0.as_inst(), write.1) {
                (Some((owner, inst)), Part::Placement) if owner == context.current_function => {
                    placement_writers.get_or_insert(inst.index(), kept.len() as u32)
                }
                _ => *writers.entry(write).or_insert(kept.len() as u32),
            } as usize;
            match kept.get(first) {
                None => is_new = true,
                Some(first)
                    if are_equivalent(context, (first, arguments(first)), (&edit, arguments(&edit))) => {}
                Some(first) => return Err(conflict(context, first, &edit, write.0)),
            }
            if is_new && write.1 != Part::Placement {
                fields.push((get_entity(write.0), kept.len()));
            }
        }
        is_new |= writes.is_empty() && edit.for_object.is_some();
        if writes.is_empty() && !is_new {
            let count = template_ids.len() as u32;
            let kind = match edit.kind {
                EditKind::Insert(id) => {
                    *template_ids
                        .entry(&context.pass.program.templates[id].snippet.code.source)
                        .or_insert(count)
                        * 2
                }
                _ => edit.site.as_u32() * 2 + 1,
            };
            let (by, match_count, max_count) = occurrences
                .entry((kind, context.heap.intern_record(Tag::TUPLE, arguments(&edit))))
                .or_insert((edit.match_index, 0, 0));
            *match_count = if std::mem::replace(by, edit.match_index) == edit.match_index {
                *match_count + 1
            } else {
                1
            };
            is_new = *match_count > *max_count;
            *max_count = (*max_count).max(*match_count);
        }
        if is_new {
            kept.push(edit);
        }
    }
    for (of, change) in fields {
        if let ValKind::Inst(_, inst) = of.kind()
            && let Some(writer) = placement_writers.get(inst.index()).map(|writer| writer as usize)
            && kept[writer].kind != EditKind::Move
            && kept[writer].match_index != kept[change].match_index
        {
            return Err(conflict(context, &kept[writer.min(change)], &kept[writer.max(change)], of));
        }
    }
    Ok(kept)
}

/// Returns whether two edits that write the same part have the same effect.
fn are_equivalent(context: &EvalContext<'_>, (a, xs): (&Edit, &[Val]), (b, ys): (&Edit, &[Val])) -> bool {
    let source = |id| &context.pass.program.templates[id].snippet.code.source;
    let same = |xs: &[Val], ys: &[Val]| {
        xs.len() == ys.len() && xs.iter().zip(ys).all(|(&x, &y)| context.heap.are_equal(x, y))
    };
    match (a.kind, b.kind) {
        (EditKind::Erase, EditKind::Erase) => true,
        (EditKind::Replace | EditKind::Rewrite(_) | EditKind::Merge, EditKind::Erase) => {
            a.match_index == b.match_index
        }
        (EditKind::SetUse | EditKind::SetOperand, EditKind::SetUse | EditKind::SetOperand) => {
            xs.last() == ys.last()
        }
        (EditKind::Rewrite(x), EditKind::Rewrite(y)) => source(x) == source(y) && same(xs, ys),
        (x, y) => x == y && same(xs, ys),
    }
}
