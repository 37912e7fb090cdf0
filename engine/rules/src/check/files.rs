//! Import resolution and name lookup.
//!
//! A file sees its own items, and then those of the files that it directly `use`s. A library with `needs`
//! parameters is instantiated once for each use; any other file only once.

use std::sync::Arc;

use rewright_grammar::ast::{self, ItemKind, Name};
use rewright_ir::{Diagnostic, find_dialect};
use rustc_hash::FxHashMap;

use super::{Checker, ReferenceKind};
use crate::program::{Body, DefId, Definition, Location, OptionId, PassOption, Site, Strategy, Variant};
use crate::source::Source;
use crate::types::Ty;
use crate::value::OwnedValue;

/// One instance of a file.
#[derive(Default)]
pub(super) struct Namespace {
    pub source: u32,
    pub names: FxHashMap<String, (Named, Site)>,
    /// The imported namespaces, each with its alias.
    imports: Vec<(Option<String>, usize)>,
    /// Maps the start offset of each `include` path to the included namespace.
    pub includes: FxHashMap<u32, usize>,
    /// For each `needs` parameter, its name, the definition passed for it and the argument's site.
    pub arguments: Vec<(String, DefId, Site)>,
    is_complete: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Named {
    Definition(DefId),
    Option(OptionId),
    Enum(Ty),
    Variant(u32),
}

const MAX_FILES: usize = 1000;

impl Checker<'_> {
    pub(super) fn load_files(&mut self, root: &Arc<Source>) {
        self.instantiate_file(root, Vec::new());
    }

    fn instantiate_file(&mut self, source: &Arc<Source>, given: Vec<(String, DefId, Site)>) -> usize {
        let sources = &mut self.program.sources;
        let index = sources.iter().position(|existing| existing.name == source.name).unwrap_or_else(|| {
            sources.push(source.clone());
            sources.len() - 1
        });
        let namespace_index = self.namespaces.len();
        self.namespaces.push(Namespace { source: index as u32, arguments: given, ..Namespace::default() });
        let outer = std::mem::replace(&mut self.current_namespace, namespace_index);

        for error in &source.errors {
            self.report_diagnostic(error.clone());
        }
        for item in &source.tree.items {
            self.define_item(item);
        }
        // An argument to one library may come from another, so imports with arguments are resolved last.
        let mut items: Vec<_> = source.tree.items.iter().collect();
        items.sort_by_key(|item| matches!(&item.kind, ItemKind::Use(import) if !import.arguments.is_empty()));
        for item in items {
            match &item.kind {
                ItemKind::Use(import) => {
                    if let Some(used) = self.import_file(&import.path, &import.arguments) {
                        let alias = import.alias.as_ref().map(|alias| alias.text.clone());
                        self.namespaces[namespace_index].imports.push((alias, used));
                    }
                }
                ItemKind::Include(include) => self.include_file(&include.path),
                ItemKind::Pipeline(pipeline) => {
                    for path in pipeline.imported_paths() {
                        self.include_file(path);
                    }
                }
                _ => {}
            }
        }
        self.namespaces[namespace_index].is_complete = true;
        self.current_namespace = outer;
        namespace_index
    }

    fn include_file(&mut self, path: &Name) {
        if let Some(included) = self.import_file(path, &[]) {
            self.namespaces[self.current_namespace].includes.insert(path.span.start, included);
        }
    }

