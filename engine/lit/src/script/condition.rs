//! Boolean expressions over a suite's features.

use pest::Parser;
use pest::iterators::{Pair, Pairs};
use rewright_base::spelling::is_one_edit_apart;

use super::{Grammar, Rule};
use crate::regex::{self, Item, Regex};
use crate::suite::Suite;

/// The maximum number of `(` and `!` in a condition. Parsing recurses once for each.
const MAX_OPERATORS: usize = 200;

pub(super) fn evaluate_condition(text: &str, suite: &Suite) -> Result<bool, String> {
    evaluate_expression(parse_rule(Rule::condition, text)?.next().expect("a condition is not empty"), suite)
}

/// Evaluates conditions separated by commas, and returns each with its text.
pub(super) fn evaluate_list<'a>(
    text: &'a str,
    suite: &Suite,
    allows_star: bool,
) -> Result<Vec<(&'a str, bool)>, String> {
    let evaluate_one = |condition: Pair<'a, Rule>| match condition.as_rule() {
        Rule::star if allows_star => Ok(("*", true)),
        Rule::star => Err("`*` is allowed only after `XFAIL:`".into()),
        _ => Ok((condition.as_str(), evaluate_expression(condition, suite)?)),
    };
    parse_rule(Rule::conditions, text)?.filter(|pair| pair.as_rule() != Rule::EOI).map(evaluate_one).collect()
}

fn parse_rule(rule: Rule, text: &str) -> Result<Pairs<'_, Rule>, String> {
    if text.matches(['(', '!']).count() > MAX_OPERATORS {
        return Err("the condition is nested too deeply".into());
    }
    let help = "expected features joined by `&&`, `||`, `!` and parentheses";
    Grammar::parse(rule, text).map_err(|_| format!("invalid condition `{}`: {help}", text.trim()))
}

fn evaluate_expression(condition: Pair<Rule>, suite: &Suite) -> Result<bool, String> {
    let rule = condition.as_rule();
    if rule == Rule::feature {
        return has_feature(condition, suite);
    }
    let operands = condition
        .into_inner()
        .map(|operand| evaluate_expression(operand, suite))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(match rule {
        Rule::disjunction => operands.contains(&true),
        Rule::conjunction => !operands.contains(&false),
        _ => !operands[0],
    })
}

fn has_feature(feature: Pair<Rule>, suite: &Suite) -> Result<bool, String> {
    let name = feature.as_str();
    if !name.contains("{{") {
        // A misspelled feature would always skip its test. Digits are ignored: `llvm-19` is not a misspelling of
        // `llvm-22`.
        let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
        let is_similar =
            |declared: &&String| declared.len() > 3 && is_one_edit_apart(&letters(declared), &letters(name));
        return match (suite.features.get(name), suite.features.keys().find(is_similar)) {
            (Some(&is_available), _) => Ok(is_available),
            (None, Some(suggestion)) => {
                Err(format!("the suite declares no feature `{name}`; did you mean `{suggestion}`?"))
            }
            (None, None) => Ok(name == "true"),
        };
    }
    let mut items = Vec::new();
    for part in feature.into_inner() {
        match part.as_rule() {
            Rule::regex => {
                items.extend(regex::parse(part.as_str().as_bytes()).map_err(|error| error.message)?)
            }
            _ => items.push(Item::Literal(part.as_str().into())),
        }
    }
    let regex = Regex::new(&items, false);
    let matches =
        |name: &str| regex.find(name.as_bytes()).is_some_and(|found| found.range.len() == name.len());
    Ok(suite.features.iter().any(|(name, &is_available)| is_available && matches(name)))
}
