//! The `llvm` dialect through its traits: printing, edits, snippets and attributes.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rewright_ir::llvm::Llvm;
use rewright_ir::*;

fn parse_module(text: &str) -> Arc<dyn Module> {
    Llvm.parse_module(Bytes::from(text.to_owned())).expect("the module parses")
}

fn parse_function(module: &dyn Module, index: usize) -> Function {
    let Body { name, span } = module.bodies()[index];
    let function =
        module.context().parse_body(name, module.text().slice(span.range())).expect("the body parses");
    assert_eq!(module.context().verify_function(&function, module), Ok(()));
    function
}

/// Returns the module with `edit` applied to every body and the declarations `added`, reprinted
/// from the IR.
fn reprint_module(text: &str, edit: impl Fn(&mut Function), added: &[&str]) -> String {
    let module = parse_module(text);
    assert_eq!(module.check_items(), []);
    let print = |index| {
        let mut function = parse_function(&*module, index);
        edit(&mut function);
        module.context().print_body(&function)
    };
    let printed: Vec<_> = (0..module.bodies().len()).map(print).collect();
    let added: Vec<_> = added.iter().map(|text| Llvm.parse_declaration(text).unwrap()).collect();
    let chunks = module.assemble(
        &printed.iter().map(Some).collect::<Vec<_>>(),
        &rewright_ir::ItemChanges { added, ..Default::default() },
        OutputOptions::default(),
    );
    String::from_utf8(chunks.unwrap().concat()).unwrap()
}

const EVERY_FORM: &str = include_str!("every-form.ll");

#[test]
fn every_form_round_trips() {
    for text in [
        EVERY_FORM.to_owned(),
        EVERY_FORM.replace('\n', "\r\n"),
        format!("\u{feff}{}", EVERY_FORM.trim_end()),
    ] {
        assert_eq!(reprint_module(&text, |_| {}, &[]), text);
    }
}

#[test]
fn splitting_depends_on_neither_indentation_nor_lines() {
    let names = |text: &str| parse_module(text).symbol_names();
    assert_eq!(names(&EVERY_FORM.replace('\n', "\n  ")), names(EVERY_FORM));
    let crowded =
        "@a = global i8 0 declare {i8} @b() define {i8} @c() { ; }\n ret {i8} poison } @d = global i8\n 1";
    assert_eq!(names(crowded), ["a", "b", "c", "d"].map(Sym::new));
}

#[test]
fn no_prefix_of_a_module_panics() {
    for end in (0..EVERY_FORM.len()).step_by(3) {
        let Ok(module) = Llvm.parse_module(Bytes::from_static(&EVERY_FORM.as_bytes()[..end])) else {
            continue;
        };
        module.check_items();
        if let Some(body) = module.bodies().last() {
            // A truncated body is rejected at every truncation offset.
            let text = module.text().slice(body.span.range());
            assert!(module.context().parse_body(body.name, text.slice(..end % text.len())).is_err());
        }
    }
}

#[test]
fn an_edit_renumbers_values_and_updates_block_addresses() {
    let text = "@table = constant ptr blockaddress(@f, %3)\n\
        define ptr @f(i32 %0) {\n  %2 = add i32 %0, 1 ; gone\n  br label %3 ; kept\n\n\
        3: ; preds = %1\n  %x = add i32 %0, 2\n  %5 = add i32 %x, 3\n  ret ptr blockaddress(@f, %3)\n}\n";
    let edit = |function: &mut Function| {
        let insts: Vec<_> = function.insts().collect();
        function.remove_inst(insts[0]);
        function[insts[3]].name = Name::Hint(sym!("x"));
        function.attrs = function.attrs.with(Attr::flag(sym!("nounwind"))).with(Attr::flag(sym!("internal")));
    };
    let expected = "@table = constant ptr blockaddress(@f, %2)\n@new = global i8 0\n\
        define internal ptr @f(i32 %0) nounwind {\n  br label %2 ; kept\n\n\
        2:                                                ; preds = %1\n  %x = add i32 %0, 2\n  %x1 = add i32 %x, 3\n  \
        ret ptr blockaddress(@f, %2)\n}\n\ndeclare void @g()\n";
    assert_eq!(reprint_module(text, edit, &["void @g()", "@new = global i8 0"]), expected);
}

#[test]
fn legacy_syntax_is_upgraded() {
    let old = "define void @f(i8* %p) {\n  call void bitcast (void (i8*)* @f to void (i32*)*)(i32* null)\n  \
        call void @llvm.dbg.declare(metadata i8* %p, metadata !0, metadata !DIExpression()), !dbg !0\n  ret void\n}\n\
        declare void @llvm.dbg.declare(metadata, metadata, metadata)\n!0 = !{}\n";
    let to_value = |function: &mut Function| {
        let record = function.insts().nth(1).unwrap();
        assert_eq!(function[record].opcode, sym!("#dbg_declare"));
        function[record].opcode = sym!("#dbg_value");
    };
    let new = "define void @f(i8* %p) {\n  call void @f(ptr null)\n  \
        call void @llvm.dbg.value(metadata ptr %p, metadata !0, metadata !DIExpression()), !dbg !0\n  ret void\n}\n\
        declare void @llvm.dbg.declare(metadata, metadata, metadata)\n\n\
        declare void @llvm.dbg.value(metadata, metadata, metadata)\n!0 = !{}\n";
    assert_eq!(reprint_module(old, to_value, &[]), new);
}

