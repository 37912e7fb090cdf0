//! Merges a block into its only predecessor.

use rewright_ir::{Block, ControlFlowGraph, Effects, Inst, Value};
use rustc_hash::FxHashMap;

use super::editor::FunctionEditor;
use crate::context::Dependency;
use crate::diagnostic::EvalResult;
use crate::eval::Edit;
use crate::program::{Action, Site};

pub(super) fn merge_blocks(editor: &mut FunctionEditor<'_, '_>, edits: &[Edit]) -> EvalResult<()> {
    let mut merges: FxHashMap<Block, (Block, Site)> = FxHashMap::default();
    for edit in edits {
        if let Action::Merge { what, into } = editor.get_action(edit)
            && let (Value::Block(block), Value::Block(into)) =
                (editor.resolve_value(what, edit)?, editor.resolve_value(into, edit)?)
        {
            merges.insert(block, (into, edit.site));
        }
    }
    if merges.is_empty() {
        return Ok(());
    }
    let flow = ControlFlowGraph::new(&editor.function);
    for block in editor.function.layout.clone() {
        let Some(&(into, site)) = merges.get(&block) else { continue };
        let jump = editor.context.pass.context.dialect().create_jump(block).map(|jump| jump.opcode);
        let is_jump =
            editor.function.last(into).is_some_and(|last| Some(editor.function[last].opcode) == jump);
        if flow.predecessors(block) != [into] || flow.successors(into) != [block] || !is_jump {
            let message =
                "a block can be merged only into its only predecessor, which must end in a jump to it";
            return Err(editor.create_error(site, message, editor.function.first(block)));
        }
    }

    // Maps each merged block and each of its phis to its replacement.
    let mut replacements: FxHashMap<Value, (Value, Site)> = FxHashMap::default();
    for head in editor.function.layout.clone().into_iter().filter(|block| !merges.contains_key(block)) {
        let mut tail = head;
        while let &[next] = flow.successors(tail)
            && let Some(&(_, site)) = merges.get(&next)
        {
            editor.erase_inst(editor.function.last(head).expect("it ends in a jump"), site);
            while let Some(inst) = editor.function.first(next) {
                if editor.function[inst].is(Effects::PHI) {
                    let input = editor.function[inst].operands[0];
                    replacements.insert(
                        Value::Inst(inst),
                        (replacements.get(&input).map_or(input, |&(value, _)| value), site),
                    );
                    editor.erase_inst(inst, site);
                } else {
                    editor.detach_inst(inst);
                    editor.insert_inst(inst, head, None);
                }
            }
            replacements.insert(Value::Block(next), (Value::Block(head), site));
            editor.invalidate_dependency(Dependency::Block(next));
            tail = next;
        }
    }
    editor.function.layout.retain(|&block| !replacements.contains_key(&Value::Block(block)));
    for user in editor.function.insts().collect::<Vec<Inst>>() {
        for index in 0..editor.function[user].operands.len() {
            for _ in 0..replacements.len() {
                let Some(&(new, site)) = replacements.get(&editor.function[user].operands[index]) else {
                    break;
                };
                editor.mark_changed(user, site, None);
                editor.function[user].operands[index] = new;
            }
        }
    }
    Ok(())
}
