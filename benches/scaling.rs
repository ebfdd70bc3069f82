//! Shows that a step costs the same deep in a nesting as near its top, and late in an output as early.

mod common;

use common::{VOCABULARY, brief, compile_builtin};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use premask::{Matcher, allocate_bitmask};

/// A grammar, how its output begins, one level of nesting, and some text to time inside it.
const NESTED: &[(&str, &str, &str, &str)] = &[
    ("json", "", r#"{"a":["#, r#"1, "text"], "b": {}}]"#),
    ("json_arr", "[\n", "[", r#"1, "text"], {}]"#),
    ("arithmetic", "", "(", "x + 12) * y)"),
    ("c", "int f() {", "if (x) {", " y = g(x + 1); } }"),
    ("c", "int f() { x = ", "g(", "a + 1) * b)"),
];

/// A grammar, how its output begins, and a text that can then be repeated.
const REPEATED: &[(&str, &str, &str)] = &[
    ("json", "[", r#"{"name": "Ada", "born": 1815}, "#),
    ("json_arr", "[\n", "{\"name\": \"Ada\", \"born\": 1815},\n"),
    ("arithmetic", "", "2 * (x + 1) = 10\n"),
    ("c", "", "int f(int x) { return x + 1; }\n"),
    ("chess", "1. e4 e5\n", "2. Nf3 Nc6\n"),
    ("japanese", "", "今日はいい天気ですね。"),
    ("list", "", "- one more thing\n"),
];

fn time(criterion: &mut Criterion, group: &str, id: BenchmarkId, mut matcher: Matcher, text: &str) {
    let (tokens, mut mask) =
        (VOCABULARY.split_greedily(text.as_bytes()).unwrap(), allocate_bitmask(1, VOCABULARY.size()));
    criterion.benchmark_group(group).throughput(Throughput::Elements(tokens.len() as u64)).bench_function(
        id,
        |bencher| {
            bencher.iter(|| {
                for &token in &tokens {
                    matcher.fill_bitmask(&mut mask).unwrap();
                    assert!(matcher.accept_token(token).unwrap());
                }
                matcher.rollback(tokens.len()).unwrap();
            });
        },
    );
}

fn depth(criterion: &mut Criterion) {
    for &(name, start, level, inside) in NESTED {
        for depth in [10, 10_000] {
            let mut matcher = compile_builtin(name).matcher();
            assert!(matcher.accept_bytes((start.to_string() + &level.repeat(depth)).as_bytes()).unwrap());
            time(criterion, "depth", BenchmarkId::new(format!("{name} {level}"), depth), matcher, inside);
        }
    }
}

fn length(criterion: &mut Criterion) {
    for &(name, start, text) in REPEATED {
        for length in [100, 100_000] {
            let (mut matcher, tokens) =
                (compile_builtin(name).matcher(), VOCABULARY.split_greedily(text.as_bytes()).unwrap());
            assert!(matcher.accept_bytes(start.as_bytes()).unwrap());
            assert!(matcher.accept_tokens(&tokens.repeat(length / tokens.len())).unwrap());
            time(criterion, "length", BenchmarkId::new(name, length), matcher, text);
        }
    }
}

criterion_group!(name = benches; config = brief(); targets = depth, length);
criterion_main!(benches);
