//! The styles, `excludes` and `max_whitespace`. Samples are read back by a reader of the tests' own, and validated.

use std::sync::Arc;

use gbnf_frontend::{Builder, Grammar};
use pda_core::{Piece, Sampler};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use schema_frontend::{Converter, Json, Notation, Options, SchemaError, SchemaErrorKind, Style, Whitespace};
use serde_json::{Map, Value, json};

use crate::check_grammar;

fn styled(style: Style) -> Notation {
    Notation { style, ..Notation::default() }
}

fn excluding(style: Style, excludes: &[&str]) -> Notation {
    Notation { excludes: excludes.iter().map(|&word| word.into()).collect(), ..styled(style) }
}

fn convert_with(schema: &str, options: &Options, notation: &Notation) -> Result<Grammar, SchemaError> {
    let mut builder = Builder::new();
    let root = Converter::default().convert(&mut builder, &Json::parse(schema)?, options, notation, &mut |_| None)?;
    Ok(builder.finish(root))
}

fn convert(schema: &str, notation: &Notation) -> Result<Grammar, SchemaError> {
    convert_with(schema, &Options::default(), notation)
}

#[track_caller]
fn check(notation: &Notation, schema: &str, accepted: &str, rejected: &str) {
    check_grammar(&convert(schema, notation).unwrap(), accepted, rejected);
}

