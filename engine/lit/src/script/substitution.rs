//! `%s` and the other substitutions.
//!
//! A path must remain one word, whether or not it is quoted and whatever characters it contains. So its special
//! characters are mapped to a private-use plane of Unicode, which the shell ignores, until word splitting is
//! complete.

use std::path::{Component, Path};

use pest::Parser;

use super::{Grammar, Rule, condition};
use crate::Test;
use crate::suite::Suite;

const PROTECTED_PLANE: u32 = 0xf0000;
const MAX_EXPANSION_STEPS: usize = 1 << 20;
const MAX_NESTING_DEPTH: usize = 100;

/// The formats in which lit substitutes a path.
#[derive(Clone, Copy)]
enum PathFormat {
    Plain,
    /// The path with symbolic links resolved.
    Real,
    /// The path without its root, so that it can be appended to another path.
    Relative,
    /// The path escaped for the replacement in sed's `s@...@...@`.
    Replacement,
    Root,
}

impl PathFormat {
    const ALL: [PathFormat; 5] = [
        PathFormat::Plain,
        PathFormat::Real,
        PathFormat::Relative,
        PathFormat::Replacement,
        PathFormat::Root,
    ];

    fn format_path(self, path: &Path) -> String {
        let is_root = |part: &Component| matches!(part, Component::Prefix(_) | Component::RootDir);
        protect_path(&match self {
            PathFormat::Plain => path.to_owned(),
            PathFormat::Real => path.canonicalize().unwrap_or_else(|_| path.to_owned()),
            PathFormat::Relative => path.components().skip_while(is_root).collect(),
            PathFormat::Replacement => path.to_string_lossy().replace('&', "\\&").replace('@', "\\@").into(),
            PathFormat::Root => path.components().take_while(is_root).collect(),
        })
    }

    /// Returns a placeholder for the scratch directory, which is created only for tests that use it.
    fn make_scratch_placeholder(self) -> String {
        char::from_u32(PROTECTED_PLANE + 0x100 + self as u32).into_iter().collect()
    }

    /// Returns the substitution keys that expand to the path named `letter` in this format.
    fn list_keys(self, letter: char) -> Vec<String> {
        match (self, letter) {
            (PathFormat::Plain, _) => vec![format!("%{letter}"), format!("%/{letter}")],
            (PathFormat::Real, _) => vec![format!("%{{{letter}:real}}"), format!("%{{/{letter}:real}}")],
            (PathFormat::Relative, _) => vec![format!("%:{letter}")],
            (PathFormat::Replacement, _) => vec![format!("%{{/{letter}:regex_replacement}}")],
            (PathFormat::Root, 's') => vec!["%{fs-src-root}".into()],
            (PathFormat::Root, 'T') => vec!["%{fs-tmp-root}".into()],
            (PathFormat::Root, _) => Vec::new(),
        }
    }
}

pub(super) struct Substitutions<'a> {
    suite: &'a Suite,
    entries: Vec<Entry>,
}

struct Entry {
    key: String,
    value: String,
    /// Whether the key matches only a whole word. `%opt` must not match in `%optional`, but `%t` matches in `%t1`.
    is_whole_word: bool,
}

impl<'a> Substitutions<'a> {
    pub fn new(test: &'a Test) -> Self {
        let suite = &*test.suite;
        let name = Path::new(test.path.file_name().unwrap_or_default());
        let format_paths = |format: PathFormat| {
            let directory = format.format_path(test.directory());
            let scratch = format.make_scratch_placeholder();
            let last = if matches!(format, PathFormat::Replacement) {
                format.format_path(name)
            } else {
                protect_path(name)
            };
            let temporary = format!("{scratch}/{last}.tmp");
            let paths = [
                ('s', format.format_path(&test.path)),
                ('S', directory.clone()),
                ('p', directory),
                ('t', temporary),
                ('T', scratch),
            ];
            paths.into_iter().flat_map(move |(letter, path)| {
                format.list_keys(letter).into_iter().map(move |key| (key, path.clone()))
            })
        };
        let name = protect_path(name);
        let others = [
            ("%basename_t", name.clone()),
            ("%{s:basename}", name.clone()),
            ("%{t:stem}", name.clone()),
            ("%{root}", protect_path(&suite.root)),
            ("%{pathsep}", if cfg!(windows) { "\\;" } else { ":" }.into()),
            ("%{fs-sep}", "/".into()),
        ];
        let built_in = PathFormat::ALL
            .into_iter()
            .flat_map(format_paths)
            .chain(others.map(|(key, value)| (key.into(), value)));
        let plain = built_in.chain(suite.substitutions.clone()).map(|(key, value)| Entry {
            key,
            value,
            is_whole_word: false,
        });
        let programs = suite.programs.iter().map(|(name, path)| Entry {
            key: format!("%{name}"),
            value: path.as_deref().map_or(name.clone(), protect_path),
            is_whole_word: true,
        });
        Substitutions {
            suite,
            entries: programs.chain(plain).filter(|entry| !entry.key.is_empty()).collect(),
        }
    }

    pub fn define_key(&mut self, key: &str, value: &str, replaces: bool) -> Result<(), String> {
        match (self.entries.iter_mut().rfind(|entry| entry.key == key), replaces) {
            (Some(entry), true) => entry.value = value.into(),
            (None, false) => {
                self.entries.push(Entry { key: key.into(), value: value.into(), is_whole_word: false })
            }
            (Some(_), false) => return Err(format!("`{key}` is already defined; use `REDEFINE:`")),
            (None, true) => return Err(format!("`{key}` is not defined yet; use `DEFINE:`")),
        }
        Ok(())
    }

