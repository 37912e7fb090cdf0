//! Tests the `wat` dialect through its public API: parsing, and printing after edits.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rewright_ir::*;

fn wat_dialect() -> &'static dyn Dialect {
    find_dialect("wat").unwrap()
}

/// Returns the parsed module and its last function.
fn parse_module(text: &str) -> (Arc<dyn Module>, Function) {
    let module = wat_dialect().parse_module(text.to_owned().into()).unwrap();
    let body = module.bodies().last().unwrap();
    let function = module.context().parse_body(body.name, module.text().slice(body.span.range())).unwrap();
    (module, function)
}

fn print_function(module: &dyn Module, function: &Function) -> String {
    String::from_utf8(module.context().print_body(function).text.to_vec()).unwrap()
}

fn insert_inst(
    module: &dyn Module,
    function: &mut Function,
    next: Option<Inst>,
    opcode: &str,
    operands: &[Value],
) {
    let inst = function.create_inst(InstData {
        operands: operands.into(),
        origin: Origin::Created(0),
        ..InstData::new(Sym::new(opcode))
    });
    module.context().complete_inst(function, inst, module).unwrap();
    function.insert_inst(inst, function.layout[0], next);
}

fn encode_module(text: &str) -> Vec<u8> {
    let module = wat_dialect().parse_module(text.to_owned().into()).unwrap();
    let options = OutputOptions { binary: true, ..OutputOptions::default() };
    module.assemble(&vec![None; module.bodies().len()], &Default::default(), options).unwrap().concat()
}

#[test]
fn labels_follow_their_constructs() {
    let (module, mut function) = parse_module(
        "(func $f (param $x i32)
  ;; before
  (block $out
    (block ;; label = @2
      (br_table 0 $out 2 (local.get $x)) ;; after
    )
  )
)",
    );
    let [_, _, get, _, end, _] = function.insts().collect::<Vec<_>>()[..] else { panic!() };
    let local =
        function.locals.push(LocalData { name: Name::Hint(sym!("x")), ty: Type::I32, attrs: Attrs::EMPTY });
    insert_inst(&*module, &mut function, Some(get), "loop", &[]);
    insert_inst(&*module, &mut function, Some(end), "local.set", &[Value::Local(local)]);
    insert_inst(&*module, &mut function, Some(end), "end", &[]);
    module.context().verify_function(&function, &*module).unwrap();
    assert_eq!(
        print_function(&*module, &function),
        "(func $f (param $x i32)
  (local $x.1 i32)
  ;; before
  block $out
    block
      loop
        local.get $x ;; after
        br_table 1 $out 3
        local.set $x.1
      end
    end
  end
)"
    );
}

#[test]
fn a_new_import_moves_numeric_references() {
    let (module, _) =
        parse_module("(module\n  (table funcref (elem 0))\n  (func call 0)\n  (export \"f\" (func 0)))");
    let added = [r#"(import "env" "log" (func $log))"#, "(global $n.func[0] (mut i32) (i32.const 0))"];
    let added = added.map(|text| wat_dialect().parse_declaration(text).unwrap());
    assert_eq!(added.each_ref().map(|added| added.symbol.name.as_str()), ["log", "n.func[0]"]);
    assert_eq!(
        String::from_utf8(
            module
                .assemble(
                    &[None],
                    &rewright_ir::ItemChanges { added: added.into(), ..Default::default() },
                    OutputOptions::default()
                )
                .unwrap()
                .concat()
        )
        .unwrap(),
        r#"(module
  (import "env" "log" (func $log))
  (table funcref (elem 1))
  (func call 1)
  (export "f" (func 1))
  (global $n.func%5b0%5d (mut i32) (i32.const 0)))"#
    );
}

