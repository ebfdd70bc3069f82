//! Blobs, with their length and checksum repaired. Whatever loads is put through every call.
//!
//! The input picks a sound blob and lists edits to it, since hardly any other bytes would load.
#![no_main]

use std::sync::LazyLock;

use premask::{CompileOptions, CompiledGrammar, Grammar, KeyOrder, Limits, SchemaOptions};
use premask::{allocate_bitmask, allowed_tokens};
use premask_fuzz::{LIMITS, VOCABULARY, shown};

/// Between them they have every kind of state and table entry, and tables that are cut short.
static BLOBS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let options = SchemaOptions { key_order: KeyOrder::Any, ..SchemaOptions::default() };
    let grammars = [
        Grammar::from_gbnf(include_str!("../../fixtures/stored.gbnf"), "root"),
        Grammar::from_regex("(ab|c[0-9]{2,300})+é"),
        Grammar::from_json_schema(
            r#"{"type": "object", "properties": {"a": {"const": 1}, "b": {"const": 2}}}"#,
            &options,
        ),
        Grammar::from_json_schema(r#"{"type": "array", "items": {"type": "integer"}, "uniqueItems": true}"#, &options),
        Grammar::from_structural_tag(r#"{"format": {"type": "any_text", "max_tokens": 5}}"#, &options),
    ];
    let blobs = grammars.map(|grammar| {
        [LIMITS.precompute_work, 500].map(|precompute_work| {
            let options = CompileOptions { limits: Limits { precompute_work, ..LIMITS }, ..CompileOptions::default() };
            let compiled = premask::compile(grammar.as_ref().expect("it is sound"), &VOCABULARY, &options);
            compiled.and_then(|compiled| compiled.to_bytes()).expect("it is small")
        })
    });
    blobs.concat()
});

fn edited(input: &[u8]) -> Option<Vec<u8>> {
    let (&choice, edits) = input.split_first()?;
    let mut blob = BLOBS[usize::from(choice) % BLOBS.len()].clone();
    for &[low, high, action, byte] in edits.as_chunks().0 {
        let offset = usize::from(u16::from_le_bytes([low, high])).checked_rem(blob.len())?;
        match action % 8 {
            0 => blob.insert(offset, byte),
            1 => _ = blob.remove(offset),
            2 => blob[offset] = blob[offset].wrapping_add(1),
            3 => blob[offset] = blob[offset].wrapping_sub(1),
            _ => blob[offset] = byte,
        }
    }
    let length = blob.len() as u64;
    blob.get_mut(16..24)?.copy_from_slice(&length.to_le_bytes());
    let checksum = xxhash_rust::xxh3::xxh3_64(&blob[16..]);
    blob[8..16].copy_from_slice(&checksum.to_le_bytes());
    Some(blob)
}

fn walk(compiled: &CompiledGrammar, max_tokens: Option<usize>, stride: usize) -> Option<()> {
    let (mut matcher, mut mask) = (compiled.matcher(), allocate_bitmask(1, VOCABULARY.size()));
    matcher.set_max_tokens(max_tokens).ok()?;
    for step in 0..24 {
        matcher.fill_bitmask(&mut mask).ok()?;
        matcher.forced_bytes();
        let allowed = allowed_tokens(&mask);
        matcher.accept_token(*allowed.get(step * stride % allowed.len().max(1))?).ok()?;
    }
    Some(())
}

fn check_blob(input: &[u8]) -> Option<()> {
    let compiled = shown(CompiledGrammar::from_bytes(&edited(input)?, &VOCABULARY))?;
    for (max_tokens, stride) in [(None, 1), (None, 37), (Some(30), 11)] {
        walk(&compiled, max_tokens, stride);
    }
    _ = (compiled.costs(), compiled.to_dot(), shown(compiled.precompute()));
    shown(compiled.to_bytes()).map(drop)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    LIMITS.apply(|| check_blob(input));
});
