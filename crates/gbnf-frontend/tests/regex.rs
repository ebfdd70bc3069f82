//! Regexes and automata, judged by the reference machine and by `regress`, a backtracking ECMA-262 engine.

use gbnf_frontend::regular::{Automaton, Budget, Regex, RegexErrorKind, from_choices, from_regex};
use gbnf_frontend::{Grammar, Place};
use pda_core::reference::Machine;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

fn matches(grammar: &Grammar, text: &str) -> bool {
    let mut machine = Machine::new(grammar);
    machine.accept_bytes(text.as_bytes()) && machine.is_accepting()
}

#[track_caller]
fn check(pattern: &str, accepted: &[&str], rejected: &[&str]) {
    let grammar = from_regex(pattern).unwrap();
    accepted.iter().for_each(|text| assert!(matches(&grammar, text), "{pattern} rejects {text:?}"));
    rejected.iter().for_each(|text| assert!(!matches(&grammar, text), "{pattern} accepts {text:?}"));
}

#[test]
fn a_regex_matches_the_whole_output() {
    check("[a-z]+s", &["cats", "ss"], &["s", "cats ", "Cats"]);
    check("^(|a|b$)$", &["", "a", "b"], &["ab"]);
    check("a{2,3}?b{,2}c{2}", &["aacc", "aaabbcc"], &["acc", "aabbbcc"]);
    check("x{1000000}|y", &["y"], &["x"]);
    check("[ab]*a[ab]{40}", &[&"a".repeat(41)], &[&"a".repeat(40)]);
}

#[test]
fn classes_and_escapes_are_those_of_ecma_262() {
    check(r"\d\w\s", &["1_\u{FEFF}"], &["٣a ", "1é ", "1a\u{85}"]);
    check(".", &["é", "🦊"], &["\n", "\r", "\u{2028}"]);
    check(r"[[a&&b~~-]+", &["[a&b~-"], &["]"]);
    check(r"[\w-.]+", &["a-."], &["/"]);
    check(r"[^][\b]\0\cJ\/\<", &["\n\u{8}\0\n/<"], &[]);
    check(r"a[]|[]b]", &["]", "b"], &["a"]);
    check(r"\uD83E\uDD8A\u{E9}\x41[^\uD800-\uDFFF]", &["🦊éA🦊"], &[]);
    check(r"{a}{1,x}]", &["{a}{1,x}]"], &[]);
    check(r"\p{Lu}\P{L}[[:digit:]]", &["É-1"], &["é-1", "ÉÉ1"]);
}

#[test]
fn flags_hold_to_the_end_of_their_group() {
    check("(?i:ab)c", &["ABc"], &["ABC"]);
    check("((?s).).", &["\na"], &["\n\n"]);
    check("(?x) a  b # (\n [ ]", &["ab "], &["a b "]);
    check("(?m)a$\n^b", &["a\nb"], &[]);
    check("(?<first>a)(?P<second>b)(?#note)", &["ab"], &[]);
}

#[test]
fn look_around_is_enforced() {
    check(r"(?=.*\d)(?=.*[a-z]).{4,6}", &["a1--", "--1--a"], &["aaaa", "a1-", "a1-----"]);
    check(r"((?!ab).)*", &["", "ba", "aa b"], &["cab"]);
    check(r"((a?){2}\b|-)+", &["aa-a", "-"], &["", "aaa"]);
    check(r"[a-z-]+(?<!-)", &["a-b"], &["a-"]);
    check(r".*\bant\b.*", &["an ant.", "éanté"], &["plant", "ant_"]);
}

#[test]
fn an_error_has_a_kind_and_a_place() {
    let syntax = |reason: &str| RegexErrorKind::Syntax(reason.into());
    for (pattern, kind, line, column) in [
        (r"é(a)\1", RegexErrorKind::Backreference, 1, 5),
        (r"(?<n>a)\k<n>", RegexErrorKind::Backreference, 1, 8),
        (r"\d\w(a", syntax("unclosed group"), 1, 5),
        ("a\n.[b", syntax("unclosed character class"), 2, 2),
        (r"[z-a]", syntax("a range runs backwards"), 1, 1),
        (r"a\h", syntax("invalid escape `\\h`"), 1, 2),
        ("a++", RegexErrorKind::Unsupported("a possessive repeat"), 1, 2),
        ("(?>a)", RegexErrorKind::Unsupported("an atomic group"), 1, 1),
    ] {
        let error = from_regex(pattern).unwrap_err();
        assert_eq!((error.place(), error.is_limit(), error.kind), (Place::Text { line, column }, false, kind));
    }
    for pattern in ["a[]", "a^b", "(?=a)b"] {
        assert_eq!(from_regex(pattern).unwrap_err().kind, RegexErrorKind::MatchesNothing);
    }
}

