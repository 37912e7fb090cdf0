//! The formatter and the tokenizer, on a sample of every construct with its white space scrambled.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rewright_grammar::{TokenKind, format, parse, tokenize};

const SAMPLE: &str = include_str!("sample.rules");

fn format_text(text: &str) -> String {
    String::from_utf8(format(text.as_bytes()).expect("it parses")).expect("it is UTF-8")
}

/// Returns the kind and the lines of each token, without indentation, which may change inside a template.
fn list_token_lines(text: &str) -> Vec<(TokenKind, Vec<&str>)> {
    let lines = |range| text[range as std::ops::Range<usize>].lines().map(str::trim_start).collect();
    tokenize(text).iter().map(|token| (token.kind, lines(token.span.range()))).collect()
}

/// The syntax tree without its offsets.
fn dump_tree(text: &str) -> String {
    let printed = format!("{:?}", parse(text).0.items.iter().map(|item| &item.kind).collect::<Vec<_>>());
    let pieces = printed.split("Span {").map(|piece| piece.split_once('}').map_or(piece, |(_, rest)| rest));
    pieces.flat_map(str::split_whitespace).collect()
}

/// Puts `gap(n, old)` before the nth token.
fn respace_sample(mut gap: impl FnMut(usize, &str) -> String) -> String {
    let mut text = String::new();
    let mut end = 0;
    for (index, token) in tokenize(SAMPLE).iter().enumerate() {
        text += &gap(index, &SAMPLE[end..token.span.start as usize]);
        text += &SAMPLE[token.span.range()];
        end = token.span.end as usize;
    }
    text
}

#[test]
fn the_sample_is_formatted() {
    assert_eq!(format_text(SAMPLE), SAMPLE);
}

#[test]
fn spaces_and_indentation_are_restored() {
    let shifted: String = SAMPLE
        .lines()
        .map(|line| if line.is_empty() { "\n".into() } else { format!("\t {line}\n") })
        .collect();
    assert_eq!(format_text(&shifted), SAMPLE);
    assert_eq!(
        format_text(&respace_sample(|_, old| if old == " " {
            " \t ".into()
        } else {
            old.replace("\n\n", " \n\n\n")
        })),
        SAMPLE
    );
}

#[test]
fn line_endings_a_byte_order_mark_and_invalid_utf8_are_preserved() {
    let windows = format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"));
    assert_eq!(format_text(&windows), windows);
    assert_eq!(format(b"dialect  wat   // caf\xe9 ").unwrap(), b"dialect wat // caf\xe9\n");
    assert_eq!(format_text(" \n"), "");
}

#[test]
fn a_word_is_a_keyword_only_where_it_acts_as_one() {
    let keywords = |text: &'static str| -> Vec<&str> {
        let tokens = tokenize(text).into_iter().filter(|token| token.kind == TokenKind::Keyword);
        tokens.map(|token| &text[token.span.range()]).collect()
    };
    assert_eq!(
        keywords("rule set { match add: Inst add \"x\" to add.function }"),
        ["rule", "match", "add", "to"]
    );
    assert_eq!(keywords("rule broken { when x.function and \"open"), ["rule", "when", "and"]);
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn formatting_changes_only_white_space_and_is_idempotent(choices in prop::collection::vec(0..12usize, tokenize(SAMPLE).len())) {
        const GAPS: [&str; 5] = ["\n", "\t", "\n\n\n   ", " // remark\n", "\n// remark\n "];
        let tokens = tokenize(SAMPLE);
        let text = respace_sample(|index, old| {
            let is_in_phrase = SAMPLE[tokens[index].span.range()] == *"of" || index > 0 && SAMPLE[tokens[index - 1].span.range()] == *"not";
            match GAPS.get(choices[index]) {
                Some(gap) if !old.is_empty() && !is_in_phrase => format!("{old}{gap}"),
                _ => old.to_owned(),
            }
        });
        let once = format_text(&text);
        prop_assert_eq!(list_token_lines(&once), list_token_lines(&text));
        prop_assert_eq!(dump_tree(&once), dump_tree(&text));
        prop_assert_eq!(format_text(&once), once);
    }

    #[test]
    fn tokens_cover_any_text(text in "[a-zA-Z0-9\"`{}\\\\/ \n.é]{0,40}") {
        let covered: String = tokenize(&text).iter().map(|token| &text[token.span.range()]).collect();
        prop_assert_eq!(covered.replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
    }
}
