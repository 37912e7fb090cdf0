//! Formats test results as xUnit XML, which CI systems display.

use std::fmt::Write;

use crate::{TestResult, Verdict};

/// Formats `results`, which pairs the name of each test with its result.
pub fn format_xunit(results: &[(String, TestResult)]) -> String {
    let count = |predicate: fn(Verdict) -> bool| {
        results.iter().filter(|(_, result)| predicate(result.verdict)).count()
    };
    let failures = count(Verdict::is_failure);
    let skipped = count(|verdict| verdict == Verdict::Unsupported);
    let time: f64 = results.iter().map(|(_, result)| result.elapsed.as_secs_f64()).sum();
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites time=\"{time:.3}\">\n\
         <testsuite name=\"rewright\" tests=\"{}\" failures=\"{failures}\" skipped=\"{skipped}\" time=\"{time:.3}\">\n",
        results.len()
    );
    for (name, result) in results {
        let (directory, file) = name.rsplit_once('/').unwrap_or((".", name));
        let class = escape_xml(directory);
        let file = escape_xml(file);
        let time = result.elapsed.as_secs_f64();
        let code = result.verdict.code();
        let details = escape_xml(result.details.trim_end());
        let rest = match result.verdict {
            Verdict::Unsupported => format!(">\n    <skipped message=\"{details}\"/>\n  </testcase>"),
            verdict if verdict.is_failure() => {
                format!(">\n    <failure type=\"{code}\">{details}</failure>\n  </testcase>")
            }
            _ => "/>".into(),
        };
        let _ = writeln!(xml, "  <testcase classname=\"{class}\" name=\"{file}\" time=\"{time:.3}\"{rest}");
    }
    xml + "</testsuite>\n</testsuites>\n"
}

fn escape_xml(text: &str) -> String {
    let is_illegal = |c: char| (c < ' ' && !matches!(c, '\n' | '\t')) || matches!(c, '\u{fffe}' | '\u{ffff}');
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    text.replace(is_illegal, "\u{fffd}")
}
