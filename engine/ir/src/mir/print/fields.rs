//! Updates the YAML fields that must stay consistent with a function's code.

use std::io::Write;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Printer;
use crate::mir::header::Header;
use crate::mir::lines::{scan_block_references, split_lines};
use crate::mir::names::get_source_number;
use crate::mir::register_classes::get_class_name;
use crate::mir::yaml::Field;
use crate::{Block, sym};

/// The replacement for a range of the source text.
type Edit = (Range<usize>, Vec<u8>);

impl Printer<'_> {
    /// Declares new registers. If there is no list to extend, the class at each def is sufficient.
    pub(super) fn update_registers(&self, header: &Header) -> Option<Edit> {
        let numbering = self.formatter.numbering;
        let eol = self.eol;
        if numbering.new_registers.is_empty() {
            return None;
        }
        let field = header.registers.as_ref()?;
        let item =
            split_lines(self.source, field.line.next..field.end).find(|line| line.text.starts_with(b"-"));
        let (range, mut text, indent) = match item {
            Some(item) => (field.end..field.end, Vec::new(), item.text_start - item.start),
            None if field.inline == b"[]" => (field.range(), format!("registers:{eol}").into_bytes(), 2),
            None => return None,
        };
        for (number, &local) in (numbering.first_new_register..).zip(&numbering.new_registers) {
            if let Some(class) = get_class_name(self.function.locals[local].ty) {
                let _ = write!(text, "{:indent$}- {{ id: {number}, class: {class} }}{eol}", "");
            }
        }
        Some((range, text))
    }

    pub(super) fn update_function_info(&self, header: &Header) -> Option<Edit> {
        let mut info = header.parse_function_info().ok()?;
        let is_stackified = self.function.attrs.has(sym!("isCFGStackified"));
        let unwinds = self.function.layout.iter().filter_map(|&pad| {
            let outer =
                self.function.blocks[pad].unwinds_to.filter(|&outer| self.live_blocks.contains(outer))?;
            Some((self.block_number(pad), self.block_number(outer)))
        });
        let mut now: Vec<_> = unwinds.collect();
        let mut before: Vec<_> =
            info.unwind_destinations.iter().map(|&(pad, outer, _)| (pad, outer)).collect();
        now.sort_unstable();
        before.sort_unstable();
        if now == before && is_stackified == info.is_stackified {
            return None;
        }
        info.is_stackified = is_stackified;
        info.unwind_destinations =
            now.into_iter().map(|(pad, outer)| (pad, outer, Default::default())).collect();
        let range = header.info.as_ref().map_or(header.body.line.start..header.body.line.start, Field::range);
        let comments = split_lines(self.source, range.clone()).filter(|line| line.text.starts_with(b"#"));
        let mut text: Vec<u8> =
            comments.flat_map(|line| &self.source[line.start..line.next]).copied().collect();
        text.extend(info.print_field(self.eol).bytes());
        Some((range, text))
    }

    /// Renumbers the jump tables. They are unused after lowering to `BR_TABLE`, but llc requires
    /// their blocks to exist.
    pub(super) fn update_jump_table(&self, header: &Header) -> Option<Edit> {
        let range = header.jump_table.as_ref()?.range();
        let old_number = |block: Block| get_source_number(self.function, self.function.blocks[block].name);
        let numbers: FxHashMap<u32, u32> = self
            .function
            .layout
            .iter()
            .filter_map(|&block| Some((old_number(block)?, self.block_number(block))))
            .collect();
        let entry = self.block_number(*self.function.layout.first()?);
        let old = &self.source[range.clone()];
        let mut new = Vec::new();
        let mut copied = 0;
        for (number, digits) in scan_block_references(old) {
            new.extend(&old[copied..digits.start]);
            let _ = write!(new, "{}", numbers.get(&number).unwrap_or(&entry));
            copied = digits.end;
        }
        new.extend(&old[copied..]);
        Some((range, new))
    }
}
