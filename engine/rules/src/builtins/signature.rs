//! Parses the signatures of built-ins, which are written as the book shows them.

use super::Builtin;
use crate::program::BuiltinId;
use crate::types::Ty;

pub struct Signature {
    pub id: BuiltinId,
    pub builtin: &'static Builtin,
    pub form: Form,
    /// For indexing, `[]`.
    pub name: &'static str,
    /// A receiver comes first.
    pub params: Vec<Ty>,
    pub result: Ty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `Inst.block: Block`
    Field,
    /// `Inst.has(String): Bool`
    Method,
    /// `min([T]): T?`
    Function,
    /// `Int + Int: Int`, `before Inst: Point`, `[T][Int]: T`
    Operator,
}

impl Signature {
    pub(super) fn parse(id: BuiltinId) -> Signature {
        let builtin = id.get_builtin();
        let mut text = SignatureParser(builtin.signature);
        let mut params = Vec::new();
        let (form, name) = if text.0.starts_with(|c: char| c.is_ascii_lowercase() || c == '-') {
            let name = if text.eat_token("-") { "-" } else { text.parse_identifier() };
            if text.eat_token("(") {
                params = text.parse_types(")");
                (Form::Function, name)
            } else {
                let _ = text.eat_token(" of ") || text.eat_token(" ");
                params.push(text.parse_type());
                (Form::Operator, name)
            }
        } else {
            params.push(text.parse_type());
            if text.eat_token(".") {
                let name = text.parse_identifier();
                let is_method = text.eat_token("(");
                if is_method {
                    params.extend(text.parse_types(")"));
                }
                (if is_method { Form::Method } else { Form::Field }, name)
            } else if text.eat_token("[") {
                params.extend(text.parse_types("]"));
                (Form::Operator, "[]")
            } else {
                let (name, rest) = text.0[1..].split_once(' ').expect("an operator stands between spaces");
                text.0 = rest;
                params.push(text.parse_type());
                (Form::Operator, name)
            }
        };
        assert!(text.eat_token(": "), "malformed signature {}", builtin.signature);
        Signature { id, builtin, form, name, params, result: text.parse_type() }
    }

    /// Returns whether this field or method applies to a value of type `receiver`.
    pub fn accepts_receiver(&self, receiver: &Ty) -> bool {
        self.params
            .first()
            .is_some_and(|expected| receiver.match_generic(expected, &mut [Ty::Never, Ty::Never]))
    }

    pub(crate) fn infer_result_type(&self, arguments: &[Ty]) -> Option<Ty> {
        let mut generics = [Ty::Never, Ty::Never];
        let fits = arguments.len() == self.params.len()
            && arguments
                .iter()
                .zip(&self.params)
                .all(|(argument, param)| argument.match_generic(param, &mut generics));
        fits.then(|| self.result.substitute_generics(&generics))
    }
}

struct SignatureParser(&'static str);

impl SignatureParser {
    fn eat_token(&mut self, token: &str) -> bool {
        let Some(rest) = self.0.strip_prefix(token) else { return false };
        self.0 = rest;
        true
    }

    fn parse_identifier(&mut self) -> &'static str {
        let (word, rest) = self
            .0
            .split_at(self.0.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(self.0.len()));
        self.0 = rest;
        word
    }

    fn parse_types(&mut self, closer: &str) -> Vec<Ty> {
        let mut types = Vec::new();
        while !self.eat_token(closer) {
            types.push(self.parse_type());
            let _ = self.eat_token(", ") || self.eat_token(" => ");
        }
        types
    }

    fn parse_type(&mut self) -> Ty {
        let ty = if self.eat_token("[") {
            self.parse_types("]").remove(0).into_list()
        } else if self.eat_token("(") {
            Ty::Tuple(self.parse_types(")").into())
        } else if self.eat_token("{") {
            let mut types = self.parse_types("}");
            Ty::Groups(types.remove(0).into(), types.remove(0).into())
        } else if self.eat_token("Stack<") {
            Ty::Stack(self.parse_types(">").remove(0).into())
        } else if self.eat_token("Stacked<") {
            Ty::Stacked(self.parse_types(">").remove(0).into())
        } else {
            match self.parse_identifier() {
                "T" => Ty::Generic(0),
                "U" => Ty::Generic(1),
                name => Ty::from_name(name).expect("signatures name built-in types"),
            }
        };
        if self.eat_token("?") { ty.into_optional() } else { ty }
    }
}
