//! Grammars of parsers where a plain conversion would be wrong, of supplied parts, and lazy ones.

use gbnf_frontend::to_gbnf;
use pda_core::reference::Machine;
use peg_frontend::peg::{Builder, Count, Peg, PegErrorKind};

use crate::{Define, allows, build, chars, grammar, reads_whole};

/// Whatever the grammar allows must parse too.
#[track_caller]
fn check(define: Define, allowed: &[&str], refused: &[&str]) {
    let parser = build(define);
    let machine = Machine::new(&grammar(&parser).unwrap());
    allowed.iter().for_each(|text| assert!(allows(&machine, text) && reads_whole(&parser, text), "{text:?}"));
    refused.iter().for_each(|text| assert!(!allows(&machine, text), "{text:?}"));
}

fn refusal(define: Define) -> PegErrorKind {
    grammar(&build(define)).unwrap_err().kind
}

fn schema<'b>(p: &'b Builder, text: &str) -> Peg<'b> {
    p.schema(p.json(), "value", text, false).unwrap()
}

#[test]
fn order_greed_and_lookahead_are_kept() {
    check(|p| p.choice(["a", "ab"]) + "c", &["ac"], &["abc"]);
    check(|p| p.zero_or_more(p.negate("q") + p.any()), &["", "ab"], &["q", "aq"]);
    check(|p| p.until("!") + p.optional("!") + p.optional("x"), &["ax", "a!x"], &["a!y"]);
    check(|p| p.until("]]") + "]]", &["a]b]]"], &["a]]]", "a]"]);
    check(|p| p.until("</x>") + p.end(), &["hi</"], &["hi</x>"]);
    check(|p| p.until_one_of(["abc", "b"]) + p.choice(["abc", "bx"]), &["xabc", "xabx"], &["xabcbx", "xab"]);
    check(|p| "x" + p.optional(p.peek("q")), &["x"], &["", "xq"]);
    check(|p| (p.eps() | "a") + p.optional("b"), &["", "b"], &["a"]);
    check(|p| p.zero_or_more((p.start() + "a") | "b"), &["abb", "b"], &["aa", "ba"]);
    check(|p| p.rule("root", "a" + p.rule("space", "b") + p.space()), &["ab", "ab "], &["a "]);
    assert_eq!(refusal(|p| chars(p, "[a-z]") + "z"), PegErrorKind::MatchesNothing);
    assert_eq!(refusal(|p| p.until("!") + "x"), PegErrorKind::MatchesNothing);
}

#[test]
fn guards_leave_no_trace_where_the_next_character_decides() {
    let parser = build(|p| p.chars("[a-z]", Count::between(1, 900)).unwrap() + p.optional("-") + chars(p, "[0-9]"));
    assert_eq!(to_gbnf(&grammar(&parser).unwrap()).unwrap(), "root ::= [a-z]{1,900} \"-\"? [0-9]+\n");
}

