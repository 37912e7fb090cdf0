//! Prints a formula in standard SMT-LIB, without solver extensions. Every name is derived from a term's
//! index.

use std::collections::BTreeSet;
use std::fmt::Write;

use rewright_ir::arith::{FloatOp, Format, IntOp, Rounding};

use super::terms::{Arithmetic, Node, Op, Term, Terms};

/// Returns the commands that test whether `formula` is satisfiable. The last is `check-sat`.
pub(super) fn write_query(terms: &Terms, formula: Term) -> String {
    let mut script = Script { terms, body: String::new(), functions: BTreeSet::new(), has_floats: false };
    for subterm in terms.collect_subterms(&[formula]) {
        script.define_term(subterm);
    }
    let Script { body, functions, has_floats, .. } = script;
    let logic = match (functions.is_empty(), has_floats) {
        (true, false) => "QF_BV",
        (true, true) => "QF_BVFP",
        (false, false) => "QF_UFBV",
        (false, true) => "ALL",
    };
    let mut text = format!("(set-option :produce-models true)\n(set-logic {logic})\n");
    text.extend(functions);
    let _ = writeln!(text, "{body}(assert {})\n(check-sat)", format_name(formula));
    text
}

/// Returns the command that requests the values of `variables`, which is valid only after the response `sat`.
pub(super) fn write_model_request(variables: &[Term]) -> String {
    format!("(get-value {})\n", format_list(variables.iter().map(|&variable| format_name(variable))))
}

struct Script<'a> {
    terms: &'a Terms,
    body: String,
    /// The declarations of the uninterpreted functions.
    functions: BTreeSet<String>,
    has_floats: bool,
}

impl Script<'_> {
    fn define_term(&mut self, term: Term) {
        let node = self.terms.get_node(term).clone();
        let term_name = format_name(term);
        let sort = format_sort(node.bits);
        let bits = node.bits;
        let applied =
            |head: &str| format_application(head, node.operands.iter().map(|&operand| format_name(operand)));
        let value = match node.op {
            Op::Variable => return self.write_line(format!("(declare-const {term_name} {sort})")),
            Op::Constant(ref value) if bits == 0 => value.bit(0).to_string(),
            Op::Constant(ref value) => format!("(_ bv{value} {bits})"),
            Op::Not => applied("not"),
            Op::And => applied("and"),
            Op::Or => applied("or"),
            Op::Select | Op::ReplaceNan(_) => applied("ite"),
            Op::Equal => applied("="),
            Op::Less { is_signed } => applied(if is_signed { "bvslt" } else { "bvult" }),
            Op::Int(op) => applied(get_integer_operator(op)),
            Op::Resize { is_signed } => {
                applied(&match bits.checked_sub(self.terms.get_width(node.operands[0])) {
                    Some(extra_bits) => {
                        format!("(_ {}_extend {extra_bits})", if is_signed { "sign" } else { "zero" })
                    }
                    None => format!("(_ extract {} 0)", bits - 1),
                })
            }
            Op::Math(function, format) => applied(&self.declare_function(function.name(), format, &node)),
            Op::Float(arithmetic, format) => match self.format_arithmetic(arithmetic, format, &node.operands)
            {
                None => applied(&self.declare_function("fmod", format, &node)),
                // SMT-LIB has only one NaN, and so no operation that returns the bits of a float.
                Some(value) => {
                    let sizes = format_float_widths(format);
                    self.has_floats = true;
                    self.write_line(format!("(define-fun f{} () (_ FloatingPoint {sizes}) {value})", term.0));
                    self.write_line(format!("(declare-const {term_name} {sort})"));
                    return self
                        .write_line(format!("(assert (= ((_ to_fp {sizes}) {term_name}) f{}))", term.0));
                }
            },
        };
        self.write_line(format!("(define-fun {term_name} () {sort} {value})"));
    }

    fn write_line(&mut self, line: String) {
        self.body.extend([&line, "\n"]);
    }

    fn declare_function(&mut self, function: &str, format: Format, node: &Node) -> String {
        let name = format!("{function}.{format:?}");
        let sorts =
            format_list(node.operands.iter().map(|&operand| format_sort(self.terms.get_width(operand))));
        self.functions.insert(format!("(declare-fun {name} {sorts} {})\n", format_sort(node.bits)));
        name
    }

    /// Returns `None` for `fmod`, which SMT-LIB lacks.
    fn format_arithmetic(&self, arithmetic: Arithmetic, format: Format, operands: &[Term]) -> Option<String> {
        let floats = |head: &str, format| {
            format_application(head, operands.iter().map(|&operand| self.format_float(operand, format)))
        };
        Some(match arithmetic {
            Arithmetic::Binary(FloatOp::Add) => floats("fp.add RNE", format),
            Arithmetic::Binary(FloatOp::Sub) => floats("fp.sub RNE", format),
            Arithmetic::Binary(FloatOp::Mul) => floats("fp.mul RNE", format),
            Arithmetic::Binary(FloatOp::Div) => floats("fp.div RNE", format),
            Arithmetic::Binary(FloatOp::Rem) => return None,
            Arithmetic::MultiplyAdd => floats("fp.fma RNE", format),
            Arithmetic::SquareRoot => floats("fp.sqrt RNE", format),
            Arithmetic::Round(rounding) => {
                floats(&format!("fp.roundToIntegral {}", get_rounding_mode(rounding)), format)
            }
            Arithmetic::FromFloat(from) => {
                floats(&format!("(_ to_fp {}) RNE", format_float_widths(format)), from)
            }
            Arithmetic::FromInteger { is_signed } => {
                let head = if is_signed { "to_fp" } else { "to_fp_unsigned" };
                format!("((_ {head} {}) RNE {})", format_float_widths(format), format_name(operands[0]))
            }
        })
    }

    fn format_float(&self, term: Term, format: Format) -> String {
        match self.terms.get_node(term).op {
            Op::Float(arithmetic, term_format)
                if term_format == format && arithmetic != Arithmetic::Binary(FloatOp::Rem) =>
            {
                format!("f{}", term.0)
            }
            _ => format!("((_ to_fp {}) {})", format_float_widths(format), format_name(term)),
        }
    }
}

