//! Applies the edits of items, in an order that does not depend on which function made them first.

mod deduplicate;
mod verify;

use std::sync::Arc;

use rewright_base::ErrorKind;
use rewright_ir::{Const, ConstKind, Declaration, Sym, Symbol, SymbolKind, Symbols, Type, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Rewrite, RewriteKind, Snapshot};
use crate::context::{ModuleEdit, PendingModuleEdit};
use crate::diagnostic::{EvalResult, RuleDiagnostic, SourceLocation};
use crate::host::PassContext;

struct ModuleEditor<'g, 'r> {
    pass: PassContext<'g>,
    snapshot: &'g mut Snapshot,
    /// The symbols that this commit has changed, in their current state, each with the last edit that changed it.
    edited: FxHashMap<Sym, (Symbol, &'r PendingModuleEdit)>,
    /// The order in which they were first changed.
    order: Vec<Sym>,
    /// The edit that added each symbol.
    added: FxHashMap<Sym, &'r PendingModuleEdit>,
}

pub(super) fn apply_edits(
    pass: PassContext<'_>,
    next: &mut Snapshot,
    requests: &[&PendingModuleEdit],
) -> EvalResult<()> {
    let mut editor = ModuleEditor {
        pass,
        snapshot: next,
        edited: FxHashMap::default(),
        order: Vec::new(),
        added: FxHashMap::default(),
    };
    let mut requests = editor.deduplicate_edits(requests)?;
    requests.sort_by_key(|request| match &request.edit {
        ModuleEdit::Add(item) => u8::from(item.symbol.kind == SymbolKind::Function),
        ModuleEdit::Copy { .. } => 1,
        ModuleEdit::SetAttribute { .. } | ModuleEdit::SetInitializer { .. } => 2,
        _ => 3,
    });
    for request in &requests {
        editor.apply_edit(request)?;
    }
    editor.erase_params(&requests)?;
    editor.replace_symbols(&requests)?;
    editor.print_edited_items()?;
    editor.erase_items(&requests)?;
    editor.verify_items()
}

impl<'r> ModuleEditor<'_, 'r> {
    fn format_symbol(&self, name: Sym) -> String {
        self.pass.context.dialect().format_constant(Const::global(name))
    }

    fn create_error(&self, request: &PendingModuleEdit, message: impl AsRef<str>) -> Box<RuleDiagnostic> {
        let rule = &self.pass.program.rules[request.rule].name;
        RuleDiagnostic::from_kind(ErrorKind::InvalidEdit, format!("rule `{rule}` {}", message.as_ref()))
            .with_label(SourceLocation::Rule(request.site), "in this edit")
    }

    fn create_unsupported_error(
        &self,
        request: &PendingModuleEdit,
        what: &str,
        name: Sym,
    ) -> Box<RuleDiagnostic> {
        self.create_error(
            request,
            format!("{what} `{}`, which cannot be done in this dialect", self.format_symbol(name)),
        )
    }

    fn create_conflict_error(
        &self,
        first: &PendingModuleEdit,
        second: &PendingModuleEdit,
        verb: &str,
        name: Sym,
    ) -> Box<RuleDiagnostic> {
        let [a, b] = [first, second].map(|request| &self.pass.program.rules[request.rule].name);
        let subject = if a == b { format!("two edits of `{a}`") } else { format!("`{a}` and `{b}`") };
        RuleDiagnostic::from_kind(
            ErrorKind::ConflictingEdits,
            format!("{subject} {verb} `{}` in different ways", self.format_symbol(name)),
        )
        .with_label(SourceLocation::Rule(first.site), "one edit")
        .with_label((first.site != second.site).then_some(SourceLocation::Rule(second.site)), "the other")
    }

