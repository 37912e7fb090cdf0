//! Match counts, condition coverage and timings.

use std::time::Duration;

use cranelift_entity::SecondaryMap;

use crate::program::{DefId, RuleId, Site};

/// The statistics of one pass.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// The number of committed matches of each rule.
    pub match_counts: SecondaryMap<RuleId, u64>,
    /// The conditions that have failed at least once.
    pub failed_conditions: Vec<Site>,
    /// The time of each rule, including its calls. This and the fields below are recorded only if timing is enabled.
    pub rule_time: SecondaryMap<RuleId, Duration>,
    pub definition_time: SecondaryMap<DefId, Duration>,
    /// The time spent in stages, excluding the parsing of bodies.
    pub total_time: Duration,
    pub parse_time: Duration,
    pub verify_time: Duration,
}

impl Statistics {
    pub fn merge(&mut self, other: &Statistics) {
        for (rule, count) in other.match_counts.iter() {
            self.match_counts[rule] += count;
        }
        for (rule, time) in other.rule_time.iter() {
            self.rule_time[rule] += *time;
        }
        for (definition, time) in other.definition_time.iter() {
            self.definition_time[definition] += *time;
        }
        self.total_time += other.total_time;
        self.parse_time += other.parse_time;
        self.verify_time += other.verify_time;
        self.failed_conditions.extend(&other.failed_conditions);
        self.failed_conditions.sort_unstable();
        self.failed_conditions.dedup();
    }
}
