//! Tests which functions are run again after an edit, and that the result equals that of a fresh engine.

use std::io;
use std::path::Path;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rewright_driver::{Engine, Files, Job, Output};

struct OneFile<'a>(&'a str);

impl Files for OneFile<'_> {
    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        if path.ends_with("mine.rules") { Ok(self.0.into()) } else { Err(io::ErrorKind::NotFound.into()) }
    }
}

fn create_job(engine: &Engine, passes: &str, rules: &str, module: &str) -> Job {
    let passes = passes.split(',').map(|name| engine.pass(name, &mut OneFile(rules)).unwrap()).collect();
    Job::new(engine.input("a.ll", module.to_owned()), passes)
}

/// Returns the output, and the number of function runs that it took.
fn run_passes(engine: &Engine, passes: &str, rules: &str, module: &str) -> (Output, usize) {
    let before = engine.function_runs();
    let output = engine.run(&create_job(engine, passes, rules, module));
    (output, engine.function_runs() - before)
}

fn get_output_text(output: &Output) -> String {
    String::from_utf8(output.to_vec().unwrap_or_else(|| panic!("{:?}", output.diagnostics))).unwrap()
}

const RULES: &str = "dialect llvm
rule zero {
  match sum: `add _ ?x, 0`
  replace sum with x
}
rule unsafe_call {
  match call: `call _ _(...)`
  when not call.has(\"nounwind\")
  warning \"may throw\" at call
}
";

const MODULE: &str = "declare void @outside() nounwind
define i32 @a(i32 %x) {
  %y = add i32 %x, 0
  ret i32 %y
}
define i32 @b(i32 %x) {
  %y = add i32 %x, 1
  ret i32 %y
}
define void @c() {
  call void @outside()
  ret void
}
";

#[test]
fn editing_one_function_reruns_that_function() {
    let engine = Engine::default();
    assert_eq!(run_passes(&engine, "mine.rules", RULES, MODULE).1, 3);
    assert_eq!(run_passes(&engine, "mine.rules", RULES, MODULE).1, 0);
    // It grows, so the function after it moves.
    let (output, runs) = run_passes(&engine, "mine.rules", RULES, &MODULE.replace("%x, 1", "%x, 0 ; edited"));
    assert_eq!((runs, output.changed), (1, vec!["a", "b"]));
}

#[test]
fn editing_a_header_reruns_the_functions_that_read_it() {
    let engine = Engine::default();
    run_passes(&engine, "mine.rules", RULES, MODULE);
    let (output, runs) = run_passes(&engine, "mine.rules", RULES, &MODULE.replace(" nounwind", ""));
    assert_eq!((runs, output.diagnostics.len()), (1, 1));
}

#[test]
fn editing_a_comment_in_a_rule_file_reruns_nothing() {
    let engine = Engine::default();
    let failing = RULES.replace("replace sum with x", "erase sum.prev!");
    let (first, _) = run_passes(&engine, "mine.rules", &failing, MODULE);
    let (second, runs) = run_passes(&engine, "mine.rules", &format!("// A comment.\n{failing}"), MODULE);
    assert_eq!(runs, 0);
    let start = |output: &Output| output.diagnostics[0].labels[0].span.start;
    assert_eq!(start(&second), start(&first) + 14, "the error moves with its rule");
    assert_eq!(run_passes(&engine, "mine.rules", RULES, MODULE).1, 3);
}

#[test]
fn every_edit_inside_a_string_or_code_takes_effect() {
    let get_warning = |engine: &Engine, text: &str| {
        let rules = format!("dialect llvm\nrule note {{ warning \"{text}\" }}");
        run_passes(engine, "mine.rules", &rules, MODULE).0.diagnostics[0].message.clone()
    };
    let engine = Engine::default();
    for text in ["`a` //old", "`a` //new", "`a`  //new", "`a` {1} //new", "`a` {\"//x\"}", "`a` {\"//y\"}"] {
        assert_eq!(get_warning(&engine, text), get_warning(&Engine::default(), text));
    }
}

#[test]
fn editing_an_import_frees_stale_results() {
    let engine = Engine::default();
    let load = |n: usize| engine.pass("mine.rules", &mut OneFile(&format!("use \"draft{n}\""))).unwrap();
    let first = Arc::downgrade(&engine.with_mentions(&load(0)));
    // Salsa frees a replaced result in the revision after.
    for version in 1..4 {
        engine.with_mentions(&load(version));
    }
    assert_eq!(first.strong_count(), 0);
}

#[test]
fn evicted_inputs_are_reused() {
    let engine = Engine::default();
    let load_module = |name: &str, version: usize| {
        engine.retain_files(|_| false);
        let text = format!("; {version}\n{MODULE}");
        let module = engine.module(engine.input(name, text.clone())).unwrap();
        assert_eq!(module.text(), text.as_bytes());
        Arc::downgrade(&module)
    };
    let modules = [
        load_module("<stdin>", 0),
        load_module("a.ll", 1),
        load_module("<stdin>", 2),
        load_module("b.ll", 3),
    ];
    assert_eq!([modules[0].strong_count(), modules[1].strong_count()], [0, 0]);
}

#[test]
fn history_distinguishes_rules_of_different_passes() {
    let rules = "dialect llvm\nrule negate { match sum: `add ?t ?x, 1` replace sum with `sub ?t ?x, -1` }";
    let engine = Engine::default();
    let job = create_job(&engine, "dce,mine.rules,dce", rules, MODULE);
    let histories = engine.history(&job, &["a", "b"].map(rewright_ir::Sym::new));
    let [history] = &histories[..] else { panic!("only `b` changes") };
    let editors: Vec<_> = history.result().insts().map(|inst| history.last_editor(inst)).collect();
    assert_eq!(editors[0].map(|editor| job[editor.pass].name()), Some("mine"));
}

const CALLER_AND_CALLEE: &str = "declare ptr @malloc(i64)
@global = global ptr null
define void @callee(ptr %p) {
  store i8 1, ptr %p
  ret void
}
define void @caller() {
  %p = call ptr @malloc(i64 1)
  call void @callee(ptr %p)
  ret void
}
";

#[test]
fn caller_is_rerun_only_if_callee_summary_changes() {
    let engine = Engine::default();
    assert_eq!(run_passes(&engine, "heap2stack", "", CALLER_AND_CALLEE).0.changed, ["caller"]);
    let (output, runs) = run_passes(&engine, "heap2stack", "", &CALLER_AND_CALLEE.replace("i8 1", "i8 2"));
    assert_eq!((runs, output.changed), (1, vec!["caller"]));
    let capturing = CALLER_AND_CALLEE.replace("i8 1, ptr %p", "ptr %p, ptr @global");
    let (output, runs) = run_passes(&engine, "heap2stack", "", &capturing);
    assert_eq!((runs, output.changed), (2, vec![]));
}

#[test]
fn summaries_do_not_outlive_their_rules() {
    let rules = "rel is_long(f: Function) = f.insts.count > 1
rule long { when is_long(function) warning \"long\" }";
    let engine = Engine::default();
    assert_eq!(run_passes(&engine, "mine.rules", rules, MODULE).0.diagnostics.len(), 3);
    assert_eq!(run_passes(&engine, "mine.rules", &rules.replace("> 1", "> 2"), MODULE).0.diagnostics, []);
}

#[test]
fn bodies_are_parsed_lazily() {
    let module = format!("{CALLER_AND_CALLEE}define void @broken() {{\n  br label\n}}\n");
    let engine = Engine::default();
    assert!(run_passes(&engine, "heap2stack", "", &module).0.is_ok());
    assert!(!run_passes(&engine, "dce", "", &module).0.is_ok());
}

/// `choices[n]` is the (action, callee) of function `n`, which may pass its argument or a new allocation to the callee.
fn generate_module(choices: &[(usize, usize)]) -> String {
    let mut text =
        "declare ptr @malloc(i64)\ndeclare void @free(ptr)\n@global = global ptr null\n".to_owned();
    for (n, &(action, callee)) in choices.iter().enumerate() {
        let callee = callee % choices.len();
        let body = match action {
            0 => "store ptr %p, ptr @global".to_owned(),
            1 => "call void @free(ptr %p)".to_owned(),
            2 => "%s = alloca i8\n  store i8 1, ptr %s\n  %v = load i8, ptr %s\n  store i8 %v, ptr %p"
                .to_owned(),
            3 => format!("call void @f{callee}(ptr %p)"),
            _ => format!("%q = call ptr @malloc(i64 8)\n  call void @f{callee}(ptr %q)"),
        };
        text += &format!("define void @f{n}(ptr %p) {{\n  {body}\n  ret void\n}}\n");
    }
    text
}

const PASSES: &str = "mem2reg,heap2stack,dce";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 20, ..Default::default() })]

    #[test]
    fn incremental_output_equals_fresh_output(edits in prop::collection::vec((0..6usize, 0..6usize, 0..6usize), 8)) {
        let engine = Engine::default();
        let mut choices = vec![(2, 0), (3, 0), (4, 1), (4, 0), (3, 5), (4, 4)];
        for (function, action, callee) in edits {
            choices[function] = (action, callee);
            let module = generate_module(&choices);
            let warm = run_passes(&engine, PASSES, "", &module);
            let fresh = run_passes(&Engine::default(), PASSES, "", &module);
            prop_assert_eq!(get_output_text(&warm.0), get_output_text(&fresh.0));
        }
    }
}

