//! Loads small files that each test writes for itself.

mod gguf;
mod sentencepiece;
mod sources;
mod tekken;
mod tiktoken;
mod tokenizer_json;

use mask_cache::{TokenId, Vocabulary};

/// What a load should give.
#[derive(Clone, Copy)]
enum Expected<'a> {
    /// The tokens as [`show`] writes them, and the end tokens.
    Loads(&'a [&'a str], &'a [TokenId]),
    /// The start of the error's message, without the test folder's path.
    Fails(&'a str),
}

/// Writes `files` into a new folder, and loads `source` from there. An empty `source` is the folder itself.
#[track_caller]
fn check(files: &[(&str, &[u8])], source: &str, eos_token_ids: Option<&[TokenId]>, expected: Expected) {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    match (vocab_loader::load(folder.path().join(source), eos_token_ids), expected) {
        (Ok(vocabulary), Expected::Loads(tokens, eos_token_ids)) => {
            let actual: Vec<String> = (0..vocabulary.size() as TokenId).map(|id| show(&vocabulary, id)).collect();
            assert_eq!(actual, tokens);
            assert_eq!(vocabulary.eos_token_ids(), eos_token_ids);
        }
        (Err(mut error), Expected::Fails(message)) => {
            error.path = error.path.strip_prefix(folder.path()).unwrap().to_owned();
            assert!(error.to_string().starts_with(message), "{error}");
        }
        (Ok(_), Expected::Fails(message)) => panic!("loaded, but expected: {message}"),
        (Err(error), Expected::Loads(..)) => panic!("{error}"),
    }
}

/// Loads a lone file, named `f` so that only its content can tell its format.
#[track_caller]
fn check_file(content: impl AsRef<[u8]>, expected: Expected) {
    check(&[("f", content.as_ref())], "f", None, expected);
}

/// A token's bytes with ASCII escapes, after a `!` if it is special.
fn show(vocabulary: &Vocabulary, id: TokenId) -> String {
    let mark = if vocabulary.special_token_ids().contains(&id) { "!" } else { "" };
    format!("{mark}{}", vocabulary.token_bytes(id).unwrap().escape_ascii())
}
