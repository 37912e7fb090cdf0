//! Checks string literals that must be names in the dialect: attribute names and opcodes.

use rewright_base::spelling;
use rewright_grammar::ast::{self, ExprKind as Syntax, PatternKind};
use rewright_ir::Diagnostic;

use super::Checker;
use crate::program::Expr;
use crate::value::{Val, ValKind};

impl Checker<'_> {
    pub(super) fn check_attribute(&mut self, name: &Expr) {
        if let (Some(ValKind::Str(word)), Some(dialect)) =
            (name.as_literal().map(Val::kind), self.program.dialect)
            && let Err(error) = dialect.check_attribute(word.as_str())
        {
            self.report_diagnostic(error.label(self.program.sites[name.site].span, ""));
        }
    }

    /// Checks the strings in `other`, if `subject` is an opcode.
    pub(super) fn check_opcodes(&mut self, subject: &ast::Expr, other: &ast::Expr) {
        if !matches!(&subject.kind, Syntax::Field { name, .. } if name.text == "opcode") {
            return;
        }
        match (&other.kind, self.program.dialect) {
            (Syntax::List(elements), Some(_)) => {
                elements.iter().for_each(|element| self.check_opcodes(subject, element))
            }
            // Input may contain an opcode that the table lacks, so only a near miss is reported as a typo.
            (Syntax::Text(word), Some(dialect)) if !dialect.list_opcodes().contains(&word.as_str()) => {
                if let Some(meant) = spelling::find_nearest(word, dialect.list_opcodes()) {
                    let message = format!("`{word}` is not an opcode of `{}`", dialect.name());
                    self.report_diagnostic(
                        Diagnostic::error(other.span, message).help(spelling::format_suggestion(meant)),
                    );
                }
            }
            _ => {}
        }
    }

    pub(super) fn check_opcode_pattern(&mut self, subject: &ast::Expr, pattern: &ast::Pattern) {
        match &pattern.kind {
            PatternKind::Literal(literal) => self.check_opcodes(subject, literal),
            PatternKind::Alternatives(parts) => {
                parts.iter().for_each(|part| self.check_opcode_pattern(subject, part))
            }
            _ => {}
        }
    }
}
