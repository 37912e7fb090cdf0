//! Checks the metadata of instructions: debug locations, debug records and attachments.

use super::{CheckResult, Verifier};
use crate::llvm::call_fixup::get_subprogram;
use crate::llvm::metadata::{Node, Operand};
use crate::llvm::semantics::{Attribute, Opcode};
use crate::llvm::shape::get_scalar_type;
use crate::{AttrValue, Effects, Inst, Metadata, MetadataRef, Origin, Slot, Sym, Type, Value, sym};

/// Checks that `node`, the attachment `key`, is defined and is of the kind that `key` requires.
pub(super) fn check_attachment(key: Sym, node: MetadataRef, metadata: Option<&Metadata>) -> CheckResult {
    use Attribute::*;
    let takes_tuple = matches!(
        Attribute::from_sym(key),
        Some(MdTbaa | MdTbaaStruct | MdAliasScope | MdNoAlias | MdCallees)
    );
    match metadata.map(|metadata| metadata.get_kind(node)) {
        Some(None) => Err(format!("`{key}` needs a node that the module defines")),
        Some(Some(kind)) if takes_tuple && !kind.is_empty() => Err(format!("`{key}` cannot be a `{kind}`")),
        _ => Ok(()),
    }
}

impl Verifier<'_> {
    /// Checks the debug location and the debug record of `inst`. LLVM drops all the debug information of a
    /// module if any of it is invalid.
    pub(super) fn check_debug_info(&mut self, inst: Inst) -> CheckResult {
        let data = &self.function[inst];
        let Some(location) = data.location else {
            let is_inlinable = |callee| {
                self.symbols.symbol(callee).is_some_and(|symbol| {
                    let is_interposable =
                        [Attribute::Weak, Attribute::LinkOnce].iter().any(|&key| symbol.attrs.has(key));
                    symbol.defined && !is_interposable && get_subprogram(symbol.attrs).is_some()
                })
            };
            if self.subprogram.is_some() && data.callee().is_some_and(is_inlinable) {
                return Err("a call of a function that has debug information needs a location".into());
            }
            return Ok(());
        };
        let Some(own_subprogram) = self.subprogram else { return Ok(()) };
        if self.last_location == Some(location) && !data.is(Effects::DEBUG) {
            return Ok(());
        }
        self.last_location = Some(location);
        let Some(metadata) = self.get_metadata() else { return Ok(()) };
        if metadata.find_outermost_subprogram(location) != Some(own_subprogram) {
            return Err(format!("the location `{location}` is not one of this function's"));
        }
        if data.is(Effects::DEBUG) {
            let (subject, kind) =
                if data.main_operands().len() == 1 { (0, "DILabel") } else { (1, "DILocalVariable") };
            let Value::Word(subject) = data.operands[subject] else { return Ok(()) };
            let subject = MetadataRef::from_sym(subject);
            if metadata.get_kind(subject) != Some(kind)
                || metadata.find_subprogram(subject) != metadata.find_subprogram(location)
            {
                return Err(format!(
                    "`{subject}` is not a `{kind}` of the function that contains `{location}`"
                ));
            }
        }
        Ok(())
    }

    pub(super) fn check_attachments(&self, inst: Inst) -> CheckResult {
        use Attribute::{
            MdAlign, MdDereferenceable, MdDereferenceableOrNull, MdFpMath, MdLlvmLoop, MdNonNull, MdProf,
            MdRange,
        };
        let data = &self.function[inst];
        for attr in data.attrs.list().iter().filter(|attr| attr.slot == Slot::Whole) {
            let AttrValue::Word(text) = attr.value else { continue };
            let key = attr.key;
            let reference = MetadataRef::from_sym(text);
            if data.origin != Origin::Source && attr.is_metadata() {
                check_attachment(key, reference, self.get_metadata())?;
            }
            let Some(attribute) = attr.attribute() else { continue };
            if !matches!(
                attribute,
                MdRange
                    | MdProf
                    | MdAlign
                    | MdDereferenceable
                    | MdDereferenceableOrNull
                    | MdNonNull
                    | MdFpMath
                    | MdLlvmLoop
            ) {
                continue;
            }
            let Some(metadata) = self.get_metadata() else { return Ok(()) };
            let Some(node) = metadata.get_node(reference) else {
                return Err(format!("`{key}` needs a node that the module defines"));
            };
            let constants: Vec<_> = node.constants().collect();
            let size = constants.first().filter(|size| node.operands.len() == 1 && size.ty() == Type::I64);
            let is_valid = match attribute {
                MdRange => {
                    let is_interval = |pair: &[crate::Const]| pair.len() == 2 && pair[0] != pair[1];
                    !constants.is_empty()
                        && constants.len() == node.operands.len()
                        && constants.iter().all(|bound| bound.ty() == get_scalar_type(data.ty))
                        && constants.chunks(2).all(is_interval)
                }
                MdProf => self.are_weights_valid(inst, &node),
                MdAlign => {
                    size.and_then(|size| size.as_i128()).is_some_and(|align| (align as u64).is_power_of_two())
                }
                MdNonNull => node.operands.is_empty(),
                MdFpMath => matches!(constants[..], [accuracy] if accuracy.ty() == Type::F32),
                MdLlvmLoop => self.is_own_loop(&node, metadata),
                _ => size.is_some(),
            };
            if !is_valid {
                return Err(format!("the node `{text}` is not valid for `{key}` on this `{}`", data.opcode));
            }
        }
        Ok(())
    }

    fn are_weights_valid(&self, inst: Inst, node: &Node) -> bool {
        if node.operands.first().is_none_or(|(_, first)| *first != Operand::Text(sym!("branch_weights"))) {
            return matches!(node.operands.first(), Some((_, Operand::Text(_))));
        }
        let data = &self.function[inst];
        let weight_count = node.constants().count();
        match Opcode::of(data) {
            Some(Opcode::Br | Opcode::Switch | Opcode::IndirectBr | Opcode::CallBr) => {
                weight_count == data.blocks().count()
            }
            Some(Opcode::Invoke) => matches!(weight_count, 1 | 2),
            Some(Opcode::Select) => weight_count == 2,
            Some(Opcode::Call) => weight_count == 1,
            _ => false,
        }
    }

    fn is_own_loop(&self, node: &Node, metadata: &Metadata) -> bool {
        node.operands.iter().all(|(_, operand)| match *operand {
            Operand::Node(location)
                if self.subprogram.is_some() && metadata.get_kind(location) == Some("DILocation") =>
            {
                metadata.find_outermost_subprogram(location) == self.subprogram
            }
            _ => true,
        })
    }

    fn get_metadata(&self) -> Option<&Metadata> {
        self.metadata.get_or_init(|| self.symbols.metadata()).as_deref()
    }
}
