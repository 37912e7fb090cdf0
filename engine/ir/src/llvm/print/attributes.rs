//! Prints attributes in their syntactic positions, regardless of their order in the list.

use std::ops::RangeInclusive;
use std::rc::Rc;

use smallvec::SmallVec;

use super::Writer;
use crate::cache::{Cache, get_or_compute};
use crate::llvm::semantics::annotations::{SyntaxPosition, get_position};
use crate::{Attr, AttrValue, Attrs, Slot, Sym, sym};

/// The printed attributes of an instruction. Most lists recur, so the text is cached.
#[derive(Default)]
pub(super) struct AttributeText {
    pub before_opcode: Vec<u8>,
    pub after_opcode: Vec<u8>,
    /// For each operand of a call, the text before and after its type.
    pub arguments: Vec<(&'static str, Vec<u8>)>,
    pub after_operands: Vec<u8>,
    pub attachments: Vec<u8>,
}

impl AttributeText {
    pub fn from_attributes(attrs: Attrs, is_call: bool) -> Rc<AttributeText> {
        thread_local!(static CACHE: Cache<(Attrs, bool), Rc<AttributeText>> = Cache::default());
        get_or_compute(&CACHE, (attrs, is_call), || {
            let attachments = print_to_bytes(|writer| {
                writer.print_attributes_at(
                    attrs,
                    SyntaxPosition::Attachment..=SyntaxPosition::Attachment,
                    ", ",
                )
            });
            Rc::new(AttributeText {
                attachments,
                ..if is_call { AttributeText::for_call(attrs) } else { AttributeText::for_non_call(attrs) }
            })
        })
    }

    fn for_call(attrs: Attrs) -> AttributeText {
        // If an edit has added a second tail-call marker, the last one takes precedence.
        let marker =
            attrs.list().iter().rfind(|attr| matches!(attr.key.as_str(), "tail" | "musttail" | "notail"));
        let operands =
            attrs.list().iter().map(|attr| if let Slot::Operand(index) = attr.slot { index + 1 } else { 0 });
        let argument = |slot: Slot| {
            let wrapper = if attrs.get(slot, sym!("metadata")).is_some() { "metadata " } else { "" };
            (wrapper, print_to_bytes(|writer| writer.print_slot_attributes(attrs, slot)))
        };
        AttributeText {
            before_opcode: marker.map(|marker| format!("{} ", marker.key).into()).unwrap_or_default(),
            after_opcode: print_to_bytes(|writer| {
                writer.print_attributes_at(attrs, SyntaxPosition::FastMath..=SyntaxPosition::Convention, " ");
                writer.print_slot_attributes(attrs, Slot::Result);
                writer.print_attributes_at(
                    attrs,
                    SyntaxPosition::AddressSpace..=SyntaxPosition::AddressSpace,
                    " ",
                );
            }),
            arguments: (0..operands.max().unwrap_or(0)).map(Slot::Operand).map(argument).collect(),
            after_operands: print_to_bytes(|writer| {
                writer.print_attributes_at(attrs, SyntaxPosition::Ordinary..=SyntaxPosition::Ordinary, " ")
            }),
            ..AttributeText::default()
        }
    }

    fn for_non_call(attrs: Attrs) -> AttributeText {
        let after_opcode = print_to_bytes(|writer| writer.print_flags(attrs));
        let after_operands = print_to_bytes(|writer| writer.print_memory_settings(attrs));
        AttributeText { after_opcode, after_operands, ..AttributeText::default() }
    }
}

fn print_to_bytes(write: impl FnOnce(&mut Writer<'_>)) -> Vec<u8> {
    let mut writer = Writer::new(None);
    write(&mut writer);
    writer.out
}

impl Writer<'_> {
    /// Prints the [`Slot::Whole`] attributes whose syntactic position is in `positions`, each after
    /// `separator`.
    pub fn print_attributes_at(
        &mut self,
        attrs: Attrs,
        positions: RangeInclusive<SyntaxPosition>,
        separator: &str,
    ) {
        let mut selected: SmallVec<[_; 4]> =
            pair_with_positions(attrs).filter(|(position, _)| positions.contains(position)).collect();
        selected.sort_by_key(|&(position, _)| position);
        for (_, attr) in selected {
            self.write_str(separator);
            self.print_attribute(attr);
        }
    }

    /// Prints the flags after the opcode of a non-call instruction. `weak` is classified as a
    /// linkage.
    pub fn print_flags(&mut self, attrs: Attrs) {
        self.print_attributes_at(attrs, SyntaxPosition::Linkage..=SyntaxPosition::FastMath, " ");
        self.print_attributes_at(attrs, SyntaxPosition::Ordinary..=SyntaxPosition::Ordinary, " ");
    }

    /// Prints the attributes of a result or parameter, each after a space.
    pub fn print_slot_attributes(&mut self, attrs: Attrs, slot: Slot) {
        for attr in attrs.list().iter().filter(|attr| attr.slot == slot && attr.key != sym!("metadata")) {
            self.write_str(" ");
            self.print_attribute(attr);
        }
    }

    fn print_memory_settings(&mut self, attrs: Attrs) {
        let write = |writer: &mut Self, before, key| match attrs.get(Slot::Whole, key) {
            None | Some(AttrValue::Int(0)) => {}
            Some(value) => {
                writer.write_str(before);
                writer.print_attribute(&Attr { slot: Slot::Whole, key, value });
            }
        };
        if attrs.has(sym!("ordering")) {
            write(self, " ", sym!("syncscope"));
            self.print_setting(attrs, sym!("ordering"));
            self.print_setting(attrs, sym!("failure_ordering"));
        }
        write(self, ", ", sym!("align"));
        write(self, ", ", sym!("addrspace"));
    }

    /// Prints a space and the value of `key`, if it has one.
    pub fn print_setting(&mut self, attrs: Attrs, key: Sym) {
        if let Some(AttrValue::Word(word)) = attrs.get(Slot::Whole, key) {
            self.write_str(" ");
            self.write_str(word.as_str());
        }
    }

    pub fn print_attribute(&mut self, attr: &Attr) {
        let key = attr.key.as_str();
        self.write_str(key);
        let (open, close) = match key.as_bytes() {
            _ if attr.value == AttrValue::Flag => return,
            b"align" | b"personality" | b"prefix" | b"prologue" | [b'!', ..] => (" ", ""),
            b"section" | b"partition" | b"gc" | b"code_model" => (" \"", "\""),
            b"allockind" | b"syncscope" => ("(\"", "\")"),
            [b'"', ..] => ("=\"", "\""),
            _ => ("(", ")"),
        };
        self.write_str(open);
        match attr.value {
            AttrValue::Int(number) => self.write_number(number),
            AttrValue::Type(ty) => self.print_type(ty),
            // The value is stored as escaped source text, but a rule may have set one that needs
            // escaping.
            AttrValue::Word(word) if open.ends_with('"') && word.as_str().contains(['"', '\n', '\r']) => self
                .write_str(&word.as_str().replace('"', "\\22").replace('\n', "\\0A").replace('\r', "\\0D")),
            AttrValue::Word(word) => self.write_str(word.as_str()),
            AttrValue::Flag | AttrValue::Hole(_) | AttrValue::Optional => self.write_str("?"),
        }
        self.write_str(close);
    }
}

fn pair_with_positions(attrs: Attrs) -> impl Iterator<Item = (SyntaxPosition, &'static Attr)> {
    let whole = attrs.list().iter().filter(|attr| attr.slot == Slot::Whole);
    whole.map(|attr| (get_position(attr.key), attr))
}
