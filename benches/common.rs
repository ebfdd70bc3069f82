//! What the benchmarks share.

use std::sync::LazyLock;
use std::time::Duration;

use criterion::Criterion;
use premask::{CompileOptions, CompiledGrammar, Grammar, Vocabulary};

pub static VOCABULARY: LazyLock<Vocabulary> =
    LazyLock::new(|| Vocabulary::load(Vocabulary::DEFAULT_SOURCE, None).unwrap());

pub fn compile_builtin(name: &str) -> CompiledGrammar {
    premask::compile(&Grammar::builtin(name).unwrap(), &VOCABULARY, &CompileOptions::default()).unwrap()
}

pub fn brief() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(600))
}
