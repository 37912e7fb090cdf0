//! Creates the new instructions, from templates and from copies.

use cranelift_entity::EntityRef;
use rewright_ir::{Effects, Inst, InstData, LocalData, Name, Slot, Value};
use smallvec::SmallVec;

use super::copy::{allocate_copies, copy_region};
use super::editor::FunctionEditor;
use super::instance::Instance;
use super::operands::Replacement;
use super::placement::{Insertion, Item, Point};
use crate::diagnostic::EvalResult;
use crate::eval::Edit;
use crate::program::{Action, EditKind};
use crate::value::{Tag, Val, ValKind};

/// `order` contains the indices of the edits that insert something, in their final order. Returns the insertions,
/// and the replacement that each `replace` with a template implies.
pub(super) fn build_insertions(
    editor: &mut FunctionEditor<'_, '_>,
    edits: &[Edit],
    order: &[usize],
) -> EvalResult<(Vec<Insertion>, Vec<Replacement>)> {
    for edit in edits {
        if let Action::DefineLocal { local, ty } = editor.get_action(edit)
            && let Value::Local(local) = editor.define_object(local, edit)?
        {
            editor.function.locals[local].ty = ty.as_type();
        }
    }
    // Copies come first, so that any edit can refer to them.
    let (copies, others): (Vec<_>, Vec<_>) =
        order.iter().enumerate().partition(|&(_, &index)| edits[index].kind == EditKind::Copy);
    let regions = copies.iter().map(|&(_, &index)| allocate_copies(editor, &edits[index]));
    let mut regions = regions.collect::<EvalResult<Vec<_>>>()?.into_iter();
    let templates = &editor.context.pass.program.templates;
    let mut replacements = Vec::with_capacity(edits.len());
    let mut insertions = Vec::with_capacity(order.len());
    for (rank, edit) in copies.into_iter().chain(others).map(|(rank, &index)| (rank, &edits[index])) {
        let action = editor.get_action(edit);
        let point = match (action, action.get_insertion_point()) {
            (Action::Rewrite { old, .. }, _) => Point::Instead(editor.resolve_inst(old, edit)?),
            (_, placement) => {
                resolve_point(editor, placement.expect("`order` contains only insertions").0, edit)?
            }
        };
        let items = match action {
            Action::Insert { template, holes, .. } | Action::Rewrite { template, holes, .. } => {
                instantiate_template(editor, &templates[template], holes, point, edit, &mut replacements)?
            }
            Action::Copy { inlined_at, .. } => copy_region(
                editor,
                regions.next().expect("each copy was allocated"),
                point,
                inlined_at,
                edit,
            )?,
            Action::Move { what, .. } => editor
                .list_elements(what)
                .into_iter()
                .map(|inst| editor.resolve_inst(inst, edit).map(Item::Moved))
                .collect::<EvalResult<_>>()?,
            Action::Cut { label, .. } if label != Val::NONE => {
                smallvec::smallvec![Item::Label(Some(editor.resolve_label(label, edit)?))]
            }
            _ => smallvec::smallvec![Item::Label(None)],
        };
        insertions.push(Insertion { point, rank, items, site: edit.site });
    }
    insertions.sort_by_key(|insertion| insertion.rank);
    Ok((insertions, replacements))
}

fn resolve_point(editor: &mut FunctionEditor<'_, '_>, point: Val, edit: &Edit) -> EvalResult<Point> {
    let ValKind::Record(tag, start) = point.kind() else {
        unreachable!("the type checker guarantees a point")
    };
    let anchor = editor.context.heap.get_cell(start);
    Ok(match tag {
        Tag::BEFORE => Point::Before(editor.resolve_inst(anchor, edit)?),
        Tag::AFTER => Point::After(editor.resolve_inst(anchor, edit)?),
        Tag::START => Point::Start(editor.resolve_block(anchor, edit)?),
        _ => Point::End(editor.resolve_block(anchor, edit)?),
    })
}

