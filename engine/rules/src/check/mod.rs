//! Semantic analysis, from syntax trees to a [`Program`]: import and name resolution, type checking and
//! stratification.
//!
//! Checking continues after an error. An erroneous expression gets the type `Never`, which suppresses further
//! errors.

mod bodies;
mod calls;
mod conditions;
mod dialect_names;
mod expressions;
mod files;
mod instructions;
mod order_dependence;
mod patterns;
mod scopes;
mod snippets;
mod stages;
mod statements;
mod strata;
mod strategies;
mod variables;

use std::sync::Arc;

use rewright_grammar::ast;
use rewright_ir::{Diagnostic, Severity};

use crate::program::{DefId, Location, Program, Site};
use crate::source::{Loader, Source};
use crate::types::Ty;
use files::Namespace;
use variables::Scope;

/// A checked pass and its diagnostics. It may be run only if no diagnostic is an error.
pub struct Checked {
    pub program: Program,
    pub diagnostics: Vec<Diagnostic>,
    /// Empty unless the extent is [`Extent::WithReferences`].
    pub references: Vec<NameReference>,
    /// Collected only together with the references.
    pub unresolved: Vec<Unresolved>,
}

/// An occurrence of a name in a rule file, for the language server. A definition is a reference to itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NameReference {
    pub location: Location,
    pub kind: ReferenceKind,
    /// `None` for a built-in.
    pub definition_location: Option<Location>,
    /// The type or signature, in source syntax.
    pub signature: String,
    pub doc: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReferenceKind {
    Variable,
    Definition,
    Option,
    Enum,
    Variant,
    Builtin,
    File,
    Rule,
    Stage,
}

/// An undefined name, with the context that the language server needs for completion.
pub struct Unresolved {
    pub location: Location,
    /// For a field or a method, the type before the dot.
    pub receiver: Option<Ty>,
    /// The variables in scope, innermost last.
    pub variables: Vec<(String, Ty)>,
}

/// How much of a pass is checked, and so becomes part of its program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// Everything except the uncalled definitions of trusted libraries.
    Needed,
    Whole,
    /// Everything, and every name reference is recorded.
    WithReferences,
}

pub fn check(root: &Arc<Source>, loader: &dyn Loader, extent: Extent) -> Checked {
    let mut checker = Checker {
        loader,
        program: Program::default(),
        diagnostics: Vec::new(),
        references: (extent == Extent::WithReferences).then(Vec::new),
        unresolved: Vec::new(),
        namespaces: Vec::new(),
        current_namespace: 0,
        scope: Scope::default(),
        docs: Default::default(),
        declared: Vec::new(),
        referenced_definitions: Vec::new(),
    };
    checker.load_files(root);
    checker.check_signatures();
    checker.check_bodies(extent);
    checker.stratify_definitions();
    checker.check_callees_first();

    let mut diagnostics: Vec<Diagnostic> = Vec::new();
    // A library with parameters is checked once for each use.
    for diagnostic in checker.diagnostics {
        let diagnostic = diagnostic.with_kind(rewright_base::ErrorKind::InvalidRules);
        if !diagnostics.contains(&diagnostic) {
            diagnostics.push(diagnostic);
        }
    }
    diagnostics.sort_by_key(|diagnostic| {
        diagnostic.labels.first().map(|label| (label.file.clone(), label.span.start))
    });
    let references = checker.references.unwrap_or_default();
    Checked { program: checker.program, diagnostics, references, unresolved: checker.unresolved }
}

struct Checker<'a> {
    loader: &'a dyn Loader,
    program: Program,
    diagnostics: Vec<Diagnostic>,
    references: Option<Vec<NameReference>>,
    unresolved: Vec<Unresolved>,
    namespaces: Vec<Namespace>,
    /// The namespace whose items are being checked.
    current_namespace: usize,
    scope: Scope,
    docs: cranelift_entity::SecondaryMap<DefId, String>,
    /// The symbol that each top-level `declare` is for.
    declared: Vec<(String, DefId)>,
    /// A worklist of the definitions that have been referenced.
    referenced_definitions: Vec<DefId>,
}

/// The maximum for each severity, which also bounds the work on a file with many errors.
const MAX_DIAGNOSTICS: usize = 100;

impl Checker<'_> {
    fn make_location(&self, span: ast::Span) -> Location {
        Location { source: self.namespaces[self.current_namespace].source, span }
    }

    fn add_site(&mut self, span: ast::Span) -> Site {
        self.program.sites.push(self.make_location(span))
    }

    fn get_current_source(&self) -> Arc<Source> {
        self.program.sources[self.namespaces[self.current_namespace].source as usize].clone()
    }

    fn report_error(&mut self, span: ast::Span, message: impl Into<String>) {
        self.report_diagnostic(Diagnostic::error(span, message));
    }

    fn report_warning(&mut self, span: ast::Span, message: impl Into<String>, help: &str) {
        // A variable that appears unused may be used by code that failed to parse.
        if !self.get_current_source().errors.is_empty() {
            return;
        }
        self.report_diagnostic(Diagnostic::new(Severity::Warning, message).label(span, "").help(help));
    }

    /// Adds `diagnostic`. Labels without a file refer to the current file.
    fn report_diagnostic(&mut self, diagnostic: Diagnostic) {
        let alike = self.diagnostics.iter().filter(|other| other.severity == diagnostic.severity);
        if alike.count() < MAX_DIAGNOSTICS {
            self.diagnostics.push(diagnostic.located(&self.get_current_source().name, 0));
        }
    }

    fn record_unresolved(&mut self, name: &ast::Name, receiver: Option<&Ty>) {
        if self.references.is_some() {
            let variables =
                self.scope.bindings.iter().map(|binding| (binding.name.text.clone(), binding.ty.clone()));
            let location = self.make_location(name.span);
            let receiver = receiver.cloned();
            self.unresolved.push(Unresolved { location, receiver, variables: variables.collect() });
        }
    }

    /// Records the name of a rule or a stage, which cannot be referenced elsewhere.
    fn record_title(&mut self, name: &ast::Name, kind: ReferenceKind) {
        self.record_reference(name.span, kind, Some(self.make_location(name.span)), |_| Default::default());
    }

    /// Records a name reference at `span`. `describe` returns the signature and the doc comment.
    fn record_reference(
        &mut self,
        span: ast::Span,
        kind: ReferenceKind,
        definition_location: Option<Location>,
        describe: impl FnOnce(&Self) -> (String, String),
    ) {
        if self.references.is_some() {
            let (signature, doc) = describe(self);
            let reference = NameReference {
                location: self.make_location(span),
                kind,
                definition_location,
                signature,
                doc,
            };
            self.references.get_or_insert_default().push(reference);
        }
    }
}

/// Removes the duplicates that result from checking an expression more than once.
fn dedup_references(references: &mut Vec<NameReference>) {
    let mut seen = rustc_hash::FxHashSet::default();
    references.retain(|reference| seen.insert(reference.location));
}
