//! Coverage feedback: records which rules have fired and which conditions have failed, and selects the next
//! generator profile accordingly.

use std::collections::HashSet;

use rewright_rules::Statistics;
use rewright_rules::program::{Cond, CondKind, Program, Rule, RuleId, Site};

use super::dictionary::Dictionary;
use super::generate::{FEATURES, Feature, Profile};
use super::random::Random;

/// Firing a rule counts as new coverage until the rule has fired this many times.
const MIN_FIRE_COUNT: u64 = 8;
const MAX_PROFILES: usize = 512;

/// The coverage of one rule of one pass.
pub struct RuleCoverage<'a> {
    pub program: &'a Program,
    pub rule: &'a Rule,
    pub fire_count: u64,
    /// The conditions that have not yet rejected a match.
    pub never_failed: Vec<Site>,
    pass: usize,
    id: RuleId,
}

pub(super) struct CoverageFeedback<'a> {
    pub coverage: Vec<RuleCoverage<'a>>,
    pub dictionary: Dictionary,
    /// The most recent profiles whose functions were changed by a batch without new coverage.
    productive_profiles: Vec<Profile>,
    /// The most recent profiles whose functions were changed by a batch with new coverage.
    novel_profiles: Vec<Profile>,
}

/// Whether `condition` is a guard that rejects matches, rather than only binding names.
pub fn is_guard(condition: &Cond) -> bool {
    match &condition.kind {
        CondKind::In(..) => false,
        CondKind::Is(_, pat) => pat.is_refutable(),
        _ => true,
    }
}

impl<'a> CoverageFeedback<'a> {
    pub fn new(programs: &[&'a Program]) -> CoverageFeedback<'a> {
        let mut coverage = Vec::new();
        for (pass, &program) in programs.iter().enumerate() {
            let mut seen = HashSet::new();
            for &id in program.stages.iter().flat_map(|stage| &stage.rules).filter(|&&id| seen.insert(id)) {
                let rule = &program.rules[id];
                let never_failed = rule
                    .conditions
                    .iter()
                    .filter(|condition| is_guard(condition))
                    .map(|condition| condition.site)
                    .collect();
                coverage.push(RuleCoverage { program, rule, fire_count: 0, never_failed, pass, id });
            }
        }
        CoverageFeedback {
            coverage,
            dictionary: Dictionary::from_programs(programs),
            productive_profiles: Vec::new(),
            novel_profiles: Vec::new(),
        }
    }

    /// Records the statistics of a batch and the profiles of its `changed` functions. Returns whether it added
    /// coverage.
    pub fn record_batch(&mut self, statistics: &[Statistics], changed: Vec<Profile>) -> bool {
        let mut is_new_coverage = false;
        for rule_coverage in &mut self.coverage {
            let Some(pass_statistics) = statistics.get(rule_coverage.pass) else { continue };
            let fired = pass_statistics.match_counts[rule_coverage.id];
            let uncovered_count = rule_coverage.never_failed.len();
            rule_coverage.never_failed.retain(|site| !pass_statistics.failed_conditions.contains(site));
            is_new_coverage |= fired > 0 && rule_coverage.fire_count < MIN_FIRE_COUNT
                || rule_coverage.never_failed.len() < uncovered_count;
            rule_coverage.fire_count += fired;
        }
        let profiles = if is_new_coverage { &mut self.novel_profiles } else { &mut self.productive_profiles };
        profiles.extend(changed);
        profiles.drain(..profiles.len().saturating_sub(MAX_PROFILES));
        is_new_coverage
    }

    /// Returns either a mutation of a productive profile, or a new profile that favours rules with low coverage.
    pub fn choose_profile(&self, random: &mut Random) -> Profile {
        let profiles = if random.next_chance(40) { &self.novel_profiles } else { &self.productive_profiles };
        if let Some(profile) = random.try_choose_element(profiles)
            && random.next_chance(40)
        {
            let mut profile = profile.clone();
            let (feature, _) = random.choose_element(&FEATURES);
            if let Some(index) = profile.features.iter().position(|&enabled| enabled == feature) {
                profile.features.remove(index);
            } else {
                profile.features.push(feature);
            }
            profile.size = (profile.size + random.next_below(3)).clamp(2, 13) - 1;
            return profile;
        }
        let get_weight = |rule: &RuleCoverage| {
            2 + 2 * usize::from(!rule.never_failed.is_empty())
                + (8 * MIN_FIRE_COUNT / (MIN_FIRE_COUNT + rule.fire_count)) as usize
        };
        let rule_index = random.choose_weighted(self.coverage.iter().map(get_weight)).unwrap_or(0);
        let has_uncovered_guards = self
            .coverage
            .get(rule_index)
            .is_some_and(|rule| rule.fire_count > 0 && !rule.never_failed.is_empty());
        let near_miss_percent =
            if random.next_chance(if has_uncovered_guards { 40 } else { 15 }) { 20 } else { 0 };
        if random.next_chance(35) {
            return Profile {
                features: vec![Feature::Pattern],
                size: random.choose_element(&[1, 1, 1, 2, 4]),
                rule_index,
                near_miss_percent,
            };
        }
        let is_selected = |&(feature, keywords): &(Feature, &str)| {
            random.next_chance(if feature == Feature::Pattern || self.dictionary.contains_any(keywords) {
                45
            } else {
                18
            })
        };
        let features = FEATURES.into_iter().filter(is_selected).map(|(feature, _)| feature).collect();
        Profile {
            features,
            size: random.choose_element(&[1, 2, 3, 3, 4, 5, 6, 9]),
            rule_index,
            near_miss_percent,
        }
    }
}
