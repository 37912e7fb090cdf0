//! Tests of the runner as a library, with a mock host.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use rewright_lit::{
    Diagnostic, Host, Invocation, InvocationResult, Runner, Settings, Source, Test, TestResult, Verdict,
    Watcher, discover_tests,
};
use tempfile::TempDir;

/// `rewright FILE` prints the file, `rewright pass` prints `changed`, and `rewright panic` panics.
struct MockHost;

impl Host for MockHost {
    fn run_command(&self, call: Invocation) -> InvocationResult {
        let mut files_read = Vec::new();
        let text = match call.args.first().map(String::as_str) {
            None => Ok(Vec::new()),
            Some("panic") => panic!("as asked"),
            Some("pass") => Ok(b"changed\n".into()),
            Some(file) => {
                files_read.push(call.cwd.join(file));
                fs::read(&files_read[0])
            }
        };
        InvocationResult {
            status: text.and_then(|text| call.stdout.write_all(&text)).is_err().into(),
            files_read,
        }
    }

    fn strip_passes(&self, args: &[String]) -> Option<Vec<String>> {
        (args == ["pass"]).then(Vec::new)
    }

    fn executable(&self) -> &Path {
        Path::new("")
    }

    fn stack_size(&self) -> usize {
        8 << 20
    }

    fn render_diagnostics(&self, diagnostics: &[Diagnostic], _: &[Source]) -> String {
        diagnostics.iter().map(|diagnostic| diagnostic.message.clone()).collect()
    }

    fn write_file(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        fs::write(path, bytes)
    }
}

struct Project(TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Project {
        let project = Project(TempDir::new().unwrap());
        fs::create_dir(project.resolve_path("tests")).unwrap();
        files.iter().for_each(|(name, text)| project.write_file(name, text));
        project
    }

    fn resolve_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write_file(&self, name: &str, text: &str) {
        fs::create_dir_all(self.resolve_path(name).parent().unwrap()).unwrap();
        fs::write(self.resolve_path(name), text).unwrap();
    }

    fn find_tests(&self) -> Vec<Test> {
        discover_tests(&[".".into()], &self.resolve_path("tests")).unwrap()
    }
}

fn run_tests(tests: &[Test]) -> Vec<TestResult> {
    Runner {
        host: Arc::new(MockHost),
        settings: Settings { warns_of_no_change: true, ..Settings::default() },
    }
    .run_tests(tests)
}

#[test]
fn warns_when_the_pass_makes_no_difference() {
    let project = Project::new(&[
        ("tests/a.test", "RUN: rewright pass | count 1"),
        ("tests/b.test", "RUN: rewright pass"),
        ("tests/c.test", "RUN: rewright pass\nALLOW_LINT: no-change"),
        ("tests/d.test", "RUN: rewright"),
    ]);
    let results = run_tests(&project.find_tests());
    assert!(results.iter().all(|result| result.verdict == Verdict::Pass));
    let warnings: Vec<_> = results.iter().map(|result| &result.warnings).collect();
    assert_eq!(warnings, ["", "the test also passes with the pass left out", "", ""]);
}

#[test]
fn a_panic_is_a_crash_of_one_command() {
    let project = Project::new(&[
        ("tests/a.test", "RUN: not rewright panic"),
        ("tests/b.test", "RUN: not --crash rewright panic"),
    ]);
    let results = run_tests(&project.find_tests());
    assert_eq!(
        results[0].details,
        "$ not rewright panic\na.test:1: `not rewright` crashed (panic: as asked)\n"
    );
    assert_eq!(results[1].verdict, Verdict::Pass);
}

#[test]
fn watching_reruns_only_the_tests_that_read_a_changed_file() {
    let project = Project::new(&[
        ("one.rules", "1"),
        ("tests/a.test", "RUN: rewright ../one.rules"),
        ("tests/b.test", "RUN: rewright ../two.rules > %t && cat %t"),
    ]);
    let mut watcher = Watcher::new(&[project.resolve_path("tests")]).unwrap();
    let round = |watcher: &mut Watcher| {
        let tests = watcher.select_affected(project.find_tests());
        tests.iter().zip(run_tests(&tests)).for_each(|(test, result)| watcher.record_inputs(test, &result));
        tests.into_iter().map(|test| test.name).collect::<Vec<_>>()
    };
    assert_eq!(round(&mut watcher), ["a.test", "b.test"]);
    let edits: [(_, _, &[&str]); 6] = [
        ("one.rules", "2", &["a.test"]),
        ("one.rules", "2", &[]),
        ("two.rules", "new", &["b.test"]),
        ("tests/a.test", "RUN: true", &["a.test"]),
        ("tests/c.test", "RUN: true", &["c.test"]),
        ("tests/lit.toml", "", &["a.test", "b.test", "c.test"]),
    ];
    for (file, text, rerun) in edits {
        project.write_file(file, text);
        watcher.wait_for_change();
        assert_eq!(round(&mut watcher), rerun, "after writing {file}");
    }
}

#[test]
fn watching_continues_when_a_directory_is_replaced() {
    let project = Project::new(&[
        ("top/passes/one.rules", "0"),
        ("tests/a.test", "RUN: rewright ../top/passes/one.rules"),
    ]);
    let mut watcher = Watcher::new(&[project.resolve_path("tests")]).unwrap();
    let rerun = |watcher: &mut Watcher| {
        let tests = watcher.select_affected(project.find_tests());
        tests.iter().zip(run_tests(&tests)).for_each(|(test, result)| watcher.record_inputs(test, &result));
        tests.len()
    };
    assert_eq!(rerun(&mut watcher), 1);
    let removed = || fs::remove_dir_all(project.resolve_path("top/passes")).unwrap();
    let moved = || fs::rename(project.resolve_path("top"), project.resolve_path("old")).unwrap();
    for remove_directory in [&removed as &dyn Fn(), &moved] {
        remove_directory();
        watcher.wait_for_change();
        assert_eq!(rerun(&mut watcher), 1);
        fs::create_dir_all(project.resolve_path("top/passes")).unwrap();
        for version in ["1", "2"] {
            project.write_file("top/passes/one.rules", version);
            watcher.wait_for_change();
            assert_eq!(rerun(&mut watcher), 1);
        }
    }
}

#[test]
fn deep_nesting_is_an_error() {
    let deep = |open: &str, middle: &str, close: &str| open.repeat(50_000) + middle + &close.repeat(50_000);
    let doubling: String =
        (0..40).map(|n| format!("DEFINE: %{{a{n}}} = %{{a{0}}}%{{a{0}}}\n", n + 1)).collect();
    let cases = [
        (format!("REQUIRES: {}", deep("(", "a", ")")), "the condition is nested too deeply"),
        (format!("RUN: {}", deep("not ", "true", "")), "`not` and `env` are nested too deeply\n"),
        (
            format!("RUN: {}", deep("%if true %{", "true", "%}")),
            "`%if` and `%else` are used more than 100 times",
        ),
        (format!("{doubling}RUN: %{{a0}}"), "the substitutions make this command too long"),
    ];
    for (text, error) in cases {
        let result = run_tests(&Project::new(&[("tests/a.test", &text)]).find_tests()).remove(0);
        assert!(result.verdict.is_failure() && result.details.ends_with(error), "{error}");
    }
}
