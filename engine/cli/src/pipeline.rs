//! Shared by the commands that run passes: `-p`, `-D`, the limits, and loading a job.

use std::io;
use std::path::{Path, PathBuf};

use rewright_base::Source;
use rewright_driver::{Engine, Files, Job, Limits, Output, Pass};
use rewright_ir::{Bytes, Diagnostic, Severity};

use crate::toolchain::bitcode;
use crate::{Context, Failure, Input, Status, source_map};

#[derive(clap::Args)]
pub struct PassArgs {
    /// Passes to run in order, separated by commas: shipped names, or paths of `.rules` files
    #[arg(short, long = "passes", alias = "pass", value_name = "PASS")]
    pub passes: Vec<String>,
    /// Set an option of the passes
    #[arg(short = 'D', long = "define", value_name = "OPTION=VALUE", value_parser = parse_definition)]
    pub options: Vec<(String, String)>,
    /// Threads to use [default: one for each core]
    #[arg(short = 'j', long = "jobs", value_name = "N", default_value_t = 0, hide_default_value = true)]
    pub threads: usize,
    /// Maximum number of results, list elements and edits in one stage on one function
    #[arg(long, value_name = "N", default_value_t = Limits::default().facts, help_heading = "Limits")]
    max_facts: usize,
    /// Maximum number of rounds of a `repeat`, beyond one for each instruction of the function
    #[arg(long, value_name = "N", default_value_t = Limits::default().rounds, help_heading = "Limits")]
    max_rounds: usize,
    /// Maximum number of instructions that one pass may add to one function
    #[arg(long, value_name = "N", default_value_t = Limits::default().growth, help_heading = "Limits")]
    max_growth: usize,
}

fn parse_definition(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as OPTION=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// Splits each of `lists` at its commas, except those in the name of an existing file or directory.
pub fn split_pass_names(lists: &[String], cwd: &Path) -> Vec<String> {
    let is_one_path = |joined: &str| {
        let through_last_comma =
            joined.rfind(',').and_then(|comma| Some(&joined[..comma + joined[comma..].find('/')?]));
        cwd.join(joined).is_file() || through_last_comma.is_some_and(|directory| cwd.join(directory).is_dir())
    };
    let mut names = Vec::new();
    for list in lists {
        let parts: Vec<&str> = list.split(',').collect();
        let mut rest = &parts[..];
        while !rest.is_empty() {
            let count =
                (2..=rest.len()).rev().find(|&count| is_one_path(&rest[..count].join(","))).unwrap_or(1);
            names.push(rest[..count].join(","));
            rest = &rest[count..];
        }
    }
    names
}

/// The directories that `REWRIGHT_PATH` lists.
pub fn get_search_path(context: &Context) -> Vec<PathBuf> {
    let directories = context.get_variable("REWRIGHT_PATH").unwrap_or_default();
    std::env::split_paths(&directories).filter(|directory| !directory.as_os_str().is_empty()).collect()
}

/// A job, with the texts that its diagnostics refer to.
pub struct LoadedJob {
    pub job: Job,
    pub name: std::sync::Arc<str>,
    /// For a binary input, its text form.
    pub text: Bytes,
}

impl PassArgs {
    pub fn load_job(&self, input: &Path, context: &mut Context) -> Result<LoadedJob, Failure> {
        let passes = self.load_passes(context)?;
        let input = context.read_input(input)?;
        self.create_job(passes, input, context)
    }

    /// Loads the passes, or reports the errors of the first invalid one and fails.
    pub fn load_passes(&self, context: &mut Context) -> Result<Vec<Pass>, Failure> {
        let shared = context.shared.clone();
        let mut passes = Vec::new();
        for name in &split_pass_names(&self.passes, &context.cwd) {
            passes.push(
                shared.engine.pass(name, context).map_err(|error| context.report_usage_error(&error, &[]))?,
            );
        }
        if let Some(invalid) = passes.iter().find(|pass| pass.diagnostics().iter().any(Diagnostic::is_error))
        {
            report_capped(context, invalid.diagnostics(), &collect_sources(std::slice::from_ref(invalid)));
            return Err(Failure::Reported(Status::Finding));
        }
        Ok(passes)
    }

    pub fn create_job(
        &self,
        passes: Vec<Pass>,
        input: Input,
        context: &mut Context,
    ) -> Result<LoadedJob, Failure> {
        let shared = context.shared.clone();
        let (input, name, text) = register_input(&shared.engine, input, context)?;
        let mut job = Job::new(input, passes);
        job.options = self.options.clone();
        job.threads = self.threads;
        job.limits = Limits {
            facts: self.max_facts,
            rounds: self.max_rounds,
            growth: self.max_growth,
            deadline: None,
        };
        shared.test_hooks.restrict_limits(&mut job.limits);
        job.check_options().map_err(|error| context.report_usage_error(&error, &[]))?;
        Ok(LoadedJob { job, name, text })
    }

    /// Returns these options as arguments that do not depend on the working directory.
    pub fn to_arguments(&self, cwd: &Path) -> Vec<String> {
        let passes = split_pass_names(&self.passes, cwd).into_iter().map(|name| {
            let is_path = name.ends_with(".rules") || name.contains('/') && cwd.join(&name).is_file();
            let path: PathBuf = cwd.join(&name).components().collect();
            format!("--passes={}", if is_path { path.to_string_lossy() } else { name.into() })
        });
        let options = self.options.iter().map(|(name, value)| format!("--define={name}={value}"));
        let default = Limits::default();
        let numbers = [
            ("jobs", self.threads, 1),
            ("max-facts", self.max_facts, default.facts),
            ("max-rounds", self.max_rounds, default.rounds),
            ("max-growth", self.max_growth, default.growth),
        ];
        let overridden = numbers.into_iter().filter(|(_, given, default)| given != default);
        passes.chain(options).chain(overridden.map(|(flag, given, _)| format!("--{flag}={given}"))).collect()
    }
}

/// Reads the module at `path` and registers it with `engine`. Returns the input with its name and text.
pub fn load_input(
    engine: &Engine,
    path: &Path,
    context: &mut Context,
) -> Result<(rewright_driver::Input, std::sync::Arc<str>, Bytes), Failure> {
    register_input(engine, context.read_input(path)?, context)
}

fn register_input(
    engine: &Engine,
    mut read: Input,
    context: &Context,
) -> Result<(rewright_driver::Input, std::sync::Arc<str>, Bytes), Failure> {
    if rewright_ir::llvm::is_bitcode(&read.bytes) {
        read.bytes = bitcode::disassemble(&read.bytes, context)
            .map_err(|reason| Failure::Error(format!("cannot read `{}`: {reason}", read.name)))?;
    }
    let bytes = Bytes::from(read.bytes);
    let input = engine.input_in(&context.cwd, &read.name, bytes.clone());
    Ok((input, read.name, engine.module(input).map_or(bytes, |module| module.text().clone())))
}

pub fn collect_sources(passes: &[Pass]) -> Vec<Source<'_>> {
    passes.iter().flat_map(Pass::sources).map(|(name, text)| Source { name, text: text.as_bytes() }).collect()
}

