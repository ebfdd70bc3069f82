//! What the fuzz targets share: a small vocabulary, low limits, and the checks that every grammar must pass.

pub mod json;

use std::sync::LazyLock;

use premask::diagnostics::{Sampler, verify};
use premask::{CompileOptions, CompiledGrammar, Grammar, Kind, Limits, ReadOptions, Vocabulary};

/// Low enough that any input is quick, so that a slow one shows work which no limit counts.
pub const LIMITS: Limits =
    Limits { max_work: 1_000_000, max_states: 3000, precompute_work: 300_000, max_configs: 100, ..Limits::DEFAULT };

/// Every byte, three special tokens, and tokens that cross the parts of a grammar.
pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let longer =
        ["</s>", "<think>", "</think>", "", "ab", "')", "')]", "abcd", "\":", "\",\"", "\"}", "10", "  ", "é", "></"];
    let tokens = (0..=255).map(|byte| vec![byte]).chain(longer.map(Vec::from));
    Vocabulary::new(tokens, &[256], &[256, 257, 258]).expect("it is a vocabulary")
});

/// The value, or nothing once the error has been shown.
pub fn shown<T>(result: premask::Result<T>) -> Option<T> {
    result.inspect_err(|error| assert!(!error.to_string().is_empty())).ok()
}

/// Reads `text` as a grammar of this kind, and [checks](check) it.
pub fn check_text(kind: Kind, text: &str) {
    let options = ReadOptions { kind: Some(kind), ..ReadOptions::default() };
    LIMITS.apply(|| shown(Grammar::from_text(text, &options)).and_then(|grammar| check(&grammar, |_| {})));
}

/// Checks that the export reads back, that the blob loads, and that the masks are the reference machine's.
///
/// `judge` gets a few members of the language. The result is `None` if an error ended the checks early.
pub fn check(grammar: &Grammar, judge: impl Fn(&[u8])) -> Option<()> {
    const LONGEST_SAMPLE: usize = 200;
    if let Some(gbnf) = shown(grammar.to_gbnf()) {
        Limits::DEFAULT.apply(|| Grammar::from_gbnf(&gbnf, "root")).expect("an export reads back");
    }
    let options = CompileOptions { threads: Some(1), limits: LIMITS, ..CompileOptions::default() };
    let blob = shown(premask::compile(grammar, &VOCABULARY, &options))?.to_bytes().expect("it is compiled");
    let compiled = CompiledGrammar::from_bytes(&blob, &VOCABULARY).expect("a fresh blob loads");
    let [mut sampler, mut twin] =
        [shown(Sampler::new(grammar, &VOCABULARY, 0))?, shown(Sampler::new(grammar, &VOCABULARY, 0))?];
    for _ in 0..3 {
        let tokens = shown(sampler.tokens()).filter(|tokens| tokens.len() <= LONGEST_SAMPLE)?;
        let mut matcher = compiled.matcher_with_stop_tokens(&[]).expect("no id is out of range");
        assert!(matcher.accept_tokens(&tokens).ok()?, "the sample {tokens:?} is refused");
        // The tokens stop short where the grammar has named the only one that could write some text.
        let text = shown(twin.text())?;
        if tokens.iter().flat_map(|&token| VOCABULARY.token_bytes(token)).flatten().eq(&text) {
            assert!(matcher.is_accepting(), "the sample {tokens:?} is not whole");
            judge(&text);
        }
    }
    assert_eq!(shown(verify(&compiled, 6, 0))?.difference, None);
    Some(())
}
