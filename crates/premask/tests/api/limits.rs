//! Each limit refuses what passes it, by name, and nothing depends on the size of the native stack.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;

use premask::{
    CompileOptions, CompiledGrammar, Error, ErrorKind, Grammar, Limits, MatchError, Result, SchemaOptions, Triggers,
};

use crate::{allowed, gbnf, vocabulary};

/// Low limits keep these tests quick. `benches/limits.py` passes the defaults.
const LOW: Limits = Limits { max_work: 2_000_000, max_configs: 1000, ..Limits::DEFAULT };

fn compile(grammar: &Grammar, limits: Limits, precompute: bool) -> Result<CompiledGrammar> {
    premask::compile(grammar, &vocabulary(&[]), &CompileOptions { limits, precompute, ..CompileOptions::default() })
}

fn schema(text: &str) -> Result<Grammar> {
    Grammar::from_json_schema(text, &SchemaOptions::default())
}

#[track_caller]
fn assert_refused<T, E: Into<Error>>(result: Result<T, E>, limit: &str) {
    let error = result.err().expect("it is refused").into();
    assert!(error.kind() == ErrorKind::Limit && error.to_string().contains(&format!("`{limit}`")), "{error}");
}

fn nested(open: &str, inside: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), inside.into(), close.repeat(depth)].concat()
}

fn doubling(leaf: &str) -> Grammar {
    let rules: String = (0..60).map(|level| format!("r{level} ::= r{0} r{0}\n", level + 1)).collect();
    gbnf(&format!("root ::= r0\n{rules}r60 ::= {leaf}"))
}