/// The maximum number of errors that are printed. Further ones are only counted.
const MAX_REPORTED_ERRORS: usize = 20;

pub fn report_capped<'d>(
    context: &mut Context,
    diagnostics: impl IntoIterator<Item = &'d Diagnostic>,
    sources: &[Source],
) {
    limit_errors(context, diagnostics, |shown, context| {
        context.report_diagnostics(shown.iter().copied(), sources)
    });
}

fn limit_errors<'d>(
    context: &mut Context,
    diagnostics: impl IntoIterator<Item = &'d Diagnostic>,
    show: impl FnOnce(&[&Diagnostic], &mut Context),
) {
    let mut errors = 0;
    let shown = diagnostics.into_iter().filter(|diagnostic| {
        errors += usize::from(diagnostic.is_error());
        errors <= MAX_REPORTED_ERRORS
    });
    show(&shown.collect::<Vec<_>>(), context);
    if errors > MAX_REPORTED_ERRORS {
        context.print_message(Severity::Error, &format!("and {} more", errors - MAX_REPORTED_ERRORS));
    }
}

impl LoadedJob {
    pub fn collect_sources(&self) -> Vec<Source<'_>> {
        let mut sources = collect_sources(&self.job.passes);
        sources.push(Source { name: &self.name, text: &self.text });
        sources
    }

    /// Prints the errors and warnings of `output`, and its remarks if `remarks` is set.
    pub fn report_output(&self, output: &Output, remarks: bool, context: &mut Context) {
        context.shared.test_hooks.record_coverage(&self.job, output, &context.cwd);
        let selected =
            output.diagnostics.iter().filter(|diagnostic| remarks || diagnostic.severity != Severity::Remark);
        let sources = self.collect_sources();
        limit_errors(context, selected, |shown, context| {
            match context.shared.engine.module(self.job.input) {
                Ok(module) => {
                    source_map::report_diagnostics(shown, (&self.name, &*module), &sources, context)
                }
                Err(_) => context.report_diagnostics(shown.iter().copied(), &sources),
            }
        });
    }
}

impl Files for Context<'_> {
    fn folder(&self) -> &Path {
        &self.cwd
    }

    fn search_path(&self) -> Vec<PathBuf> {
        get_search_path(self)
    }

    fn instead_of_shipped(&mut self, path: &str) -> Option<Vec<u8>> {
        let mutant = self.shared.test_hooks.find_mutant(rewright_passes::get_text(path)?.as_bytes())?;
        self.files_read.push(mutant.path.clone());
        Some(mutant.text.clone())
    }

    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let resolved = self.cwd.join(path);
        let bytes = crate::input::read_file(&resolved);
        self.files_read.push(resolved);
        if let Some(mutant) = bytes.as_ref().ok().and_then(|bytes| self.shared.test_hooks.find_mutant(bytes))
        {
            self.files_read.push(mutant.path.clone());
            return Ok(mutant.text.clone());
        }
        bytes
    }
}
