//! Prints a block's header: its label, successors, live-ins and predecessors.

use std::cell::LazyCell;
use std::io::Write;

use super::Printer;
use crate::mir::format::format_block_attribute;
use crate::mir::labels::{parse_label_attributes, split_label_items};
use crate::mir::lines::{Line, LineKind, scan_block_references};
use crate::mir::parse_function::infer_successors;
use crate::{Block, ControlFlowGraph, Name};

impl<'a> Printer<'a> {
    pub(super) fn print_label(&mut self, block: Block, line: Option<&Line>) {
        let data = &self.function.blocks[block];
        let written = line.map_or(&b"bb.:"[..], |_| self.function.text(data.span));
        let name_end = written.iter().position(|byte| b"(:".contains(byte)).unwrap_or(written.len());
        let close = written.iter().rposition(|&byte| byte == b')').unwrap_or(0);
        let inside = written.get(name_end + 1..close).unwrap_or_default();
        let digits = written[3..].iter().take_while(|byte| byte.is_ascii_digit()).count();

        self.out.extend(self.indent);
        let _ = write!(self.out, "bb.{}", self.formatter.numbering.blocks[block]);
        if parse_label_attributes(inside) == data.attrs {
            self.out.extend(&written[3 + digits..]);
        } else {
            self.out.extend(written[3 + digits..name_end].trim_ascii_end());
            let kept = split_label_items(inside)
                .filter(|item| item[0] == b'%')
                .map(|item| String::from_utf8_lossy(item).into_owned());
            let items: Vec<String> =
                kept.chain(data.attrs.list().iter().map(format_block_attribute)).collect();
            let _ = if items.is_empty() {
                write!(self.out, ":")
            } else {
                write!(self.out, " ({}):", items.join(", "))
            };
        }
        self.out.extend(line.map_or(&[][..], |line| &self.source[data.span.end as usize..line.end()]));
        self.out.extend(self.eol.bytes());
    }

    /// Prints `successors:`, `liveins:` and their comments. `below` yields the source lines after
    /// the label.
    pub(super) fn print_block_header(
        &mut self,
        position: usize,
        below: impl Iterator<Item = Line<'a>>,
        flow: &LazyCell<ControlFlowGraph, impl FnOnce() -> ControlFlowGraph>,
    ) {
        use LineKind::*;
        let block = self.function.layout[position];
        let mut header: smallvec::SmallVec<[Line; 8]> =
            below.take_while(|line| !matches!(line.kind(), Label | Instruction)).collect();
        let length = header
            .iter()
            .rposition(|line| !matches!(line.kind(), Blank | Comment))
            .map_or(0, |last| last + 1);
        let had_blank_line = header.get(length).is_some_and(|line| line.kind() == Blank);
        header.truncate(length);

        let inferred = LazyCell::new(|| infer_successors(self.function, position));
        let listed = self.function.blocks[block].successors.as_deref().unwrap_or_else(|| &inferred);
        let successors: smallvec::SmallVec<[Block; 4]> =
            listed.iter().copied().filter(|&to| self.live_blocks.contains(to)).collect();
        let of_kind = |kind| header.iter().filter(move |line| line.kind() == kind);
        let written =
            of_kind(Successors).flat_map(|line| scan_block_references(line.text)).map(|(number, _)| number);
        let unchanged = written.eq(successors.iter().map(|&to| self.block_number(to)));
        let is_new = !matches!(self.function.blocks[block].name, Name::Source(_));
        let mut pending = match of_kind(Successors).next() {
            Some(_) => !unchanged,
            None => successors[..] != inferred[..] || !successors.is_empty() && (is_new || had_blank_line),
        };
        let needs_blank_line = had_blank_line
            || pending && length == 0 && self.blank.is_some_and(|blank| blank.starts_with(b" "));

        for line in &header {
            if pending && matches!(line.kind(), Successors | Liveins) {
                self.print_block_list(b"  successors:", &successors);
                pending = false;
            }
            match line.kind() {
                Successors if !unchanged => {}
                Predecessors => self.print_predecessors(line, flow.predecessors(block)),
                _ => self.copy_lines(line.start..line.next),
            }
        }
        if pending {
            self.print_block_list(b"  successors:", &successors);
        }
        if needs_blank_line && self.function.first(block).is_some() {
            self.print_blank_line();
        }
    }

    fn print_predecessors(&mut self, line: &Line, blocks: &[Block]) {
        let mut written: Vec<u32> = scan_block_references(line.text).map(|(number, _)| number).collect();
        let mut now: Vec<u32> = blocks.iter().map(|&block| self.block_number(block)).collect();
        written.sort_unstable();
        now.sort_unstable();
        if written == now {
            self.copy_lines(line.start..line.next);
        } else if !blocks.is_empty() {
            self.print_block_list(b"; predecessors:", blocks);
        }
    }

    fn print_block_list(&mut self, title: &[u8], blocks: &[Block]) {
        self.out.extend(self.indent);
        self.out.extend(title);
        for (index, &block) in blocks.iter().enumerate() {
            let _ = write!(
                self.out,
                "{} %bb.{}",
                if index > 0 { "," } else { "" },
                self.formatter.numbering.blocks[block]
            );
        }
        self.out.extend(self.eol.bytes());
    }
}
