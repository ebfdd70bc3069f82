use schema_frontend::{KeyOrder, Options, Whitespace};

use crate::{check_grammar, check_with, convert};

#[test]
fn whitespace() {
    let with = |whitespace| Options { whitespace, ..Options::default() };
    let long_run = format!("[\n{}1]", " ".repeat(200));
    let ordinary = "{\"a\":[1,2]} | { \"a\" : [ 1, 2 ] } | {\r\n\t\"a\": [\n        1\n    ]\n}";
    check_with(&with(Whitespace::Bounded), "{}", ordinary, &format!("[\n\n1] | [  1] | 1\n | {long_run}"));
    check_with(&with(Whitespace::Any), "{}", &format!("{ordinary} | {long_run}"), "1\n");
    check_with(&with(Whitespace::Compact), "{}", r#"{"a":[1,2]}"#, "[1, 2] | [ ]");
}

#[test]
fn by_default_an_object_gets_only_the_keys_that_it_names() {
    let check = |schema, accepted, rejected| check_with(&Options::default(), schema, accepted, rejected);
    check(r#"{"properties": {"a": {}}, "required": ["b"]}"#, r#"{"a": 1, "b": {"x": 1}}"#, r#"{"b": 1, "x": 1}"#);
    check(r#"{"allOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}}]}"#, r#"{"a": 1, "b": 1}"#, r#"{"x": 1}"#);
    check(
        r#"{"properties": {"a": {}}, "dependentRequired": {"a": ["b"]}}"#,
        r#"{"a": 1, "b": 1}"#,
        r#"{"a": 1} | {"x": 1}"#,
    );
    check(r#"{"properties": {"a": {}}, "additionalProperties": true}"#, r#"{"x": 1}"#, "");
    check(r#"{"properties": {}, "minProperties": 1}"#, r#"{"x": 1}"#, "{}");
    let needs_another_key = r#"{"type": "object", "properties": {"a": {"type": "integer", "minimum": 0.2, "maximum": 0.8}}, "minProperties": 1}"#;
    check(needs_another_key, r#"{"x": 1}"#, "{}");
    // Both branches hold for `{"a": 1}`, although neither would if it were narrowed first.
    let overlapping = r#"{"oneOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}, "required": ["a"]}]}"#;
    check(overlapping, "{}", r#"{"a": 1}"#);
}

#[test]
fn some_keys_can_be_put_first() {
    let options = Options { key_order: KeyOrder::First(vec!["why".into(), "absent".into()]), ..Options::default() };
    let schema = r##"{"properties": {"a": {"$ref": "#"}, "why": {}}}"##;
    check_with(&options, schema, r#"{"why": 1, "a": {"why": 1, "a": 1}}"#, r#"{"a": 1, "why": 1} | {"absent": 1}"#);
}

#[test]
fn lenient_drops_and_lists_only_what_cannot_be_enforced() {
    let lenient = Options { lenient: true, ..Options::default() };
    let schema = r#"{"properties": {
        "a": {"uniqueItems": true, "maxItems": 2},
        "b": {"not": {"pattern": "(a)\\1"}},
        "c": {"patternProperties": {"(a)\\1": {}}, "additionalProperties": false},
        "d": {"multipleOf": 123456789, "minimum": 0}}}"#;
    let grammar = convert(schema, &lenient).unwrap();
    check_grammar(&grammar, r#"{"a": [1, 1], "b": "x", "c": {"aa": 1}, "d": 1}"#, r#"{"a": [1, 2, 3]} | {"d": -1}"#);
    let mut places: Vec<_> =
        grammar.warnings().iter().map(|warning| warning.split_once(": dropped").unwrap().0).collect();
    places.sort_unstable();
    let dropped = ["a/uniqueItems", "b/not/pattern", "c/additionalProperties", "c/patternProperties", "d/multipleOf"];
    assert_eq!(places, dropped.map(|place| format!("#/properties/{place}")));
    assert!(convert(r#"{"minLength": "3"}"#, &lenient).is_err());
}

#[test]
fn stored_options_may_leave_fields_out() {
    let stored = r#"{"whitespace": "compact", "key_order": {"first": ["a"]}}"#;
    let key_order = KeyOrder::First(vec!["a".into()]);
    let expected = Options { whitespace: Whitespace::Compact, key_order, ..Options::default() };
    assert_eq!(serde_json::from_str::<Options>(stored).unwrap(), expected);
}
