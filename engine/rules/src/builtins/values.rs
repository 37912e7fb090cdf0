//! Built-ins for values and their uses.

use rewright_ir::{Attrs, Effects, Name, Slot, Sym, Value};

use super::{Builtin, ReadScope, Role};
use crate::context::{Dependency, EvalContext};
use crate::diagnostic::EvalResult;
use crate::value::{Tag, Val, ValKind};

pub(super) const ALL: &[Builtin] = builtins! {
    /// The value's type; `void` for an instruction without a result.
    "Value.type: Type" (cx, value) => Val::from_type(cx.get_type(value)?),
    /// The value's name without a sigil, or an empty string.
    "Value.name: String" (cx, value) => cx.get_value_name(value)?,
    /// The uses of this symbol in the function being edited.
    "Global.uses: [Use]" (cx, value) where read_scope = ReadScope::ThisFunction, role = Role::NonConstantCost => {
        cx.list_uses(value, UseKind::Uses)?
    },
    /// The users of this symbol in the function being edited.
    "Global.users: [Inst]" (cx, value) where read_scope = ReadScope::ThisFunction, role = Role::NonConstantCost => {
        cx.list_uses(value, UseKind::Users)?
    },
    /// The value's uses, as `Value::uses`. Debug records are excluded, and a constant that is not a symbol has none.
    "Value.uses: [Use]" (cx, value) where role = Role::NonConstantCost => cx.list_uses(value, UseKind::Uses)?,
    /// The instructions that use the value, as `Value::users` but each once.
    "Value.users: [Inst]" (cx, value) where role = Role::NonConstantCost => cx.list_uses(value, UseKind::Users)?,
    /// The debug records that use the value, as `findDbgUsers`.
    "Value.debug_users: [Inst]" (cx, value) where role = Role::NonConstantCost => cx.list_uses(value, UseKind::Debug)?,
    /// The instructions that define this register, as `MachineRegisterInfo::def_instructions`.
    "Local.writers: [Inst]" (cx, value) where role = Role::NonConstantCost => cx.list_uses(value, UseKind::Writers)?,
    /// Whether the register has a flag, such as `stackified`.
    "Local.has(String): Bool" (cx, local, key) => match local.kind() {
        ValKind::Local(owner, local) => cx.get_function(owner, Dependency::Graph)?.body.locals[local].attrs.has(key.as_sym()),
        _ => return Err(cx.make_uncommitted_error(local)),
    },
    /// Whether the value is in the program. It is false for an object of `new` that is not created yet, and for an erased value.
    "Value.exists: Bool" (cx, value) => match value.kind() {
        ValKind::Inst(..) => cx.resolve_inst(value).map(|(function, _, inst)| function.body.block_of(inst).is_some())?,
        ValKind::Block(..) => cx.resolve_block(value).map(|(function, _, block)| function.get_block_index(block).is_some())?,
        ValKind::Const(_) => cx.get_fresh_type(value).is_none(),
        _ => value.as_operand().is_some(),
    },
    /// In an edit: the clone of the value made by this match's `copy of`, like a lookup in a `ValueToValueMapTy`.
    "copied(T): T" (cx, value) => cx.heap.intern_record(Tag::COPIED, &[value]),
    /// In an edit: the clone of the value made by the `copy of ... as KEY` with this key, in any match.
    "copied(T, Any): T" (cx, value, key) => cx.heap.intern_record(Tag::COPIED, &[value, key]),
    /// The parameter's index, counting from 0, as `Argument::getArgNo`.
    "Param.index: Int" (_, param) => {
        if let ValKind::Param(_, param) = param.kind() {
            Val::int(param.as_u32().into())
        } else {
            Val::NONE
        }
    },
    /// Whether the parameter has an attribute, under any alias, as `Argument::hasAttribute`.
    "Param.has(String): Bool" (cx, param, key) where role = Role::Attribute => cx.get_param_attribute(param, key).is_some(),
    /// The text of an attribute of the parameter: `"8"` for `align 8`.
    "Param.attribute(String): String?" (cx, param, key) where role = Role::Attribute => {
        cx.get_param_attribute(param, key).map(|value| Val::string(cx.format_attribute_value(value)))
    },
    /// The type argument of a parameter attribute such as `byval` or `sret`, as `Attribute::getValueAsType`.
    "Param.attribute_type(String): Type?" (cx, param, key) where role = Role::Attribute => {
        cx.get_param_attribute(param, key).and_then(|value| if let rewright_ir::AttrValue::Type(ty) = value { Some(Val::from_type(ty)) } else { None })
    },
    /// The parameter's parent function, as `Argument::getParent`.
    "Param.function: Function" (cx, param) where role = Role::Owner => cx.get_parent_function(param)?,
    /// The user: the instruction that has this operand, as `Use::getUser`.
    "Use.user: Inst" (cx, operand) => cx.resolve_inst(operand).map(|(_, owner, user)| Val::inst(owner, user))?,
    /// The used value, as `Use::get`.
    "Use.value: Value" (cx, operand) => cx.get_used_value(operand)?,
    /// The operand's index in its user's `operands`, like `Use::getOperandNo`. Trailing operands continue the numbering.
    "Use.index: Int" (cx, operand) => {
        Val::int(i64::from(get_raw_operand_index(operand)) - i64::from(cx.get_inst_data(operand)?.defs))
    },
    /// The argument index if the operand is an argument of a call, as `CallBase::getArgOperandNo`.
    "Use.argument: Int?" (cx, operand) => {
        let data = cx.get_inst_data(operand)?;
        let index = (get_raw_operand_index(operand) as usize).checked_sub(usize::from(data.defs) + 1);
        index
            .filter(|&index| data.is(Effects::CALL) && index + 1 < data.main_operands().len())
            .map(Val::from_usize)
    },
    /// Whether the call site or the callee gives this argument an attribute, as `CallBase::paramHasAttr`.
    "Use.has(String): Bool" (cx, operand, key) where role = Role::Attribute => {
        cx.get_inst_attribute(operand, Slot::Operand(get_raw_operand_index(operand)), key.as_sym()).is_some()
    },
    /// The text of an attribute that the call site or the callee gives this argument.
    "Use.attribute(String): String?" (cx, operand, key) where role = Role::Attribute => cx
        .get_inst_attribute(operand, Slot::Operand(get_raw_operand_index(operand)), key.as_sym())
        .map(|value| Val::string(cx.format_attribute_value(value))),
    /// The point of use: before the user, or for a phi at the end of the incoming block.
    "Use.point: Point" (cx, operand) => {
        let (function, owner, user) = cx.resolve_inst(operand)?;
        match function.body[user].operands.get(get_raw_operand_index(operand) as usize + 1) {
            Some(&Value::Block(from)) if function.body[user].is(Effects::PHI) => {
                cx.make_insertion_point(Tag::END, Val::block(owner, from))?
            }
            _ => cx.make_insertion_point(Tag::BEFORE, Val::inst(owner, user))?,
        }
    },
};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum UseKind {
    Uses,
    Users,
    Debug,
    Writers,
    Calls,
}

