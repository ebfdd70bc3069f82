//! Parsers and inputs that are deep, long or costly.

use gbnf_frontend::limits::Limits;
use peg_frontend::peg::{Builder, Count, Parser, Peg, PegError, PegErrorKind};

use crate::{Define, build, chars, grammar, reads_whole};

const LITTLE_WORK: Limits = Limits { max_work: 500_000, ..Limits::DEFAULT };

fn try_build(define: impl FnOnce(&Builder) -> Peg) -> Result<Parser, PegError> {
    let p = Builder::new();
    p.build(define(&p))
}

#[track_caller]
fn assert_refused<T>(result: Result<T, PegError>, limit: &str) {
    let error = result.err().expect("it is refused");
    assert!(error.is_limit() && error.to_string().contains(limit), "{error}");
}

fn doubled<'b>(p: &'b Builder, leaf: Peg<'b>) -> Peg<'b> {
    (0..60).fold(leaf, |half, level| p.rule(&format!("r{level}"), half + half))
}

#[test]
fn nesting_has_a_limit_with_a_place() {
    let nested = |depth| try_build(|p| (0..depth).fold(p.any(), |inner, _| p.atomic(inner)));
    assert_refused(nested(1001), "max_nesting");
    let saved = nested(1000).unwrap().to_json();
    let error = Limits { max_nesting: 10, ..Limits::DEFAULT }.apply(|| Parser::from_json(&saved)).unwrap_err();
    assert_eq!(error.place().to_string(), "#/parsers/11");
    assert_refused(
        Limits { max_source_bytes: 100, ..Limits::DEFAULT }.apply(|| Parser::from_json(&saved)),
        "max_source_bytes",
    );
}

#[test]
fn depth_and_length_need_no_native_stack() {
    const DEPTH: usize = 10_000;
    let job = || {
        let nested = build(|p| (0..DEPTH).fold(chars(p, "b"), |inner, _| "a" + p.tag("t", inner)));
        let chain = build(|p| (0..DEPTH).fold(chars(p, "b"), |inner, at| p.rule(&format!("r{at}"), "a" + inner)));
        for parser in [Parser::from_json(&nested.to_json()).unwrap(), chain] {
            let text = "a".repeat(DEPTH) + "b";
            assert!(reads_whole(&parser, &text) && grammar(&parser).is_ok());
            assert!(parser.to_string().len() < 50 * DEPTH && parser.trace(&text, false).is_ok());
        }
        let parse = build(|p| p.json()).parse("[".repeat(5 * DEPTH) + &"]".repeat(5 * DEPTH)).unwrap();
        assert_eq!(parse.descendants().count(), 10 * DEPTH);
        let sequence = build(|p| (0..DEPTH).fold(p.eps(), |sequence, _| sequence + "a"));
        assert!(reads_whole(&sequence, &"a".repeat(DEPTH)));
    };
    let limits = Limits { max_nesting: 100_000, ..Limits::DEFAULT };
    std::thread::Builder::new().stack_size(256 << 10).spawn(move || limits.apply(job)).unwrap().join().unwrap();
}

#[test]
fn a_costly_grammar_is_refused() {
    let costly: [Define; 4] = [
        |p| p.negate(doubled(p, p.literal("a"))) + p.rest(),
        |p| p.peek(p.repeat("a", Count::between(900_000_000, 900_000_000))) + p.rest(),
        |p| p.zero_or_more(p.negate("a" + p.chars("[ab]", Count::between(40, 40)).unwrap() + "c") + p.any()),
        |p| p.until(&"ab".repeat(100_000)),
    ];
    for define in costly {
        assert_refused(LITTLE_WORK.apply(|| grammar(&build(define))), "max_work");
    }
    assert!(LITTLE_WORK.apply(|| grammar(&build(|p| doubled(p, p.literal("a"))))).is_ok());
    assert_refused(LITTLE_WORK.apply(|| try_build(|p| p.choice((0..20_000).map(|_| p.any())))), "max_work");
}

#[test]
fn delimiters_that_double_are_refused() {
    let p = Builder::new();
    let delimiter = (0..60).fold(p.choice(["a", "b"]), |half, _| half + half);
    assert_refused(LITTLE_WORK.apply(|| p.through(p.rest(), &[(delimiter, None)], false)), "max_work");
}

#[test]
fn a_parse_is_held_to_the_work_that_its_parser_was_built_under() {
    let backtracking: Define = |p| p.rule("a", p.choice(["x", "y"].map(|end| "(" + p.reference("a") + end)));
    let parser = LITTLE_WORK.apply(|| build(backtracking));
    assert_eq!(parser.parse("(".repeat(100)).unwrap_err().kind, PegErrorKind::Backtracking(100));
    assert!(parser.parse("(".repeat(15)).is_err() && build(backtracking).parse("(".repeat(15)).is_ok());
    assert_refused(LITTLE_WORK.apply(|| build(|p| doubled(p, p.eps()))).parse(""), "max_work");
}
