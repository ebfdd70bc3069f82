use premask::serving::{Batch, Sequence, apply_bitmask_over_bans};
use premask::{CompileOptions, CompiledGrammar, Grammar, TokenId, Vocabulary, allowed_tokens};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::{EOS, vocabulary};

const A: TokenId = b'a' as TokenId;
const B: TokenId = b'b' as TokenId;

fn compile(gbnf: &str, vocabulary: &Vocabulary) -> CompiledGrammar {
    premask::compile(&Grammar::from_gbnf(gbnf, "root").unwrap(), vocabulary, &CompileOptions::default()).unwrap()
}

/// The tokens that are allowed, and whether filling the mask went well.
fn allowed(sequence: &mut Sequence) -> (Vec<TokenId>, bool) {
    let mut mask = [u32::MAX; 9];
    let is_ok = sequence.fill_bitmask(&mut mask).is_ok();
    (allowed_tokens(&mask), is_ok)
}

#[test]
fn tokens_after_a_stop_are_ignored() {
    let mut sequence = Sequence::new(&compile(r#"root ::= "a"+"#, &vocabulary(&[])), Some(&[B]), None).unwrap();
    assert_eq!((sequence.validate_tokens(&[A, B, B, A]), sequence.validate_tokens(&[B, A])), (2, 0));
    assert!(!sequence.accept_tokens(&[A, EOS]).unwrap());
    assert!(sequence.accept_tokens(&[A, B, 7]).unwrap() && sequence.accept_tokens(&[7]).unwrap());
    assert_eq!(sequence.validate_tokens(&[B]), 0);
    sequence.rollback(2).unwrap();
    assert_eq!(allowed(&mut sequence), (vec![A], true));
}

#[test]
fn a_dead_end_allows_only_a_stop_and_then_refuses_it() {
    let compiled = compile(r#"root ::= "a" "b" "c""#, &vocabulary(&[]));
    let mut sequence = Sequence::new(&compiled, Some(&[B]), None).unwrap();
    assert!(sequence.accept_tokens(&[A]).unwrap());
    assert_eq!(allowed(&mut sequence), (vec![B], false));
    assert!(!sequence.accept_tokens(&[B]).unwrap());
    sequence.rollback(1).unwrap();
    assert_eq!(allowed(&mut sequence), (vec![A], true));
}

#[test]
fn unseen_tokens_count_against_the_budget() {
    let compiled = compile(r#"root ::= "a"* "b""#, &vocabulary(&[]));
    assert!(Sequence::new(&compiled, None, Some(1)).is_err());
    let mut sequence = Sequence::new(&compiled, None, Some(10)).unwrap();
    for (unseen, expected, is_ok) in
        [(8, &[B][..], true), (9, &[EOS], false), (50, &[EOS], false), (8, &[B], true), (0, &[A, B], true)]
    {
        sequence.set_unseen_tokens(unseen);
        assert_eq!(allowed(&mut sequence), (expected.into(), is_ok), "{unseen}");
        assert_eq!(sequence.clone().accept_tokens(&[B, EOS]).ok(), is_ok.then_some(true));
    }
}

#[test]
fn a_batch_agrees_with_new_matchers_however_its_rows_move() {
    let vocabulary = vocabulary(&["()", "ab"]);
    let grammars = [r#"root ::= ("(" root ")" | "[" root "]")*"#, r#"root ::= ("ab" | "b"){2,30}"#];
    let grammars = grammars.map(|gbnf| compile(gbnf, &vocabulary));
    let starts = grammars.each_ref().map(|compiled| Sequence::new(compiled, None, None).unwrap());
    let expected = |row: usize, ids: &[i64]| {
        let mut matcher = grammars[row / 4].matcher();
        if !ids[2..].iter().all(|&id| matcher.accept_token(id as TokenId).unwrap()) {
            return vec![EOS];
        }
        let mut mask = [0; 9];
        matcher.fill_bitmask(&mut mask).unwrap();
        allowed_tokens(&mask)
    };
    for seed in 0..50 {
        let random = &mut SmallRng::seed_from_u64(seed);
        let mut rows = Vec::from_iter((0..8).map(|row| vec![-1, row / 4]));
        let mut batch = Batch::new(&starts, &Vec::from_iter(rows.iter().map(Vec::as_slice))).unwrap();
        for _ in 0..40 {
            let (slices, mut masks) = (Vec::from_iter(rows.iter().map(Vec::as_slice)), [[7; 9]; 8]);
            assert!(batch.is_continued_by(&slices));
            batch.fill_bitmasks(&slices, masks.iter_mut().map(|mask| &mut mask[..])).unwrap();
            (0..8).for_each(|row| assert_eq!(allowed_tokens(&masks[row]), expected(row, &rows[row]), "seed {seed}"));

            let length = if random.random_bool(0.15) { random.random_range(2..=rows[0].len()) } else { rows[0].len() };
            rows = Vec::from_iter((0..8).map(|row| {
                let parent = if random.random_bool(0.5) { row } else { row / 4 * 4 + random.random_range(0..4) };
                let ids = &rows[parent][..length];
                let fitting = *expected(row, ids).choose(random).unwrap();
                [ids, &[if random.random_bool(0.03) { 7 } else { fitting.into() }]].concat()
            }));
        }
    }
}

#[test]
fn a_batch_notices_another_generation() {
    let starts = [Sequence::new(&compile(r#"root ::= "a"+"#, &vocabulary(&[])), None, None).unwrap()];
    let batch = Batch::new(&starts, &[&[1, 2]]).unwrap();
    assert!(batch.is_continued_by(&[&[1, 2, 3]]));
    for rows in [&[&[1_i64][..]][..], &[&[1, 3, 3]], &[&[1, 2, 3, 4]], &[&[1, 2], &[1, 2]]] {
        assert!(!batch.is_continued_by(rows), "{rows:?}");
    }
}

#[test]
fn the_mask_wins_only_when_all_that_it_allows_is_banned() {
    const BAN: f32 = f32::NEG_INFINITY;
    for (mut logits, expected) in [([1.0, BAN, 3.0], [BAN, BAN, 3.0]), ([1.0, BAN, BAN], [BAN, 0.0, 0.0])] {
        apply_bitmask_over_bans(&mut logits, &[0b110]);
        assert_eq!(logits, expected);
    }
}