    fn get_current_symbol(&self, name: Sym, request: &PendingModuleEdit) -> EvalResult<Symbol> {
        let existing = self.edited.get(&name).map(|(symbol, _)| symbol.clone());
        let symbol = existing.or_else(|| Some(Symbol::clone(&*self.snapshot.module.symbol(name)?)));
        symbol.ok_or_else(|| {
            self.create_error(
                request,
                format!("edits `{}`, which the module does not have", self.format_symbol(name)),
            )
        })
    }

    fn update_symbol(&mut self, symbol: Symbol, request: &'r PendingModuleEdit) {
        let name = symbol.name;
        if self.edited.insert(name, (symbol, request)).is_none() {
            self.order.push(name);
        }
    }

    fn record_rewrite(&mut self, name: Sym, kind: RewriteKind, request: &PendingModuleEdit) {
        self.snapshot.rewrites.entry(name).or_default().push(Rewrite {
            name,
            kind,
            rule: request.rule,
            site: request.site,
        });
    }

    fn apply_edit(&mut self, request: &'r PendingModuleEdit) -> EvalResult<()> {
        let context = self.pass.context;
        match request.edit {
            ModuleEdit::Add(ref item) => self.add_item(item, request)?,
            ModuleEdit::Copy { name, original } => {
                let create_error = |reason: String| {
                    self.create_error(
                        request,
                        format!("cannot copy `{}`: {reason}", self.format_symbol(original)),
                    )
                };
                let mut body = self
                    .pass
                    .host
                    .get_body(original)?
                    .ok_or_else(|| create_error("it has no body".into()))?;
                for rewrite in self.snapshot.rewrites.get(&original).into_iter().flatten() {
                    if let RewriteKind::InheritSideEffects(callees) = &rewrite.kind {
                        super::inherit_side_effects(self.pass, Arc::make_mut(&mut body), callees);
                    }
                }
                self.add_item(
                    &context.copy_function(&body, name, self.pass.host).map_err(create_error)?,
                    request,
                )?;
            }
            ModuleEdit::SetAttribute { name, slot, key, value } => {
                let symbol = self.get_current_symbol(name, request)?;
                if !context.can_set_attributes() {
                    return Err(self.create_unsupported_error(request, "changes an attribute of", name));
                } else if context.must_match_users(key) {
                    self.record_rewrite(name, RewriteKind::DeclarationChanged, request);
                }
                let attrs = crate::commit::function::with_attribute(context, symbol.attrs, slot, key, value);
                if attrs != symbol.attrs {
                    self.update_symbol(Symbol { attrs, ..symbol }, request);
                }
            }
            ModuleEdit::SetInitializer { name, value } => {
                let mut symbol = self.get_current_symbol(name, request)?;
                match symbol.kind {
                    SymbolKind::Alias => {}
                    SymbolKind::Variable => symbol.ty = value.ty(),
                    _ => {
                        return Err(self.create_error(
                            request,
                            format!(
                                "sets the initialiser of `{}`, which is not a variable",
                                self.format_symbol(name)
                            ),
                        ));
                    }
                }
                if !std::mem::replace(&mut symbol.defined, true) {
                    symbol.attrs = context.to_definition_attributes(symbol.attrs);
                }
                self.update_symbol(Symbol { value: Some(value), ..symbol }, request);
            }
            ModuleEdit::SetSignature { name, ty } => {
                let symbol = self.get_current_symbol(name, request)?;
                if !matches!(ty.kind(), TypeKind::Function { .. }) {
                    return Err(self.create_error(
                        request,
                        format!(
                            "gives `{}` a signature that is not a function type",
                            self.format_symbol(name)
                        ),
                    ));
                }
                let count = symbol.ty.signature().0.len() as u32;
                let old_indices = (0..ty.signature().0.len() as u32)
                    .map(|index| (index < count).then_some(index))
                    .collect();
                let only_loses_result =
                    ty == Type::function(symbol.ty.signature().0, &[], is_variadic(symbol.ty));
                self.set_signature(&symbol, ty, old_indices, only_loses_result, request)?;
            }
            ModuleEdit::Append { table, element } => self.append_elements(table, &[element], request)?,
            ModuleEdit::Replace { .. }
            | ModuleEdit::EraseParam { .. }
            | ModuleEdit::Erase { .. }
            | ModuleEdit::AddSideEffects { .. } => {}
        }
        Ok(())
    }