#[test]
fn output_does_not_depend_on_thread_count() {
    let module = generate_module(&(0..2000).map(|n| (n * 7 % 6, n * 13 + 5)).collect::<Vec<_>>());
    let run_with_threads = |threads| {
        let engine = Engine::default();
        let mut job = create_job(&engine, PASSES, "", &module);
        job.threads = threads;
        get_output_text(&engine.run(&job))
    };
    assert_ne!(run_with_threads(1), module);
    assert_eq!(run_with_threads(1), run_with_threads(4));
}

#[test]
fn shared_fixpoints_do_not_depend_on_thread_count() {
    let lattice = "lattice fn size(f: Function) -> Int from 0 join max widen after 1 to 1000 =
        max([f.insts.count] ++ [size(callee) for callee: Function in f.mentions]) ?? 0";
    let set = "rel size(f: Function) yields Int {
        yield f.insts.count
        for callee: Function in f.mentions and count in size(callee) { yield count }
    }";
    // The first function is slow, so that another thread reaches the cycle first, at another function.
    let mut module = format!(
        "define void @slow() {{\n call void @f3()\n{} ret void\n}}\n",
        " fence seq_cst\n".repeat(20_000)
    );
    for index in 0..6 {
        let fences = " fence seq_cst\n".repeat(index * 5 % 7);
        module += &format!(
            "define void @f{index}() {{\n call void @f{}()\n{fences} ret void\n}}\n",
            (index + 1) % 6
        );
    }
    for definition in [lattice, set] {
        let rules = format!(
            "dialect llvm\n{definition}
            rule report {{
              when all inst in function.insts: \"{{inst}}\" != \"\"
              warning \"{{size(function)}}\"
            }}"
        );
        let [sequential, parallel] = [1, 4].map(|thread_count| {
            let engine = Engine::default();
            let mut job = create_job(&engine, "mine.rules", &rules, &module);
            job.threads = thread_count;
            engine.run(&job).diagnostics
        });
        assert_eq!(sequential.len(), 7, "{sequential:?}");
        assert_eq!(sequential, parallel);
    }
}
