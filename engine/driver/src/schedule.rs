//! Partitions the stages of a job into segments.
//!
//! A segment runs on each function independently. So only its first stage may read other functions, and only its
//! last stage may edit the module.
//!
//! A stage that adds side effects to a function edits the module too, since its callers' attributes must be weakened.
//! Few stages do, and which ones is known only once they run. So the job restarts with a *barrier* after such a stage.

use std::ops::{Index, Range};
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use rewright_ir::Context;
use rewright_rules::program::{OptionId, Scope};
use rewright_rules::value::OwnedValue;
use rewright_rules::{BytecodeCache, Host, Limits, PassContext};

use crate::database::{Db, File};
use crate::ids::{Generation, PassId, Position, SegmentId, StageNumber};
use crate::options::resolve_options;
use crate::passes::{CompiledPass, PassKey};

/// The key of all queries of one job: everything that a result depends on, besides the contents of files.
#[salsa::interned]
pub(crate) struct Pipeline<'db> {
    #[returns(copy)]
    pub file: File,
    #[returns(ref)]
    pub passes: Vec<PassKey>,
    #[returns(ref)]
    pub options: Vec<(String, String)>,
    #[returns(copy)]
    pub limits: Limits,
    #[returns(copy)]
    pub max_stages: Option<usize>,
    /// The stages after which added side effects are propagated to callers.
    #[returns(ref)]
    pub barriers: Vec<StageNumber>,
    #[returns(copy)]
    pub fuel_cutoff: Option<FuelCutoff>,
    #[returns(copy)]
    pub timed: bool,
}

/// The point at which a job's optimization fuel runs out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct FuelCutoff {
    pub segment: SegmentId,
    pub position: Position,
    /// The number of matches that the function at `position` may still commit in `segment`.
    pub remaining: u64,
}

#[derive(PartialEq)]
pub(crate) struct Schedule {
    /// Each pass with the values of its options.
    passes: Vec<(Arc<CompiledPass>, PrimaryMap<OptionId, OwnedValue>)>,
    /// Never empty. The last segment runs on functions.
    segments: Vec<Segment>,
}

#[derive(Default, PartialEq)]
pub(crate) struct Segment {
    pub slices: Vec<PassSlice>,
    /// Whether the segment is a single stage of module rules, and so runs on no function.
    pub is_module_segment: bool,
    /// The scope of the edits of its last stage.
    pub edit_scope: Scope,
    /// Whether it is a `callees first` pipeline, in which any stage may read other functions or declare symbols.
    pub callees_first: bool,
    /// Whether the next segment starts by applying the rewrites that the edits of this one cause.
    pub causes_rewrites: bool,
    /// Whether its functions must run in order, on one thread.
    pub is_sequential: bool,
}

/// Consecutive stages of one pass. `stages` is empty if only the rewrites of a module edit remain to be applied.
#[derive(PartialEq)]
pub(crate) struct PassSlice {
    pub pass: PassId,
    pub stages: Range<usize>,
    pub ends_pass: bool,
}

/// Returns `None` if a pass has errors, or an option has an invalid value.
#[salsa::tracked(returns(ref))]
pub(crate) fn build_schedule<'db>(db: &'db dyn Db, pipeline: Pipeline<'db>) -> Option<Arc<Schedule>> {
    let mut passes = Vec::new();
    for key in pipeline.passes(db) {
        let compiled = key.get_compiled(db)?.clone();
        let options = resolve_options(&compiled.checked.program, pipeline.options(db)).ok()?;
        passes.push((compiled, options));
    }
    let stages = passes.iter().enumerate().flat_map(|(pass, (compiled, _))| {
        let stages = &compiled.checked.program.stages;
        let indexed = stages.iter().enumerate();
        indexed.map(move |(index, stage)| (PassId(pass), index, stage, index + 1 == stages.len()))
    });
    let mut segments = vec![Segment::default()];
    let mut stages = stages.take(pipeline.max_stages(db).unwrap_or(usize::MAX)).enumerate().peekable();
    while let Some((number, (pass, index, stage, is_last))) = stages.next() {
        let current = segments.last().expect("`segments` is never empty");
        let starts_segment = match stage.callees_first {
            Some(starts_pipeline) => starts_pipeline || !current.callees_first,
            None => stage.reads_module || current.edit_scope != Scope::Body || current.callees_first,
        };
        if !current.slices.is_empty() && starts_segment {
            segments.push(Segment::default());
        }
        let ends_callees_first = stage.callees_first.is_some()
            && stages.peek().is_none_or(|(_, (_, _, next, _))| next.callees_first != Some(false));
        let has_barrier = ends_callees_first || pipeline.barriers(db).contains(&StageNumber(number));
        let causes_rewrites = stage.is_module_scope || stage.edits == Scope::Module || has_barrier;
        let segment = segments.last_mut().expect("`segments` is never empty");
        segment.is_module_segment = stage.is_module_scope;
        segment.edit_scope = segment.edit_scope.max(stage.edits);
        if has_barrier {
            segment.edit_scope = segment.edit_scope.max(Scope::Headers);
        }
        segment.callees_first = stage.callees_first.is_some();
        segment.causes_rewrites = causes_rewrites;
        segment.is_sequential |= stage.is_sequential;
        let start =
            segment.slices.pop_if(|slice| slice.pass == pass).map_or(index, |slice| slice.stages.start);
        let ends_pass = is_last && !causes_rewrites;
        segment.slices.push(PassSlice { pass, stages: start..index + 1, ends_pass });
        if causes_rewrites {
            let slice = PassSlice { pass, stages: index + 1..index + 1, ends_pass: is_last };
            segments.push(Segment { slices: vec![slice], ..Segment::default() });
        }
    }
    Some(Arc::new(Schedule { passes, segments }))
}

