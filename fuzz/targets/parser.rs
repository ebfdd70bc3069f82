//! Saved PEG parsers. Each saves again, and reads whatever its grammar allows.
#![no_main]

use premask::peg::{Parser, Status};
use premask::{Grammar, SchemaOptions};
use premask_fuzz::{LIMITS, check, shown};

fn check_parser(text: &str) -> Option<()> {
    let parser = shown(Parser::from_json(text).map_err(Into::into))?;
    let saved = parser.to_json();
    assert_eq!(Parser::from_json(&saved).expect("a saved parser opens").to_json(), saved);
    shown(parser.parse_partial(text).map_err(Into::into));
    shown(Grammar::from_peg(&parser, true, &SchemaOptions::default()));
    // Three kinds of part bring a grammar of their own, and ids are not in the text.
    let is_exact =
        !["schema", "gbnf", "ac", "token_ids"].iter().any(|kind| saved.contains(&format!(r#""type":"{kind}""#)));
    let parses =
        |sample: &[u8]| assert!(parser.parse(sample).expect("it is short").status() == Status::Success || !is_exact);
    check(&shown(Grammar::from_peg(&parser, false, &SchemaOptions::default()))?, parses)
}

premask_fuzz::mutate_as_json!();

libfuzzer_sys::fuzz_target!(|text: &str| {
    LIMITS.apply(|| check_parser(text));
});
