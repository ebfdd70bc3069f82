//! The header is current, and the C programs in `tests/c` pass against both libraries.
#![cfg(unix)]

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file(Path::new(CRATE).join("cbindgen.toml")).unwrap();
    let source = Path::new(CRATE).join("src/lib.rs");
    let mut generated = Vec::new();
    cbindgen::Builder::new().with_config(config).with_src(source).generate().unwrap().write(&mut generated);

    let path = Path::new(CRATE).join("include/premask.h");
    if env::var_os("UPDATE_HEADER").is_some() {
        std::fs::write(&path, &generated).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == generated, "run `UPDATE_HEADER=1 cargo test -p premask-c header`");
}

#[test]
fn the_header_is_also_c_plus_plus() {
    run(compiler().args(["-x", "c++", "-fsyntax-only", "include/premask.h"]));
}

#[test]
fn c_programs_pass_with_the_shared_library() {
    run_c_tests(&shared_library());
}

#[test]
fn the_example_in_the_manual_runs() {
    let page = include_str!("../../../docs/c-api.md");
    let code = page.split_once("```c\n").unwrap().1.split_once("```").unwrap().0;
    let folder = tempfile::tempdir().unwrap();
    let (source, program) = (folder.path().join("answer.c"), folder.path().join("answer"));
    std::fs::write(&source, code).unwrap();
    run(compiler().arg(source).args(shared_library()).arg("-o").arg(&program));
    let tokens = run(Command::new(program).env_remove("LD_LIBRARY_PATH"));
    assert!(tokens.lines().any(|token| token == "true") && !tokens.contains("null"), "{tokens}");
}

fn shared_library() -> [String; 3] {
    let folder = library_folder().display().to_string();
    [format!("-L{folder}"), "-lpremask_c".into(), format!("-Wl,-rpath,{folder}")]
}

#[test]
fn c_programs_pass_with_the_static_library() {
    let library = library_folder().join("libpremask_c.a").display().to_string();
    let system = ["-framework", "Security", "-framework", "CoreFoundation"];
    run_c_tests(&[&[&*library, "-ldl"][..], if cfg!(target_os = "macos") { &system } else { &[] }].concat());
}

fn run_c_tests(link_arguments: &[impl AsRef<OsStr>]) {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("tests");
    let files = Path::new(CRATE).join("tests/c").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let sources = files.filter(|path| path.extension().is_some_and(|extension| extension == "c"));
    run(compiler().arg("-std=c99").args(sources).args(link_arguments).args(["-pthread", "-lm", "-o"]).arg(&program));
    run(Command::new(program).current_dir(&folder).env_remove("LD_LIBRARY_PATH"));
}

fn compiler() -> Command {
    let mut command = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    command.current_dir(CRATE).args(["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Iinclude"]);
    command
}

/// Cargo gives each build of this package a folder, `PACKAGE/HASH/out`. The latest libraries are in one of those.
fn library_folder() -> PathBuf {
    let package = env::current_exe().unwrap().ancestors().nth(3).unwrap().read_dir().unwrap();
    let built = |folder: PathBuf| Some((folder.join("libpremask_c.a").metadata().ok()?.modified().unwrap(), folder));
    package.filter_map(|build| built(build.unwrap().path().join("out"))).max().expect("the libraries are built").1
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}
