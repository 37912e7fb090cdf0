//! Loads and checks a pass, and compiles it to bytecode.

use std::path::Path;
use std::sync::Arc;

use rewright_base::{Diagnostic, ErrorKind};
use rewright_rules::{BytecodeCache, Checked, Extent, Loader, Source};

use crate::database::{Db, Import, ImportGraph};
use crate::engine::Engine;
use crate::imports::{Files, MAX_FILES, Resolver, SHIPPED_PREFIX, format_read_error, parse_rule_file};

/// A rule file with its transitive imports, as they were when it was loaded.
#[derive(Clone)]
pub struct Pass {
    pub(crate) name: String,
    pub(crate) key: PassKey,
    pub(crate) checked: Arc<Checked>,
}

/// The query key of a pass: its files, and the extent to which they are checked.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct PassKey {
    files: ImportGraph,
    extent: Extent,
}

impl Pass {
    /// Returns the name of the pass's file, without `.rules`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the errors and warnings about its rules. A job with a pass that has errors fails with them.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.checked.diagnostics
    }

    /// Returns the name and the text of each of its files. The labels of diagnostics refer to these.
    pub fn sources(&self) -> impl Iterator<Item = (&str, &str)> {
        self.checked.program.sources.iter().map(|source| (&*source.name, source.text.as_str()))
    }

    /// Returns its checked rules, stages and definitions.
    pub fn checked(&self) -> &Checked {
        &self.checked
    }

    /// Returns the path of `source_name` among the shipped files, or `None` if it is not a shipped file.
    pub fn shipped_path(source_name: &str) -> Option<&str> {
        source_name.strip_prefix(SHIPPED_PREFIX)?.strip_suffix(".rules")
    }
}

impl Engine {
    /// Loads a pass by its name, from the search path or among the shipped ones, or a rule file by a path
    /// that ends in `.rules` or has a `/`.
    pub fn pass(&self, name_or_path: &str, files: &mut dyn Files) -> Result<Pass, Diagnostic> {
        let path = Path::new(name_or_path);
        let mut resolver = Resolver::new(self, files);
        let may_be_name = !name_or_path.ends_with(".rules") && !name_or_path.starts_with(['.', '/']);
        let named = if may_be_name { resolver.find_by_name(name_or_path) } else { Ok(None) };
        let root = match named.map_err(|message| Diagnostic::from_kind(ErrorKind::Io, message))? {
            Some(named) => named,
            None if name_or_path.ends_with(".rules") || path.components().count() > 1 => resolver
                .read_file(path)
                .map_err(|error| Diagnostic::from_kind(ErrorKind::Io, format_read_error(path, &error)))?,
            None => {
                let error =
                    Diagnostic::from_kind(ErrorKind::Usage, format!("there is no pass `{name_or_path}`"))
                        .help("`rewright passes` lists the shipped ones; a file's name ends in `.rules`");
                return Err(error.did_you_mean(name_or_path, rewright_passes::pass_names()));
            }
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let imports = resolver.resolve_imports(root);
        let key =
            PassKey { files: self.set_imports(root, resolver.search_path, imports), extent: Extent::Needed };
        let checked = self.with_database(|db| key.get_checked(db).clone());
        Ok(Pass { name: name.trim_end_matches(".rules").to_owned(), key, checked })
    }

    /// Checks `pass` again, and records every occurrence of a name in its files.
    pub fn with_mentions(&self, pass: &Pass) -> Arc<Checked> {
        self.check_with_extent(pass, Extent::WithReferences).checked
    }

    /// Returns `pass` with all definitions of its libraries checked, including those that it does not call.
    pub fn whole(&self, pass: &Pass) -> Pass {
        self.check_with_extent(pass, Extent::Whole)
    }

    fn check_with_extent(&self, pass: &Pass, extent: Extent) -> Pass {
        let key = PassKey { extent, ..pass.key.clone() };
        Pass { name: pass.name.clone(), checked: self.with_database(|db| key.get_checked(db).clone()), key }
    }
}

#[salsa::tracked(returns(ref), no_eq)]
fn check_pass(db: &dyn Db, files: ImportGraph, extent: Extent) -> Arc<Checked> {
    let loader = ImportLoader { db, imports: files.imports(db) };
    Arc::new(rewright_rules::check(parse_rule_file(db, files.root(db)), &loader, extent))
}

struct ImportLoader<'db> {
    db: &'db dyn Db,
    imports: Arc<[Import]>,
}

impl Loader for ImportLoader<'_> {
    fn load(&self, from: &Source, path: &str) -> Result<Arc<Source>, String> {
        let is_match = |import: &&Import| import.path == path && import.from.name(self.db) == from.name;
        let import = self.imports.iter().find(is_match);
        let import =
            import.ok_or_else(|| format!("a pass may not be made of more than {MAX_FILES} files"))?;
        Ok(parse_rule_file(self.db, import.target.clone()?).clone())
    }
}

/// A pass that is ready to run. Equality ignores comments and whitespace, so that editing them reruns nothing.
pub(crate) struct CompiledPass {
    pub checked: Arc<Checked>,
    pub bytecode: BytecodeCache,
    imports: Arc<[Import]>,
}

impl PartialEq for CompiledPass {
    fn eq(&self, other: &Self) -> bool {
        let left = &self.checked.program.sources;
        let right = &other.checked.program.sources;
        let is_equivalent = |(a, b): (&Arc<Source>, &Arc<Source>)| {
            Arc::ptr_eq(a, b) || rewright_grammar::have_same_tokens(&a.text, &b.text)
        };
        self.imports == other.imports
            && left.len() == right.len()
            && left.iter().zip(right).all(is_equivalent)
    }
}

impl PassKey {
    /// Returns `None` if the pass has errors.
    pub(crate) fn get_compiled<'db>(&self, db: &'db dyn Db) -> Option<&'db Arc<CompiledPass>> {
        compile_pass(db, self.files, self.extent).as_ref()
    }

    pub(crate) fn get_checked<'db>(&self, db: &'db dyn Db) -> &'db Arc<Checked> {
        check_pass(db, self.files, self.extent)
    }
}

#[salsa::tracked(returns(ref))]
fn compile_pass(db: &dyn Db, files: ImportGraph, extent: Extent) -> Option<Arc<CompiledPass>> {
    let checked = check_pass(db, files, extent).clone();
    if checked.diagnostics.iter().any(Diagnostic::is_error) {
        return None;
    }
    Some(Arc::new(CompiledPass {
        bytecode: BytecodeCache::new(&checked.program),
        checked,
        imports: files.imports(db),
    }))
}
