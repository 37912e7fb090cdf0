//! Runs a whole program, or one function on arguments given as text.

use std::rc::Rc;

use num_bigint::BigInt;
use rewright_ir::llvm::semantics::IntrinsicGlobal;
use rewright_ir::{Const, ConstKind, Module, Sym, Type, TypeKind, Value, sym};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::body::MAIN_NAMES;
use crate::llvm::machine::Machine;
use crate::llvm::machine::stop::{Exec, Stop, unsupported};
use crate::llvm::memory::Memory;
use crate::llvm::memory::image::Image;
use crate::llvm::observer::MachineOptions;
use crate::llvm::program::{self, Program};
use crate::llvm::shape::format_type;
use crate::llvm::value::{Reg, Tag};
use crate::{Error, Io, Leak, RunOptions, RunResult, RuntimeError, Termination};

pub(crate) fn run(module: &dyn Module, options: &RunOptions, io: Io) -> Result<RunResult, Error> {
    let types = program::get_type_table(module).map_err(Error::Usage)?;
    let mut program = Program::new(module, types, Rc::new(Image::new(&[(module, types)])), false);
    let name = match &options.entry {
        Some(name) => Sym::new(name.trim_start_matches('@')),
        None => program.find_main().unwrap_or(sym!("main")),
    };
    let Some(symbol) = module.symbol(name).filter(|symbol| program.bodies.contains_key(&symbol.name)) else {
        let hint = if options.entry.is_none() { "; name another with `--entry`" } else { "" };
        return Err(Error::Usage(format!("the program defines no function `@{name}`{hint}")));
    };
    let io = Io { stdin: io.stdin, stdout: io.stdout, stderr: io.stderr };
    let machine_options = MachineOptions { limits: options.limits, ..MachineOptions::default() };
    let machine: &mut Machine = &mut Machine::new(&mut program, Memory::default(), machine_options, io);
    let arguments = match is_main(name, symbol.ty) {
        true => machine.make_main_arguments(&options.args),
        false => machine.parse_arguments(name, symbol.ty.signature().0, &options.args)?,
    };
    let stop = arguments.map_or_else(|stop| *stop, |arguments| machine.run_program(name, &arguments));
    let roots = if let Stop::Returned(values) = &stop { values.clone() } else { machine.regs.clone() };
    let termination = machine.make_termination(stop, name, symbol.ty)?;
    let leaks = match termination {
        Termination::Exited(_) | Termination::Returned(_) => machine.find_leaks(&roots),
        _ => Vec::new(),
    };
    Ok(RunResult { termination, leaks, steps: machine.steps })
}

/// Returns whether the function `name` of type `ty` is C's `main`, with or without a command line.
pub fn is_main(name: Sym, ty: Type) -> bool {
    let params = ty.signature().0;
    MAIN_NAMES.contains(&name.as_str()) && [Type::I32, Type::PTR, Type::PTR].starts_with(params)
}

impl Machine<'_, '_> {
    /// Runs the global constructors, then `entry`, then the exit handlers.
    fn run_program(&mut self, entry: Sym, arguments: &[Reg]) -> Stop {
        for constructor in self.register_global_constructors() {
            match self.call_entry(constructor, &[]) {
                Stop::Returned(_) => {}
                stop => return stop,
            }
        }
        let termination =
            self.call_entry(self.image.get_pointer(self.image.find_tag(entry).unwrap_or(0)), arguments);
        while matches!(termination, Stop::Returned(_) | Stop::Exited(_))
            && let Some((function, argument)) = self.pop_exit_handler()
        {
            match self.call_entry(function, &[argument]) {
                Stop::Returned(_) => {}
                stop => return stop,
            }
        }
        termination
    }

    /// Registers the global destructors as exit handlers, and returns the global constructors.
    pub fn register_global_constructors(&mut self) -> Vec<Reg> {
        let destructors = self.get_listed_functions(IntrinsicGlobal::GlobalDtors.sym());
        self.runtime.at_exit.extend(destructors.into_iter().map(|destructor| (destructor, Reg::ZERO)));
        self.get_listed_functions(IntrinsicGlobal::GlobalCtors.sym())
    }

    /// Removes and returns the next exit handler that has a body, with its argument.
    pub fn pop_exit_handler(&mut self) -> Option<(Reg, Reg)> {
        std::iter::from_fn(|| self.runtime.at_exit.pop()).find(|(function, _)| {
            let global = self.image.globals.get(function.tag as usize);
            global.is_some_and(|global| self.program.bodies.contains_key(&global.name))
        })
    }

    /// Returns the functions in the constructor or destructor array `list`, sorted by priority.
    fn get_listed_functions(&mut self, list: Sym) -> Vec<Reg> {
        let Some(ConstKind::Aggregate(entries)) =
            self.program.module.symbol(list).and_then(|list| list.value).map(Const::kind)
        else {
            return Vec::new();
        };
        let mut entries: Vec<_> =
            entries.iter().filter_map(|&entry| self.program.evaluate_constant(entry).ok()).collect();
        entries.sort_by_key(|entry| entry.first().map(|priority| priority.bits));
        entries.iter().filter_map(|entry| entry.get(1).copied()).collect()
    }

    /// Returns `argc`, `argv` and an empty `envp` for the command-line arguments `words`.
    pub fn make_main_arguments(&mut self, words: &[String]) -> Exec<Vec<Reg>> {
        let size = u64::from(self.pointer_size());
        let vector = self.allocate_bytes(&vec![0; (words.len() + 2) * size as usize])?;
        for (index, word) in (0..).zip(std::iter::once("program").chain(words.iter().map(String::as_str))) {
            let text = self.allocate_bytes(format!("{word}\0").as_bytes())?;
            self.store_pointer(vector.add_offset(index * size), text)?;
        }
        let count = words.len() as u64 + 1;
        Ok(vec![Reg::new(count), vector, vector.add_offset(count * size)])
    }

