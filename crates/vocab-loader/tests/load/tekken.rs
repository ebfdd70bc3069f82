use crate::Expected::{Fails, Loads};
use crate::check_file;

const RANKS: &str = r#""vocab": [
    {"rank": 0, "token_bytes": "YQ==", "token_str": "a"},
    {"rank": 1, "token_bytes": "/w==", "token_str": null},
    {"rank": 2, "token_bytes": "Yg==", "token_str": "b"}]"#;

/// A file with [`RANKS`], `size` ids of which `special_count` are special, and `more` members.
pub fn tekken(size: u32, special_count: u32, more: &str) -> String {
    let config = format!(r#""default_vocab_size": {size}, "default_num_special_tokens": {special_count}"#);
    format!(r#"{{{RANKS}, "config": {{{config}}}{more}}}"#)
}

#[test]
fn ranks_follow_the_special_tokens_and_stop_at_the_size() {
    check_file(tekken(5, 3, ""), Loads(&["!<unk>", "!<s>", "!</s>", "a", "\\xff"], &[2]));
    check_file(format!("\u{FEFF}{}", tekken(1, 0, "").replace('\n', "\r\n")), Loads(&["a"], &[]));
}

#[test]
fn listed_special_tokens_replace_the_implied_ones() {
    let listed = r#", "special_tokens": [{"rank": 0, "token_str": "</s>", "is_control": true}]"#;
    check_file(tekken(3, 2, listed), Loads(&["!</s>", "!<SPECIAL_1>", "a"], &[0]));
    check_file(tekken(3, 0, listed), Fails("f: key `special_tokens`: expected ranks below"));
}

#[test]
fn faults_are_placed() {
    check_file(tekken(9, 3, ""), Fails("f: key `vocab`: expected a token for each id"));
    check_file(tekken(2, 3, ""), Fails("f: key `vocab`: expected a token for each id"));
    check_file(tekken(u32::MAX, u32::MAX, ""), Fails("f: key `config.default_vocab_size`: this needs 4294967295"));
    check_file(tekken(5, 3, "").replace("/w==", "?"), Fails("f: token 4: expected a token in base64"));
    check_file(tekken(5, 3, "").replace(r#""rank": 1"#, r#""rank": 7"#), Fails("f: token 4: expected ranks that"));
    check_file(format!("{{{RANKS}}}"), Fails("f: unexpected JSON: missing field `config`"));
}
