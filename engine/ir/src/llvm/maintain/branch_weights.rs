//! Keeps `!prof` branch weights true when a branch, a `switch` or a `select` is replaced or has its outcomes swapped.
//!
//! An outcome is a successor, or an arm of a `select`. Each weight follows its outcome. If the outcomes are all
//! different but the condition is the same, as when a branch becomes a `select`, the weights keep their order.

use rustc_hash::FxHashMap;

use super::{AttachmentEditor, get_attachment};
use crate::llvm::metadata::{GeneratedNode, Operand};
use crate::llvm::semantics::{Attribute, OpcodeClass};
use crate::{Const, EditLog, InstData, MetadataRef, Span, Symbols, Type, Value, sym};

pub(super) fn update(editor: &mut AttachmentEditor<'_>, log: &EditLog, symbols: &dyn Symbols) {
    for (&inst, previous) in &log.modified {
        let data = &editor.function[inst];
        if let Some(profile) = Profile::read(previous, symbols)
            && get_attachment(data.attrs, Attribute::MdProf) == Some(profile.node)
            && let Some(weights) = profile.update_in_place(previous, data)
        {
            editor.set_attachment(inst, Attribute::MdProf, Some(profile.with_weights(&weights)));
        }
    }

    // New code has the span of the instruction that it replaces or is inserted beside.
    let mut by_outcome = FxHashMap::<(Span, Value), usize>::default();
    let mut by_condition = FxHashMap::<Value, usize>::default();
    let mut erased = Vec::new();
    for &inst in &log.erased {
        let Some(profile) = Profile::read(&editor.function[inst], symbols) else { continue };
        let mut data = editor.function[inst].clone();
        for operand in &mut data.operands {
            *operand = log.find_replacement(*operand).unwrap_or(*operand);
        }
        by_outcome
            .extend(list_outcomes(&data).into_iter().map(|outcome| ((data.span, outcome), erased.len())));
        by_condition.extend(get_condition(&data).map(|condition| (condition, erased.len())));
        erased.push((data, profile));
    }
    if erased.is_empty() {
        return;
    }
    for &inst in &log.created {
        let data = &editor.function[inst];
        let outcomes = list_outcomes(data);
        if outcomes.len() < 2 || data.attrs.has(Attribute::MdProf) {
            continue;
        }
        let follow_outcomes = || {
            let (old, profile) = &erased[*by_outcome.get(&(data.span, outcomes[0]))?];
            Some(profile.with_weights(&profile.map_weights(old, data)?))
        };
        let follow_condition = || Some(erased[*by_condition.get(&get_condition(data)?)?].1.node);
        let node = follow_outcomes().or_else(follow_condition);
        editor.set_attachment(inst, Attribute::MdProf, node);
    }
}

fn list_outcomes(data: &InstData) -> Vec<Value> {
    match OpcodeClass::of(data.opcode) {
        OpcodeClass::Select => data.operands[1..].to_vec(),
        OpcodeClass::Br | OpcodeClass::Switch | OpcodeClass::IndirectBr | OpcodeClass::Invoke => {
            data.blocks().map(Value::Block).collect()
        }
        _ => Vec::new(),
    }
}

/// Returns the condition of a conditional branch or a `select`.
fn get_condition(data: &InstData) -> Option<Value> {
    let is_conditional = matches!(OpcodeClass::of(data.opcode), OpcodeClass::Br | OpcodeClass::Select)
        && data.operands.len() == 3;
    is_conditional.then(|| data.operands[0])
}

/// Returns the value of the case of a `switch` that has this outcome index, or `None` for its default.
fn get_case_value(data: &InstData, outcome_index: usize) -> Option<Value> {
    (OpcodeClass::of(data.opcode) == OpcodeClass::Switch && outcome_index > 0)
        .then(|| data.operands[2 * outcome_index])
}

