//! Generates the attributes of functions, parameters and return values, and the metadata of loads.

use std::fmt::Write;

use rewright_ir::Type;
use rewright_ir::llvm::semantics::Attribute::{self, *};

use super::types::format_type;
use super::{Feature, Generator};

/// An attribute, the text of its arguments, the attributes that make it likelier if the dictionary contains them,
/// and its base probability in percent.
type Row = (Attribute, &'static str, &'static [Attribute], usize);

const CALLEE_ATTRIBUTES: &[Row] = &[
    (NoUnwind, "", &[NoUnwind], 17),
    (WillReturn, "", &[WillReturn], 22),
    (NoFree, "", &[NoFree], 8),
    (NoSync, "", &[NoSync], 5),
    (Memory, "(none)", &[ReadNone, Memory], 12),
    (Memory, "(read)", &[ReadOnly, Memory], 8),
    (Memory, "(write)", &[WriteOnly], 3),
    (Memory, "(argmem: readwrite)", &[ArgMemOnly], 6),
    (Memory, "(argmem: read)", &[ArgMemOnly], 3),
    (Memory, "(inaccessiblemem: readwrite)", &[InaccessibleMemOnly], 5),
    (NoReturn, "", &[NoReturn], 1),
];
const DEFINITION_ATTRIBUTES: &[Row] = &[
    (NoUnwind, "", &[NoUnwind], 8),
    (WillReturn, "", &[WillReturn], 8),
    (MustProgress, "", &[MustProgress], 8),
    (NoInline, "", &[NoInline], 3),
    (NoFree, "", &[NoFree], 5),
    (NoSync, "", &[NoSync], 5),
];
const LEAF_ATTRIBUTES: &[Row] =
    &[(Memory, "(read)", &[ReadOnly], 4), (Memory, "(argmem: readwrite)", &[ArgMemOnly], 4)];
const POINTER_ATTRIBUTES: &[Row] = &[
    (NoUndef, "", &[NoUndef], 10),
    (NonNull, "", &[NonNull], 10),
    (NoAlias, "", &[NoAlias], 10),
    (ReadOnly, "", &[ReadOnly], 4),
    (Captures, "(none)", &[NoCapture, Captures], 10),
    (Dereferenceable, "(16)", &[Dereferenceable], 10),
    (Align, " 8", &[Align], 5),
    (WriteOnly, "", &[WriteOnly], 2),
    (ByVal, "([4 x i128])", &[ByVal], 2),
];
const NUMBER_ATTRIBUTES: &[Row] = &[(NoUndef, "", &[NoUndef], 20)];
const DECLARED_POINTER_ATTRIBUTES: &[Row] =
    &[(ReadOnly, "", &[ReadOnly], 6), (Captures, "(none)", &[NoCapture, Captures], 12)];
const RESULT_ATTRIBUTES: &[Row] =
    &[(NoUndef, "", &[NoUndef], 10), (NonNull, "", &[NonNull], 10), (Align, " 8", &[Align], 4)];

/// Each method returns a list of attributes, each preceded by a space.
impl Generator<'_> {
    /// Only a leaf function gets a `memory` attribute, because `verify` could not otherwise determine which calls
    /// of a callee have no effect.
    pub(super) fn choose_definition_attributes(&mut self, is_leaf: bool) -> String {
        if !self.has_feature(Feature::Attributes) {
            return String::new();
        }
        self.choose_attributes(DEFINITION_ATTRIBUTES)
            + &if is_leaf { self.choose_attributes(LEAF_ATTRIBUTES) } else { String::new() }
    }

    /// Often combines several attributes, since many rules require such a callee.
    pub(super) fn choose_callee_attributes(&mut self) -> String {
        match self.random.next_below(10) {
            0..=1 => {
                let memory = self.random.choose_element(&[
                    "none",
                    "none",
                    "read",
                    "argmem: read",
                    "argmem: readwrite",
                ]);
                let mut attributes = [NoUnwind, WillReturn, NoSync, NoFree].map(Attribute::name).to_vec();
                attributes.retain(|_| self.random.next_chance(85));
                format!(" {} memory({memory})", attributes.join(" "))
            }
            _ => self.choose_attributes(CALLEE_ATTRIBUTES),
        }
    }

    pub(super) fn choose_param_attributes(&mut self, ty: Type) -> String {
        if ty != Type::PTR {
            return self.choose_number_attributes(ty);
        }
        let attributes = self.choose_attributes(POINTER_ATTRIBUTES);
        if attributes.contains(ReadOnly.name()) {
            attributes.replace(&format!(" {WriteOnly}"), "")
        } else {
            attributes
        }
    }

    /// Chooses the attributes of a parameter of a function declaration.
    pub(super) fn choose_declared_param_attributes(&mut self, ty: Type) -> String {
        if ty == Type::PTR {
            self.choose_attributes(DECLARED_POINTER_ATTRIBUTES)
        } else {
            self.choose_result_attributes(ty)
        }
    }

    pub(super) fn choose_result_attributes(&mut self, ty: Type) -> String {
        match ty {
            _ if ty == Type::VOID
                || !self.has_feature(Feature::Attributes)
                || self.random.next_chance(50) =>
            {
                String::new()
            }
            Type::PTR => self.choose_attributes(RESULT_ATTRIBUTES),
            _ => self.choose_number_attributes(ty),
        }
    }

    fn choose_number_attributes(&mut self, ty: Type) -> String {
        let range =
            self.choose_range(ty).map(|[low, high]| format!(" range({} {low}, {high})", format_type(ty)));
        self.choose_attributes(NUMBER_ATTRIBUTES) + &range.unwrap_or_default()
    }

    /// Chooses the metadata attachments of a load, each preceded by a comma.
    pub(super) fn choose_load_metadata(&mut self, ty: Type) -> String {
        let mut text = String::new();
        if self.has_feature(Feature::Attributes) {
            if self.random.next_chance(20) {
                text += ", !noundef !{}";
            }
            if ty == Type::PTR && self.random.next_chance(30) {
                text += ", !nonnull !{}";
            }
            if let Some([low, high]) = self.choose_range(ty) {
                let _ = write!(text, ", !range !{{{0} {low}, {0} {high}}}", format_type(ty));
            }
        }
        text
    }

    fn choose_range(&mut self, ty: Type) -> Option<[i8; 2]> {
        (ty.bits() > Some(4) && self.random.next_chance(12))
            .then(|| self.random.choose_element(&[[0, 2], [0, 8], [1, 0], [-4, 5]]))
    }

    /// Chooses a random subset of `table`, with at most one row for each attribute.
    fn choose_attributes(&mut self, table: &[Row]) -> String {
        let mut attributes = String::new();
        let mut chosen = Vec::new();
        let first = self.random.next_below(table.len());
        for &(attribute, arguments, related, chance) in table[first..].iter().chain(&table[..first]) {
            let is_mentioned = related.iter().any(|related| self.dictionary.contains(related.name()));
            let chance = if is_mentioned { chance * 3 } else { chance };
            if self.random.next_chance(chance) && !chosen.contains(&attribute) {
                chosen.push(attribute);
                let _ = write!(attributes, " {attribute}{arguments}");
            }
        }
        attributes
    }
}