    fn import_file(&mut self, path: &Name, arguments: &[(Name, Name)]) -> Option<usize> {
        let source = self
            .loader
            .load(&self.get_current_source(), &path.text)
            .map_err(|message| self.report_error(path.span, message))
            .ok()?;
        let is_this =
            |namespace: &Namespace| self.program.sources[namespace.source as usize].name == source.name;
        let known = self.namespaces.iter().position(is_this);
        if self.namespaces.iter().any(|namespace| is_this(namespace) && !namespace.is_complete) {
            self.report_error(path.span, format!("\"{}\" imports this file, which forms a cycle", path.text));
            return None;
        }
        if self.namespaces.len() >= MAX_FILES {
            self.report_error(path.span, format!("a pass may not be made of more than {MAX_FILES} files"));
            return None;
        }
        let needs: Vec<&str> = (source.tree.items.iter())
            .filter_map(|item| match &item.kind {
                ItemKind::Definition(ast::Definition { name, body: ast::Body::Needed, .. }) => {
                    Some(name.text.as_str())
                }
                _ => None,
            })
            .collect();
        let mut given = Vec::new();
        for (need, argument) in arguments {
            if !needs.contains(&need.text.as_str()) {
                let error = Diagnostic::error(need.span, format!("this library needs no `{}`", need.text));
                self.report_diagnostic(error.did_you_mean(&need.text, needs.iter().copied()));
            } else if let Some(Named::Definition(definition)) = self.resolve_name(None, argument) {
                given.push((need.text.clone(), definition, self.add_site(argument.span)));
            } else {
                self.report_undefined("definition", argument, []);
            }
        }
        for need in needs.iter().filter(|need| !arguments.iter().any(|(name, _)| name.text == **need)) {
            let error = Diagnostic::error(path.span, format!("this library needs `{need}`"));
            self.report_diagnostic(error.help(format!("add `with {need} = ...`")));
        }
        let used = match known {
            Some(existing) if needs.is_empty() => existing,
            _ => self.instantiate_file(&source, given),
        };
        for (need, _) in arguments {
            if let Some((named, site)) = self.namespaces[used].names.get(&need.text).cloned() {
                self.record_item_reference(need, &named, site);
            }
        }
        let start = Location { source: self.namespaces[used].source, span: Default::default() };
        self.record_reference(path.span, ReferenceKind::File, Some(start), |_| {
            (path.text.clone(), source.tree.doc.clone())
        });
        Some(used)
    }

    fn define_item(&mut self, item: &ast::Item) {
        match &item.kind {
            ItemKind::Dialect(name) => self.set_dialect(name),
            ItemKind::Option { name, .. } => {
                let option = PassOption {
                    name: name.text.clone(),
                    doc: item.doc.clone(),
                    ty: Ty::Never,
                    default: OwnedValue::NONE,
                };
                let option = self.program.options.push(option);
                self.define_name(name, Named::Option(option));
            }
            ItemKind::Enum { name, variants } => {
                let ty = Ty::Enum(name.text.as_str().into(), self.program.variants.len() as u32);
                self.define_name(name, Named::Enum(ty.clone()));
                for (name, _) in variants {
                    self.define_name(name, Named::Variant(self.program.variants.len() as u32));
                    let site = self.add_site(name.span);
                    self.program.variants.push(Variant {
                        name: name.text.clone(),
                        ty: ty.clone(),
                        fields: Vec::new(),
                        site,
                    });
                }
            }
            ItemKind::Definition(definition) => {
                let name = &definition.name;
                let given = self.namespaces[self.current_namespace]
                    .arguments
                    .iter()
                    .find(|(need, ..)| *need == name.text);
                let id = given.map(|&(_, id, _)| id).unwrap_or_else(|| {
                    let id = self.add_definition(&name.text, name.span);
                    self.docs[id].clone_from(&item.doc);
                    id
                });
                self.define_name(name, Named::Definition(id));
            }
            _ => {}
        }
    }

    pub(super) fn add_definition(&mut self, name: &str, span: ast::Span) -> DefId {
        let site = self.add_site(span);
        self.program.definitions.push(Definition {
            name: name.to_owned(),
            site,
            params: Vec::new(),
            ty: Ty::Never,
            variables: Default::default(),
            body: Body::Missing,
            strategy: Strategy::Direct,
            is_summary: false,
            scans_all_functions: false,
            lattice: None,
        })
    }

    fn define_name(&mut self, name: &Name, named: Named) {
        let site = self.add_site(name.span);
        if Ty::is_reserved(&name.text) {
            self.report_error(name.span, format!("`{}` is a built-in type", name.text));
        } else if let Some(&(_, first)) = self.namespaces[self.current_namespace].names.get(&name.text) {
            let error = Diagnostic::error(name.span, format!("`{}` is defined twice", name.text));
            self.report_diagnostic(error.label(self.program.sites[first].span, "first defined here"));
        } else {
            self.namespaces[self.current_namespace].names.insert(name.text.clone(), (named, site));
        }
    }

