//! Tokenizer files of every format. Whatever loads must give the reference machine's masks.
#![no_main]

use premask::diagnostics::verify;
use premask::{CompileOptions, Grammar, Vocabulary};
use premask_fuzz::shown;

const GRAMMAR: &str = r#"root ::= [^a]{0,3} ("a" root)?"#;

fn check_file(contents: &[u8]) -> Option<()> {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let path = folder.path().join("tokens");
    std::fs::write(&path, contents).expect("it can be written to");
    let vocabulary = shown(Vocabulary::load(path, None)).filter(|vocabulary| vocabulary.size() < 10_000)?;
    let compiled =
        shown(premask::compile(&Grammar::from_gbnf(GRAMMAR, "root").ok()?, &vocabulary, &CompileOptions::default()))?;
    assert_eq!(shown(verify(&compiled, 4, 0))?.difference, None);
    Some(())
}

premask_fuzz::mutate_as_json!();

libfuzzer_sys::fuzz_target!(|contents: &[u8]| {
    check_file(contents);
});
