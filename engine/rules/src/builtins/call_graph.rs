//! The strongly connected components of the direct call graph.

use rewright_ir::Sym;

use super::symbols::get_symbol_name;
use crate::context::EvalContext;
use crate::diagnostic::EvalResult;
use crate::value::Val;

impl EvalContext<'_> {
    /// Returns the representative of the strongly connected component of `function`, and whether it is a cycle.
    pub(super) fn find_call_graph_scc(&mut self, function: Sym) -> EvalResult<(Sym, bool)> {
        // A call implies a reference, and references are known without parsing any body.
        let mut reference_sccs = std::mem::take(&mut self.caches.reference_graph_sccs);
        let mut call_sccs = std::mem::take(&mut self.caches.call_graph_sccs);
        let mut error = None;
        let mut found = reference_sccs.find_component(function, |caller| {
            let referenced = self.list_referenced_symbols(caller).unwrap_or_else(|report| {
                error = Some(report);
                Val::NONE
            });
            let names = self.copy_elements(referenced).into_iter().map(get_symbol_name);
            names.filter(|&other| self.get_symbol(other).is_some_and(|symbol| symbol.has_body())).collect()
        });
        if found.1 {
            found = call_sccs.find_component(function, |caller| {
                self.list_callees(caller).unwrap_or_else(|report| {
                    error = Some(report);
                    Vec::new()
                })
            });
        }
        if let Some(error) = error {
            return Err(error);
        }
        self.caches.reference_graph_sccs = reference_sccs;
        self.caches.call_graph_sccs = call_sccs;
        Ok(found)
    }

    /// Returns the distinct direct callees of `function`, in layout order.
    fn list_callees(&mut self, function: Sym) -> EvalResult<Vec<Sym>> {
        let Some(index) = self.load_body(function)? else { return Ok(Vec::new()) };
        let body = &self.bodies.functions[index].body;
        let mut seen = rustc_hash::FxHashSet::default();
        Ok(body.insts().filter_map(|inst| body[inst].callee()).filter(|&name| seen.insert(name)).collect())
    }
}
