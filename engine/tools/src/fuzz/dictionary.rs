//! The fuzzing dictionary: the words, numbers and types that occur in rules, which the generator favours.

use std::collections::BTreeSet;

use rewright_ir::{Const, ConstKind, Snippet, Type, TypeKind, Value};
use rewright_rules::program::{Expr, ExprKind, Program, Walk};
use rewright_rules::value::ValKind;

#[derive(Default)]
pub(super) struct Dictionary {
    /// Strings, opcodes, attributes, symbols and the names of built-ins.
    words: BTreeSet<&'static str>,
    pub numbers: Vec<i128>,
    pub types: Vec<Type>,
}

/// Returns the name and the arguments of the built-in that `expr` calls.
pub(super) fn match_builtin_call(expr: &Expr) -> Option<(&'static str, &[Expr])> {
    let ExprKind::Builtin(builtin, arguments) = &expr.kind else { return None };
    let head = builtin.get_builtin().signature.split(['(', ':']).next()?;
    // In a signature, an operator is between its operands, and a method follows its receiver.
    let name = match head {
        _ if head.ends_with("][Int]") => "[]",
        _ => head.split(' ').nth(1).or(head.rsplit('.').next())?,
    };
    Some((name, arguments))
}

impl Dictionary {
    pub fn from_programs(programs: &[&Program]) -> Dictionary {
        let mut dictionary = Dictionary::default();
        for program in programs {
            let visit = &mut |expr: &Expr| dictionary.add_expression(expr);
            for rule in program.rules.values() {
                rule.conditions.walk(visit);
                rule.edits.walk(visit);
            }
            for definition in program.definitions.values() {
                definition.body.walk(visit);
            }
            for pattern in program.patterns.values() {
                dictionary.add_pattern(&pattern.snippet);
            }
        }
        dictionary
    }

    pub fn contains(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    /// Whether the dictionary contains any of the space-separated `words`.
    pub fn contains_any(&self, words: &str) -> bool {
        words.split(' ').any(|word| self.contains(word))
    }

    fn add_expression(&mut self, expr: &Expr) {
        match expr.kind {
            ExprKind::BigInt(ref number) => {
                if let Ok(number) = number.try_into() {
                    self.add_number(number);
                }
            }
            ExprKind::Literal(literal) => match literal.kind() {
                ValKind::Int(number) => self.add_number(number.into()),
                ValKind::Str(word) => self.add_word(word.as_str()),
                ValKind::Type(ty) => self.add_type(ty),
                ValKind::Const(constant) => self.add_constant(constant),
                _ => {}
            },
            _ => {
                if let Some((name, _)) = match_builtin_call(expr) {
                    self.words.insert(name);
                }
            }
        }
    }

    fn add_pattern(&mut self, snippet: &Snippet) {
        for data in snippet.code.insts().map(|inst| &snippet.code[inst]) {
            self.add_word(data.opcode.as_str());
            self.add_type(data.ty);
            for attr in data.attrs.list() {
                self.add_word(attr.key.as_str());
            }
            for operand in &data.operands {
                if let Value::Const(constant) = *operand {
                    self.add_constant(constant);
                }
            }
        }
    }

    fn add_constant(&mut self, constant: Const) {
        if let Some(number) = constant.as_i128() {
            self.add_number(number);
        }
        if matches!(constant.kind(), ConstKind::Undef) {
            self.words.insert("is_undef");
        }
        if let Some(name) = constant.as_global() {
            self.add_word(name.as_str());
        }
    }

    /// Adds `word`. For an intrinsic, also adds each component of its name: `abs` for `llvm.abs.i32`.
    fn add_word(&mut self, word: &'static str) {
        self.words.insert(word);
        if let Some(name) = word.strip_prefix("llvm.") {
            self.words.extend(name.split('.'));
        }
    }

    fn add_number(&mut self, number: i128) {
        if !self.numbers.contains(&number) {
            self.numbers.push(number);
        }
    }

    fn add_type(&mut self, ty: Type) {
        if matches!(ty.kind(), TypeKind::Int(2..=128) | TypeKind::Float(_)) && !self.types.contains(&ty) {
            self.types.push(ty);
        }
    }
}
