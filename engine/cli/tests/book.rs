//! The book: its generated pages are current, its rule blocks check, and its links resolve.

use std::fmt::Write;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use rewright_driver::{Engine, Files};
use rewright_grammar::ast::{Body, ItemKind};

fn get_repository_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn find_pages(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let actual = entries.flat_map(|path| if path.is_dir() { find_pages(&path) } else { vec![path] });
    actual.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// Asserts that `page` contains `expected`. With `REWRIGHT_BLESS=1` in the environment, writes the page
/// first.
fn assert_current(page: &str, expected: &str) {
    let path = get_repository_root().join("book/src").join(page);
    if std::env::var_os("REWRIGHT_BLESS").is_some() {
        fs::write(&path, expected).unwrap();
    }
    let actual = fs::read_to_string(&path).unwrap();
    let diff = similar::TextDiff::from_lines(&actual, expected).unified_diff().to_string();
    assert!(diff.is_empty(), "{page} is out of date; run this test with REWRIGHT_BLESS=1\n{diff}");
}

fn write_row(page: &mut String, signature: &str, doc: &str) {
    writeln!(
        page,
        "| `{}` | {} |",
        signature.replace('|', "\\|"),
        doc.replace('\n', " ").replace('|', "\\|")
    )
    .unwrap();
}

#[test]
fn the_list_of_builtins_is_current() {
    let mut page = "# Built-ins\n\nWhat the engine supplies. `T` and `U` stand for any type. Whatever a `Value` has, an `Inst`, a `Block`\n\
                    or a `Function` has too. This page is generated from the engine's table.\n".to_owned();
    for (topic, builtins) in rewright_rules::builtins::TOPICS {
        write!(page, "\n## {topic}\n\n| built-in | gives |\n|---|---|\n").unwrap();
        for builtin in builtins.iter() {
            write_row(&mut page, builtin.signature, builtin.doc);
        }
    }
    assert_current("builtins.md", &page);
}

#[test]
fn the_description_of_the_library_is_current() {
    let mut page = "# The standard library\n\nWritten in rules, and taken in with `use \"std/NAME\"`. `rewright passes std/NAME` prints a file. This\n\
                    page is generated from their doc comments, and leaves out what has none.\n".to_owned();
    for rewright_passes::Shipped { path: name, text, .. } in
        rewright_passes::FILES.iter().filter(|shipped| shipped.path.starts_with("std/"))
    {
        let (file, _) = rewright_grammar::parse(text);
        write!(page, "\n## {name}\n\n{}\n\n| definition | is |\n|---|---|\n", file.doc).unwrap();
        for item in file.items.iter().filter(|item| !item.doc.is_empty()) {
            let ItemKind::Definition(definition) = &item.kind else { continue };
            let written = &text[item.span.range()];
            let end = match definition.body {
                Body::Needed => written.len(),
                Body::Yields { .. } | Body::New(_) => written.find(" {").unwrap_or(written.len()),
                _ => {
                    written.find(" =\n").into_iter().chain(written.find(" = ")).min().unwrap_or(written.len())
                }
            };
            write_row(&mut page, &written[..end], &item.doc);
        }
    }
    assert_current("library.md", &page);
}

struct Block<'a>(&'a str);

impl Files for Block<'_> {
    fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        if path == Path::new("block.rules") { Ok(self.0.into()) } else { Err(io::ErrorKind::NotFound.into()) }
    }
}

#[test]
fn rule_blocks_check() {
    let engine = Engine::default();
    let mut checked = 0;
    for page in find_pages(&get_repository_root().join("book/src")) {
        let text = fs::read_to_string(&page).unwrap();
        let blocks = text.split("\n```rules\n").skip(1).map(|rest| rest.split("\n```").next().unwrap());
        for block in blocks.filter(|block| !block.contains("{{#include")) {
            let pass = engine.pass("block.rules", &mut Block(block)).unwrap();
            assert_eq!(pass.diagnostics(), [], "in {}:\n{block}", page.display());
            checked += 1;
        }
    }
    assert!(checked > 0);
}

fn list_anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let headings =
        text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let anchor = |heading: &str| {
        heading
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "")
    };
    headings.map(anchor).collect()
}

#[test]
fn links_and_includes_resolve() {
    let summary = fs::read_to_string(get_repository_root().join("book/src/SUMMARY.md")).unwrap();
    let mut broken = Vec::new();
    for page in find_pages(&get_repository_root().join("book/src"))
        .into_iter()
        .chain([get_repository_root().join("README.md")])
    {
        let text = fs::read_to_string(&page).unwrap();
        let name = page.file_name().unwrap().to_string_lossy();
        if !summary.contains(&format!("{name})")) && name != "SUMMARY.md" && name != "README.md" {
            broken.push(format!("{name} is not in SUMMARY.md"));
        }
        let prose: String = text.split('`').step_by(2).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        let includes = text.split("{{#include ").skip(1).map(|rest| rest.split([':', '}']).next().unwrap());
        for link in links.filter(|link| !link.starts_with("http")).chain(includes) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists()
                || !anchor.is_empty() && !list_anchors(&target).iter().any(|known| known == anchor)
            {
                broken.push(format!("{name}: {link}"));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
