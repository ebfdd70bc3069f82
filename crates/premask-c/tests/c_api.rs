//! The header is current, and the C programs in `tests/c` pass against both libraries.
#![cfg(unix)]

use std::env;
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
    let folder = library_folder().display().to_string();
    run_c_tests(&["-L", &folder, "-lpremask_c", &format!("-Wl,-rpath,{folder}")]);
}

#[test]
fn c_programs_pass_with_the_static_library() {
    let library = library_folder().join("libpremask_c.a").display().to_string();
    let system = ["-framework", "Security", "-framework", "CoreFoundation"];
    run_c_tests(&[&[&*library, "-ldl"][..], if cfg!(target_os = "macos") { &system } else { &[] }].concat());
}

fn run_c_tests(link_arguments: &[&str]) {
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

/// Cargo builds the libraries beside this test.
fn library_folder() -> PathBuf {
    env::current_exe().unwrap().parent().unwrap().to_owned()
}

#[track_caller]
fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
}
