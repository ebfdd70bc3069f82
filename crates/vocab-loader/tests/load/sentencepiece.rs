use crate::Expected::{Fails, Loads};
use crate::{check, check_file};

/// A protobuf field that holds a string or a message. `key` is its number and wire type, already encoded.
fn field(key: &[u8], content: &[u8]) -> Vec<u8> {
    [key, &[u8::try_from(content.len()).unwrap()], content].concat()
}

/// A model with these pieces and types, and this content in its `trainer_spec`.
pub fn model(pieces: &[(&str, u8)], trainer_spec: &[u8]) -> Vec<u8> {
    let score = b"\x15\0\0\x80\xbf".as_slice();
    let piece = |&(text, kind): &(&str, u8)| [&field(b"\x0a", text.as_bytes()), score, &[0x18, kind]].concat();
    pieces.iter().flat_map(|entry| field(b"\x0a", &piece(entry))).chain(field(b"\x12", trainer_spec)).collect()
}

#[test]
fn each_type_of_piece_has_its_bytes() {
    let pieces = [("<unk>", 2), ("</s>", 3), ("▁a▁", 1), ("<0x0A>", 6), ("<0x0B>", 1), ("▁[x]", 4), ("old", 5)];
    check_file(model(&pieces, b""), Loads(&["!<unk>", "!</s>", " a ", "\\n", "<0x0B>", " [x]", ""], &[1]));
}

#[test]
fn the_trainer_names_the_end_token() {
    let eos_piece = field(b"\xfa\x02", b"<eos>");
    check_file(model(&[("</s>", 3), ("<eos>", 3), ("a", 1)], &eos_piece), Loads(&["!</s>", "!<eos>", "a"], &[1]));
    check_file(model(&[("</s>", 1)], b""), Loads(&["</s>"], &[]));
}

#[test]
fn the_configuration_adds_tokens_and_width() {
    let tokenizer_config = r#"{"eos_token": "<|end|>", "added_tokens_decoder": {
        "2": {"content": "<|end|>", "special": true}, "3": {"content": "▁more"}}}"#;
    let files: [(&str, &[u8]); 3] = [
        ("spiece.model", &model(&[("</s>", 3), ("a", 1)], b"")),
        ("tokenizer_config.json", tokenizer_config.as_bytes()),
        ("config.json", br#"{"vocab_size": 5}"#),
    ];
    check(&files, "", None, Loads(&["!</s>", "a", "!<|end|>", " more", ""], &[0, 2]));
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    let whole = model(&[("</s>", 3), ("a", 1)], b"\x20\x02");
    for length in 4..whole.len() {
        check_file(&whole[..length], Fails("f: the file is cut short"));
    }
}

#[test]
fn faults_are_placed() {
    let with = |more: &[u8]| [&model(&[("a", 1)], b""), more].concat();
    check_file(model(&[("a", 1), ("b", 6)], b""), Fails("f: token 1: expected a byte token"));
    check_file(model(&[("a", 9)], b""), Fails("f: token 0: token type 9 is not supported"));
    check_file(with(b"\x0a\x03\x0a\x01\xff"), Fails("f: token 1: not UTF-8"));
    check_file(with(b"\x0b"), Fails("f: expected a protobuf field"));
    check_file(with(&[0xFF; 11]), Fails("f: expected a protobuf integer"));
    check_file(with(&field(b"\x2a", &field(b"\x12", b"map"))), Fails("f: a model that rewrites its decoded text"));
}