#[test]
fn choices_are_literal() {
    let grammar = from_choices(&["a.", "", "a|b"]).unwrap();
    assert_eq!(["a.", "", "a|b", "ax", "a"].map(|text| matches(&grammar, text)), [true, true, true, false, false]);
    assert_eq!(from_choices(&[""; 0]).unwrap_err().kind, RegexErrorKind::NoChoices);
}

fn random_pattern(rng: &mut SmallRng, depth: u32) -> String {
    const LEAVES: [&str; 13] = ["a", "b", "é", " ", ".", "[ab]", "[^a]", r"\w", r"\W", "^", "$", r"\b", r"\B"];
    if depth == 0 {
        return (*LEAVES.choose(rng).unwrap()).into();
    }
    let [left, right] = [depth - 1, rng.random_range(0..depth)].map(|depth| random_pattern(rng, depth));
    match rng.random_range(0..8) {
        0..3 => format!("{left}{right}"),
        3..5 => format!("({left}|{right})"),
        // The item never matches the empty text, on which `regress` can loop without end.
        5..7 => format!(
            "({left}{}){}",
            LEAVES[..9].choose(rng).unwrap(),
            ["*", "+", "?", "{2}", "{1,2}"].choose(rng).unwrap()
        ),
        _ => format!("({}{left}){right}", ["?=", "?!", "?<=", "?<!"].choose(rng).unwrap()),
    }
}

/// Every text of up to four characters over a small alphabet.
fn short_texts() -> Vec<String> {
    let spell = |length, number: usize| (0..length).map(|at| ['a', 'b', 'é', ' '][number >> (2 * at) & 3]).collect();
    (0..=4).flat_map(|length| (0..1 << (2 * length)).map(move |number| spell(length, number))).collect()
}

#[test]
fn random_patterns_agree_with_a_backtracking_engine() {
    let (rng, texts) = (&mut SmallRng::seed_from_u64(1), short_texts());
    for _ in 0..600 {
        let pattern = random_pattern(rng, 4);
        let oracle = |pattern: &str| regress::Regex::with_flags(pattern, "u").unwrap();
        let (search, whole) = (oracle(&pattern), oracle(&format!("^({pattern})$")));
        let automaton = Regex::search(&pattern, false).unwrap().automaton(&mut Budget::default()).unwrap();
        let machine = from_regex(&pattern).ok().map(|grammar| Machine::new(&grammar));
        for text in &texts {
            assert_eq!(automaton.accepts(text), search.find(text).is_some(), "{pattern} in {text:?}");
            let matched = machine.clone().is_some_and(|mut it| it.accept_bytes(text.as_bytes()) && it.is_accepting());
            assert_eq!(matched, whole.find(text).is_some(), "{pattern} on {text:?}");
        }
    }
}

#[test]
fn automata_form_a_boolean_algebra_with_one_minimal_form() {
    let (rng, texts) = (&mut SmallRng::seed_from_u64(2), short_texts());
    for _ in 0..200 {
        let budget = &mut Budget::default();
        let left = Regex::search(&random_pattern(rng, 3), false).unwrap().automaton(budget).unwrap();
        let words = Automaton::from_words(texts.sample(rng, 20).map(String::as_str));
        let right = Regex::whole(&random_pattern(rng, 3)).unwrap().automaton(budget).unwrap();
        let right = right.union(&words, budget).unwrap();
        let (both, only_left) = (left.intersection(&right, budget).unwrap(), left.difference(&right, budget).unwrap());
        for text in &texts {
            assert_eq!(both.accepts(text), left.accepts(text) && right.accepts(text));
            assert_ne!(words.complement().accepts(text), words.accepts(text));
        }
        assert_eq!(both.union(&only_left, budget).unwrap(), left);
        assert_eq!(left.intersection(&right.complement(), budget).unwrap(), only_left);
        assert!(words.difference(&right, budget).unwrap().is_empty());
    }
}
