//! The operations on a whole memory, table or segment.
//!
//! Each pops its operands from the stack, and returns its approximate cost in steps.

use std::ops::Range;
use std::rc::Rc;

use super::code::StorageOp;
use super::environment::{Exec, MEMORY_OUT_OF_BOUNDS, TABLE_OUT_OF_BOUNDS, trap};
use super::memory::Memory;
use super::store::{GlobalsAndTables, Store};

const BYTES_PER_STEP: u64 = 8;
const STEPS_PER_PAGE: u64 = 1024;

pub(super) fn execute_on_store(store: &mut Store, op: StorageOp, stack: &mut Vec<u64>) -> Exec<u64> {
    use StorageOp::*;
    let Store { memories, state: GlobalsAndTables { tables, data, elements, .. }, memory_limit, .. } = store;
    match op {
        MemorySize(memory) | MemoryGrow(memory) | MemoryFill(memory) => {
            return execute_on_memory(&mut memories[memory as usize], op, stack, *memory_limit);
        }
        MemoryCopy { to: memory, from } => {
            let [to, start, count] = pop_operands(stack);
            let bytes = memories[from as usize].read(start, count)?.to_vec();
            memories[memory as usize].write(to, count)?.copy_from_slice(&bytes);
            return Ok(count / BYTES_PER_STEP);
        }
        MemoryInit { to: memory, segment } => {
            let [to, start, count] = pop_operands(stack);
            let segment = &data[segment as usize];
            let range = check_range(segment.len(), start, count).ok_or_else(|| trap(MEMORY_OUT_OF_BOUNDS))?;
            memories[memory as usize].write(to, count)?.copy_from_slice(&segment[range]);
            return Ok(count / BYTES_PER_STEP);
        }
        TableCopy { to: table, from } => {
            let [to, start, count] = pop_operands(stack);
            let items = tables[from as usize].get_elements_mut(start, count)?.to_vec();
            tables[table as usize].get_elements_mut(to, count)?.copy_from_slice(&items);
            return Ok(count);
        }
        TableInit { to: table, segment } => {
            let [to, start, count] = pop_operands(stack);
            let segment = &elements[segment as usize];
            let range = check_range(segment.len(), start, count).ok_or_else(|| trap(TABLE_OUT_OF_BOUNDS))?;
            tables[table as usize].get_elements_mut(to, count)?.copy_from_slice(&segment[range]);
            return Ok(count);
        }
        TableFill(table) => {
            let [to, element, count] = pop_operands(stack);
            tables[table as usize].get_elements_mut(to, count)?.fill(element);
            return Ok(count);
        }
        TableGet(table) => {
            let [index] = pop_operands(stack);
            stack.push(tables[table as usize].get_elements_mut(index, 1)?[0]);
        }
        TableSet(table) => {
            let [index, element] = pop_operands(stack);
            tables[table as usize].get_elements_mut(index, 1)?[0] = element;
        }
        TableGrow(table) => {
            let [element, count] = pop_operands(stack);
            stack.push(tables[table as usize].grow(count, element, *memory_limit)?);
        }
        TableSize(table) => stack.push(tables[table as usize].elements.len() as u64),
        DataDrop(segment) => data[segment as usize] = Rc::default(),
        ElemDrop(segment) => elements[segment as usize] = Rc::default(),
    }
    Ok(0)
}

/// Executes a size, a grow, a fill or a copy within `memory`.
pub(super) fn execute_on_memory(
    memory: &mut Memory,
    op: StorageOp,
    stack: &mut Vec<u64>,
    limit: u64,
) -> Exec<u64> {
    match op {
        StorageOp::MemorySize(_) => {
            stack.push(memory.page_count());
            Ok(0)
        }
        StorageOp::MemoryGrow(_) => {
            let old = memory.page_count();
            let [pages] = pop_operands(stack);
            stack.push(memory.grow(pages, limit)?);
            Ok((memory.page_count() - old) * STEPS_PER_PAGE)
        }
        StorageOp::MemoryFill(_) => {
            let [to, byte, count] = pop_operands(stack);
            memory.write(to, count)?.fill(byte as u8);
            Ok(count / BYTES_PER_STEP)
        }
        _ => {
            let [to, from, count] = pop_operands(stack);
            let bytes = memory.read(from, count)?.to_vec();
            memory.write(to, count)?.copy_from_slice(&bytes);
            Ok(count / BYTES_PER_STEP)
        }
    }
}

/// Pops the top `N` values of `stack`.
pub fn pop_operands<const N: usize>(stack: &mut Vec<u64>) -> [u64; N] {
    let values = *stack.last_chunk().expect("verified code has its operands");
    stack.truncate(stack.len() - N);
    values
}

/// Returns the range of `count` items from `start`, or `None` if it exceeds `length`.
pub(super) fn check_range(length: usize, start: u64, count: u64) -> Option<Range<usize>> {
    start.checked_add(count).filter(|&end| end <= length as u64).map(|end| start as usize..end as usize)
}