/// Checks the texts that may stand for the one parameter `a` in Qwen's style.
#[track_caller]
fn check_qwen(value_schema: &str, accepted: &str, rejected: &str) {
    let [accepted, rejected] = [accepted, rejected]
        .map(|texts| format!("<parameter=a>{}</parameter>", texts.replace(" | ", "</parameter> | <parameter=a>")));
    check(&styled(Style::QwenXml), &format!(r#"{{"properties": {{"a": {value_schema}}}}}"#), &accepted, &rejected);
}

#[test]
fn each_style_has_its_markers() {
    let schema = r#"{"type": "object", "properties": {"q": {"type": "string"}, "n": {"type": "integer"}}, "required": ["q", "n"]}"#;
    let examples = [
        ("json", r#"{"q": "hi", "n": 2}"#),
        ("qwen_xml", "<parameter=q>hi</parameter><parameter=n>2</parameter>"),
        ("minimax_xml", r#"<parameter name="q">hi</parameter><parameter name="n">2</parameter>"#),
        ("glm_xml", "<arg_key>q</arg_key>\n<arg_value>hi</arg_value><arg_key>n</arg_key><arg_value>2</arg_value>"),
        (
            "deepseek_xml",
            r#"<｜DSML｜parameter name="q" string="true">hi</｜DSML｜parameter><｜DSML｜parameter name="n" string="false">2</｜DSML｜parameter>"#,
        ),
        (
            "deepseek_v4_1_xml",
            r#"<｜DSML｜ parameter name="q" string="true">hi</｜DSML｜ parameter><｜DSML｜ parameter name="n" string="false">2</｜DSML｜ parameter>"#,
        ),
        (
            "kimi_k3_xml",
            r#"<|open|>argument key="q" type="string"<|sep|>hi<|close|>argument<|sep|><|open|>argument key="n" type="number"<|sep|>2<|close|>argument<|sep|>"#,
        ),
        (
            "cohere_xml",
            r#"<cofl:value name="q" type="raw">hi</cofl:value><cofl:value name="n" type="json">2</cofl:value>"#,
        ),
        ("minimax_m3_xml", "]<]minimax[>[<q>hi]<]minimax[>[</q>]<]minimax[>[<n>2]<]minimax[>[</n>"),
        ("gemma", r#"{q:<|"|>hi<|"|>,n:2}"#),
    ];
    for (name, text) in examples {
        let notation = styled(serde_json::from_value(name.into()).unwrap());
        let others = examples.iter().filter(|other| other.0 != name).map(|other| other.1.to_owned());
        let rejected: Vec<_> = others.chain([text.replace('2', "x"), text.replace('q', "r")]).collect();
        check(&notation, schema, text, &rejected.join(" | "));
    }
}

#[test]
fn raw_strings_keep_their_constraints() {
    check_qwen(r#"{"type": "string"}"#, "\na \"b\" </param\n | ", "a</parameter>b");
    check_qwen(r#"{"type": "string", "maxLength": 2}"#, "ab | \nab\n | \na\n\n", "abc | \n\nab\n");
    check_qwen(r#"{"type": "string", "minLength": 2}"#, "ab | \nab\n | \na\n\n", "a | \na\n | \na | a\n");
    check_qwen(r#"{"type": "string", "pattern": "^a.*z$"}"#, "az | \na<z", " az | a</parameter>z");
    check_qwen(r#"{"type": "string", "format": "date"}"#, "2024-02-29 | \n2024-02-29\n", "2023-02-29");
    check_qwen(
        r#"{"enum": ["a", "\nb", "</parameter>", 1]}"#,
        "a | \na\n | \n\nb |  1\n",
        "\"a\" | \nb | </parameter>",
    );
    check_qwen(r#"{"items": {"type": "string"}, "type": "array"}"#, r#"["\u00e9", "<"]"#, r#"["</parameter>"] | [a]"#);
}

#[test]
fn undeclared_keys_are_identifiers_unless_a_pattern_asks_for_more() {
    let qwen = styled(Style::QwenXml);
    let [good, dashed] = ["<parameter=x_1>a</parameter>", "<parameter=x-1>a</parameter>"];
    check(&qwen, "true", good, &format!("{dashed} | 1"));
    check(&qwen, r#"{"patternProperties": {"^x-": {}}, "additionalProperties": false}"#, dashed, good);
    let entities = r#"<cofl:value name="a &lt;&amp;" type="list"><cofl:value type="dict"></cofl:value></cofl:value>"#;
    check(&styled(Style::CohereXml), "{}", entities, &entities.replace("&amp;", "&"));
    check(
        &styled(Style::MinimaxM3Xml),
        r#"{"properties": {"b": {}}, "additionalProperties": true}"#,
        "]<]minimax[>[<b>1]<]minimax[>[</b>",
        "]<]minimax[>[<a>1]<]minimax[>[</a>",
    );
}

#[test]
fn what_cannot_be_written_is_left_out_or_an_error() {
    let optional = convert(r#"{"properties": {"a>": {}}}"#, &styled(Style::QwenXml)).unwrap();
    check_grammar(&optional, "\n", "<parameter=a>>1</parameter>");
    assert!(optional.warnings()[0].contains(r#"left out the key "a>""#));
    let required = r#"{"properties": {"a": {"const": "no"}}, "required": ["a"], "type": "object"}"#;
    let error = convert(required, &excluding(Style::Json, &["o"])).unwrap_err();
    assert_eq!((error.place().to_string(), error.kind), ("#/properties/a".into(), SchemaErrorKind::Unwritable));
}

#[test]
fn excluded_strings_are_compared_as_written() {
    check(&excluding(Style::Json, &["<x>"]), "{}", r#"{"<x": "\u00e9x>"}"#, r#""a<x>" | {"<x>": 1}"#);
    check(&excluding(Style::Json, &["no"]), r#"{"maxLength": 3}"#, r#""\n o" | "on""#, r#""\no" | "ano" | "four""#);
    check(&excluding(Style::Json, &["b"]), r#"{"pattern": "^[a-c]$"}"#, r#""a""#, r#""b" | "d""#);
    let member = |text| format!(r#"<|open|>argument key="a" type="string"<|sep|>{text}<|close|>argument<|sep|>"#);
    check(&excluding(Style::KimiK3Xml, &["<|close|>"]), "{}", &member("<|close"), &member("<|close|>"));
}

#[test]
fn whitespace_can_be_capped() {
    let capped = |style, longest| Notation { max_whitespace: Some(longest), ..styled(style) };
    check(&capped(Style::Json, 2), "{}", "[\n\n1  ]", "[   1]");
    check(&capped(Style::Json, 0), "{}", "[1,2]", "[1, 2]");
    check(&capped(Style::GlmXml, 1), r#"{"properties": {}}"#, "\t", "\t\t");
    let compact = Options { whitespace: Whitespace::Compact, ..Options::default() };
    let arrays = convert_with(r#"{"properties": {"a": {"type": "array"}}}"#, &compact, &styled(Style::QwenXml));
    check_grammar(&arrays.unwrap(), "<parameter=a>\n[1,2]\n</parameter>\n", "<parameter=a>[1, 2]</parameter>");
}

#[test]
fn a_schema_inside_a_document_is_the_root_of_its_references() {
    let document =
        r##"{"$defs": {"a": false}, "items": [{"$ref": "#/$defs/a", "$defs": {"a": {"const": 1}}}, {"type": 1}]}"##;
    let items = Json::parse(document).unwrap().get("items").unwrap();
    let (mut builder, mut converter) = (Builder::new(), Converter::default());
    let (options, notation) = (Options::default(), Notation::default());
    let results =
        items.children().map(|item| converter.convert(&mut builder, &item, &options, &notation, &mut |_| None));
    let [Ok(root), Err(error)] = &results.collect::<Vec<_>>()[..] else { panic!("only the first is a schema") };
    assert_eq!(error.place().to_string(), "#/items/1/type");
    check_grammar(&builder.finish(*root), "1", "2");
}

/// Takes one member or item off the front of `text`, in Cohere's style.
fn read_cohere(text: &mut &str) -> Option<(String, Value)> {
    let (head, rest) = text.trim_start().strip_prefix("<cofl:value")?.split_once('>').unwrap();
    let (name, kind) = head.rsplit_once(" type=").unwrap();
    let name = name.strip_prefix(" name=\"").map_or("", |name| &name[..name.len() - 1]);
    let name = name.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&");
    *text = rest;
    let content = rest.split("</cofl:value>").next().unwrap();
    let value = match kind {
        "\"dict\"" => Map::from_iter(std::iter::from_fn(|| read_cohere(text))).into(),
        "\"list\"" => std::iter::from_fn(|| read_cohere(text)).map(|item| item.1).collect(),
        "\"raw\"" => content.into(),
        _ => serde_json::from_str(content).unwrap(),
    };
    *text = text.split_once("</cofl:value>").unwrap().1;
    Some((name, value))
}

/// The object in `text`. In Qwen's style, the keys that begin with `s` hold strings.
fn read(style: Style, mut text: &str) -> Value {
    let members = |close, member: fn(&str) -> (&str, Value)| {
        let parts = text.split(close).map(str::trim_start).filter(|part| !part.is_empty());
        Map::from_iter(parts.map(member).map(|(key, value)| (key.to_owned(), value))).into()
    };
    match style {
        Style::QwenXml => members("</parameter>", |part| {
            let (key, value) = part.strip_prefix("<parameter=").unwrap().split_once('>').unwrap();
            let value = value.strip_prefix('\n').unwrap_or(value);
            let value = value.strip_suffix('\n').unwrap_or(value);
            (key, if key.starts_with('s') { value.into() } else { serde_json::from_str(value).unwrap() })
        }),
        Style::DeepseekXml => members("</｜DSML｜parameter>", |part| {
            let (key, rest) =
                part.strip_prefix("<｜DSML｜parameter name=\"").unwrap().split_once("\" string=\"").unwrap();
            let (is_string, value) = rest.split_once("\">").unwrap();
            (key, if is_string == "true" { value.into() } else { serde_json::from_str(value).unwrap() })
        }),
        _ => Map::from_iter(std::iter::from_fn(|| read_cohere(&mut text))).into(),
    }
}

#[test]
fn samples_are_valid_once_they_are_read() {
    let schema = json!({
        "type": "object",
        "properties": {
            "s1": {"type": "string", "pattern": "^[a\\n]*$", "minLength": 2, "maxLength": 4},
            "s2": {"type": "string", "pattern": "^(</parameter>|</cofl:value>|</｜DSML｜parameter>|<|\\n)+$"},
            "s3": {"enum": ["\n", "", "a\n", " b"]},
            "s4": {"type": "string", "maxLength": 1},
            "list": {"type": "array", "items": {"enum": ["</parameter>", "</cofl:value>", "é", 1]}, "minItems": 2, "maxItems": 3},
            "tree": {"type": "object", "properties": {"a&\"": {"$ref": "#/properties/tree"}, "any": {}}},
        },
        "patternProperties": {"^n[0-9]$": {"type": "integer", "minimum": 3}},
        "additionalProperties": false,
        "required": ["s1", "list"],
    });
    let (validator, rng) = (jsonschema::validator_for(&schema).unwrap(), &mut SmallRng::seed_from_u64(3));
    for style in [Style::QwenXml, Style::DeepseekXml, Style::CohereXml] {
        let sampler = Sampler::new(Arc::new(convert(&schema.to_string(), &styled(style)).unwrap())).unwrap();
        for _ in 0..300 {
            let [Piece::Text(text)] = &sampler.sample(rng).unwrap()[..] else { panic!("a schema has no tokens") };
            assert!(validator.is_valid(&read(style, text)), "{text:?}");
        }
    }
}
