//! The command line of rustc.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use rewright_lit::describe_io_error;

use crate::Failure;

/// With one of these `-Z` options, rustc stops before code generation or resumes after it.
const EARLY_EXIT_OPTIONS: [&str; 7] =
    ["help", "link-only", "ls", "no-analysis", "no-codegen", "parse-crate-root-only", "unpretty"];

pub(in crate::commands::wrap) struct Options {
    /// The arguments, with response files expanded.
    words: Vec<String>,
    pub has_response_file: bool,
}

impl Options {
    /// Takes each `@FILE` as an ordinary argument.
    pub fn new(args: &[OsString]) -> Options {
        let words = args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
        Options { words, has_response_file: false }
    }

    /// Expands response files as rustc does: `@FILE` has one argument on each line, `@shell:FILE` has shell
    /// quoting if `-Zshell-argfiles` precedes it, and neither nests.
    pub fn expand(args: &[OsString], cwd: &Path) -> Result<Options, Failure> {
        let read_file = |name: &str| {
            fs::read_to_string(cwd.join(name)).map_err(|error| {
                Failure::Error(format!(
                    "cannot read the response file `{name}`: {}",
                    describe_io_error(&error)
                ))
            })
        };
        let mut options = Options::new(&[]);
        for arg in args {
            let word = arg.to_str().ok_or_else(|| {
                Failure::Error(format!("the argument `{}` is not UTF-8, which rustc requires", arg.display()))
            })?;
            let Some(name) = word.strip_prefix('@') else {
                options.words.push(word.into());
                continue;
            };
            options.has_response_file = true;
            match name.strip_prefix("shell:") {
                Some(name) if options.find_unstable_option("shell-argfiles").is_some() => {
                    options.words.extend(shlex::split(&read_file(name)?).ok_or_else(|| {
                        Failure::Error(format!("the response file `{name}` has invalid shell quoting"))
                    })?);
                }
                _ => options.words.extend(read_file(name)?.lines().map(String::from)),
            }
        }
        Ok(options)
    }

    /// The arguments without `-C incremental`, under which rustc would reuse objects and skip their findings.
    pub fn to_nonincremental_arguments(&self) -> Vec<String> {
        let mut kept: Vec<String> = Vec::new();
        for word in &self.words {
            let is_value = word.starts_with("incremental=")
                && kept.pop_if(|flag| *flag == "-C" || *flag == "--codegen").is_some();
            if !is_value && !word.starts_with("-Cincremental=") && !word.starts_with("--codegen=incremental=")
            {
                kept.push(word.clone());
            }
        }
        kept
    }