    fn set_dialect(&mut self, name: &Name) {
        let Some(dialect) = find_dialect(&name.text) else {
            let error = Diagnostic::error(name.span, format!("there is no dialect `{}`", name.text));
            let existing: Vec<&str> = rewright_ir::DIALECTS.iter().map(|dialect| dialect.name()).collect();
            return self.report_diagnostic(error.help(format!("the dialects are {}", existing.join(", "))));
        };
        let first = *self.program.dialect.get_or_insert(dialect);
        if first.name() != dialect.name() {
            self.report_error(
                name.span,
                format!("this file is for `{}`, but the pass is for `{}`", name.text, first.name()),
            );
        }
    }

    /// Resolves `name` in the current file, or in `library` if given, and records the reference.
    pub(super) fn resolve_name(&mut self, library: Option<&Name>, name: &Name) -> Option<Named> {
        let here = &self.namespaces[self.current_namespace];
        let own = if library.is_none() { here.names.get(&name.text) } else { None };
        let mut found: Vec<(Named, Site)> = own.cloned().into_iter().collect();
        if found.is_empty() {
            for namespace in self.iter_imports(library.map(|library| library.text.as_str())) {
                let is_given = namespace.arguments.iter().any(|(need, ..)| *need == name.text);
                if !is_given {
                    found.extend(namespace.names.get(&name.text).cloned());
                }
            }
            found.dedup();
            // A name that a later release gives to a shipped library does not clash with a user's own.
            let is_shipped = |&(_, site): &(Named, Site)| {
                self.program.sources[self.program.sites[site].source as usize].is_trusted
            };
            if !found.iter().all(is_shipped) {
                found.retain(|candidate| !is_shipped(candidate));
            }
        }
        if let [(_, first), (_, second), ..] = found[..] {
            let mut error = Diagnostic::error(name.span, format!("two libraries define `{}`", name.text));
            error.labels.extend([
                self.program.make_label(first, "here"),
                self.program.make_label(second, "and here"),
            ]);
            self.report_diagnostic(error.help("name one with `use \"...\" as name`, and write `name::item`"));
        }
        let (named, site) = found.into_iter().next()?;
        self.record_item_reference(name, &named, site);
        if let Named::Definition(id) = named {
            self.referenced_definitions.push(id);
        }
        Some(named)
    }

    fn iter_imports(&self, alias: Option<&str>) -> impl Iterator<Item = &Namespace> {
        let imports = self.namespaces[self.current_namespace].imports.iter();
        imports.filter(move |(name, _)| name.as_deref() == alias).map(|&(_, used)| &self.namespaces[used])
    }

    fn record_item_reference(&mut self, name: &Name, named: &Named, site: Site) {
        let kind = match named {
            Named::Definition(_) => ReferenceKind::Definition,
            Named::Option(_) => ReferenceKind::Option,
            Named::Enum(_) => ReferenceKind::Enum,
            Named::Variant(_) => ReferenceKind::Variant,
        };
        self.record_reference(name.span, kind, Some(self.program.sites[site]), |checker| match *named {
            Named::Definition(id) => {
                let Definition { params, ty, .. } = &checker.program.definitions[id];
                let params: Vec<String> = params.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
                (format!("{}({}) -> {ty}", name.text, params.join(", ")), checker.docs[id].clone())
            }
            Named::Option(id) => {
                let option = &checker.program.options[id];
                (format!("option {}: {}", name.text, option.ty), option.doc.clone())
            }
            Named::Enum(_) => (format!("enum {}", name.text), String::new()),
            Named::Variant(tag) => {
                (format!("{}: {}", name.text, checker.program.variants[tag as usize].ty), String::new())
            }
        });
    }

    /// Reports the undefined `name`, and suggests a similar name among the visible items and `others`.
    pub(super) fn report_undefined<'n>(
        &mut self,
        what: &str,
        name: &Name,
        others: impl IntoIterator<Item = &'n str>,
    ) {
        self.record_unresolved(name, None);
        // The name may belong to an item that failed to parse.
        if self.program.sources.iter().any(|source| !source.errors.is_empty()) {
            return;
        }
        let visible = self.iter_imports(None).chain([&self.namespaces[self.current_namespace]]);
        let mut candidates: Vec<&str> =
            visible.flat_map(|namespace| namespace.names.keys().map(String::as_str)).collect();
        for other in others {
            candidates.push(other);
        }
        let error = Diagnostic::error(name.span, format!("there is no {what} `{}`", name.text));
        self.report_diagnostic(error.did_you_mean(&name.text, candidates));
    }
}
