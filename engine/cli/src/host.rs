//! The test runner's host: runs `rewright` commands in this process, with shared state.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rewright_base::Diagnostic;
use rewright_lit::{Host, Invocation, InvocationResult, Source};

use crate::{Context, Renderer, STACK_SIZE, Shared, Stream, output};

pub struct InProcess {
    pub shared: Arc<Shared>,
    /// The `rewright` binary.
    pub executable: PathBuf,
}

impl Host for InProcess {
    fn run_command(&self, call: Invocation) -> InvocationResult {
        let mut context =
            Context::new(call.cwd.into(), call.stdin, Stream::new(call.stdout), Stream::new(call.stderr));
        context.environment = call.environment.clone();
        context.shared = self.shared.clone();
        context.executable = Some(self.executable.clone());
        let status = crate::run(call.args.iter().map(Into::into), &mut context).code();
        InvocationResult { status, files_read: context.files_read }
    }

    fn strip_passes(&self, args: &[String]) -> Option<Vec<String>> {
        const PASS_FLAGS: [&str; 3] = ["-p", "--pass", "--passes"];
        // These are errors when there is no pass.
        const PASS_DEPENDENT_FLAGS: [&str; 3] = ["-D", "--define", "--print-after"];
        if args.first()? != "opt" {
            return None;
        }
        let mut kept = Vec::new();
        let mut has_pass = false;
        let mut args = args.iter();
        while let Some(arg) = args.next() {
            let name =
                if arg.starts_with("--") { arg.split('=').next() } else { arg.get(..2) }.unwrap_or_default();
            has_pass |= PASS_FLAGS.contains(&name);
            if !PASS_FLAGS.contains(&name) && !PASS_DEPENDENT_FLAGS.contains(&name) {
                kept.push(arg.clone());
            } else if arg == name {
                args.next();
            }
        }
        has_pass.then_some(kept)
    }

    fn needs_process(&self, args: &[String]) -> bool {
        args.first().is_some_and(|command| command == "wrap")
    }

    fn executable(&self) -> &Path {
        &self.executable
    }

    fn stack_size(&self) -> usize {
        STACK_SIZE
    }

    fn render_diagnostics(&self, diagnostics: &[Diagnostic], sources: &[Source]) -> String {
        render_diagnostics(diagnostics, sources, false)
    }

    fn write_file(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        output::write_atomically(path, |out| out.write_all(bytes))
    }
}

pub(crate) fn render_diagnostics(diagnostics: &[Diagnostic], sources: &[Source], colour: bool) -> String {
    let renderer = Renderer::new(sources, colour);
    diagnostics.iter().map(|diagnostic| renderer.render(diagnostic)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passes_and_their_options_are_removed() {
        let host = InProcess { shared: Arc::default(), executable: PathBuf::new() };
        let without = |line: &str| {
            let args: Vec<_> = line.split(' ').map(String::from).collect();
            host.strip_passes(&args).map(|args| args.join(" "))
        };
        assert_eq!(
            without("opt -p a -D x=1 in -pb --passes=c -Dy=2 -o out").as_deref(),
            Some("opt in -o out")
        );
        assert_eq!(without("opt in"), None);
        assert_eq!(without("verify -p a in"), None);
    }
}
