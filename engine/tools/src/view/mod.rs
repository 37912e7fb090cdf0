//! Visualises the changes that passes make, as HTML or Graphviz.
//!
//! ```text
//! Job --history--> Change --comparison--> two marked listings --graph--> Graph --layout, svg--> page
//!                                                                              --dot--> Graphviz
//! ```
//!
//! Text from the user is stored unescaped, and is written only through `escape`.

mod comparison;
pub mod dot;
mod escape;
mod graph;
mod history;
mod layout;
mod listing;
pub mod page;
mod rules;
mod svg;

pub use history::History;

/// A function with more instructions than this is named, but not shown.
const MAX_INSTRUCTIONS: usize = 20_000;
