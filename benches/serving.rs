//! The other calls of a decoding loop: testing one token, and applying a mask to logits.

mod common;

use std::hint::black_box;

use common::{VOCABULARY, brief, compile_builtin};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use premask::{Logit, Matcher, allocate_bitmask, apply_bitmask};

/// A name for the kind of mask, a grammar, and an output after which it has such a mask.
const PLACES: &[(&str, &str, &str)] =
    &[("dense", "json", r#"{"a": "b"#), ("sparse", "json", "[1"), ("mixed", "arithmetic", "x")];

fn matcher_after(name: &str, text: &str) -> Matcher {
    let mut matcher = compile_builtin(name).matcher();
    assert!(matcher.accept_bytes(text.as_bytes()).unwrap());
    matcher
}

fn allows(criterion: &mut Criterion) {
    let tokens: Vec<_> = (0..50_000).step_by(50).collect();
    let mut group = criterion.benchmark_group("allows");
    group.throughput(Throughput::Elements(tokens.len() as u64));
    for &(kind, name, text) in PLACES {
        let mut matcher = matcher_after(name, text);
        group.bench_function(kind, |bencher| {
            bencher.iter(|| tokens.iter().filter(|&&token| matcher.allows(token).unwrap()).count())
        });
    }
}

fn apply(criterion: &mut Criterion) {
    fn time<T: Logit + Default>(criterion: &mut Criterion, id: BenchmarkId, mask: &[u32], blocked: T) {
        let mut logits = vec![T::default(); VOCABULARY.size()];
        criterion
            .benchmark_group("apply")
            .bench_function(id, |bencher| bencher.iter(|| apply_bitmask(black_box(&mut logits), mask, blocked)));
    }
    for &(kind, name, text) in PLACES {
        let mut mask = allocate_bitmask(1, VOCABULARY.size());
        matcher_after(name, text).fill_bitmask(&mut mask).unwrap();
        time(criterion, BenchmarkId::new("32-bit", kind), &mask, f32::NEG_INFINITY);
        time(criterion, BenchmarkId::new("16-bit", kind), &mask, 0xFC00u16);
    }
}

criterion_group!(name = benches; config = brief(); targets = allows, apply);
criterion_main!(benches);
