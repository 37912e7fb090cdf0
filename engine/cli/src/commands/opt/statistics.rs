//! The tables of `--stats` and `--time-passes`.

use std::io::{self, Write};
use std::time::Duration;

use rewright_driver::{Job, Output};

pub fn write_fire_counts(job: &Job, output: &Output, out: &mut dyn Write) -> io::Result<()> {
    for (pass, statistics) in job.passes.iter().zip(&output.tallies) {
        for (rule, count) in statistics.match_counts.iter().filter(|(_, count)| **count > 0) {
            writeln!(out, "{count:>8} {}: {}", pass.name(), pass.checked().program.rules[rule].name)?;
        }
    }
    writeln!(out, "{:>8} of {} functions changed", output.changed.len(), output.matches.len())
}

pub fn write_timings(job: &Job, output: &Output, out: &mut dyn Write) -> io::Result<()> {
    writeln!(
        out,
        " seconds  summed over threads; a rule includes what it calls, a definition is sampled and does not"
    )?;
    for (pass, statistics) in job.passes.iter().zip(&output.tallies) {
        let program = &pass.checked().program;
        let in_rules: Duration = statistics.rule_time.values().sum();
        let mut rows: Vec<(Duration, String)> = Vec::new();
        rows.extend(
            statistics
                .rule_time
                .iter()
                .map(|(rule, time)| (*time, format!("rule {}", program.rules[rule].name))),
        );
        rows.push((statistics.total_time.saturating_sub(in_rules), "scanning and committing".to_owned()));
        rows.sort_by_key(|(time, _)| std::cmp::Reverse(*time));
        let mut definitions: Vec<_> = statistics
            .definition_time
            .iter()
            .map(|(id, time)| (*time, format!("  in {}", program.definitions[id].name)))
            .collect();
        definitions.sort_by_key(|(time, _)| std::cmp::Reverse(*time));

        writeln!(out, "{:>8.4}  pass {}", statistics.total_time.as_secs_f64(), pass.name())?;
        let is_significant =
            |(time, _): &&(Duration, String)| !time.is_zero() && *time * 200 >= statistics.total_time;
        for (time, name) in rows.iter().chain(&definitions).filter(is_significant) {
            writeln!(out, "{:>8.4}    {name}", time.as_secs_f64())?;
        }
        writeln!(out, "{:>8.4}  reading bodies for it", statistics.parse_time.as_secs_f64())?;
        writeln!(out, "{:>8.4}  verifying its result", statistics.verify_time.as_secs_f64())?;
    }
    Ok(())
}
