use schema_frontend::Options;

use crate::{check, check_with};

/// A comma-separated list with one item for each number below `count`.
fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

#[test]
fn all_of_merges_keys_in_the_order_of_the_text() {
    check(
        r#"{"required": ["z", "b"], "allOf": [{"properties": {"a": {"minimum": 1}}}], "properties": {"b": {}, "a": {"maximum": 2}}}"#,
        r#"{"a": 2, "b": 0, "z": 0}"#,
        r#"{"a": 3, "b": 0, "z": 0} | {"a": 0, "b": 0, "z": 0} | {"b": 0, "a": 2, "z": 0}"#,
    );
}

#[test]
fn one_of_is_exact() {
    check(r#"{"oneOf": [{"type": "integer"}, {"minimum": 2}]}"#, r#"1 | 2.5 | "a""#, "3 | 3.0 | 1.5");
    check(r#"{"oneOf": [{"const": 1}, {"const": 1.0}, {"const": 2}]}"#, "2", "1");
    check(
        r#"{"oneOf": [{"required": ["a"]}, {"required": ["b"]}]}"#,
        r#"{"a": 1} | {"b": 1}"#,
        r#"{} | {"a": 1, "b": 1} | 1"#,
    );
    check(r#"{"oneOf": [{"items": {"type": "null"}}, {"items": {"const": 1}}]}"#, "[null] | [1, 1]", "[] | [1, null]");
}

#[test]
fn conditions_and_dependencies() {
    let schema =
        r#"{"if": {"properties": {"kind": {"const": "a"}}}, "then": {"required": ["x"]}, "else": {"required": ["y"]}}"#;
    check(schema, r#"{"kind": "a", "x": 1} | {"kind": "b", "y": 1} | {"x": 1}"#, r#"{"kind": "a", "y": 1} | {"y": 1}"#);
    let schema = r#"{"properties": {"a": {}, "b": {}}, "dependencies": {"a": ["b"], "b": {"maxProperties": 2}}}"#;
    check(schema, r#"{} | {"a": 1, "b": 1}"#, r#"{"a": 1} | {"a": 1, "b": 1, "c": 1}"#);
}

#[test]
fn independent_conditions_do_not_multiply() {
    let properties = list(30, |n| format!(r#""on{n}": {{"type": "boolean"}}, "to{n}": {{}}"#));
    let test = |n| format!(r#"{{"properties": {{"on{n}": {{"const": true}}}}, "required": ["on{n}"]}}"#);
    let conditions = list(30, |n| format!(r#"{{"if": {}, "then": {{"required": ["to{n}"]}}}}"#, test(n)));
    check_with(
        &Options::default(),
        &format!(r#"{{"properties": {{{properties}}}, "allOf": [{conditions}]}}"#),
        r#"{} | {"on0": true, "to0": 1, "on20": false, "on29": true, "to29": 1}"#,
        r#"{"on0": true} | {"on29": true} | {"on20": true, "to21": 1}"#,
    );
}

#[test]
fn overlapping_open_objects_do_not_multiply() {
    let branch =
        |n| format!(r#"{{"properties": {{{}}}}}"#, list(10, |key| format!(r#""k{n}{key}": {{"type": "null"}}"#)));
    let broken = |from| list(7, |n| format!(r#""k{}3": 1"#, n + from));
    let schema = format!(r#"{{"oneOf": [{}]}}"#, list(8, branch));
    check(&schema, &format!("{{{}}}", broken(1)), &format!(r#"{{}} | {{"k03": 1, {}}}"#, broken(1)));
}

#[test]
fn unevaluated_keywords_see_the_branches_that_hold() {
    check(
        r#"{"anyOf": [{"properties": {"a": {"const": 1}}}, {"properties": {"b": {"const": 2}}}], "unevaluatedProperties": false}"#,
        r#"{} | {"a": 1} | {"b": 2} | {"a": 1, "b": 2}"#,
        r#"{"a": 1, "b": 3} | {"c": 1}"#,
    );
    let schema =
        r#"{"allOf": [{"prefixItems": [true]}], "contains": {"type": "null"}, "unevaluatedItems": {"const": 1}}"#;
    check(schema, "[0, null, 1]", "[0, null, 2] | [0, 1]");
}
