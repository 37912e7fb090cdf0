//! Diagnostics as text.

use rewright::{Renderer, Source};
use rewright_ir::{Diagnostic, Severity, Span};

fn render_diagnostic(text: &[u8], diagnostic: Diagnostic) -> String {
    let sources =
        [Source { name: "a.ll", text }, Source { name: "p.rules", text: b"rule r {\n  erase i\n}\n" }];
    Renderer::new(&sources, false).render(&diagnostic.located(&"a.ll".into(), 0))
}

#[test]
fn labels_in_several_files() {
    let diagnostic = Diagnostic::new(Severity::Error, "still in use")
        .label_in("p.rules".into(), Span::new(11, 18), "erased here")
        .label(Span::new(11, 13), "used here")
        .label_in("unknown".into(), Span::new(0, 1), "and here")
        .help("replace it");
    let expected = "\
error: still in use
   ╭─[p.rules:2:3]
 2 │   erase i
   ·   ───┬───
   ·      ╰── erased here
   ╰────
   ╭─[a.ll:2:5]
 2 │ ret %x
   ·     ─┬
   ·      ╰── used here
   ╰────
  in unknown: and here
  help: replace it
";
    assert_eq!(render_diagnostic(b"entry:\nret %x\n", diagnostic), expected);
}

#[test]
fn a_long_line_is_truncated_and_keeps_its_column() {
    let text = format!("{0}bad{0}", "é".repeat(500_000));
    let rendered =
        render_diagnostic(text.as_bytes(), Diagnostic::error(Span::new(1_000_000, 1_000_003), "no"));
    let margin = "é".repeat(20);
    let indent = " ".repeat(21);
    assert_eq!(
        rendered,
        format!("error: no\n   ╭─[a.ll:1:500001]\n 1 │ …{margin}bad{margin}…\n   · {indent}───\n   ╰────\n")
    );
}

#[test]
fn every_pair_of_spans_in_malformed_text_is_rendered() {
    let long = [&b"\xf0\x9f\x98\x80\x80"[..]; 45].concat();
    let malformed =
        [b"\xef\xbb\xbfa\t\xff\r\n\n\x1b\xe4\xb8\x96\xe4\xb8\r", &long[..], b"\n\xcc\x81z"].concat();
    for text in [&malformed[..], b"", b"\n"] {
        let offsets = || (0..20).chain(text.len().saturating_sub(12)..text.len() + 2);
        for (start, end) in offsets().flat_map(|start| offsets().map(move |end| (start, end))) {
            let diagnostic =
                Diagnostic::error(Span::new(start, end), "no").label(Span::new(end, end + 3), "second");
            let rendered = render_diagnostic(text, diagnostic);
            assert!(
                rendered.contains("second") && !rendered.contains(['\x1b', '\r']),
                "{start}..{end}:\n{rendered}"
            );
        }
    }
}
