//! The bottom-up order of the call graph, in which a `callees first` segment visits functions.
//!
//! A function's level is above that of every function that it references outside its own strongly connected
//! component. It reads the functions of lower levels in their state after the segment, and all others in their state
//! before the segment.

use rewright_ir::{Components, Sym};
use rustc_hash::FxHashMap;

use crate::ids::{Level, Position};

#[derive(Default, PartialEq)]
pub(crate) struct BottomUpOrder {
    /// The functions of each level, lowest level first, in module order.
    pub levels: Vec<Vec<Sym>>,
    /// Maps each function to its level and its position in the concatenation of `levels`.
    ranks: FxHashMap<Sym, (Level, Position)>,
}

impl BottomUpOrder {
    /// `references` lists each function with the symbols that its body references.
    pub fn new(references: &[(Sym, Vec<Sym>)]) -> BottomUpOrder {
        let count = references.len();
        let indices: FxHashMap<Sym, usize> =
            references.iter().map(|(function, _)| *function).zip(0..).collect();
        let callees =
            |caller: usize| references[caller].1.iter().filter_map(|name| indices.get(name).copied());
        let mut components = Components::default();
        let leaders: Vec<usize> = (0..count)
            .map(|index| components.find_component(index, |caller| callees(caller).collect()).0)
            .collect();

        // Sorts the components topologically, by Kahn's algorithm.
        let mut callers = vec![Vec::new(); count];
        let mut pending_callees = vec![0; count];
        for (caller, &leader) in leaders.iter().enumerate() {
            for callee in callees(caller).map(|callee| leaders[callee]).filter(|&callee| callee != leader) {
                callers[callee].push(leader);
                pending_callees[leader] += 1;
            }
        }
        let mut heights = vec![0; count];
        let mut worklist: Vec<usize> = (0..count).filter(|&index| pending_callees[index] == 0).collect();
        while let Some(callee) = worklist.pop() {
            for &caller in &callers[callee] {
                heights[caller] = heights[caller].max(heights[callee] + 1);
                pending_callees[caller] -= 1;
                if pending_callees[caller] == 0 {
                    worklist.push(caller);
                }
            }
        }

        let mut levels = vec![Vec::new(); heights.iter().max().map_or(0, |max| max + 1)];
        for ((function, _), leader) in references.iter().zip(leaders) {
            levels[heights[leader]].push(*function);
        }
        let mut ranks = FxHashMap::default();
        let mut position = 0;
        for (level, functions) in levels.iter().enumerate() {
            for &function in functions {
                ranks.insert(function, (Level(level), Position(position)));
                position += 1;
            }
        }
        BottomUpOrder { levels, ranks }
    }

    pub fn get_level(&self, function: Sym) -> Option<Level> {
        self.ranks.get(&function).map(|&(level, _)| level)
    }

    pub fn get_position(&self, function: Sym) -> Position {
        self.ranks.get(&function).map_or(Position::LAST, |&(_, position)| position)
    }
}