    /// Each value of `flag`, whether it is joined to the flag or follows it.
    pub fn find_values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.find_indexed_values(flag).map(|(_, value)| value)
    }

    fn find_indexed_values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
        self.words.iter().enumerate().filter_map(move |(index, word)| {
            let value = match word.strip_prefix(flag)? {
                "" => self.words.get(index + 1)?,
                joined if flag.starts_with("--") => joined.strip_prefix('=')?,
                joined => joined,
            };
            Some((index, value))
        })
    }

    /// The index and value of the last `NAME[=VALUE]` that is given to one of `flags`.
    fn find_setting(&self, flags: &[&'static str], name: &str) -> Option<(usize, &str)> {
        let settings = flags.iter().flat_map(|flag| self.find_indexed_values(flag));
        let matches = settings.filter_map(|(index, setting)| {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            (key.replace('_', "-") == name).then_some((index, value))
        });
        matches.max()
    }

    /// The last value of a `-C` option; empty if it is given without one.
    pub fn find_codegen_option(&self, name: &str) -> Option<&str> {
        self.find_setting(&["-C", "--codegen"], name).map(|(_, value)| value)
    }

    /// The last value of a `-Z` option; empty if it is given without one.
    pub fn find_unstable_option(&self, name: &str) -> Option<&str> {
        self.find_setting(&["-Z"], name).map(|(_, value)| value)
    }

    /// Whether the `-C` option `name` is given and not set to false.
    pub fn is_enabled(&self, name: &str) -> bool {
        self.find_codegen_option(name).is_some_and(is_true)
    }

    /// Of `-O` and `-C opt-level`, the later one counts.
    pub fn is_optimised(&self) -> bool {
        let shorthand = self.words.iter().rposition(|word| word == "-O").map(|index| (index, "3"));
        let level = self.find_setting(&["-C", "--codegen"], "opt-level").max(shorthand);
        level.is_some_and(|(_, level)| level != "0")
    }

    pub fn list_crate_types(&self) -> impl Iterator<Item = &str> {
        self.find_values("--crate-type").flat_map(|list| list.split(','))
    }

    /// Whether rustc only prints information, and compiles nothing.
    fn is_query(&self) -> bool {
        const QUERY_FLAGS: [&str; 6] = ["-V", "-vV", "-Vv", "--version", "-h", "--help"];
        let needs_link =
            |request: &str| request.starts_with("link-args") || request.starts_with("native-static-libs");
        self.words.is_empty()
            || self.words.iter().any(|word| QUERY_FLAGS.contains(&word.as_str()))
            || self.find_values("--print").any(|request| !needs_link(request))
            || self.find_values("--explain").next().is_some()
            || ["-C", "-W", "-A", "-D", "-F"]
                .iter()
                .any(|flag| self.find_values(flag).any(|value| value == "help"))
            || self.find_codegen_option("passes") == Some("list")
    }

    /// Whether rustc hands any module to a code generator.
    pub fn generates_code(&self) -> bool {
        let mut outputs = self.list_outputs().peekable();
        let has_code_output = outputs.peek().is_none()
            || outputs.any(|(kind, _)| !["metadata", "dep-info", "mir"].contains(&kind));
        let exits_early =
            EARLY_EXIT_OPTIONS.iter().any(|name| self.find_unstable_option(name).is_some_and(is_true));
        has_code_output && !exits_early && !self.is_query()
    }

    /// Each kind that `--emit` names, with the path that is given for it.
    fn list_outputs(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let kinds = self.find_values("--emit").flat_map(|list| list.split(','));
        kinds.map(|kind| kind.split_once('=').map_or((kind, None), |(kind, path)| (kind, Some(path))))
    }

    /// Where `--emit=dep-info` writes, if that is a file.
    pub fn find_depfile(&self, cwd: &Path) -> Option<PathBuf> {
        let (_, path) =
            self.list_outputs().filter(|(kind, _)| *kind == "dep-info" && !self.is_query()).last()?;
        let extra = self.find_codegen_option("extra-filename").unwrap_or_default();
        let file = match (path, self.find_values("-o").last().map(Path::new)) {
            (Some(path), _) => path.into(),
            (None, Some(output)) if self.list_outputs().filter(|(_, path)| path.is_none()).count() == 1 => {
                output.into()
            }
            (None, Some(output)) => {
                output.with_file_name(format!("{}{extra}.d", output.file_stem()?.display()))
            }
            (None, None) => {
                let source = self.words.iter().map(Path::new).find(|word| {
                    word.extension().is_some_and(|extension| extension == "rs") && cwd.join(word).is_file()
                });
                let stem = source.and_then(|source| source.file_stem()?.to_str());
                let name = self.find_values("--crate-name").last().or(stem).unwrap_or("rust_out");
                Path::new(self.find_values("--out-dir").last().unwrap_or_default())
                    .join(format!("{name}{extra}.d"))
            }
        };
        let is_stream = ["-", "/dev/stdout", "/dev/stderr"].iter().any(|stream| file == Path::new(stream))
            || file.starts_with("/dev/fd")
            || cwd.join(&file).metadata().is_ok_and(|metadata| !metadata.is_file());
        (!is_stream).then_some(file)
    }
}

fn is_true(value: &str) -> bool {
    !["n", "no", "off", "false"].contains(&value)
}
