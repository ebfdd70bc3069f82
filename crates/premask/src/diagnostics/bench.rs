//! Times compiling, loading and stepping one grammar, beside the reference machine.
//!
//! A step is one mask written and one token accepted. The steps follow random members of the language.

use std::time::Instant;

use serde::Serialize;

use super::Sampler;
use crate::{
    CompileOptions, CompiledGrammar, Grammar, MatchError, ReferenceMatcher, Result, TokenId, Vocabulary,
    allocate_bitmask, compile,
};

/// Compiling and loading are timed this often, and the median counts.
const RUNS: usize = 3;

/// The result of [`bench()`].
#[derive(Clone, Debug, Serialize)]
pub struct Measurements {
    /// The time to precompute every mask, with the vocabulary's trie built and its cache emptied.
    pub compile_ms: f64,
    /// The size of the blob.
    pub blob_bytes: usize,
    /// The time to load the blob from memory.
    pub load_ms: f64,
    /// The steps of the loaded grammar.
    pub step: Latency,
    /// The first of the same steps, on the reference machine.
    pub reference_step: Latency,
}

/// How long some steps took.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Latency {
    /// How many there were.
    pub steps: usize,
    /// The median.
    pub p50_us: f64,
    /// The 99th percentile.
    pub p99_us: f64,
    /// The slowest.
    pub max_us: f64,
}

/// Measures `grammar`, with `steps` steps on the fast path and `reference_steps` on the reference machine.
pub fn bench(
    grammar: &Grammar,
    vocabulary: &Vocabulary,
    options: &CompileOptions,
    steps: usize,
    reference_steps: usize,
) -> Result<Measurements> {
    let (mut sampler, mut walks, mut planned) = (Sampler::new(grammar, vocabulary, 0)?, Vec::new(), 0);
    while planned < steps.max(reference_steps) {
        let walk = sampler.tokens()?;
        planned += walk.len() + 1;
        walks.push(walk);
    }
    let (compile_ms, compiled) = median_ms(|| {
        vocabulary.clear_cache();
        compile(grammar, vocabulary, options)
    })?;
    let blob = compiled.to_bytes()?;
    let (load_ms, loaded) = median_ms(|| CompiledGrammar::from_bytes(&blob, vocabulary))?;

    let mut mask = allocate_bitmask(1, vocabulary.size());
    let step = time_steps(&walks, steps, &loaded.matcher(), |matcher, token| {
        matcher.fill_bitmask(&mut mask)?;
        token.map_or(Ok(false), |token| matcher.accept_token(token))
    })?;
    let reference_step =
        time_steps(&walks, reference_steps, &ReferenceMatcher::new(grammar, vocabulary)?, |matcher, token| {
            matcher.fill_bitmask(&mut mask)?;
            Ok(token.is_some_and(|token| matcher.accept_token(token)))
        })?;
    Ok(Measurements { compile_ms, blob_bytes: blob.len(), load_ms, step, reference_step })
}

fn median_ms<T>(run: impl Fn() -> Result<T>) -> Result<(f64, T)> {
    let timed = |_| {
        let start = Instant::now();
        run().map(|value| (start.elapsed().as_secs_f64() * 1e3, value))
    };
    let mut runs = (0..RUNS).map(timed).collect::<Result<Vec<_>>>()?;
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(runs.swap_remove(RUNS / 2))
}

/// Times `step` on each token of `walks` and at the end of each, until it has run `count` times.
fn time_steps<M: Clone>(
    walks: &[Vec<TokenId>],
    count: usize,
    fresh: &M,
    mut step: impl FnMut(&mut M, Option<TokenId>) -> Result<bool, MatchError>,
) -> Result<Latency> {
    let mut times = Vec::with_capacity(count);
    for walk in walks {
        let mut matcher = fresh.clone();
        for token in walk.iter().copied().map(Some).chain([None]).take(count.max(1) - times.len()) {
            let start = Instant::now();
            let goes_on = step(&mut matcher, token);
            times.push(start.elapsed().as_secs_f64() * 1e6);
            // Without end tokens, the mask after a whole output is empty.
            if goes_on == Err(MatchError::EmptyMask) || !goes_on? {
                break;
            }
        }
    }
    times.sort_by(f64::total_cmp);
    let percentile =
        |percent: usize| times.get((times.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or(0.0);
    Ok(Latency { steps: times.len(), p50_us: percentile(50), p99_us: percentile(99), max_us: percentile(100) })
}