    fn parse_arguments(
        &mut self,
        name: Sym,
        params: &[Type],
        words: &[String],
    ) -> Result<Exec<Vec<Reg>>, Error> {
        if params.len() != words.len() {
            let types: Vec<_> = params.iter().map(|&ty| format_type(ty)).collect();
            let plural = if words.len() == 1 { " was" } else { "s were" };
            return Err(Error::Usage(format!(
                "`@{name}` takes ({}), but {} argument{plural} given",
                types.join(", "),
                words.len()
            )));
        }
        let mut values = Vec::new();
        for (&ty, word) in params.iter().zip(words) {
            let value = match ty.kind() {
                TypeKind::Ptr(_) if word != "null" => {
                    self.allocate_bytes(format!("{word}\0").as_bytes()).map(|text| vec![text])
                }
                _ => self.program.evaluate_constant(self.parse_literal(ty, word)?).or_else(unsupported),
            };
            match value {
                Ok(value) => values.extend(value),
                Err(stop) => return Ok(Err(stop)),
            }
        }
        Ok(Ok(values))
    }

    fn parse_literal(&self, ty: Type, word: &str) -> Result<Const, Error> {
        if let (Some(digits), Some(_)) = (word.strip_prefix("0x"), ty.bits())
            && let Some(value) = BigInt::parse_bytes(digits.as_bytes(), 16)
        {
            return Ok(Const::big_int(ty, &value));
        }
        let float = |bits: u64| Ok(Const::new(ty, ConstKind::Float(bits.into())));
        match (ty, word.parse::<f64>()) {
            (Type::F32, Ok(value)) => return float((value as f32).to_bits().into()),
            (Type::F64, Ok(value)) => return float(value.to_bits()),
            _ => {}
        }
        let ty = format_type(ty);
        match self.program.module.context().dialect().parse_literal(&format!("{ty} {word}")) {
            Ok(Value::Const(value)) => Ok(value),
            _ => Err(Error::Usage(format!("`{word}` is not a value of type `{ty}`"))),
        }
    }

    /// Converts `stop` into the termination of a run of `entry`, whose type is `ty`.
    fn make_termination(&mut self, stop: Stop, entry: Sym, ty: Type) -> Result<Termination, Error> {
        let backtrace = self.get_backtrace();
        let make_error =
            |message: String| RuntimeError { message, backtrace: backtrace.clone(), notes: Vec::new() };
        let exited = |status: Reg| match status.undef {
            0 => Termination::Exited(status.bits as i32),
            _ => {
                Termination::Undefined(make_error(format!("the exit status is {}", status.describe_undef())))
            }
        };
        Ok(match stop {
            Stop::Returned(values) if !is_main(entry, ty) => Termination::Returned(
                self.format_value(ty.signature().1.first().copied().unwrap_or(Type::VOID), &values),
            ),
            Stop::Returned(values) => exited(values.first().copied().unwrap_or(Reg::ZERO)),
            Stop::Exited(status) => exited(status),
            Stop::Aborted(reason) => Termination::Aborted(make_error(reason)),
            Stop::Undefined(_, what, notes) => {
                Termination::Undefined(RuntimeError { notes, ..make_error(what) })
            }
            Stop::Unsupported(what) => Termination::Unsupported(make_error(what)),
            Stop::Calls(callee, _) => Termination::Unsupported(make_error(format!(
                "a call of `{}`, which has no body",
                self.image.format_name(callee)
            ))),
            Stop::Limit(limit) => Termination::Limit(limit, backtrace),
            Stop::Invalid(error) => return Err(Error::Invalid(error)),
            other => Termination::Aborted(make_error(format!(
                "`@{entry}` {}",
                self.format_stop(&other, Type::VOID)
            ))),
        })
    }

    /// Returns the heap allocations that are unreachable from the globals, the live allocas and `roots`.
    fn find_leaks(&self, roots: &[Reg]) -> Vec<Leak> {
        let memory = &self.memory;
        let mut worklist: Vec<Tag> = roots
            .iter()
            .map(|root| root.tag)
            .chain(memory.touched.iter().chain(&memory.allocas).copied())
            .collect();
        let mut reached: FxHashSet<Tag> = worklist.iter().copied().collect();
        while let Some(tag) = worklist.pop() {
            // A pointer that went through integer arithmetic has no tag, so a large number is treated as an
            // address.
            let pointees = memory.allocations[tag as usize].words.iter().flat_map(|word| match word.tags {
                [0, 0] if word.bits >> 24 != 0 => [memory.find_by_address(word.bits).unwrap_or(0), 0],
                tags => tags,
            });
            worklist.extend(pointees.filter(|&tag| reached.insert(tag)));
        }
        let mut by_site = FxHashMap::default();
        for (_, allocation) in memory.get_unfreed().into_iter().filter(|(tag, _)| !reached.contains(tag)) {
            let Some(allocated) = allocation.allocation_site else { continue };
            let leak = by_site.entry(allocated.span).or_insert(Leak {
                allocation_site: allocated,
                allocation_count: 0,
                bytes: 0,
            });
            leak.allocation_count += 1;
            leak.bytes += allocation.size;
        }
        let mut leaks: Vec<_> = by_site.into_values().collect();
        leaks.sort_by_key(|leak| (std::cmp::Reverse(leak.bytes), leak.allocation_site.span.start));
        leaks
    }
}
