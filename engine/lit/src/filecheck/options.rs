//! FileCheck's command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::CommandFactory;

#[derive(Clone, Debug, clap::Parser)]
#[command(args_override_self = true)]
pub struct Options {
    /// The file that contains the directives
    pub check_file: PathBuf,
    /// The file to check
    #[arg(long, value_name = "FILE", default_value = "-")]
    pub input_file: PathBuf,
    /// The prefixes of the directives to use [default: CHECK]
    #[arg(long, visible_alias = "check-prefixes", value_name = "PREFIX,...", value_delimiter = ',')]
    check_prefix: Vec<String>,
    /// The prefixes that hide the rest of their line [default: COM,RUN]
    #[arg(long, value_name = "PREFIX,...", value_delimiter = ',')]
    comment_prefixes: Vec<String>,
    /// Define a string variable, or with `#[FORMAT,]NAME=EXPRESSION` a numeric one
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    pub(super) defines: Vec<String>,
    /// Forbid a pattern everywhere outside the matches
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    pub(super) implicit_check_not: Vec<String>,
    /// Make each positive directive match a whole line
    #[arg(long)]
    pub(crate) match_full_lines: bool,
    /// Do not treat all runs of spaces and tabs as equal
    #[arg(long)]
    pub(super) strict_whitespace: bool,
    /// Match letters in either case
    #[arg(long)]
    pub(super) ignore_case: bool,
    /// Clear variables at each CHECK-LABEL, unless their names begin with `$`
    #[arg(long)]
    pub(super) enable_var_scope: bool,
    /// Accept an empty input
    #[arg(long)]
    pub(super) allow_empty: bool,
    /// Accept a prefix that has no directive, if another has one
    #[arg(long)]
    pub(crate) allow_unused_prefixes: bool,
    /// Let the matches of a group of CHECK-DAGs overlap
    #[arg(long)]
    pub(super) allow_deprecated_dag_overlap: bool,
    /// When to print the input with annotations [default: fail]
    #[arg(long, value_name = "WHEN")]
    dump_input: Vec<DumpInput>,
    /// Which input lines to print [default: error, or all with --dump-input=always]
    #[arg(long, value_name = "LINES")]
    dump_input_filter: Vec<DumpFilter>,
    /// How many lines to print around those [default: 5]
    #[arg(long, value_name = "N")]
    dump_input_context: Vec<usize>,
    /// Also show the matches
    #[arg(short)]
    verbose: bool,
    /// Also show the matches, and the searches of CHECK-NOT
    #[arg(long = "vv")]
    pub(super) very_verbose: bool,
    /// Use colour even when not printing to a terminal
    #[arg(long)]
    pub color: bool,
}

/// If the option is repeated, the variant that is declared first takes precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(super) enum DumpInput {
    Always,
    Fail,
    Never,
}

/// If the option is repeated, the variant that is declared first takes precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub(super) enum DumpFilter {
    All,
    AnnotationFull,
    Annotation,
    Error,
}

impl Options {
    /// Converts LLVM-style `args` for clap: `-option` becomes `--option`, and `--flag=BOOL` adds or removes
    /// `--flag`.
    pub fn normalize_arguments(args: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
        let command = Options::command();
        let find = |name: &str| {
            let has_name =
                |arg: &&clap::Arg| arg.get_long_and_visible_aliases().is_some_and(|all| all.contains(&name));
            command.get_arguments().find(has_name)
        };
        let mut normalized: Vec<OsString> = Vec::new();
        let mut args = args.into_iter();
        while let Some(arg) = args.next() {
            let dashed = arg.to_str().and_then(|text| text.strip_prefix("--").or(text.strip_prefix('-')));
            let body = dashed.unwrap_or_default();
            let (name, value) =
                body.split_once('=').map_or((body, None), |(name, value)| (name, Some(value)));
            let long = OsString::from(format!("--{name}"));
            match (find(name).map(|option| option.get_action().takes_values()), value) {
                (Some(true), None) => normalized.extend([long].into_iter().chain(args.next())),
                (Some(false), None | Some("" | "1" | "true" | "True" | "TRUE")) => normalized.push(long),
                (Some(false), Some("0" | "false" | "False" | "FALSE")) => {
                    normalized.retain(|old| *old != long)
                }
                (Some(_), Some(_)) => normalized.push(format!("--{body}").into()),
                (None, _) if name == "help" => normalized.push(long),
                (None, _) if name == "v" || name.starts_with('D') => {
                    normalized.push(format!("-{body}").into())
                }
                (None, _) => normalized.push(arg),
            }
        }
        normalized
    }

    pub(crate) fn prefixes(&self) -> Vec<&str> {
        apply_default(&self.check_prefix, &["CHECK"])
    }

    pub(crate) fn comment_prefixes(&self) -> Vec<&str> {
        apply_default(&self.comment_prefixes, &["COM", "RUN"])
    }

    pub(super) fn validate_prefixes(&self) -> Result<(), String> {
        let all = [self.prefixes(), self.comment_prefixes()].concat();
        for (index, prefix) in all.iter().enumerate() {
            if prefix.is_empty() || !prefix.bytes().all(super::scan::is_word_byte) {
                return Err(format!("the prefix `{prefix}` must be made of letters, digits, `-` and `_`"));
            }
            if all[..index].contains(prefix) {
                return Err(format!(
                    "the prefix `{prefix}` is given twice among the check and comment prefixes"
                ));
            }
        }
        Ok(())
    }

    /// Whether the command line alone specifies a check, so that the check file needs no directive.
    pub(crate) fn needs_no_directive(&self) -> bool {
        self.check_prefix.is_empty() && !self.implicit_check_not.is_empty()
    }

    /// Whether leading and trailing whitespace is part of a pattern.
    pub(crate) fn preserves_outer_whitespace(&self) -> bool {
        self.strict_whitespace && self.match_full_lines
    }

    pub(super) fn is_verbose(&self) -> bool {
        self.verbose || self.very_verbose
    }

    pub(super) fn dump_input(&self) -> DumpInput {
        self.dump_input.iter().copied().min().unwrap_or(DumpInput::Fail)
    }

    pub(super) fn dump_filter(&self) -> DumpFilter {
        let default =
            if self.dump_input() == DumpInput::Always { DumpFilter::All } else { DumpFilter::Error };
        self.dump_input_filter.iter().copied().min().unwrap_or(default)
    }

    pub(super) fn dump_context(&self) -> usize {
        self.dump_input_context.iter().copied().max().unwrap_or(5)
    }
}

fn apply_default<'a>(given: &'a [String], default: &[&'a str]) -> Vec<&'a str> {
    if given.is_empty() { default.to_vec() } else { given.iter().map(String::as_str).collect() }
}