fn get_raw_operand_index(operand: Val) -> u32 {
    operand.as_use().map_or(0, |(_, _, index)| index)
}

impl EvalContext<'_> {
    pub(super) fn list_uses(&mut self, value: Val, kind_filter: UseKind) -> EvalResult<Val> {
        let Some((owner, operand)) = value.as_operand() else {
            return Err(self.make_uncommitted_error(value));
        };
        self.list_uses_in(owner.unwrap_or(self.current_function), operand, kind_filter)
    }

    pub(super) fn list_uses_in(
        &mut self,
        owner: Sym,
        operand: Value,
        kind_filter: UseKind,
    ) -> EvalResult<Val> {
        let mut value = Val::from_operand(owner, operand);
        if let Value::Const(constant) = operand {
            // A symbol has no uses if there is no current function.
            if owner == Sym::EMPTY {
                return Ok(Val::EMPTY_LIST);
            }
            let Some(name) = constant.as_global() else { return Ok(Val::EMPTY_LIST) };
            if self.bodies.find_index(owner).is_none() {
                let referenced = self.list_referenced_symbols(owner)?;
                if self.heap.find_element(referenced, Val::symbol(name)).is_none()
                    || self.load_body(owner)?.is_none()
                {
                    return Ok(Val::EMPTY_LIST);
                }
            }
            value = self.heap.intern_record(Tag::TUPLE, &[Val::symbol(owner), value]);
        }
        let kind = ["uses", "users", "debug", "writers", "calls"][kind_filter as usize];
        let dependency =
            if let Value::Const(_) = operand { Dependency::Everything } else { Dependency::Uses(operand) };
        self.get_or_build_list(kind, value, (owner, dependency), |function, heap| {
            let mut found = smallvec::SmallVec::<[Val; 16]>::new();
            let mut previous = None;
            function.for_each_use(operand, |body, user, index| {
                let data = &body[user];
                let defs = u32::from(body[user].defs);
                let is_selected = data.is(Effects::DEBUG) == (kind_filter == UseKind::Debug)
                    && (index < defs) == (kind_filter == UseKind::Writers)
                    && (kind_filter != UseKind::Calls || index == defs && data.is(Effects::CALL));
                if is_selected && kind_filter == UseKind::Uses {
                    found.push(Val::from_use(owner, user, index));
                } else if is_selected && previous.replace(user) != Some(user) {
                    found.push(Val::inst(owner, user));
                }
            });
            heap.alloc_flat_list(found)
        })
    }

    pub(crate) fn get_used_value(&mut self, operand: Val) -> EvalResult<Val> {
        let (function, owner, user) = self.resolve_inst(operand)?;
        Ok(function.body[user]
            .operands
            .get(get_raw_operand_index(operand) as usize)
            .map(|&value| Val::from_operand(owner, value))
            .into())
    }

    pub(super) fn get_parent_function(&mut self, value: Val) -> EvalResult<Val> {
        match value.as_operand() {
            Some((Some(owner), _)) => Ok(Val::constant(rewright_ir::Const::global(owner))),
            _ => Err(self.make_uncommitted_error(value)),
        }
    }

    fn get_value_name(&mut self, value: Val) -> EvalResult<Val> {
        let (owner, operand) = match value.as_operand() {
            Some((Some(owner), operand)) => (owner, operand),
            Some((None, Value::Const(constant))) => {
                return Ok(Val::string(constant.as_global().unwrap_or(Sym::EMPTY)));
            }
            Some(_) => return Ok(Val::string(Sym::EMPTY)),
            None => return Err(self.make_uncommitted_error(value)),
        };
        let body = &self.get_function(owner, Dependency::Graph)?.body;
        let name = match operand {
            Value::Inst(inst) => body[inst].name,
            Value::Block(block) => body.blocks[block].name,
            Value::Param(param) => body.params[param].name,
            Value::Local(local) => body.locals[local].name,
            _ => Name::Unnamed,
        };
        Ok(Val::from_text(&body.resolve_name(name).unwrap_or_default()))
    }

    fn get_param_attribute(&mut self, param: Val, key: Val) -> Option<rewright_ir::AttrValue> {
        let ValKind::Param(owner, param) = param.kind() else { return None };
        self.get_symbol_attribute(Val::symbol(owner), Slot::Operand(param.as_u32()), key)
    }

    /// Formats the essential attributes of an instruction in a canonical order.
    pub(super) fn format_essential_attributes(&mut self, opcode: Sym, attrs: Attrs) -> Sym {
        if attrs == Attrs::EMPTY {
            return Sym::EMPTY;
        } else if let Some(&text) = self.caches.cross_function.essential_attributes.get(&(opcode, attrs)) {
            return text;
        }
        let essential = self.pass.context.get_essential_attributes(opcode, attrs);
        let mut parts: Vec<&str> = essential
            .list()
            .iter()
            .map(|&attr| self.format_attributes(Attrs::new(&[attr])).as_str())
            .collect();
        parts.sort_unstable();
        *self
            .caches
            .cross_function
            .essential_attributes
            .entry((opcode, attrs))
            .or_insert(Sym::new(&parts.join(", ")))
    }

    /// Formats `attrs` as a comma-separated list.
    pub(super) fn format_attributes(&mut self, attrs: Attrs) -> Sym {
        if let Some(&text) = self.caches.formatted_attributes.get(&attrs) {
            return text;
        }
        let format_attribute = |attr: &rewright_ir::Attr| {
            let slot = match attr.slot {
                Slot::Whole => String::new(),
                Slot::Result => "result: ".to_owned(),
                Slot::Operand(index) => format!("{index}: "),
            };
            format!("{slot}{} {}", attr.key, self.format_attribute_value(attr.value)).trim_end().to_owned()
        };
        let text = Sym::new(&attrs.list().iter().map(format_attribute).collect::<Vec<_>>().join(", "));
        *self.caches.formatted_attributes.entry(attrs).or_insert(text)
    }
}
