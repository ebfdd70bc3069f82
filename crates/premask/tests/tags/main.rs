//! Structural tags as servers send them, through the public API.

mod errors;
mod text;
mod tokens;

use premask::{CompileOptions, CompiledGrammar, Grammar, SchemaOptions, TokenId, Vocabulary};
use serde_json::{Value, json};

const STOP: TokenId = 256;
const OPEN: TokenId = 257;
const CLOSE: TokenId = 258;
const QUOTE: TokenId = 259;
/// The first of the longer text tokens.
const LONGER: TokenId = 260;

/// Each byte is the token of its own number. Then come four special tokens, and `longer`.
fn vocabulary(longer: &[&str]) -> Vocabulary {
    let named = ["</s>", "<call>", "</call>", "<|\"|>"].iter().chain(longer).map(|token| token.as_bytes().to_vec());
    Vocabulary::new((0..=255).map(|byte| vec![byte]).chain(named), &[STOP], &[STOP, OPEN, CLOSE, QUOTE]).unwrap()
}

fn read(document: &Value) -> Result<Grammar, premask::Error> {
    Grammar::from_structural_tag(&document.to_string(), &SchemaOptions::default())
}

fn compile(format: &Value, longer: &[&str]) -> CompiledGrammar {
    let grammar = read(&json!({"type": "structural_tag", "format": format})).unwrap_or_else(|error| panic!("{error}"));
    premask::compile(&grammar, &vocabulary(longer), &CompileOptions::default())
        .unwrap_or_else(|error| panic!("{error}"))
}

fn matches(compiled: &CompiledGrammar, text: &str) -> bool {
    let mut matcher = compiled.matcher();
    matcher.accept_bytes(text.as_bytes()).unwrap() && matcher.is_accepting()
}

#[track_caller]
fn check(format: Value, accepted: &[&str], rejected: &[&str]) {
    let compiled = compile(&format, &[]);
    accepted.iter().for_each(|text| assert!(matches(&compiled, text), "{format} rejects {text:?}"));
    rejected.iter().for_each(|text| assert!(!matches(&compiled, text), "{format} accepts {text:?}"));
}

fn constant(value: &str) -> Value {
    json!({"type": "const_string", "value": value})
}

fn tag(begin: impl Into<Value>, content: Value, end: impl Into<Value>) -> Value {
    json!({"type": "tag", "begin": begin.into(), "content": content, "end": end.into()})
}

/// `format` with further fields.
fn with(mut format: Value, fields: Value) -> Value {
    format.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    format
}

#[test]
fn formats_combine_as_in_a_context_free_grammar() {
    let either = json!({"type": "or", "elements": [constant("a"), constant("ab"), constant("")]});
    check(json!({"type": "sequence", "elements": [either, constant("c")]}), &["ac", "abc", "c"], &["a", "bc"]);
    let repeat = |kind: &str| json!({"type": kind, "content": constant("a")});
    check(repeat("optional"), &["", "a"], &["aa"]);
    check(repeat("star"), &["", "aaa"], &["b"]);
    check(repeat("plus"), &["a", "aaa"], &[""]);
    check(with(repeat("repeat"), json!({"min": 2, "max": 3})), &["aa", "aaa"], &["a", "aaaa"]);
    check(with(repeat("repeat"), json!({"min": 2, "max": -1, "unknown": 1})), &["aa", "aaaaa"], &["a"]);
    check(tag("<", constant("a"), json!([">", "/>", ""])), &["<a>", "<a/>", "<a"], &["< a>", "a>"]);
}

#[test]
fn regexes_and_grammars_match_as_a_whole() {
    check(json!({"type": "regex", "pattern": r"(?!0)\d+.x|y"}), &["12-x", "1\nx", "y"], &["01-x", "ay"]);
    let nested = json!({"type": "grammar", "grammar": "root ::= \"(\" root* \")\""});
    check(json!({"type": "grammar", "syntax": "lark", "grammar": "start: \"a\" /[0-9]+/"}), &["a12"], &["a"]);
    check(tag("a", nested, "b"), &["a(()())b"], &["a(()b"]);
}

