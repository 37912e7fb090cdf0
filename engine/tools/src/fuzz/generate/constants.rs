//! Chooses constants: boundary values, dictionary values, and values derived from the function's other constants.

use rewright_ir::llvm::Llvm;
use rewright_ir::{Const, ConstKind, Dialect, Type, TypeKind};

use super::calls::join_with_commas;
use super::types::{format_type, get_bit_width, get_field_types, get_lane_count, get_scalar_type, is_float};
use super::{Generator, Operand};

/// Values that are exactly representable in every floating-point type.
const FLOATS: [f64; 14] =
    [0.0, 0.0, -0.0, -0.0, 1.0, 1.0, -1.0, 2.0, 0.5, 3.0, -1.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

fn format_float(value: f64) -> String {
    if value.is_finite() && value.fract() == 0.0 && value.abs() < 1e6 {
        format!("{value:.1}")
    } else {
        format!("0x{:016X}", value.to_bits())
    }
}

fn make_splat(ty: Type, lane: String) -> Operand {
    Operand {
        ty,
        text: if get_lane_count(ty).is_some() {
            format!("splat ({} {lane})", format_type(get_scalar_type(ty)))
        } else {
            lane
        },
    }
}

impl Generator<'_> {
    pub(super) fn choose_constant(&mut self, ty: Type) -> Operand {
        match get_lane_count(ty) {
            _ if self.random.next_chance(2) => Operand { ty, text: "poison".into() },
            // A pass that never mentions `undef` is rarely intended to handle it correctly.
            _ if self.dictionary.contains("is_undef") && self.random.next_chance(2) => {
                Operand { ty, text: "undef".into() }
            }
            Some(len) if self.random.next_chance(30) => {
                let lanes: Vec<String> =
                    (0..len).map(|_| self.choose_constant(get_scalar_type(ty)).to_string()).collect();
                Operand { ty, text: format!("<{}>", lanes.join(", ")) }
            }
            _ if is_float(ty) => match self.random.try_choose_element(&self.dictionary.numbers) {
                Some(&number @ -2048..=2048) if self.random.next_chance(15) => {
                    make_splat(ty, format_float(number as f64))
                }
                _ => make_splat(ty, format_float(self.random.choose_element(&FLOATS))),
            },
            _ if get_scalar_type(ty).bits().is_some() => {
                let number = self.choose_number(get_bit_width(ty).min(128));
                self.make_integer(ty, number)
            }
            _ if !get_field_types(ty).is_empty() && self.random.next_chance(70) => {
                let parts = join_with_commas(
                    get_field_types(ty).into_iter().map(|field| self.choose_constant(field)),
                );
                let is_array = matches!(ty.kind(), TypeKind::Array(..));
                Operand { ty, text: if is_array { format!("[{parts}]") } else { format!("{{ {parts} }}") } }
            }
            _ => Operand { ty, text: if ty == Type::PTR { "null" } else { "zeroinitializer" }.into() },
        }
    }

    /// Returns `number` truncated to the integer type `ty`.
    pub(super) fn make_integer(&mut self, ty: Type, number: i128) -> Operand {
        let unused = 128_u32.saturating_sub(get_bit_width(ty));
        let number = number << unused >> unused;
        self.numbers.push(number);
        make_splat(ty, if get_bit_width(ty) == 1 { (number != 0).to_string() } else { number.to_string() })
    }

    /// Converts a pattern's `constant`, whose own type may be a hole, to the type `ty`.
    pub(super) fn convert_literal(&mut self, ty: Type, constant: Const) -> Operand {
        match (constant.kind(), constant.ty().kind()) {
            (_, _)
                if get_scalar_type(ty).bits().is_some()
                    && let Some(number) = constant.as_i128() =>
            {
                self.make_integer(ty, number)
            }
            (&ConstKind::Float(bits), TypeKind::Hole(_)) => {
                make_splat(ty, format_float(f64::from_bits(bits as u64)))
            }
            (ConstKind::Zero, _) if ty != Type::PTR => Operand { ty, text: "zeroinitializer".into() },
            (ConstKind::Zero, _) => Operand { ty, text: "null".into() },
            _ => {
                if let Some(name) = constant.as_global() {
                    self.declare_shared(
                        name.as_str(),
                        format!("{} = external global i64", Llvm.format_constant(constant)),
                    );
                }
                Operand { ty, text: Llvm.format_constant(constant) }
            }
        }
    }

    /// Chooses a shift amount for `ty`. It is rarely out of range.
    pub(super) fn choose_shift_amount(&mut self, ty: Type) -> Operand {
        let bits = i128::from(get_bit_width(ty));
        let earlier = self.random.try_choose_element(&self.numbers).copied().unwrap_or(1);
        let amount = match self.random.next_below(10) {
            0 => return self.choose_constant(ty),
            1 => bits - 1,
            2..=3 => bits.wrapping_sub(earlier),
            4 => earlier,
            5 => bits - i128::from(get_bit_width(self.random.choose_element(&self.preferences.integers))),
            _ => self.random.next_below(bits as usize) as i128,
        };
        self.make_integer(ty, amount.rem_euclid(bits))
    }

    fn choose_number(&mut self, bits: u32) -> i128 {
        let delta = self.random.choose_element(&[0, 0, 0, 0, 1, -1]);
        let sign = 1_i128 << (bits - 1);
        let power = 1_i128 << self.random.next_below(bits as usize);
        match self.random.next_below(20) {
            0..=5 if let Some(&earlier) = self.random.try_choose_element(&self.numbers) => {
                let step = self.random.choose_element(&[-2, -1, 0, 1, 2, 3]);
                let near = earlier.wrapping_add(step);
                self.random.choose_element(&[
                    near,
                    near,
                    near,
                    !earlier,
                    earlier.wrapping_neg(),
                    earlier ^ power,
                    earlier << 1,
                ])
            }
            6..=8 if let Some(number) = self.random.try_choose_element(&self.dictionary.numbers) => {
                number.wrapping_add(delta)
            }
            0..=2 | 9..=10 => self.random.choose_element(&[0, 0, 1, -1]),
            11..=12 => self.random.choose_element(&[
                sign,
                sign.wrapping_sub(1),
                sign.wrapping_add(1),
                -2,
                bits.into(),
            ]),
            3..=4 | 13..=14 => {
                self.random.choose_element(&[power, power, power.wrapping_sub(1), power.wrapping_neg()])
            }
            15 => self.random.next_u128() as i128,
            _ => self.random.next_below(20) as i128 - 4,
        }
    }
}
