//! A generator of random functions, and a minimal host that runs rules on one.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::Arc;

use cranelift_entity::PrimaryMap;
use proptest::prelude::*;
use rewright_ir::{Bytes, Function, Module, Sym, Symbol, Symbols};

use crate::context::Objects;
use crate::program::{OptionId, Program};
use crate::value::OwnedValue;
use crate::{BytecodeCache, EvalResult, Host, Limits, Loader, PassContext, Source, StageRunner};

/// A function `@f` of up to seven blocks, with loops, unreachable blocks and chains of additions.
pub(super) fn generate_function() -> impl Strategy<Value = String> {
    let additions = prop::collection::vec((0..6usize, 0..4usize), 0..5);
    prop::collection::vec((additions, 0..8usize, [0..42usize, 0..42]), 1..8).prop_map(|blocks| {
        let mut text = "define void @f(i32 %x, i1 %c, ptr %p) {\n".to_owned();
        let mut entry_values = BTreeSet::from(["%x".to_owned(), "1".to_owned()]);
        for (block, (additions, end, targets)) in blocks.iter().enumerate() {
            let mut values: Vec<String> = entry_values.iter().cloned().collect();
            writeln!(text, "b{block}:").unwrap();
            for (index, &(choice, constant)) in additions.iter().enumerate() {
                let operand = values[values.len() - 1 - choice % values.len()].clone();
                if choice == 5 {
                    writeln!(text, "  store i32 {operand}, ptr %p").unwrap();
                } else {
                    writeln!(text, "  %v{block}.{index} = add i32 {operand}, {constant}").unwrap();
                    values.push(format!("%v{block}.{index}"));
                }
            }
            let [first, second] = targets.map(|target| 1 + target % (blocks.len() - 1).max(1));
            match end {
                _ if blocks.len() == 1 || *end == 0 => writeln!(text, "  ret void"),
                1 | 2 => writeln!(text, "  br label %b{first}"),
                3 => writeln!(text, "  br i1 true, label %b{first}, label %b{second}"),
                _ => writeln!(text, "  br i1 %c, label %b{first}, label %b{second}"),
            }
            .unwrap();
            if block == 0 {
                entry_values.extend(values);
            }
        }
        text + "}\n"
    })
}

/// A pass and a module with one function.
pub(super) struct TestHost {
    pub program: Program,
    bytecode_cache: BytecodeCache,
    options: PrimaryMap<OptionId, OwnedValue>,
    module: Arc<dyn Module>,
}

impl TestHost {
    pub fn new(rules: &str, text: &str) -> TestHost {
        struct NoImportLoader;
        impl Loader for NoImportLoader {
            fn load(&self, _: &Source, path: &str) -> Result<Arc<Source>, String> {
                Err(path.to_owned())
            }
        }
        let checked = crate::check(
            &Arc::new(Source::new("reference".into(), rules.as_bytes())),
            &NoImportLoader,
            crate::Extent::Whole,
        );
        assert!(
            !checked.diagnostics.iter().any(|diagnostic| diagnostic.is_error()),
            "{:#?}",
            checked.diagnostics
        );
        let module = rewright_ir::find_dialect("llvm").unwrap().parse_module(text.to_owned().into()).unwrap();
        TestHost {
            bytecode_cache: BytecodeCache::new(&checked.program),
            program: checked.program,
            options: Default::default(),
            module,
        }
    }

    pub fn create_run(&self) -> StageRunner<'_> {
        let TestHost { program, bytecode_cache, options, module } = self;
        let context = &**module.context();
        let limits = Limits::default();
        let setting = PassContext { program, options, limits, context, host: self, timed: false };
        StageRunner::new(setting, bytecode_cache, module.bodies()[0].name, Objects::default())
    }

    pub fn print_function(&self, run: &mut StageRunner<'_>) -> Bytes {
        let context = &mut run.machine_mut().context;
        self.module.context().print_body(&context.get_body(context.current_function).unwrap()).text
    }
}

impl Symbols for TestHost {
    fn symbol(&self, name: Sym) -> Option<Arc<Symbol>> {
        self.module.symbol(name)
    }
}

impl Host for TestHost {
    fn get_body(&self, function: Sym) -> EvalResult<Option<Arc<Function>>> {
        Ok(self
            .get_body_text(function)
            .map(|text| self.module.context().parse_body(function, text).unwrap().into()))
    }

    fn get_body_text(&self, _: Sym) -> Option<Bytes> {
        Some(self.module.text().slice(self.module.bodies()[0].span.range()))
    }

    fn list_symbols(&self) -> Vec<Sym> {
        self.module.symbol_names()
    }

    fn list_item_references(&self, symbol: Option<Sym>) -> Vec<Sym> {
        symbol.map(|symbol| self.module.collect_item_references(symbol)).unwrap_or_default()
    }

    fn get_object_key(&self, _: Sym) -> Option<crate::context::Key> {
        None
    }

    fn list_functions(&self) -> Vec<Sym> {
        vec![self.module.bodies()[0].name]
    }
}
