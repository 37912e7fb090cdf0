//! Built-ins for functions, other global symbols and the module.

use rewright_ir::{AttrValue, Attrs, Const, Slot, Sym, SymbolKind, Type, Value};

use super::values::UseKind;
use super::{Builtin, ReadScope, Role};
use crate::context::{Dependency, EvalContext};
use crate::diagnostic::EvalResult;
use crate::program::Scan;
use crate::value::Val;

pub(super) const ALL: &[Builtin] = builtins! {
    /// The function's blocks in layout order; none for a declaration.
    "Function.blocks: [Block]" (cx, f) where read_scope = ReadScope::Body, role = Role::NonConstantCost => {
        cx.list_body_values("blocks", f, Dependency::Graph, |body| {
            body.layout.iter().map(|&block| Value::Block(block)).collect()
        })?
    },
    /// The function's entry block, as `Function::getEntryBlock`. It is an error if the function has no body.
    "Function.entry: Block" (cx, f) where read_scope = ReadScope::Body => {
        let first = cx.get_function(get_symbol_name(f), Dependency::Graph)?.body.layout.first().copied();
        Val::block(get_symbol_name(f), first.ok_or_else(|| crate::RuleDiagnostic::error("this function has no blocks"))?)
    },
    /// The function's instructions in layout order, excluding debug records, as `instructions`.
    "Function.insts: [Inst]" (cx, f) where read_scope = ReadScope::Body, role = Role::NonConstantCost => match cx.load_body(get_symbol_name(f))? {
        Some(_) => cx.get_or_build_list("insts", f, (get_symbol_name(f), Dependency::Everything), |function, heap| {
            heap.alloc_flat_list(function.scan_instructions(&Scan::default()).into_iter().map(|inst| Val::inst(get_symbol_name(f), inst)))
        })?,
        None => Val::EMPTY_LIST,
    },
    /// The function's formal parameters, as `Function::args`; none for a declaration.
    "Function.params: [Param]" (cx, f) where read_scope = ReadScope::Body, role = Role::NonConstantCost => {
        cx.list_body_values("params", f, Dependency::Graph, |body| body.params.keys().map(Value::Param).collect())?
    },
    /// The function's registers or locals.
    "Function.locals: [Local]" (cx, f) where read_scope = ReadScope::Body, role = Role::NonConstantCost => {
        cx.list_body_values("locals", f, Dependency::Everything, |body| body.locals.keys().map(Value::Local).collect())?
    },
    /// The symbols referenced by the function's header and body, each once and in order. This does not parse the body.
    "Function.mentions: [Global]" (cx, f) where read_scope = ReadScope::Body, role = Role::NonConstantCost => cx.list_referenced_symbols(get_symbol_name(f))?,
    /// The symbols referenced by a variable's initialiser, or by a function's header and body, each once and in order.
    "Global.mentions: [Global]" (cx, g) where read_scope = ReadScope::Body, role = Role::NonConstantCost => cx.list_referenced_symbols(get_symbol_name(g))?,
    /// The symbols whose address the function takes, by any use other than a direct call, each once and in order. Debug records do not count.
    "Function.addresses: [Global]" (cx, f) where read_scope = ReadScope::Body, role = Role::NonConstantCost => match cx.load_body(get_symbol_name(f))? {
        Some(_) => {
            let context = cx.pass.context;
            cx.get_or_build_list("addresses", f, (get_symbol_name(f), Dependency::Everything), |function, heap| {
                heap.alloc_flat_list(context.collect_address_taken_symbols(&function.body).into_iter().map(Val::symbol))
            })?
        }
        None => Val::EMPTY_LIST,
    },
    /// The direct uses of a symbol in the function's body. Uses nested in a constant are excluded.
    "Function.uses_of(Global): [Use]" (cx, f, g) where read_scope = ReadScope::Body, role = Role::NonConstantCost => {
        cx.list_uses_in(get_symbol_name(f), Value::Const(Const::global(get_symbol_name(g))), UseKind::Uses)?
    },
    /// The direct call sites of this function in the function being edited.
    "Function.calls: [Inst]" (cx, f) where read_scope = ReadScope::ThisFunction, role = Role::NonConstantCost => {
        cx.list_uses(f, UseKind::Calls)?
    },
    /// Whether the function is recursive: on a cycle of the direct call graph.
    "Function.on_cycle: Bool" (cx, f) where read_scope = ReadScope::AllBodies => cx.find_call_graph_scc(get_symbol_name(f))?.1,
    /// The function's type, with its parameters and results, as `Function::getFunctionType`.
    "Function.signature: Type" (cx, f) => Val::from_type(match get_symbol_name(f) == cx.current_function {
        true => cx.get_function(cx.current_function, Dependency::Graph)?.body.ty,
        false => cx.get_symbol(get_symbol_name(f)).map_or(Type::VOID, |symbol| symbol.ty),
    }),
    /// Whether the parameter with this index has an attribute, as `Function::hasParamAttribute`.
    "Function.param_has(Int, String): Bool" (cx, f, index, key) where role = Role::Attribute => {
        index.as_index().is_some_and(|index| cx.get_symbol_attribute(f, Slot::Operand(index as u32), key).is_some())
    },
    /// The text of a return attribute of the function, as `Function::getRetAttribute`: `"16"` for `align 16`.
    "Function.result_attribute(String): String?" (cx, f, key) where role = Role::Attribute => {
        cx.get_symbol_attribute(f, Slot::Result, key).map(|value| Val::string(cx.format_attribute_value(value)))
    },
    /// Whether the symbol is an alias or an ifunc.
    "Global.is_alias: Bool" (cx, g) => cx.get_symbol(get_symbol_name(g)).is_some_and(|symbol| symbol.kind == SymbolKind::Alias),
    /// The name of the symbol's comdat, without its sigil or quotes, as `GlobalObject::getComdat`.
    "Global.comdat: String?" (cx, g) => {
        cx.get_symbol_attributes(g).and_then(|(_, all)| cx.pass.context.get_comdat(get_symbol_name(g), all)).map(Val::string)
    },
    /// Whether the symbol has an attribute or a linkage, under any alias.
    "Global.has(String): Bool" (cx, g, key) where role = Role::Attribute => cx.get_symbol_attribute(g, Slot::Whole, key).is_some(),
    /// The text of an attribute of the symbol. A string attribute's name keeps its quotes.
    "Global.attribute(String): String?" (cx, g, key) where role = Role::Attribute => {
        cx.get_symbol_attribute(g, Slot::Whole, key).map(|value| Val::string(cx.format_attribute_value(value)))
    },
    /// The names of the symbol's string attributes, each with its quotes.
    "Global.string_attributes: [String]" (cx, g) => {
        let attrs = cx.get_symbol_attributes(g).map_or(Attrs::EMPTY, |(_, all)| all);
        let keys = attrs.list().iter().filter(|attr| attr.slot == Slot::Whole && attr.key.as_str().starts_with('"'));
        cx.heap.alloc_flat_list(keys.map(|attr| Val::string(attr.key)))
    },
    /// Whether the symbol is a definition, with a body or an initialiser: the opposite of `GlobalValue::isDeclaration`.
    "Global.is_defined: Bool" (cx, g) => cx.get_symbol(get_symbol_name(g)).is_some_and(|symbol| symbol.defined),
    /// The symbol's value type, as `GlobalValue::getValueType`.
    "Global.inner_type: Type" (cx, g) => {
        Val::from_type(cx.get_symbol(get_symbol_name(g)).map_or(Type::VOID, |symbol| symbol.ty))
    },
    /// A variable's initialiser or an alias's aliasee, as `getInitializer` and `getAliasee`.
    "Global.initializer: Constant?" (cx, g) => {
        cx.get_symbol(get_symbol_name(g)).and_then(|symbol| symbol.value).map(Val::constant)
    },
    /// The symbol with this name, which may be declared later.
    "global(String): Global" (_, text) => Val::constant(Const::global(text.as_sym())),
    /// The symbol with this name if the module has it, as `Module::getNamedValue`.
    "Module.symbol(String): Global?" (cx, _, text) => {
        cx.get_symbol(text.as_sym()).map(|symbol| Val::constant(Const::global(symbol.name)))
    },
    /// The functions that have a body, in order.
    "Module.functions: [Function]" (cx) where read_scope = ReadScope::AllBodies, role = Role::NonConstantCost => cx.heap.alloc_flat_list(
        cx.pass.host.list_functions().into_iter().map(|function| Val::constant(Const::global(function))),
    ),
    /// Every symbol: first the variables and aliases and then the functions, each in order.
    "Module.globals: [Global]" (cx) where read_scope = ReadScope::AllBodies, role = Role::NonConstantCost => {
        cx.heap.alloc_flat_list(cx.pass.host.list_symbols().into_iter().map(Val::symbol))
    },
    /// The symbols referenced outside any symbol: in `wat`, by exports, segments and the start function.
    "Module.mentions: [Global]" (cx) where role = Role::NonConstantCost => {
        cx.heap.alloc_flat_list(cx.pass.host.list_item_references(None).into_iter().map(Val::symbol))
    },
    /// The module's `triple`, `datalayout`, `pointer-bits`, `alloca-address-space`, `version` or `exception-style`, or a module flag whose value is a number, such as `PIC Level`.
    "Module.property(String): String?" (cx, _, key) => {
        cx.pass.context.get_property(key.as_str()).map(|text| Val::from_text(&text))
    },
};

