use premask::serving::{Batch, Draft, Sequence, apply_bitmask_over_bans};
use premask::{CompileOptions, CompiledGrammar, Grammar, TokenId, Vocabulary, allowed_tokens};
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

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
fn long_rows_that_differ_only_near_their_start_are_told_apart() {
    let compiled = compile(r#"root ::= "(" root ")" | "[" root "]" | "{" root "}" | "a"*"#, &vocabulary(&[]));
    let starts = [Sequence::new(&compiled, None, None).unwrap()];
    for seed in 0..10 {
        let random = &mut SmallRng::seed_from_u64(seed);
        let mut rows = vec![Vec::<i64>::new(); 6];
        let mut batch = Batch::new(&starts, &[&[][..]; 6]).unwrap();
        for step in 0..400 {
            let mut masks = [[0; 9]; 6];
            let slices = Vec::from_iter(rows.iter().map(Vec::as_slice));
            batch.fill_bitmasks(&slices, masks.iter_mut().map(|mask| &mut mask[..])).unwrap();
            for ((row, mask), sequence) in rows.iter().zip(masks).zip(batch.sequences()) {
                let mut fresh = starts[0].clone();
                assert!(fresh.accept_tokens(&Vec::from_iter(row.iter().map(|&id| id as TokenId))).unwrap());
                assert!(sequence.matcher().history().eq(fresh.matcher().history()), "seed {seed}, step {step}");
                assert_eq!(allowed_tokens(&mask), allowed(&mut fresh).0);
            }

            let back = if random.random_bool(0.01) { random.random_range(0..80) } else { 0 };
            let length = rows[0].len().saturating_sub(back);
            rows.shuffle(random);
            if random.random_bool(0.02) {
                rows[0] = rows[1].clone();
            }
            for row in &mut rows {
                row.truncate(length);
                row.push(if length < 3 { *b"([{".choose(random).unwrap() } else { b'a' }.into());
            }
        }
    }
}

#[test]
fn a_row_that_is_rewritten_from_its_start_is_read_again() {
    let compiled = compile(r#"root ::= "a"* | "b"*"#, &vocabulary(&[]));
    let mut batch = Batch::new(&[Sequence::new(&compiled, None, None).unwrap()], &[&[]]).unwrap();
    for length in 1..=200 {
        let (token, mut mask) = (if length < 200 { A } else { B }, [0; 9]);
        batch.fill_bitmasks(&[&vec![token.into(); length]], [&mut mask[..]]).unwrap();
        assert_eq!(allowed_tokens(&mask), [token, EOS]);
    }
}

/// The tokens that are allowed after each node, or `None` for all; and whether filling the masks went well.
fn allowed_along(sequence: &mut Sequence, tree: &[Draft]) -> (Vec<Option<Vec<TokenId>>>, bool) {
    let mut masks = vec![[7; 9]; tree.len()];
    let is_ok = sequence.fill_bitmasks(tree, &mut Vec::from_iter(masks.iter_mut().map(|mask| &mut mask[..]))).is_ok();
    assert_eq!(sequence.matcher().history().len(), 0);
    (masks.iter().map(|mask| (*mask != [u32::MAX; 9]).then(|| allowed_tokens(mask))).collect(), is_ok)
}

#[test]
fn masks_follow_a_tree_of_drafts() {
    let compiled = compile(r#"root ::= "ab" | "ba""#, &vocabulary(&[]));
    let sequence = &mut Sequence::new(&compiled, None, None).unwrap();
    let (a, b, both, end) = (Some(vec![A]), Some(vec![B]), Some(vec![A, B]), Some(vec![EOS]));
    let chain = Vec::from_iter(Draft::chain([A, B, EOS, A].into_iter()));
    assert_eq!(allowed_along(sequence, &chain), (vec![both.clone(), b.clone(), end.clone(), None, None], true));

    // The root has the children `a`, 7 and `b`, and the first two have a child `b`.
    let links = [(0, Some(1), None), (A, Some(4), Some(2)), (7, Some(5), Some(3)), (B, None, None)];
    let links = links.into_iter().chain([(B, None, None); 2]);
    let mut tree =
        Vec::from_iter(links.map(|(token, first_child, next_sibling)| Draft { token, first_child, next_sibling }));
    let expected = (vec![both, b, None, a, end, None], true);
    assert_eq!(allowed_along(sequence, &tree), expected);
    (tree[3].first_child, tree[3].next_sibling) = (Some(99), Some(1));
    assert_eq!(allowed_along(sequence, &tree), expected);
}

#[test]
fn a_dead_end_among_drafts_allows_only_a_stop() {
    let compiled = compile(r#"root ::= "a" "b" "c""#, &vocabulary(&[]));
    let mut sequence = Sequence::new(&compiled, Some(&[B]), None).unwrap();
    let chain = Vec::from_iter(Draft::chain([A, B].into_iter()));
    assert_eq!(allowed_along(&mut sequence, &chain), (vec![Some(vec![A]), Some(vec![B]), None], false));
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
