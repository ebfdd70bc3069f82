use schema_frontend::{Options, SchemaErrorKind};

use crate::{check, convert};

#[track_caller]
fn check_error(schema: &str, place: &str, message: &str) {
    let error = convert(schema, &Options::default()).unwrap_err();
    assert_eq!(error.place().to_string(), place);
    assert!(error.to_string().contains(message) && !error.is_limit(), "{error}");
}

#[test]
fn a_malformed_schema_is_an_error_at_its_place() {
    check_error("{\n \"é\": }", "line 2, column 7", "invalid JSON");
    check_error("", "line 1, column 1", "invalid JSON");
    check_error(r#"{"properties": {"a/b": 7}}"#, "#/properties/a~1b", "must be a schema");
    check_error(r#"{"anyOf": [{}, {"type": "str"}]}"#, "#/anyOf/1/type", "or an array of these, but is \"str\"");
    check_error(r#"{"minItems": -1}"#, "#/minItems", "not negative");
    check_error(r#"{"multipleOf": 0}"#, "#/multipleOf", "above 0");
    check_error(r#"{"oneOf": []}"#, "#/oneOf", "one or more");
    check_error(r#"{"items": {"required": true}}"#, "#/items/required", "array of key names");
    check_error(r#"{"pattern": "(a"}"#, "#/pattern", "unclosed group");
    check_error(r#"{"enum": ["\ud800"]}"#, "#/enum/0", "half a surrogate pair");
    check_error(r##"{"$ref": "#/$defs/Persn"}"##, "#/$ref", "Persn");
    check_error(r#"{"$ref": "https://example.org/a#b"}"#, "#/$ref", "\"https://example.org/a\" was not given");
    check_error(r##"{"anyOf": [{"$ref": "#"}]}"##, "#/anyOf/0/$ref", "refers to itself");
}

#[test]
fn what_constrains_nothing_is_not_checked() {
    check("\u{FEFF}{\"const\": 1, \"title\": \"\\ud800\", \"x-order\": 7, \"$defs\": {\"unused\": 7}}", "1", "2");
}

#[test]
fn what_cannot_be_enforced_is_named() {
    check_error(r#"{"items": {"uniqueItems": true}}"#, "#/items/uniqueItems", "`uniqueItems`: cannot be enforced");
    check_error(r#"{"not": {"uniqueItems": true}}"#, "#/not/uniqueItems", "negated");
    check_error(r#"{"prefixItems": [{}], "items": {"type": "string"}, "uniqueItems": true}"#, "#/uniqueItems", "tuple");
    check_error(r#"{"patternProperties": {"(a)\\1": {}}}"#, "#/patternProperties", "backreference");
    check_error(
        r#"{"$schema": "http://json-schema.org/draft-03/schema", "divisibleBy": 2}"#,
        "#/divisibleBy",
        "draft 3",
    );
}

#[test]
fn an_unsatisfiable_schema_is_blamed_on_its_cause() {
    check_error("false", "#", "no value");
    for cause in [
        r#"{"enum": []}"#,
        r#"{"type": "integer", "minimum": 0.2, "maximum": 0.8}"#,
        r#"{"type": "string", "pattern": "^(aa)+$", "minLength": 1000001, "maxLength": 1000001}"#,
        r#"{"type": "string", "pattern": "^a[]$"}"#,
        r#"{"type": "string", "format": "uuid", "maxLength": 10}"#,
        r#"{"type": "array", "items": {"type": "boolean"}, "uniqueItems": true, "minItems": 3}"#,
        r#"{"type": "object", "required": ["x"], "additionalProperties": false}"#,
        r##"{"type": "array", "minItems": 1, "items": {"$ref": "#/properties/a/items"}}"##,
    ] {
        let list = format!(r#"{{"type": "array", "minItems": 1, "items": {cause}}}"#);
        let schema =
            |required| format!(r#"{{"type": "object", "properties": {{"a": {list}}}, "required": {required}}}"#);
        check_error(&schema(r#"["a"]"#), "#/properties/a/items", "no value satisfies");
        check(&schema("[]"), "{}", r#"{"a": []}"#);
    }
}

#[test]
fn another_kind_of_document_is_recognised() {
    for (document, kind) in [
        (r#"{"name": "answer", "strict": true, "schema": {"type": "string"}}"#, "OpenAI"),
        (r#"{"type": "json_schema", "json_schema": {}}"#, "OpenAI"),
        (r#"{"type": "structural_tag", "format": {}}"#, "structural tag"),
        (r#"{"structures": [], "triggers": []}"#, "structural tag"),
        (r#"[{"type": "function", "function": {"name": "f"}}]"#, "tools"),
        (r#"{"name": "f", "parameters": {}}"#, "tools"),
        (r#"{"parsers": [], "rules": {}, "root": 0}"#, "PEG"),
        (r#"{"rules": [[[0, 0]]], "root": 0}"#, "element arrays"),
        ("[[[0, 0]]]", "element arrays"),
    ] {
        let error = convert(document, &Options::default()).unwrap_err();
        assert!(matches!(error.kind, SchemaErrorKind::NotASchema(what) if what.contains(kind)), "{document}: {error}");
    }
    check(r#"{"name": "answer", "schema": {}, "type": "null"}"#, "null", "1");
}
