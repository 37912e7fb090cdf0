//! `FileCheck` in a RUN line.

use std::fs;
use std::path::PathBuf;

use clap::Parser;

use super::streams::Streams;
use super::{CommandResult, ExitState, Mode, Shell};
use crate::filecheck::{Options, echo};

pub(crate) struct CheckCall {
    pub options: Options,
    /// The canonical path of the check file.
    pub path: PathBuf,
    pub checks: Vec<u8>,
    /// The input, if the invocation was recorded instead of executed.
    pub recorded_input: Option<Vec<u8>>,
}

impl Shell<'_> {
    pub(super) fn run_filecheck(&mut self, args: &[String], streams: &mut Streams) -> CommandResult {
        let mut args = args.to_vec();
        let words =
            ["FileCheck".into()].into_iter().chain(Options::normalize_arguments(args.iter().map(Into::into)));
        // FileCheck itself reports bad arguments and missing files.
        if let Ok(options) = Options::try_parse_from(words)
            && let Ok(checks) = self.read_file(&options.check_file)
            && let Ok(mut input) = self.read_operand(&options.input_file.to_string_lossy(), streams)
        {
            if !self.keeps_echoes
                && let Some(cleaned) = echo::strip_echoes(&checks, &input, &options)
            {
                args.push("--input-file=-".into());
                streams.stdin.clone_from(&cleaned);
                input = cleaned;
            }
            let path = fs::canonicalize(self.cwd.join(&options.check_file)).unwrap_or_default();
            let is_own = fs::canonicalize(&self.test.path).is_ok_and(|test| test == path);
            let records =
                self.mode == Mode::Recording && is_own && !self.wrappers.has_not && !input.is_empty();
            self.trace.checks.push(CheckCall {
                options,
                path,
                checks,
                recorded_input: records.then_some(input),
            });
            if records {
                return Ok(ExitState::SUCCESS);
            }
        }
        match &self.runner.settings.filecheck {
            Some(program) => self.spawn_program(program, &args, streams),
            None => self.run_rewright(&[vec!["filecheck".into()], args].concat(), streams),
        }
    }
}
