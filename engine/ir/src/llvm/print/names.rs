//! Names every value of a function for printing: unnamed ones are numbered, and hints made unique.

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::llvm::quoting;
use crate::{Function, Name, Span, Sym, Type, Value};

pub(super) struct Names {
    text: Vec<u8>,
    params: Vec<Span>,
    blocks: Vec<Span>,
    insts: Vec<Span>,
}

/// Returns the implicit number that an unnamed parameter or entry block had in the source.
pub(super) fn get_implicit_number(function: &Function, value: Value) -> u64 {
    let before = function.params.iter().take_while(|&(param, _)| Value::Param(param) != value);
    before.fold(0, |next, (_, param)| match param.name {
        Name::Source(span) => quoting::parse_number(function.text(span)).map_or(next, |number| number + 1),
        _ => next + 1,
    })
}

/// See [`Context::assign_names`](crate::Context::assign_names).
pub(in crate::llvm) fn assign_names(function: &mut Function) {
    let is_hint = |name| matches!(name, Name::Hint(_));
    let blocks = function.layout.iter().filter(|&&block| is_hint(function.blocks[block].name));
    let insts =
        function.insts().filter(|&inst| is_hint(function[inst].name) && function[inst].ty != Type::VOID);
    let hinted_values: Vec<Value> =
        blocks.map(|&block| Value::Block(block)).chain(insts.map(Value::Inst)).collect();
    if hinted_values.is_empty() {
        return;
    }
    let names = Names::new(function);
    for value in hinted_values {
        let printed = names.get_name(value);
        let name = if quoting::is_number(printed) {
            Name::Unnamed
        } else {
            Name::Assigned(quoting::parse_name(printed))
        };
        match value {
            Value::Inst(inst) => function[inst].name = name,
            Value::Block(block) => function.blocks[block].name = name,
            _ => {}
        }
    }
}

impl Names {
    pub fn new(function: &Function) -> Names {
        let spans = |count| vec![Span::default(); count];
        let mut names = Names {
            text: Vec::with_capacity(function.inst_count() * 4),
            params: spans(function.params.len()),
            blocks: spans(function.blocks.len()),
            insts: spans(function.inst_count()),
        };
        let params = function.params.iter().map(|(param, data)| (Value::Param(param), data.name));
        let code = function.layout.iter().flat_map(|&block| {
            let results = function.insts_of(block).filter(|&inst| function[inst].ty != Type::VOID);
            std::iter::once((Value::Block(block), function.blocks[block].name))
                .chain(results.map(|inst| (Value::Inst(inst), function[inst].name)))
        });
        let mut next = 0;
        let mut taken = FxHashSet::default();
        let mut hints = Vec::new();
        params.chain(code).for_each(|(value, name)| {
            match name {
                Name::Source(span) if !quoting::is_number(function.text(span)) => {
                    let printed = function.text(span);
                    if taken.insert(quoting::to_lookup_key(printed)) {
                        return names.set_name(value, |text| text.extend_from_slice(printed));
                    }
                    return hints.push((value, quoting::parse_name(printed)));
                }
                Name::Assigned(name) => {
                    let mut printed = Vec::new();
                    quoting::write_name(&mut printed, name.as_str());
                    if taken.insert(quoting::to_lookup_key(&printed).into_owned().into()) {
                        return names.set_name(value, |text| text.extend(printed));
                    }
                    return hints.push((value, name));
                }
                Name::Hint(hint) if hint != Sym::EMPTY && !quoting::is_number(hint.as_str().as_bytes()) => {
                    return hints.push((value, hint));
                }
                // The header is copied verbatim, so any gap in its numbering remains.
                Name::Source(span) if matches!(value, Value::Param(_)) => {
                    next = quoting::parse_number(function.text(span)).unwrap_or(next);
                }
                _ => {}
            }
            names.set_name(value, |text| quoting::write_number(text, next));
            next += 1;
        });
        names.uniquify_hints(hints, taken);
        names
    }

    fn uniquify_hints(&mut self, hints: Vec<(Value, Sym)>, mut taken: FxHashSet<Cow<[u8]>>) {
        let mut suffixes = FxHashMap::default();
        for (value, hint) in hints {
            let stem = hint.as_str().replace('"', "");
            let suffix = suffixes.entry(hint).or_insert(0u32);
            loop {
                let name = match *suffix {
                    0 if stem.contains(|letter: char| !letter.is_ascii_digit()) => stem.clone(),
                    _ if stem.ends_with(|letter: char| !letter.is_ascii_digit()) => format!("{stem}{suffix}"),
                    _ => format!("{stem}.{suffix}"),
                };
                *suffix += 1;
                let mut printed = Vec::new();
                quoting::write_name(&mut printed, &name);
                if taken.insert(quoting::to_lookup_key(&printed).into_owned().into()) {
                    self.set_name(value, |text| text.extend(printed));
                    break;
                }
            }
        }
    }

    fn set_name(&mut self, value: Value, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.text.len();
        write(&mut self.text);
        let span = Span::new(start, self.text.len());
        match value {
            Value::Inst(inst) => self.insts[inst.index()] = span,
            Value::Block(block) => self.blocks[block.index()] = span,
            Value::Param(param) => self.params[param.index()] = span,
            _ => unreachable!("only instructions, blocks and parameters have names"),
        }
    }

    /// Returns the name of `value` without its sigil, or an empty slice if it is erased.
    #[inline]
    pub fn get_name(&self, value: Value) -> &[u8] {
        let span = match value {
            Value::Inst(inst) => self.insts[inst.index()],
            Value::Block(block) => self.blocks[block.index()],
            Value::Param(param) => self.params[param.index()],
            _ => Span::default(),
        };
        &self.text[span.range()]
    }
}
