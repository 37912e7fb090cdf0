//! The workspace's files: open buffers take precedence over the disk.
//!
//! A file's name is its absolute path, which is also the name of its [`Source`](rewright_rules::Source).

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use lsp_types::{TextDocumentContentChangeEvent, WorkspaceFolder};
use rewright_base::text::strip_byte_order_mark;
use rewright_driver::{Engine, Files, Pass};
use rewright_lit::describe_io_error;
use serde_json::Value;
use url::Url;

use super::analysis::{Analysis, Cursor};
use super::positions::Lines;
use super::shipped::ShippedCopies;
use super::{Error, Result, parse_field};

pub(super) struct Workspace<'e> {
    engine: &'e Engine,
    pub buffers: BTreeMap<String, Buffer>,
    roots: Vec<PathBuf>,
    search_path: Vec<PathBuf>,
    copies: ShippedCopies,
}

pub(super) struct Buffer {
    /// The URI exactly as the editor sent it.
    pub uri: Url,
    pub version: Option<i32>,
    text: String,
}

/// Maps file names to replacement texts, for analysing an edit before it is applied.
pub(super) type Drafts = BTreeMap<String, String>;

/// A search for rule files fails after visiting this many directory entries.
const MAX_DIRECTORY_ENTRIES: usize = 500_000;

impl<'e> Workspace<'e> {
    pub fn new(engine: &'e Engine, search_path: Vec<PathBuf>, copies: ShippedCopies) -> Workspace<'e> {
        Workspace { engine, buffers: BTreeMap::new(), roots: Vec::new(), search_path, copies }
    }

    pub fn set_roots(&mut self, params: &Value) {
        let listed: Vec<WorkspaceFolder> = parse_field(params, "/workspaceFolders").unwrap_or_default();
        let uris =
            listed.into_iter().map(|directory| directory.uri).chain(parse_field(params, "/rootUri").ok());
        self.roots = uris.filter_map(|uri| to_file_path(&uri)).collect();
        self.roots.sort();
        self.roots.dedup();
    }

    pub fn open_buffer(&mut self, params: &Value) -> Result<()> {
        let buffer = Buffer {
            uri: parse_field(params, "/textDocument/uri")?,
            version: parse_field(params, "/textDocument/version")?,
            text: parse_field(params, "/textDocument/text")?,
        };
        self.buffers.insert(get_document_name(params)?, buffer);
        Ok(())
    }

    /// Applies the changes in `params` atomically.
    pub fn change_buffer(&mut self, params: &Value) -> Result<()> {
        let buffer = self
            .buffers
            .get_mut(&get_document_name(params)?)
            .ok_or(Error::invalid_params("this file is not open"))?;
        let changes: Vec<TextDocumentContentChangeEvent> = parse_field(params, "/contentChanges")?;
        let mut text = buffer.text.clone();
        for change in changes {
            let lines = Lines::new(&text);
            let bytes = change
                .range
                .map_or(0..text.len(), |range| lines.to_offset(range.start)..lines.to_offset(range.end));
            if bytes.start > bytes.end {
                return Err(Error::invalid_params("this range ends before it starts"));
            }
            text.replace_range(bytes, &change.text);
        }
        buffer.text = text;
        buffer.version = parse_field(params, "/textDocument/version")?;
        Ok(())
    }

    pub fn close_buffer(&mut self, params: &Value) -> Result<()> {
        self.buffers.remove(&get_document_name(params)?);
        Ok(())
    }

    /// Analyses the document that `params` names.
    pub fn analyse_document(&self, params: &Value) -> Result<Analysis> {
        self.analyse_file(&get_document_name(params)?, &Drafts::new())
    }

    /// Returns the document and position that `params` names.
    pub fn get_cursor(&self, params: &Value) -> Result<Cursor> {
        let analysis = self.analyse_document(params)?;
        Ok(Cursor {
            offset: Lines::new(&analysis.root().text).to_offset(parse_field(params, "/position")?),
            analysis,
        })
    }

    pub fn analyse_file(&self, name: &str, drafts: &Drafts) -> Result<Analysis> {
        let shipped = self.copies.find_original(Path::new(name));
        let name = shipped.as_deref().or(Pass::shipped_path(name)).unwrap_or(name);
        let pass = self.engine.pass(name, &mut Overlay { workspace: self, drafts });
        let pass = pass.map_err(|error| Error::request_failed(error.message))?;
        Ok(Analysis::new(self.engine.with_mentions(&pass)))
    }

    /// Returns the URI of the file `name`. A shipped file is first copied to disk, so that the editor can
    /// open it.
    pub fn get_uri(&self, name: &str) -> Result<Url> {
        if let Some(shipped) = Pass::shipped_path(name) {
            let copy = self.copies.ensure_copy(shipped).map_err(|error| {
                Error::request_failed(format!(
                    "cannot write a copy of \"{shipped}\" to show: {}",
                    describe_io_error(&error)
                ))
            })?;
            return self.get_uri(&copy.to_string_lossy());
        }
        match self.buffers.get(name) {
            Some(buffer) => Ok(buffer.uri.clone()),
            None => {
                Url::from_file_path(name).map_err(|()| Error::request_failed(format!("`{name}` has no URI")))
            }
        }
    }

    /// Returns the rule files that contain `word`, among those that are open, under a workspace root, or in
    /// the directory of the file `near`.
    pub fn find_files_containing(&self, word: &str, near: &str) -> Result<Vec<String>> {
        let mut names: BTreeSet<String> = self.buffers.keys().cloned().collect();
        let sibling_directory = Path::new(near).parent().filter(|directory| directory.is_absolute());
        names.extend(find_rule_files(&self.roots, sibling_directory)?);
        let mut files = Overlay { workspace: self, drafts: &Drafts::new() };
        let has_word = |text: Vec<u8>| memchr::memmem::find(&text, word.as_bytes()).is_some();
        Ok(names.into_iter().filter(|name| files.read(Path::new(name)).is_ok_and(has_word)).collect())
    }
}

/// Lists the rule files at any depth under `roots`, and those directly in `sibling_directory`. Skips hidden
/// entries and cache directories.
fn find_rule_files(roots: &[PathBuf], sibling_directory: Option<&Path>) -> Result<Vec<String>> {
    let mut pending: Vec<(PathBuf, bool)> = roots.iter().map(|directory| (directory.clone(), true)).collect();
    pending.extend(sibling_directory.map(|directory| (directory.into(), false)));
    let mut names = Vec::new();
    let mut entry_count = 0;
    while let Some((directory, descend)) = pending.pop() {
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            entry_count += 1;
            if entry_count > MAX_DIRECTORY_ENTRIES {
                return Err(Error::request_failed(
                    "the workspace has too many files to search; open a smaller directory",
                ));
            }
            let path = entry.path();
            match entry.file_type() {
                _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
                Ok(kind) if kind.is_dir() && descend && !path.join("CACHEDIR.TAG").exists() => {
                    pending.push((path, true));
                }
                Ok(kind) if kind.is_file() && path.extension().is_some_and(|end| end == "rules") => {
                    names.extend(path.to_str().map(str::to_owned));
                }
                _ => {}
            }
        }
    }
    Ok(names)
}

