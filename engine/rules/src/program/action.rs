//! The kinds of edit, with their named operands.
//!
//! The checker builds an [`Action`] of expressions. The bytecode and the machine carry its operands as a flat list
//! beside its [`EditKind`], and the commit reconstructs an action of values.

use rewright_ir::Severity;

use super::{DeclarationId, DefId, TemplateId};

/// A row is `Name(constant: Type) { operands; rest }`.
macro_rules! actions {
    ($($(#[$doc:meta])* $name:ident $(($constant:ident: $ty:ty))? { $($operand:ident),* $(; $rest:ident)? },)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Action<T, Rest> {
            $($(#[$doc])* $name { $($constant: $ty,)? $($operand: T,)* $($rest: Rest)? },)*
        }

        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum EditKind {
            $($name $(($ty))?,)*
        }

        impl<T> Action<T, Vec<T>> {
            pub fn into_parts(self) -> (EditKind, Vec<T>) {
                match self {
                    $(Action::$name { $($constant,)? $($operand,)* $($rest)? } => {
                        (EditKind::$name $(($constant))?, [$($operand),*].into_iter()$(.chain($rest))?.collect())
                    })*
                }
            }
        }

        impl EditKind {
            /// The inverse of [`Action::into_parts`].
            #[inline(always)]
            #[expect(clippy::redundant_at_rest_pattern, reason = "some rows have only a rest")]
            pub fn with_operands<T: Copy>(self, operands: &[T]) -> Action<T, &[T]> {
                match (self, operands) {
                    $((EditKind::$name $(($constant))?, &[$($operand,)* $(ref $rest @ ..)?]) => {
                        Action::$name { $($constant,)? $($operand,)* $($rest)? }
                    })*
                    _ => unreachable!("the operands came from an action of this kind"),
                }
            }
        }
    };
}

actions! {
    Insert(template: TemplateId) { at, order; holes },
    /// `what` is instructions or blocks. `key` and `inlined_at` may be none.
    Copy { at, order, what, key, replacing, inlined_at },
    Move { at, order, what },
    /// `label` may be none.
    Cut { at, order, label },
    Replace { old, new },
    ReplaceUses { old, new },
    Rewrite(template: TemplateId) { old; holes },
    /// Two instructions or two blocks.
    Merge { what, into },
    Speculate { what },
    /// An instruction, a block or a list of them.
    Erase { what },
    /// `index` counts among the main operands.
    SetOperand { inst, index, value },
    SetUse { operand, value },
    SetIncoming { phi, from, value },
    /// A `value` of false removes the attribute.
    SetAttribute { target, key, value },
    SetResultAttribute { target, key, value },
    SetSuccessors { block, successors },
    SetUnwindsTo { block, pad },
    /// `pad` may be none.
    SetUnwinding { call, pad },
    SetLocation { inst, location },
    DefineLocal { local, ty },
    /// The edits of an `edit` definition.
    Apply(procedure: DefId) { ; arguments },
    Report(severity: Severity) { message; locations },

    // The others edit the module.
    Declare(text: DeclarationId) { ; holes },
    CopyFunction { copy, original },
    /// A symbol, a parameter or a list of them.
    EraseItem { what },
    ReplaceSymbol { old, new },
    SetInitializer { variable, value },
    SetSignature { function, ty },
    Append { element, table },
}

impl<T: Copy, Rest> Action<T, Rest> {
    /// Returns the insertion point and the `order by` key, for an edit that has them.
    pub fn get_insertion_point(&self) -> Option<(T, T)> {
        match *self {
            Action::Insert { at, order, .. }
            | Action::Copy { at, order, .. }
            | Action::Move { at, order, .. }
            | Action::Cut { at, order, .. } => Some((at, order)),
            _ => None,
        }
    }
}

impl EditKind {
    /// Returns whether this kind always edits the module. An attribute edit does so only if its target is a symbol.
    pub fn is_module_edit(self) -> bool {
        use EditKind::*;
        matches!(
            self,
            Declare(_) | CopyFunction | EraseItem | ReplaceSymbol | SetInitializer | SetSignature | Append
        )
    }
}
