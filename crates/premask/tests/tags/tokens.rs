//! The formats that work on whole tokens.

use premask::{CompileOptions, TokenId};
use serde_json::{Value, json};

use crate::{CLOSE, LONGER, OPEN, QUOTE, compile, constant, read, tag, vocabulary, with};

const A: TokenId = b'a' as TokenId;
const B: TokenId = b'b' as TokenId;
const AB: TokenId = LONGER;

#[track_caller]
fn check(format: Value, accepted: &[&[TokenId]], rejected: &[&[TokenId]]) {
    let compiled = compile(&format, &["ab"]);
    for (tokens, expected) in accepted.iter().map(|it| (it, true)).chain(rejected.iter().map(|it| (it, false))) {
        let mut matcher = compiled.matcher();
        assert_eq!(
            matcher.accept_tokens(tokens).unwrap() && matcher.is_accepting(),
            expected,
            "{tokens:?} in {format}"
        );
    }
}

fn token(name: impl Into<Value>) -> Value {
    json!({"type": "token", "token": name.into()})
}

#[test]
fn tokens_are_named_by_id_or_by_text() {
    check(token("ab"), &[&[AB]], &[&[A, B], &[]]);
    check(json!({"type": "sequence", "elements": [token(AB), constant("ab")]}), &[&[AB, AB], &[AB, A, B]], &[&[AB]]);
    check(
        json!({"type": "exclude_token", "exclude_tokens": ["ab", A, "c"]}),
        &[&[B]],
        &[&[AB], &[A], &[99], &[OPEN], &[]],
    );
    check(json!({"type": "any_tokens", "max_tokens": 2}), &[&[], &[AB, AB]], &[&[A, A, A]]);
}

#[test]
fn free_tokens_inherit_a_token_end() {
    let any = json!({"type": "any_tokens", "exclude_tokens": ["b"]});
    check(tag(token("<call>"), any, token("ab")), &[&[OPEN, A, AB]], &[&[OPEN, AB, AB], &[OPEN, B, AB]]);
    check(tag("", json!({"type": "exclude_token"}), token(A)), &[&[B, A]], &[&[A, A]]);
}

#[test]
fn token_triggers_fire_on_their_id_alone() {
    let tags = [tag(token("ab"), constant("a"), token(CLOSE))];
    let flagged = |flags| with(json!({"type": "token_triggered_tags", "trigger_tokens": ["ab"], "tags": tags}), flags);
    let [plain, one, led, trailed]: [&[_]; 4] = [&[A, B], &[AB, A, CLOSE], &[B, AB, A, CLOSE], &[AB, A, CLOSE, B]];
    let two = &[led, led].concat()[1..];
    check(flagged(json!({})), &[plain, one, led, trailed, two], &[&[AB], &[AB, B], &[CLOSE]]);
    check(flagged(json!({"stop_after_first": true})), &[plain, one, led], &[trailed, two]);
    check(flagged(json!({"at_least_one": true})), &[one, trailed, two], &[plain, led]);
    check(flagged(json!({"at_least_one": true, "stop_after_first": true})), &[one], &[plain, led, trailed]);
    check(flagged(json!({"exclude_tokens": [A]})), &[led], &[plain]);

    let dispatch = json!({"type": "token_dispatch", "rules": [[OPEN, constant("a")], ["ab", token(QUOTE)]]});
    check(dispatch.clone(), &[&[], &[B, OPEN, A, AB, QUOTE, B]], &[&[OPEN, B], &[AB]]);
    check(with(dispatch, json!({"loop": false, "exclude_tokens": ["b"]})), &[&[A, OPEN, A]], &[&[OPEN, A, A], &[B]]);
}

#[test]
fn a_token_that_the_vocabulary_lacks_is_an_error_at_its_place() {
    let named = json!({"type": "any_tokens", "exclude_tokens": ["a", "<cal>"]});
    let inside = json!({"type": "grammar", "grammar": "root ::= <cal>"});
    for (content, place) in [(named, "#/format/content: "), (inside, "#/format/content/grammar: ")] {
        let grammar = read(&json!({"format": tag("", content, "!")})).unwrap();
        let error = premask::compile(&grammar, &vocabulary(&[]), &CompileOptions::default()).unwrap_err().to_string();
        assert!(error.starts_with(place) && error.contains("did you mean `<call>`"), "{error}");
    }
}

#[test]
fn gbnf_cannot_exclude_several_spellings_but_elements_can() {
    let grammar = read(&json!({"format": {"type": "exclude_token", "exclude_tokens": ["a", "b"]}})).unwrap();
    assert!(grammar.to_gbnf().unwrap_err().to_string().contains("GBNF has no terminal"));
    let exported = premask::Grammar::from_elements(grammar.to_elements(Some(&vocabulary(&[]))).unwrap(), 0).unwrap();
    assert_eq!(exported.to_gbnf().unwrap().trim(), "root ::= !<[97-98]>");
}
