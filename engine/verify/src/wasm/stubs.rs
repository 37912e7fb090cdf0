//! Stubs the callees of one run, and records the trace that is compared with the other program's.

use rewright_interp::wasm::code::{Code, Pc, TagId};
use rewright_interp::wasm::environment::{BranchEvent, CallReply, Exception, Exec, Stop, Values};
use rewright_interp::{Limit, Location};
use rewright_ir::{Sym, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::coverage::{BranchTrace, Edge, EdgeVisit};
use super::events::{Action, CalleeId, Event, Snapshot, StubOutcome, Thrown, Trace};
use crate::CompareOptions;
use crate::choices::{Choices, hash_key};

/// The cost of a stubbed call in steps, which bounds the length of a trace.
pub(super) const STEPS_PER_CALL: u64 = 200;

pub(super) struct Stubs<'a> {
    pub choices: &'a mut Choices,
    options: &'a CompareOptions,
    /// The constants of BEFORE's function.
    constants: &'a [u64],
    /// The function under test.
    entry_name: Sym,
    /// For each of its basic blocks, whether any run has reached it.
    reached_blocks: &'a mut Vec<bool>,
    pub found_new_block: bool,
    pub trace: Trace,
    pub branch_trace: BranchTrace,
    taken_edges: FxHashSet<Edge>,
    /// See [`Edge::last_throw`].
    last_throw: u32,
    call_counts: FxHashMap<CalleeId, u32>,
    max_calls: u64,
}

/// The behaviours that are allowed for one call.
pub(super) struct CallBehaviour<'a> {
    pub callee: CalleeId,
    pub ty: Type,
    /// The width of an integer result, if it is narrower than its register.
    pub result_bits: Option<u32>,
    pub may_return: bool,
    pub may_throw: bool,
    /// The tags that it may throw, in addition to a foreign exception.
    pub tags: &'a [Throwable],
}

/// A tag that a stubbed call can throw.
pub(super) struct Throwable {
    pub id: TagId,
    pub name: Sym,
    pub ty: Type,
}

/// Returns the draw for which [`Stubs::generate_input`] returns `value`, or a call takes the successor
/// `value`.
pub(super) fn encode_exact_draw(value: u64) -> u64 {
    value << 8 | 0xff
}

fn decode_exact_draw(draw: u64) -> Option<u64> {
    (draw & 0xff == 0xff).then_some((draw as i64 >> 8) as u64)
}

