//! Runs a whole `wat` or `mir` program, or one of its functions.

use rewright_ir::{Module, Sym, Type};

use super::code::TagId;
use super::console::Console;
use super::environment::{Completion, Stop};
use super::image::Image;
use super::instance;
use super::machine::Machine;
use super::process::Process;
use super::values::{format_values, parse_arguments};
use crate::{Error, Io, Location, RunOptions, RunResult, RuntimeError, Termination};

pub(crate) fn run_wat(module: &dyn Module, options: &RunOptions, io: Io) -> Result<RunResult, Error> {
    let mut store = match instance::load_store(module, options.limits.memory) {
        Ok(store) => store,
        Err(stop) => return make_stopped_result(*stop, Vec::new(), 0),
    };
    let instance = &store.instances[0];
    let has_start = options.entry.is_none() && instance.find_function("_start").is_some();
    let name = options.entry.as_deref().unwrap_or(if has_start { "_start" } else { "main" });
    let entry = instance.find_function(name).ok_or_else(|| make_missing_function_error(name))?;
    let ty = store.functions[entry as usize].ty;
    let arguments = parse_arguments(name, ty, &options.args)?;

    let mut machine = Machine::new(options.limits.memory);
    let (end, backtrace) =
        store.start_and_invoke(&mut machine, &mut Console(io), entry, &arguments, options.limits.steps);
    make_run_result(end, backtrace, machine.steps, options, ty, |tag, values| {
        store.format_exception(tag, values)
    })
}

pub(crate) fn run_mir(module: &dyn Module, options: &RunOptions, io: Io) -> Result<RunResult, Error> {
    // Clang renames `main` according to its parameters.
    let defined = |name: &&str| module.bodies().iter().any(|body| body.name.as_str() == *name);
    let main =
        ["__original_main", "__main_void", "__main_argc_argv"].into_iter().find(defined).unwrap_or("main");
    let name = options.entry.as_deref().map_or(main, |name| name.strip_prefix('@').unwrap_or(name));
    let loaded = Image::new(module, options.limits).and_then(|mut image| {
        let entry = image.get_id(Sym::new(name));
        let mut process = Process::new(image, Console(io));
        Ok((process.get_code(entry)?, process))
    });
    let (code, mut process) = match loaded {
        Ok((code, process)) => (code.ok_or_else(|| make_missing_function_error(name))?, process),
        Err(stop) => return make_stopped_result(*stop, Vec::new(), 0),
    };
    let arguments =
        parse_arguments(if options.entry.is_none() { "main" } else { name }, code.ty, &options.args)?;
    let mut machine = Machine::new(options.limits.memory);
    let end = machine.run(&mut process, code.clone(), &arguments, options.limits.steps);
    make_run_result(end, machine.get_backtrace(), machine.steps, options, code.ty, |tag, _| {
        process.image.symbols[tag as usize].to_string()
    })
}

fn make_run_result(
    end: Completion,
    backtrace: Vec<Location>,
    steps: u64,
    options: &RunOptions,
    ty: Type,
    show_exception: impl FnOnce(TagId, &[u64]) -> String,
) -> Result<RunResult, Error> {
    let is_main = options.entry.as_deref().is_none_or(|entry| entry == "main");
    let termination = match (end, ty.signature().1) {
        (Completion::Returned(values), [] | [Type::I32]) if is_main => {
            Termination::Exited(values.first().map_or(0, |&status| status as i32))
        }
        (Completion::Returned(values), results) => Termination::Returned(format_values(results, &values)),
        (Completion::Threw(exception), _) => {
            let shown = exception
                .tag
                .map_or_else(String::new, |tag| format!(" {}", show_exception(tag, &exception.values)));
            return make_stopped_result(
                Stop::Abort(format!("the exception{shown} was not caught")),
                backtrace,
                steps,
            );
        }
        (Completion::Stopped(stop), _) => return make_stopped_result(stop, backtrace, steps),
    };
    Ok(RunResult { termination, leaks: Vec::new(), steps })
}

fn make_stopped_result(stop: Stop, backtrace: Vec<Location>, steps: u64) -> Result<RunResult, Error> {
    let make_error =
        |message: String| RuntimeError { message, backtrace: backtrace.clone(), notes: Vec::new() };
    let termination = match stop {
        Stop::Exit(status) => Termination::Exited(status),
        Stop::Trap(message) => Termination::Aborted(make_error(format!("trap: {message}"))),
        Stop::StackOverflow => Termination::Aborted(make_error("trap: call stack exhausted".into())),
        Stop::NeverReturns => Termination::Aborted(make_error("a call never returns".into())),
        Stop::Abort(message) => Termination::Aborted(make_error(message)),
        Stop::Undefined(message) => Termination::Undefined(make_error(message)),
        Stop::Unsupported(what) => Termination::Unsupported(make_error(what)),
        Stop::Limit(limit) => Termination::Limit(limit, backtrace),
        Stop::Invalid(error) => return Err(Error::Invalid(error)),
    };
    Ok(RunResult { termination, leaks: Vec::new(), steps })
}

fn make_missing_function_error(name: &str) -> Error {
    Error::Usage(format!("the program does not define a function `{name}`"))
}
