//! Free text and its delimiters, judged by searching each text for the words.

use gbnf_frontend::regular::{Budget, Delimiters, Reach, TooLarge};
use gbnf_frontend::{Builder, Count, ExprId, Grammar};
use pda_core::reference::Machine;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

fn grammar(lower: impl FnOnce(&mut Builder) -> ExprId) -> Grammar {
    let mut builder = Builder::new();
    let root = lower(&mut builder);
    builder.finish(root)
}

fn matches(grammar: &Grammar, text: &str) -> bool {
    let mut machine = Machine::new(grammar);
    machine.accept_bytes(text.as_bytes()) && machine.is_accepting()
}

fn texts(rng: &mut SmallRng, count: usize, longest: usize) -> Vec<String> {
    let mut text = |_| (0..rng.random_range(0..=longest)).map(|_| ['a', 'a', 'b', '🦊'].choose(rng).unwrap()).collect();
    (0..count).map(&mut text).collect()
}

/// Where the first word ends, and the longest delimiter that ends there, unless an excluded string does.
fn first_word(text: &str, delimiters: &[String], excluded: &[String]) -> Option<(usize, Option<usize>)> {
    (1..=text.len()).filter(|&end| text.is_char_boundary(end)).find_map(|end| {
        let ends_here = |word: &String| !word.is_empty() && text[..end].ends_with(word);
        let ending = (0..delimiters.len()).rev().filter(|&index| ends_here(&delimiters[index]));
        let longest = ending.max_by_key(|&index| delimiters[index].len());
        if excluded.iter().any(ends_here) { Some((end, None)) } else { longest.map(|index| (end, Some(index))) }
    })
}

/// Whether `text` is free text in which delimiter `n` is followed by the digit `n`.
fn scans(text: &str, delimiters: &[String], excluded: &[String], reach: Reach) -> bool {
    match first_word(text, delimiters, excluded) {
        None => reach != Reach::Once,
        Some((end, index)) => match index.and_then(|index| text[end..].strip_prefix(&index.to_string())) {
            Some(rest) if reach == Reach::Repeatedly => scans(rest, delimiters, excluded, reach),
            rest => rest == Some(""),
        },
    }
}

#[test]
fn the_first_word_to_end_decides() {
    let rng = &mut SmallRng::seed_from_u64(5);
    for round in 0..150 {
        let (delimiters, excluded) = (texts(rng, round % 4, 4), texts(rng, round % 3, 4));
        let budget = &mut Budget::default();
        let scanner = Delimiters::new(&delimiters, &excluded, budget).unwrap();
        let through = scanner.through(budget).unwrap();
        let short = grammar(|builder| scanner.lower_text(builder, Count::between(0, 3)));
        let scanning = [Reach::Once, Reach::AtMostOnce, Reach::Repeatedly].map(|reach| {
            let digit = |builder: &mut Builder, found: &gbnf_frontend::regular::Found| {
                builder.literal(&found.indices[0].to_string())
            };
            (reach, grammar(|builder| scanner.lower_through(builder, reach, digit)))
        });
        for text in texts(rng, 40, 6) {
            let (first, case) = (first_word(&text, &delimiters, &excluded), (&text, &delimiters, &excluded));
            assert_eq!(scanner.text().accepts(&text), first.is_none(), "{case:?}");
            assert_eq!(matches(&short, &text), first.is_none() && text.chars().count() <= 3, "{case:?}");
            assert_eq!(through.accepts(&text), matches!(first, Some((end, Some(_))) if end == text.len()), "{case:?}");
            for ((reach, grammar), tail) in
                scanning.iter().flat_map(|one| ["", "0", "1", "2", "0ab"].map(|tail| (one, tail)))
            {
                let text = format!("{text}{tail}");
                assert_eq!(
                    matches(grammar, &text),
                    scans(&text, &delimiters, &excluded, *reach),
                    "{case:?} {tail} {reach:?}"
                );
            }
        }
    }
}

#[test]
fn delimiters_that_end_at_once_are_listed_longest_first() {
    let scanner = Delimiters::new(&["c", "abc", "bc", "c", "cd"], &[], &mut Budget::default()).unwrap();
    let found: Vec<_> = scanner.found().iter().map(|found| (&found.text[..], &found.indices[..])).collect();
    assert_eq!(found, [("c", &[0, 3][..]), ("abc", &[1, 2, 0, 3]), ("bc", &[2, 0, 3])]);
}

#[test]
fn a_long_delimiter_costs_its_length() {
    let build = |length| Delimiters::new(&["a".repeat(length)], &[], &mut Budget::new(60 * length)).map(drop);
    assert_eq!(build(50_000), Ok(()));
    assert!(matches!(build(200_000), Err(TooLarge::States(_))));
}