#[test]
fn an_invalid_declaration_is_not_written() {
    let (module, _) = parse_module(r#"(module (func $f (export "f")))"#);
    let added = [wat_dialect().parse_declaration(r#"(export "f" (func $f))"#).unwrap()];
    let error = module
        .assemble(
            &[None],
            &rewright_ir::ItemChanges { added: added.into(), ..Default::default() },
            OutputOptions::default(),
        )
        .unwrap_err();
    assert_eq!(error.message, "the module would be invalid: duplicate export name `f` already defined");
}

#[test]
fn items_of_different_kinds_may_share_an_identifier() {
    let (module, function) =
        parse_module("(global $x i32 (i32.const 1)) (tag) (func $x global.get $x drop call 0)");
    let names: Vec<_> = module.symbol_names().into_iter().map(Sym::as_str).collect();
    assert_eq!(names, ["global[0]", "tag[0]", "x"]);
    module.context().verify_function(&function, &*module).unwrap();
}

#[test]
fn parses_holes() {
    let template = "block ?l (param ?ps...) (result i32)\ni32.const ?{n + 1} br 0\nend\n?op\ncatch_all\ni32.load offset=?o";
    let snippet = wat_dialect().parse_snippet(template, SnippetKind::Template).unwrap();
    let holes: Vec<_> = snippet.holes.values().map(|hole| (&template[hole.span.range()], hole.ty)).collect();
    assert_eq!(
        holes,
        [("l", None), ("ps", None), ("n + 1", Some(Type::I32)), ("op", None), ("o", Some(Type::I64))]
    );
    let code: Vec<_> = snippet.code.insts().collect();
    assert_eq!(snippet.code[code[2]].operands[..], [Value::Inst(snippet.results[0].0)]);
    assert_eq!(snippet.opcodes[0].0, code[4]);

    let pattern = wat_dialect().parse_snippet("try", SnippetKind::Pattern).unwrap().code;
    assert!(matches!(pattern[pattern.insts().next().unwrap()].aux.kind(), TypeKind::Hole(_)));
    let error = wat_dialect().parse_snippet("i32.cosnt _", SnippetKind::Pattern).unwrap_err();
    assert_eq!(error.help.unwrap(), "did you mean `i32.const`?");
}

#[test]
fn deep_folding_needs_no_stack() {
    let (module, function) =
        parse_module(&format!("(func {}{})", "(block ".repeat(50_000), ")".repeat(50_000)));
    module.context().verify_function(&function, &*module).unwrap();
    assert_eq!(parse_module(&print_function(&*module, &function)).1.inst_count(), 100_000);
}

/// Generates the same code in flat and folded form. Its branch depths are at most 1.
fn generate_code() -> impl Strategy<Value = (String, String)> {
    let plain = prop::sample::select(
        &[
            "nop",
            "br 0",
            "br 1",
            "br $top",
            "call $f",
            "throw 0",
            "local.get 0 br_table 1 $top 0",
            "return_call 0",
            "f32.const -nan:0x1 drop f64.const 0x1p-1074 drop i64.const 0xffffffffffffffff drop",
            "i32.const 0 i32.load8_u offset=3 align=1 global.set $g",
            "i32.const 0 call_indirect (type $t)",
            "i32.const 0 v128.const i64x2 1 -1 v128.load8_lane offset=2 5 drop",
            "ref.null func ref.null func i32.const 0 select (result funcref) drop",
        ][..],
    );
    plain.prop_map(|text| (text.to_owned(), text.to_owned())).prop_recursive(4, 40, 2, |inner| {
        (0..6, inner.clone(), inner).prop_map(|(shape, (a, fa), (b, fb))| match shape {
            0 => (format!("{a} {b}"), format!("{fa} (; between ;) {fb}")),
            1 => (format!("block $top {a} end $top {b}"), format!("(block $top {fa}) {fb}")),
            2 => (format!("loop {a} end {b}"), format!("(loop ;; comment\n {fa}) {fb}")),
            3 => (
                format!("local.get 0 if {a} else {b} end"),
                format!("(if (local.get 0) (then {fa}) (else {fb}))"),
            ),
            4 => (
                format!("try {a} catch 0 {b} rethrow 0 catch_all end"),
                format!("(try (do {fa}) (catch 0 {fb} (rethrow 0)) (catch_all))"),
            ),
            _ => (format!("try {a} delegate 1 {b}"), format!("(try (do {fa}) (delegate 1)) {fb}")),
        })
    })
}

fn wrap_in_module(code: &str) -> String {
    format!(
        "(module (type $t (func)) (memory 1) (table 1 funcref) (tag) (global $g (mut i32) (i32.const 0)) (func $f (local i32) block $top {code} end))"
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn printed_code_encodes_as_its_source_does((flat, folded) in generate_code()) {
        let (read, mut function) = parse_module(&wrap_in_module(&folded));
        read.context().verify_function(&function, &*read).unwrap();
        for inst in function.insts().collect::<Vec<_>>() {
            function[inst].origin = Origin::Edited(0);
            read.context().complete_inst(&mut function, inst, &*read).unwrap();
        }
        let body = read.context().print_body(&function);
        let printed = read.assemble(&[Some(&body)], &Default::default(), OutputOptions::default()).unwrap();
        let expected = wrap_in_module(&flat);
        let reference = wast::parser::ParseBuffer::new(&expected).unwrap();
        let reference = wast::parser::parse::<wast::Wat>(&reference).unwrap().encode().unwrap();
        prop_assert_eq!(encode_module(&String::from_utf8(printed.concat()).unwrap()), reference);
    }

    #[test]
    fn code_with_a_missing_token_parses_or_reports_a_valid_span((_, folded) in generate_code(), missing in any::<prop::sample::Index>()) {
        let text = wrap_in_module(&folded);
        let mut words: Vec<&str> = text.split(' ').collect();
        words.remove(missing.index(words.len()));
        let text = Bytes::from(words.join(" "));
        let checked = wat_dialect().parse_module(text.clone()).and_then(|module| {
            module.check_items().into_iter().next().map_or(Ok(()), Err)?;
            module.bodies().iter().try_for_each(|body| {
                let function = module.context().parse_body(body.name, text.slice(body.span.range()))?;
                module.context().verify_function(&function, &*module).map_err(|error| error.to_diagnostic(&function))
            })
        });
        prop_assert!(checked.err().is_none_or(|error| error.labels[0].span.end as usize <= text.len()));
    }
}
