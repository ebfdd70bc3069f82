//! What may come next in an output, put for people.

use std::fmt;

use serde::Serialize;

use crate::{Grammar, Vocabulary};

/// What may come next, and where in the grammar that is. `Display` gives it as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Expected {
    /// Quoted texts, a character class and tokens, as they would be written in GBNF.
    pub next: Vec<String>,
    /// Whether the output may end here.
    pub may_end: bool,
    /// The rules that are open or may begin here, innermost first.
    pub rules: Vec<OpenRule>,
}

/// A rule that an output is inside.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct OpenRule {
    /// Its name.
    pub name: String,
    /// Its line or its JSON Pointer, as `line 3` or `#/properties/age`, if it has one.
    pub place: Option<String>,
}

impl Expected {
    pub(crate) fn new(
        found: pda_core::reference::Expected,
        may_end: bool,
        grammar: &Grammar,
        vocabulary: &Vocabulary,
    ) -> Self {
        let literals = found.literals.iter().map(|text| format!("{text:?}"));
        let class = (!found.chars.is_empty()).then(|| found.chars.to_string());
        let tokens = found.tokens.ranges().iter().map(|ids| match vocabulary.token_bytes(ids.start) {
            Some(bytes) if ids.len() == 1 => format!("<[{}]> ({:?})", ids.start, String::from_utf8_lossy(bytes)),
            _ => format!("<[{}-{}]>", ids.start, ids.end - 1),
        });
        let rules = found.rules.iter().map(|&rule| grammar.ir.rule(rule)).map(|rule| OpenRule {
            name: rule.name.clone(),
            place: match &rule.place {
                gbnf_frontend::Place::Unknown => None,
                gbnf_frontend::Place::Text { line, .. } => Some(format!("line {line}")),
                pointer => Some(pointer.to_string()),
            },
        });
        Self { next: literals.chain(class).chain(tokens).collect(), may_end, rules: rules.collect() }
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let end = self.may_end.then(|| "the end".to_string());
        write!(out, "expected {}", list(end.into_iter().chain(self.next.iter().cloned()).collect(), " or "))?;
        let rules = self.rules.iter().map(|OpenRule { name, place }| match place {
            Some(place) => format!("{name} ({place})"),
            None => name.clone(),
        });
        if self.rules.is_empty() { Ok(()) } else { write!(out, "\nin {}", list(rules.collect(), ", ")) }
    }
}

/// Joins items with commas and then `last_separator`. Of a long list, the middle is left out.
fn list(mut items: Vec<String>, last_separator: &str) -> String {
    const MAX_SHOWN: usize = 24;
    let last = items.pop().unwrap_or_default();
    if items.len() > MAX_SHOWN {
        let hidden = items.len() - MAX_SHOWN;
        items.splice(MAX_SHOWN.., [format!("{hidden} more")]);
    }
    if items.is_empty() { last } else { items.join(", ") + last_separator + &last }
}