#[test]
fn values_and_other_recursive_rules_are_exact() {
    let json = [r#"{"a": [1, {"b": null}], "c" :"\u00e9"}"#, "[[[\n\n  0 ]]]", "-1.5e3"];
    check(|p| p.json(), &json, &["01", "[1  ]", r#""\ ""#, "[1,]", "[[]"]);
    check(|p| p.json() + p.choice(["5", "x"]), &["1x", "[]5"], &["15"]);
    check(|p| p.python_value(), &["{'a': [True, [] , None]} "], &["[1 ,2]"]);
    check(|p| p.rule_with("a", || ("<a>" + p.reference("a") + "</a>") | "<b>"), &["<a><a><b></a></a>"], &["<a><b>"]);
}

#[test]
fn a_condition_on_a_whole_recursion_is_an_error() {
    assert!(matches!(refusal(|p| (p.json() + "a") | (p.json() + "b")), PegErrorKind::Inexact(_)));
    assert!(matches!(refusal(|p| p.optional(p.json_array()) + p.rest()), PegErrorKind::Inexact(_)));
    let palindromes: Define = |p| p.rule_with("a", || ("x" + p.reference("a") + "x") | "x");
    assert_eq!(refusal(palindromes), PegErrorKind::Inexact("a".into()));
    check(|p| p.gbnf((p.json() + "a") | (p.json() + "b"), "json-value [ab]"), &["[[1]]b"], &["[1]c"]);
}

#[test]
fn token_ids_are_compared_only_with_each_other() {
    let parser = build(|p| p.zero_or_more(p.token_ids([7, 8], true)) + p.token_ids([6, 7], false) + "x");
    assert_eq!(to_gbnf(&grammar(&parser).unwrap()).unwrap(), "root ::= !<[7-8]>* <[7]> \"x\"\n");
    assert_eq!(refusal(|p| p.optional("a") + p.token_ids([7], false)), PegErrorKind::TokenOrText);
}

#[test]
fn supplied_grammars_replace_their_children() {
    check(|p| schema(p, r#"{"type": "integer", "minimum": 10}"#) + p.choice([".", "!"]), &["12!"], &["2!", "12."]);
    check(|p| schema(p, r#"{"const": 1}"#) | schema(p, r#"{"type": "array"}"#), &["1", "[[2]]"], &["2"]);
    check(|p| p.negate("[1") + schema(p, r#"{"type": "array"}"#), &["[2, 1]"], &["[1]"]);
    check(|p| p.schema(p.until(";"), "s", r#"{"enum": [1, "a"]}"#, true).unwrap() + ";", &["b c;"], &["b;;"]);
    check(|p| p.schema(p.until(";"), "s", r#"{"type": "integer"}"#, true).unwrap() + ";", &["5;"], &["b;"]);
    check(|p| "<" + p.gbnf(chars(p, "[a-z]"), r#""a" | "b""#) + p.gbnf(p.space(), "") + ">", &["<b>"], &["<a", "<a >"]);
    check(|p| p.gbnf(p.rest(), "root ::= x x\nx ::= [ab]"), &["ab"], &["", "a"]);
    check(|p| p.ac(p.until("]]") + "]]", ["]]"]).unwrap(), &["a]]"], &["a]]]", "a"]);
}

#[test]
fn a_fault_in_a_supplied_grammar_has_its_place() {
    let error = grammar(&build(|p| p.schema("x", "s", r#"{"items": {"type": 1}}"#, false).unwrap())).unwrap_err();
    assert_eq!(error.place().to_string(), "#/parsers/1/schema/items/type");
    let error = grammar(&build(|p| p.gbnf("x", "\"a\" missing"))).unwrap_err();
    assert!(error.to_string().contains("line 1, column 5: rule `missing` is not defined"), "{error}");
}

#[test]
fn a_lazy_grammar_starts_at_the_trigger_rules() {
    let lazy = |define: Define| build(define).grammar(true, &Default::default()).map(|grammar| Machine::new(&grammar));
    let bare = lazy(|p| p.rest() + p.trigger_rule("a", "<a>" + p.json_bool()) + p.trigger_rule("b", "<b>")).unwrap();
    assert!(allows(&bare, "<a>true") && allows(&bare, "<b>") && !allows(&bare, "x<b>") && !allows(&bare, ""));

    let scanning = lazy(|p| p.scanned_rule("a", "<a>", p.json_bool()).unwrap()).unwrap();
    assert!(["", "x<a", "x<<a>true"].iter().all(|text| allows(&scanning, text)));
    assert!(!["x<a>", "<a>truex"].iter().any(|text| allows(&scanning, text)));

    assert_eq!(lazy(|p| p.rule("a", "x")).unwrap_err().kind, PegErrorKind::NoTrigger);
    let mixed = lazy(|p| p.scanned_rule("a", "<a>", "").unwrap() + p.trigger_rule("b", "<b>"));
    assert_eq!(mixed.unwrap_err().kind, PegErrorKind::MixedTriggers("b".into()));
}

#[test]
fn size_alone_is_no_error() {
    fn words(p: &Builder) -> Peg<'_> {
        p.choice((0..5000).rev().map(|number| p.literal(&format!("word{number}"))))
    }
    check(|p| p.optional(words(p)) + "word" + p.optional("7"), &["word49word7", "word"], &["word7"]);
    let quoted: Define = |p| p.choice((0..5000).map(|number| p.literal(&format!("'word{number}'")))) + ",";
    let machine = Machine::new(&grammar(&build(|p| p.zero_or_more(quoted(p)) + "'word7'.")).unwrap());
    assert!(allows(&machine, "'word49','word7'.") && !allows(&machine, "'word49'."));
    check(|p| (0..100).fold(p.literal("a"), |inner, _| p.optional(inner)), &["", "a"], &["aa"]);
}
