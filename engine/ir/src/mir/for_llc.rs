//! Workarounds for Machine IR that llc prints but cannot parse. The printer renumbers the blocks.

use super::opcodes;
use super::register_classes::get_class_name;
use super::scopes::{ScopeStack, to_depth};
use super::try_table::{CatchClause, catch_clauses};
use crate::{
    Attr, Attrs, Block, Const, Function, Inst, InstData, LocalData, Name, Origin, Slot, Sym, Type, Value, sym,
};

/// Rewrites `function` so that llc accepts it. `ordinal` is its index in the module.
pub(super) fn apply_workarounds(function: &mut Function, ordinal: usize) {
    split_catch_refs(function);
    let mut labels = 0;
    for inst in function.insts().collect::<Vec<_>>() {
        let data = &mut function[inst];
        for operand in &mut data.operands {
            let Value::Word(word) = *operand else { continue };
            *operand = match word.as_str() {
                // Unnamed labels would all resolve to the same symbol.
                "<mcsymbol >" => {
                    labels += 1;
                    Value::Word(Sym::new(&format!("<mcsymbol .Leh{ordinal}_{labels}>")))
                }
                // After reparsing, llc would not know that this symbol is a table.
                "<mcsymbol __indirect_function_table>" => Value::Const(Const::int(Type::I64, 0)),
                _ => continue,
            };
            data.origin = Origin::Edited(0);
        }
        if data.opcode.as_str().starts_with("TEE_") {
            split_tee(function, inst);
        }
    }
}

/// llc miscompiles a `TEE` whose result it does not know to be stackified.
fn split_tee(function: &mut Function, tee: Inst) {
    let (&[first, second], &[source]) = (function[tee].def_operands(), function[tee].main_operands()) else {
        return;
    };
    let (Some(class), Some(block)) = (get_class_name(function.type_of(source)), function.block_of(tee))
    else {
        return;
    };
    for (def, comments) in [(second, function[tee].comments), (first, Default::default())] {
        let copy = function.create_inst(InstData {
            location: function[tee].location,
            span: function[tee].span,
            comments,
            ..create_inst_data(&format!("COPY_{}", class.to_uppercase()), &[def], &[source])
        });
        function.insert_inst(copy, block, Some(tee));
    }
    function.remove_inst(tee);
}

/// llc cannot parse the type of a `BLOCK` that yields both a pointer and an exnref. An exception
/// for a `CATCH_REF` is therefore caught regardless of its tag, and rethrown into a `TRY_TABLE`
/// that yields the pointer.
fn split_catch_refs(function: &mut Function) {
    let mut scopes = ScopeStack::new(function);
    let mut ended = None;
    let mut found = Vec::new();
    for inst in function.insts() {
        let Ok(scope) = scopes.process_inst(function, inst, opcodes::get_role(function[inst].opcode)) else {
            return;
        };
        match function[inst].opcode.as_str() {
            "END_BLOCK" => ended = scope.map(|scope| scope.begin),
            "CATCH_REF" => found.extend(ended.map(|begin| (begin, inst))),
            _ => {}
        }
    }
    let added: rustc_hash::FxHashMap<Block, [Block; 2]> =
        found.into_iter().filter_map(|(begin, catch)| split_catch_ref(function, begin, catch)).collect();
    let with_added = |block: &Block| added.get(block).into_iter().flatten().copied().chain([*block]);
    function.layout = function.layout.iter().flat_map(with_added).collect();
}

/// Returns the EH pad and the blocks to insert before it, or `None` unless the code has the form
/// that llc generates.
fn split_catch_ref(function: &mut Function, begin: Inst, catch: Inst) -> Option<(Block, [Block; 2])> {
    let (&[pointer, exnref], pad) = (function[catch].def_operands(), function.block_of(catch)?) else {
        return None;
    };
    let sole_clause = |table: Inst| match catch_clauses(&function[table])?[..] {
        [clause] if function[table].opcode == sym!("TRY_TABLE") => Some((table, clause)),
        _ => None,
    };
    // An enclosing `TRY_TABLE` handles the other tags, and must still receive them.
    let (mut table, mut clause) = sole_clause(function.next(begin)?)?;
    let mut others: Option<CatchClause> = None;
    if clause.tag.is_none() {
        others = Some(clause);
        (table, clause) = sole_clause(function.next(table)?)?;
    }
    let number = |value: usize| Value::Const(Const::int(Type::I64, value as i128));
    let void = number(64);
    let count = number(1 + others.iter().len());
    let mut rethrown = vec![void, count, number(0), clause.tag?, number(0)];
    rethrown.extend(others.iter().flat_map(|others| [number(others.kind), others.target]));
    let pointer_block = number(if function.type_of(pointer) == Type::I64 { 126 } else { 127 });
    let depth = number(to_depth(clause.target)?);
    // The pad's own register may contain another exception, which the other tags must not clobber.
    let exception = LocalData { name: Name::Unnamed, ty: function.type_of(exnref), attrs: Attrs::EMPTY };
    let exception = Value::Local(function.locals.push(exception));

    function[begin] = create_inst_data("BLOCK", &[], &[number(105)]);
    function[table] = create_inst_data("TRY_TABLE", &[], &[void, number(1), number(3), depth]);
    function[catch] = create_inst_data("CATCH", &[pointer], &[clause.tag?]);
    let mut copy = create_inst_data("COPY_EXNREF", &[exnref], &[exception]);
    // llc sees no edge from the new blocks to the pad's predecessors, and would report this use as
    // undefined.
    copy.attrs = copy.attrs.with(Attr { slot: Slot::Operand(1), ..Attr::flag(sym!("undef")) });
    let copy = function.create_inst(copy);
    function.insert_inst(copy, pad, function.next(catch));
    let catching = [
        create_inst_data("END_BLOCK", &[], &[]),
        create_inst_data("CATCH_ALL_REF", &[exception], &[]),
        create_inst_data("BLOCK", &[], &[pointer_block]),
        create_inst_data("TRY_TABLE", &[], &rethrown),
        create_inst_data("THROW_REF", &[], &[exception]),
    ];
    let ending = [create_inst_data("END_TRY_TABLE", &[], &[]), create_inst_data("UNREACHABLE", &[], &[])];
    let blocks = [&catching[..], &ending].map(|code| {
        let block = function.blocks.push(Default::default());
        function.blocks[block].successors = Some(vec![pad]);
        for data in code {
            function.append_inst(block, data.clone());
        }
        block
    });
    Some((pad, blocks))
}

fn create_inst_data(opcode: &str, defs: &[Value], operands: &[Value]) -> InstData {
    let opcode = opcodes::find_by_name(opcode.as_bytes()).expect("the opcode is in the table");
    let implicit = opcode.implicit_operands().map(|word| Value::Word(Sym::new(word)));
    InstData {
        operands: defs.iter().chain(operands).copied().chain(implicit).collect(),
        defs: defs.len() as u16,
        trailing: implicit.is_some().into(),
        effects: opcode.effects,
        origin: Origin::Created(0),
        ..InstData::new(opcode.name)
    }
}
