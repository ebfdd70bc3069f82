//! Schemas as users write them, judged by the reference machine.

mod combinators;
mod containers;
mod errors;
mod options;
mod random;
mod references;
mod scalars;
mod styles;

use gbnf_frontend::Grammar;
use pda_core::reference::Machine;
use schema_frontend::{Options, SchemaError, Whitespace, from_json_schema};

/// The options that narrow least.
fn faithful() -> Options {
    Options { whitespace: Whitespace::Any, additional_properties: true, ..Options::default() }
}

fn convert(schema: &str, options: &Options) -> Result<Grammar, SchemaError> {
    from_json_schema(schema, options, &mut |_| None)
}

fn matches(start: &Machine, text: &str) -> bool {
    let mut machine = start.clone();
    machine.accept_bytes(text.as_bytes()) && machine.is_accepting()
}

/// Checks two lists of texts, in each of which ` | ` separates the texts.
#[track_caller]
fn check_grammar(grammar: &Grammar, accepted: &str, rejected: &str) {
    let machine = Machine::new(grammar);
    for (texts, expected) in [(accepted, true), (rejected, false)] {
        for text in texts.split(" | ").filter(|text| !text.is_empty()) {
            assert_eq!(matches(&machine, text), expected, "{text}");
        }
    }
}

#[track_caller]
fn check_with(options: &Options, schema: &str, accepted: &str, rejected: &str) {
    check_grammar(&convert(schema, options).unwrap(), accepted, rejected);
}

#[track_caller]
fn check(schema: &str, accepted: &str, rejected: &str) {
    check_with(&faithful(), schema, accepted, rejected);
}
