//! Substitutes values for the holes of a template's instructions.

use cranelift_entity::EntityRef;
use rewright_ir::{
    Attr, AttrValue, Attrs, Block, Const, ConstKind, Hole, Inst, InstData, Slot, Snippet, Type, TypeKind,
    Value,
};
use smallvec::SmallVec;

use super::editor::FunctionEditor;
use crate::diagnostic::EvalResult;
use crate::eval::Edit;
use crate::value::{Tag, Val, ValKind};

/// One instantiation of a template.
pub(super) struct Instance<'t> {
    pub snippet: &'t Snippet,
    pub holes: &'t [Val],
    pub edit: &'t Edit,
    pub insts: SmallVec<[Inst; 8]>,
    pub blocks: SmallVec<[Block; 4]>,
    pub locals: SmallVec<[Value; 2]>,
}

impl Instance<'_> {
    pub fn instantiate_inst(&self, editor: &mut FunctionEditor<'_, '_>, inst: Inst) -> EvalResult<InstData> {
        let template = &self.snippet.code[inst];
        let opcode = self
            .snippet
            .opcodes
            .iter()
            .find(|(of, _)| *of == inst)
            .map_or(template.opcode, |(_, hole)| self.holes[hole.index()].as_sym());
        let mut data = InstData {
            effects: template.effects,
            ty: self.substitute_type(editor, template.ty),
            aux: self.substitute_type(editor, template.aux),
            ..InstData::new(opcode)
        };
        // Maps the index of each operand of `template` to its index in `data`.
        let mut starts = SmallVec::<[u32; 8]>::new();
        let mut attrs = Vec::new();
        for &operand in &template.operands {
            starts.push(data.operands.len() as u32);
            match operand {
                Value::Hole(hole) => {
                    self.splice_operands(editor, hole, self.holes[hole.index()], &mut data, &mut attrs)?
                }
                Value::Inst(inst) => data.operands.push(Value::Inst(self.insts[inst.index()])),
                Value::Block(block) => data.operands.push(Value::Block(self.blocks[block.index()])),
                Value::Local(local) => data.operands.push(self.locals[local.index()]),
                Value::Type(ty) => data.operands.push(Value::Type(self.substitute_type(editor, ty))),
                Value::Const(constant) => data.operands.push(self.substitute_constant(editor, constant)?),
                other => data.operands.push(other),
            }
        }
        starts.push(data.operands.len() as u32);
        data.defs = starts[usize::from(template.defs)] as u16;
        data.trailing =
            data.operands.len() as u32 - starts[template.operands.len() - template.trailing as usize];
        for &Attr { mut slot, key, mut value } in template.attrs.list() {
            if let Slot::Operand(index) = &mut slot {
                *index = starts[*index as usize];
            }
            match value {
                AttrValue::Hole(hole) => {
                    let given = editor.context.to_attribute_value(self.holes[hole.index()]);
                    value =
                        given.map_err(|error| editor.create_error(self.edit.site, error.message, None))?;
                }
                AttrValue::Type(ty) => value = AttrValue::Type(self.substitute_type(editor, ty)),
                _ => {}
            }
            attrs.push(Attr { slot, key, value });
        }
        data.attrs = Attrs::new(&attrs);
        Ok(data)
    }

    fn splice_operands(
        &self,
        editor: &mut FunctionEditor<'_, '_>,
        hole: Hole,
        value: Val,
        data: &mut InstData,
        attrs: &mut Vec<Attr>,
    ) -> EvalResult<()> {
        if let ValKind::List(..) | ValKind::Record(Tag::TUPLE, ..) = value.kind() {
            return editor
                .context
                .copy_elements(value)
                .into_iter()
                .try_for_each(|item| self.splice_operands(editor, hole, item, data, attrs));
        }
        let operand = match self.snippet.holes[hole].ty {
            Some(ty) => editor.resolve_typed_value(value, self.substitute_type(editor, ty), self.edit)?,
            None => editor.resolve_typed_value(value, Type::I64, self.edit)?,
        };
        if let ValKind::Use(_, user, index) = value.kind() {
            let use_attrs =
                editor.function[user].attrs.list().iter().filter(|attr| attr.slot == Slot::Operand(index));
            attrs.extend(
                use_attrs.map(|attr| Attr { slot: Slot::Operand(data.operands.len() as u32), ..*attr }),
            );
        }
        data.operands.push(operand);
        Ok(())
    }

    fn substitute_constant(&self, editor: &mut FunctionEditor<'_, '_>, constant: Const) -> EvalResult<Value> {
        let ty = self.substitute_type(editor, constant.ty());
        Ok(Value::Const(match (constant.as_i128(), constant.kind()) {
            _ if ty == constant.ty() => constant,
            (Some(value), _) => {
                let value = editor.context.heap.alloc_big_int(value.into());
                return editor.resolve_typed_value(value, ty, self.edit);
            }
            (_, ConstKind::Zero) => Const::zero(ty),
            (_, kind) => Const::new(ty, kind.clone()),
        }))
    }

    pub fn substitute_type(&self, editor: &FunctionEditor<'_, '_>, ty: Type) -> Type {
        let substitute_list = |types: &[Type]| -> Box<[Type]> {
            let elements = types.iter().flat_map(|&ty| match ty.kind() {
                TypeKind::Hole(hole) => editor.list_elements(self.holes[hole.index()]),
                _ => smallvec::smallvec![Val::from_type(self.substitute_type(editor, ty))],
            });
            elements.map(Val::as_type).collect()
        };
        Type::new(match *ty.kind() {
            TypeKind::Hole(hole) => return self.holes[hole.index()].as_type(),
            TypeKind::Array(len, element) => TypeKind::Array(len, self.substitute_type(editor, element)),
            TypeKind::Vector { len, scalable, element } => {
                TypeKind::Vector { len, scalable, element: self.substitute_type(editor, element) }
            }
            TypeKind::Struct { packed, ref fields } => {
                TypeKind::Struct { packed, fields: substitute_list(fields) }
            }
            TypeKind::Function { ref params, ref results, variadic } => {
                return Type::function(&substitute_list(params), &substitute_list(results), variadic);
            }
            _ => return ty,
        })
    }
}
