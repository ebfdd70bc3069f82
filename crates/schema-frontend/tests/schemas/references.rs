use schema_frontend::from_json_schema;

use crate::{check, check_grammar, convert, faithful};

#[test]
fn every_local_form_resolves() {
    check(r##"{"$ref": "#/x/a~1b%25/1", "x": {"a/b%": [false, {"const": 1}]}}"##, "1", "2");
    check(r##"{"$ref": "#one", "$defs": {"a": {"$anchor": "one", "const": 1}}}"##, "1", "2");
    check(r##"{"$ref": "#one", "definitions": {"a": {"id": "#one", "enum": [1]}}}"##, "1", "2");
    check(
        r##"{"$id": "http://x.org/a/root", "$ref": "../b/inner#/$defs/n", "examples": [{"$id": "/b/inner"}],
             "$defs": {"n": false, "i": {"$id": "/b/inner", "$defs": {"n": {"$ref": "#/$defs/m"}, "m": {"const": 1}}}}}"##,
        "1",
        "2",
    );
}

#[test]
fn keywords_beside_a_reference_count_from_2019_on() {
    let schema =
        |draft| format!(r##"{{"$schema": "{draft}", "$ref": "#/$defs/a", "maximum": 1, "$defs": {{"a": true}}}}"##);
    check(&schema("https://json-schema.org/draft/2019-09/schema"), "1", "2");
    let grammar = convert(&schema("http://json-schema.org/draft-07/schema#"), &faithful()).unwrap();
    check_grammar(&grammar, "2", "");
    assert_eq!(grammar.warnings(), ["#/maximum: ignored `maximum`: up to draft 7, nothing beside `$ref` counts"]);
}

#[test]
fn recursion_has_no_depth_cut_even_under_negation() {
    let nest = |core| format!("{}{core}{}", "[".repeat(200), "]".repeat(200));
    check(r##"{"type": "array", "items": {"$ref": "#"}}"##, &nest(""), &nest("1"));
    check(r##"{"type": "array", "items": {"not": {"$ref": "#"}}}"##, "[] | [1] | [[[]]]", "[[]] | [[1]]");
}

#[test]
fn a_dynamic_reference_takes_the_outermost_anchor() {
    check(
        r##"{"$ref": "list", "$defs": {"ours": {"$dynamicAnchor": "item", "const": 1},
             "list": {"$id": "list", "items": {"$dynamicRef": "#item"}, "$defs": {"any": {"$dynamicAnchor": "item"}}}}}"##,
        "[1]",
        "[2]",
    );
    check(
        r##"{"$recursiveAnchor": true, "$ref": "tree", "maxItems": 1,
             "$defs": {"tree": {"$id": "tree", "$recursiveAnchor": true, "items": {"$recursiveRef": "#"}}}}"##,
        "[[1]]",
        "[[1, 2]]",
    );
}

#[test]
fn each_other_document_is_asked_for_once() {
    let mut asked = Vec::new();
    let mut documents = |uri: &str| {
        asked.push(uri.to_owned());
        Some(if uri == "lib/a.json" { r#"{"n": {"$ref": "b.json"}}"# } else { r#"{"const": 1}"# }.into())
    };
    let schema = r#"{"prefixItems": [{"$ref": "lib/a.json#/n"}, {"$ref": "./lib/b.json"}]}"#;
    check_grammar(&from_json_schema(schema, &faithful(), &mut documents).unwrap(), "[1, 1]", "[2] | [1, 2]");
    assert_eq!(asked, ["lib/a.json", "lib/b.json"]);
}

#[test]
fn a_definition_is_shared_and_keeps_its_place() {
    let level = |n| {
        format!(
            r##""d{n}": {{"properties": {{"l": {{"$ref": "#/$defs/d{0}"}}, "r": {{"$ref": "#/$defs/d{0}"}}}}}}"##,
            n + 1
        )
    };
    let levels: Vec<_> = (0..60).map(level).collect();
    let schema = format!(r##"{{"$ref": "#/$defs/d0", "$defs": {{{}, "d60": true}}}}"##, levels.join(", "));
    let grammar = convert(&schema, &faithful()).unwrap();
    assert_eq!(grammar.rules().iter().filter(|rule| rule.place.to_string() == "#/$defs/d59").count(), 1);
}
