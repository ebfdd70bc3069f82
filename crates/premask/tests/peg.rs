//! Saved parsers and tools, through their masks.

use premask::diagnostics::Sampler;
use premask::peg::{Parser, Status};
use premask::tools::{Choice, Delta, Format, Reasoning, Tools};
use premask::{CompileOptions, ErrorKind, Grammar, Limits, SchemaOptions, TokenId, ToolOptions, Vocabulary};
use serde_json::{Map, Value, json};

const STOP: TokenId = 256;
const CALL: TokenId = 257;

/// Each byte is the token of its own number. Then come a stop token, `<call>` and a token that crosses its end.
fn vocabulary() -> Vocabulary {
    let named = ["</s>", "<call>", "l>["].map(|token| token.as_bytes().to_vec());
    Vocabulary::new((0..=255).map(|byte| vec![byte]).chain(named), &[STOP], &[STOP, CALL]).unwrap()
}

#[test]
fn the_first_saved_form_opens_and_gives_the_same_masks() {
    let parser = Parser::from_json(include_str!("../../../fixtures/stored-v1.peg.json")).unwrap();
    let mask_after = |lazy, prefix: &str| {
        let grammar = Grammar::from_peg(&parser, lazy, &SchemaOptions::default()).unwrap();
        let mut matcher = premask::compile(&grammar, &vocabulary(), &CompileOptions::default()).unwrap().matcher();
        assert!(matcher.accept_bytes(prefix.as_bytes()).unwrap(), "{prefix:?}");
        let mut mask = premask::allocate_bitmask(1, vocabulary().size());
        matcher.fill_bitmask(&mut mask).unwrap();
        premask::allowed_tokens(&mask)
    };
    let bytes = |text: &str| Vec::from_iter(text.bytes().map(TokenId::from));
    for lazy in [false, true] {
        assert!(mask_after(lazy, "Hi <cal").ends_with(&[STOP, CALL, 258]));
        assert_eq!(mask_after(lazy, "Hi <call>"), bytes("'[abc"));
        assert_eq!(mask_after(lazy, "<call>ab"), bytes(";ac"));
        assert_eq!(mask_after(lazy, "<call>[1,"), bytes("\t\n\r 12"));
        assert_eq!(mask_after(lazy, "<call>'a'"), bytes(";"));
        assert_eq!(mask_after(lazy, "<call>[2];"), bytes("\n #%.<"));
        assert_eq!(mask_after(lazy, "<call>a;#a!"), [STOP]);
    }
    let parse = parser.parse("Hi <call>[1, 2]; </end>").unwrap();
    assert_eq!((parse.status(), &*parse.find_all("args").next().unwrap().text()), (Status::Success, "[1, 2]"));
}

#[test]
fn samples_of_each_tool_format_stream_into_valid_calls() {
    let definitions =
        r#"[{"name": "add", "parameters": {"properties": {"n": {"enum": [1, "2"]}}, "required": ["n"]}}]"#;
    for (format, _) in Format::ALL {
        let options = ToolOptions { format, choice: Choice::Required, parallel: true, reasoning: Reasoning::Optional };
        let tools = Tools::new(definitions, &options, &SchemaOptions::default()).unwrap();
        let mut sampler = Sampler::new(tools.grammar(), &vocabulary(), 1).unwrap();
        for _ in 0..30 {
            let (text, mut stream) = (sampler.text().unwrap(), tools.stream());
            let mut deltas: Vec<_> = text.chunks(3).flat_map(|piece| stream.feed(piece).unwrap()).collect();
            deltas.extend(stream.finish().unwrap());
            let message = tools.parse(&text).unwrap();
            assert!(message == stream.message() && !message.is_partial && !message.calls.is_empty(), "{message:?}");
            assert_eq!(deltas.iter().filter(|delta| matches!(delta, Delta::Call { .. })).count(), message.calls.len());
            for call in message.calls {
                let arguments: Value = serde_json::from_str(&call.arguments).unwrap();
                assert!(arguments["n"].as_f64() == Some(1.0) || arguments["n"] == "2", "{arguments}");
            }
        }
    }
}

