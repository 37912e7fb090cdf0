//! `rewright passes`.

use std::collections::BTreeSet;
use std::io::Write;

use rewright_driver::{Files, Pass};
use rewright_ir::{Diagnostic, Severity};
use rewright_rules::program::Program;
use rewright_rules::value::{OwnedValue, ValKind};

use crate::pipeline::get_search_path;
use crate::{Context, Failure, Status};

/// List the shipped passes, or print the rules of one
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  rewright passes
  rewright passes heap2stack > mine.rules
  rewright passes std/ssa")]
pub struct Args {
    /// A shipped pass or library whose text to print
    name: Option<String>,
}

pub fn run(args: Args, context: &mut Context) -> Result<Status, Failure> {
    if let Some(name) = args.name {
        let stem = name.trim_end_matches(".rules");
        let mut directories = get_search_path(context).into_iter();
        let from_search_path = directories
            .find_map(|directory| Files::read(context, &directory.join(format!("{stem}.rules"))).ok());
        let Some(text) = from_search_path.or_else(|| rewright_passes::get_text(stem).map(Into::into)) else {
            let shipped = rewright_passes::FILES.iter().map(|shipped| shipped.path);
            let error = Diagnostic::new(Severity::Error, format!("no file `{name}` is shipped"));
            return Err(context.report_usage_error(&error.did_you_mean(&name, shipped), &[]));
        };
        context.write_output(None, &text)?;
        return Ok(Status::Success);
    }
    let mut names: BTreeSet<String> = rewright_passes::pass_names().map(String::from).collect();
    for directory in get_search_path(context) {
        let entries = std::fs::read_dir(context.cwd.join(directory)).into_iter().flatten().flatten();
        names.extend(
            entries.filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".rules")?.into())),
        );
    }
    let shared = context.shared.clone();
    for name in &names {
        let pass = shared.engine.pass(name, context).map_err(|error| Failure::Error(error.message))?;
        describe_pass(&pass, &mut context.stdout)?;
    }
    Ok(Status::Success)
}

fn describe_pass(pass: &Pass, out: &mut dyn Write) -> std::io::Result<()> {
    let program = &pass.checked().program;
    let dialect = program.dialect.map_or("any", |dialect| dialect.name());
    writeln!(out, "{:<21} {dialect:<5} {}", pass.name(), get_first_sentence(&program.sources[0].tree.doc))?;
    for option in program.options.values() {
        let setting = format!("-D {}={}", option.name, format_option_value(program, &option.default));
        writeln!(out, "  {setting:<25} {}", get_first_sentence(&option.doc))?;
    }
    Ok(())
}

fn get_first_sentence(doc: &str) -> String {
    let paragraph = doc.lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    paragraph.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned()
}

fn format_option_value(program: &Program, value: &OwnedValue) -> String {
    match value {
        OwnedValue::Record(tag, _) => {
            tag.variant_index().map_or_else(String::new, |index| program.variants[index].name.to_lowercase())
        }
        OwnedValue::Plain(plain) => match plain.kind() {
            ValKind::Bool(value) => value.to_string(),
            ValKind::Str(text) => text.to_string(),
            ValKind::Int(value) => value.to_string(),
            _ => String::new(),
        },
        OwnedValue::Big(value) => value.to_string(),
        _ => String::new(),
    }
}