impl Schedule {
    pub fn iter(&self) -> impl Iterator<Item = (SegmentId, &Segment)> {
        (0..).map(SegmentId).zip(&self.segments)
    }

    /// Returns the index after the last segment.
    pub fn get_end(&self) -> SegmentId {
        SegmentId(self.segments.len())
    }

    pub fn is_last_segment(&self, segment: SegmentId) -> bool {
        segment.0 + 1 == self.segments.len()
    }

    pub fn is_last_pass(&self, pass: PassId) -> bool {
        pass.0 + 1 == self.passes.len()
    }

    /// Returns the pass with which `segment` starts, or `None` at the end of the job.
    pub fn get_first_pass(&self, segment: SegmentId) -> Option<PassId> {
        Some(self.segments.get(segment.0)?.slices.first()?.pass)
    }

    /// Returns the generation of the module's items that `segment` reads.
    pub fn find_generation(&self, segment: SegmentId) -> Generation {
        let producer =
            self.segments[..segment.0].iter().rposition(|earlier| earlier.edit_scope != Scope::Body);
        Generation { producer: producer.map(SegmentId) }
    }

    /// Returns the generation whose rewrites `segment` starts by applying, if there is one.
    pub fn find_rewrite_generation(&self, segment: SegmentId) -> Option<Generation> {
        let previous = SegmentId(segment.0.checked_sub(1)?);
        self[previous].causes_rewrites.then_some(Generation::after(previous))
    }

    /// Returns the last segment before `segment` that runs on functions.
    pub fn find_previous_function_segment(&self, segment: SegmentId) -> Option<SegmentId> {
        self.segments[..segment.0].iter().rposition(|earlier| !earlier.is_module_segment).map(SegmentId)
    }

    /// Returns a sort key for the order in which fuel is consumed. A partly applied module edit is not a valid
    /// program, so a job that edits the module consumes fuel segment by segment, and any other function by function.
    pub fn get_fuel_order(&self, segment: SegmentId, position: Position) -> (usize, usize) {
        let edits_module = self.segments.iter().any(|segment| {
            segment.is_module_segment || segment.edit_scope == Scope::Module || segment.callees_first
        });
        if edits_module { (segment.0, position.0) } else { (position.0, segment.0) }
    }

    /// Returns the number of the stage at `index` in `pass`.
    pub fn get_stage_number(&self, pass: PassId, index: usize) -> StageNumber {
        let earlier = self.passes[..pass.0].iter().map(|(compiled, _)| compiled.checked.program.stages.len());
        StageNumber(earlier.sum::<usize>() + index)
    }

    pub fn get_bytecode(&self, pass: PassId) -> &BytecodeCache {
        &self.passes[pass.0].0.bytecode
    }

    pub fn create_pass_context<'a>(
        &'a self,
        pass: PassId,
        limits: Limits,
        context: &'a dyn Context,
        host: &'a dyn Host,
    ) -> PassContext<'a> {
        let (compiled, options) = &self.passes[pass.0];
        PassContext { program: &compiled.checked.program, options, limits, context, host, timed: false }
    }
}

impl Index<SegmentId> for Schedule {
    type Output = Segment;

    fn index(&self, segment: SegmentId) -> &Segment {
        &self.segments[segment.0]
    }
}
