//! Malformed tags, and tags that are too large.

use premask::{ErrorKind, Grammar, Limits, SchemaOptions};
use serde_json::{Value, json};

use crate::{constant, read, tag};

/// Checks that the error begins with `expected`, which starts with its pointer below the format.
#[track_caller]
fn check(format: Value, expected: &str) {
    let error = read(&json!({"format": format})).unwrap_err();
    assert!(error.to_string().starts_with(&format!("#/format{expected}")), "{error}");
    assert_eq!(error.kind(), ErrorKind::Grammar);
}

fn triggered(triggers: Value, begins: &[Value]) -> Value {
    let tags: Vec<_> = begins.iter().map(|begin| tag(begin.clone(), constant(""), "")).collect();
    json!({"type": "triggered_tags", "triggers": triggers, "tags": tags})
}

#[test]
fn a_malformed_format_is_an_error_at_its_place() {
    check(json!("any_text"), r#": must be a format, which is an object, but is "any_text""#);
    check(json!({"value": ""}), ": the field `type` is missing");
    check(
        json!({"type": "sequense"}),
        "/type: there is no type of format \"sequense\"\nhint: did you mean `sequence`?",
    );
    check(json!({"type": "or", "elements": []}), "/elements: must be an array that is not empty, but is []");
    check(json!({"type": "const_string", "value": 1}), "/value: must be a string, but is 1");
    check(
        json!({"type": "repeat", "min": 2, "max": 1, "content": constant("")}),
        "/max: must be an integer from `min`",
    );
    check(json!({"type": "any_text", "max_chars": -1}), "/max_chars: must be an integer from 0");
    check(json!({"type": "any_text", "excludes": "a"}), "/excludes: must be an array");
    check(json!({"type": "token", "token": 1.5}), "/token: must be a token's id or its text");
    check(json!({"type": "dispatch", "rules": [["a"]]}), "/rules/0: must be an array of a trigger and a format");
    check(json!({"type": "json_schema", "json_schema": {}, "style": "xml"}), "/style: there is no style \"xml\"");
    check(json!({"type": "json_schema", "json_schema": "{}"}), "/json_schema: must be a schema");
    check(tag("", constant(""), json!(["a", 1])), "/end/1: must be a string");
    check(tag(constant(""), constant(""), ""), r#"/begin/type: must be "token""#);
    check(
        tag("a", json!({"type": "optional", "content": {"type": "any_text"}}), json!([""])),
        "/end: the content has no bound",
    );
}

#[test]
fn tags_and_triggers_must_pair_up() {
    check(triggered(json!(["<a"]), &["<a>".into(), "<b>".into()]), "/tags/1/begin: a tag must begin with exactly one");
    check(triggered(json!(["<", "<a"]), &["<a>".into()]), "/tags/0/begin: a tag must begin with exactly one");
    check(triggered(json!(["<a", "<é"]), &["<a>".into()]), "/triggers/1: no tag begins with this trigger");
    check(triggered(json!([""]), &["<a>".into()]), "/triggers/0: must be a string that is not empty");
    check(triggered(json!(["a"]), &[json!({"token": 1})]), "/tags/0/begin: must be a string that begins");
    let by_token = json!({"type": "token_triggered_tags", "trigger_tokens": [1], "tags": [tag("a", constant(""), "")]});
    check(by_token, "/tags/0/begin: must be a `token` format");
}

#[test]
fn a_fault_inside_a_schema_or_a_grammar_has_its_place_in_the_tag() {
    let call = |index| {
        let schema = json!({"properties": {"a/b": {"minLength": if index == 73 { json!("3") } else { json!(index) }}}});
        tag(format!("<f{index}>"), json!({"type": "json_schema", "json_schema": schema}), "</f>")
    };
    let tools = json!({"type": "triggered_tags", "triggers": ["<f"], "tags": Vec::from_iter((0..100).map(call))});
    check(tools, "/tags/73/content/json_schema/properties/a~1b/minLength: `minLength`: must be");
    check(json!({"type": "json_schema", "json_schema": false}), "/json_schema: no value satisfies");
    let grammar = json!({"type": "grammar", "grammar": "root ::= \"a\"\n  | b"});
    check(grammar, "/grammar: rule `b` is not defined (at line 2, column 5 of the grammar)");
    let regex = json!({"type": "regex", "pattern": r"(a)\1"});
    check(regex, "/pattern: a backreference is not regular, so it cannot be enforced (at line 1, column 4 of the");
}

#[test]
fn a_document_of_another_shape_is_refused() {
    let error = |text| Grammar::from_structural_tag(text, &SchemaOptions::default()).unwrap_err().to_string();
    assert!(error("{\n\"format\": }").starts_with("line 2, column 11: invalid JSON"));
    assert!(error("[]").starts_with("#: must be a structural tag"));
    assert!(error("{}").starts_with("#: the field `format` is missing"));
    assert!(error(r#"{"type": "any_text"}"#).starts_with(r#"#/type: must be "structural_tag", with the format under"#));
    assert!(error(r#"{"structures": [{"begin": "a", "end": ""}]}"#).starts_with("#/structures/0: the field `schema`"));
}

#[test]
fn nesting_has_a_limit_and_needs_no_native_stack() {
    let opening = r#"{"type": "tag", "begin": "<", "end": ">", "content": "#;
    let text = format!(r#"{{"format": {}{}{}}}"#, opening.repeat(10_000), constant("a"), "}".repeat(10_000));
    let read = move || Grammar::from_structural_tag(&text, &SchemaOptions::default()).map(drop);
    let error = read().unwrap_err();
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains("max_nesting"), "{error}");
    let limits = Limits { max_nesting: 100_000, ..Limits::DEFAULT };
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(move || limits.apply(read));
    thread.unwrap().join().unwrap().unwrap();
}

#[test]
fn what_is_too_costly_is_refused() {
    let words: Vec<_> = (0..5000).map(|index| Value::from(format!("<{index}>"))).collect();
    let texts = json!({"type": "or", "elements": vec![json!({"type": "any_text"}); 1000]});
    for format in [
        json!({"type": "any_text", "excludes": ["ab".repeat(100_000)]}),
        json!({"type": "any_text", "max_chars": 900_000_000, "max_tokens": 900_000_000}),
        json!({"type": "any_tokens", "exclude_tokens": words}),
        triggered(json!(words), &words),
        tag("", texts, "a".repeat(2000)),
    ] {
        let limits = Limits { max_work: 1_000_000, ..Limits::DEFAULT };
        let error = limits.apply(|| read(&json!({"format": format}))).unwrap_err();
        assert!(error.kind() == ErrorKind::Limit && error.to_string().contains("max_work"), "{error}");
    }
}