pub(super) fn format_name(term: Term) -> String {
    format!("t{}", term.0)
}

fn format_list(items: impl Iterator<Item = String>) -> String {
    format!("({})", items.collect::<Vec<_>>().join(" "))
}

fn format_application(head: &str, operands: impl Iterator<Item = String>) -> String {
    format_list([head.into()].into_iter().chain(operands))
}

fn format_sort(bits: u32) -> String {
    if bits == 0 { "Bool".into() } else { format!("(_ BitVec {bits})") }
}

/// Returns the widths of the exponent, and of the significand with its hidden bit.
fn format_float_widths(format: Format) -> String {
    let significand = format.fraction_bits() + 1;
    format!("{} {significand}", format.bits() - significand)
}

fn get_integer_operator(op: IntOp) -> &'static str {
    match op {
        IntOp::Add => "bvadd",
        IntOp::Sub => "bvsub",
        IntOp::Mul => "bvmul",
        IntOp::UDiv => "bvudiv",
        IntOp::SDiv => "bvsdiv",
        IntOp::URem => "bvurem",
        IntOp::SRem => "bvsrem",
        IntOp::Shl => "bvshl",
        IntOp::LShr => "bvlshr",
        IntOp::AShr => "bvashr",
        IntOp::And => "bvand",
        IntOp::Or => "bvor",
        IntOp::Xor => "bvxor",
    }
}

fn get_rounding_mode(rounding: Rounding) -> &'static str {
    match rounding {
        Rounding::NearestTiesToEven => "RNE",
        Rounding::NearestTiesToAway => "RNA",
        Rounding::TowardPositive => "RTP",
        Rounding::TowardNegative => "RTN",
        Rounding::TowardZero => "RTZ",
    }
}
