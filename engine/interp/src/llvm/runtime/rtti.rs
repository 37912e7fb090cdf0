//! The C++ class hierarchy, read from the run-time type information (RTTI) of the Itanium ABI.

use rewright_ir::{Const, ConstKind, Sym};

use crate::llvm::program::Program;
use crate::llvm::value::Tag;

/// Limits the search, since descriptors may form a cycle.
const MAX_HIERARCHY_DEPTH: u32 = 32;

impl Program<'_> {
    /// Returns the offset of `base` in an object of the type `derived`, or `None` if it is not a base class.
    pub fn get_base_offset(&self, derived: Tag, base: Tag) -> Option<u64> {
        self.find_base(derived, base, 0)
    }

    fn find_base(&self, derived: Tag, base: Tag, depth: u32) -> Option<u64> {
        let name = |tag: Tag| self.image.globals.get(tag as usize).map(|global| global.name);
        if derived == base || derived == 0 || depth > MAX_HIERARCHY_DEPTH {
            return (derived == base).then_some(0);
        }
        let Some(ConstKind::Aggregate(fields)) = self.module.symbol(name(derived)?)?.value.map(Const::kind)
        else {
            let mut ancestors = std::iter::successors(get_standard_base(name(derived)?.as_str()), |name| {
                get_standard_base(name)
            });
            return ancestors.any(|ancestor| Some(Sym::new(ancestor)) == name(base)).then_some(0);
        };
        let within =
            |parent: &Const| self.find_base(self.image.find_tag(parent.as_global()?)?, base, depth + 1);
        match &fields[..] {
            [_, _, parent] => within(parent),
            [_, _, _, count, parents @ ..] if count.as_i128().is_some() => {
                parents.chunks_exact(2).find_map(|parent| {
                    // The low bits must mark the base as public and not virtual.
                    let placement = parent[1].as_i128().filter(|placement| placement & 3 == 2)?;
                    Some(within(&parent[0])?.wrapping_add((placement >> 8) as u64))
                })
            }
            _ => None,
        }
    }
}

/// Returns the base of the exception class `descriptor`, which the C++ library defines.
fn get_standard_base(descriptor: &str) -> Option<&'static str> {
    Some(
        match descriptor.strip_prefix("_ZTISt")?.trim_start_matches(|letter: char| letter.is_ascii_digit()) {
            "invalid_argument" | "domain_error" | "length_error" | "out_of_range" => "_ZTISt11logic_error",
            "range_error" | "overflow_error" | "underflow_error" | "system_error" => "_ZTISt13runtime_error",
            "bad_array_new_length" => "_ZTISt9bad_alloc",
            "logic_error" | "runtime_error" | "bad_alloc" | "bad_cast" | "bad_typeid" | "bad_exception" => {
                "_ZTISt9exception"
            }
            _ => return None,
        },
    )
}
