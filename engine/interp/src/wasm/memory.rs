//! A linear memory that can report its changes and restore a checkpoint.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::environment::{Exec, MEMORY_OUT_OF_BOUNDS, Stop, trap};
use crate::Limit;

pub(super) const PAGE: u64 = 1 << 16;
const CHUNK: usize = 256;

pub struct Memory {
    bytes: Vec<u8>,
    pub max_pages: u64,
    pub is_64_bit: bool,
    history: Option<History>,
}

/// The previous contents of the chunks that were written.
#[derive(Default)]
struct History {
    length: usize,
    since_checkpoint: FxHashMap<usize, [u8; CHUNK]>,
    since_report: FxHashMap<usize, [u8; CHUNK]>,
}

impl Memory {
    /// `limit` is the interpreter's memory limit in bytes. Unlike `max_pages`, it is not part of the program's
    /// semantics.
    pub fn new(pages: u64, most_pages: Option<u64>, is_64_bit: bool, limit: u64) -> Exec<Memory> {
        let most_pages = most_pages.unwrap_or(if is_64_bit { 1 << 48 } else { 1 << 16 });
        Ok(Memory {
            bytes: vec![0; get_byte_length(pages, limit)?],
            max_pages: most_pages,
            is_64_bit,
            history: None,
        })
    }

    pub fn page_count(&self) -> u64 {
        self.bytes.len() as u64 / PAGE
    }

    /// Adds `pages` pages. Returns the old page count, or -1 if that exceeds `max_pages`.
    pub fn grow(&mut self, pages: u64, limit: u64) -> Exec<u64> {
        let old = self.page_count();
        let Some(new) = old.checked_add(pages).filter(|&new| new <= self.max_pages) else {
            return Ok(if self.is_64_bit { u64::MAX } else { u32::MAX.into() });
        };
        self.bytes.resize(get_byte_length(new, limit)?, 0);
        Ok(old)
    }

    #[inline]
    pub fn read(&self, address: u64, length: u64) -> Exec<&[u8]> {
        Ok(&self.bytes[self.check_range(address, length)?])
    }

    #[inline]
    pub fn write(&mut self, address: u64, length: u64) -> Exec<&mut [u8]> {
        let range = self.check_range(address, length)?;
        if let Some(history) = &mut self.history {
            for chunk in range.start / CHUNK..range.end.div_ceil(CHUNK) {
                let old = &self.bytes.as_chunks::<CHUNK>().0[chunk];
                history.since_report.entry(chunk).or_insert_with(|| {
                    history.since_checkpoint.entry(chunk).or_insert(*old);
                    *old
                });
            }
        }
        Ok(&mut self.bytes[range])
    }

    #[inline]
    pub fn load(&self, address: u64, bytes: u8) -> Exec<u64> {
        Ok(self
            .read(address, bytes.into())?
            .iter()
            .rev()
            .fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    #[inline]
    pub fn store(&mut self, address: u64, bytes: u8, value: u64) -> Exec<()> {
        for (byte, new) in self.write(address, bytes.into())?.iter_mut().zip(value.to_le_bytes()) {
            *byte = new;
        }
        Ok(())
    }

    #[inline]
    fn check_range(&self, address: u64, length: u64) -> Exec<Range<usize>> {
        match address.checked_add(length) {
            Some(end) if end <= self.bytes.len() as u64 => Ok(address as usize..end as usize),
            _ => Err(trap(MEMORY_OUT_OF_BOUNDS)),
        }
    }

    /// The first call saves a checkpoint, and each later call restores it.
    pub fn restore_checkpoint(&mut self) {
        if let Some(history) = self.history.take() {
            for (chunk, old) in history.since_checkpoint {
                self.bytes.as_chunks_mut().0[chunk] = old;
            }
            self.bytes.truncate(history.length);
        }
        self.history = Some(History { length: self.bytes.len(), ..History::default() });
    }

    /// Returns the address and value of each byte that has changed since the last call of this method or of
    /// `restore_checkpoint`, in no particular order.
    pub fn take_changes(&mut self) -> impl Iterator<Item = (u64, u8)> {
        let chunks = self.history.iter_mut().flat_map(|history| history.since_report.drain());
        let bytes = &self.bytes;
        let olds = chunks.flat_map(|(chunk, old)| (chunk * CHUNK..).zip(old));
        olds.filter(|&(address, old)| bytes[address] != old)
            .map(|(address, _)| (address as u64, bytes[address]))
    }
}

fn get_byte_length(pages: u64, limit: u64) -> Exec<usize> {
    let length = pages
        .checked_mul(PAGE)
        .filter(|&length| length <= limit)
        .and_then(|length| usize::try_from(length).ok());
    length.ok_or_else(|| Box::new(Stop::Limit(Limit::Memory)))
}
