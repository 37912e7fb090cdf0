//! Shared by the commands that interpret programs: loading a module, resource limits, and reporting runtime
//! errors.

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

use rewright_base::Source;
use rewright_base::text::get_line_number;
use rewright_driver::Input;
use rewright_interp::{Limits, Location, RuntimeError};
use rewright_ir::{Const, Diagnostic, Module, Severity, Sym};

use crate::pipeline::{LoadedJob, load_input, report_capped};
use crate::{Context, Failure, Status, source_map};

/// The maximum number of lines in a backtrace. Those in the middle are omitted.
const MAX_BACKTRACE_FRAMES: usize = 16;

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// Maximum number of instructions in one run [default: no limit for `run`, 100000000 for `verify`]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_steps: Option<u64>,
    /// Maximum memory that a program may allocate [default: 1G for `run`, 256M for `verify`]
    #[arg(long, value_name = "BYTES", value_parser = parse_size)]
    max_memory: Option<u64>,
    /// The size of the program's stack [default: 8M]
    #[arg(long, value_name = "BYTES", value_parser = parse_size)]
    max_stack: Option<u64>,
}

impl LimitArgs {
    pub fn with_defaults(&self, default: Limits) -> Limits {
        Limits {
            steps: self.max_steps.unwrap_or(default.steps),
            memory: self.max_memory.unwrap_or(default.memory),
            stack: self.max_stack.unwrap_or(default.stack),
        }
    }
}

/// Parses a number of bytes with an optional unit, such as `K`, `MB` or `GiB`.
fn parse_size(text: &str) -> Result<u64, &'static str> {
    const MAX_SIZE_BYTES: u64 = 1 << 40;
    const SYNTAX_HINT: &str = "write a size of up to 1024G, such as 65536, 64K or 8M";
    let (number, unit) =
        text.split_at(text.find(|character: char| !character.is_ascii_digit()).unwrap_or(text.len()));
    let unit: u64 = match unit.to_ascii_uppercase().trim_end_matches("IB").trim_end_matches('B') {
        "" => 1,
        "K" => 1 << 10,
        "M" => 1 << 20,
        "G" => 1 << 30,
        _ => return Err(SYNTAX_HINT),
    };
    let bytes = number.parse::<u64>().ok().and_then(|number| number.checked_mul(unit));
    bytes.filter(|&bytes| bytes <= MAX_SIZE_BYTES).ok_or(SYNTAX_HINT)
}

/// A module to interpret, with its name in diagnostics.
pub struct Program {
    pub name: Arc<str>,
    pub module: Arc<dyn Module>,
}

impl Program {
    /// Reads and verifies a file.
    pub fn load(path: &Path, context: &mut Context) -> Result<Program, Failure> {
        let shared = context.shared.clone();
        let (input, name, text) = load_input(&shared.engine, path, context)?;
        Program::verify_input(input, name, &text, context)
    }

    /// Verifies the input of the job in `loaded`.
    pub fn from_job(loaded: &LoadedJob, context: &mut Context) -> Result<Program, Failure> {
        Program::verify_input(loaded.job.input, loaded.name.clone(), &loaded.text, context)
    }

    fn verify_input(
        input: Input,
        name: Arc<str>,
        text: &[u8],
        context: &mut Context,
    ) -> Result<Program, Failure> {
        let errors: Vec<_> =
            context.shared.engine.check(input, 0).into_iter().filter(Diagnostic::is_error).collect();
        report_capped(context, &errors, &[Source { name: &name, text }]);
        match context.shared.engine.module(input) {
            Ok(module) if errors.is_empty() => Ok(Program { name, module }),
            _ => Err(Failure::Reported(Status::Finding)),
        }
    }

    /// Formats the function `name` in the syntax of the program's dialect.
    pub fn format_function_name(&self, name: Sym) -> String {
        self.module.context().dialect().format_constant(Const::global(name))
    }

    pub fn report_diagnostic(&self, diagnostic: Diagnostic, context: &mut Context) {
        let source = Source { name: &self.name, text: self.module.text() };
        source_map::report_diagnostics(
            &[&diagnostic.located(&self.name, 0)],
            (&self.name, &*self.module),
            &[source],
            context,
        );
    }

    /// Reports a runtime error with its backtrace. `here` labels the innermost frame.
    pub fn report_runtime_error(
        &self,
        headline: String,
        here: &str,
        fault: &RuntimeError,
        context: &mut Context,
    ) {
        let mut error = Diagnostic::new(Severity::Error, headline);
        let innermost = fault.backtrace.first();
        if let Some(innermost) = innermost {
            let note = fault.notes.iter().find(|(location, _)| location == innermost);
            error = error.label(innermost.span, note.map_or(here, |(_, note)| note));
        }
        for (location, note) in fault.notes.iter().filter(|(location, _)| Some(location) != innermost) {
            error = error.label(location.span, note);
        }
        self.report_diagnostic(error, context);
        if fault.backtrace.len() > 1 {
            context.write_stderr(&self.format_backtrace(&fault.backtrace));
        }
    }

    fn format_backtrace(&self, frames: &[Location]) -> String {
        let groups: Vec<_> = frames.chunk_by(|a, b| a == b).collect();
        let omitted = MAX_BACKTRACE_FRAMES / 2..groups.len().saturating_sub(MAX_BACKTRACE_FRAMES / 2);
        let mut text = String::from("  backtrace:\n");
        for (index, group) in groups.iter().enumerate() {
            if !omitted.contains(&index) {
                let line = get_line_number(self.module.text(), group[0].span.start as usize);
                let function = self.format_function_name(group[0].function);
                let times = if group.len() > 1 { format!(" ({} times)", group.len()) } else { String::new() };
                let _ = writeln!(text, "    {function} at {}:{line}{times}", self.name);
            } else if index == omitted.start {
                let calls: usize = groups[omitted.clone()].iter().map(|group| group.len()).sum();
                let _ = writeln!(text, "    ({calls} more calls)");
            }
        }
        text
    }
}
