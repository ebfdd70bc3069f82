//! Tests of what inference servers use.

mod cache;
mod folder;
mod outputs;

use std::sync::{Arc, Mutex};

use premask::serving::{Cache, CacheOptions};
use premask::{CompiledGrammar, TokenId, Vocabulary};

const EOS: TokenId = 256;

/// Each byte is the token of its own number. Then come `</s>`, and `extra`.
fn vocabulary(extra: &[&str]) -> Vocabulary {
    let named = ["</s>"].iter().chain(extra).map(|token| token.as_bytes().to_vec());
    Vocabulary::new((0..=255).map(|byte| vec![byte]).chain(named), &[EOS], &[EOS]).unwrap()
}

/// A cache, and the messages that it has logged.
fn logged_cache(vocabulary: &Vocabulary, options: CacheOptions) -> (Cache, impl Fn() -> String + use<>) {
    let messages = Arc::new(Mutex::new(String::new()));
    let writer = Arc::clone(&messages);
    let log = Arc::new(move |level, message| *writer.lock().unwrap() += &format!("{level} {message}\n"));
    (Cache::new(vocabulary, CacheOptions { log, ..options }).unwrap(), move || messages.lock().unwrap().clone())
}

fn matches(compiled: &CompiledGrammar, text: &str) -> bool {
    let mut matcher = compiled.matcher();
    matcher.accept_bytes(text.as_bytes()).unwrap() && matcher.is_accepting()
}
