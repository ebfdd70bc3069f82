use crate::Expected::{Fails, Loads};
use crate::{check, check_file};

/// A metadata entry: its key after `tokenizer.ggml.`, and its value with the value's type.
type Entry = (&'static str, Vec<u8>);

fn bare_string(text: &str) -> Vec<u8> {
    [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
}

fn string(text: &str) -> Vec<u8> {
    [8u32.to_le_bytes().to_vec(), bare_string(text)].concat()
}

fn integer(value: u32) -> Vec<u8> {
    [4, value].map(u32::to_le_bytes).concat()
}

fn array(item_type: u32, count: u64, items: impl IntoIterator<Item = u8>) -> Vec<u8> {
    [9, item_type].into_iter().flat_map(u32::to_le_bytes).chain(count.to_le_bytes()).chain(items).collect()
}

fn file(entries: &[Entry]) -> Vec<u8> {
    let mut bytes = [b"GGUF\x03\0\0\0".as_slice(), &[0; 8], &(entries.len() as u64).to_le_bytes()].concat();
    for (key, value) in entries {
        bytes.extend(bare_string(&format!("tokenizer.ggml.{key}")));
        bytes.extend(value);
    }
    bytes
}

/// A file with these pieces and their types.
pub(crate) fn tokenizer(model: &str, tokens: &[(&str, i32)], others: &[Entry]) -> Vec<u8> {
    let count = tokens.len() as u64;
    let entries = [
        ("merges", array(8, 1, bare_string("a b"))),
        ("model", string(model)),
        ("tokens", array(8, count, tokens.iter().flat_map(|token| bare_string(token.0)))),
        ("scores", array(6, count, vec![0; 4 * tokens.len()])),
        ("token_type", array(5, count, tokens.iter().flat_map(|token| token.1.to_le_bytes()))),
    ];
    file(&[&entries, others].concat())
}

#[test]
fn the_type_decides_the_bytes() {
    let tokens = [("▁a", 1), ("<unk>", 2), ("<s>", 3), ("▁", 4), ("x", 5), ("<0xFF>", 6), ("[PAD6]", 4), ("[PAD6]", 4)];
    let expected = [" a", "!<unk>", "!<s>", r"\xe2\x96\x81", "", r"\xff", "", "[PAD6]"];
    check_file(tokenizer("llama", &tokens, &[]), Loads(&expected, &[]));
}

#[test]
fn the_model_and_the_pre_tokenizer_decide_the_spelling() {
    check_file(tokenizer("gpt2", &[("Ġa", 1)], &[("pre", string("qwen2"))]), Loads(&[" a"], &[]));
    check_file(tokenizer("gpt2", &[("▁a", 1)], &[("pre", string("mmbert"))]), Loads(&[" a"], &[]));
    check_file(tokenizer("gemma4", &[("▁a", 1)], &[]), Loads(&[" a"], &[]));
}

#[test]
fn end_tokens_follow_llama_cpp() {
    let cases: [(&[&str], &[Entry], &[u32]); 9] = [
        (&["a", "b", "<|eot_id|>"], &[("eos_token_id", integer(1)), ("bos_token_id", integer(0))], &[1, 2]),
        (&["a"], &[("eos_token_id", integer(u32::MAX))], &[]),
        (&["a", "<|fim_pad|>", "<reponame>"], &[], &[1, 2]),
        (&["a", "<|fim_pad|>"], &[("fim_pad_token_id", integer(0))], &[0]),
        (&["<|user|>", "</s>"], &[], &[1]),
        (&["<|user|>", "</s>"], &[("pre", string("flint"))], &[0, 1]),
        (&["<|end|>", "<|call|>"], &[], &[0, 1]),
        (&["<|end|>", "<|call|>", "<|return|>"], &[], &[1, 2]),
        (&["</s>", "<|tool_response>"], &[], &[1]),
    ];
    for (pieces, entries, eos_token_ids) in cases {
        let tokens: Vec<_> = pieces.iter().map(|&piece| (piece, 1)).collect();
        check_file(tokenizer("gpt2", &tokens, entries), Loads(pieces, eos_token_ids));
    }
}

#[test]
fn the_callers_end_tokens_replace_the_files() {
    let content = tokenizer("gpt2", &[("a", 1), ("<s>", 3), ("</s>", 3)], &[]);
    check(&[("f", &content)], "f", Some(&[1]), Loads(&["a", "!<s>", "!</s>"], &[1]));
    check(&[("f", &content)], "f", Some(&[]), Loads(&["a", "!<s>", "!</s>"], &[]));
}

#[test]
fn a_file_cut_anywhere_in_its_metadata_is_an_error() {
    let content = tokenizer("llama", &[("a", 1)], &[("eos_token_id", integer(0))]);
    for length in 0..content.len() {
        check_file(&content[..length], Fails("f: "));
    }
    check_file([content, b"tensors".to_vec()].concat(), Loads(&["a"], &[0]));
}

#[test]
fn a_bad_value_is_reported_at_its_key() {
    for (key, value, message) in [
        ("tokens", array(8, u64::MAX, []), "this needs 18446744073709551615 token ids"),
        ("tokens", array(8, 1, u64::MAX.to_le_bytes()), "the file is cut short"),
        ("tokens", array(8, 0, []), "expected a list of tokens"),
        ("tokens", integer(1), "expected an array"),
        ("merges", array(8, u64::MAX, []), "the file is cut short"),
        ("scores", array(6, u64::MAX, []), "the file is cut short"),
        ("other", array(9, 1, []), "an array of arrays is not supported"),
        ("other", vec![99, 0, 0, 0], "value type 99 is not supported"),
        ("eos_token_id", string("2"), "expected an integer"),
        ("token_type", array(0, 2, [1, 1]), "expected one type for each token"),
        ("model", string("bert"), r#"the tokenizer model "bert" is not supported"#),
    ] {
        let content = tokenizer("llama", &[("a", 1)], &[(key, value)]);
        check_file(content, Fails(&format!("f: key `tokenizer.ggml.{key}`: {message}")));
    }
}

#[test]
fn bad_headers_and_tokens_are_errors() {
    check_file(b"GGUF\x01\0\0\0", Fails("f: GGUF version 1 is not supported"));
    check_file(b"GGUF\0\0\0\x03", Fails("f: big-endian GGUF is not supported"));
    check_file(tokenizer("llama", &[("a", 1), ("<0xZZ>", 6)], &[]), Fails("f: token 1: expected a byte token"));
    check_file(tokenizer("llama", &[("a", -1)], &[]), Fails("f: token 0: token type -1 is not supported"));
}
