//! Compares whole masks with the reference machine along random walks: precomputed, lazy, partial and reloaded.

use std::ops::ControlFlow;
use std::sync::Arc;

use gbnf_frontend::{Expr, Grammar};
use mask_cache::{
    Blob, CompileOptions, CompiledGrammar, Limits, MatchError, Matcher, ReferenceMatcher, TokenId, Vocabulary,
};
use rand::prelude::*;

use crate::random;

pub fn compile(grammar: &Arc<Grammar>, vocabulary: &Vocabulary, options: CompileOptions) -> CompiledGrammar {
    CompiledGrammar::new(grammar, vocabulary, &options, &mut |_| ControlFlow::Continue(())).unwrap()
}

pub fn reload(compiled: &CompiledGrammar) -> CompiledGrammar {
    let bytes = compiled.to_bytes(b"").unwrap();
    let loaded = Blob::open(&bytes).unwrap().load(compiled.vocabulary()).unwrap().unwrap();
    assert_eq!(loaded.to_bytes(b"").unwrap(), bytes);
    loaded
}

/// The allowed tokens. They are none exactly when the matcher reports an empty mask.
pub fn allowed(vocabulary: &Vocabulary, fill: impl FnOnce(&mut [u32]) -> Result<(), MatchError>) -> Vec<TokenId> {
    let mut mask = vec![u32::MAX; vocabulary.mask_words() + 1];
    let filled = fill(&mut mask);
    let tokens: Vec<_> =
        (0..mask.len() as u32 * 32).filter(|token| mask[*token as usize / 32] >> (token % 32) & 1 == 1).collect();
    assert_eq!(filled, if tokens.is_empty() { Err(MatchError::EmptyMask) } else { Ok(()) });
    tokens
}

/// Whether the output can be read in so many ways, after `path` and one more token, that checking it would take long.
pub fn is_too_ambiguous(canary: &CompiledGrammar, path: &[TokenId]) -> bool {
    let mut matcher = Matcher::new(canary, Some(&[])).unwrap();
    matcher.accept_tokens(path).is_err()
        || (0..canary.vocabulary().size() as u32).any(|token| matcher.allows(token).is_err())
}

/// The grammar with a low limit on its readings.
pub fn canary(grammar: &Arc<Grammar>, vocabulary: &Vocabulary, max_configs: usize) -> CompiledGrammar {
    let limits = Limits { max_configs, ..Limits::default() };
    compile(grammar, vocabulary, CompileOptions { precompute: false, limits, ..CompileOptions::default() })
}

/// Panics unless every mode agrees with the reference machine along one random walk of `steps` steps.
pub fn check(grammar: Grammar, vocabulary: &Vocabulary, rng: &mut SmallRng, steps: usize, label: &str) {
    let grammar = Arc::new(grammar);
    let tuning = random::tuning(rng);
    // Some of these grammars are far more ambiguous than any real one.
    let limits = Limits { max_configs: 100 * Limits::DEFAULT.max_configs, ..Limits::DEFAULT };
    let eager = CompileOptions { tuning, limits, ..CompileOptions::default() };
    let stop_ids = if rng.random_bool(0.8) { vec![0] } else { vec![0, 1, rng.random_range(2..20)] };
    let mut reference = match ReferenceMatcher::new(&grammar, vocabulary) {
        Ok(reference) => reference,
        Err(_) => {
            let mut machine =
                pda_core::reference::Machine::new(&mask_cache::bind(&grammar, vocabulary).unwrap().grammar);
            machine.for_each_allowed(&vocabulary.text_tokens().collect::<Vec<_>>(), &mut |_| {
                panic!("{label}: the language has a member")
            });
            return assert!(!machine.is_accepting(), "{label}");
        }
    };
    reference.set_stop_tokens(&stop_ids).unwrap();
    // An ambiguous set has a reading for each of its subsets.
    let canary =
        grammar.exprs().any(|(_, expr)| matches!(expr, Expr::Set(_))).then(|| canary(&grammar, vocabulary, 16));
    let is_too_ambiguous = |path: &[TokenId]| canary.as_ref().is_some_and(|canary| is_too_ambiguous(canary, path));
    if is_too_ambiguous(&[]) {
        return;
    }
    let precomputed = compile(&grammar, vocabulary, eager);
    let lazy = compile(&grammar, vocabulary, CompileOptions { precompute: false, ..eager });
    let limits = Limits { precompute_work: rng.random_range(0..4000), ..limits };
    let partial = reload(&compile(&grammar, vocabulary, CompileOptions { limits, ..eager }));
    assert!(precomputed.stats().complete, "{label}");
    let modes =
        [("precomputed", &precomputed), ("lazy", &lazy), ("reloaded", &reload(&precomputed)), ("partial", &partial)];
    let mut matchers = modes.map(|(mode, compiled)| (mode, Matcher::new(compiled, Some(&stop_ids)).unwrap()));

    let spell = |token: &TokenId| vocabulary.token_bytes(*token).unwrap_or_default().escape_ascii().to_string();
    let (mut references, mut path) = (vec![reference], Vec::new());
    for step in 0..steps {
        if is_too_ambiguous(&path) {
            break;
        }
        let mut reference = references.last().unwrap().clone();
        let expected = allowed(vocabulary, |mask| reference.fill_bitmask(mask));
        for (mode, matcher) in &mut matchers {
            let context = || {
                let path: Vec<_> = path.iter().map(spell).collect();
                format!("{label}, {mode}, {tuning:?}, after {path:?}:\n{}", random::describe(&grammar))
            };
            let found = allowed(vocabulary, |mask| matcher.fill_bitmask(mask));
            let wrong = found
                .iter()
                .chain(&expected)
                .find(|token| found.binary_search(token).is_ok() != expected.binary_search(token).is_ok());
            assert_eq!(wrong.map(|token| (spell(token), found.contains(token))), None, "{}", context());
            assert_eq!(matcher.is_accepting(), reference.is_accepting(), "{}", context());
            let probes = (0..8).map(|_| rng.random_range(0..vocabulary.size() as u32 + 2));
            for token in probes.chain(stop_ids.iter().copied()) {
                assert_eq!(matcher.allows(token), Ok(expected.contains(&token)), "token {token}: {}", context());
                assert!(expected.contains(&token) || matcher.accept_token(token) == Ok(false));
            }
        }
        if step == steps / 2 {
            lazy.precompute(&mut |_| ControlFlow::Continue(())).unwrap();
        }
        match expected.choose(rng).filter(|_| !reference.is_terminated() && rng.random_bool(0.93)) {
            Some(&token) => {
                assert!(reference.accept_token(token));
                matchers.iter_mut().for_each(|(_, matcher)| assert_eq!(matcher.accept_token(token), Ok(true)));
                references.push(reference);
                path.push(token);
            }
            None => {
                let kept = rng.random_range(0..=path.len());
                for (_, matcher) in &mut matchers {
                    *matcher = matcher.fork();
                    matcher.rollback(path.len() - kept).unwrap();
                }
                references.truncate(kept + 1);
                path.truncate(kept);
            }
        }
    }
    assert!(lazy.to_bytes(b"") == precomputed.to_bytes(b""), "{label}: the blobs differ");
}
