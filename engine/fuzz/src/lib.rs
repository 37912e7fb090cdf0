//! The bodies of the fuzz targets. None may panic or hang, and none runs a command.

use std::sync::Arc;

use rewright_ir::{Bytes, OutputOptions, SnippetKind};
use rewright_rules::{BytecodeCache, Loader, Source};

/// Parses `text` as a module and as a snippet of the dialect `name`, and prints each valid
/// function.
pub fn fuzz_dialect(name: &str, text: &[u8]) {
    let dialect = rewright_ir::find_dialect(name).expect("`name` is a dialect");
    if let Some(snippet) = str::from_utf8(text).ok().filter(|snippet| snippet.len() < 200) {
        let _ = dialect.parse_snippet(snippet, SnippetKind::Pattern);
        let _ = dialect.parse_snippet(snippet, SnippetKind::Template);
        let _ = dialect.parse_literal(snippet);
        let _ = dialect.parse_declaration(snippet);
    }
    let Ok(module) = dialect.parse_module(Bytes::copy_from_slice(text)) else { return };
    let context = module.context();
    module.check_items();
    let printed = module.bodies().iter().map(|body| {
        let text = module.text().slice(body.span.range());
        dialect.scan_references(&text);
        let function = context.parse_body(body.name, text).ok()?;
        context.verify_function(&function, &*module).ok().map(|()| context.print_body(&function))
    });
    let printed: Vec<_> = printed.collect();
    let changed: Vec<_> = printed.iter().map(Option::as_ref).collect();
    let _ = module.assemble(
        &changed,
        &Default::default(),
        OutputOptions { annotate: true, for_llc: true, binary: false },
    );
}

struct NoImports;

impl Loader for NoImports {
    fn load(&self, _: &Source, _: &str) -> Result<Arc<Source>, String> {
        Err("there is no other file".to_owned())
    }
}

pub fn fuzz_rules(text: &[u8]) {
    let checked = rewright_rules::check(
        &Arc::new(Source::new("a.rules".into(), text)),
        &NoImports,
        rewright_rules::Extent::WithReferences,
    );
    if !checked.diagnostics.iter().any(rewright_ir::Diagnostic::is_error) {
        BytecodeCache::compile_all(&checked.program);
    }
    if let Ok(formatted) = rewright_grammar::format(text) {
        assert_eq!(rewright_grammar::format(&formatted).ok(), Some(formatted));
    }
}
