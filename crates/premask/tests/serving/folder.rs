use std::path::Path;

use premask::serving::{Cache, CacheOptions, Request, blob_name};
use premask::{CompileOptions, Grammar};

use crate::{logged_cache, matches, vocabulary};

fn options(folder: &Path) -> CacheOptions {
    CacheOptions { folder: Some(folder.into()), ..CacheOptions::default() }
}

fn blob(pattern: &str, extra: &[&str]) -> Vec<u8> {
    let compiled =
        premask::compile(&Grammar::from_regex(pattern).unwrap(), &vocabulary(extra), &CompileOptions::default());
    compiled.unwrap().to_bytes().unwrap()
}

fn name(pattern: &str) -> String {
    blob_name(&Grammar::from_regex(pattern).unwrap(), &vocabulary(&[])).unwrap()
}

/// Serves `a+` from a new cache, and returns its loads, its compiles and its log.
fn serve(extra: &[&str], options: CacheOptions) -> (u64, u64, String) {
    let (cache, log) = logged_cache(&vocabulary(extra), options);
    let compiled = cache.get(Request::Regex("a+")).unwrap();
    assert!(matches(&compiled, "aa") && !matches(&compiled, "b"));
    cache.wait();
    (cache.stats().loads, cache.stats().compiles, log())
}

#[test]
fn replicas_of_one_model_share_blobs() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("made/on demand");
    assert_eq!(serve(&[], options(&folder)), (0, 1, format!("INFO cache miss: compiling {}\n", name("a+"))));
    assert_eq!(std::fs::read(folder.join(name("a+"))).unwrap(), blob("a+", &[]));
    assert_eq!(serve(&[], options(&folder)), (1, 0, String::new()));
    assert_eq!(serve(&["aa"], options(&folder)).1, 1);
    assert_eq!(folder.read_dir().unwrap().count(), 2);
}

#[test]
fn blobs_under_other_names_are_found() {
    let folder = tempfile::tempdir().unwrap();
    for (file, bytes) in [("mine", blob("a+", &[])), ("other model", blob("a+", &["aa"])), ("junk", vec![1])] {
        std::fs::write(folder.path().join(file).with_extension("pmask"), bytes).unwrap();
    }
    let (loads, compiles, log) = serve(&[], options(folder.path()));
    assert_eq!((loads, compiles, log.lines().count()), (1, 0, 1));
    assert!(log.contains("junk.pmask"), "{log}");
}

#[test]
fn a_wrong_file_is_reported_and_replaced() {
    let (folder, whole) = (tempfile::tempdir().unwrap(), blob("a+", &[]));
    let (path, mut flipped) = (folder.path().join(name("a+")), whole.clone());
    flipped[whole.len() / 2] ^= 1;
    for bytes in [Vec::new(), whole[..whole.len() - 1].into(), flipped, blob("b", &[]), blob("a+", &["aa"])] {
        std::fs::write(&path, bytes).unwrap();
        let (loads, compiles, log) = serve(&[], options(folder.path()));
        assert!((loads, compiles) == (0, 1) && log.starts_with("WARN skipping a blob"), "{log}");
        assert_eq!(std::fs::read(&path).unwrap(), whole);
    }
}

#[test]
fn a_folder_that_cannot_be_written_still_serves() {
    let folder = tempfile::tempdir().unwrap();
    for max_folder_bytes in [0, 100] {
        assert_eq!(serve(&[], CacheOptions { max_folder_bytes, ..options(folder.path()) }).1, 1);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
    // Permissions do not bind root, and a folder in the blob's place does.
    std::fs::create_dir(folder.path().join(name("a+"))).unwrap();
    assert!(serve(&[], options(folder.path())).2.contains("WARN a blob was not saved"));
}

#[test]
fn a_file_is_no_folder() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = Cache::new(&vocabulary(&[]), options(file.path())).err().unwrap();
    assert!(error.to_string().starts_with(file.path().to_str().unwrap()));
}
