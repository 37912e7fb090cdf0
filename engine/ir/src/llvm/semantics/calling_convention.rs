//! Calling conventions. Each is a flag whose key is its name, such as `fastcc`, or its number, such as `cc8`.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::annotations::{SyntaxPosition, get_position};
use crate::{Attr, Attrs, Slot, Sym, sym};

/// The name of each named convention, followed by its number.
const CONVENTIONS: &str = "ccc 0 fastcc 8 coldcc 9 ghccc 10 webkit_jscc 12 anyregcc 13 \
    preserve_mostcc 14 preserve_allcc 15 swiftcc 16 cxx_fast_tlscc 17 tailcc 18 cfguard_checkcc 19 \
    swifttailcc 20 preserve_nonecc 21 x86_stdcallcc 64 x86_fastcallcc 65 arm_apcscc 66 arm_aapcscc 67 \
    arm_aapcs_vfpcc 68 msp430_intrcc 69 x86_thiscallcc 70 ptx_kernel 71 ptx_device 72 spir_func 75 \
    spir_kernel 76 intel_ocl_bicc 77 x86_64_sysvcc 78 win64cc 79 x86_vectorcallcc 80 hhvmcc 81 hhvm_ccc 82 \
    x86_intrcc 83 avr_intrcc 84 avr_signalcc 85 amdgpu_vs 87 amdgpu_gs 88 amdgpu_ps 89 amdgpu_cs 90 \
    amdgpu_kernel 91 x86_regcallcc 92 amdgpu_hs 93 amdgpu_ls 95 amdgpu_es 96 aarch64_vector_pcs 97 \
    aarch64_sve_vector_pcs 98 amdgpu_gfx 100 aarch64_sme_preservemost_from_x0 102 \
    aarch64_sme_preservemost_from_x2 103 amdgpu_cs_chain 104 amdgpu_cs_chain_preserve 105 m68k_rtdcc 106 \
    graalcc 107 riscv_vector_cc 110 aarch64_sme_preservemost_from_x1 111 amdgpu_gfx_whole_wave 124 \
    cheriot_compartmentcallcc 125 cheriot_compartmentcalleecc 126 cheriot_librarycallcc 127";

pub(super) fn iter_names() -> impl Iterator<Item = &'static str> {
    CONVENTIONS.split_whitespace().step_by(2)
}

/// Returns the name and the numbered alias of the convention `key`, which may be either.
pub(super) fn find_aliases(key: Sym) -> Option<(Sym, Sym)> {
    static ALIASES: LazyLock<FxHashMap<Sym, (Sym, Sym)>> = LazyLock::new(|| {
        let words: Vec<&str> = CONVENTIONS.split_whitespace().collect();
        let pairs = words.chunks(2).map(|pair| (Sym::new(pair[0]), Sym::new(&format!("cc{}", pair[1]))));
        pairs.flat_map(|pair| [(pair.0, pair), (pair.1, pair)]).collect()
    });
    ALIASES.get(&key).copied()
}

/// Returns the calling convention among `attrs`, by name if it has one. The default is `ccc`.
pub fn get_calling_convention(attrs: Attrs) -> Attr {
    let is_convention =
        |attr: &&Attr| attr.slot == Slot::Whole && get_position(attr.key) == SyntaxPosition::Convention;
    match attrs.list().iter().find(is_convention) {
        Some(&attr) => find_aliases(attr.key).map_or(attr, |(name, _)| Attr::flag(name)),
        None => Attr::flag(sym!("ccc")),
    }
}

/// Returns whether `attrs` have the convention of Emscripten's `invoke` wrappers, which forward their arguments to
/// another function unchanged.
pub(in crate::llvm) fn forwards_arguments(attrs: Attrs) -> bool {
    attrs.has(sym!("cc99"))
}

/// Returns whether a function with the convention `name` is an entry point, which cannot be called.
pub(in crate::llvm) fn is_entry_point(name: Sym) -> bool {
    const NAMES: &str = "amdgpu_cs amdgpu_es amdgpu_gs amdgpu_hs amdgpu_ls amdgpu_ps amdgpu_vs amdgpu_cs_chain \
        amdgpu_cs_chain_preserve amdgpu_gfx_whole_wave";
    static SYMS: LazyLock<Vec<Sym>> = LazyLock::new(|| NAMES.split(' ').map(Sym::new).collect());
    is_kernel(name) || SYMS.contains(&name)
}

pub(in crate::llvm) fn is_kernel(name: Sym) -> bool {
    name == sym!("amdgpu_kernel") || name == sym!("spir_kernel")
}

pub(in crate::llvm) fn allows_varargs(name: Sym) -> bool {
    !is_kernel(name)
        && !matches!(name.as_str(), "fastcc" | "coldcc" | "intel_ocl_bicc" | "ptx_kernel" | "ptx_device")
}

/// Returns whether the convention `name` supports a tail call of a function with other parameters.
pub(in crate::llvm) fn guarantees_tail_calls(name: Sym) -> bool {
    matches!(name.as_str(), "tailcc" | "swifttailcc")
}
