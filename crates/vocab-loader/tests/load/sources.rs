use vocab_loader::{DEFAULT_SOURCE, LoadError, LoadErrorKind, load};

use crate::Expected::{Fails, Loads};
use crate::tekken::tekken;
use crate::{check, check_file, gguf, sentencepiece};

const TIKTOKEN: &[u8] = b"dA== 0\n";

#[test]
fn a_folder_offers_its_best_file() {
    let json = br#"{"decoder": {"type": "ByteLevel"}, "model": {"vocab": {"j": 0}}}"#.as_slice();
    let gguf = gguf::tokenizer("gpt2", &[("g", 1)], &[]);
    let [spm, other_spm] = ["s", "o"].map(|piece| sentencepiece::model(&[(piece, 1)], b""));
    let check_folder = |files: &[(&str, &[u8])], expected| check(files, "", None, expected);

    check_folder(&[("tokenizer.json", json), ("a.gguf", &gguf)], Loads(&["j"], &[]));
    check_folder(&[("tokenizer.model", TIKTOKEN), ("a.gguf", &gguf)], Loads(&["t"], &[]));
    check_folder(&[("tokenizer.model", &spm), ("A.GGUF", &gguf)], Loads(&["g"], &[]));
    check_folder(
        &[("a-00001-of-00002.gguf", &gguf), ("a-00002-of-00002.gguf", b"GGUF"), ("mmproj-a.gguf", b"GGUF")],
        Loads(&["g"], &[]),
    );
    check_folder(&[("a.gguf", &gguf), ("b.gguf", &gguf)], Fails(": the folder has several tokenizer files (a.gguf, b"));
    check_folder(&[("tokenizer.model", &spm)], Loads(&["s"], &[]));
    check_folder(&[("tokenizer.model.v3", &spm)], Loads(&["s"], &[]));
    check_folder(&[("tokenizer.model", &spm), ("other.model", &other_spm)], Loads(&["s"], &[]));
    check_folder(&[("tokenizer.model.v3", &spm), ("tekken.json", tekken(1, 0, "").as_bytes())], Loads(&["a"], &[]));
    check_folder(&[("README.md", b"")], Fails(": found no tokenizer.json"));
}

#[test]
fn other_files_are_named_for_what_they_are() {
    check_file("", Fails("f: the file is cut short"));
    check_file("some notes\n", Fails("f: not a tokenizer.json, GGUF, tiktoken,"));
    check_file(b"\xff\xfe{\0}\0", Fails("f: not UTF-8 text"));
    check_file("version https://git-lfs.github.com/spec/v1\n", Fails("f: this is a Git LFS pointer"));
}

#[test]
fn a_huge_file_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 30).unwrap();
    assert!(matches!(load(file.path(), None), Err(LoadError { kind: LoadErrorKind::TooLarge { .. }, .. })));
}

#[test]
fn a_mistyped_path_is_not_found() {
    for source in ["", "o200k", "models/tokenizer.json", "src/model", "./owner/name", "Cargo.toml/a/b"] {
        assert!(matches!(load(source, None), Err(LoadError { kind: LoadErrorKind::NotFound, .. })), "{source}");
    }
}

#[test]
fn errors_can_cross_threads() {
    fn assert_portable<T: std::error::Error + Send + Sync>() {}
    assert_portable::<LoadError>();
}

#[cfg(feature = "builtin")]
#[test]
fn built_in_vocabularies_have_their_special_tokens() {
    for (name, size, eos_id, hello_id, gap_id) in
        [(DEFAULT_SOURCE, 200_019, 199_999, 24_912, 199_998), ("cl100k_base", 100_277, 100_257, 15_339, 100_256)]
    {
        let vocabulary = load(name, None).unwrap();
        assert_eq!((vocabulary.size(), vocabulary.eos_token_ids()), (size, [eos_id].as_slice()));
        let shown = [0, hello_id, gap_id, eos_id, size as u32 - 1].map(|id| crate::show(&vocabulary, id));
        assert_eq!(shown, ["!", "hello", "", "!<|endoftext|>", "!<|endofprompt|>"]);
    }
}

#[cfg(not(feature = "builtin"))]
#[test]
fn a_built_in_name_asks_for_its_feature() {
    let result = load(DEFAULT_SOURCE, None);
    assert!(matches!(result, Err(LoadError { kind: LoadErrorKind::FeatureDisabled { feature: "builtin" }, .. })));
}

#[cfg(not(feature = "hub"))]
#[test]
fn a_hub_id_asks_for_its_feature() {
    let result = load("owner/name", None);
    assert!(matches!(result, Err(LoadError { kind: LoadErrorKind::FeatureDisabled { feature: "hub" }, .. })));
}
