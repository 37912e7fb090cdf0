//! Runs the commands and assertions of a `.wast` script.
//!
//! A command that needs an unsupported feature is skipped, and so is every command that depends on it.

mod expectations;
mod modules;

use std::cell::Cell;

use rewright_ir::wat::{Sexp, Space, WatModule};
use rewright_ir::{Diagnostic, Severity, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use self::expectations::{check_assertion, read_arguments};
use self::modules::{ModuleForm, SPECTEST, is_field};
use super::code::FunctionId;
use super::console::Console;
use super::environment::{Completion, Exception, Stop, Values, unsupported};
use super::instance::{instantiate, make_link_error};
use super::machine::Machine;
use super::store::Store;
use super::values::format_values;
use crate::{Io, Limits};

/// The results of a script's assertions.
#[derive(Clone, Debug, Default)]
pub struct ScriptReport {
    pub passed: usize,
    /// The number of assertions that need an unsupported feature.
    pub skipped: usize,
    /// One error for each failed assertion or other command.
    pub failures: Vec<Diagnostic>,
    /// One warning for each unsupported feature, at the first command that needs it.
    pub unsupported: Vec<Diagnostic>,
}

/// Runs `script`. Returns an error if its S-expressions cannot be parsed.
pub fn run_script(script: &[u8], limits: Limits, io: Io) -> Result<ScriptReport, Diagnostic> {
    let mut runner = Runner {
        store: Store::new(limits.memory),
        machine: Machine::new(limits.memory),
        console: Console(io),
        steps: limits.steps,
        definitions: FxHashMap::default(),
        instances: FxHashMap::default(),
        registered: FxHashMap::default(),
        stale_instances: FxHashMap::default(),
        used: Cell::new(None),
    };
    if let Ok(spectest) =
        instantiate(&mut runner.store, WatModule::parse(SPECTEST.into())?, &|_, _, _| Ok(None))
    {
        runner.registered.insert(b"spectest".to_vec(), Ok(spectest));
    }
    let mut report = ScriptReport::default();
    let mut needed = FxHashSet::default();
    let mut commands = Sexp::parse(script)?;
    let is_one_module = commands.first().is_some_and(|&first| is_field(first));
    commands.truncate(if is_one_module { 1 } else { usize::MAX });
    for command in commands {
        let is_assertion = usize::from(get_keyword(command).starts_with(b"assert_"));
        let outcome = if is_one_module {
            runner.load_module(&ModuleForm::from_script(script))
        } else {
            runner.run_command(command)
        };
        match runner.skip_if_stale(outcome) {
            Ok(()) => report.passed += is_assertion,
            Err(CommandError::Failed(failure)) => report.failures.push(failure),
            Err(CommandError::Unsupported(what)) => {
                report.skipped += is_assertion;
                let warning = Diagnostic::new(
                    Severity::Warning,
                    format!("skipped, since the interpreter does not support {what}"),
                );
                if needed.insert(what) {
                    report.unsupported.push(warning.label(command.span, ""));
                }
            }
        }
    }
    Ok(report)
}

/// Why a command did not succeed.
enum CommandError {
    Failed(Diagnostic),
    Unsupported(String),
}

impl From<Diagnostic> for CommandError {
    fn from(failure: Diagnostic) -> CommandError {
        CommandError::Failed(failure)
    }
}

type CommandResult<T> = Result<T, CommandError>;

/// The index of an instance, or the unsupported feature that prevented its instantiation.
type Instantiation = Result<usize, String>;

struct Runner<'a, 'io> {
    store: Store,
    machine: Machine,
    console: Console<'io>,
    steps: u64,
    /// This map and `instances` are keyed by identifier. The empty key refers to the most recent module.
    definitions: FxHashMap<&'a [u8], ModuleForm<'a>>,
    instances: FxHashMap<&'a [u8], Instantiation>,
    /// The instances by the module name that imports use.
    registered: FxHashMap<Vec<u8>, Instantiation>,
    /// The instances whose state a skipped call might have changed, each with the feature that the call needed.
    stale_instances: FxHashMap<usize, String>,
    /// The instance that the current command acts on.
    used: Cell<Option<usize>>,
}

impl<'a> Runner<'a, '_> {
    fn run_command(&mut self, command: Sexp<'a>) -> CommandResult<()> {
        let items = command.parse_items();
        match (get_keyword(command), items.get(1..).unwrap_or_default()) {
            (b"module", [kind, names @ ..]) if kind.text() == b"instance" => {
                let name = names.get(1).map_or(&b""[..], Sexp::text);
                let form = self
                    .definitions
                    .get(name)
                    .cloned()
                    .ok_or_else(|| make_failure(command, "there is no such definition"))?;
                self.load_module(&form.with_id(names.first().map(Sexp::text)))
            }
            (b"module", rest) => {
                let form = ModuleForm::new(command)?;
                self.definitions.extend(form.iter_names().map(|name| (name, form.clone())));
                if rest.first().is_some_and(|kind| kind.text() == b"definition") {
                    form.read()?;
                    Ok(())
                } else {
                    self.load_module(&form)
                }
            }
            (b"register", [name, id @ ..]) => {
                self.registered.insert(parse_string(name)?, self.find_instance(command, id.first())?);
                Ok(())
            }
            (b"invoke" | b"get", _) => match self.run_action(command)? {
                (Completion::Returned(_), _) => Ok(()),
                (end, types) => {
                    Err(make_failure(command, format!("it {}", self.describe_termination(&end, types))))
                }
            },
            (b"assert_invalid" | b"assert_malformed", [module, _]) if get_keyword(*module) == b"module" => {
                match ModuleForm::new(*module)?.read() {
                    Ok(_) => {
                        Err(make_failure(command, "expected the module to be rejected, but it is valid"))
                    }
                    Err(_) => Ok(()),
                }
            }
            (
                assertion @ (b"assert_return" | b"assert_trap" | b"assert_exception" | b"assert_exhaustion"
                | b"assert_unlinkable"),
                [action, rest @ ..],
            ) => {
                let (end, types) = self.run_action(*action)?;
                match check_assertion(assertion, rest, &end, types)? {
                    Some(expected) => Err(make_failure(
                        command,
                        format!("expected {expected}, but it {}", self.describe_termination(&end, types)),
                    )),
                    None => Ok(()),
                }
            }
            _ => Err(make_failure(
                command,
                "expected a command such as `(module ...)` or `(assert_return (invoke \"f\") ...)`",
            )),
        }
    }

    /// Turns a failure into a skip if the current instance may have missed a state change.
    fn skip_if_stale(&self, outcome: CommandResult<()>) -> CommandResult<()> {
        match (outcome, self.used.take().and_then(|instance| self.stale_instances.get(&instance))) {
            (Err(CommandError::Failed(_)), Some(what)) => Err(CommandError::Unsupported(what.clone())),
            (outcome, _) => outcome,
        }
    }

    /// Instantiates `form`, which becomes the most recent module.
    fn load_module(&mut self, form: &ModuleForm<'a>) -> CommandResult<()> {
        self.instances.remove(&b""[..]);
        let started = match self.start_instance(form.read()?) {
            Ok(instance) => Ok(instance),
            Err(Completion::Stopped(Stop::Unsupported(what))) => Err(what),
            Err(end) => {
                return Err(Diagnostic::error(
                    form.span,
                    format!("the module {}", self.describe_termination(&end, &[])),
                )
                .into());
            }
        };
        self.instances.extend(form.iter_names().map(|name| (name, started.clone())));
        started.map_err(CommandError::Unsupported)?;
        Ok(())
    }

    /// Runs `action`, and returns its termination and the types of its results.
    fn run_action(&mut self, action: Sexp<'a>) -> CommandResult<(Completion, &'static [Type])> {
        if get_keyword(action) == b"module" {
            return match self.start_instance(ModuleForm::new(action)?.read()?) {
                Err(Completion::Stopped(Stop::Unsupported(what))) => Err(CommandError::Unsupported(what)),
                started => Ok((started.err().unwrap_or(Completion::Returned(Values::new())), &[])),
            };
        }
        let items = action.parse_items();
        let (id, name, arguments) = match items.get(1..).unwrap_or_default() {
            [id, name, arguments @ ..] if is_identifier(id) => (Some(id), name, arguments),
            [name, arguments @ ..] => (None, name, arguments),
            [] => return Err(make_failure(action, "expected `(invoke \"name\" ...)` or `(get \"name\")`")),
        };
        let instance = self.find_instance(action, id)?.map_err(CommandError::Unsupported)?;
        self.used.set(Some(instance));
        let exports = &self.store.instances[instance].exports;
        match (get_keyword(action), exports.get(&*String::from_utf8_lossy(&parse_string(name)?)).copied()) {
            (b"invoke", Some((Space::Func, function))) => {
                let (params, results) = self.store.functions[function as usize].ty.signature();
                let what = match read_arguments(action, arguments, params)
                    .map(|values| self.invoke(function, &values))
                {
                    Ok(Completion::Stopped(Stop::Unsupported(what)))
                    | Err(CommandError::Unsupported(what)) => what,
                    other => return other.map(|end| (end, results)),
                };
                if self.store.get_code(function).is_ok_and(|code| code.is_some_and(|code| code.has_effects)) {
                    self.stale_instances.insert(instance, what.clone());
                }
                Err(CommandError::Unsupported(what))
            }
            (b"get", Some((Space::Global, global))) => {
                let types =
                    Type::function(&[], &[self.store.global_symbols[global as usize].1], false).signature().1;
                Ok((
                    Completion::Returned([self.store.state.globals[global as usize]].into_iter().collect()),
                    types,
                ))
            }
            _ => Err(make_failure(*name, "the module has no such export")),
        }
    }

    fn start_instance(&mut self, module: WatModule) -> Result<usize, Completion> {
        let resolve = |store: &Store, module: &str, name: &str| {
            let exporter =
                self.registered.get(module.as_bytes()).cloned().transpose().map_err(unsupported)?;
            let export = exporter.and_then(|instance| store.instances[instance].exports.get(name));
            export
                .map(|&export| Some(export))
                .ok_or_else(|| make_link_error(format!("unknown import `{module}.{name}`")))
        };
        let instance =
            instantiate(&mut self.store, module, &resolve).map_err(|stop| Completion::Stopped(*stop))?;
        match self.store.instances[instance].start.map(|start| self.invoke(start, &[])) {
            None | Some(Completion::Returned(_)) => Ok(instance),
            Some(end) => Err(end),
        }
    }

    fn invoke(&mut self, function: FunctionId, arguments: &[u64]) -> Completion {
        self.store.invoke(&mut self.machine, &mut self.console, function, arguments, self.steps).0
    }

    fn find_instance(&self, command: Sexp, id: Option<&Sexp>) -> CommandResult<Instantiation> {
        self.instances.get(id.map_or(&b""[..], Sexp::text)).cloned().ok_or_else(|| match id {
            Some(id) => make_failure(*id, "there is no such module"),
            None => make_failure(command, "no module has been loaded"),
        })
    }

    fn describe_termination(&self, end: &Completion, types: &[Type]) -> String {
        match end {
            Completion::Returned(values) => format!("returns ({})", format_values(types, values)),
            Completion::Threw(Exception { tag: Some(tag), values, .. }) => {
                format!("throws {}", self.store.format_exception(*tag, values))
            }
            Completion::Threw(_) => "throws a foreign exception".into(),
            Completion::Stopped(stop) => stop.to_string(),
        }
    }
}

fn make_failure(form: Sexp, message: impl Into<String>) -> CommandError {
    Diagnostic::error(form.span, message.into()).into()
}

fn get_keyword<'a>(form: Sexp<'a>) -> &'a [u8] {
    form.parse_items().first().map_or(b"", Sexp::text)
}

fn is_identifier(item: &Sexp) -> bool {
    item.text().starts_with(b"$")
}

fn parse_string(item: &Sexp) -> CommandResult<Vec<u8>> {
    item.parse_string().ok_or_else(|| make_failure(*item, "expected a string"))
}