#[test]
fn the_options_reach_a_schema_in_a_lark_grammar() {
    let lark = json!({"format": {"type": "grammar", "syntax": "lark", "grammar": r#"start: %json {"type": "array"}"#}});
    let options = SchemaOptions { whitespace: premask::Whitespace::Compact, ..SchemaOptions::default() };
    let grammar = Grammar::from_structural_tag(&lark.to_string(), &options).unwrap();
    let compiled = premask::compile(&grammar, &vocabulary(&[]), &CompileOptions::default()).unwrap();
    assert!(matches(&compiled, "[1,2]") && !matches(&compiled, "[1, 2]"));
}

#[test]
fn schemas_take_a_style_a_cap_on_whitespace_and_exclusions() {
    let schema =
        json!({"type": "json_schema", "json_schema": {"type": "object", "properties": {"q": {"type": "string"}}}});
    check(schema.clone(), &[r#"{"q": "hi"}"#, "{}"], &[r#"{"r": 1}"#, " {}"]);
    check(with(schema.clone(), json!({"max_whitespace_cnt": 3, "style": null})), &["{\n\n }"], &["{    }"]);
    check(with(schema.clone(), json!({"excludes": ["<x"]})), &[r#"{"q": "<"}"#], &[r#"{"q": "<x"}"#]);
    check(with(schema.clone(), json!({"style": "gemma"})), &[r#"{q:<|"|>hi<|"|>}"#], &[r#"{"q": "hi"}"#]);
    check(with(schema, json!({"type": "qwen_xml_parameter"})), &["<parameter=q>hi</parameter>"], &["{}"]);
    let both =
        [json!(true), json!({"const": true})].map(|schema| json!({"type": "json_schema", "json_schema": schema}));
    check(json!({"type": "sequence", "elements": both}), &["[1]true"], &["true[1]"]);
}

#[test]
fn keys_in_any_order_still_come_once_each() {
    let schema =
        json!({"type": "object", "properties": {"a": {"const": 1}, "b": {"const": 2}}, "required": ["a", "b"]});
    let format = |style: &str| json!({"type": "json_schema", "json_schema": schema, "style": style, "any_order": true});
    check(format("json"), &[r#"{"b": 2, "a": 1}"#, r#"{"a": 1, "b": 2}"#], &[r#"{"a": 1, "a": 1}"#, r#"{"b": 2}"#]);
    let [a, b] = ["<parameter=a>1</parameter>\n", "<parameter=b>2</parameter>\n"];
    check(format("qwen_xml"), &[&[b, a].concat(), &[a, b].concat()], &[a, &[a, a].concat(), &[a, b, a].concat()]);
    let ordered = with(format("json"), json!({"any_order": false}));
    let both = json!({"type": "sequence", "elements": [format("json"), ordered]});
    check(both, &[r#"{"b":2,"a":1}{"a":1,"b":2}"#], &[r#"{"b":2,"a":1}{"b":2,"a":1}"#]);
}

#[test]
fn each_schema_is_the_root_of_its_own_references() {
    let call = |name: &str, value: u8| {
        let schema = json!({"$ref": "#/$defs/it", "$defs": {"it": {"const": value}}});
        tag(name, json!({"type": "json_schema", "json_schema": schema}), ";")
    };
    check(json!({"type": "or", "elements": [call("a", 1), call("b", 2)]}), &["a1;", "b2;"], &["a2;", "b1;"]);
}

#[test]
fn tags_can_be_joined_by_a_separator() {
    let tags = [json!({"begin": "<a", "content": constant("1"), "end": ">"}), tag("<b", constant("2"), ">")];
    let joined = |flags| with(json!({"type": "tags_with_separator", "tags": tags, "separator": ", "}), flags);
    let [none, one, two] = ["", "<b2>", "<a1>, <b2>"];
    check(joined(json!({})), &[none, one, two], &["<a1><b2>", "<a1>, ", "x"]);
    check(joined(json!({"at_least_one": true})), &[one, two], &[none]);
    check(joined(json!({"stop_after_first": true})), &[none, one], &[two]);
    check(joined(json!({"at_least_one": true, "stop_after_first": true})), &[one], &[none, two]);
}

#[test]
fn the_legacy_form_is_triggered_tags_of_json() {
    let legacy =
        r#"{"structures": [{"begin": "<f>", "schema": {"type": "integer"}, "end": "</f>"}], "triggers": ["<f"]}"#;
    let typed = legacy.replacen('{', "\u{FEFF}{\r\n\t\"type\": \"structural_tag\",", 1);
    for text in [legacy, &typed] {
        let grammar = Grammar::from_structural_tag(text, &SchemaOptions::default()).unwrap();
        let compiled = premask::compile(&grammar, &vocabulary(&[]), &CompileOptions::default()).unwrap();
        assert!(matches(&compiled, "a <f>1</f> b <f>2</f>") && !matches(&compiled, "a <f>x</f>"));
    }
}
