//! Numeric substitution blocks, `[[#%FORMAT,NAME:EXPRESSION]]`, with arbitrary-precision integers.

use std::fmt;

use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use pest::iterators::Pair;

use super::Rule;
use super::pattern::make_error_at;
use super::variables::{Values, Variables};
use crate::error::SpannedError;
use crate::regex::{ByteSet, Item, Node};

pub(super) struct Block {
    pub format: Format,
    pub target: Option<String>,
    /// If `None`, any number matches.
    pub expression: Option<Expression>,
}

impl Block {
    /// Parses a `numeric` or `line_offset` block, and declares its variables in `variables`.
    pub fn parse(
        block: Pair<Rule>,
        line: Option<usize>,
        variables: &mut Variables,
    ) -> Result<Block, SpannedError> {
        let part = |rule| block.clone().into_inner().find(|part| part.as_rule() == rule);
        let mut parser = ExpressionParser { line, variables, formats: Vec::new() };
        let sum = if block.as_rule() == Rule::line_offset { Some(block.clone()) } else { part(Rule::sum) };
        let expression = sum.map(|sum| parser.parse_expression(sum)).transpose()?;

        let (explicit, has_conversion) =
            part(Rule::format).map(Format::parse).transpose()?.unwrap_or_default();
        parser.formats.dedup();
        let format = match parser.formats[..] {
            [implied] if !has_conversion => implied,
            [one, other, ..] if !has_conversion => {
                let message =
                    format!("the operands have the formats `{one}` and `{other}`, so one must be given");
                return Err(make_error_at(&block, message));
            }
            _ => explicit,
        };
        let target = part(Rule::target).and_then(|target| target.into_inner().next());
        if let Some(name) = &target {
            variables
                .declare_number(name.as_str(), format, line)
                .map_err(|message| make_error_at(name, message))?;
        }
        Ok(Block { format, target: target.map(|name| name.as_str().into()), expression })
    }
}

pub(super) enum Expression {
    Constant(BigInt),
    Variable(String),
    /// A left fold: each operand is combined with the accumulated value by its operator.
    Fold(Box<Expression>, Vec<(Operator, Expression)>),
}

#[derive(Clone, Copy)]
pub(super) enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
}

impl Expression {
    pub fn evaluate(&self, values: &Values) -> Result<BigInt, String> {
        match self {
            Expression::Constant(value) => Ok(value.clone()),
            Expression::Variable(name) => values
                .numbers
                .get(name)
                .cloned()
                .ok_or_else(|| format!("the variable `{name}` is not defined")),
            Expression::Fold(first, rest) => {
                rest.iter().try_fold(first.evaluate(values)?, |left, (operator, right)| {
                    let right = right.evaluate(values)?;
                    Ok(match operator {
                        Operator::Add => left + right,
                        Operator::Sub => left - right,
                        Operator::Mul => left * right,
                        Operator::Div if right.is_zero() => return Err("it divides by zero".into()),
                        Operator::Div => left / right,
                        Operator::Min => left.min(right),
                        Operator::Max => left.max(right),
                    })
                })
            }
        }
    }
}

struct ExpressionParser<'a> {
    line: Option<usize>,
    variables: &'a mut Variables,
    /// The formats of the variables parsed so far.
    formats: Vec<Format>,
}

impl ExpressionParser<'_> {
    fn parse_expression(&mut self, pair: Pair<Rule>) -> Result<Expression, SpannedError> {
        let text = pair.as_str();
        Ok(match pair.as_rule() {
            Rule::integer => Expression::Constant(parse_integer(text)),
            Rule::decimal => Expression::Constant(text.parse().expect("the grammar allows only digits")),
            Rule::line => {
                self.formats.push(Format::default());
                self.line.map_or(Expression::Variable(text.into()), |line| Expression::Constant(line.into()))
            }
            Rule::name => {
                let format = self
                    .variables
                    .use_number(text, self.line)
                    .map_err(|message| make_error_at(&pair, message))?;
                self.formats.push(format);
                Expression::Variable(text.into())
            }
            Rule::call => {
                let parts: Vec<_> = pair.clone().into_inner().collect();
                let operator = parse_operator(&parts[0])?;
                let [_, left, right] = &parts[..] else {
                    return Err(make_error_at(&pair, format!("`{}` takes two arguments", parts[0].as_str())));
                };
                let left = Box::new(self.parse_expression(left.clone())?);
                Expression::Fold(left, vec![(operator, self.parse_expression(right.clone())?)])
            }
            _ => {
                let mut parts = pair.into_inner();
                let first = Box::new(self.parse_expression(parts.next().expect("a sum has an operand"))?);
                let mut rest = Vec::new();
                while let (Some(sign), Some(operand)) = (parts.next(), parts.next()) {
                    rest.push((parse_operator(&sign)?, self.parse_expression(operand)?));
                }
                Expression::Fold(first, rest)
            }
        })
    }
}

