//! Four threads share one grammar, and decode while its masks are still being precomputed.
//!
//! Run it with `cargo run --example threads`. Random logits stand in for a model.

use std::thread;

use premask::{CompileOptions, CompiledGrammar, Grammar, Result, SchemaOptions, TokenId, Vocabulary, Whitespace};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

const SCHEMA: &str = r#"{
    "type": "object",
    "properties": {
        "name": {"type": "string", "pattern": "^[A-Z][a-z]{2,9}$"},
        "age": {"type": "integer", "minimum": 0, "maximum": 120}
    },
    "required": ["name", "age"]
}"#;

fn main() -> Result<()> {
    let vocabulary = Vocabulary::load("o200k_base", None)?;
    let compact = SchemaOptions { whitespace: Whitespace::Compact, ..Default::default() };
    let lazily = CompileOptions { precompute: false, ..Default::default() };
    let compiled = &premask::compile(&Grammar::from_json_schema(SCHEMA, &compact)?, &vocabulary, &lazily)?;

    thread::scope(|scope| {
        let requests: Vec<_> = (0..4).map(|seed| scope.spawn(move || generate(compiled, seed))).collect();
        compiled.precompute()?;
        for request in requests {
            println!("{}", request.join().expect("decoding does not panic")?);
        }
        Ok(())
    })
}

fn generate(compiled: &CompiledGrammar, seed: u64) -> Result<String> {
    let (vocabulary, mut matcher) = (compiled.vocabulary(), compiled.matcher());
    let mut model = SmallRng::seed_from_u64(seed);
    let mut mask = premask::allocate_bitmask(1, vocabulary.size());
    let mut output = Vec::new();
    while !matcher.is_terminated() {
        let mut logits: Vec<f32> = (0..vocabulary.size()).map(|_| model.random()).collect();
        matcher.fill_bitmask(&mut mask)?;
        premask::apply_bitmask(&mut logits, &mask, f32::NEG_INFINITY);

        let best = (0..logits.len()).max_by(|&a, &b| logits[a].total_cmp(&logits[b]));
        let token = best.expect("a vocabulary is not empty") as TokenId;
        assert!(matcher.accept_token(token)?, "the mask allowed it");
        output.extend(vocabulary.text(token).unwrap_or_default());
    }
    Ok(String::from_utf8_lossy(&output).into_owned())
}
