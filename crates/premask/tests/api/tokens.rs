//! How a grammar meets a vocabulary: token terminals, special tokens, split characters and missing bytes.

use premask::{CompileOptions, TokenId, Vocabulary};

use crate::{EOS, allowed, compile, gbnf, vocabulary};

const THINK: TokenId = 257;
const END_THINK: TokenId = 258;
const HI: TokenId = 260;

/// The allowed tokens after `prefix`, leaving out single bytes.
fn after(text: &str, prefix: &[TokenId]) -> Vec<TokenId> {
    let mut matcher = compile(&gbnf(text), &vocabulary(&["hi", "hi!"])).matcher();
    assert_eq!(matcher.accept_tokens(prefix), Ok(true));
    allowed(&mut matcher).into_iter().filter(|&token| token > 255).collect()
}

#[test]
fn special_tokens_match_only_where_they_are_named_or_spelled() {
    assert_eq!(after("root ::= .+", &[]), [HI, 261]);
    assert!(after("root ::= [<] \"think>\"", &[]).is_empty());
    assert_eq!(after("root ::= \"hi<think>\"", &[HI]), [THINK]);
    assert_eq!(after("root ::= \"hi<think>\"", &b"hi<think>".map(TokenId::from)), [EOS]);
    assert_eq!(after("root ::= <think> !</think>* </think>", &[THINK, HI, 0xFF]), [END_THINK, HI, 261]);
    assert_eq!(after("root ::= <[257,259-260]>", &[]), [THINK, HI]);
}

#[test]
fn a_named_token_is_no_longer_text() {
    assert_eq!(after("root ::= \"hi\" \"!\"?", &[]), [HI, 261]);
    assert_eq!(after("root ::= \"hi\" \"!\"? <[260]>", &[]), [261]);
    assert_eq!(after("root ::= \"hi\" \"!\"?\nunused ::= !<[260]>", &[]), [261]);
    assert_eq!(after(&gbnf("root ::= \"hi\" \"!\"?\nunused ::= !<[260]>").to_gbnf().unwrap(), &[]), [261]);
}

#[test]
fn a_token_terminal_matches_only_at_a_token_boundary() {
    assert_eq!(after("root ::= \"hi\" <[33]>", &[]), [HI]);
}

#[test]
fn a_stop_token_that_the_grammar_ends_with_terminates() {
    let mut matcher = compile(&gbnf("root ::= \"a\" </s> | </s> \"b\""), &vocabulary(&[])).matcher();
    assert_eq!(allowed(&mut matcher), [97]);
    assert_eq!((matcher.accept_token(97), matcher.is_accepting(), allowed(&mut matcher)), (Ok(true), false, vec![EOS]));
    assert_eq!((matcher.accept_token(EOS), matcher.is_terminated()), (Ok(true), true));
}

#[test]
fn only_valid_utf8_is_allowed() {
    let mut matcher = compile(&gbnf("root ::= ."), &vocabulary(&[])).matcher();
    assert_eq!(allowed(&mut matcher), (0..0x80).chain(0xC2..=0xF4).collect::<Vec<_>>());
    for (lead, second) in [(0xE0, 0xA0..=0xBF), (0xED, 0x80..=0x9F), (0xF0, 0x90..=0xBF), (0xF4, 0x80..=0x8F)] {
        matcher.reset();
        assert_eq!((matcher.accept_token(lead), allowed(&mut matcher)), (Ok(true), second.collect()));
    }
}

#[test]
fn what_no_token_can_write_is_not_begun() {
    let vocabulary = Vocabulary::new([&b"a"[..], b"b", b"\xC3", b"\xC4", b"\xA9", b"</s>"], &[5], &[5]).unwrap();
    let compiled = compile(&gbnf("root ::= \"ax\" | \"b\" | [é-ā]"), &vocabulary);
    assert_eq!(allowed(&mut compiled.matcher()), [1, 2]);
    let error =
        premask::compile(&gbnf("root ::= \"a\" x\nx ::= [x-z]"), &vocabulary, &CompileOptions::default()).unwrap_err();
    assert!(error.to_string().contains("no text can finish rule `x`"), "{error}");
}

#[test]
fn a_sample_never_writes_text_with_a_named_token() {
    let mut sampler =
        premask::diagnostics::Sampler::new(&gbnf(r#"root ::= "ab" <[260]>"#), &vocabulary(&["ab"]), 0).unwrap();
    assert_eq!(sampler.tokens().unwrap(), [97, 98, 260]);
}