fn instantiate_template(
    editor: &mut FunctionEditor<'_, '_>,
    template: &crate::program::Template,
    holes: &[Val],
    point: Point,
    edit: &Edit,
    replacements: &mut Vec<Replacement>,
) -> EvalResult<SmallVec<[Item; 2]>> {
    let snippet = &template.snippet;
    let code = &snippet.code;
    let position = point.get_source_position(&editor.function);
    let old = if let Point::Instead(old) = point { Some(old) } else { None };
    let mut instance = Instance {
        snippet,
        holes,
        edit,
        insts: SmallVec::new(),
        blocks: SmallVec::new(),
        locals: SmallVec::new(),
    };
    let mut explicit_result = None;
    for inst in (0..code.inst_count()).map(Inst::new) {
        let result_hole = snippet.results.iter().find(|(named, _)| *named == inst);
        let created = match result_hole.map(|(_, hole)| holes[hole.index()]) {
            Some(named) if named.as_inst().is_some_and(|(_, named)| Some(named) == old) => {
                *explicit_result.insert(editor.create_inst(Name::Unnamed))
            }
            Some(object) => {
                editor.define_object(object, edit)?;
                editor.resolve_inst(object, edit)?
            }
            None => editor.create_inst(code[inst].name),
        };
        instance.insts.push(created);
    }
    for (block, data) in code.blocks.iter() {
        instance.blocks.push(match snippet.labels.iter().find(|(named, _)| *named == block) {
            Some((_, hole)) => editor.resolve_label(holes[hole.index()], edit)?,
            None if block == code.layout[0] => editor.function.layout[0],
            None => editor.create_block(data.name),
        });
    }
    for local in code.locals.values() {
        let is_physical = matches!(local.name, Name::Hint(name) if editor.context.pass.context.dialect().is_fixed_local(name));
        let existing = editor
            .function
            .locals
            .iter()
            .find(|(_, existing)| is_physical && existing.name == local.name)
            .map(|(existing, _)| existing);
        let ty = instance.substitute_type(editor, local.ty);
        instance.locals.push(Value::Local(
            existing.unwrap_or_else(|| editor.function.locals.push(LocalData { ty, ..local.clone() })),
        ));
    }

    let mut items = SmallVec::new();
    for &block in &code.layout {
        if block != code.layout[0] {
            items.push(Item::Label(Some(instance.blocks[block.index()])));
        }
        for inst in code.insts_of(block) {
            let created = instance.insts[inst.index()];
            let mut data =
                InstData { name: editor.function[created].name, ..instance.instantiate_inst(editor, inst)? };
            for &(_, hole) in template.flags.iter().filter(|(of, _)| *of == inst) {
                for flag in editor.list_elements(holes[hole.index()]) {
                    let (key, value) =
                        (editor.context.resolve_attribute_edit(flag, Val::TRUE)).map_err(|error| {
                            error.with_label(crate::SourceLocation::Rule(edit.site), "in this edit")
                        })?;
                    data.attrs =
                        editor.context.pass.context.set_attribute(data.attrs, Slot::Whole, key, value);
                }
            }
            editor.changes.written_calls.push(created);
            editor.changes.log.created.push(created);
            editor.initialize_inst(created, data, position, edit);
            items.push(Item::Inst(created));
        }
    }
    if let Some(old) = old {
        let mut created =
            code.insts().map(|inst| (instance.insts[inst.index()], code[inst].is(Effects::TERMINATOR)));
        let last = created.by_ref().reduce(|best, next| if next.1 && !best.1 { best } else { next });
        if let Some(new) = explicit_result.or(last.map(|(inst, _)| inst)) {
            if editor.function[new].name == Name::Unnamed {
                editor.function[new].name = editor.function[old].name;
            }
            editor.function[new].comments = std::mem::take(&mut editor.function[old].comments);
            replacements.push(Replacement {
                old: Value::Inst(old),
                new: Value::Inst(new),
                edit: edit.clone(),
            });
        }
    }
    Ok(items)
}