fn xml_tool(parameters: &Value) -> premask::Result<Tools> {
    let options = ToolOptions { format: Format::QwenXml, ..ToolOptions::default() };
    Tools::new(&json!([{"name": "f", "parameters": parameters}]).to_string(), &options, &SchemaOptions::default())
}

fn xml_call(members: impl IntoIterator<Item = (String, String)>) -> String {
    let member = |(key, value)| format!("<parameter={key}>\n{value}\n</parameter>\n");
    format!(
        "<tool_call>\n<function=f>\n{}</function>\n</tool_call>",
        String::from_iter(members.into_iter().map(member))
    )
}

fn first_arguments(tools: &Tools, output: &str) -> Value {
    serde_json::from_str(&tools.parse(output).unwrap().calls[0].arguments).unwrap()
}

#[test]
fn the_last_argument_can_decide_the_type_of_the_first() {
    let keys = || (0..40).map(|index| format!("k{index}"));
    let alternative = |kind: &str| {
        let mut properties = Map::from_iter(keys().map(|key| (key, json!({"type": ["integer", "string"]}))));
        properties.extend([("k0".into(), json!({"type": kind})), ("kind".into(), json!({"const": kind}))]);
        json!({"required": Vec::from_iter(properties.keys()), "properties": properties})
    };
    let tools = xml_tool(&json!({"anyOf": [alternative("integer"), alternative("string")]})).unwrap();
    let output = xml_call(keys().map(|key| (key, "1".into())).chain([("kind".into(), "string".into())]));
    let arguments = first_arguments(&tools, &output);
    assert_eq!((&arguments["k0"], &arguments["k1"]), (&json!("1"), &json!(1)));
}

#[test]
fn untyped_values_are_all_checked_or_are_an_error() {
    let parameters = json!({"additionalProperties": {"type": ["integer", "string"], "minimum": 10}});
    let output = xml_call((0..6000).map(|index| (format!("k{index}"), "1".into())));
    assert!(
        first_arguments(&xml_tool(&parameters).unwrap(), &output).as_object().unwrap().values().all(|it| it == "1")
    );
    let tools = Limits { max_work: 200_000, ..Limits::DEFAULT }.apply(|| xml_tool(&parameters)).unwrap();
    assert_eq!(tools.parse(&output).unwrap_err().kind(), ErrorKind::Limit);
}

#[test]
fn an_untyped_value_that_is_cut_off_leaves_json() {
    let tools = xml_tool(&json!({"properties": {"a": {}}})).unwrap();
    for (text, value) in [("[see] it", json!("[see] it")), ("5, 6", json!("5, 6")), ("[5, [6, 7.", json!([5, [6]]))] {
        let output = format!("<tool_call>\n<function=f>\n<parameter=a>\n{text}");
        assert_eq!(first_arguments(&tools, &output), json!({"a": value}));
    }
}

#[test]
fn deep_arguments_need_no_native_stack() {
    let job = || {
        let value = "[".repeat(20_000) + &"]".repeat(20_000);
        let json = format!("<tool_call>\n{{\"name\": \"f\", \"arguments\": {{\"a\": {value}}}}}\n</tool_call>");
        let parameters = json!({"properties": {"a": {}}});
        let definitions = json!([{"name": "f", "parameters": parameters}]).to_string();
        let hermes = Tools::new(&definitions, &ToolOptions::default(), &SchemaOptions::default()).unwrap();
        for (tools, output) in
            [(hermes, json), (xml_tool(&parameters).unwrap(), xml_call([("a".into(), value.clone())]))]
        {
            for end in [output.len(), output.len() - 10_000] {
                assert_eq!(tools.parse(&output[..end]).unwrap().calls[0].arguments, format!("{{\"a\": {value}}}"));
            }
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(job).unwrap().join().unwrap();
}

#[test]
fn the_number_of_tools_is_bounded_by_work() {
    let definitions = Value::from_iter((0..1000).map(|index| json!({"name": format!("t{index}")}))).to_string();
    let read = || Tools::new(&definitions, &ToolOptions::default(), &SchemaOptions::default());
    assert!(read().is_ok());
    assert_eq!(Limits { max_work: 100_000, ..Limits::DEFAULT }.apply(read).unwrap_err().kind(), ErrorKind::Limit);
}
