//! The effects of a callee, from the attributes in the embedded IR of a `mir` file.

use rewright_ir::llvm::semantics::Attribute;
use rewright_ir::{Module, Sym, SymbolKind};

#[derive(Clone, Copy)]
pub struct CalleeEffects {
    pub may_return: bool,
    pub may_throw: bool,
    pub may_write: bool,
    /// The width of an integer result that is narrower than any register.
    pub result_bits: Option<u32>,
}

impl CalleeEffects {
    pub const UNKNOWN: CalleeEffects =
        CalleeEffects { may_return: true, may_throw: true, may_write: true, result_bits: None };

    /// Returns the effects of `callee`. `may_throw` follows LLVM's WebAssembly back end, since that inserts the
    /// `TRY`s.
    pub fn of(module: &dyn Module, callee: Sym) -> CalleeEffects {
        const NEVER_THROW: [&str; 6] = [
            "&memcpy",
            "&memmove",
            "&memset",
            "__cxa_begin_catch",
            "_Unwind_CallPersonality",
            "_ZSt9terminatev",
        ];
        let symbol = module.symbol(callee).filter(|symbol| symbol.kind == SymbolKind::Function);
        let attrs =
            symbol.as_ref().map(|symbol| module.context().expand_aliases(symbol.attrs)).unwrap_or_default();
        CalleeEffects {
            may_return: !attrs.has(Attribute::NoReturn)
                && !matches!(callee.as_str(), "__cxa_throw" | "__cxa_rethrow" | "_ZSt9terminatev"),
            may_throw: !attrs.has(Attribute::NoUnwind) && !NEVER_THROW.contains(&callee.as_str()),
            may_write: !attrs.has(Attribute::ReadOnly) && !attrs.has(Attribute::ReadNone),
            result_bits: symbol
                .and_then(|symbol| symbol.ty.signature().1.first()?.bits())
                .filter(|&bits| bits < 32),
        }
    }
}
