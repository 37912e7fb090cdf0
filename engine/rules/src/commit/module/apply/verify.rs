//! Verifies the items that a commit has added or changed.

use rewright_base::ErrorKind;
use rewright_ir::{Sym, SymbolKind, Symbols};

use super::ModuleEditor;
use crate::context::PendingModuleEdit;
use crate::diagnostic::{EvalResult, RuleDiagnostic};

impl ModuleEditor<'_, '_> {
    fn create_invalid_item_error(
        &self,
        request: &PendingModuleEdit,
        name: Sym,
        reason: String,
    ) -> Box<RuleDiagnostic> {
        let mut error =
            self.create_error(request, format!("leaves `{}` invalid: {reason}", self.format_symbol(name)));
        error.kind = ErrorKind::InvalidOutput;
        error
    }

    pub(super) fn verify_items(&self) -> EvalResult<()> {
        let context = self.pass.context;
        let module = &self.snapshot.module;
        for &name in &self.order {
            let Some(symbol) = module.symbol(name) else { continue };
            let invalid = |request, reason| self.create_invalid_item_error(request, name, reason);
            match (self.added.get(&name), module.get_added_body(name), self.edited.get(&name)) {
                (Some(request), Some(text), _) => {
                    let body = context
                        .parse_body_with_symbols(name, text, module)
                        .map_err(|error| invalid(request, error.message))?;
                    // Pending rewrites may still make the body valid. It is verified again after them.
                    let is_rewritten = context
                        .collect_references(&body)
                        .iter()
                        .any(|name| self.snapshot.rewrites.contains_key(name));
                    let verified = if is_rewritten {
                        context.verify_structure(&body)
                    } else {
                        context.verify_function(&body, module)
                    };
                    verified.map_err(|error| invalid(request, error.message))?;
                }
                _ if symbol.has_body() => {}
                (_, _, Some((_, request))) | (Some(request), ..) => {
                    context.verify_symbol(&symbol, module).map_err(|reason| invalid(request, reason))?
                }
                _ => {}
            }
        }
        self.verify_aliases()
    }

    /// Verifies the aliases of edited symbols, since the validity of an alias depends on the linkage of its aliasee.
    fn verify_aliases(&self) -> EvalResult<()> {
        let context = self.pass.context;
        let module = &self.snapshot.module;
        if self.edited.is_empty() {
            return Ok(());
        }
        for name in module.symbol_names() {
            let Some(alias) = module.symbol(name).filter(|symbol| symbol.kind == SymbolKind::Alias) else {
                continue;
            };
            if let Some((_, request)) =
                module.collect_item_references(name).iter().find_map(|target| self.edited.get(target))
            {
                let invalid = |reason| self.create_invalid_item_error(request, name, reason);
                context.verify_symbol(&alias, module).map_err(invalid)?;
            }
        }
        Ok(())
    }
}
