//! What each combinator parses, the tree, streams, and what is refused.

use peg_frontend::peg::{Builder, Count, EventKind, PegErrorKind, Status, Stream};

use crate::{Define, build, chars, reads_whole, summary};

#[track_caller]
fn check(define: Define, input: impl AsRef<[u8]>, complete: &str, partial: &str) {
    let parser = build(define);
    assert_eq!(summary(&parser.parse(&input).unwrap()), complete);
    assert_eq!(summary(&parser.parse_partial(&input).unwrap()), partial);
}

#[test]
fn complete_and_partial_parses_are_those_of_llama_cpp() {
    check(|p| p.literal("yes"), "ye", "fail", "need_more 2");
    check(|p| p.literal("yes"), "yes!", "success 3", "success 3");
    check(|p| p.choice(["a", "ab"]) + "c", "abc", "fail", "fail");
    check(|p| p.choice(["ab", "a"]), "a", "success 1", "need_more 1");
    check(|p| chars(p, "[a-z]") + "z", "abz", "fail", "need_more 3");
    check(|p| chars(p, "[0-9]"), "42", "success 2", "success 2");
    check(|p| p.zero_or_more("ab"), "aba", "success 2", "need_more 3");
    check(|p| "a" + p.optional("b") + p.end(), "a", "success 1", "success 1");
    check(|p| p.one_or_more(p.optional("a")), "b", "fail", "fail");
    check(|p| "a" + p.negate("bc"), "ab", "success 1", "need_more 1");
    check(|p| p.peek(p.tag("t", "a")) + p.any(), "a", "success 1", "success 1");
    check(|p| p.tag("t", p.until("</x>")), "hi</b", r#"success 5 t="hi</b""#, r#"need_more 5 t~"hi</b""#);
    check(|p| p.tag("t", p.until("</x>")) + "</x>", "hi</", "fail", r#"need_more 4 t="hi""#);
    check(|p| p.tag("t", p.until("</x>")), "hi</", r#"success 4 t="hi</""#, r#"success 2 t="hi""#);
    check(|p| p.tag("t", p.rest()), b"a\xE2\x82", "success 3 t=\"a\u{FFFD}\"", r#"need_more 1 t~"a""#);
    check(|p| "'" + p.tag("s", p.string_content('\'').unwrap()), r"'a\u00", "fail", r#"need_more 2 s~"a""#);
    let number = r#"success 2 json-value="12" json-number="12""#;
    check(|p| p.json(), "12", number, r#"need_more 2 json-value~"12" json-number~"12""#);
    check(|p| p.json(), "01", "fail", "fail");
    check(|p| p.python_value(), "[1 ,2]", "fail", "fail");
    check(|p| chars(p, "[^x]") + p.end(), b"a\xC3", "fail", "fail");
    check(|p| chars(p, "[^x]") + p.end(), b"a\xC3\xA9", "success 3", "success 3");
    check(|p| p.tag("n", chars(p, "[a-z]")) + "(", "get", "fail", r#"need_more 3 n="get""#);
    check(|p| p.tag("o", p.atomic(p.tag("n", chars(p, "[a-z]")) + "(")), "get", "fail", r#"need_more 3 o~"get""#);
}

#[track_caller]
fn check_whole(define: Define, read: &[&str], refused: &[&str]) {
    let parser = build(define);
    read.iter().for_each(|text| assert!(reads_whole(&parser, text), "{text:?}"));
    refused.iter().for_each(|text| assert!(!reads_whole(&parser, text), "{text:?}"));
}

#[test]
fn classes_have_ranges_escapes_and_any_character() {
    check_whole(|p| chars(p, r"[-a-cé\d\x41\u0042\U0001F600\n\]]"), &["-bédAB😀\n]"], &["e", "1", "\\"]);
    check_whole(|p| chars(p, "a-"), &["a-"], &["b"]);
    check_whole(|p| p.chars("[^a]", Count::between(2, 3)).unwrap(), &["bé", "bbb"], &["b", "bbbb", "ba"]);
    for class in ["[z-a]", r"[\x4]", r"[a\]"] {
        assert!(Builder::new().chars(class, Count::ANY).unwrap_err().to_string().contains("class"), "{class}");
    }
}

#[test]
fn values_are_those_of_json_and_python() {
    let json = [r#"{ "a" : [1, -2.5e+3, true, null], "\u00e9\"" : {} }"#, "[ ]", "0"];
    check_whole(|p| p.json(), &json, &[" 1", "[1,]", r#""\x""#, r#"{"a"}"#, "1.", "'a'", r#""\ ""#]);
    check_whole(|p| p.python_value(), &[r#"{'a\'': [True, None], "b": 1} "#, "[[] , 2]"], &["true", "{1: 2}"]);
    check_whole(|p| p.json_member("a\"", p.json_bool()), &[r#""a\"" : false"#], &[r#""a"": false"#]);
    check_whole(|p| p.marker() + p.quoted_string(), &["<a]>'b'", "[<]\"\""], &["<a'b'"]);
}

#[test]
fn through_stops_its_content_at_the_first_delimiter() {
    fn text(p: &Builder, is_optional: bool) -> peg_frontend::peg::Peg<'_> {
        let branches = [("<" + p.choice(["a", "b"]) + p.token(">"), Some(p.json_number())), (p.literal("!"), None)];
        p.through(p.tag("t", p.rest()), &branches, is_optional).unwrap()
    }
    check_whole(|p| text(p, false), &["x<c><b>1", "!"], &["x", "x<a>", "!!"]);
    check(|p| text(p, true), "x<", r#"success 2 t="x<""#, r#"need_more 2 t="x""#);
    let p = Builder::new();
    assert!(p.through(p.rest(), &[(p.eps(), None)], false).is_err());
    assert!(p.through(p.rest(), &[(p.any(), None)], false).is_err());
}

#[test]
fn token_ids_match_only_whole_tokens() {
    let parser = build(|p| p.tag("t", p.zero_or_more(p.token_ids([7], true))) + p.token_ids([7], false));
    let mut stream = parser.stream();
    for (id, bytes) in [(1, "ab"), (2, "</x>"), (7, "</x>")] {
        stream.feed_token(id, bytes.as_bytes()).unwrap().for_each(drop);
    }
    assert_eq!(summary(&stream.finish().unwrap()), r#"success 10 t="ab</x>""#);
    assert_eq!(parser.parse("ab</x>").unwrap().status(), Status::Fail);
}

#[test]
fn the_tree_can_be_searched() {
    let parse = build(|p| p.tag("all", p.json() + p.tag("rest", p.rest()))).parse(b"[[1]]a\xFF\xE2\x82b").unwrap();
    let all = parse.nodes().next().unwrap();
    assert_eq!(
        Vec::from_iter(all.children().map(|node| (node.rule(), node.end()))),
        [(Some("json-value"), 5), (None, 10)]
    );
    assert_eq!(all.find_by_rule("json-number", 6).map(|node| node.start()), Some(2));
    assert!(all.find_by_rule("json-number", 5).is_none() && all.find_by_tag("all", 3).is_none());
    assert_eq!(Vec::from_iter(all.find_by_tag("rest", 1).unwrap().invalid_runs()), [6..7, 7..9]);
    assert_eq!(parse.find_all("rest").next().unwrap().text(), "a\u{FFFD}\u{FFFD}b");
}

#[test]
fn a_parse_can_start_at_an_offset() {
    let parser = build(|p| (p.start() + "a") | p.tag("t", "aa"));
    assert_eq!(summary(&parser.stream_at("aaa", 1).unwrap().finish().unwrap()), r#"success 3 t="aa""#);
    assert!(parser.stream_at("aaa", 4).is_err());
}

#[test]
fn rules_are_replaced_by_value_and_kept_by_closure() {
    check_whole(|p| p.rule("a b", "1") + p.rule("a_.b", "2") + p.reference("a-b"), &["222"], &["122"]);
    check_whole(|p| p.rule("a", "1") + p.rule_with("a", || unreachable!()), &["11"], &[]);
    check_whole(|p| p.rule_with("a", || "(" + p.optional(p.reference("a")) + ")"), &["(())"], &["(()"]);
}

#[test]
fn parsers_that_could_run_for_ever_are_refused() {
    let refusal = |define: Define| {
        let p = Builder::new();
        p.build(define(&p)).unwrap_err()
    };
    let hidden = refusal(|p| p.rule("a", p.space() + p.peek(p.rule("b", "x" | p.reference("a"))) + "y"));
    assert!(matches!(&hidden.kind, PegErrorKind::LeftRecursion(names) if names.len() == 3), "{hidden}");
    assert_eq!(refusal(|p| p.rule("list", "x") + p.reference("lisst")).hint().unwrap(), "did you mean `list`?");
}

fn feed(stream: &mut Stream, piece: &str) -> String {
    let written = stream.feed(piece).unwrap().map(|event| match (event.kind, event.tag) {
        (EventKind::Text, _) => event.text().into(),
        (EventKind::Open, Some(tag)) => format!("({tag}:"),
        (EventKind::Close, Some(_)) => ")".into(),
        _ => String::new(),
    });
    written.collect()
}

#[test]
fn a_stream_reports_what_no_continuation_can_change() {
    fn calls(p: &Builder) -> peg_frontend::peg::Peg<'_> {
        p.tag("text", p.until("<c>")) + p.zero_or_more("<c>" + p.tag("args", p.json()) + "</c>")
    }
    let mut stream = build(|p| calls(p) + p.end()).stream();
    let fed = ["a<", "b<c", r#">["x"#, r#"y"]</"#, "c>"].map(|piece| feed(&mut stream, piece));
    assert_eq!(fed, ["(text:a", "<b", r#")<c>(args:["x"#, r#"y"])"#, "</c>"]);

    // Without `end`, a broken call is no failure but is left out, so a call is certain only when it is whole.
    let mut stream = build(calls).stream();
    assert_eq!(["a<c>[1]", "</c>"].map(|piece| feed(&mut stream, piece)), ["(text:a)", "<c>(args:[1])</c>"]);
    stream.end(false).unwrap().for_each(drop);
    assert!(stream.feed("more").is_err());
}

#[test]
fn parsers_parses_and_traces_are_readable() {
    let parser = build(|p| p.tag("n", p.one_or_more(p.rule("digit", p.choice(["0", "1"])))) + p.negate("."));
    assert_eq!(parser.to_string(), "@root <- tag[\"n\"](digit+) !(\".\")\ndigit <- \"0\" / \"1\"");
    assert_eq!(parser.parse("1").unwrap().to_string(), "success 0..1\n  tag n 0..1 \"1\"\n    rule digit 0..1 \"1\"");
    let trace = build(|p| p.choice(["a", "bc"])).trace("b", true).unwrap();
    let lines =
        ["choice at 0 \"b\"", "  \"a\" at 0 \"b\": fail 0", "  \"bc\" at 0 \"b\": need_more 1", "choice: need_more 1"];
    assert_eq!(Vec::from_iter(trace.lines()), lines);
}