    fn add_item(&mut self, item: &Declaration, request: &'r PendingModuleEdit) -> EvalResult<()> {
        let new = &item.symbol;
        let name = new.name;
        match (self.snapshot.module.symbol(name), self.added.get(&name)) {
            (None, _) => {}
            (Some(old), _) if self.pass.context.is_appending(&old) && self.pass.context.is_appending(new) => {
                let existing: FxHashSet<Const> =
                    list_array_elements(&self.get_current_symbol(name, request)?).into_iter().collect();
                let missing: Vec<Const> = list_array_elements(new)
                    .into_iter()
                    .filter(|element| !existing.contains(element))
                    .collect();
                return if missing.is_empty() {
                    Ok(())
                } else {
                    self.append_elements(name, &missing, request)
                };
            }
            (Some(old), Some(first))
                if first.object != request.object
                    || !are_compatible(&old, new)
                    || old.defined && new.defined =>
            {
                return Err(self.create_conflict_error(first, request, "declare", name));
            }
            (Some(old), None) if !are_compatible(&old, new) => {
                let [old, new] = [&old, new].map(|symbol| self.pass.context.dialect().format_type(symbol.ty));
                let error = self.create_error(
                    request,
                    format!(
                        "declares `{}` as `{new}`, but the module has it as `{old}`",
                        self.format_symbol(name)
                    ),
                );
                return Err(error.with_label(SourceLocation::Code(name, Default::default()), "declared here"));
            }
            (Some(old), _) if old.defined || !new.defined || !self.pass.context.can_replace() => {
                return Ok(());
            }
            // A definition replaces a declaration.
            (Some(_), _) => self.snapshot.module.erase_item(name),
        }
        self.snapshot.module.add_item(item.clone());
        if let Some(key) = &request.object {
            self.snapshot.objects.insert(name, key.clone());
        }
        if self.added.insert(name, request).is_none() {
            self.order.push(name);
        }
        Ok(())
    }

    fn append_elements(
        &mut self,
        table: Sym,
        new_elements: &[Const],
        request: &'r PendingModuleEdit,
    ) -> EvalResult<()> {
        let context = self.pass.context;
        if let Some(empty) = context.create_appending_array(table, new_elements[0].ty())
            && self.snapshot.module.symbol(table).is_none()
        {
            self.snapshot.module.add_item(Declaration { symbol: Arc::new(empty), text: String::new() });
        }
        let symbol = self.get_current_symbol(table, request)?;
        let element = match *symbol.ty.kind() {
            TypeKind::Array(_, element) if symbol.value.is_some() => element,
            _ => {
                return Err(self.create_error(
                    request,
                    format!(
                        "appends to `{}`, which is not an array that this module defines",
                        self.format_symbol(table)
                    ),
                ));
            }
        };
        let mut all = list_array_elements(&symbol);
        for &new in new_elements {
            // A struct constant that a rule builds has a literal type, not a named one.
            if new.ty() != element && Some(new.ty()) != context.resolve_type(element) {
                let [found, expected] = [new.ty(), element].map(|ty| context.dialect().format_type(ty));
                return Err(self.create_error(
                    request,
                    format!(
                        "appends a `{found}` to `{}`, whose element type is `{expected}`",
                        self.format_symbol(table)
                    ),
                ));
            }
            all.push(Const::new(element, new.kind().clone()));
        }
        let ty = Type::new(TypeKind::Array(all.len() as u64, element));
        self.update_symbol(
            Symbol { ty, value: Some(Const::new(ty, ConstKind::Aggregate(all.into()))), ..symbol },
            request,
        );
        Ok(())
    }