pub(super) fn get_symbol_name(symbol: Val) -> Sym {
    symbol.as_constant().and_then(Const::as_global).unwrap_or(Sym::EMPTY)
}

impl EvalContext<'_> {
    fn list_body_values(
        &mut self,
        kind: &'static str,
        of: Val,
        dependency: Dependency,
        values: fn(&rewright_ir::Function) -> Vec<Value>,
    ) -> EvalResult<Val> {
        if self.load_body(get_symbol_name(of))?.is_none() {
            return Ok(Val::EMPTY_LIST);
        }
        self.get_or_build_list(kind, of, (get_symbol_name(of), dependency), |function, heap| {
            heap.alloc_flat_list(
                values(&function.body).into_iter().map(|value| Val::from_operand(get_symbol_name(of), value)),
            )
        })
    }

    pub(super) fn list_referenced_symbols(&mut self, function: Sym) -> EvalResult<Val> {
        self.record_dependency(function, Dependency::Everything);
        let key = ("mentions", Val::string(function));
        if let Some(&list) = self.caches.lists.get(&key) {
            return Ok(list);
        }
        let is_changed = function == self.current_function && self.is_changed;
        let host = self.pass.host;
        let context = self.pass.context;
        let unparsed_references =
            if is_changed { None } else { host.list_body_references(function, context) };
        let names = match unparsed_references {
            Some(names) => names,
            None if let Some(index) = self.load_body(function)? => {
                context.collect_references(&self.bodies.functions[index].body).into()
            }
            None => host.list_item_references(Some(function)).into(),
        };
        let list = self.heap.alloc_flat_list(names.iter().copied().map(Val::symbol));
        Ok(*self.caches.lists.entry(key).or_insert(list))
    }

    pub(super) fn get_symbol_attribute(&mut self, symbol: Val, slot: Slot, key: Val) -> Option<AttrValue> {
        let (own, all) = self.get_symbol_attributes(symbol)?;
        own.get(slot, key.as_sym()).or_else(|| self.look_up_attribute(all, slot, key.as_sym()))
    }

    /// Returns the expanded attributes of `symbol`: those that only its body has, and those of its header.
    fn get_symbol_attributes(&mut self, symbol: Val) -> Option<(Attrs, Attrs)> {
        let symbol = get_symbol_name(symbol);
        let context = self.pass.context;
        // A changed body may have a changed header, and in some dialects the body has attributes that the symbol lacks.
        let own =
            if symbol == self.current_function && (self.is_changed || !context.body_has_all_attributes()) {
                self.get_function(symbol, Dependency::Graph).ok().map(|function| function.body.attrs)
            } else {
                None
            };
        self.record_dependency(symbol, Dependency::Graph);
        let declared = self.get_symbol(symbol).map(|symbol| symbol.attrs);
        let (own, header) = match own {
            Some(own) if context.body_has_all_attributes() => (Attrs::EMPTY, own),
            Some(own) => (own, declared.unwrap_or_default()),
            None => (Attrs::EMPTY, declared?),
        };
        Some((self.expand_attributes(own), self.expand_attributes(header)))
    }
}