    pub fn expand_text(&self, text: &str) -> Result<String, String> {
        let mut expansion = Expansion { table: self, text: String::new(), active: Vec::new(), steps: 0 };
        expansion.append_expanded(text)?;
        Ok(expansion.text)
    }
}

struct Expansion<'a> {
    table: &'a Substitutions<'a>,
    text: String,
    /// The keys being expanded.
    active: Vec<&'a str>,
    steps: usize,
}

impl Expansion<'_> {
    fn append_expanded(&mut self, mut rest: &str) -> Result<(), String> {
        while let Some(first) = rest.chars().next() {
            self.steps += 1;
            if self.steps > MAX_EXPANSION_STEPS || self.active.len() > MAX_NESTING_DEPTH {
                return Err("the substitutions make this command too long".into());
            }
            let applies = |entry: &&Entry| {
                let in_word =
                    |after: &str| after.starts_with(|c: char| c.is_alphanumeric() || "_-.".contains(c));
                // A key without `%` may occur in its own value: `clang` may expand to `clang -O1`.
                let is_recursive = first != '%' && self.active.contains(&&*entry.key);
                rest.strip_prefix(&entry.key)
                    .is_some_and(|after| !(is_recursive || (entry.is_whole_word && in_word(after))))
            };
            let candidates =
                self.table.entries.iter().filter(|entry| entry.key.as_bytes()[0] == rest.as_bytes()[0]);
            let length = if rest.starts_with("%%") {
                self.text.push('%');
                2
            } else if rest.starts_with("%if ") || rest.starts_with("%if\t") {
                self.append_conditional(rest)?
            } else if let Some(entry) = candidates.filter(applies).max_by_key(|entry| entry.key.len()) {
                if self.active.contains(&&*entry.key) {
                    return Err(format!("`{}` is defined in terms of itself", entry.key));
                }
                self.active.push(&entry.key);
                self.append_expanded(&entry.value)?;
                self.active.pop();
                entry.key.len()
            } else {
                self.text.push(first);
                first.len_utf8()
            };
            rest = &rest[length..];
        }
        Ok(())
    }

    /// Expands the `%if` that `text` begins with, and returns its length.
    fn append_conditional(&mut self, text: &str) -> Result<usize, String> {
        const FORM: &str = "the form is `%if CONDITION %{ TEXT %} %else %{ TEXT %}`";
        if text.matches("%if").count() + text.matches("%else").count() > MAX_NESTING_DEPTH {
            return Err(format!("`%if` and `%else` are used more than {MAX_NESTING_DEPTH} times"));
        }
        let conditional =
            Grammar::parse(Rule::whole_if, text).ok().and_then(|mut pairs| pairs.next()).ok_or(FORM)?;
        let mut parts = conditional.clone().into_inner().map(|part| part.as_str());
        let [test, then, otherwise] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        self.append_expanded(if condition::evaluate_condition(test, self.table.suite)? {
            then
        } else {
            otherwise
        })?;
        Ok(conditional.as_str().len())
    }
}

/// Replaces `%(line)`, `%(line+N)` and `%(line-N)`.
pub(super) fn substitute_line_numbers(text: &str, line: usize) -> String {
    let mut segments = text.split("%(line");
    let mut result = segments.next().unwrap_or_default().to_owned();
    for segment in segments {
        let number = segment.split_once(')').and_then(|(offset, rest)| {
            let offset = if offset.is_empty() { 0 } else { offset.replace(' ', "").parse().ok()? };
            Some(format!("{}{rest}", line.checked_add_signed(offset)?))
        });
        result += &number.unwrap_or_else(|| format!("%(line{segment}"));
    }
    result
}

/// Replaces the placeholders for the scratch directory. Calls `get_directory` only if `command` contains one.
pub(crate) fn substitute_scratch_directory<'a>(
    command: &str,
    get_directory: impl FnOnce() -> Result<&'a Path, String>,
) -> Result<String, String> {
    if !PathFormat::ALL.iter().any(|format| command.contains(&format.make_scratch_placeholder())) {
        return Ok(command.into());
    }
    let directory = get_directory()?;
    let fill = |command: String, format: PathFormat| {
        command.replace(&format.make_scratch_placeholder(), &format.format_path(directory))
    };
    Ok(PathFormat::ALL.into_iter().fold(command.into(), fill))
}

fn protect_path(path: &Path) -> String {
    let is_special = |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && !"/._-+,:=@".contains(c);
    let encode =
        |c: char| if is_special(c) { char::from_u32(PROTECTED_PLANE + u32::from(c)).unwrap_or(c) } else { c };
    path.to_string_lossy().chars().map(encode).collect()
}

fn decode_protected(c: char) -> Option<char> {
    u8::try_from(u32::from(c).checked_sub(PROTECTED_PLANE)?).ok().map(char::from)
}

pub(crate) fn unprotect_word(word: &str) -> String {
    word.chars().map(|c| decode_protected(c).unwrap_or(c)).collect()
}

/// Formats `command` as a user would type it, with backslashes before the special characters of paths.
pub(crate) fn format_command(command: &str) -> String {
    let mut shown = String::new();
    for c in command.chars() {
        match decode_protected(c) {
            Some(special) => shown.extend(['\\', special]),
            None => shown.push(c),
        }
    }
    shown
}