/// A `branch_weights` node.
struct Profile {
    node: MetadataRef,
    /// The strings before the weights.
    prefix: Vec<Operand>,
    weights: Vec<u64>,
}

impl Profile {
    fn read(data: &InstData, symbols: &dyn Symbols) -> Option<Profile> {
        let node = get_attachment(data.attrs, Attribute::MdProf)?;
        let parsed = symbols.metadata()?.get_node(node)?;
        let weights = parsed.constants().map(|weight| u64::try_from(weight.to_unsigned()?).ok());
        let weights: Vec<u64> = weights.collect::<Option<_>>()?;
        let operands = parsed.operands.into_iter().map(|(_, operand)| operand);
        let prefix: Vec<Operand> =
            operands.take_while(|operand| matches!(operand, Operand::Text(_))).collect();
        let is_valid = prefix.first() == Some(&Operand::Text(sym!("branch_weights")))
            && weights.len() == list_outcomes(data).len();
        is_valid.then_some(Profile { node, prefix, weights })
    }

    fn with_weights(&self, weights: &[u64]) -> MetadataRef {
        if weights == self.weights {
            return self.node;
        }
        let divisor = weights.iter().max().map_or(1, |&max| max.div_ceil(u32::MAX.into()).max(1));
        let constants = weights.iter().map(|&weight| Const::int(Type::I32, (weight / divisor).into()));
        GeneratedNode::Tuple(self.prefix.iter().cloned().chain(constants.map(Operand::Const)).collect())
            .intern()
    }

    /// Returns `None` if the weights of `old` still hold of `new`, which is the same instruction after an edit.
    fn update_in_place(&self, old: &InstData, new: &InstData) -> Option<Vec<u64>> {
        if OpcodeClass::of(new.opcode) == OpcodeClass::Call {
            return Some(vec![self.weights.iter().fold(0, |sum, &weight| u64::saturating_add(sum, weight))]);
        }
        let mut balances = FxHashMap::<Value, isize>::default();
        for (old_outcome, new_outcome) in list_outcomes(old).into_iter().zip(list_outcomes(new)) {
            *balances.entry(old_outcome).or_default() += 1;
            *balances.entry(new_outcome).or_default() -= 1;
        }
        let is_permutation = balances.values().all(|&balance| balance == 0);
        if is_permutation && list_outcomes(old) != list_outcomes(new) {
            self.map_weights(old, new)
        } else {
            None
        }
    }

    /// Returns the weights of `new`, or `None` if it has an outcome that `old` lacks. A case of a `switch` that
    /// remains keeps its weight, and the other edges to the same outcome share the rest.
    fn map_weights(&self, old: &InstData, new: &InstData) -> Option<Vec<u64>> {
        let mut totals = FxHashMap::<Value, u64>::default();
        let mut case_weights = FxHashMap::default();
        for (index, (outcome, &weight)) in list_outcomes(old).into_iter().zip(&self.weights).enumerate() {
            let total = totals.entry(outcome).or_default();
            *total = total.saturating_add(weight);
            case_weights.extend(get_case_value(old, index).map(|case| ((case, outcome), weight)));
        }
        let outcomes = list_outcomes(new);
        let find_case_weight =
            |index| case_weights.get(&(get_case_value(new, index)?, outcomes[index])).copied();
        let mut edge_counts = FxHashMap::<Value, u64>::default();
        for (index, outcome) in outcomes.iter().enumerate() {
            let total = totals.get_mut(outcome)?;
            match find_case_weight(index) {
                Some(weight) => *total = total.saturating_sub(weight),
                None => *edge_counts.entry(*outcome).or_default() += 1,
            }
        }
        let get_share = |index: usize| totals[&outcomes[index]] / edge_counts[&outcomes[index]];
        Some(
            (0..outcomes.len())
                .map(|index| find_case_weight(index).unwrap_or_else(|| get_share(index)))
                .collect(),
        )
    }
}
