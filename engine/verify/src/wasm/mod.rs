//! Compares two `wat` modules or two `mir` files.
//!
//! A `wat` module runs in a store whose imports are stubbed. A `mir` function runs in a `sandbox`, in which
//! all callees are stubbed and all memory is generated. Each program runs to completion, and `events` then
//! compares the two traces.

mod compare_mir;
mod compare_wat;
mod coverage;
mod events;
mod initial_state;
mod pair;
mod printer;
mod sandbox;
mod stubs;

pub(crate) use self::compare_mir::create_pair as mir_pair;
pub(crate) use self::compare_wat::create_pair as wat_pair;
