//! Lazy grammars, through their masks.

use premask::{
    CompileOptions, CompiledGrammar, ErrorKind, Grammar, ReferenceMatcher, SchemaOptions, TokenId, TriggerToken,
    Triggers, Vocabulary,
};

const SPECIAL: [&str; 4] = ["</s>", "<call>", "<|channel|>", "<unnamed>"];
const TEXT: [&str; 7] = ["<T>", "T>", "x<T>1", "x<T>a", "go ", ">>>", "all"];
const T1: &str = r#"root ::= "<T>1""#;

fn vocabulary() -> Vocabulary {
    let named = SPECIAL.iter().chain(&TEXT).map(|token| token.as_bytes().to_vec());
    Vocabulary::new((0..=255).map(|byte| vec![byte]).chain(named), &[256], &[256, 257, 258, 259]).unwrap()
}

/// The tokens between the `·` of `pieces`. A piece that is no token goes byte by byte.
fn ids(pieces: &str) -> Vec<TokenId> {
    let vocabulary = vocabulary();
    let split = |piece: &str| match vocabulary.token_id(piece.as_bytes()) {
        Some(id) => vec![id],
        None => piece.bytes().map(TokenId::from).collect(),
    };
    pieces.split('·').filter(|piece| !piece.is_empty()).flat_map(split).collect()
}

fn words(words: &[&str]) -> Triggers {
    Triggers { words: words.iter().map(|&word| word.into()).collect(), ..Triggers::default() }
}

fn pattern(pattern: &str) -> Triggers {
    Triggers { patterns: vec![pattern.into()], ..Triggers::default() }
}

fn spelling(spelling: &str) -> Triggers {
    Triggers { tokens: vec![TriggerToken::Spelling(spelling.into())], ..Triggers::default() }
}

fn id_of(spelling: &str) -> Triggers {
    Triggers { tokens: vec![TriggerToken::Id(ids(spelling)[0])], ..Triggers::default() }
}

fn lazy(gbnf: &str, triggers: &Triggers) -> premask::Result<Grammar> {
    Grammar::from_gbnf(gbnf, "root")?.lazy(triggers)
}

fn compile(grammar: &Grammar) -> premask::Result<CompiledGrammar> {
    premask::compile(grammar, &vocabulary(), &CompileOptions::default())
}

