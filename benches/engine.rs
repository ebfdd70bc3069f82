//! Compile, load, mask and accept on each built-in grammar, beside the reference machine where it has the operation.

mod common;

use std::hint::black_box;

use common::{VOCABULARY, brief, compile_builtin};
use criterion::{BatchSize, BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use premask::diagnostics::Sampler;
use premask::{CompileOptions, CompiledGrammar, Grammar, ReferenceMatcher, TokenId, allocate_bitmask};

/// The first tokens of a long member of the language.
fn walk(grammar: &Grammar) -> Vec<TokenId> {
    let mut sampler = Sampler::new(grammar, &VOCABULARY, 0).unwrap();
    let mut tokens = (0..50).map(|_| sampler.tokens().unwrap()).max_by_key(Vec::len).unwrap();
    tokens.truncate(32);
    tokens
}

fn compile(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("compile");
    for name in Grammar::builtin_names() {
        let grammar = Grammar::builtin(name).unwrap();
        for (mode, precompute) in [("precomputed", true), ("lazy", false)] {
            let options = CompileOptions { precompute, ..CompileOptions::default() };
            group.bench_function(BenchmarkId::new(mode, name), |bencher| {
                let compile = |()| premask::compile(&grammar, &VOCABULARY, &options);
                bencher.iter_batched(|| VOCABULARY.clear_cache(), compile, BatchSize::PerIteration)
            });
        }
        group.bench_function(BenchmarkId::new("reference", name), |bencher| {
            bencher.iter(|| ReferenceMatcher::new(&grammar, &VOCABULARY))
        });
    }
}

fn load(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("load");
    for name in Grammar::builtin_names() {
        let blob = compile_builtin(name).to_bytes().unwrap();
        group.bench_function(name, |bencher| bencher.iter(|| CompiledGrammar::from_bytes(&blob, &VOCABULARY).unwrap()));
    }
}

/// Times the mask before each token of a walk, and the accepting of those tokens, for either machine.
macro_rules! bench_steps {
    ($criterion:expr, $machine:literal, $name:expr, $fresh:expr, $tokens:expr) => {{
        let (fresh, mut mask) = ($fresh, allocate_bitmask(1, VOCABULARY.size()));
        let mut matchers = vec![fresh.clone()];
        for &token in &$tokens[..$tokens.len() - 1] {
            let mut next = matchers.last().unwrap().clone();
            _ = next.accept_token(token);
            matchers.push(next);
        }
        let (id, steps) = (BenchmarkId::new($machine, $name), Throughput::Elements($tokens.len() as u64));
        $criterion.benchmark_group("mask").throughput(steps.clone()).bench_function(id.clone(), |bencher| {
            bencher
                .iter(|| matchers.iter_mut().for_each(|matcher| matcher.fill_bitmask(black_box(&mut mask)).unwrap()));
        });
        $criterion.benchmark_group("accept").throughput(steps).bench_function(id, |bencher| {
            bencher.iter_batched_ref(
                || fresh.clone(),
                |matcher| $tokens.iter().for_each(|&token| _ = black_box(matcher.accept_token(token))),
                BatchSize::SmallInput,
            );
        });
    }};
}

fn steps(criterion: &mut Criterion) {
    for name in Grammar::builtin_names() {
        let compiled = compile_builtin(name);
        let grammar = compiled.grammar().unwrap();
        let tokens = walk(grammar);
        bench_steps!(criterion, "premask", name, compiled.matcher(), tokens);
        bench_steps!(criterion, "reference", name, ReferenceMatcher::new(grammar, &VOCABULARY).unwrap(), tokens);
    }
}

criterion_group!(name = benches; config = brief(); targets = compile, load, steps);
criterion_main!(benches);
