//! Under a token budget, every walk through the masks must stop in time on a member of the language.

use std::sync::Arc;

use mask_cache::{CompileOptions, MatchError, Matcher, ReferenceMatcher, Vocabulary};
use rand::prelude::*;

use crate::compare::{allowed, canary, compile, is_too_ambiguous, reload};
use crate::random::{self, ASCII, Grammars, MIXED};

/// Returns whether the grammar has a way out.
fn check(seed: u64, alphabet: &[char], [with_tokens, with_memory]: [bool; 2], vocabulary_size: usize) -> bool {
    let rng = &mut SmallRng::seed_from_u64(seed);
    let grammar = Arc::new(Grammars { rng, alphabet, with_tokens, with_memory }.grammar());
    let vocabulary = random::vocabulary(rng, alphabet, vocabulary_size);
    let Ok(mut reference) = ReferenceMatcher::new(&grammar, &vocabulary) else { return true };
    let canary = canary(&grammar, &vocabulary, 8);
    if is_too_ambiguous(&canary, &[]) {
        return true;
    }
    let stop_ids = if rng.random_bool(0.8) { vec![0] } else { vec![0, 1, rng.random_range(2..20)] };
    reference.set_stop_tokens(&stop_ids).unwrap();
    let tuning = random::tuning(rng);
    let compiled = compile(
        &grammar,
        &vocabulary,
        CompileOptions { tuning, precompute: rng.random(), ..CompileOptions::default() },
    );
    let compiled = if rng.random() { reload(&compiled) } else { compiled };

    let mut matcher = Matcher::new(&compiled, Some(&stop_ids)).unwrap();
    let Ok(needed) = matcher.min_tokens() else {
        assert!(!has_every_byte(&vocabulary) || with_tokens || stop_ids.len() > 1, "seed {seed} has no way out");
        return false;
    };
    assert_eq!(
        matcher.set_max_tokens(Some(needed - 1)),
        Err(MatchError::BudgetTooSmall { max_tokens: needed - 1, needed })
    );
    let description = random::describe(&grammar);
    for spare in [0, 1, 3, 9] {
        matcher.reset();
        matcher.set_max_tokens(Some(needed + spare)).unwrap();
        let (mut free, mut path) = (Matcher::new(&compiled, Some(&stop_ids)).unwrap(), Vec::new());
        let mut narrowed = Vec::new();
        while !matcher.is_terminated() {
            if is_too_ambiguous(&canary, &path) {
                return true;
            }
            let context = format!("seed {seed}, {spare} spare, after {path:?}:\n{description}");
            let tokens = allowed(&vocabulary, |mask| matcher.fill_bitmask(mask));
            let ordinary = allowed(&vocabulary, |mask| free.fill_bitmask(mask));
            narrowed.push(tokens != ordinary);
            assert_eq!(matcher.was_cut_short(), narrowed.contains(&true), "{context}");
            for token in 0..vocabulary.size() as u32 {
                assert_eq!(matcher.allows(token), Ok(tokens.contains(&token)), "token {token}, {context}");
            }
            let going_on: Vec<_> = tokens.iter().filter(|token| !stop_ids.contains(token)).copied().collect();
            let token = *going_on.choose(rng).or(tokens.first()).unwrap_or_else(|| panic!("no token, {context}"));
            assert!(matcher.accept_token(token) == Ok(true) && free.accept_token(token) == Ok(true), "{context}");
            path.push(token);
            if rng.random_bool(0.03) {
                let kept = rng.random_range(0..path.len());
                matcher = matcher.fork();
                [&mut matcher, &mut free].into_iter().for_each(|matcher| matcher.rollback(path.len() - kept).unwrap());
                path.truncate(kept);
                narrowed.truncate(kept);
            }
        }
        let mut reference = reference.clone();
        assert!(path.len() <= needed + spare, "seed {seed}");
        assert!(path.iter().all(|&token| reference.accept_token(token)) && reference.is_terminated(), "seed {seed}");
    }
    true
}

/// Whether each byte that a token holds is a token too.
fn has_every_byte(vocabulary: &Vocabulary) -> bool {
    vocabulary.text_tokens().flat_map(|token| token.1).all(|&byte| vocabulary.token_id(&[byte]).is_some())
}

fn check_many(seeds: std::ops::Range<u64>, alphabet: &[char], features: [bool; 2], vocabulary_size: usize) {
    let finished = seeds.clone().filter(|&seed| check(seed, alphabet, features, vocabulary_size)).count();
    assert!(finished * 10 > seeds.count() * 8, "only {finished} grammars have a way out");
}

#[test]
fn random_grammars() {
    check_many(0..300, ASCII, [false, false], 40);
    check_many(100_000..100_060, MIXED, [false, false], 300);
}

#[test]
fn random_grammars_with_token_terminals() {
    check_many(200_000..200_200, MIXED, [true, false], 60);
}

#[test]
fn random_grammars_with_sets_keys_and_limited_texts() {
    check_many(300_000..300_300, ASCII, [false, true], 40);
    check_many(400_000..400_200, MIXED, [true, true], 60);
}