/// What may follow an output.
#[derive(Clone, Copy, Debug)]
enum Then {
    /// Its last token is masked.
    Masked,
    /// Any text, or the end.
    Waiting,
    /// Exactly these tokens.
    Only(&'static str),
}
use Then::*;

#[track_caller]
fn check(gbnf: &str, triggers: &Triggers, cases: &[(&str, Then)]) {
    check_grammar(&lazy(gbnf, triggers).unwrap_or_else(|error| panic!("{error}")), cases);
}

/// Checks a grammar as it comes back from a blob, and on the reference machine.
#[track_caller]
fn check_grammar(grammar: &Grammar, cases: &[(&str, Then)]) {
    let vocabulary = vocabulary();
    let compiled = CompiledGrammar::from_bytes(&compile(grammar).unwrap().to_bytes().unwrap(), &vocabulary).unwrap();
    assert!(compiled.stats().complete);
    for &(output, then) in cases {
        let (mut matcher, mut reference) = (compiled.matcher(), ReferenceMatcher::new(grammar, &vocabulary).unwrap());
        let mut tokens = ids(output);
        let masked = matches!(then, Masked).then(|| tokens.pop().unwrap());
        assert_eq!(matcher.accept_tokens(&tokens), Ok(true), "{output}");
        assert!(tokens.iter().all(|&token| reference.accept_token(token)), "{output}");
        let (mut mask, mut reference_mask) = (vec![0; 9], vec![0; 9]);
        matcher.fill_bitmask(&mut mask).unwrap();
        reference.fill_bitmask(&mut reference_mask).unwrap();
        assert_eq!(mask, reference_mask, "{output}");
        assert_eq!(matcher.expected().unwrap().may_end, matcher.is_accepting());
        let allowed = premask::allowed_tokens(&mask);
        match then {
            Masked => assert!(!allowed.contains(&masked.unwrap()), "{output}"),
            Waiting => assert!(ids("z·1·go ·</s>").iter().all(|token| allowed.contains(token)), "{output}"),
            Only(tokens) => assert_eq!(allowed, ids(tokens), "{output}"),
        }
    }
}

#[test]
fn a_word_fires_in_any_tokens() {
    let cases = [("a·<", Waiting), ("a·<·T>", Only("1")), ("x<T>1", Only("</s>")), ("x<T>a", Masked), ("", Waiting)];
    check(T1, &words(&["<T>"]), &cases);
}

#[test]
fn a_token_fires_only_as_itself() {
    for triggers in [spelling("<T>"), id_of("<T>")] {
        let cases = [("<·T>", Waiting), ("x<T>a", Waiting), ("a·<T>", Only("1")), ("<·T>·<T>·1", Only("</s>"))];
        check(T1, &triggers, &cases);
        check(r#"root ::= <T> "1""#, &triggers, &cases);
        check(r#"root ::= [<] [A-Z]+ ">1""#, &triggers, &cases);
        check(r#"root ::= "<T>" [<T>]{3} "1""#, &triggers, &[("<T>·<T>", Only("1"))]);
    }
    for triggers in [spelling("<call>"), id_of("<call>")] {
        let cases = [("<call·>", Waiting), ("a·<call>", Only("1")), ("<call>·1·<call>", Only("1"))];
        check(r#"root ::= ("<call>" "1")+"#, &triggers, &cases);
        check(r#"root ::= (<[257]> "1")+"#, &triggers, &cases);
    }
}

#[test]
fn a_pattern_starts_the_grammar_at_its_first_group_with_text() {
    check(T1, &pattern("(b*)go (<T>)"), &[("go ·<T>", Only("1")), ("<T>", Waiting), ("b·go ·<T>", Masked)]);
    check(T1, &pattern(r"[\s\S]*?(<T>)[\s\S]*"), &[("a\n·<T>", Only("1")), ("x<T>1", Only("</s>"))]);
    // As in ECMA-262, each round of a loop forgets what the round before it captured.
    check(r#"root ::= "ab1" | "aacb2""#, &pattern("(?:(a)|c)+b"), &[("aab", Only("1")), ("aacb", Only("2"))]);
}

#[test]
fn a_full_pattern_fires_only_at_the_start() {
    check(T1, &pattern("^<T>$"), &[("a·<T>", Waiting), ("a·<T>·<T>", Waiting), ("<T>", Only("1"))]);
}

#[test]
fn a_pattern_fires_once_its_lookahead_is_settled() {
    let cases = [(">>>·all", Waiting), (">>>·add", Only("</s>")), (">>·>a·x", Masked), (">>>·z", Masked)];
    check(r#"root ::= ">>>add""#, &pattern(">>>(?!all)"), &cases);
}

#[test]
fn the_first_trigger_to_fire_wins_and_then_the_first_in_the_list() {
    let gbnf = r#"root ::= "ab1" | "b2" | "abc3""#;
    check(gbnf, &words(&["ab", "b"]), &[("ab", Only("1c")), ("b", Only("2"))]);
    check(gbnf, &words(&["b", "ab"]), &[("ab", Only("2"))]);
    check(gbnf, &Triggers { patterns: vec!["ab".into()], ..words(&["b"]) }, &[("ab", Only("2"))]);
    assert!(lazy(gbnf, &words(&["abc", "b"])).unwrap().warnings()[0].contains("`abc` never fires"));
}

#[test]
fn a_trigger_token_overrides_a_word_that_it_would_complete() {
    let gbnf = r#"root ::= "x<T>1" | "x<call>1" | ("<T>" | "<call>") "2" "<T>" "3""#;
    for name in ["<T>", "<call>"] {
        let triggers = Triggers { words: vec![format!("x{name}")], ..id_of(name) };
        let (whole, again) = (format!("x·{name}"), format!("{name}·2·<T>"));
        check(gbnf, &triggers, &[(&whole, Only("2")), (&format!("x{name}"), Only("1")), (&again, Only("3"))]);
    }
}

#[test]
fn the_free_text_holds_the_special_tokens_that_triggers_spell() {
    let gbnf = r#"root ::= "<|channel|>to" "1""#;
    let cases = [("<|channel|>·to", Only("1")), ("<|channel|>·final", Waiting), ("<unnamed>", Masked)];
    check(gbnf, &words(&["<|channel|>to"]), &cases);
    check(gbnf, &pattern(r"<\|channel\|>\s*to"), &cases);
    check(T1, &pattern("<call>()(<T>)"), &[("<call>·<T>", Only("1")), ("<call>·z", Waiting)]);
    check(r#"root ::= "<call>1""#, &words(&["<ca"]), &[("<call>", Only("1")), ("<ca·x", Masked)]);
}

#[test]
fn a_token_terminal_is_replayed_as_its_text() {
    for gbnf in [r#"root ::= <call> "1""#, r#"root ::= <[257]> "1""#] {
        check(gbnf, &words(&["<call>"]), &[("a·<call>", Only("1")), ("<call·>", Masked)]);
    }
}

#[test]
fn large_counts_stay_counts() {
    let gbnf = r#"root ::= [a-z ]{3,1000000} "!""#;
    check(gbnf, &words(&["ab"]), &[("ab!", Masked), ("abc!", Only("</s>"))]);
    check(gbnf, &pattern("a *b"), &[("ab!", Masked), ("a b!", Only("</s>"))]);
    for triggers in [words(&["ab"]), pattern("a *b")] {
        assert!(compile(&lazy(gbnf, &triggers).unwrap()).unwrap().stats().states < 100);
    }
}

#[test]
fn a_schema_can_be_lazy() {
    let schema = r#"{"properties": {"name": {"const": "f"}}, "required": ["name"], "type": "object"}"#;
    let grammar = Grammar::from_json_schema(schema, &SchemaOptions::default()).unwrap();
    let cases = [("{ x", Waiting), ("{ \"name\":\"", Only("f")), ("{{\"name\":\"f\"}", Only("</s>"))];
    check_grammar(&grammar.lazy(&pattern(r#"\{\s*"name""#)).unwrap(), &cases);
}

#[test]
fn exports_mean_the_same() {
    let cases = [("a·<", Waiting), ("a·<T>", Only("1")), ("<T>·1", Only("</s>"))];
    for triggers in [words(&["<T>"]), pattern("(<T>)(?!2)|go (<)"), spelling("<T>")] {
        let cases =
            if triggers.patterns.is_empty() { &cases[..] } else { &[("<T>·z", Masked), ("go ·<T>", Only("1"))] };
        check_grammar(&Grammar::from_gbnf(&lazy(T1, &triggers).unwrap().to_gbnf().unwrap(), "root").unwrap(), cases);
    }
    let by_id = lazy(T1, &id_of("<T>")).unwrap();
    assert!(by_id.to_gbnf().unwrap_err().to_string().contains("takes a vocabulary"));
    check_grammar(&Grammar::from_elements(by_id.to_elements(Some(&vocabulary())).unwrap(), 0).unwrap(), &cases);
}

#[test]
fn errors_name_the_trigger() {
    let far = Triggers { tokens: vec![TriggerToken::Id(9999)], ..Triggers::default() };
    for (gbnf, triggers, message) in [
        (T1, Triggers::default(), "at least one trigger"),
        (T1, words(&["<T>", "<U>\n"]), r"never begin with the trigger word `<U>\n`"),
        (T1, words(&["<T>12"]), "never begin with the trigger word `<T>12`"),
        (r#"root ::= "a"{0,2} "b""#, words(&["aaa"]), "never begin"),
        ("root ::= \"a\" x | \"b\"\nx ::= \"a\" x", words(&["a"]), "never begin"),
        (T1, words(&[""]), "fires before there is any text"),
        (T1, pattern("a*"), "`a*` fires before there is any text"),
        (T1, pattern("a(?!b)b"), "`a(?!b)b` matches no text"),
        (T1, pattern("go <T>"), "never begin with the trigger pattern `go <T>`"),
        (T1, pattern("a(b"), "the trigger pattern `a(b`, line 1, column 2: invalid regex"),
        (T1, pattern("(?=(<))"), "a capture group inside a look-around"),
        (T1, spelling("<call>"), "never begin with the trigger token `<call>`"),
        (T1, id_of("go "), "never begin with the trigger token 264"),
        (T1, spelling("<T"), "the trigger token `<T` is not in the vocabulary"),
        (T1, far, "the trigger token 9999 is not in the vocabulary"),
    ] {
        let error = lazy(gbnf, &triggers).and_then(|grammar| compile(&grammar)).unwrap_err();
        assert!(error.to_string().contains(message) && error.kind() == ErrorKind::Grammar, "{error}");
    }
    assert_eq!(lazy(T1, &pattern("<[ab]*a[ab]{40}>")).unwrap_err().kind(), ErrorKind::Limit);
}
