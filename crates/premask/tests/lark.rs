//! What Lark's own parser cannot judge: tokens, the additions of llguidance, errors and limits.

use premask::{CompileOptions, Error, ErrorKind, Grammar, Limits, TokenId, Vocabulary};

const CALL: TokenId = 257;

fn vocabulary() -> Vocabulary {
    let special = ["</s>", "<|call|>"].map(|token| token.as_bytes().to_vec());
    Vocabulary::new((0..=255).map(|byte| vec![byte]).chain(special), &[256], &[256, CALL]).unwrap()
}

fn lark(text: &str) -> Grammar {
    Grammar::from_lark(text, "start").unwrap_or_else(|error| panic!("{error}"))
}

/// In the texts, `§` is the special token `<|call|>`.
#[track_caller]
fn check(text: &str, accepts: &[&str], rejects: &[&str]) {
    let compiled = premask::compile(&lark(text), &vocabulary(), &CompileOptions::default()).unwrap();
    for (sample, is_member) in accepts.iter().map(|it| (it, true)).chain(rejects.iter().map(|it| (it, false))) {
        let tokens: Vec<_> = sample.chars().map(|char| if char == '§' { CALL } else { char.into() }).collect();
        let mut matcher = compiled.matcher();
        assert_eq!(matcher.accept_tokens(&tokens).unwrap() && matcher.is_accepting(), is_member, "{sample:?}");
    }
}

