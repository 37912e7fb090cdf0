//! The syntax tree of a RUN line.

use pest::Parser;
use pest::error::InputLocation;
use pest::iterators::Pair;

use crate::script::{format_command, unprotect_word};

#[derive(pest_derive::Parser)]
#[grammar = "shell/shell.pest"]
struct Grammar;

pub(crate) struct Pipeline {
    pub condition: RunCondition,
    pub commands: Vec<Command>,
}

/// The condition under which a pipeline runs, given the previous exit status.
#[derive(Clone, Copy)]
pub(crate) enum RunCondition {
    Always,
    OnSuccess,
    OnFailure,
}

#[derive(Default)]
pub(crate) struct Command {
    pub words: Vec<Word>,
    pub redirections: Vec<Redirection>,
}

pub(crate) struct Word {
    pub text: String,
    /// The word as a glob, if it has a `*` or a `?` outside quotes.
    pub glob: Option<String>,
}

pub(crate) enum Redirection {
    Input(String),
    Output { path: String, stdout: bool, stderr: bool, append: bool },
    StderrToStdout,
    StdoutToStderr,
}

pub(crate) fn parse_line(line: &str) -> Result<Vec<Pipeline>, String> {
    let pairs = Grammar::parse(Rule::line, line).map_err(|error| {
        let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
        match &line[offset..] {
            "" => "the command ends too early: a quote is not closed, or an operator lacks its operand"
                .to_owned(),
            rest => format!("the shell does not understand `{}`", format_command(rest)),
        }
    })?;
    let mut pipelines = Vec::new();
    let mut condition = RunCondition::Always;
    for pair in pairs {
        match (pair.as_rule(), pair.as_str()) {
            (Rule::pipeline, _) => pipelines
                .push(Pipeline { condition, commands: pair.into_inner().map(parse_command).collect() }),
            (_, "&&") => condition = RunCondition::OnSuccess,
            (_, "||") => condition = RunCondition::OnFailure,
            _ => condition = RunCondition::Always,
        }
    }
    Ok(pipelines)
}

fn parse_command(pair: Pair<Rule>) -> Command {
    let mut command = Command::default();
    for part in pair.into_inner() {
        match part.as_rule() {
            Rule::word => command.words.push(parse_word(part)),
            _ => command.redirections.push(parse_redirection(part)),
        }
    }
    command
}

fn parse_redirection(pair: Pair<Rule>) -> Redirection {
    let mut parts = pair.into_inner();
    let operator = parts.next().expect("a redirection has an operator").as_str();
    match (operator, parts.next().map(|path| parse_word(path).text)) {
        ("2>&1", _) => Redirection::StderrToStdout,
        (_, None) => Redirection::StdoutToStderr,
        ("<", Some(path)) => Redirection::Input(path),
        (_, Some(path)) => {
            let stdout = !operator.contains('2');
            let stderr = operator.contains(['2', '&']);
            Redirection::Output { path, stdout, stderr, append: operator.contains(">>") }
        }
    }
}

fn parse_word(pair: Pair<Rule>) -> Word {
    let mut text = String::new();
    let mut glob = String::new();
    let mut is_glob = false;
    for part in pair.into_inner() {
        text += &unprotect_word(part.as_str());
        for c in part.as_str().chars() {
            if part.as_rule() == Rule::bare && matches!(c, '*' | '?') {
                is_glob = true;
                glob.push(c);
            } else {
                glob += &glob::Pattern::escape(&unprotect_word(c.encode_utf8(&mut [0; 4])));
            }
        }
    }
    Word { text, glob: is_glob.then_some(glob) }
}
