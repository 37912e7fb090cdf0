//! Resolves the arguments of an edit to values of the edited function. An object of `new` is allocated when it is
//! first referenced, and must be defined by the end of the commit.

use cranelift_entity::EntityRef;
use rewright_ir::{Attrs, Block, Inst, LocalData, Name, Sym, Type, Value};
use smallvec::SmallVec;

use super::editor::FunctionEditor;
use crate::diagnostic::{EvalResult, SourceLocation};
use crate::eval::Edit;
use crate::program::Site;
use crate::types::Ty;
use crate::value::{OwnedValue, Tag, Val, ValKind};

impl FunctionEditor<'_, '_> {
    /// Returns the elements of `value` if it is a list, or else `value` itself.
    pub(super) fn list_elements(&self, value: Val) -> SmallVec<[Val; 4]> {
        self.context.heap.flatten_list(value)
    }

    /// Returns the operand that `value` refers to in the edited function.
    #[inline]
    pub(super) fn resolve_value(&mut self, value: Val, edit: &Edit) -> EvalResult<Value> {
        match (value.kind(), value.as_operand()) {
            (_, Some((owner, operand))) if owner.is_none_or(|owner| owner == self.function.name) => {
                Ok(operand)
            }
            (ValKind::Use(owner, user, index), _) if owner == self.function.name => {
                Ok(self.function[user].operands[index as usize])
            }
            (ValKind::Fresh(number), _) => Ok(self.allocate_object(number, edit.site)),
            (ValKind::Record(Tag::COPIED, ..), _) => {
                let original = self.context.heap.get_items(value)[0];
                let key = self.context.heap.get_items(value).get(1).copied();
                let scope = self.get_copy_scope(key.into(), edit);
                if let Some(key) = key
                    && !self.copies.scopes.contains(&scope)
                {
                    let key = if let ValKind::Int(number) = key.kind() {
                        format!("the key {number}")
                    } else {
                        "this key".to_owned()
                    };
                    return Err(self.create_error(
                        edit.site,
                        format!("no `copy of` in this round has {key}"),
                        None,
                    ));
                }
                self.map_value(scope, original, edit)
            }
            _ => Err(self
                .create_error(
                    edit.site,
                    format!("this edit of `{}` refers to a value of another function", self.function.name),
                    None,
                )
                .with_help("a rule edits only the function that it matched in; use `copy of` to clone code from another")),
        }
    }

    /// Like `resolve_value`, but converts an integer to a constant of type `ty`.
    pub(super) fn resolve_typed_value(&mut self, value: Val, ty: Type, edit: &Edit) -> EvalResult<Value> {
        match value.kind() {
            ValKind::Int(_) | ValKind::Big(_) => self
                .context
                .make_constant(ty, value)
                .map(Value::Const)
                .map_err(|error| self.create_error(edit.site, error.message, None)),
            _ => self.resolve_value(value, edit),
        }
    }

    pub(super) fn resolve_inst(&mut self, value: Val, edit: &Edit) -> EvalResult<Inst> {
        match self.resolve_value(value, edit)? {
            Value::Inst(inst)
                if inst.index() >= self.first_new_inst
                    || self.function.block_of(inst).is_some()
                    || self.changes.erased.binary_search(&inst).is_ok() =>
            {
                Ok(inst)
            }
            _ => Err(self.create_error(edit.site, "this instruction was erased by an earlier stage", None)),
        }
    }

    pub(super) fn resolve_block(&mut self, value: Val, edit: &Edit) -> EvalResult<Block> {
        match self.resolve_value(value, edit)? {
            Value::Block(block) => Ok(block),
            _ => Err(self.create_error(edit.site, "this is not a block", None)),
        }
    }

    fn allocate_object(&mut self, number: u32, site: Site) -> Value {
        if let Some(value) = self.objects.values[number as usize] {
            return value;
        }
        let definition =
            &self.context.pass.program.definitions[self.context.fresh_objects[number as usize].definition];
        let name = Name::Hint(Sym::new(&definition.name));
        let value = match definition.ty {
            Ty::Inst => Value::Inst(self.create_inst(name)),
            Ty::Block => Value::Block(self.create_block(name)),
            _ => Value::Local(self.function.locals.push(LocalData {
                name,
                ty: Type::VOID,
                attrs: Attrs::EMPTY,
            })),
        };
        self.objects.undefined.insert(number, site);
        *self.objects.values[number as usize].insert(value)
    }

    pub(super) fn define_object(&mut self, object: Val, edit: &Edit) -> EvalResult<Value> {
        let value = self.resolve_value(object, edit)?;
        match object.kind() {
            ValKind::Fresh(number) if self.objects.undefined.remove(&number).is_some() => Ok(value),
            ValKind::Fresh(_) => {
                Err(self.create_error(edit.site, "this object of `new` is defined twice", None))
            }
            _ => Err(self.create_error(
                edit.site,
                "this refers to an existing value, so it cannot be defined",
                None,
            )),
        }
    }

    /// Resolves `label`, which is either an object of `new` or the block that is being split.
    pub(super) fn resolve_label(&mut self, label: Val, edit: &Edit) -> EvalResult<Block> {
        if let ValKind::Fresh(_) = label.kind() {
            self.define_object(label, edit)?;
        }
        self.resolve_block(label, edit)
    }

    /// Stores each new object under its key, for the later stages of the pass.
    pub(super) fn store_objects(&mut self) -> EvalResult<()> {
        for (number, value) in self.objects.values.iter().enumerate() {
            let Some(value) = *value else { continue };
            let crate::context::Fresh { definition, key, .. } = self.context.fresh_objects[number];
            let mut key = self.context.heap.export_value(key)?;
            self.substitute_objects(&mut key);
            self.context.objects.insert((definition, key), Val::from_operand(self.function.name, value));
        }
        Ok(())
    }

    /// Replaces each object of `new` inside `key` by the value that was allocated for it.
    fn substitute_objects(&self, key: &mut OwnedValue) {
        match key {
            OwnedValue::Plain(plain) if let ValKind::Fresh(number) = plain.kind() => {
                *key = OwnedValue::Plain(
                    self.objects.values[number as usize]
                        .map(|value| Val::from_operand(self.function.name, value))
                        .into(),
                );
            }
            OwnedValue::List(parts) | OwnedValue::Record(_, parts) => {
                for part in parts {
                    self.substitute_objects(part);
                }
            }
            _ => {}
        }
    }

    pub(super) fn check_objects_defined(&self) -> EvalResult<()> {
        let Some((&object, &site)) = self.objects.undefined.iter().min() else { return Ok(()) };
        let definition =
            &self.context.pass.program.definitions[self.context.fresh_objects[object as usize].definition];
        let error = self.create_error(
            site,
            format!("`{}` is used, but nothing in this stage defines it", definition.name),
            None,
        );
        Err(error
            .with_label(SourceLocation::Rule(definition.site), "")
            .with_help("a template defines an instruction with `?x = ...` and a block with `?b:`"))
    }
}
