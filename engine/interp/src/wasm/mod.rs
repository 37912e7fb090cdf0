//! The interpreter for `mir` and `wat`.
//!
//! Both are translated to one stack bytecode, so they share structured control flow and arithmetic. They differ in
//! the `HostEnvironment` that the code runs in: for `wat` a `store` with a `Host` for its imports, such as the
//! `console`, and for `mir` a `process`.

pub mod callees;
pub mod code;
mod console;
pub mod environment;
mod exceptions;
pub mod from_mir;
mod from_wat;
pub mod host;
mod image;
pub mod instance;
mod linking;
pub mod machine;
pub mod memory;
pub mod numeric;
mod process;
mod run;
mod script;
pub mod storage;
pub mod store;
mod types;
pub mod values;

pub(crate) use self::run::{run_mir, run_wat};
pub use self::script::{ScriptReport, run_script};