    fn erase_params(&mut self, requests: &[&'r PendingModuleEdit]) -> EvalResult<()> {
        let mut order = Vec::new();
        let mut erased = FxHashMap::<Sym, Vec<u32>>::default();
        for &request in requests {
            if let ModuleEdit::EraseParam { function, index } = request.edit {
                if !erased.contains_key(&function) {
                    order.push((function, request));
                }
                erased.entry(function).or_default().push(index);
            }
        }
        for (function, request) in order {
            let symbol = self.get_current_symbol(function, request)?;
            let TypeKind::Function { params, results, variadic } = symbol.ty.kind() else { continue };
            let old_indices: Vec<u32> =
                (0..params.len() as u32).filter(|index| !erased[&function].contains(index)).collect();
            let params: Vec<Type> = old_indices.iter().map(|&index| params[index as usize]).collect();
            let ty = Type::function(&params, results, *variadic);
            self.set_signature(&symbol, ty, old_indices.into_iter().map(Some).collect(), true, request)?;
        }
        Ok(())
    }

    fn set_signature(
        &mut self,
        symbol: &Symbol,
        ty: Type,
        old_indices: Vec<Option<u32>>,
        updates_calls: bool,
        request: &'r PendingModuleEdit,
    ) -> EvalResult<()> {
        let create_error = |reason| {
            self.create_error(
                request,
                format!("cannot change `{}`: {reason}", self.format_symbol(symbol.name)),
            )
        };
        let changed = self.pass.context.with_signature(symbol, ty, &old_indices).map_err(create_error)?;
        self.record_rewrite(
            symbol.name,
            RewriteKind::Signature { old: symbol.ty, new: ty, old_indices, updates_calls },
            request,
        );
        self.update_symbol(changed, request);
        Ok(())
    }

    /// Resolves chains of replacements, and applies them to every item without a body.
    fn replace_symbols(&mut self, requests: &[&'r PendingModuleEdit]) -> EvalResult<()> {
        let replacement = |&request: &&'r PendingModuleEdit| match request.edit {
            ModuleEdit::Replace { old, new } if new.as_global() != Some(old) => Some((old, (new, request))),
            _ => None,
        };
        let ordered: Vec<_> = requests.iter().filter_map(replacement).collect();
        let replacements: FxHashMap<_, _> = ordered.iter().copied().collect();
        let mut final_replacements = FxHashMap::default();
        for &(old, (new, request)) in &ordered {
            if !self.pass.context.can_replace() {
                return Err(self.create_unsupported_error(request, "replaces", old));
            }
            let chain =
                std::iter::successors(Some(new), |link| Some(replacements.get(&link.as_global()?)?.0));
            let end = chain
                .take(replacements.len() + 1)
                .last()
                .filter(|end| end.as_global().is_none_or(|name| !replacements.contains_key(&name)));
            let end = end.ok_or_else(|| {
                self.create_error(request, format!("replaces `{}` in a cycle", self.format_symbol(old)))
            })?;
            final_replacements.insert(old, end);
            self.snapshot.module.record_replacement(old, end);
            self.record_rewrite(old, RewriteKind::Replace(end), request);
        }
        if final_replacements.is_empty() {
            return Ok(());
        }
        for name in self.snapshot.module.symbol_names() {
            let mentioned = self
                .snapshot
                .module
                .collect_item_references(name)
                .into_iter()
                .find_map(|mentioned| Some(replacements.get(&mentioned)?.1));
            let Some(request) = mentioned.or(self.edited.get(&name).map(|&(_, request)| request)) else {
                continue;
            };
            let symbol = self.get_current_symbol(name, request)?;
            if !symbol.has_body() {
                self.update_symbol(
                    self.pass
                        .context
                        .replace_in_symbol(&symbol, &|name| final_replacements.get(&name).copied()),
                    request,
                );
            }
        }
        Ok(())
    }

    fn print_edited_items(&mut self) -> EvalResult<()> {
        for name in self.order.clone() {
            let Some((symbol, request)) = self.edited.get(&name).cloned() else { continue };
            if symbol.has_body() {
                self.record_rewrite(name, RewriteKind::Header(symbol.attrs), request);
                self.snapshot.module.set_header(Arc::new(symbol));
            } else {
                let create_error = |reason| {
                    self.create_error(
                        request,
                        format!("cannot change `{}`: {reason}", self.format_symbol(name)),
                    )
                };
                let text = self
                    .pass
                    .context
                    .print_symbol(&symbol, self.snapshot.module.get_item_text(name))
                    .map_err(create_error)?;
                self.snapshot.module.rewrite_item(Declaration { symbol: Arc::new(symbol), text });
            }
        }
        Ok(())
    }

    fn erase_items(&mut self, requests: &[&'r PendingModuleEdit]) -> EvalResult<()> {
        let mut erased = FxHashMap::default();
        for &request in requests {
            let ModuleEdit::Erase { name } = request.edit else { continue };
            let name = self.get_current_symbol(name, request)?.name;
            if !self.pass.context.can_erase() {
                return Err(self.create_unsupported_error(request, "erases", name));
            }
            self.snapshot.module.erase_item(name);
            self.snapshot.objects.remove(&name);
            self.record_rewrite(name, RewriteKind::Erased, request);
            erased.insert(name, request);
        }
        let mut retyped = FxHashMap::default();
        for &request in requests {
            if let ModuleEdit::EraseParam { function, .. } = request.edit {
                retyped.insert(function, request);
            }
        }
        if erased.is_empty() && retyped.is_empty() {
            return Ok(());
        }
        let module = &self.snapshot.module;
        let items = module
            .symbol_names()
            .into_iter()
            .filter(|&name| module.symbol(name).is_some_and(|symbol| !symbol.has_body()));
        let uses = items.flat_map(|user| {
            module.collect_item_references(user).into_iter().map(move |used| (Some(user), used))
        });
        for (user, used) in
            uses.chain(module.collect_non_symbol_references().into_iter().map(|used| (None, used)))
        {
            let (request, what) = match (erased.get(&used), retyped.get(&used)) {
                (Some(request), _) => (request, "erases"),
                (_, Some(request)) => (request, "erases a parameter of"),
                _ => continue,
            };
            let by = user.map_or("the module".into(), |user| format!("`{}`", self.format_symbol(user)));
            let error = self.create_error(
                request,
                format!("{what} `{}`, which {by} still references", self.format_symbol(used)),
            );
            return Err(
                error.with_label(user.map(|user| SourceLocation::Code(user, Default::default())), "here")
            );
        }
        Ok(())
    }
}

/// Returns whether code written for one declaration is valid for the other. C's unprototyped `f()` is compatible
/// with any function.
fn are_compatible(old: &Symbol, new: &Symbol) -> bool {
    let is_unprototyped = |symbol: &Symbol| is_variadic(symbol.ty) && symbol.ty.signature().0.is_empty();
    let is_function = |symbol: &Symbol| matches!(symbol.ty.kind(), TypeKind::Function { .. });
    old.ty == new.ty
        || old.kind == SymbolKind::Other
        || is_function(old) && is_function(new) && (is_unprototyped(old) || is_unprototyped(new))
}

fn is_variadic(ty: Type) -> bool {
    matches!(ty.kind(), TypeKind::Function { variadic: true, .. })
}

fn list_array_elements(table: &Symbol) -> Vec<Const> {
    let (Some(value), &TypeKind::Array(len, element)) = (table.value, table.ty.kind()) else {
        return Vec::new();
    };
    (0..len).filter_map(|index| value.get_element(index, element)).collect()
}
