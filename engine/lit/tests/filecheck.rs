//! FileCheck on directives and inputs too large to keep as files.

use clap::Parser;
use rewright_lit::Source;
use rewright_lit::filecheck::{Options, Report, Verdict, check};

fn run_filecheck(checks: &str, input: &str) -> Report {
    let source = |name, text| Source { name, text: str::as_bytes(text) };
    check(&Options::parse_from(["FileCheck", "checks"]), source("checks", checks), source("input", input))
}

#[test]
fn deep_nesting_is_an_error() {
    let nested = "(".repeat(50_000) + "1" + &")".repeat(50_000);
    let cases = [
        (format!("CHECK: {{{{{nested}}}}}"), "invalid regex: its groups are nested too deeply"),
        (format!("CHECK: [[#{nested}]]"), "the expression is nested too deeply"),
        (format!("CHECK: {}", "[[A:.]]".repeat(10_000)), "the pattern has more than 20000 parts"),
        (
            format!("CHECK: {}", "[[A:".repeat(50_000)),
            "this `[[` is never closed; for plain text, use `{LITERAL}`",
        ),
    ];
    for (checks, error) in cases {
        let report = run_filecheck(&checks, "1");
        assert_eq!((report.verdict, &*report.diagnostics[0].message), (Verdict::Invalid, error));
    }
}

#[test]
fn ambiguous_patterns_avoid_exponential_time_on_a_long_line() {
    let line = "a".repeat(100_000);
    assert_eq!(run_filecheck("CHECK: {{(a|aa)*(a*)*}}{{b|c}}", &line).verdict, Verdict::Mismatched);
    assert_eq!(run_filecheck("CHECK: [[X:.*]]a{{.*}}a{{.*}}b", &(line + "b")).verdict, Verdict::Matched);
}

#[test]
fn a_huge_count_of_empty_matches_terminates() {
    assert_eq!(run_filecheck("CHECK-COUNT-2000000000: {{x*}}", "a").verdict, Verdict::Matched);
}
