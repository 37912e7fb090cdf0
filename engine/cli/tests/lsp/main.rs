//! `rewright lsp`, driven over its real standard streams as an editor would.

mod capabilities;
mod completion;
mod diagnostics;
mod document;
mod editor;
mod navigation;
mod protocol;
mod rename;

const LIBRARY: &str = "\
//! Costs.
/// What an instruction costs.
fn cost(inst: Inst, scale: Int) -> Int = inst.operands.count * scale
needs limit() -> Int
rel is_cheap(inst: Inst) = cost(inst, 1) < limit()
";

const PASS: &str = "\
dialect llvm

use \"std/execution\"
use \"costs\" with limit = most

enum Mode { Fast, Slow(Int) }
option mode: Mode = Fast

fn most() -> Int = 3

stage simplify repeat {
  /// Doubles by adding.
  rule twice {
    match product: `mul ?type ?x, 2`
    when not has_effect(product) and cost(product, scale: 2) > 0 and mode == Fast
    remark \"größer 😀 {x}\" at product
    replace product with `add ?type ?x, ?{x}`
  }
}
";
