//! Diagnostics as text, drawn by miette.
//!
//! The text never depends on the terminal's width, and has colour only on request, so tests can check
//! it exactly.

mod excerpts;

use std::cell::OnceCell;
use std::fmt::{self, Write};

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, SourceCode, ThemeStyles};
use rewright_base::text::LineIndex;
use rewright_ir::{Diagnostic, Severity};

use crate::Source;
use excerpts::{Excerpts, Lines};

/// Renders any number of diagnostics about the same files.
pub struct Renderer<'a> {
    files: Vec<(Source<'a>, OnceCell<Lines<'a>>)>,
    handler: GraphicalReportHandler,
    colour: bool,
}

impl<'a> Renderer<'a> {
    pub fn new(sources: &[Source<'a>], colour: bool) -> Self {
        let styles = if colour { ThemeStyles::ansi() } else { ThemeStyles::none() };
        let theme = GraphicalTheme { styles, ..GraphicalTheme::unicode_nocolor() };
        let handler = GraphicalReportHandler::new_themed(theme).with_links(false).with_wrap_lines(false);
        Renderer { files: sources.iter().map(|&source| (source, OnceCell::new())).collect(), handler, colour }
    }

    pub fn render(&self, diagnostic: &Diagnostic) -> String {
        let mut excerpts = Excerpts::default();
        let mut without_source = String::new();
        for (index, label) in diagnostic.labels.iter().enumerate() {
            let Some(lines) = self.get_lines(&label.file) else {
                let _ = writeln!(without_source, "  in {}: {}", label.file, sanitize_text(&label.message));
                continue;
            };
            if diagnostic.labels[..index].iter().all(|earlier| earlier.file != label.file) {
                let in_file = diagnostic.labels.iter().filter(|other| other.file == label.file);
                excerpts.add_labels(&label.file, lines, in_file);
            }
        }
        let mut rendered = String::new();
        // Writing to a string cannot fail, and every label lies inside its excerpt.
        let _ = self.handler.render_report(&mut rendered, &SnippetReport(excerpts));

        let mut text = format_headline(diagnostic.severity, &diagnostic.message, self.colour);
        // miette's own headline is left empty and dropped: ours has the format that compilers print.
        for line in rendered.lines().skip_while(|line| !line.contains('╭')) {
            let _ = writeln!(text, "{}", line.trim_end());
        }
        text += &without_source;
        if let Some(help) = &diagnostic.help {
            let _ = writeln!(text, "  help: {}", sanitize_text(help).replace('\n', "\n        "));
        }
        text
    }

    fn get_lines(&self, name: &str) -> Option<&Lines<'a>> {
        let (source, lines) = self.files.iter().find(|(source, _)| source.name == name)?;
        Some(lines.get_or_init(|| Lines(LineIndex::new(source.text))))
    }
}

/// The first line of a diagnostic, such as `error: unknown pass`.
pub(crate) fn format_headline(severity: Severity, message: &str, colour: bool) -> String {
    let (word, ansi_colour) = match severity {
        Severity::Error => ("error", 31),
        Severity::Warning => ("warning", 33),
        Severity::Remark => ("remark", 36),
    };
    let message = sanitize_text(message);
    if colour {
        format!("\x1b[1;{ansi_colour}m{word}:\x1b[0m {message}\n")
    } else {
        format!("{word}: {message}\n")
    }
}

/// Replaces the control characters in `text`, which may quote user input, so that they do not reach a
/// terminal.
pub(crate) fn sanitize_text(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

/// The part of a diagnostic that miette draws.
#[derive(Debug)]
struct SnippetReport(Excerpts);

impl miette::Diagnostic for SnippetReport {
    fn source_code(&self) -> Option<&dyn SourceCode> {
        Some(&self.0)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(self.0.labels()))
    }
}

impl fmt::Display for SnippetReport {
    fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result {
        Ok(())
    }
}

impl std::error::Error for SnippetReport {}
