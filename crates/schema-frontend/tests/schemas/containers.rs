use schema_frontend::{KeyOrder, Options};

use crate::{check, check_with, convert, faithful};

#[test]
fn declared_keys_come_in_order_and_once() {
    check(
        r#"{"properties": {"a": {"type": "null"}, "é": {"const": 1}, "c": false}, "required": ["d", "é"]}"#,
        r#"{"é": 1, "d": 0} | { "a":null , "\u00e9":1,"d":[], "ab": 1, "": 2 }"#,
        r#"{"é": 1} | {"é": 1, "a": null, "d": 0} | {"é": 1, "d": 0, "c": 0} | {"é": 1, "d": 0, "\u00E9": 2} | {"é": 1, "d": 0, "\u0061": 2}"#,
    );
    check(
        r#"{"properties": {"a": {}}, "required": ["b"], "additionalProperties": {"const": 1}}"#,
        r#"{"b": 1}"#,
        r#"{"b": 2}"#,
    );
}

#[test]
fn every_rule_that_matches_a_key_applies() {
    check(
        r#"{"properties": {"ab": {"type": "integer"}}, "additionalProperties": false,
            "patternProperties": {"^a": {"minimum": 1}, "b$": {"maximum": 2}}}"#,
        r#"{"ab": 2, "xb": -5, "ax": 9, "axb": 1.5}"#,
        r#"{"ab": 3} | {"ab": 1.5} | {"axb": 0} | {"axb": 3} | {"x": 1}"#,
    );
    check(
        r#"{"properties": {"long": {}}, "propertyNames": {"maxLength": 2}}"#,
        r#"{"ab": 1}"#,
        r#"{"long": 1} | {"abc": 1}"#,
    );
}

#[test]
fn a_count_of_keys_never_relies_on_a_repeat() {
    let two_or_three = r#"{"properties": {"a": {}, "b": {}}, "minProperties": 2, "maxProperties": 3}"#;
    check(
        two_or_three,
        r#"{"a": 1, "b": 1} | {"b": 1, "x": 1, "y": 1}"#,
        r#"{"a": 1} | {"x": 1, "x": 1} | {"a": 1, "b": 1, "x": 1, "y": 1}"#,
    );
    check(r#"{"minProperties": 1}"#, r#"{"x": 1}"#, "{}");
    check(
        r#"{"minProperties": 2}"#,
        r#"{"x": 1, "xx": 1, "": 1}"#,
        r#"{"x": 1} | {"x": 1, "x": 2} | {"x": 1, "\u0078": 2}"#,
    );
    check(
        r#"{"not": {"additionalProperties": {"type": "null"}}}"#,
        r#"{"x": null, "y": 1}"#,
        r#"{} | {"x": 1, "x": null}"#,
    );
}

#[test]
fn arrays_and_tuples() {
    check(
        r#"{"items": {"type": "null"}, "minItems": 2, "maxItems": 3}"#,
        "[null,null] | [ null , null , null ]",
        "[null] | [1, 2] | [null,null,null,null]",
    );
    check(
        r#"{"prefixItems": [{"const": 1}, {"const": 2}], "items": {"const": 3}, "minItems": 1}"#,
        "[1] | [1, 2, 3, 3]",
        "[] | [2] | [1, 3]",
    );
    check(r#"{"items": [{"const": 1}], "additionalItems": false}"#, "[] | [1]", "[1, 1]");
    check(
        r#"{"contains": {"const": 1}, "minContains": 2, "maxContains": 3}"#,
        "[1, 0, 1] | [1, 1, 1]",
        "[1] | [1, 1, 1.0, 1]",
    );
}

#[test]
fn unique_items_over_a_finite_set() {
    check(
        r#"{"items": {"enum": ["a", 1, null]}, "uniqueItems": true, "minItems": 2}"#,
        r#"[null, 1, "a"]"#,
        r#"[1] | [1, 1.0] | ["a", 1, "a"]"#,
    );
    check(
        r#"{"items": {"type": "integer", "minimum": 0, "maximum": 6}, "uniqueItems": true}"#,
        "[6, 0, 3]",
        "[3, 0, 3] | [7]",
    );
    check(r#"{"uniqueItems": true, "maxItems": 1}"#, "[{}]", "[1, 2]");
}

#[test]
fn unique_items_over_strings_and_numbers() {
    check(
        r#"{"items": {"type": ["string", "number", "null"], "maxLength": 2}, "uniqueItems": true, "maxItems": 5}"#,
        r#"["1", 1, null, 1.5, "\n"] | ["", "a", "aa"] | []"#,
        r#"["a", "b", "a"] | ["é", "\u00e9"] | [0, -0] | [1, 1.0] | [null, null] | ["abc"] | [1, 2, 3, 4, 5, 6]"#,
    );
    check(
        r#"{"items": {"anyOf": [{"type": "string", "maxLength": 1}, {"format": "date", "type": "string"}]}, "uniqueItems": true}"#,
        r#"["a", "2020-01-01", "b"]"#,
        r#"["2020-01-01", "2020-01-01"] | ["ab"]"#,
    );
}

#[test]
fn keys_in_any_order() {
    let any_order = Options { key_order: KeyOrder::Any, ..faithful() };
    check_with(
        &any_order,
        r#"{"properties": {"a": {}, "b": {"properties": {"x": {}, "y": {}}}, "c": {}}, "required": ["c"],
            "dependentRequired": {"a": ["b"]}, "maxProperties": 4}"#,
        r#"{"c": 1} | {"z": 1, "c": 1, "b": {"y": 1, "x": 1}, "a": 1} | {"b": 1, "z": 1, "c": 1}"#,
        r#"{} | {"c": 1, "c": 1} | {"c": 1, "a": 1} | {"b": {"x": 1, "x": 1}, "c": 1} | {"c": 1, "w": 1, "x": 1, "y": 1, "z": 1}"#,
    );
}

#[test]
fn large_bounds_do_not_grow_the_grammar() {
    let size = |bound: u64| {
        let string = format!(r#"{{"type": "string", "pattern": "^a+b*$", "maxLength": {bound}}}"#);
        let schema = format!(r#"{{"maxItems": {bound}, "items": {{"minItems": {bound}, "items": {string}}}}}"#);
        convert(&schema, &faithful()).unwrap().exprs().len()
    };
    assert_eq!(size(5), size(1 << 20));
}
