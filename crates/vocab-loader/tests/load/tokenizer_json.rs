use serde_json::{Value, json};

use crate::Expected::{self, Fails, Loads};
use crate::{check, check_file};

/// A Unigram tokenizer with these pieces.
fn unigram(decoder: Value, pieces: &[&str]) -> String {
    let vocab: Vec<Value> = pieces.iter().map(|piece| json!([piece, -1.5])).collect();
    json!({"decoder": decoder, "model": {"vocab": vocab}}).to_string()
}

fn sequence(steps: Value) -> Value {
    json!({"type": "Sequence", "decoders": steps})
}

#[test]
fn byte_level_characters_are_bytes() {
    let tokenizer = json!({
        "decoder": {"type": "ByteLevel"},
        "model": {"vocab": {"Ċ\"": 1, "Ġa": 0, "ĀġŃÿ": 2, "<s>": 3}, "merges": [["Ġ", "a"]]},
        "added_tokens": [
            {"id": 3, "content": "<s>", "special": true},
            {"id": 5, "content": "café!", "special": false},
            {"id": 6, "content": "x é", "special": false},
        ],
    });
    let expected = Loads(&[" a", r#"\n\""#, r"\x00\x7f\xad\xff", "!<s>", "", r"caf\xe9!", r"x \xc3\xa9"], &[]);
    check_file(tokenizer.to_string(), expected);
    check_file(format!("\u{FEFF}{tokenizer:#}\n\n").replace('\n', "\r\n"), expected);
}

#[test]
fn sentencepiece_decoders_keep_the_leading_space() {
    let pieces = ["▁a▁", "<0x0A>", "_é"];
    let llama = sequence(json!([
        {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
        {"type": "ByteFallback"},
        {"type": "Fuse"},
        {"type": "Strip", "content": " ", "start": 1, "stop": 0},
    ]));
    for (decoder, tokens) in [
        (llama, [" a ", r"\n", r"_\xc3\xa9"]),
        (json!({"type": "Metaspace", "replacement": "▁"}), [" a ", "<0x0A>", r"_\xc3\xa9"]),
        (json!({"type": "Metaspace", "replacement": "_"}), [r"\xe2\x96\x81a\xe2\x96\x81", "<0x0A>", r" \xc3\xa9"]),
    ] {
        check_file(unigram(decoder, &pieces), Loads(&tokens, &[]));
    }
}

#[test]
fn format_2_states_byte_level_and_the_end_token() {
    let tokenizer = json!({
        "version": "2.0",
        "role_to_token": {"eos_token": "</s>"},
        "decoder": null,
        "model": {"type": "BPE", "byte_level": true, "vocab": {"Ġa": 0, "</s>": 1}},
    });
    check_file(tokenizer.to_string(), Loads(&[" a", "</s>"], &[1]));
}

#[test]
fn other_decoders_are_refused() {
    for (decoder, message) in [
        (json!(null), "a tokenizer without a decoder is not supported"),
        (json!({"type": "WordPiece", "prefix": "##"}), "the `WordPiece` decoder is not supported"),
        (json!({"type": "Replace", "pattern": {"Regex": "▁"}, "content": " "}), "the `Replace` decoder for"),
        (json!({"type": "Replace", "pattern": {"String": "▁"}, "content": ""}), "the `Replace` decoder for"),
        (json!({"type": "Strip", "content": " ", "start": 1, "stop": 0}), "the `Strip` decoder for"),
        (sequence(json!([{"type": "ByteLevel"}, {"type": "ByteFallback"}])), "the `ByteLevel` decoder with"),
    ] {
        check_file(unigram(decoder, &["a"]), Fails(&format!("f: key `decoder`: {message}")));
    }
}

#[test]
fn bad_shapes_are_errors() {
    for (model, message) in [
        ("7", "unexpected JSON: invalid type: integer `7`, expected a tokenizer's `model` object at line 1"),
        ("{}", "unexpected JSON: missing field `vocab`"),
        (r#"{"vocab": 7}"#, "unexpected JSON: invalid type: integer `7`, expected `model.vocab` to be"),
        (r#"{"vocab": {"a": -1}}"#, "unexpected JSON: invalid value: integer `-1`"),
        (r#"{"vocab": {"a": 0"#, "unexpected JSON: EOF"),
        (r#"{"vocab": {"a": 0, "b": 0}}"#, "key `model.vocab`: two tokens have the id 0"),
        (r#"{"vocab": {"a": 4000000000}}"#, "key `model.vocab`: this needs 4000000001 token ids"),
    ] {
        let tokenizer = format!(r#"{{"decoder": {{"type": "ByteLevel"}}, "model": {model}}}"#);
        check_file(tokenizer, Fails(&format!("f: {message}")));
    }
}

#[track_caller]
fn check_beside(configs: &[(&str, &str)], expected: Expected) {
    let tokenizer = unigram(json!({"type": "ByteLevel"}), &["a", "b", "c"]);
    let mut files = vec![("tokenizer.json", tokenizer.as_bytes())];
    files.extend(configs.iter().map(|(name, content)| (*name, content.as_bytes())));
    check(&files, "tokenizer.json", None, expected);
    check(&files, "", None, expected);
}

#[test]
fn end_tokens_come_from_the_configuration_files() {
    let ends_on = |ids| Loads(&["a", "b", "c"], ids);
    let model = ("config.json", r#"{"eos_token_id": 0}"#);
    check_beside(&[model], ends_on(&[0]));
    check_beside(&[model, ("generation_config.json", r#"{"eos_token_id": [2, 1]}"#)], ends_on(&[1, 2]));
    check_beside(&[model, ("generation_config.json", r#"{"eos_token_id": null}"#)], ends_on(&[0]));
    check_beside(&[model, ("tokenizer_config.json", r#"{"eos_token": "c"}"#)], ends_on(&[0, 2]));
    check_beside(&[("tokenizer_config.json", "\u{FEFF}{\"eos_token\": {\"content\": \"b\"}}")], ends_on(&[1]));
    check_beside(&[("config.json", r#"{"eos_token_id": [-1, 1, 50256]}"#)], ends_on(&[1]));
    check_beside(&[("config.json", r#"{"limit": [0.0, Infinity], "eos_token_id": 1}"#)], ends_on(&[1]));
}

#[test]
fn the_width_of_the_logits_adds_fillers_and_drops_nothing() {
    check_beside(&[("config.json", r#"{"vocab_size": 4}"#)], Loads(&["a", "b", "c", ""], &[]));
    check_beside(&[("config.json", r#"{"text_config": {"vocab_size": 4}}"#)], Loads(&["a", "b", "c", ""], &[]));
    check_beside(&[("config.json", r#"{"vocab_size": 2}"#)], Loads(&["a", "b", "c"], &[]));
}

#[test]
fn errors_name_the_configuration_file() {
    check_beside(&[("config.json", r#"{"vocab_size": 99999999999}"#)], Fails("config.json: key `vocab_size`: this"));
    check_beside(&[("config.json", r#"{"eos_token_id": "c"}"#)], Fails("config.json: unexpected JSON: `eos_token_id`"));
    check_beside(&[("generation_config.json", "{")], Fails("generation_config.json: unexpected JSON: EOF"));
}
