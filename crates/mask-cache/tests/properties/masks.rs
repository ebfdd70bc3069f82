//! The grammars, random and written, whose masks are compared with the reference machine's.

use rand::prelude::*;

use crate::compare::check;
use crate::random::{self, ASCII, Grammars, MIXED};

fn check_random(
    seeds: std::ops::Range<u64>,
    alphabet: &[char],
    [with_tokens, with_memory]: [bool; 2],
    vocabulary_size: usize,
) {
    for seed in seeds {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let (grammar, vocabulary) = (
            Grammars { rng, alphabet, with_tokens, with_memory }.grammar(),
            random::vocabulary(rng, alphabet, vocabulary_size),
        );
        check(grammar, &vocabulary, rng, if with_memory { 5 } else { 16 }, &format!("seed {seed}"));
    }
}

#[test]
fn random_grammars() {
    check_random(0..250, ASCII, [false, false], 60);
}

#[test]
fn random_grammars_with_split_characters() {
    check_random(100_000..100_400, MIXED, [false, false], 100);
}

#[test]
fn random_grammars_with_token_terminals() {
    check_random(200_000..200_400, MIXED, [true, false], 60);
}

#[test]
fn random_grammars_with_dense_masks() {
    check_random(300_000..300_100, MIXED, [true, false], 900);
}

#[test]
fn random_grammars_with_sets_and_keys() {
    check_random(500_000..500_200, ASCII, [false, true], 60);
    check_random(600_000..600_030, MIXED, [false, true], 300);
}

#[test]
fn random_grammars_with_sets_and_limited_texts() {
    check_random(700_000..700_150, MIXED, [true, true], 100);
}

/// Grammars share walks through their vocabulary, so here many use the same one.
#[test]
fn random_grammars_on_one_vocabulary() {
    let vocabulary = random::vocabulary(&mut SmallRng::seed_from_u64(0), MIXED, 500);
    for seed in 400_000..400_300 {
        let rng = &mut SmallRng::seed_from_u64(seed);
        check(
            Grammars { rng, alphabet: MIXED, with_tokens: false, with_memory: false }.grammar(),
            &vocabulary,
            rng,
            16,
            &format!("seed {seed}"),
        );
    }
}

/// These differ only in their upper bounds, so later ones take the walks of earlier ones.
#[test]
fn bounds_on_one_vocabulary() {
    let rng = &mut SmallRng::seed_from_u64(0);
    let vocabulary = random::vocabulary(rng, &['a', 'a', 'a', 'b', 'é', ','], 300);
    for (min, max) in [0, 3].into_iter().flat_map(|min| [30, 9, 14, 12, 13, 11, 45, 20].map(|max| (min, max))) {
        for item in ["[^,]", r#"("a" | "aa" | [bé] "a"?)"#] {
            let text = format!(r#"root ::= ({item}{{{min},{max}}} ("," | "b,"))+"#);
            check(gbnf_frontend::parse(&text, "root").unwrap(), &vocabulary, rng, 150, &text);
        }
    }
}

fn check_written(text: &str, alphabet: &str, steps: usize) {
    let alphabet: Vec<_> = alphabet.chars().collect();
    for seed in 0..6 {
        let rng = &mut SmallRng::seed_from_u64(seed);
        let vocabulary = random::vocabulary(rng, &alphabet, 250);
        check(gbnf_frontend::parse(text, "root").unwrap(), &vocabulary, rng, steps, text);
    }
}

#[test]
fn counts() {
    check_written(r#"root ::= ("a" | "aaa"){30} "b""#, "aaaaab", 60);
    check_written(r#"root ::= ("a" | "aaa"){1000}"#, "a", 30);
    check_written(r#"root ::= ("a"? "b"?){7,12} "c""#, "abc", 60);
    check_written(r#"root ::= ([a-z]+ " "?){5,9} ".""#, "ab .", 60);
    check_written(r#"root ::= [a-z]{0,9} [a-z]{3} "!""#, "aab!", 60);
    check_written(
        r#"root ::= "[" s ("," s){1,4} "]"  
        s ::= "'" [^']{2,6} "'""#,
        "''',,é]a[",
        80,
    );
    check_written(r#"root ::= ((("a"{0,40} ","){0,30} ";"){2,1048576}) ".""#, "a,;.", 60);
    check_written(r#"root ::= ("(" root ")" | "x"){0,3}"#, "()x", 60);
}

#[test]
fn recursion_and_ambiguity() {
    check_written(r#"root ::= root "&" root | "!" root | "(" root ")" | "p""#, "&!()pp", 60);
    check_written("root ::= e root \"a\" | b \n b ::= root \"b\" | \"c\" \n e ::= \"\" | \"e\"", "abce", 40);
    check_written(r#"root ::= "a" root "b"? | "c""#, "aabbc", 60);
    check_written(r#"root ::= root root | "(" root ")" | """#, "()", 40);
}

#[test]
fn states_that_are_built_from_others() {
    let keys = r#"root ::= "'" key "':" key "'"
        key ::= [^a'] rest | "a" ([^b'] rest | "b" [^'] rest)?
        rest ::= [^']*"#;
    check_written(keys, "aabé語'':", 60);
    check_written(r#"root ::= [^<]* ("<" [^/] [^<]*)* "</a" | [a-z] [a-z0-9]* "<""#, "<</aé1", 60);
    check_written("root ::= (w n w \",\")+ w\n w ::= [ \\t]{0,50} \"\\n\"?\n n ::= [0-9]{1,12}", "  \t\n12,", 60);
    check_written(r#"root ::= ("'" [^']{0,40} "'" | [a-z]{3} [a-zé語]{2,9} ",")+"#, "aabé語😀',", 80);
}

#[test]
fn a_dfa_that_would_be_huge() {
    check_written(r#"root ::= [a-z ]* "key" [a-z ]{40}"#, "key ", 60);
    check_written(&format!(r#"root ::= [ab]* "a" {} "c""#, "[ab] ".repeat(24)), "aaabbbc", 40);
}
