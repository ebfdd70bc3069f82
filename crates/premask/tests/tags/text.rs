//! Free text, its triggers and its exclusions.

use serde_json::{Value, json};

use crate::{CLOSE, LONGER, OPEN, QUOTE, STOP, check, compile, constant, read, tag, with};

fn any_text() -> Value {
    json!({"type": "any_text"})
}

fn triggered(trigger: &str, begin: &str, end: &str) -> Value {
    json!({"type": "triggered_tags", "triggers": [trigger], "tags": [tag(begin, constant("1"), end)]})
}

#[test]
fn any_text_has_exclusions_and_a_length() {
    check(any_text(), &["", "é\n<call>"], &[]);
    check(with(any_text(), json!({"excludes": ["ab", ""]})), &["ba", "a"], &["aab"]);
    check(with(any_text(), json!({"excludes": ["ab"], "max_chars": 2})), &["", "é🦊"], &["ab", "aaa"]);
    check(with(any_text(), json!({"max_chars": 0})), &[""], &["a"]);
}

#[test]
fn max_tokens_counts_the_tokens_of_the_text() {
    let limited = |fields| compile(&tag("[", with(any_text(), fields), "]"), &["ab", "a]"]).matcher();
    let (ab, closing) = (LONGER, LONGER + 1);
    let mut matcher = limited(json!({"max_tokens": 2}));
    assert!(matcher.accept_tokens(&[b'['.into(), ab]).unwrap() && matcher.allows(closing).unwrap());
    assert!(matcher.accept_token(ab).unwrap());
    assert_eq!([ab, closing, b']'.into()].map(|token| matcher.allows(token).unwrap()), [false, false, true]);

    let mut matcher = limited(json!({"max_tokens": 2, "max_chars": 3}));
    assert!(matcher.accept_tokens(&[b'['.into(), ab]).unwrap());
    assert_eq!([ab, closing].map(|token| matcher.allows(token).unwrap()), [false, true]);
    matcher.reset();
    assert!(matcher.accept_tokens(&b"[aa".map(u32::from)).unwrap() && !matcher.allows(closing).unwrap());
}

#[test]
fn text_inherits_the_end_of_the_nearest_tag() {
    check(tag("[", any_text(), "]]"), &["[a]]", "[a]]]"], &["[a]]b]]"]);
    check(json!({"type": "sequence", "elements": [any_text(), constant("END")]}), &["aENDbEND"], &["a"]);
    check(tag("(", tag("[", any_text(), "]"), ")"), &["([)])"], &["([]])"]);
    let deep = json!({"type": "plus", "content": {"type": "sequence", "elements": [any_text(), constant(",")]}});
    check(tag("(", deep, json!([")", "!"])), &["(a,b,!"], &["(!,)", "(),!"]);
    check(tag("(", triggered("<", "<", ")"), ")"), &["(a<1))"], &["(a))"]);
    let dispatch = json!({"type": "dispatch", "rules": [["<", any_text()]], "loop": false});
    check(tag("(", dispatch, ")"), &["())"], &["(<))"]);
}

#[test]
fn the_flags_of_triggered_tags_decide_where_text_may_stand() {
    let flagged = |flags| with(triggered("<T", "<T>", "."), flags);
    let [plain, one, led, trailed, two] = ["a<", "<T>1.", "a<T>1.", "<T>1.a", "<T>1.a<T>1."];
    check(flagged(json!({})), &["", plain, one, led, trailed, two, "<<T>1."], &["<T", "<Ta", "<T>2."]);
    check(flagged(json!({"stop_after_first": true})), &[plain, one, led], &[trailed, two]);
    check(flagged(json!({"at_least_one": true})), &[one, trailed, two], &["", plain, led, "<T>1.<T"]);
    check(flagged(json!({"at_least_one": true, "stop_after_first": true})), &[one], &[plain, led, trailed, two]);
    check(flagged(json!({"excludes": ["1"]})), &[led], &["1<T>1."]);
}

#[test]
fn the_first_trigger_to_end_fires() {
    let dispatch = |first: &str, second: &str| json!({"type": "dispatch", "rules": [[first, constant("1")], [second, constant("2")]]});
    check(dispatch("abc", "b"), &["ab2c", "b2b2"], &["abx", "abc1"]);
    check(dispatch("abc", "bc"), &["abc1", "xbc2"], &["abc2"]);
    check(dispatch("a", "a"), &["a1a2"], &["a3"]);
    check(with(dispatch("a", "b"), json!({"loop": false, "excludes": ["x"]})), &["", "ca1"], &["a1c", "xa1"]);

    let hidden = with(triggered("<T>", "<T>", ""), json!({"excludes": ["T"]}));
    assert!(
        read(&json!({"format": hidden})).unwrap().warnings()[0].starts_with("#/format/triggers/0: this trigger never")
    );
    check(hidden, &["<>"], &["<T>1"]);
}

#[test]
fn a_token_that_crosses_a_trigger_is_judged_whole() {
    let mut matcher = compile(&triggered("<T>", "<T>", ""), &["x<T>1", "x<T>a", "<T"]).matcher();
    assert_eq!([LONGER, LONGER + 1, STOP].map(|token| matcher.allows(token).unwrap()), [true, false, true]);
    assert!(matcher.accept_token(LONGER + 2).unwrap() && matcher.allows(STOP).unwrap());
    assert!(matcher.accept_bytes(b">").unwrap() && !matcher.allows(STOP).unwrap());
}

#[test]
fn special_tokens_spell_markers_and_nothing_else() {
    let string = json!({"type": "json_schema", "json_schema": {"type": "string"}, "style": "gemma"});
    // The trigger ends inside the special token's spelling.
    let calls = json!({"type": "triggered_tags", "triggers": ["<ca"], "tags": [tag("<call>f", string, "</call>")]});
    let mut matcher = compile(&calls, &[]).matcher();
    let byte = |byte: u8| u32::from(byte);
    let steps = [
        (byte(b'<'), OPEN),
        (OPEN, OPEN),
        (byte(b'f'), 0),
        (QUOTE, QUOTE),
        (byte(b'a'), QUOTE),
        (QUOTE, QUOTE),
        (CLOSE, CLOSE),
    ];
    for (token, special) in steps {
        let allowed: Vec<_> = [OPEN, CLOSE, QUOTE].into_iter().filter(|&it| matcher.allows(it).unwrap()).collect();
        assert_eq!(allowed, Vec::from_iter((special != 0).then_some(special)), "before {token}");
        assert!(matcher.accept_token(token).unwrap());
    }
    assert!(matcher.is_accepting() && matcher.accept_bytes(b"<call>f<|\"|><|\"|></call>").unwrap());
}

#[test]
fn a_tag_may_end_with_the_stop_token() {
    let mut matcher = compile(&tag("a", any_text(), "</s>"), &[]).matcher();
    assert!(!matcher.allows(STOP).unwrap());
    assert!(matcher.accept_tokens(&[97, 98, STOP]).unwrap() && matcher.is_terminated());
}