fn parse_operator(name: &Pair<Rule>) -> Result<Operator, SpannedError> {
    Ok(match name.as_str() {
        "+" | "add" => Operator::Add,
        "-" | "sub" => Operator::Sub,
        "mul" => Operator::Mul,
        "div" => Operator::Div,
        "min" => Operator::Min,
        "max" => Operator::Max,
        other => {
            let message = format!("unknown function `{other}`; there are add, sub, mul, div, min and max");
            return Err(make_error_at(name, message));
        }
    })
}

fn parse_integer(text: &str) -> BigInt {
    let (radix, digits) = match text.trim_start_matches('-').as_bytes() {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'0', b'o', digits @ ..] | digits @ [b'0', ..] => (8, digits),
        digits => (10, digits),
    };
    let magnitude = BigInt::parse_bytes(digits, radix).expect("the grammar allows only digits of the radix");
    if text.starts_with('-') { -magnitude } else { magnitude }
}

/// The format of a number in the input.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Format {
    conversion: Conversion,
    /// The minimum number of digits.
    precision: u16,
    /// Whether the number has a `0x` prefix.
    is_alternate: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Conversion {
    #[default]
    Unsigned,
    Signed,
    LowerHex,
    UpperHex,
}

impl Format {
    /// Returns the format, and whether it has an explicit conversion specifier.
    fn parse(pair: Pair<Rule>) -> Result<(Format, bool), SpannedError> {
        let mut format = Format::default();
        let mut has_conversion = false;
        for part in pair.clone().into_inner() {
            has_conversion = part.as_rule() == Rule::conversion;
            match part.as_str() {
                "#" => format.is_alternate = true,
                "u" => format.conversion = Conversion::Unsigned,
                "d" => format.conversion = Conversion::Signed,
                "x" => format.conversion = Conversion::LowerHex,
                "X" => format.conversion = Conversion::UpperHex,
                digits => {
                    format.precision =
                        digits.parse().map_err(|_| make_error_at(&part, "the precision is too large"))?
                }
            }
        }
        if format.is_alternate && format.radix() != 16 {
            return Err(make_error_at(&pair, "`#` goes only with the formats `x` and `X`"));
        }
        Ok((format, has_conversion))
    }

    /// Returns a regex that matches any number in this format.
    pub fn build_wildcard_regex(self) -> Vec<Item> {
        let digits: &[u8] = match self.conversion {
            Conversion::Unsigned | Conversion::Signed => b"0123456789",
            Conversion::LowerHex => b"0123456789abcdef",
            Conversion::UpperHex => b"0123456789ABCDEF",
        };
        let one_of = |bytes: &[u8]| Node::Byte(ByteSet::from_bytes(bytes.iter().copied()));
        let repeat = |node, min, max| Node::Repeat { node: Box::new(node), min, max };
        let mut items = vec![Item::Literal(self.prefix().into())];
        if self.conversion == Conversion::Signed {
            items.push(Item::Node(repeat(one_of(b"-"), 0, Some(1))));
        }
        match u32::from(self.precision) {
            0 => items.push(Item::Node(repeat(one_of(digits), 1, None))),
            precision => {
                let unpadded = Node::Sequence(vec![one_of(&digits[1..]), repeat(one_of(digits), 0, None)]);
                items.push(Item::Node(repeat(unpadded, 0, Some(1))));
                items.push(Item::Node(repeat(one_of(digits), precision, Some(precision))));
            }
        }
        items
    }

    pub fn format_value(self, value: &BigInt) -> Result<String, String> {
        if value.is_negative() && self.conversion != Conversion::Signed {
            return Err(format!("the value {value} cannot be written in the format `{self}`"));
        }
        let mut digits = value.magnitude().to_str_radix(self.radix());
        if self.conversion == Conversion::UpperHex {
            digits.make_ascii_uppercase();
        }
        let sign = if value.is_negative() { "-" } else { "" };
        Ok(format!("{sign}{}{digits:0>width$}", self.prefix(), width = self.precision.into()))
    }

    /// Parses `text`, which has matched this format.
    pub fn parse_value(self, text: &[u8]) -> Option<BigInt> {
        BigInt::parse_bytes(&text[self.prefix().len().min(text.len())..], self.radix())
    }

    fn prefix(self) -> &'static str {
        if self.is_alternate { "0x" } else { "" }
    }

    fn radix(self) -> u32 {
        if matches!(self.conversion, Conversion::LowerHex | Conversion::UpperHex) { 16 } else { 10 }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let alternate = if self.is_alternate { "#" } else { "" };
        let precision = if self.precision > 0 { format!(".{}", self.precision) } else { String::new() };
        let conversion = match self.conversion {
            Conversion::Unsigned => 'u',
            Conversion::Signed => 'd',
            Conversion::LowerHex => 'x',
            Conversion::UpperHex => 'X',
        };
        write!(out, "%{alternate}{precision}{conversion}")
    }
}
