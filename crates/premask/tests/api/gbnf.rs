//! GBNF and element arrays: what they mean, and how their faults are reported.

use premask::{CompileOptions, Error, ErrorKind, Grammar, Place};

use crate::{check, gbnf, vocabulary};

#[test]
fn terminals() {
    check(&gbnf(r#"root ::= "a\n\t\r\\\"\[\]" "\x41\xE9\u8A9E\U0001F600""#), &["a\n\t\r\\\"[]Aé語😀"], &[""]);
    check(&gbnf(r#"root ::= 'it\'s "x"' "\/\.\ ""#), &[r#"it's "x"/. "#], &[]);
    check(&gbnf(r"root ::= [-a] [a-] [a\-c] [\]\^] [^^]"), &["---]x", "aac^語"], &["--b]x", "---]^"]);
    check(&gbnf(r"root ::= [a-cx] [^a-c] ."), &["bd\n", "x語😀"], &["dd.", "aa.", "ad"]);
    check(&gbnf(r#"root ::= [] "a" [^] | [z-a] | "" "b""#), &["a", "b"], &["", "z", "xax"]);
    check(&gbnf("root ::= \"# not a comment\nnext\" # a comment"), &["# not a comment\nnext"], &[]);
}

#[test]
fn repeats() {
    check(&gbnf(r#"root ::= "ab"+ "c"? "d"*"#), &["ab", "ababcdd"], &["", "abb", "abcc"]);
    check(
        &gbnf(r#"root ::= "a"{2} "b"{1,} "c"{ 1 , 2 } "d"{,2}"#),
        &["aabc", "aabbbccdd"],
        &["abc", "aabccc", "aabcddd"],
    );
    check(&gbnf(r#"root ::= "a"+? "b" {0} ""* ("c"?)*"#), &["", "aacc"], &["b"]);
    check(&gbnf(r#"root ::= "a"{0,18446744073709551615} "b""#), &["b", "aaab"], &["a"]);
    check(&gbnf(r#"root ::= "a"{900000000,} | "b""#), &["b"], &["aaaa"]);
    let [short, least, most, long] = [2099, 2100, 2600, 2601].map(|length| "a".repeat(length));
    check(&gbnf("root ::= [ab]{2100,2600}"), &[&least, &most], &[&short, &long]);
}

#[test]
fn layout() {
    check(&gbnf("root ::= a_1\n  | 2b\n  \"!\"\na_1 ::=\n \"a\" |\n2b\n::= \"b\""), &["a", "", "b!"], &["b", "a!"]);
    check(&gbnf("\u{FEFF}# top\r\nroot\t::=\t\"a\r\nb\" x\r\n\r\nx ::= \"c\"\r\n"), &["a\nbc"], &["a\r\nbc"]);
    check(&Grammar::from_gbnf("root ::= \"a\"\nother ::= root root", "other").unwrap(), &["aa"], &["a"]);
}

#[test]
fn recursion_and_overlap() {
    check(&gbnf(r#"root ::= [a-z]+ "s""#), &["cats", "ss"], &["cat", "s"]);
    check(&gbnf("root ::= root \"+\" n | n\nn ::= [0-9]"), &["1", "1+2+3"], &["+1", "1+"]);
    check(&gbnf("root ::= gap root \"x\" | \"y\"\ngap ::= \" \"?"), &["y", " yxx"], &[" y", "  yx"]);
    check(&gbnf("root ::= \"a\" | \"b\" stuck\nstuck ::= \"c\" stuck"), &["a"], &["b", "bc"]);
}

#[test]
fn a_second_definition_wins_with_a_warning() {
    let grammar = gbnf("root ::= \"a\"\nroot ::= \"b\"");
    check(&grammar, &["b"], &["a"]);
    assert_eq!(grammar.warnings(), ["line 2: rule `root` is defined again; its definition on line 1 is ignored"]);
}

#[test]
fn long_chains_and_deep_nesting_need_no_deep_native_stack() {
    let chain: String = (0..20_000).map(|index| format!("r{index} ::= \"(\" r{} \")\" | \"x\"\n", index + 1)).collect();
    check(&gbnf(&format!("root ::= r0\n{chain}r20000 ::= \"y\"")), &["((x))"], &["(y)"]);
    check(&gbnf(&format!("root ::= \"a\"{}", "?".repeat(20_000))), &["", "a"], &["aa"]);
    check(&gbnf(&format!("root ::= {}\"a\"{}", "(\"b\" | ".repeat(512), ")".repeat(512))), &["a", "b"], &["ab"]);
}

fn error_of(text: &str) -> Error {
    let compile = |grammar| premask::compile(&grammar, &vocabulary(&[]), &CompileOptions::default());
    Grammar::from_gbnf(text, "root").and_then(compile).unwrap_err()
}

#[test]
fn faults_are_located() {
    for (text, (line, column), cause) in [
        ("root ::= \"a\" |\n  \"é\" \"b", (2, 7), "this literal is never closed"),
        ("root ::= [a-", (1, 10), "this class is never closed"),
        ("root ::= (\"a\"\nx ::= \"b\"", (1, 10), "this group is never closed"),
        ("root ::= \"a\")", (1, 13), "found `)`"),
        ("root ::= [\\d]", (1, 11), "unknown escape `\\d`"),
        ("root ::= \"\\x4\"", (1, 14), "expected a hex digit"),
        ("root ::= \"\\uD800\"", (1, 11), "U+D800 is not a character"),
        ("root ::= \"a\"{7,3}", (1, 13), "from 7 to 3"),
        ("root ::= \"a\"{99999999999999999999}", (1, 14), "too large"),
        ("root ::= \"a\"{}", (1, 14), "expected a number"),
        ("root ::= * \"a\"", (1, 10), "found `*`"),
        ("root = \"a\"", (1, 6), "expected `::=`"),
        ("root ::= \"a\" b ::= \"b\"", (1, 16), "found `:`"),
        ("root ::= <[3-1]>", (1, 12), "from 3 to 1"),
        ("root ::= \"a\"\nunused ::= missing", (2, 12), "rule `missing` is not defined"),
        ("root ::= \"a\" <[999]>", (1, 14), "no token `<[999]>`"),
        ("root ::= <thinks>", (1, 10), "no token `<thinks>`"),
        ("root ::= \"go\" more\nmore ::= \",\" more", (2, 1), "no text can finish rule `more`"),
    ] {
        let Error::Grammar(error) = error_of(text) else { panic!("{text}") };
        assert_eq!(error.place, Place::Text { line, column }, "{error}");
        assert!(
            error.cause.to_string().contains(cause) && error.hint.is_some() && error.source_line.is_some(),
            "{error}"
        );
    }
}

#[test]
fn a_message_has_the_file_the_line_and_a_hint() {
    let message = error_of("root ::= \"hi \" nmae\nname ::= [a-z]+").in_file("hi.gbnf").to_string();
    let lines = [
        "hi.gbnf:1:16: rule `nmae` is not defined",
        "  1 | root ::= \"hi \" nmae",
        "    |                ^",
        "hint: did you mean `name`?",
    ];
    assert_eq!(message, lines.join("\n"));
    assert!(error_of("start ::= \"a\"").to_string().starts_with("the start rule `root` is not defined"));
    assert_eq!(error_of(&format!("root ::= {}", "(".repeat(50_000))).kind(), ErrorKind::Limit);
}

#[test]
fn element_arrays_as_llama_cpp_writes_them() {
    let group = vec![(3, 97), (1, 0), (3, 120), (5, 122), (6, 48), (0, 0)];
    let rules = vec![group, vec![(2, 0), (2, 1), (1, 0), (0, 0)], vec![(2, 0), (2, 1), (4, 97), (7, 0), (0, 0)]];
    check(&Grammar::from_elements(rules, 2).unwrap(), &["a!!", "y0az?語"], &["!!", "aa!", "b!!"]);
}

#[test]
fn malformed_element_arrays_are_refused() {
    for (rule, pointer, cause) in [
        (vec![(3, 97)], "/0/1", "must finish with END"),
        (vec![], "/0/0", "must finish with END"),
        (vec![(0, 0), (3, 97), (0, 0)], "/0/0", "END must be the last"),
        (vec![(2, 1), (0, 0)], "/0/0", "no such rule"),
        (vec![(7, 0), (5, 99), (0, 0)], "/0/1", "continues no set"),
        (vec![(3, 97), (5, 98), (5, 99), (0, 0)], "/0/2", "continues no set"),
        (vec![(8, 9), (10, 3), (0, 0)], "/0/0", "not a range of token ids"),
        (vec![(3, 0x11_0000), (0, 0)], "/0/0", "not a character"),
        (vec![(12, 0), (0, 0)], "/0/0", "unknown element type"),
    ] {
        let Err(Error::Grammar(error)) = Grammar::from_elements(vec![rule], 0) else { panic!("{cause}") };
        assert_eq!(error.place, Place::Pointer(pointer.into()), "{error}");
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert!(Grammar::from_elements(vec![vec![(0, 0)]], 1).is_err());
}