impl<'a> Stubs<'a> {
    pub fn new(
        choices: &'a mut Choices,
        options: &'a CompareOptions,
        constants: &'a [u64],
        entry_name: Sym,
        reached: &'a mut Vec<bool>,
        steps: u64,
    ) -> Stubs<'a> {
        Stubs {
            choices,
            options,
            constants,
            entry_name,
            reached_blocks: reached,
            found_new_block: false,
            trace: Trace::default(),
            branch_trace: BranchTrace::default(),
            taken_edges: FxHashSet::default(),
            last_throw: 0,
            call_counts: FxHashMap::default(),
            max_calls: 100 + steps / STEPS_PER_CALL,
        }
    }

    pub fn generate_arguments(&mut self, ty: Type) -> Values {
        let arguments: Values = (0u32..)
            .zip(ty.signature().0)
            .map(|(index, &ty)| self.generate_input(hash_key(("argument", index)), ty))
            .collect();
        self.trace.arguments = (ty, arguments.clone());
        arguments
    }

    /// Generates a value that the program receives, and records it because a branch may depend on it.
    pub fn generate_input(&mut self, key: u64, ty: Type) -> u64 {
        let value = self.generate_value(key, ty);
        self.branch_trace.inputs.push((key, value));
        value
    }

    pub fn generate_value(&mut self, key: u64, ty: Type) -> u64 {
        const FLOATS: [f64; 10] = [0.0, 1.0, -1.0, -0.0, 0.5, 1e9, -1e30, f64::INFINITY, f64::NAN, 2.5];
        let draw = self.choices.draw_bits(key);
        let float = FLOATS[(draw % FLOATS.len() as u64) as usize];
        match (ty, ty.bits(), decode_exact_draw(draw)) {
            (_, Some(bits), Some(value)) => value & u64::MAX >> (64 - bits),
            (_, Some(bits), None) => self.choices.draw_integer(key, bits, self.constants),
            (Type::F32, ..) => (float as f32).to_bits().into(),
            (Type::F64, ..) => float.to_bits(),
            _ => 0,
        }
    }

    /// Returns the reply of `callee` if its calls are ignored. An import matches with or without its module
    /// name.
    pub fn get_ignored_reply(&self, callee: Sym, ty: Type) -> Option<CallReply> {
        let name = callee.as_str().trim_start_matches('&');
        let is_ignored = self.options.is_call_ignored(name)
            || name.split_once('.').is_some_and(|(_, name)| self.options.is_call_ignored(name));
        is_ignored.then(|| CallReply::Return(ty.signature().1.iter().map(|_| 0).collect()))
    }

    /// Records a call and chooses its outcome. `call_site` is the op that makes the call.
    pub fn stub_call(
        &mut self,
        behaviour: CallBehaviour,
        arguments: &[u64],
        state: Snapshot,
        call_site: Option<(&Code, Pc)>,
    ) -> Exec<CallReply> {
        if self.trace.events.len() as u64 > self.max_calls {
            return Err(Box::new(Stop::Limit(Limit::Steps)));
        }
        let count = self.call_counts.entry(behaviour.callee).or_default();
        *count += 1;
        let ordinal = *count;
        let thrower = Some(self.trace.events.len());
        let call = behaviour.callee.hash_call(ordinal);
        let successor = self.choose_successor(&behaviour, hash_key((call, "outcome")), call_site);
        let values = |stubs: &mut Stubs, types: &[Type], bits: Option<u32>| -> Values {
            (0u32..)
                .zip(types)
                .map(|(index, &ty)| {
                    stubs.generate_input(hash_key((call, successor, index)), bits.map_or(ty, Type::int))
                })
                .collect()
        };
        let (outcome, reply) =
            match successor.checked_sub(1).map(|thrown| behaviour.tags.get(thrown as usize)) {
                None if !behaviour.may_return => (StubOutcome::Never, Err(Box::new(Stop::NeverReturns))),
                None => {
                    let results = values(self, behaviour.ty.signature().1, behaviour.result_bits);
                    (StubOutcome::Returns(results.clone()), Ok(CallReply::Return(results)))
                }
                Some(tag) => {
                    self.last_throw = successor;
                    let values = values(self, tag.map_or(&[], |tag| tag.ty.signature().0), None);
                    let thrown =
                        Thrown { tag: tag.map(|tag| (tag.name, tag.ty)), values: values.clone(), thrower };
                    (
                        StubOutcome::Throws(thrown),
                        Ok(CallReply::Throw(Exception { tag: tag.map(|tag| tag.id), values, thrower })),
                    )
                }
            };
        let action = Action::Call {
            callee: behaviour.callee,
            ordinal,
            ty: behaviour.ty,
            arguments: arguments.into(),
            outcome,
        };
        self.trace.events.push(Event {
            action,
            state,
            backtrace: call_site.map(|(code, pc)| code.get_location(pc)).into_iter().collect(),
        });
        reply
    }

    /// Returns 0 for a return, `1 + index` for the tag at `index`, and the next number for a foreign
    /// exception.
    fn choose_successor(
        &mut self,
        behaviour: &CallBehaviour,
        outcome: u64,
        call_site: Option<(&Code, Pc)>,
    ) -> u32 {
        if !behaviour.may_throw {
            return 0;
        }
        let kinds = behaviour.tags.len() as u64 + 1;
        // The probability of a throw varies by run, so that some runs reach deep code and others throw
        // repeatedly.
        let throw_period = [64, 16, 4, u64::MAX][self.choices.draw_below(hash_key("temper"), 4) as usize];
        let draw = self.choices.draw_bits(outcome);
        let successor = match decode_exact_draw(draw) {
            Some(successor) if successor <= kinds && (successor > 0 || behaviour.may_return) => successor,
            _ if behaviour.may_return && draw % throw_period != throw_period - 1 => 0,
            _ => 1 + (draw >> 8) % kinds,
        } as u32;
        if let Some((code, pc)) = call_site {
            self.record_branch(
                code,
                BranchEvent {
                    pc,
                    successor_index: successor,
                    successor_count: kinds as u32 + 1,
                    compared: [0; 2],
                },
                Some(outcome),
            );
        }
        successor
    }

    pub fn record_termination(&mut self, action: Action, state: Snapshot, backtrace: Vec<Location>) {
        self.trace.events.push(Event { action, state, backtrace });
    }

    #[inline]
    pub fn mark_block_reached(&mut self, code: &Code, block: u32) {
        if code.name == self.entry_name {
            self.reached_blocks.resize(code.block_count as usize, false);
            self.found_new_block |= !std::mem::replace(&mut self.reached_blocks[block as usize], true);
        }
    }

    pub fn record_branch(&mut self, code: &Code, branch: BranchEvent, outcome: Option<u64>) {
        let edge = Edge { pc: branch.pc, successor: branch.successor_index, last_throw: self.last_throw };
        if code.name == self.entry_name && self.taken_edges.insert(edge) {
            self.branch_trace.visits.push(EdgeVisit {
                edge,
                branch,
                input_count: self.branch_trace.inputs.len(),
                outcome_key: outcome,
            });
        }
    }
}
