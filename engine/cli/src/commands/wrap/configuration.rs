//! Everything that determines what the passes do to a module.

use std::env;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use rewright_driver::{Job, Pass};

use crate::commands::filter::{WorkArgs, hash_rule_texts};
use crate::pipeline::get_search_path;
use crate::toolchain::{Tool, compute_digest, plugin};
use crate::{Context, Failure};

#[derive(Hash)]
pub(super) struct Configuration {
    pub at: ExtensionPoint,
    /// The options that `wrap` and `filter` share, with absolute paths.
    pub arguments: Vec<String>,
    /// `REWRIGHT_PATH` with absolute paths, unless it is empty.
    pub search_path: Option<String>,
    /// The absolute paths of the rule files on disk, including imported ones.
    pub rule_files: Vec<PathBuf>,
    /// The result of [`hash_rule_texts`].
    text_digest: String,
    /// The digest of each source's text in load order, which changes if two files swap contents.
    source_digests: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, ValueEnum)]
pub(super) enum ExtensionPoint {
    /// Before LLVM's passes
    Start,
    /// After inlining and simplification, before vectorisation
    Middle,
    /// After the optimiser
    End,
    /// In link-time optimisation
    Lto,
}

impl Configuration {
    /// Loads and checks the passes, so that a mistake is reported before any compiler starts.
    pub fn load(at: ExtensionPoint, work: &WorkArgs, context: &mut Context) -> Result<Self, Failure> {
        let passes = work.passes.load_passes(context)?;
        let mut job = Job::new(context.shared.engine.input("<nothing>", ""), passes);
        job.options = work.passes.options.clone();
        job.check_options().map_err(|error| context.report_usage_error(&error, &[]))?;
        job.passes.iter().try_for_each(reject_other_dialects)?;

        let directories = get_search_path(context).into_iter().map(|directory| context.cwd.join(directory));
        let search_path = env::join_paths(directories)
            .map_err(|error| Failure::Error(format!("cannot make REWRIGHT_PATH absolute: {error}")))?;
        Ok(Configuration {
            at,
            arguments: work.to_arguments(context)?,
            search_path: Some(search_path.to_string_lossy().into_owned()).filter(|path| !path.is_empty()),
            rule_files: list_rule_files(&job.passes, &context.cwd),
            text_digest: hash_rule_texts(&job.passes),
            source_digests: job
                .passes
                .iter()
                .flat_map(Pass::sources)
                .map(|(_, text)| compute_digest(text))
                .collect(),
        })
    }

    /// Returns the path of a plugin that adds these passes to the pipeline of `tool`.
    pub fn install_plugin(&self, tool: &Tool, context: &Context) -> Result<PathBuf, Failure> {
        let mut arguments = self.arguments.clone();
        arguments.push(format!("--rules-digest={}", self.text_digest));
        arguments.extend(self.search_path.iter().map(|path| format!("--search-path={path}")));
        let settings =
            plugin::Settings { extension_point: self.at.to_name(), arguments, key: compute_digest(self) };
        plugin::install_for_tool(tool, Some(&settings), context)
    }
}

impl ExtensionPoint {
    pub fn to_name(self) -> String {
        self.to_possible_value().expect("no variant is skipped").get_name().into()
    }
}

fn reject_other_dialects(pass: &Pass) -> Result<(), Failure> {
    match pass.checked().program.dialect.map(|dialect| dialect.name()) {
        None | Some("llvm") => Ok(()),
        Some(other) => Err(Failure::Usage(format!(
            "`{}` is a pass for `{other}`, and a compiler runs only passes for `llvm`",
            pass.name()
        ))),
    }
}

fn list_rule_files(passes: &[Pass], cwd: &Path) -> Vec<PathBuf> {
    let names = passes.iter().flat_map(Pass::sources).map(|(name, _)| name);
    let mut files: Vec<PathBuf> = names
        .filter(|name| Pass::shipped_path(name).is_none())
        .map(|name| cwd.join(name).components().collect())
        .collect();
    files.sort();
    files.dedup();
    files
}
