//! Saved parsers and tools, through their masks.

use premask::diagnostics::Sampler;
use premask::peg::{Parser, Status};
use premask::tools::{Choice, Delta, Format, Reasoning, Tools};
use premask::{CompileOptions, Grammar, SchemaOptions, TokenId, ToolOptions, Vocabulary};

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
                let arguments: serde_json::Value = serde_json::from_str(&call.arguments).unwrap();
                assert!(arguments["n"].as_f64() == Some(1.0) || arguments["n"] == "2", "{arguments}");
            }
        }
    }
}
