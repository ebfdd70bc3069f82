//! JSON Schemas, under options that the text's length picks. Whatever they allow must be JSON.
#![no_main]

use premask::{Grammar, KeyOrder, SchemaOptions};
use premask_fuzz::{LIMITS, check, shown};
use serde::de::IgnoredAny;

premask_fuzz::mutate_as_json!();

libfuzzer_sys::fuzz_target!(|text: &str| {
    let has = |bit: usize| text.len() >> bit & 1 == 1;
    let options = SchemaOptions {
        key_order: if has(0) { KeyOrder::Any } else { KeyOrder::Schema },
        additional_properties: has(1),
        lenient: has(2),
        ..SchemaOptions::default()
    };
    let is_json = |sample: &[u8]| _ = serde_json::from_slice::<IgnoredAny>(sample).expect("a sample is JSON");
    LIMITS.apply(|| check(&shown(Grammar::from_json_schema(text, &options))?, is_json));
});
