//! Built-ins for metadata and debug locations.

use rewright_ir::llvm::metadata::{Node, Operand, SourcePosition};
use rewright_ir::{AttrValue, MetadataRef, Slot, Sym};

use super::{Builtin, Role};
use crate::context::EvalContext;
use crate::value::Val;

pub(super) const ALL: &[Builtin] = builtins! {
    /// The instruction's debug location, if it has one, as `Instruction::getDebugLoc`.
    "Inst.location: Location?" (cx, inst) => cx.get_inst_data(inst)?.location.map(Val::from_location),
    /// The name of the source file as it was passed to the compiler, as `DILocation::getFilename`.
    "Location.file: String" (cx, location) => Val::string(cx.get_source_position(location).map_or(Sym::EMPTY, |found| found.file)),
    /// The source line, counting from 1, or 0 for code that belongs to no line.
    "Location.line: Int" (cx, location) => cx.get_numeric_field(location, "line"),
    /// The source column, counting from 1, or 0 if it is not known.
    "Location.column: Int" (cx, location) => cx.get_numeric_field(location, "column"),
    /// The location of the call site if the code was inlined, as `DILocation::getInlinedAt`.
    "Location.inlined_at: Location?" (cx, location) => {
        cx.get_metadata_node(location).and_then(|node| node.get_reference("inlinedAt")).map(Val::from_location)
    },
    /// The instruction's metadata attachment of a kind such as `"!prof"`, as `Instruction::getMetadata`.
    "Inst.metadata(String): Metadata?" (cx, inst, key) where role = Role::Attribute => {
        let data = cx.get_inst_data(inst)?;
        match data.location {
            Some(location) if key.as_str() == "!dbg" => Some(to_metadata_value(location)),
            _ => to_attachment(data.attrs.get(Slot::Whole, key.as_sym())),
        }
    },
    /// The symbol's metadata attachment of a kind such as `"!dbg"`, as `GlobalObject::getMetadata`.
    "Global.metadata(String): Metadata?" (cx, g, key) where role = Role::Attribute => {
        to_attachment(cx.get_symbol_attribute(g, Slot::Whole, key))
    },
    /// The kind of a metadata node, such as `DISubprogram`. It is empty for `!{...}` and for a string.
    "Metadata.kind: String" (cx, node) => Val::string(cx.get_metadata_node(node).map_or(Sym::EMPTY, |node| node.kind)),
    /// The operands of a node: constants, and other metadata. A bare number is an `i64`.
    "Metadata.operands: [Value]" (cx, node) where role = Role::NonConstantCost => {
        let operands = cx.get_metadata_node(node).map(|node| node.operands).unwrap_or_default();
        let operands: Vec<Val> = operands.iter().map(|(_, operand)| cx.convert_metadata_operand(operand)).collect();
        cx.heap.alloc_flat_list(operands)
    },
    /// The operand of a node that has this name, as `name` or `line` in a `DISubprogram`.
    "Metadata.field(String): Value?" (cx, node, name) => {
        cx.get_metadata_node(node).and_then(|node| Some(cx.convert_metadata_operand(node.get_field(name.as_str())?)))
    },
};

fn to_metadata_value(node: MetadataRef) -> Val {
    Val::word(node.to_sym())
}

fn to_attachment(value: Option<AttrValue>) -> Option<Val> {
    if let AttrValue::Word(node) = value? {
        node.as_str().starts_with('!').then_some(Val::word(node))
    } else {
        None
    }
}

impl EvalContext<'_> {
    fn get_metadata_node(&self, node: Val) -> Option<Node> {
        self.pass.host.metadata()?.get_node(node.as_metadata()?)
    }

    fn get_source_position(&self, location: Val) -> Option<SourcePosition> {
        self.pass.host.metadata()?.get_source_position(location.as_metadata()?)
    }

    fn get_numeric_field(&mut self, node: Val, field: &str) -> Val {
        let number = self.get_metadata_node(node).and_then(|node| node.get_number(field));
        self.heap.alloc_big_int(number.unwrap_or(0).into())
    }

    fn convert_metadata_operand(&self, operand: &Operand) -> Val {
        match *operand {
            Operand::Const(constant) => Val::constant(constant.canonicalize()),
            Operand::Node(node) => to_metadata_value(node),
            Operand::Text(text) => Val::word(Sym::new(&format!(
                "!\"{}\"",
                self.pass.context.dialect().escape_string(text.as_str())
            ))),
            Operand::Word(word) => Val::word(word),
            Operand::Null => Val::word(Sym::new("null")),
        }
    }
}
