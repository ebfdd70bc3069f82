//! Tests of the public API, with expected results of their own.

mod blobs;
mod builtins;
mod gbnf;
mod limits;
mod matcher;
mod schemas;
mod tokens;

use premask::{CompileOptions, CompiledGrammar, Grammar, Matcher, ReferenceMatcher, TokenId, Vocabulary};

const EOS: TokenId = 256;

/// Each byte is the token of its own number. Then come `</s>`, two other special tokens, a filler, and `extra`.
fn vocabulary(extra: &[&str]) -> Vocabulary {
    let named = ["</s>", "<think>", "</think>", ""].iter().chain(extra).map(|token| token.as_bytes().to_vec());
    Vocabulary::new((0..=255).map(|byte| vec![byte]).chain(named), &[EOS], &[256, 257, 258]).unwrap()
}

fn gbnf(text: &str) -> Grammar {
    Grammar::from_gbnf(text, "root").unwrap_or_else(|error| panic!("{error}"))
}

fn compile(grammar: &Grammar, vocabulary: &Vocabulary) -> CompiledGrammar {
    premask::compile(grammar, vocabulary, &CompileOptions::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn allowed(matcher: &mut Matcher) -> Vec<TokenId> {
    let mut mask = vec![u32::MAX; 16];
    matcher.fill_bitmask(&mut mask).unwrap();
    premask::allowed_tokens(&mask)
}

/// Checks both machines, on the grammar and on each form that it can be exported to.
#[track_caller]
fn check(grammar: &Grammar, accepts: &[&str], rejects: &[&str]) {
    let vocabulary = vocabulary(&[]);
    let elements = Grammar::from_elements(grammar.to_elements(Some(&vocabulary)).unwrap(), 0).unwrap();
    for (form, grammar) in
        [("as given", grammar), ("printed", &gbnf(&grammar.to_gbnf().unwrap())), ("as elements", &elements)]
    {
        let (compiled, reference) =
            (compile(grammar, &vocabulary), ReferenceMatcher::new(grammar, &vocabulary).unwrap());
        for (text, is_member) in accepts.iter().map(|text| (text, true)).chain(rejects.iter().map(|text| (text, false)))
        {
            let (mut matcher, mut reference) = (compiled.matcher(), reference.clone());
            assert_eq!(
                matcher.accept_bytes(text.as_bytes()).unwrap() && matcher.is_accepting(),
                is_member,
                "{text:?}, {form}"
            );
            assert_eq!(
                reference.accept_bytes(text.as_bytes()) && reference.is_accepting(),
                is_member,
                "{text:?}, {form}, reference"
            );
        }
    }
}
