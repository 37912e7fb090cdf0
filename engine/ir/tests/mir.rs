//! Tests the `mir` dialect through its public API: parsing, and printing after edits.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rewright_ir::*;

fn mir_dialect() -> &'static dyn Dialect {
    find_dialect("mir").unwrap()
}

fn parse_module(text: &str) -> (Arc<dyn Module>, Function) {
    let module = mir_dialect().parse_module(text.to_owned().into()).unwrap();
    let body = module.bodies()[0];
    let function = module.context().parse_body(body.name, module.text().slice(body.span.range())).unwrap();
    (module, function)
}

fn print_function(module: &dyn Module, function: &Function) -> String {
    String::from_utf8(module.context().print_body(function).text.to_vec()).unwrap()
}

fn create_inst(
    module: &dyn Module,
    function: &mut Function,
    opcode: &str,
    defs: u16,
    operands: &[Value],
) -> Inst {
    let data = InstData {
        operands: operands.into(),
        defs,
        origin: Origin::Created(0),
        ..InstData::new(Sym::new(opcode))
    };
    let inst = function.create_inst(data);
    module.context().complete_inst(function, inst, module).unwrap();
    inst
}

fn list_stackified_registers(function: &Function) -> Vec<String> {
    let flagged = function.locals.values().filter(|local| local.attrs.has(sym!("stackified")));
    flagged.map(|local| function.resolve_name(local.name).unwrap().into_owned()).collect()
}

#[test]
fn infers_stackified_registers() {
    let stack = "implicit-def $value_stack, implicit $value_stack";
    let (_, function) = parse_module(&format!(
        "name: f\nbody: |\n  bb.0:
    %stranded:i32 = CONST_I32 0, {stack}
    %local:i32 = CONST_I32 1
    %left:i32 = CONST_I32 2, {stack}
    EH_LABEL <mcsymbol >
    %right:i32 = CONST_I32 3, {stack}
    DBG_VALUE %right, $noreg, !1, !DIExpression()
    %twice:i32 = CALL @g, %stranded, %left, %local, %right, {stack}
    %condition:i32 = ADD_I32 %twice, %twice, {stack}
    BR_IF %bb.0, %condition\n"
    ));
    assert_eq!(list_stackified_registers(&function), ["left", "right", "condition"]);
}

#[test]
fn updates_the_header_after_edits() {
    let (module, mut function) = parse_module(
        "name: f
registers:
  - { id: 7, class: i64 }
machineFunctionInfo:
  wasmEHFuncInfo: { 1: 4 }
body: |
  bb.0:
    successors: %bb.1(0x40000000), %bb.4(0x40000000)
    ; stays
    %0:i32 = nuw LOAD_I32_A32 2, 0, killed $sp32, debug-location !3 :: (load (s32)) ; too
    %1:i32 = CONST_I32 1
    DBG_VALUE %1, $noreg, !1, !DIExpression()

  bb.1 (landing-pad):
  ; predecessors: %bb.0
    RETURN

  bb.4 (landing-pad):
    RETURN
",
    );
    let [entry, pad, _] = function.layout[..] else { panic!() };
    let [load, constant, ..] = function.insts().collect::<Vec<_>>()[..] else { panic!() };
    function[load].operands[2] = Value::Const(Const::int(Type::I64, -8));
    function[load].origin = Origin::Edited(0);
    function.remove_inst(constant);
    let fresh = function.blocks.push(BlockData::default());
    function.layout = vec![entry, fresh, pad];
    function.blocks[entry].successors = Some(vec![fresh]);
    function.blocks[fresh].successors = Some(vec![pad]);
    let local =
        function.locals.push(LocalData { name: Name::Hint(sym!("tmp")), ty: Type::F32, attrs: Attrs::EMPTY });
    let call = create_inst(
        &*module,
        &mut function,
        "CALL",
        1,
        &[Value::Local(local), Value::Const(Const::global(sym!("a b")))],
    );
    function.insert_inst(call, fresh, None);
    function.attrs = function.attrs.with(Attr::flag(sym!("isCFGStackified")));
    assert_eq!(
        print_function(&*module, &function),
        "name: f
registers:
  - { id: 7, class: i64 }
  - { id: 8, class: f32 }
machineFunctionInfo:
  isCFGStackified: true
  wasmEHFuncInfo:  {}
body: |
  bb.0:
    successors: %bb.5
    ; stays
    %0:i32 = nuw LOAD_I32_A32 2, -8, killed $sp32, debug-location !3 :: (load (s32)) ; too
    DBG_VALUE $noreg, $noreg, !1, !DIExpression()

  bb.5:
    successors: %bb.1
    %8:f32 = CALL @\"a b\", implicit-def $arguments, implicit $sp32, implicit $sp64

  bb.1 (landing-pad):
  ; predecessors: %bb.5
    RETURN
"
    );
}

#[test]
fn parses_holes() {
    let template = "?a, %t:i32 = TEE_I32 ?{f(1, 2)}\nBR %bb.out\n?b:\n?x = ?{e} ?ys...\nout: END_BLOCK";
    let snippet = mir_dialect().parse_snippet(template, SnippetKind::Template).unwrap();
    let holes: Vec<_> = snippet.holes.values().map(|hole| &template[hole.span.range()]).collect();
    assert_eq!(holes, ["a", "f(1, 2)", "b", "x", "e", "ys"]);
    let defs: Vec<_> = snippet.code.insts().map(|inst| snippet.code[inst].defs).collect();
    assert_eq!(defs, [2, 0, 1, 0]);
    assert_eq!((snippet.code.layout.len(), snippet.labels.len(), snippet.opcodes.len()), (3, 1, 1));
}

