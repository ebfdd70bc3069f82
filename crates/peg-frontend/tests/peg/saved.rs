//! The saved form, as this crate and as llama.cpp write it.

use pda_core::reference::Machine;
use peg_frontend::peg::{Parser, PegErrorKind};

use crate::{allows, build, grammar, summary};

#[test]
fn llama_cpp_files_have_placeholders_refs_and_no_schemas() {
    let saved = r#"{"parsers": [
        {"type": "any"}, {"type": "rule", "name": "word", "child": 0, "trigger": false},
        {"type": "ref", "name": "never-defined"},
        {"type": "sequence", "children": [6, 8], "unknown": 1},
        {"type": "chars", "pattern": "[^0-9]", "ranges": [{"start": 48, "end": 57}], "negated": true,
         "min_count": 1, "max_count": -1},
        {"type": "rule", "name": "word", "child": 4, "trigger": false},
        {"type": "ref", "name": "word"},
        {"type": "literal", "literal": "1"},
        {"type": "schema", "child": 7, "name": "one", "raw": false}
    ], "rules": {"word": 5}, "root": 3}"#;
    let parser = Parser::from_json(&format!("\u{FEFF}{}", saved.replace('\n', "\r\n"))).unwrap();
    assert_eq!(summary(&parser.parse("ab1").unwrap()), r#"success 3 word="ab""#);
    let machine = Machine::new(&grammar(&parser).unwrap());
    assert!(allows(&machine, "ab1") && !allows(&machine, "ab2"));
}

#[test]
fn a_schema_keeps_its_exact_numbers() {
    let parser = build(|p| p.schema(p.json(), "n", r#"{"const": 12345678901234567890123}"#, false).unwrap());
    let machine = Machine::new(&grammar(&Parser::from_json(&parser.to_json()).unwrap()).unwrap());
    assert!(allows(&machine, "12345678901234567890123") && !allows(&machine, "12345678901234567890124"));
}

#[test]
fn a_malformed_file_is_an_error_with_its_path() {
    let cases = [
        (r#"{"type": "bogus"}"#, "/parsers/0/type", "known type"),
        (r#"{"type": "literal"}"#, "/parsers/0", "`literal` is missing"),
        (r#"{"type": "choice", "children": [0, 9]}"#, "/parsers/0/children/1", "but is 9"),
        (r#"{"type": "atomic", "child": 0}"#, "/parsers/0", "contains itself"),
        (r#"{"type": "ref", "name": "x"}"#, "/parsers/0", "not defined"),
        (r#"{"type": "rule", "name": "x", "child": 0, "trigger": false}"#, "/parsers/0", "x -> x"),
        (r#"{"type": "repetition", "child": 0, "min_count": -1, "max_count": 1}"#, "/parsers/0/min_count", "a count"),
        (r#"{"type": "string", "delimiter": ""}"#, "/parsers/0/delimiter", "quote"),
        (r#"{"type": "ac", "child": 0, "delimiters": []}"#, "/parsers/0/delimiters", "at least one"),
        ("[]", "/parsers/0", "an object"),
    ];
    let documents =
        cases.map(|(op, at, cause)| (format!(r#"{{"parsers": [{op}], "rules": {{}}, "root": 0}}"#), at, cause));
    let others = [
        (r#"{"parsers": [], "rules": {}, "root": 18446744073709551615}"#.into(), "/root", "index"),
        (r#"{"parsers": [{"type": "any"}], "rules": {"a/b": 0}, "root": 0}"#.into(), "/rules/a~1b", "a rule"),
    ];
    for (document, pointer, cause) in documents.into_iter().chain(others) {
        let error = Parser::from_json(&document).unwrap_err();
        assert_eq!(error.place().to_string(), format!("#{pointer}"), "{document}");
        assert!(error.to_string().contains(cause), "{document}: {error}");
    }
    assert_eq!(Parser::from_json(r#"{"version": 2}"#).unwrap_err().kind, PegErrorKind::TooNew(2));
    assert_eq!(Parser::from_json("{\n  [").unwrap_err().place().to_string(), "line 2, column 3");
    assert!(Parser::from_json(&("[".repeat(100_000) + &"]".repeat(100_000))).unwrap_err().is_limit());
}