#[test]
fn strings_spell_special_tokens_and_regexes_do_not() {
    check(r#"start: "<|call|>" "a""#, &["§a", "<|call|>a"], &["§"]);
    check(r"start: /<\|call\|>/", &["<|call|>"], &["§"]);
    check("start: T\nT: \"<|call|>\" /a+/ | \"b\"", &["§aa", "b"], &["§"]);
    check("start: T\nT: \"<|call|>\" /.*?/ \"ab\"", &["§ab", "§aab"], &["§§ab", "§abab"]);
}

#[test]
fn token_terminals() {
    check("start: <|call|> /[a-z]+/ <[257]>\n%ignore \" \"", &["§a§", " § a § "], &["<|call|>a§"]);
    check("start: <[97-98,100]> <[^97]> <[*]>", &["abc", "dba"], &["cbc", "aab", "ab§"]);
    check("start: /a\\b/ <|call|> /\\bb/", &["a§b"], &["ab"]);
}

#[test]
fn additions_of_llguidance() {
    check("%llguidance {}\nstart: my-item{2,3} \"b\"{,1}\nmy-item[capture]: \"a\"", &["aa", "aaab"], &["a", "aabb"]);
    check("start: TEXT \"!\" \"\"\nTEXT: /[a-z]*?/", &["!", "abc!"], &["1!"]);
    check("start: a \"1\"\na[lazy]: /.*/ \"<|call|>\"", &["x§1", "<|call|>1"], &["<|call|><|call|>1"]);
    check("start: a \"1\"\na[suffix=\"ab\"]: /[ab]*/", &["baab1"], &["abab1"]);
    let json = "start: \"f\" %json {\n \"type\": \"array\", \"items\": {\"const\": \"}\"}\n}\n%ignore / +/";
    check(json, &["f[]", "f  [\"}\", \"}\"] "], &["f[1]"]);
}

#[test]
fn text_as_people_save_it() {
    let text = "\u{FEFF}start:\t(a\r\n  b)\r\n\r\na: \"a\" \\\r\n\"c\"\r\nb: /b # note\r\n/x // end";
    check(text, &["acb"], &["ab"]);
}

#[test]
fn large_counts_are_not_unrolled() {
    let text = "start: (/[a-z]{1,1000000}/ \",\")~1..900000000 T\nT: (\"0\"..\"9\")~1..1000000\n%ignore / +/";
    check(text, &["ab , c,12"], &["ab,1 2"]);
    assert!(premask::compile(&lark(text), &vocabulary(), &CompileOptions::default()).unwrap().stats().states < 100);
}

#[test]
fn surprises_of_lark_are_warnings() {
    for (text, warning) in [
        ("start: T\nT: /a|b/ \"c\"", "line 2, column 4: Lark lets the `|`"),
        (r#"start: /[^\\"]/"#, "as just a quote"),
        (r"start: /a\x2b/", "as a `+` that is not escaped"),
        (r#"start: "^".."z""#, "negated class"),
    ] {
        assert!(lark(text).warnings()[0].contains(warning), "{text}");
    }
    assert!(lark("start: T \"\\x2b\"\nT: /(a|b)/ /[|]/").warnings().is_empty());
}

fn error(text: &str) -> Error {
    Grammar::from_lark(text, "start").unwrap_err()
}

#[test]
fn errors_have_a_place_and_a_cause() {
    for (text, place, cause) in [
        ("start: nmae\nname: \"a\"", "line 1, column 8", "did you mean `name`?"),
        ("start: INT", "line 1, column 8", "add `%import common.INT`"),
        ("root: \"a\"", "", "add `start: root`"),
        ("root ::= \"a\"", "line 1, column 1", "which is GBNF"),
        ("start: 'a'", "line 1, column 8", "straight double quotes"),
        ("start: (\"a\"\nb: \"b\"", "line 1, column 8", "this group is never closed"),
        ("start: \"a\nb: \"b\"", "line 1, column 8", "this string is never closed"),
        ("start: /a\nb: /b/", "line 1, column 8", "only with the flag `x`"),
        ("start: /(a)\\1/", "line 1, column 8", "backreference"),
        ("start: T\nT: \"a\" /(/", "line 2, column 1", "invalid regex"),
        ("start: /\\b/", "line 1, column 8", "must not match the empty text"),
        ("start: \"ab\"..\"c\"", "line 1, column 8", "one character"),
        ("start: \"a\"~3..2", "line 1, column 12", "reversed"),
        ("start: \"\\xZZ\"", "line 1, column 8", "unknown escape"),
        ("start: Abc", "line 1, column 8", "mixes upper and lower case"),
        ("start: A\nA: B\nB: \"b\" A", "line 2, column 4", "`B` is made of itself"),
        ("start: A\nA: start", "line 2, column 4", "cannot hold the rule `start`"),
        ("start: A\nA: <|call|>", "line 2, column 4", "cannot hold a token"),
        ("start: \"a\"\nstart: \"b\"", "line 2, column 1", "defined more than once"),
        ("start: A\n%declare A", "line 1, column 8", "only declared"),
        ("start: \"a\"\n%override b: \"b\"", "line 2, column 11", "`b` is not defined"),
        ("start: t{\"a\"}\nt{a, b}: a b", "line 1, column 8", "takes 2 arguments, and here has 1"),
        ("%import python.NAME", "line 1, column 16", "`python` cannot be imported"),
        ("%import common.NUMBRE", "line 1, column 16", "did you mean `NUMBER`?"),
        ("start: \"a\"\n%ignore WS", "line 2, column 9", "add `%import common.WS`"),
        ("start: a\na[stop=\"x\"]: /.*/", "line 2, column 3", "the attribute `stop` is not supported"),
        ("start: A\nA[lazy]: /.*/", "line 2, column 1", "`lazy` or `suffix` on a terminal"),
        ("start: A\nA: B{B}\nB: \"b\"", "line 2, column 4", "takes 0 arguments"),
        ("start: %regex {}", "line 1, column 8", "`%regex` in a definition is not supported"),
        ("start: T\nT: /a/ & /b/", "line 2, column 8", "the operator `&`"),
        ("start: @other", "line 1, column 8", "another grammar"),
        ("start: a::0x0", "line 1, column 8", "a parameter after `::`"),
        ("%llguidance {\"allow_invalid_utf8\": true}", "line 1, column 1", "with options"),
        ("start: %json {\"type\": \"strng\"}", "line 1, column 8", "#/type"),
    ] {
        let (kind, message) = (error(text).kind(), error(text).to_string());
        assert!(message.starts_with(place) && message.contains(cause), "{text}\n{message}");
        assert_eq!(kind, ErrorKind::Grammar, "{text}");
    }
}

#[test]
fn what_is_too_costly_is_refused() {
    let doubling: String = (0..60).map(|index| format!("T{index}: T{0} T{0}\n", index + 1)).collect();
    let ignored: String = (0..3000).map(|index| format!("%ignore /{index}[^{index}]*/\n")).collect();
    for text in [
        format!("start: T0\n{doubling}T60: \"a\""),
        "start: t{\"a\"}\nt{x}: x | t{t{x}}".into(),
        format!("start: /{}/", r"\w".repeat(100_000)),
        format!("start: {}", "|".repeat(100_000)),
        format!("start: \"a\"\n{ignored}"),
        "start: \"a\"\n%ignore \" \"~900000000".into(),
        "start: /[ab]*?a[ab]{40}?c?[ab]/ /[ab]*a[ab]{40}(?!c)/".into(),
    ] {
        let error = Limits { max_work: 1_000_000, ..Limits::DEFAULT }.apply(|| error(&text));
        assert!(error.kind() == ErrorKind::Limit && error.to_string().contains("max_work"), "{error}");
    }
}

#[test]
fn rules_and_templates_that_double_are_not_unrolled() {
    let rules: String = (0..60).map(|index| format!("r{index}: r{0} r{0}\n", index + 1)).collect();
    let text = format!("start: r0 {}\"a\"{}\nt{{x}}: x x\n{rules}r60: \"a\"", "t{".repeat(60), "}".repeat(60));
    Limits { max_work: 1_000_000, ..Limits::DEFAULT }.apply(|| lark(&text));
}

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("start: {}\"a\"{}\nt{{x}}: x", open.repeat(depth), close.repeat(depth))
}

#[test]
fn nesting_has_a_limit_with_a_place() {
    check(&nested("(", ")", 1000), &["a"], &[""]);
    for (text, place) in [(nested("(", ")", 50_000), "column 1008"), (nested("t{", "}", 50_000), "column 2009")] {
        let (kind, message) = (error(&text).kind(), error(&text).to_string());
        assert!(kind == ErrorKind::Limit && message.contains(place) && message.contains("max_nesting"), "{message}");
    }
}

#[test]
fn depth_and_length_need_no_native_stack() {
    let job = || {
        let chains: String = (0..10_000).map(|index| format!("r{index}: r{0}\nT{index}: T{0}\n", index + 1)).collect();
        lark(&format!("start: r0\n{chains}r10000: T0\nT10000: /a\\b/"));
        lark(&nested("[\"b\" ", "]", 10_000));
        lark(&nested("t{", "}", 10_000));
        lark(&nested("(", ")", 10_000).replace("start:", "start: T\nT:"));
    };
    let limits = Limits { max_nesting: 100_000, ..Limits::DEFAULT };
    std::thread::Builder::new().stack_size(256 << 10).spawn(move || limits.apply(job)).unwrap().join().unwrap();
}
