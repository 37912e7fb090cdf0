//! Checks the values whose uses are restricted throughout a function: convergence tokens, `swifterror`
//! values, and the parameters of a `naked` function.

use super::Verifier;
use crate::llvm::semantics::{Attribute, Intrinsic, OpcodeClass, is_convergence_intrinsic, iter_bundles};
use crate::{Annotations, Attrs, Effects, Inst, Slot, TypeKind, Value, VerifierError};

impl Verifier<'_> {
    pub(super) fn check_restricted_uses(&self) -> Result<(), VerifierError> {
        let function = self.function;
        let is_naked =
            !function.params.is_empty() && self.context.expand_aliases(function.attrs).has(Attribute::Naked);
        if !(is_naked || self.has_convergence_tokens || self.has_swifterror) {
            return Ok(());
        }
        for inst in function.insts().filter(|&inst| !function[inst].is(Effects::DEBUG)) {
            let uses_param = function[inst].operands.iter().zip(0..).any(|(operand, index)| {
                matches!(operand, Value::Param(_))
                    && function[inst].attrs.get(Slot::Operand(index), Attribute::Metadata).is_none()
            });
            if is_naked && uses_param {
                return Err(VerifierError::at(inst, "a `naked` function cannot use its parameters"));
            }
            if let Some(message) =
                self.find_convergence_error(inst).or_else(|| self.find_swifterror_error(inst))
            {
                return Err(VerifierError::at(inst, message));
            }
        }
        Ok(())
    }

    fn find_convergence_error(&self, inst: Inst) -> Option<&'static str> {
        let function = self.function;
        let data = &self.function[inst];
        if !self.has_convergence_tokens || !self.is_convergent_call(inst) {
            return None;
        }
        let has_token = iter_bundles(data.attrs)
            .any(|(tag, _)| Attribute::from_bundle_tag(tag) == Some(Attribute::ConvergenceCtrl));
        let Some(callee) = data.callee().filter(|&callee| is_convergence_intrinsic(callee)) else {
            return (!has_token).then_some(
                "in a function with convergence tokens, a `convergent` call needs a \"convergencectrl\" bundle",
            );
        };
        let is_in_convergent_entry = function.block_of(inst) == Some(function.layout[0])
            && self.context.expand_aliases(function.attrs).has(Attribute::Convergent);
        let mut preceding = std::iter::successors(function.prev(inst), |&inst| function.prev(inst));
        match Intrinsic::from_symbol(callee)? {
            Intrinsic::ExperimentalConvergenceEntry if !is_in_convergent_entry => {
                Some("this token belongs in the entry block of a `convergent` function")
            }
            Intrinsic::ExperimentalConvergenceEntry | Intrinsic::ExperimentalConvergenceAnchor
                if has_token =>
            {
                Some("this intrinsic cannot have a \"convergencectrl\" bundle")
            }
            Intrinsic::ExperimentalConvergenceLoop if !has_token => {
                Some("this intrinsic needs a \"convergencectrl\" bundle")
            }
            Intrinsic::ExperimentalConvergenceEntry | Intrinsic::ExperimentalConvergenceLoop
                if preceding.any(|inst| self.is_convergent_call(inst)) =>
            {
                Some("this intrinsic must be the first convergent operation in its block")
            }
            _ => None,
        }
    }

    fn is_convergent_call(&self, inst: Inst) -> bool {
        let data = &self.function[inst];
        let key = Attribute::Convergent;
        data.is(Effects::CALL)
            && (self.context.expand_aliases(data.attrs).has(key) || self.callee_has_attribute(inst, key))
    }

    fn find_swifterror_error(&self, inst: Inst) -> Option<&'static str> {
        let function = self.function;
        let data = &self.function[inst];
        let key = Attribute::SwiftError;
        if data.attrs.has(key) && !matches!(data.aux.kind(), TypeKind::Ptr(_)) {
            return Some("a `swifterror` alloca must have a pointer type");
        }
        let callee = data.callee().and_then(|callee| self.symbols.symbol(callee));
        let callee_attrs = callee.map_or(Attrs::EMPTY, |symbol| symbol.attrs);
        // The operands of bundles are not restricted.
        let operands = if data.is(Effects::CALL) { data.main_operands() } else { &data.operands[..] };
        operands.iter().zip(0..).find_map(|(&operand, index)| {
            let is_swifterror = match operand {
                Value::Inst(alloca) => function[alloca].attrs.has(key),
                Value::Param(param) => function.attrs.get(Slot::Operand(param.as_u32()), key).is_some(),
                _ => false,
            };
            let is_declared = index > 0 && callee_attrs.get(Slot::Operand(index - 1), key).is_some();
            let is_passed = is_declared || data.attrs.get(Slot::Operand(index), key).is_some();
            let is_access = matches!(
                (OpcodeClass::of(data.opcode), index),
                (OpcodeClass::Load, 0) | (OpcodeClass::Store, 1)
            );
            match (is_swifterror, is_passed) {
                (false, true) => {
                    Some("a `swifterror` argument must be an alloca or a parameter with the same attribute")
                }
                (true, false) if !is_access => {
                    Some("a `swifterror` value can only be loaded, stored to, or passed as one")
                }
                _ => None,
            }
        })
    }
}