#[test]
fn deep_sources_are_refused() {
    assert_refused(Grammar::from_gbnf(&format!("root ::= {}", nested("(", "[a]", ")", 50_000)), "root"), "max_nesting");
    assert_refused(Grammar::from_regex(&nested("(", "a", ")", 50_000)), "max_nesting");
    assert_refused(schema(&nested(r#"{"items":"#, "{}", "}", 50_000)), "max_nesting");
}

#[test]
fn long_sources_are_refused() {
    let text = " ".repeat(Limits::DEFAULT.max_source_bytes + 1);
    for result in [
        Grammar::from_gbnf(&text, "root"),
        Grammar::from_lark(&text, "start"),
        Grammar::from_regex(&text),
        Grammar::from_choices([&text]),
        schema(&text),
        Grammar::from_json_schema_with_documents(r#"{"$ref": "urn:a"}"#, &SchemaOptions::default(), |_| {
            Some(text.clone())
        }),
    ] {
        assert_refused(result, "max_source_bytes");
    }
}

#[test]
fn depth_needs_no_native_stack() {
    const DEPTH: usize = 3000;
    let job = || {
        let rules: String = (0..DEPTH).map(|level| format!("r{level} ::= [a] r{} [b]\n", level + 1)).collect();
        let links: String =
            (0..DEPTH).map(|level| format!(r##""{level}": {{"$ref": "#/d/{}"}}, "##, level + 1)).collect();
        for grammar in [
            Grammar::from_gbnf(&format!("root ::= {}", nested("([a] ", "[b]", ")?", DEPTH)), "root"),
            Grammar::from_gbnf(&format!("{rules}r{DEPTH} ::= [c]"), "r0"),
            Grammar::from_regex(&nested("(a", "b", ")?", DEPTH)),
            Grammar::from_regex(&nested("(?:", "b(?!c)", "|a)", DEPTH)),
            schema(&nested(r#"{"type": "array", "items":"#, "false", "}", DEPTH)),
            schema(&nested(r#"{"not":"#, r#"{"const": 1}"#, "}", DEPTH)),
            schema(&format!(r#"{{"const": {}}}"#, nested("[", "", "]", DEPTH))),
            schema(&format!(r##"{{"$ref": "#/d/0", "d": {{{links}"{DEPTH}": {{"const": 1}}}}}}"##)),
        ] {
            let grammar = grammar.unwrap();
            assert!(
                grammar.to_gbnf().is_ok() && grammar.to_elements(None).is_ok() && !format!("{grammar:?}").is_empty()
            );
            let blob = compile(&grammar, Limits::in_force(), true).unwrap().to_bytes().unwrap();
            let loaded = Limits::DEFAULT.apply(|| CompiledGrammar::from_bytes(&blob, &vocabulary(&[]))).unwrap();
            let mut matcher = loaded.matcher();
            assert!(!allowed(&mut matcher).is_empty() && Limits::DEFAULT.apply(|| matcher.expected().is_ok()));
        }
    };
    let limits = Limits { max_nesting: 10 * DEPTH, ..Limits::DEFAULT };
    std::thread::Builder::new().stack_size(256 << 10).spawn(move || limits.apply(job)).unwrap().join().unwrap();
}

#[test]
fn large_counts_and_doubling_rules_are_not_unrolled() {
    for grammar in [gbnf(r#"root ::= "a"{900000000,}"#), doubling(r#""a""#)] {
        let mut matcher = compile(&grammar, LOW, true).unwrap().matcher();
        assert_eq!((matcher.accept_bytes(&[b'a'; 1000]), allowed(&mut matcher)), (Ok(true), vec![b'a'.into()]));
    }
}

#[test]
fn many_trigger_words_take_linear_work() {
    let words = Vec::from_iter((0..1000).map(|index| format!("<call {index}>")));
    let grammar = gbnf(r#"root ::= "<call " [0-9]+ ">!""#).lazy(&Triggers { words, ..Triggers::default() }).unwrap();
    let limits = Limits { max_work: 10_000_000, precompute_work: 0, ..LOW };
    let mut matcher = compile(&grammar, limits, true).unwrap().matcher();
    assert_eq!(matcher.accept_bytes(b"<call 1000> <call 999>"), Ok(true));
    assert_eq!(allowed(&mut matcher), [u32::from(b'!')]);
}

#[test]
fn a_costly_sample_is_refused() {
    let mut sampler =
        premask::diagnostics::Sampler::new(&gbnf("root ::= [a-z]{1000000}"), &vocabulary(&[]), 0).unwrap();
    assert_refused(LOW.apply(|| sampler.tokens()), "max_work");
}

#[test]
fn a_costly_source_is_refused() {
    let patterns = Vec::from_iter((0..30).map(|index| format!(r#"{{"pattern": "{index}.*x{index}"}}"#))).join(",");
    assert_refused(LOW.apply(|| schema(&format!(r#"{{"type": "string", "allOf": [{patterns}]}}"#))), "max_work");
    assert_refused(LOW.apply(|| Grammar::from_regex("(?=.*b)[ab]{900000000,}")), "max_work");
    let triggers = Triggers { words: vec!["a".repeat(100_000)], ..Triggers::default() };
    assert_refused(LOW.apply(|| doubling("[a]").lazy(&triggers)), "max_work");
}

#[test]
fn a_costly_automaton_is_refused() {
    let optional: String = (0..2000).map(|index| format!(r#""k{index}"? "#)).collect();
    for grammar in [doubling(r#""a"?"#), doubling(r#""""#), gbnf(&format!("root ::= {optional}"))] {
        assert_refused(compile(&grammar, LOW, true), "max_work");
    }
}

#[test]
#[cfg(feature = "builtin")]
fn a_compile_keeps_no_more_walks_than_the_caches_may_hold() {
    // Each loop can end anywhere in any word, so the result of each walk takes megabytes.
    let rules: String = (0..12)
        .map(|level| format!("r{level} ::= [^!]{{3,{}}} [a-z]{{2,30}} [!] r{}?\n", level + 9, level + 1))
        .collect();
    let grammar = gbnf(&format!("root ::= r0\n{rules}r12 ::= [a-z]{{2,30}}"));
    let vocabulary = premask::Vocabulary::load("o200k_base", None).unwrap();
    let options = CompileOptions { threads: Some(1), ..CompileOptions::default() };
    let peak = allocation_counter::measure(|| drop(premask::compile(&grammar, &vocabulary, &options).unwrap()));
    assert!(peak.bytes_max < 250 << 20, "{} bytes", peak.bytes_max);
}

#[test]
fn a_lazy_grammar_is_held_to_the_same_limits() {
    let text: String = (0..500).map(|number| number.to_string()).collect();
    let grammar = gbnf(&format!(r#"root ::= "{text}""#));
    for (limits, name) in [
        (Limits { max_states: 100, ..LOW }, "max_states"),
        (Limits { max_work: 20_000, ..LOW }, "max_work"),
        (Limits { max_table_bytes: 10_000, ..LOW }, "max_table_bytes"),
    ] {
        assert_refused(compile(&grammar, limits, true), name);
        let mut matcher = compile(&grammar, limits, false).unwrap().matcher();
        let mut step = |byte: u8| {
            matcher.fill_bitmask(&mut [0; 9])?;
            assert!(matcher.accept_token(byte.into())?, "a limit must not look like a refused token");
            Ok::<_, MatchError>(())
        };
        assert_refused(text.bytes().try_for_each(&mut step), name);
    }
}

#[test]
fn ambiguity_is_an_error_that_changes_nothing() {
    for text in [
        r#"root ::= ("a" | "aaa"){10000}"#,
        r#"root ::= root root root | root root | "a""#,
        r#"root ::= "a" root "a" | "b" root "b" | [ab]?"#,
        r#"root ::= "a" root "b" | "a" root "c" | "a" root | """#,
    ] {
        let mut matcher = compile(&gbnf(text), LOW, true).unwrap().matcher();
        assert_eq!(matcher.accept_bytes(&[b'a'; 10_000]), Err(MatchError::TooAmbiguous { limit: 1000 }), "{text}");
        assert_eq!(matcher.history().len(), 0);
        matcher.reset();
        assert_eq!(matcher.accept_bytes(b"aaaaaa"), Ok(true));
    }
}

#[test]
fn ambiguity_that_only_a_mask_meets_is_an_error_too() {
    let grammar = gbnf(r#"root ::= "a" root "b" | "a" root "c" | "a" root | """#);
    let options = CompileOptions { limits: LOW, ..CompileOptions::default() };
    let mut matcher = premask::compile(&grammar, &vocabulary(&["bb", "bbb"]), &options).unwrap().matcher();
    assert_eq!(matcher.accept_bytes(&[b'a'; 300]), Ok(true));
    assert_eq!(matcher.fill_bitmask(&mut [0; 9]), Err(MatchError::TooAmbiguous { limit: 1000 }));
}

#[test]
fn steady_ambiguity_may_go_on_for_ever() {
    let mut matcher = compile(&gbnf("root ::= (w | w w)*\nw ::= [a-z]+ [ ]?"), LOW, true).unwrap().matcher();
    assert!("some words ".repeat(10_000).bytes().all(|byte| matcher.accept_token(byte.into()) == Ok(true)));
}

#[test]
fn another_thread_cancels_a_compile() {
    let (is_cancelled, (begun, has_begun), (answered, is_answered)) = (&AtomicBool::new(false), channel(), channel());
    let result = std::thread::scope(|scope| {
        scope.spawn(move || {
            has_begun.recv().unwrap();
            is_cancelled.store(true, Ordering::Relaxed);
            answered.send(()).unwrap();
        });
        let grammar = Grammar::builtin("json").unwrap();
        premask::compile_with_progress(&grammar, &vocabulary(&[]), &CompileOptions::default(), |_| {
            begun.send(()).unwrap();
            is_answered.recv().unwrap();
            if is_cancelled.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    });
    assert!(matches!(result, Err(Error::Cancelled)));
}