#[test]
fn an_unknown_instruction_keeps_its_text_and_its_uses() {
    let text =
        "define i8 @f(i8 %0) {\n  %5 = novel fancy i8 %0, [ \"a\" %0 ], !dbg !0\n  ret i8 %5\n}\n!0 = !{}\n";
    let function = parse_function(&*parse_module(text), 0);
    let data = &function[function.insts().next().unwrap()];
    assert_eq!((data.effects, data.operands.len(), data.ty), (Effects::ANYTHING, 2, Type::I8));
    assert_eq!(reprint_module(text, |_| {}, &[]), text.replace("%5", "%2"));
}

#[test]
fn attributes_match_every_alias() {
    let module = parse_module(
        "declare void @new(ptr captures(none)) #0\ndeclare void @old(ptr nocapture) argmemonly readonly\n\
         attributes #0 = { memory(argmem: read) }\nattributes #0 = { allocsize(0, 1) }",
    );
    let expanded = |name| module.context().expand_aliases(module.symbol(Sym::new(name)).unwrap().attrs);
    for attrs in [expanded("new"), expanded("old")] {
        assert!(attrs.has(sym!("argmemonly")) && attrs.has(sym!("readonly")) && !attrs.has(sym!("readnone")));
        assert_eq!(attrs.get(Slot::Whole, sym!("memory")), Some(AttrValue::Word(sym!("argmem: read"))));
        assert_eq!(attrs.get(Slot::Operand(0), sym!("nocapture")), Some(AttrValue::Flag));
        assert_eq!(attrs.get(Slot::Operand(0), sym!("captures")), Some(AttrValue::Word(sym!("none"))));
    }
    assert_eq!(expanded("new").get(Slot::Whole, sym!("allocsize")), Some(AttrValue::Word(sym!("0,1"))));
}

#[test]
fn layouts_follow_the_data_layout() {
    let module = parse_module(
        "target datalayout = \"e-p:32:32-i64:64\"\n%s = type { i8, i64, ptr }\n%loop = type { %loop }",
    );
    let layout = |text| match Llvm.parse_literal(text) {
        Ok(Value::Type(ty)) => module.context().get_layout(ty).map(|layout| (layout.size, layout.align)),
        other => panic!("{other:?}"),
    };
    let layouts = ["%s", "[3 x i17]", "<{ i8, i32 }>", "<3 x i32>", "i128", "%loop"].map(layout);
    assert_eq!(layouts, [Some((24, 8)), Some((12, 4)), Some((5, 1)), Some((16, 16)), Some((16, 8)), None]);
}

/// Formats the operands of `pattern` as hole names or `const`, with `|` before the trailing
/// operands.
fn format_operands(pattern: &str) -> String {
    let snippet = Llvm
        .parse_snippet(pattern, SnippetKind::Pattern)
        .unwrap_or_else(|error| panic!("{pattern}: {error:?}"));
    let data = &snippet.code[snippet.code.insts().next().unwrap()];
    let show = |operands: &[Value]| {
        let name = |operand: &Value| match *operand {
            Value::Hole(hole) => &pattern[snippet.holes[hole].span.range()],
            _ => "const",
        };
        operands.iter().map(name).collect::<Vec<_>>().join(" ")
    };
    format!("{}|{}", show(data.main_operands()), show(data.trailing_operands()))
}

#[test]
fn holes_parse_as_operands() {
    for (pattern, expected) in [
        ("call void @free(?p)", "const p|"),
        ("musttail? call _ ?f(_ ?n, ...) bundles?", "f n ...|"),
        ("invoke _ _(?args...) to label ?ok unwind label ?pad", "_ args|ok pad"),
        ("store volatile? atomic? ?v, ?p, align ?n", "v p|"),
        ("?x = alloca ?t, i32 ?n", "|n"),
        ("add nsw ?t ?x, 0", "x const|"),
        ("icmp ?predicate _ ?a, null", "a const|"),
        ("?op ?t ?a to ?u", "a|"),
        ("phi ?t ?entries...", "entries|"),
        ("switch i32 ?x, label ?d [?cases...]", "x d cases|"),
        ("getelementptr ?t, ?base, ?indices...", "base indices|"),
        ("landingpad ?t cleanup? ?clauses...", "clauses|"),
        ("#dbg_declare(_ ?slot, ?variable, ?expression)", "slot variable expression|"),
        ("ret ...", "...|"),
    ] {
        assert_eq!(format_operands(pattern), expected, "{pattern}");
    }
}

