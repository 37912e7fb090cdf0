//! Resolves the imports of a pass.
//!
//! A path in `use` or `include` is searched for beside the importing file, then along the search path,
//! and then among the shipped files. So a copy of one shipped file, of one part of a pass, or of a whole
//! shipped directory works in any location.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rewright_base::spelling;
use rewright_ir::Bytes;
use rewright_rules::Source;

use crate::database::{Db, File, Import};
use crate::engine::{Engine, FileIdentity};

/// The file system from which the engine reads rule files.
pub trait Files {
    /// Returns the working directory, against which relative paths are resolved.
    fn folder(&self) -> &Path {
        Path::new("")
    }

    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>>;

    /// Returns the directories in which passes and libraries are looked up by name, before the shipped ones.
    fn search_path(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Returns the text that overrides a shipped file, such as `std/ssa`.
    fn instead_of_shipped(&mut self, _path: &str) -> Option<Vec<u8>> {
        None
    }
}

/// An empty file system, for loading only shipped passes.
pub struct NoFiles;

impl Files for NoFiles {
    fn read(&mut self, _path: &Path) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotFound.into())
    }
}

/// The prefix of a shipped file's name in diagnostics.
pub(crate) const SHIPPED_PREFIX: &str = "rewright:";
/// Bounds import resolution, since a cycle of symbolic links yields infinitely many paths.
pub(crate) const MAX_FILES: usize = 1000;
const MAX_RULE_FILE_BYTES: usize = 16 << 20;

pub(crate) struct Resolver<'a> {
    engine: &'a Engine,
    files: &'a mut dyn Files,
    pub search_path: Vec<PathBuf>,
}

impl<'a> Resolver<'a> {
    pub fn new(engine: &'a Engine, files: &'a mut dyn Files) -> Self {
        let search_path =
            files.search_path().iter().map(|directory| files.folder().join(directory)).collect();
        Resolver { engine, files, search_path }
    }

    /// Resolves the transitive imports of `root`.
    pub fn resolve_imports(&mut self, root: File) -> Arc<[Import]> {
        let mut reached = vec![root];
        let mut imports = Vec::new();
        for index in 0..MAX_FILES {
            let Some(&from) = reached.get(index) else { break };
            let source = self.engine.with_database(|db| parse_rule_file(db, from).clone());
            for path in source.tree.imported_paths() {
                let target = self.resolve_import(&source.name, path.text.trim_end_matches(".rules"));
                if let Ok(file) = target
                    && !reached.contains(&file)
                {
                    reached.push(file);
                }
                imports.push(Import { from, path: path.text.clone(), target });
            }
        }
        imports.into()
    }

    fn resolve_import(&mut self, from: &str, stem: &str) -> Result<File, String> {
        let name = format!("{stem}.rules");
        let importer = normalize_path(Path::new(from));
        let mut candidates = Vec::new();
        if !from.starts_with(SHIPPED_PREFIX) {
            candidates.push(importer.with_file_name(&name));
            if self.is_in_copy_of_shipped_directory(&importer) {
                candidates.push(importer.with_file_name("..").join(&name));
            }
        }
        // `dce.rules` may build on the shipped `dce`.
        let excluded =
            rewright_passes::get_text(stem).map(|_| normalize_path(&self.files.folder().join(&importer)));
        self.find_file(candidates, stem, excluded.as_deref())?.ok_or_else(|| {
            let suggestion =
                spelling::find_nearest(stem, rewright_passes::FILES.iter().map(|shipped| shipped.path));
            let help = suggestion.map_or_else(String::new, |suggestion| {
                format!("; {}", spelling::format_suggestion(suggestion))
            });
            format!("there is no \"{name}\" beside this file or among the shipped ones{help}")
        })
    }

    /// The imports of a shipped file are relative to the root of the shipped files, as in `use "std/libc"` inside `std/`.
    fn is_in_copy_of_shipped_directory(&self, file: &Path) -> bool {
        let file = normalize_path(&self.files.folder().join(file));
        let Some(directory) = file.parent().and_then(Path::file_name) else { return false };
        let mut shipped = rewright_passes::FILES.iter().filter_map(|shipped| shipped.path.split_once('/'));
        shipped.any(|(shipped, _)| directory == shipped)
    }

    /// Finds a pass or a library on the search path, or else among the shipped files.
    pub fn find_by_name(&mut self, name: &str) -> Result<Option<File>, String> {
        self.find_file(Vec::new(), name, None)
    }

    fn find_file(
        &mut self,
        mut paths: Vec<PathBuf>,
        stem: &str,
        except: Option<&Path>,
    ) -> Result<Option<File>, String> {
        paths.extend(self.search_path.iter().map(|directory| directory.join(format!("{stem}.rules"))));
        for path in paths.iter().map(|path| normalize_path(path)) {
            if except.is_some_and(|except| normalize_path(&self.files.folder().join(&path)) == except) {
                continue;
            }
            match self.read_file(&path) {
                Err(error)
                    if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {}
                found => return found.map(Some).map_err(|error| format_read_error(&path, &error)),
            }
        }
        Ok(self.load_shipped(stem))
    }

    fn load_shipped(&mut self, path: &str) -> Option<File> {
        let text = Bytes::from_static(rewright_passes::get_text(path)?.as_bytes());
        let name = format!("{SHIPPED_PREFIX}{path}.rules").into();
        Some(match self.files.instead_of_shipped(path).map(Bytes::from) {
            Some(other) => self.engine.set_file(FileIdentity::Contents(other.clone()), name, other),
            None => self.engine.set_file(FileIdentity::Shipped, name, text),
        })
    }

    pub fn read_file(&mut self, path: &Path) -> io::Result<File> {
        let text = self.files.read(path)?;
        if text.len() > MAX_RULE_FILE_BYTES {
            let max_mebibytes = MAX_RULE_FILE_BYTES >> 20;
            return Err(io::Error::other(format!("a rule file may not be larger than {max_mebibytes} MiB")));
        }
        let name = normalize_path(path).to_string_lossy().into();
        let directory = if path.is_absolute() { Path::new("") } else { self.files.folder() };
        Ok(self.engine.set_file(FileIdentity::InDirectory(directory.into()), name, text.into()))
    }
}

#[salsa::tracked(returns(ref), no_eq)]
pub(crate) fn parse_rule_file(db: &dyn Db, file: File) -> Arc<Source> {
    let name = file.name(db);
    let text = file.text(db);
    Arc::new(match rewright_passes::FILES.iter().find(|shipped| shipped.text.as_bytes() == text) {
        Some(shipped) => Source {
            name,
            text: shipped.text.into(),
            tree: shipped.decode_tree(),
            errors: Vec::new(),
            is_trusted: true,
        },
        None => Source::new(name, &text),
    })
}

pub(crate) fn format_read_error(path: &Path, error: &io::Error) -> String {
    let cause = match error.kind() {
        io::ErrorKind::NotFound => "there is no such file".to_owned(),
        io::ErrorKind::IsADirectory => "it is a directory".to_owned(),
        _ => error.to_string(),
    };
    format!("cannot read `{}`: {cause}", path.display())
}

/// Removes `.` and resolves `..` lexically, so that two paths of the same file compare equal.
fn normalize_path(path: &Path) -> PathBuf {
    let mut parts = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir && parts.file_name().is_some() {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts
}