#[test]
fn rejects_invalid_snippets() {
    let error = |text, kind| mir_dialect().parse_snippet(text, kind).unwrap_err();
    assert_eq!(error("RETHORW _", SnippetKind::Pattern).help.unwrap(), "did you mean `RETHROW`?");
    assert_eq!(error("BR_IF ?target", SnippetKind::Pattern).message, "`BR_IF` takes 2 operands, not 1");
    assert_eq!(error("CONST_I32 1", SnippetKind::Template).message, "`CONST_I32` defines 1 register, not 0");
    assert_eq!(error("BR %bb.out", SnippetKind::Template).message, "there is no block `%bb.out`");
}

#[test]
fn estimates_the_version() {
    let properties = |fields: &str, code: &str| {
        let (module, _) =
            parse_module(&format!("name: f\n{fields}body: |\n  bb.0:\n    ; CATCH_LEGACY\n    {code}\n"));
        ["version", "exception-style"].map(|name| module.context().get_property(name).unwrap())
    };
    assert_eq!(properties("", "CATCH_ALL"), ["13", "legacy"]);
    assert_eq!(properties("", "RETHROW %bb.0"), ["22", "legacy"]);
    assert_eq!(properties("", "CATCH_ALL\n    RETHROW %bb.0"), ["19", "legacy"]);
    assert_eq!(properties("", "CLEANUPRET"), ["13", "legacy"]);
    assert_eq!(properties("exposesReturnsTwice: false\n", "RETURN"), ["13", "legacy"]);
    assert_eq!(properties("", "CATCH_ALL_LEGACY"), ["22", "legacy"]);
    assert_eq!(properties("noPhis: true\n", "RETURN"), ["20", "legacy"]);
    assert_eq!(properties("noPhis: true\n", "%0:i32 = CATCH &__cpp_exception"), ["20", "exnref"]);
}

const LINES: [&str; 10] = [
    "%0:i32 = ARGUMENT_i32 0, implicit $arguments",
    "dead %sum:i64 = nuw nsw CALL @\"odd, name\", killed %0, undef %0, implicit-def dead $arguments, debug-location !4",
    "STORE_I32_A32 2, @g + 8, $sp32, %0 :: (store (s32) into %ir.\"a;b\", align 4), (load (s8))",
    "%2:f64 = CONST_F64 double -1.500000e+00",
    "; a comment\n    EH_LABEL <mcsymbol > ; and another",
    "DBG_VALUE %0, $noreg, !3, !DIExpression(DW_OP_plus_uconst, 4), debug-location !9",
    "BR_IF %bb.0, %0",
    "NEW_OPCODE -9223372036854775808, &memcpy, %stack.0",
    "%3:i32, %4:i32 = TEE_I32 %0, implicit-def $value_stack, implicit $value_stack",
    "RETURN",
];

fn generate_document() -> impl Strategy<Value = String> {
    let block = (
        prop::sample::select(&["", ".name", " (%ir-block.1, landing-pad, align 4)"][..]),
        prop::collection::vec(0..LINES.len(), 0..6),
    );
    (prop::collection::vec(block, 1..5), any::<bool>()).prop_map(|(blocks, crlf)| {
        let mut text = format!("---\nname: f\nbody: |\n  bb.0:\n    {}\n", LINES[0]);
        for (number, (label, lines)) in (1..).zip(blocks) {
            text += &format!("\n  bb.{}{label}:\n    successors: %bb.0(0x80000000)\n", number * 2);
            text.extend(lines.iter().map(|&line| format!("    {}\n", LINES[line])));
        }
        text.replace('\n', if crlf { "\r\n" } else { "\n" })
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn printing_from_fields_reproduces_the_source(text in generate_document()) {
        let (module, mut function) = parse_module(&text);
        for inst in function.insts().collect::<Vec<_>>() {
            function[inst].origin = Origin::Edited(0);
        }
        prop_assert_eq!(print_function(&*module, &function), text);
    }

    #[test]
    fn edited_code_round_trips(text in generate_document(), edges in prop::collection::vec((0..9usize, 0..9usize), 1..6)) {
        let (module, mut function) = parse_module(&text);
        for (at, to) in edges {
            let block = function.blocks.push(BlockData::default());
            let to = function.layout[to % function.layout.len()];
            function.layout.insert(1 + at % function.layout.len(), block);
            function.blocks[block].successors = Some(vec![to]);
            function.blocks[block].unwinds_to = Some(to);
            let branch = create_inst(&*module, &mut function, "BR", 0, &[Value::Block(to)]);
            function.insert_inst(branch, block, None);
        }
        let describe = |function: &Function| -> Vec<String> {
            let show = |block| module.context().format_value(function, Value::Block(block));
            let blocks = function.layout.iter().map(|&block| {
                let code: Vec<_> = function.insts_of(block).map(|inst| module.context().format_inst(function, inst)).collect();
                let edges: Vec<_> = function.successors(block).map(show).collect();
                format!("{} {edges:?} {:?} {code:?}", show(block), function.blocks[block].unwinds_to.map(show))
            });
            blocks.collect()
        };
        prop_assert_eq!(describe(&parse_module(&print_function(&*module, &function)).1), describe(&function));
    }

    #[test]
    fn a_truncated_file_parses_or_reports_a_valid_span(text in generate_document(), length in any::<prop::sample::Index>()) {
        let text = Bytes::from(text[..length.index(text.len())].to_owned());
        let read = mir_dialect().parse_module(text.clone()).and_then(|module| {
            module.bodies().iter().try_for_each(|body| module.context().parse_body(body.name, text.slice(body.span.range())).map(drop))
        });
        prop_assert!(read.err().is_none_or(|error| error.labels[0].span.end as usize <= text.len()));
    }
}