#[test]
fn invalid_snippets_report_errors() {
    for (text, kind, message, help) in [
        (
            "stor ?v, ?p",
            SnippetKind::Pattern,
            "`stor` is not an opcode of LLVM IR",
            Some("did you mean `store`?"),
        ),
        ("store ?v", SnippetKind::Pattern, "`store` takes 2 operands, but has 1", None),
        (
            "icmp eqq i8 ?a, ?b",
            SnippetKind::Pattern,
            "expected the predicate, found `eqq`",
            Some("did you mean `eq`?"),
        ),
        (
            "ret i8 %x",
            SnippetKind::Pattern,
            "a pattern cannot name a value of the program",
            Some("write `?x` to bind it, or `_` to ignore it"),
        ),
        (
            "ret i8 %x",
            SnippetKind::Template,
            "the value `%x` is not defined",
            Some("a variable of the rule is written `?x`"),
        ),
        (
            "ret {i8} {i8 ?x}",
            SnippetKind::Template,
            "a constant cannot contain a hole; use an instruction to build the value",
            None,
        ),
    ] {
        let error = Llvm.parse_snippet(text, kind).unwrap_err();
        assert_eq!((error.message.as_str(), error.help.as_deref()), (message, help));
    }
}

#[test]
fn completion_infers_types_and_rejects_invalid_operands() {
    let module = parse_module("declare i32 @printf(ptr, ...)");
    let text = "%a = icmp eq <2 x i8> poison, poison\n%b = extractvalue {i8, ptr} poison, 1\n%c = call i32 @printf(ptr %b, i8 1)\nbr label %next\nnext:";
    let mut code = Llvm.parse_snippet(text, SnippetKind::Template).unwrap().code;
    let insts: Vec<_> = code.insts().collect();
    for &inst in &insts {
        code[inst].origin = Origin::Created(0);
        assert_eq!(module.context().complete_inst(&mut code, inst, &*module), Ok(()));
    }
    let types = [code[insts[0]].ty, code[insts[1]].ty, code[insts[2]].aux].map(|ty| Llvm.format_type(ty));
    assert_eq!(types, ["<2 x i1>", "ptr", "i32 (ptr, ...)"]);
    code[insts[3]].operands[0] = Value::Inst(insts[0]);
    assert_eq!(
        module.context().complete_inst(&mut code, insts[3], &*module).unwrap_err(),
        "operand 0 of `br` must be a label"
    );
}

fn generate_constants() -> impl Strategy<Value = Const> {
    let float = |kind| move |bits: u128| Const::new(Type::new(TypeKind::Float(kind)), ConstKind::Float(bits));
    let scalars = prop_oneof![
        (1..200u32, any::<i128>()).prop_map(|(bits, value)| Const::int(Type::int(bits), value)),
        any::<u16>().prop_map_into().prop_map(float(FloatKind::Half)),
        any::<u32>().prop_map_into().prop_map(float(FloatKind::Single)),
        any::<u64>().prop_map_into().prop_map(float(FloatKind::Double)),
        any::<i16>()
            .prop_map(|number| (f64::from(number) / 8.0).to_bits().into())
            .prop_map(float(FloatKind::Double)),
        any::<u128>().prop_map(float(FloatKind::Quad)),
        proptest::collection::vec(any::<u8>(), 0..8).prop_map(|bytes| Const::new(
            Type::new(TypeKind::Array(bytes.len() as u64, Type::I8)),
            ConstKind::Bytes(bytes.into())
        )),
    ];
    scalars.prop_recursive(3, 12, 4, |inner| {
        (proptest::collection::vec(inner, 0..4), any::<bool>()).prop_map(|(parts, packed)| {
            let ty =
                Type::new(TypeKind::Struct { packed, fields: parts.iter().map(|part| part.ty()).collect() });
            Const::new(ty, ConstKind::Aggregate(parts.into()))
        })
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn printed_functions_round_trip(values in proptest::collection::vec((generate_constants(), "[a1\"; é]{0,3}", any::<bool>()), 1..8)) {
        let module = parse_module("define void @f() {\n  ret void\n}");
        let mut built = parse_function(&*module, 0);
        let entry = built.layout[0];
        let mut last = None;
        for (constant, name, uses_last) in values {
            let operand = if uses_last && let Some(last) = last { Value::Inst(last) } else { Value::Const(constant) };
            let inst = built.create_inst(InstData { operands: [operand][..].into(), name: Name::Hint(Sym::new(&name)), ..InstData::new(sym!("freeze")) });
            built.insert_inst(inst, entry, built.last(entry));
            module.context().complete_inst(&mut built, inst, &*module).unwrap();
            last = Some(inst);
        }
        let text = module.context().print_body(&built).text;
        let read = module.context().parse_body(built.name, text.clone()).unwrap();
        let outline = |function: &Function| {
            let position = |inst| function.insts().position(|other| other == inst);
            let operand = |&operand: &Value| if let Value::Inst(inst) = operand { Err(position(inst)) } else { Ok(operand) };
            function.insts().map(|inst| (function[inst].ty, function[inst].operands.iter().map(operand).collect())).collect::<Vec<(_, Vec<_>)>>()
        };
        prop_assert_eq!(outline(&read), outline(&built));
        prop_assert_eq!(module.context().print_body(&read).text, text);
    }
}
