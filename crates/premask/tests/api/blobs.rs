//! Saving and loading, and every way in which a blob can be unfit.

use premask::tools::{Choice, Format};
use premask::{BlobError, CompileOptions, CompiledGrammar, Error, Grammar, Kind, Limits, ReadOptions, Vocabulary};
use premask::{SchemaOptions, ToolOptions, TriggerToken, Triggers, Whitespace};

use crate::{EOS, allowed, compile, gbnf, vocabulary};

/// The grammar of the stored blobs. It has calls, a counter, a dense mask and a token terminal.
const STORED: &str = include_str!("../../../../fixtures/stored.gbnf");
const EXTRA: &[&str] = &["ab", "')", "')]", "abcd"];

fn blob() -> Vec<u8> {
    compile(&gbnf(STORED), &vocabulary(EXTRA)).to_bytes().unwrap()
}

fn error_of(blob: &[u8], vocabulary: &Vocabulary) -> BlobError {
    match CompiledGrammar::from_bytes(blob, vocabulary) {
        Err(Error::Blob { error, .. }) => error,
        other => panic!("{:?}", other.map(drop)),
    }
}

fn with_right_checksum(mut blob: Vec<u8>) -> Vec<u8> {
    let checksum = xxhash_rust::xxh3::xxh3_64(&blob[16..]);
    blob[8..16].copy_from_slice(&checksum.to_le_bytes());
    blob
}

fn with_version(mut blob: Vec<u8>, version: u32) -> Vec<u8> {
    blob[24..28].copy_from_slice(&version.to_le_bytes());
    with_right_checksum(blob)
}

fn assert_has_the_stored_masks(compiled: &CompiledGrammar) {
    let mut matcher = compiled.matcher();
    let mut longer_tokens_after = |text: &str| {
        assert_eq!(matcher.accept_bytes(text.as_bytes()), Ok(true));
        allowed(&mut matcher).into_iter().filter(|&token| token > 255).collect::<Vec<_>>()
    };
    assert_eq!(longer_tokens_after("[('a"), [260, 261, 262, 263]);
    assert_eq!(longer_tokens_after("bcde"), [260, 261, 262]);
    assert_eq!(longer_tokens_after("')]"), [EOS, 257]);
}

#[test]
fn every_released_blob_opens() {
    let compiled =
        CompiledGrammar::from_bytes(include_bytes!("../../../../fixtures/stored-v1.pmask"), &vocabulary(EXTRA))
            .unwrap();
    assert_has_the_stored_masks(&compiled);
    assert!(compiled.matcher().expected().unwrap().to_string().contains("root (line 2)"));
}

#[test]
fn the_tables_change_only_with_their_version() {
    assert!(blob() == include_bytes!("../../../../fixtures/stored-v1.pmask"), "see docs/blob-format.md");
}

#[test]
fn older_tables_are_compiled_again_from_the_recipe() {
    let compiled = CompiledGrammar::from_bytes(&with_version(blob(), 0), &vocabulary(EXTRA)).unwrap();
    assert!(compiled.stats().recompiled && compiled.stats().complete);
    assert_has_the_stored_masks(&compiled);
    assert_eq!(compiled.to_bytes().unwrap(), blob());
}

