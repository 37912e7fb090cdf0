//! The text of a function as `opt` prints it, with each line mapped to its instruction or block.

use std::collections::HashMap;

use rewright_ir::{Block, Context, Effects, Function, Inst, Origin, Span, Value};

use super::history::Contexts;

pub(super) struct Listing {
    pub lines: Vec<Line>,
    /// The printed label of each block.
    pub labels: HashMap<Block, String>,
}

pub(super) struct Line {
    /// The instruction or block on this line. `None` for other lines, such as a header or a comment.
    pub value: Option<Value>,
    /// An instruction may take several lines of text.
    pub text: String,
}

impl Listing {
    /// Builds both listings by the same method, so that they are comparable.
    pub fn build_pair(functions: [&Function; 2], contexts: &Contexts) -> [Listing; 2] {
        let mut listings = match functions.map(|function| Listing::print_and_reparse(function, contexts)) {
            [Some(before), Some(after)] => [before, after],
            _ => functions.map(|function| Listing::print_instructions(function, &*contexts.input)),
        };
        for (listing, function) in listings.iter_mut().zip(functions) {
            listing.compact_lines(function, contexts.input.dialect().name() == "mir");
        }
        listings
    }

    /// Removes padding and implicit operands, which would fill half of a column.
    fn compact_lines(&mut self, function: &Function, is_mir: bool) {
        for Line { value, text } in &mut self.lines {
            match *value {
                Some(Value::Block(_)) if let Some((label, comment)) = text.rsplit_once("  ; ") => {
                    *text = format!("{}  ; {comment}", label.trim_end());
                }
                Some(Value::Inst(inst))
                    if is_mir && let [Value::Word(implicit)] = function[inst].trailing_operands() =>
                {
                    *text = text.replacen(&format!(", {implicit}"), "", 1).replacen(
                        &format!(" {implicit}"),
                        "",
                        1,
                    );
                }
                _ => {}
            }
        }
    }

    /// Prints `function` and parses the text again, because only the parser records spans.
    fn print_and_reparse(function: &Function, Contexts { input, output }: &Contexts) -> Option<Listing> {
        let text = input.expand_placeholders(input.print_body(function).text);
        let reparsed = [input]
            .into_iter()
            .chain(output)
            .find_map(|context| context.parse_body(function.name, text.clone()).ok())?;
        let mut spans: Vec<(Span, Value)> = Vec::new();
        let mut labels = HashMap::new();
        for (position, &block) in function.layout.iter().enumerate() {
            let counterpart = *reparsed.layout.get(position)?;
            let label = reparsed.blocks[counterpart].span;
            if !label.is_empty() {
                spans.push((label, Value::Block(block)));
            }
            let written = String::from_utf8_lossy(reparsed.text(label));
            let name = written.split(" (").next().unwrap_or_default().trim_end_matches(':');
            labels.insert(block, if name.is_empty() { "entry" } else { name }.to_owned());
            let mut counterparts = reparsed.insts_of(counterpart).peekable();
            for inst in function.insts_of(block) {
                // A debug record without a location is not printed.
                match counterparts.next_if(|&counterpart| {
                    reparsed[counterpart].is(Effects::DEBUG) == function[inst].is(Effects::DEBUG)
                }) {
                    Some(counterpart) => spans.push((reparsed[counterpart].span, Value::Inst(inst))),
                    None if function[inst].is(Effects::DEBUG) => {}
                    None => return None,
                }
            }
        }

        Some(Listing { lines: split_into_lines(&text, spans)?, labels })
    }

    /// Prints each instruction separately. This is the fallback for a function that cannot be parsed, which can
    /// occur between two stages.
    fn print_instructions(function: &Function, context: &dyn Context) -> Listing {
        let mut copy = function.clone();
        let mut lines = Vec::new();
        let mut labels = HashMap::new();
        // The source text of a branch may contain a stale label depth.
        let is_branch = |&inst: &Inst| {
            function[inst].operands.iter().any(|to| matches!(to, Value::Inst(_) | Value::Block(_)))
        };
        for inst in function.insts().filter(is_branch) {
            copy[inst].origin = Origin::Edited(0);
        }
        for &block in &function.layout {
            let name = context.format_value(function, Value::Block(block)).trim_start_matches('%').to_owned();
            lines.push(Line { value: Some(Value::Block(block)), text: format!("{name}:") });
            labels.insert(block, name);
            for inst in function.insts_of(block) {
                let text = format!("  {}", context.format_inst(&copy, inst).trim());
                lines.push(Line { value: Some(Value::Inst(inst)), text });
            }
        }
        Listing { lines, labels }
    }
}

/// Splits `text` into lines and attaches the values of `spans`. Returns `None` if two spans share a line.
fn split_into_lines(text: &[u8], spans: Vec<(Span, Value)>) -> Option<Vec<Line>> {
    let mut lines = Vec::new();
    let mut consumed = 0;
    let line =
        |value, bytes: &[u8]| Line { value, text: String::from_utf8_lossy(bytes.trim_ascii_end()).into() };
    let others = |bytes: &[u8]| -> Vec<Line> {
        let lines = bytes.split(|&byte| byte == b'\n').filter(|text| !text.trim_ascii().is_empty());
        lines.map(|text| line(None, text)).collect()
    };
    for (span, value) in spans {
        let start = memchr::memrchr(b'\n', &text[..span.start as usize]).map_or(0, |offset| offset + 1);
        let end = memchr::memchr(b'\n', &text[span.end as usize..])
            .map_or(text.len(), |offset| span.end as usize + offset);
        // The last instruction of a `wat` function may share its line with the closing parenthesis.
        let end = if text[span.end as usize..end] == *b")" { span.end as usize } else { end };
        lines.extend(others(text.get(consumed..start)?));
        lines.push(line(Some(value), &text[start..end]));
        consumed = end;
    }
    lines.extend(others(&text[consumed..]));
    Some(lines)
}
