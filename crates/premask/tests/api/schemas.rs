//! Schemas and regexes through the whole engine: exports, masks, recipes and files.

use premask::diagnostics::{Sampler, check_text, verify};
use premask::{CompiledGrammar, ErrorKind, Grammar, Kind, Limits, ReadOptions, SchemaOptions, Whitespace};

use crate::{check, compile, vocabulary};

fn schema(text: &str) -> Grammar {
    Grammar::from_json_schema(text, &SchemaOptions::default()).unwrap()
}

const ORDER: &str = r#"{"type": "object", "required": ["id"], "properties": {
    "id": {"type": "string", "pattern": "^[a-z]+@[a-z]{3}$", "maxLength": 7},
    "tags": {"type": "array", "items": {"type": "string", "maxLength": 2500}, "minItems": 1, "maxItems": 3}}}"#;

#[test]
fn exports_mean_the_same() {
    let [longest, too_long] =
        [2500, 2501].map(|length| format!(r#"{{"id": "a@bcd", "tags": ["{}"]}}"#, "é".repeat(length)));
    let rejects = [r#"{"id": "abcd@efg"}"#, r#"{"id": "a@bcd", "tags": []}"#, &too_long];
    check(&schema(ORDER), &[r#"{"id":"abc@def"}"#, &longest], &rejects);
    check(&Grammar::from_regex("(a*)*(b?c?)+").unwrap(), &["", "aabcb"], &["ba"]);
    let huge = schema(r#"{"pattern": "^[a-z]+@[a-z]+$", "maxLength": 1000000}"#);
    let limits = Limits { max_work: 1_000_000, ..Limits::DEFAULT };
    assert_eq!(limits.apply(|| huge.to_gbnf()).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn masks_and_samples_agree_with_the_reference_machine() {
    let vocabulary = vocabulary(&["\":", "\",", "\"}", "\"]}", "id\"", "ab", "b@c", " \"", ",\n", "\\u"]);
    for whitespace in [Whitespace::Bounded, Whitespace::Any] {
        let options = SchemaOptions { whitespace, additional_properties: true, ..SchemaOptions::default() };
        let grammar = Grammar::from_json_schema(ORDER, &options).unwrap();
        let compiled =
            CompiledGrammar::from_bytes(&compile(&grammar, &vocabulary).to_bytes().unwrap(), &vocabulary).unwrap();
        assert_eq!(verify(&compiled, 1500, 0).unwrap().difference, None);
        let mut sampler = Sampler::new(&grammar, &vocabulary, 0).unwrap();
        (0..50).for_each(|_| assert_eq!(check_text(&compiled, &sampler.text().unwrap()).unwrap(), None));
    }
}

#[test]
fn a_schema_never_matches_a_special_token() {
    let grammar = schema(r#"{"const": "<think>"}"#);
    for grammar in [crate::gbnf(&grammar.to_gbnf().unwrap()), grammar] {
        let mut matcher = compile(&grammar, &vocabulary(&[])).matcher();
        assert_eq!((matcher.accept_bytes(b"\""), crate::allowed(&mut matcher)), (Ok(true), vec![u32::from(b'<')]));
    }
}

#[test]
fn check_names_the_option_that_is_in_the_way() {
    let compiled = compile(&schema(ORDER), &vocabulary(&[]));
    let hint = |text: &str| check_text(&compiled, text.as_bytes()).unwrap().unwrap().hint;
    assert_eq!(hint(r#"{"id": "a@bcd", "x": 1}"#).unwrap(), "it matches with the option --additional-properties");
    assert!(
        hint("{  \"id\": \"a@bcd\"}\n")
            .unwrap()
            .starts_with("it matches without its final newline, and with the option --whitespace any")
    );
    assert_eq!(hint("{}"), None);
}

#[test]
fn a_regex_file_means_what_it_shows() {
    let read = |text| Grammar::from_text(text, &ReadOptions { kind: Some(Kind::Regex), ..ReadOptions::default() });
    check(&read("\u{FEFF}a b\r\n  \r\n").unwrap(), &["a b"], &["a b\n"]);
    check(&read("a\r").unwrap(), &["a"], &["a\r"]);
    assert!(read("a \n").unwrap_err().to_string().contains("ends in a blank"));
    assert!(read("\n").unwrap_err().to_string().contains("is empty"));
}