/// Returns the name of the document in `params`. An unsaved buffer gets a name that cannot collide with a
/// file's.
fn get_document_name(params: &Value) -> Result<String> {
    let uri: Url = parse_field(params, "/textDocument/uri")?;
    let unsaved =
        || url::form_urlencoded::byte_serialize(uri.as_str().as_bytes()).chain([".rules"]).collect();
    Ok(to_file_path(&uri).map_or_else(unsaved, |path| path.to_string_lossy().into()))
}

/// Returns `None` if `uri` has another scheme than `file`, or names another host.
fn to_file_path(uri: &Url) -> Option<PathBuf> {
    if uri.scheme() != "file" {
        return None;
    }
    Some(uri.to_file_path().ok()?.components().collect())
}

struct Overlay<'a> {
    workspace: &'a Workspace<'a>,
    drafts: &'a Drafts,
}

impl Files for Overlay<'_> {
    fn search_path(&self) -> Vec<PathBuf> {
        self.workspace.search_path.clone()
    }

    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let name = &*path.to_string_lossy();
        if let Some(text) =
            self.drafts.get(name).or(self.workspace.buffers.get(name).map(|buffer| &buffer.text))
        {
            return Ok(text.clone().into_bytes());
        }
        // Reading a pipe or a device might block forever.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        let bytes = crate::input::read_file(path)?;
        // Editors do not count a byte-order mark.
        Ok(strip_byte_order_mark(&bytes).to_vec())
    }
}