/// A grammar of each kind, with options that differ from the defaults; a text that it allows; and one that it would
/// allow if it lost an input.
fn every_kind() -> Vec<(Grammar, &'static str, &'static str)> {
    let options = ReadOptions {
        root: Some("r".into()),
        schema: SchemaOptions { whitespace: Whitespace::Compact, ..SchemaOptions::default() },
        tools: ToolOptions { format: Format::Mistral, choice: Choice::Required, ..ToolOptions::default() },
        documents: Some(&|_| Some(r#"{"const": [1]}"#.into())),
        kind: None,
    };
    let read = |&(kind, ..): &(Kind, _, _)| {
        let (text, allowed, refused) = match kind {
            Kind::Gbnf => ("root ::= [a]\nr ::= [b]", "b", "a"),
            Kind::Schema => (r#"{"$ref": "urn:elsewhere"}"#, "[1]", "[ 1]"),
            Kind::Regex => ("é+", "éé", "e"),
            Kind::Lark => ("start: \"a\"\nr: \"b\"", "b", "a"),
            Kind::Tag => (r#"{"format": {"type": "json_schema", "json_schema": {"type": "array"}}}"#, "[1]", "[ 1]"),
            Kind::Tools => (r#"[{"type": "function", "function": {"name": "f"}}]"#, "[TOOL_CALLS]f[ARGS]{}", "no call"),
            Kind::Peg => {
                (include_str!("../../../../fixtures/stored-v1.peg.json"), "a<call>[1,2];</end>", "<call>[1, 2];</end>")
            }
            Kind::Elements => (r#"{"root": 1, "rules": [[[3, 97], [0, 0]], [[3, 98], [0, 0]]]}"#, "b", "a"),
            _ => panic!("{kind:?} needs a case"),
        };
        (Grammar::from_text(text, &ReadOptions { kind: Some(kind), ..options.clone() }).unwrap(), allowed, refused)
    };
    let by_word = Triggers { words: vec!["[(".into()], ..Triggers::default() };
    let by_token = Triggers { tokens: vec![TriggerToken::Id(257)], ..by_word.clone() };
    let deep = format!("root ::= {}[a]{}", "(".repeat(2000), ")".repeat(2000));
    let others = [
        (Grammar::from_choices(["a|b", "c"]).unwrap(), "a|b", "a"),
        (gbnf(STORED).lazy(&by_word).unwrap(), "so [('a')]", "so [(a"),
        (gbnf("root ::= \"[(\" [a] | <think> [b]").lazy(&by_token).unwrap(), "so [(a", "so [(b"),
        (Limits { max_nesting: 2000, ..Limits::DEFAULT }.apply(|| gbnf(&deep)), "a", "b"),
    ];
    Kind::ALL.iter().map(read).chain(others).collect()
}

#[test]
fn every_kind_of_grammar_is_compiled_again_whole() {
    let vocabulary = vocabulary(EXTRA);
    for (grammar, allowed, refused) in every_kind() {
        let blob = compile(&grammar, &vocabulary).to_bytes().unwrap();
        let compiled = CompiledGrammar::from_bytes(&with_version(blob.clone(), 0), &vocabulary).unwrap();
        let matches = |text: &str| {
            let mut matcher = compiled.matcher();
            matcher.accept_bytes(text.as_bytes()).unwrap() && matcher.is_accepting()
        };
        assert!(compiled.stats().recompiled && matches(allowed) && !matches(refused), "{allowed}");
        assert!(compiled.to_bytes().unwrap() == blob, "{allowed}");
    }
}

#[test]
fn an_unfit_blob_says_why() {
    let (blob, vocabulary) = (blob(), vocabulary(EXTRA));
    assert_eq!(error_of(STORED.as_bytes(), &vocabulary), BlobError::NotABlob);
    assert_eq!(error_of(&with_version(blob.clone(), 1000), &vocabulary), BlobError::Newer { version: 1000 });
    assert_eq!(error_of(&blob, &crate::vocabulary(&["ab", "')", "')]", "abce"])), BlobError::OtherVocabulary);
    assert!(matches!(error_of(&[&blob[..], b"\n"].concat(), &vocabulary), BlobError::Damaged(_)));
    for length in 0..blob.len() {
        assert_eq!(error_of(&blob[..length], &vocabulary), BlobError::Truncated { found: length });
    }
    for index in 24..blob.len() {
        let mut damaged = blob.clone();
        damaged[index] ^= 4;
        assert!(matches!(error_of(&damaged, &vocabulary), BlobError::Damaged(_)));
    }
}

#[test]
fn damage_behind_a_right_checksum_never_panics() {
    let vocabulary = vocabulary(EXTRA);
    let partial =
        CompileOptions { limits: Limits { precompute_work: 3000, ..Limits::default() }, ..CompileOptions::default() };
    let partial = premask::compile(&gbnf(STORED), &vocabulary, &partial).unwrap();
    assert!(!partial.stats().complete);
    let (mut loaded, mut refused) = (0, 0);
    for blob in [blob(), partial.to_bytes().unwrap()] {
        for (index, flip) in (24..blob.len()).flat_map(|index| [1, 2, 0x10, 0xFF].map(|flip| (index, flip))) {
            let mut damaged = blob.clone();
            damaged[index] ^= flip;
            let Ok(compiled) = CompiledGrammar::from_bytes(&with_right_checksum(damaged), &vocabulary) else {
                refused += 1;
                continue;
            };
            loaded += 1;
            let mut matcher = compiled.matcher();
            for &byte in b"[('abcde')]" {
                _ = (matcher.fill_bitmask(&mut [0; 9]), matcher.accept_token(byte.into()));
            }
            _ = (
                matcher.forced_bytes(),
                compiled.costs(),
                compiled.to_dot(),
                compiled.precompute(),
                compiled.to_bytes(),
            );
        }
    }
    assert!(loaded > 100 && refused > 100, "{loaded} loaded, {refused} refused");
}

#[test]
fn one_blob_serves_every_copy_of_a_tokenizer() {
    let original = vocabulary(EXTRA);
    let with = |changes: &[(usize, &'static str)], eos| {
        let mut tokens: Vec<_> = (0..300).map(|id| original.token_bytes(id).unwrap_or_default()).collect();
        changes.iter().for_each(|&(id, name)| tokens[id] = name.as_bytes());
        Vocabulary::new(tokens, &[eos], &[256, 257, 258, 299]).unwrap()
    };
    let wider = with(&[(258, "<unused>"), (299, "<end>")], 299);
    let mut matcher = CompiledGrammar::from_bytes(&blob(), &wider).unwrap().matcher();
    assert_eq!((matcher.accept_bytes(b"[]"), allowed(&mut matcher)), (Ok(true), vec![257, 299]));
    assert!(matches!(error_of(&blob(), &with(&[(257, "<other>")], EOS)), BlobError::OtherSpecialToken { id: 257, .. }));
}

#[test]
#[cfg(feature = "builtin")]
fn the_bytes_do_not_depend_on_the_threads() {
    let (grammar, vocabulary) = (Grammar::builtin("c").unwrap(), Vocabulary::load("cl100k_base", None).unwrap());
    let blobs = [1, 2, 5].map(|threads| {
        let options = CompileOptions { threads: Some(threads), ..CompileOptions::default() };
        premask::compile(&grammar, &vocabulary, &options).unwrap().to_bytes().unwrap()
    });
    assert!(blobs[0] == blobs[1] && blobs[0] == blobs[2]);
}

#[test]
fn saving_replaces_the_file_and_leaves_nothing_else() {
    let (folder, vocabulary) = (tempfile::tempdir().unwrap(), vocabulary(EXTRA));
    let path = folder.path().join("é x.pmask");
    std::fs::write(&path, "earlier").unwrap();
    let compiled = compile(&gbnf(STORED), &vocabulary);
    compiled.save(&path).unwrap();
    assert_has_the_stored_masks(&CompiledGrammar::load(&path, &vocabulary).unwrap());
    assert!(compiled.save(folder.path()).is_err() && compiled.save(folder.path().join("missing/x.pmask")).is_err());
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}
