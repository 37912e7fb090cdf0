//! The output formats of a module.

use std::path::Path;

use rewright_driver::{Input, Job, Output};

use crate::toolchain::bitcode;
use crate::{Context, Failure};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Text,
    Wasm,
    Bitcode,
}

impl Format {
    /// Chooses the format by the extension of `output`.
    pub fn from_extension(output: Option<&Path>) -> Format {
        match output.and_then(|path| path.extension()?.to_str()) {
            Some("wasm") => Format::Wasm,
            Some("bc") => Format::Bitcode,
            _ => Format::Text,
        }
    }

    /// Fails if the dialect of `input` does not have this binary format.
    pub fn check_dialect(
        self,
        input: Input,
        output: Option<&Path>,
        context: &Context,
    ) -> Result<(), Failure> {
        let (required_dialect, form) = match self {
            Format::Text => return Ok(()),
            Format::Wasm => ("wat", "a binary form"),
            Format::Bitcode => ("llvm", "bitcode"),
        };
        match context.shared.engine.module(input).map(|module| module.context().dialect().name()) {
            Ok(dialect) if dialect != required_dialect => Err(Failure::Usage(format!(
                "cannot write `{}`: the input's dialect is `{dialect}`, and only `{required_dialect}` has {form}",
                display_output_name(output)
            ))),
            _ => Ok(()),
        }
    }

    /// Writes `result` to `output`. For `Wasm`, the job has already encoded it.
    pub fn write_result(
        self,
        result: &Output,
        output: Option<&Path>,
        context: &mut Context,
    ) -> Result<(), Failure> {
        if self != Format::Bitcode {
            return context.write_output_with(output, |out| result.write_to(out));
        }
        let bitcode = bitcode::assemble(&result.to_vec().unwrap_or_default(), context).map_err(|reason| {
            Failure::Error(format!("cannot write `{}`: {reason}", display_output_name(output)))
        })?;
        context.write_output(output, &bitcode)
    }

    /// Writes `module` to `output` without running any pass.
    pub fn write_module(
        self,
        module: Input,
        output: Option<&Path>,
        context: &mut Context,
    ) -> Result<(), Failure> {
        let mut job = Job::new(module, Vec::new());
        job.output.binary = self == Format::Wasm;
        let result = context.shared.engine.run(&job);
        match result.diagnostics.iter().find(|diagnostic| diagnostic.is_error()) {
            Some(error) => Err(Failure::Error(format!(
                "cannot write `{}`: {}",
                display_output_name(output),
                error.message
            ))),
            None => self.write_result(&result, output, context),
        }
    }
}

fn display_output_name(output: Option<&Path>) -> impl std::fmt::Display {
    output.unwrap_or(Path::new("<stdout>")).display()
}
