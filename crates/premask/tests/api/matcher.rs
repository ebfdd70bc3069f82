//! The matcher's calls, one by one.

use premask::{CompileOptions, Error, Grammar, MatchError, Matcher, TokenId, Vocabulary, allocate_bitmask};

use crate::{EOS, allowed, compile, gbnf, vocabulary};

const A: TokenId = b'a' as TokenId;
const B: TokenId = b'b' as TokenId;
const C: TokenId = b'c' as TokenId;

fn matcher(text: &str) -> Matcher {
    compile(&gbnf(text), &vocabulary(&["ab", "abc"])).matcher()
}

#[test]
fn a_refusal_changes_nothing() {
    let mut matcher = matcher(r#"root ::= "ab" "b"?"#);
    for token in [B, 261, EOS, 259, 9999, TokenId::MAX] {
        assert_eq!(matcher.accept_token(token), Ok(false));
    }
    assert_eq!(matcher.accept_tokens(&[A, B, C]), Ok(false));
    assert_eq!(matcher.accept_bytes(b"abc"), Ok(false));
    assert_eq!(matcher.validate_tokens(&[A, B, EOS, EOS, B]), Ok(4));
    assert_eq!((allowed(&mut matcher), matcher.history().len()), (vec![A, 260], 0));
}

#[test]
fn rollback_crosses_bytes_and_the_stop_token() {
    let mut matcher = matcher(r#"root ::= "ab" "b"?"#);
    assert_eq!((matcher.accept_bytes(b"a"), matcher.accept_tokens(&[B, EOS])), (Ok(true), Ok(true)));
    assert!(matcher.is_terminated() && matcher.is_accepting());
    assert_eq!(
        (allowed(&mut matcher), matcher.accept_token(B), matcher.accept_bytes(b"")),
        (vec![EOS], Ok(false), Ok(false))
    );

    let mut fork = matcher.fork();
    assert_eq!(matcher.rollback(4), Err(MatchError::RollbackTooFar { wanted: 4, taken: 3 }));
    matcher.rollback(1).unwrap();
    assert_eq!((matcher.is_terminated(), allowed(&mut matcher)), (false, vec![B, EOS]));
    matcher.rollback(2).unwrap();
    assert_eq!(allowed(&mut matcher), [A, 260]);
    assert!(fork.is_terminated());
    fork.reset();
    assert_eq!(allowed(&mut fork), [A, 260]);
}

#[test]
fn stop_tokens_are_chosen_for_each_matcher() {
    let compiled = compile(&gbnf(r#"root ::= [ab]+ "c""#), &vocabulary(&[]));
    let mut matcher = compiled.matcher_with_stop_tokens(&[B, 257]).unwrap();
    assert_eq!(allowed(&mut matcher), [A], "a stop token is not text");
    matcher.accept_bytes(b"ac").unwrap();
    assert_eq!(allowed(&mut matcher), [B, 257]);
    assert!(compiled.matcher_with_stop_tokens(&[9999]).is_err());

    let mut endless = compiled.matcher_with_stop_tokens(&[]).unwrap();
    endless.accept_bytes(b"ac").unwrap();
    assert_eq!(endless.fill_bitmask(&mut [0; 9]), Err(MatchError::EmptyMask));
}

#[test]
fn forced_bytes_stop_at_the_first_choice() {
    assert_eq!(matcher(r#"root ::= "{" ("\"name" | "\"nick") "\"""#).forced_bytes(), b"{\"n");
    assert_eq!(matcher(r#"root ::= "a"{50} "b"? "c""#).forced_bytes(), [b'a'; 50]);
    assert_eq!(matcher(r#"root ::= [éè]"#).forced_bytes(), [0xC3]);
    assert_eq!(matcher(r#"root ::= "a" "b"?"#).forced_bytes(), b"a");
    assert_eq!(matcher(r#"root ::= "a" (<think> | "b")"#).forced_bytes(), b"a");
    assert_eq!(matcher(r#"root ::= "a"{900000000}"#).forced_bytes().len(), 65_536);
}

#[test]
fn expected_names_what_comes_next_and_the_open_rules() {
    let mut matcher = matcher("root ::= \"[\" item \"]\"\n\nitem ::= [0-9]+ \"px\"?");
    matcher.accept_bytes(b"[4").unwrap();
    assert_eq!(
        matcher.expected().unwrap().to_string(),
        "expected \"]\", \"px\" or [0-9]\nin item (line 3), root (line 1)"
    );
}

#[test]
fn a_batch_finishes_its_other_rows_and_names_the_failed_one() {
    let (mut good, mut stuck) = (
        matcher(r#"root ::= "c""#),
        compile(&gbnf(r#"root ::= """#), &vocabulary(&[])).matcher_with_stop_tokens(&[]).unwrap(),
    );
    let mut masks = [7; 27];
    let result = premask::fill_bitmasks([Some(&mut stuck), None, Some(&mut good)].into_iter().zip(masks.chunks_mut(9)));
    assert!(matches!(result, Err(Error::Rows(rows)) if rows == [(0, MatchError::EmptyMask)]));
    assert_eq!(
        (&masks[..9], &masks[9..18], premask::allowed_tokens(&masks[18..])),
        (&[0; 9][..], &[u32::MAX; 9][..], vec![C])
    );
    assert_eq!(good.fill_bitmask(&mut [0; 8]), Err(MatchError::MaskTooNarrow { needed: 9, found: 8 }));
}

#[test]
fn logits_past_the_mask_are_blocked() {
    let mut logits = [1.0; 102];
    premask::apply_bitmask(&mut logits, &[0b101, u32::MAX, 0], f32::NEG_INFINITY);
    let kept: Vec<_> = (0..102).filter(|&token| logits[token] == 1.0).collect();
    assert_eq!(kept, [0, 2].into_iter().chain(32..64).collect::<Vec<_>>());
    let mut short = [1u16; 35];
    premask::apply_bitmask(&mut short, &[u32::MAX, 0b010, 0], 9);
    assert_eq!(short[31..], [1, 9, 1, 9]);
}

#[test]
fn a_usual_step_allocates_nothing() {
    let mut matcher = compile(&Grammar::builtin("json").unwrap(), &vocabulary(&[])).matcher();
    let mut write = |text: &str| {
        for token in text.bytes().map(TokenId::from) {
            assert_eq!(
                (matcher.fill_bitmask(&mut [0; 9]), matcher.allows(token), matcher.accept_token(token)),
                (Ok(()), Ok(true), Ok(true))
            );
        }
    };
    write(r#"[{"a": [1, "b"]}, "#);
    assert_eq!(allocation_counter::measure(|| write(r#"{"key": [2.5, "é", null]}]"#)).count_total, 0);
}

#[test]
#[cfg(feature = "builtin")]
fn threads_share_a_lazy_grammar_while_it_precomputes() {
    let (grammar, vocabulary) = (Grammar::builtin("c").unwrap(), Vocabulary::load("cl100k_base", None).unwrap());
    let lazy =
        premask::compile(&grammar, &vocabulary, &CompileOptions { precompute: false, ..CompileOptions::default() })
            .unwrap();
    let eager = compile(&grammar, &vocabulary);
    assert!(!lazy.stats().complete);
    std::thread::scope(|scope| {
        for seed in 0..8 {
            let (mut ours, mut theirs) = (lazy.matcher(), eager.matcher());
            let mut sampler = premask::diagnostics::Sampler::new(&grammar, &vocabulary, seed).unwrap();
            let [mut our_mask, mut their_mask] = [(); 2].map(|()| allocate_bitmask(1, vocabulary.size()));
            scope.spawn(move || {
                for token in (0..5).flat_map(|_| sampler.tokens().unwrap()) {
                    assert_eq!(
                        (ours.fill_bitmask(&mut our_mask), theirs.fill_bitmask(&mut their_mask)),
                        (Ok(()), Ok(()))
                    );
                    assert!(
                        our_mask == their_mask
                            && ours.accept_token(token).unwrap()
                            && theirs.accept_token(token).unwrap()
                    );
                }
            });
        }
        lazy.precompute().unwrap();
    });
    assert!(lazy.stats().complete);
    assert_eq!(lazy.to_bytes().unwrap(), eager.to_bytes().unwrap());
}
