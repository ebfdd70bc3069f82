use std::sync::Barrier;

use premask::serving::{Cache, CacheOptions, Reader, Request};
use premask::{ErrorKind, Grammar, Limits, SchemaOptions, Whitespace};

use crate::{logged_cache, matches, vocabulary};

const SCHEMA: &str =
    r#"{"properties":{"é":{"type":"integer"},"b":{"enum":[1.5]}},"required":["é","b"],"type":"object"}"#;

fn cache(options: CacheOptions) -> Cache {
    Cache::new(&vocabulary(&[]), options).unwrap()
}

#[test]
fn each_request_goes_to_its_front_end() {
    let cache = cache(CacheOptions::default());
    for (request, member, other) in [
        (Request::Json(r#"{"type": "integer"}"#), "12", "1.5"),
        (Request::JsonObject, r#"{"a": [1]}"#, "[1]"),
        (Request::Regex("a+"), "aa", "a+"),
        (Request::Choice(r#"["a+", "\"\n"]"#), "\"\n", "aa"),
        (Request::Grammar("\u{FEFF}# start: x\r\n  root ::= \"a:\"+"), "a:a:", "a"),
        (Request::Grammar("// root ::= x\nstart: \"::=\"\n  | /::=a/"), "::=a", "a"),
        (Request::StructuralTag(r#"{"type":"structural_tag","format":{"type":"const_string","value":"a"}}"#), "a", "b"),
    ] {
        let compiled = cache.get(request).unwrap_or_else(|error| panic!("{request:?}: {error}"));
        assert!(matches(&compiled, member) && !matches(&compiled, other), "{request:?}");
    }
}

#[test]
fn a_bad_request_is_an_error_each_time() {
    let (cache, reader) = (cache(CacheOptions::default()), Reader::default());
    for request in [Request::Json("{"), Request::Regex("("), Request::Choice("[1]"), Request::Grammar("root ::= x")] {
        for _ in 0..2 {
            assert_eq!(cache.get(request).unwrap_err().to_string(), reader.check(request).unwrap_err().to_string());
        }
    }
    assert_eq!(cache.stats().grammars, 0);
}

#[test]
fn layout_shares_an_entry_and_the_order_of_properties_does_not() {
    let (cache, log) = logged_cache(&vocabulary(&[]), CacheOptions::default());
    let pretty = serde_json::to_string_pretty(&serde_json::from_str::<serde_json::Value>(SCHEMA).unwrap()).unwrap();
    let (escaped, titled) = (SCHEMA.replace('é', r"\u00e9"), SCHEMA.replacen('{', r#"{"title": "T", "#, 1));
    for text in [SCHEMA, SCHEMA, &pretty, &escaped, &titled] {
        assert!(matches(&cache.get(Request::Json(text)).unwrap(), r#"{"é":1,"b":1.5}"#));
    }
    cache.compile(&Grammar::from_json_schema(SCHEMA, &SchemaOptions::default()).unwrap()).unwrap();
    assert_eq!((cache.stats().compiles, cache.stats().hits, log().matches("INFO cache miss").count()), (1, 5, 1));

    let swapped = r#"{"properties":{"b":{"enum":[1.5]},"é":{"type":"integer"}},"required":["é","b"],"type":"object"}"#;
    assert!(matches(&cache.get(Request::Json(swapped)).unwrap(), r#"{"b":1.5,"é":1}"#));
    let compact = SchemaOptions { whitespace: Whitespace::Compact, ..SchemaOptions::default() };
    let compiled = cache.compile(&Grammar::from_json_schema(SCHEMA, &compact).unwrap()).unwrap();
    assert!(!matches(&compiled, r#"{"é": 1,"b":1.5}"#));
    assert_eq!(cache.stats().compiles, 3);
}

#[test]
fn a_new_grammar_serves_before_it_is_precomputed() {
    let cache = cache(CacheOptions::default());
    cache.pause();
    let compiled = cache.get(Request::JsonObject).unwrap();
    assert!(matches(&compiled, "{}") && !compiled.stats().complete);
    assert_eq!(cache.stats().pending, 1);
    cache.resume();
    cache.wait();
    assert!(compiled.stats().complete);
    assert_eq!(cache.stats().pending, 0);
}

#[test]
fn an_interrupted_precompute_is_taken_up_again() {
    let cache = cache(CacheOptions { threads: 2, ..CacheOptions::default() });
    let grammars = Vec::from_iter(Grammar::builtin_names().map(|name| cache.compile(&Grammar::builtin(name).unwrap())));
    for _ in 0..20 {
        cache.pause();
        cache.resume();
        std::thread::yield_now();
    }
    cache.wait();
    assert!(grammars.into_iter().all(|compiled| compiled.unwrap().stats().complete));
}

#[test]
fn limits_hold_for_reading_and_for_matching() {
    let limits = Limits { max_source_bytes: 100, max_nesting: 3, max_configs: 0, ..Limits::DEFAULT };
    let (strict, usual) = (cache(CacheOptions { limits, ..CacheOptions::default() }), cache(CacheOptions::default()));
    let long = format!("[{}\"a\"]", " ".repeat(100));
    for (request, name) in
        [(Request::Choice(&long), "max_source_bytes"), (Request::Grammar(r#"root ::= ((((("a")))))"#), "max_nesting")]
    {
        for error in [strict.get(request).unwrap_err(), limits.apply(|| Reader::default().check(request)).unwrap_err()]
        {
            assert!(error.kind() == ErrorKind::Limit && error.to_string().contains(name), "{error}");
        }
        assert!(matches(&usual.get(request).unwrap(), "a"));
    }
    let nested = Request::Grammar(r#"root ::= "(" root* ")""#);
    assert!(strict.get(nested).unwrap().matcher().accept_bytes(b"(())").is_err());
    assert!(matches(&usual.get(nested).unwrap(), "(())"));
}

#[test]
fn the_queue_is_bounded_and_a_grammar_that_missed_it_gets_another_chance() {
    let cache = cache(CacheOptions::default());
    cache.pause();
    let get = |number: usize| cache.get(Request::Regex(&number.to_string())).unwrap();
    let grammars = Vec::from_iter((0..1100).map(get));
    assert_eq!(cache.stats().pending, 1024);
    cache.resume();
    cache.wait();
    assert!(grammars[1023].stats().complete && !grammars[1024].stats().complete);
    get(1024);
    cache.wait();
    assert!(grammars[1024].stats().complete);
}

#[test]
fn threads_that_ask_at_once_compile_once() {
    let (cache, barrier) = (&cache(CacheOptions::default()), &Barrier::new(8));
    std::thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || {
                for round in 0..20 {
                    let text = format!("{}{{\"maxLength\": {round}}}", " ".repeat(thread % 3));
                    barrier.wait();
                    cache.get(Request::Json(&text)).unwrap();
                }
            });
        }
    });
    assert_eq!((cache.stats().compiles, cache.stats().hits), (20, 140));
}

#[test]
fn the_cap_drops_the_least_recently_used() {
    let cache = cache(CacheOptions { max_bytes: 200_000, ..CacheOptions::default() });
    let first = cache.get(Request::Regex("first")).unwrap();
    for number in 0..100 {
        cache.get(Request::Regex("kept")).unwrap();
        cache.get(Request::Regex(&format!("[a-z]{number}"))).unwrap();
        assert!(cache.stats().bytes <= 200_000);
    }
    cache.get(Request::Regex(&"too large for the cap".repeat(10_000))).unwrap();
    assert!(cache.find(Request::Regex("kept")).is_some() && cache.find(Request::Regex("first")).is_none());
    assert_eq!(cache.stats().compiles, cache.stats().evictions + cache.stats().grammars as u64);
    assert!(matches(&first, "first"));
}

#[test]
fn memory_levels_off_over_changing_grammars() {
    // With no background threads, this thread makes every allocation.
    let cache = cache(CacheOptions { max_bytes: 1 << 20, threads: 0, ..CacheOptions::default() });
    let growth = |numbers: std::ops::Range<usize>| {
        let serve = |number| {
            let compiled = cache.get(Request::Json(&format!(r#"{{"items": {{"const": {number}}}}}"#))).unwrap();
            compiled.matcher().fill_bitmask(&mut [0; 9]).unwrap();
        };
        allocation_counter::measure(|| numbers.for_each(serve)).bytes_current
    };
    let (filling, full) = (growth(0..100), growth(100..600));
    // All that still grows is the record of texts, by about 150 bytes for each and up to its own cap.
    assert!(filling > 500_000 && full < 500 * 200, "{filling} bytes, and then {full} more");
}

#[test]
fn grammars_that_stay_lazy_are_held_to_the_cap() {
    const MAX_BYTES: usize = 4 << 20;
    let cache = cache(CacheOptions { max_bytes: MAX_BYTES, threads: 0, ..CacheOptions::default() });
    let serve = |number: usize| {
        let text = number.to_string().repeat(100);
        let mut matcher = cache.get(Request::Regex(&format!("[a-z]*{text}"))).unwrap().matcher();
        for byte in text.bytes() {
            matcher.fill_bitmask(&mut [0; 9]).unwrap();
            assert_eq!(matcher.accept_token(byte.into()), Ok(true));
        }
    };
    let kept = allocation_counter::measure(|| (100..300).for_each(serve)).bytes_current as usize;
    assert!(kept < MAX_BYTES * 3 / 2, "{kept} bytes");
}

#[test]
fn the_counted_bytes_are_near_the_allocated_ones() {
    let keys = Vec::from_iter((0..100).map(|key| format!(r#""key {key}": {{"type": "string", "maxLength": {key}}}"#)));
    let wide = format!(r#"{{"properties": {{{}}}}}"#, keys.join(","));
    let vocabulary = vocabulary(&["ab", "\":", "\","]);
    let c = Grammar::builtin_text("c").unwrap();
    for request in
        [Request::Regex("a"), Request::JsonObject, Request::Json(SCHEMA), Request::Json(&wide), Request::Grammar(c)]
    {
        let cache = Cache::new(&vocabulary, CacheOptions { threads: 0, ..CacheOptions::default() }).unwrap();
        cache.get(request).unwrap().precompute().unwrap();
        let counted = cache.get(request).map(|_| cache.stats().bytes as f64).unwrap();
        let freed = -allocation_counter::measure(|| cache.clear()).bytes_current as f64;
        assert!((0.5..2.0).contains(&(counted / freed)), "{counted} were counted and {freed} freed: {request:?}");
    }
}
