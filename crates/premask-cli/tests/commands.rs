//! Runs the real program, offline, on its default vocabulary.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            std::fs::create_dir_all(folder.0.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(folder.0.path().join(name), text).unwrap();
        }
        folder
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_premask"));
        command.args(args).current_dir(self.0.path());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs `premask`, checks its exit status, and returns what it printed; its errors if the status is 2.
    #[track_caller]
    fn run(&self, status: i32, args: &[&str], stdin: &str) -> String {
        let mut child = self.command(args).spawn().unwrap();
        child.stdin.take().unwrap().write_all(stdin.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{args:?}: {output:?}");
        String::from_utf8(if status == 2 { output.stderr } else { output.stdout }).unwrap()
    }

    #[track_caller]
    fn says(&self, status: i32, line: &str, wanted: &str) {
        let printed = self.run(status, &line.split(' ').collect::<Vec<_>>(), "");
        assert!(printed.contains(wanted), "{line}: {printed}");
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(0, &line.split(' ').chain(["--json"]).collect::<Vec<_>>(), "")).unwrap()
    }
}

const ANSWER: &str = "root ::= answer \"!\"\nanswer ::= \"yes\" | \"no\"\n";

#[test]
fn a_blob_serves_every_command_in_another_process() {
    let folder = Folder::with(&[("a.gbnf", ANSWER)]);
    assert_eq!(folder.json("compile a.gbnf -o a.pmask")["complete"], true);
    assert_eq!(folder.json("mask a.pmask --prefix yes")["tokens"], json!([{"id": 0, "text": "!"}]));
    folder.says(0, "check a.pmask --text no!", "matches");
    folder.says(0, "verify a.pmask --steps 20", "no difference from the reference machine in 20 masks");
    folder.says(0, "inspect a.pmask", "format version");
    folder.says(0, "inspect a.pmask --dot", "digraph");
    folder.says(0, "convert a.pmask --to gbnf", ANSWER);
    assert!(
        folder.json("sample a.pmask -n 9").as_array().unwrap().iter().all(|sample| sample == "yes!" || sample == "no!")
    );
    folder.says(2, "mask a.pmask --tokenizer cl100k_base", "a.pmask: the blob was compiled for another vocabulary");
    folder.says(0, "inspect a.pmask --tokenizer cl100k_base", "fingerprint");
    folder.says(2, "mask a.pmask --root answer", "keeps the options");
}

#[test]
fn check_says_where_and_why() {
    let folder =
        Folder::with(&[("a.gbnf", ANSWER), ("saved.txt", "yes!\n"), ("t.gbnf", "root ::= \"a\" <|endofprompt|>")]);
    folder.says(
        1,
        "check a.gbnf --text yep",
        "line 1, column 3 (byte offset 2)\n  1 | yep\n    |   ^\nexpected \"s\"\nin answer (line 2)",
    );
    folder.says(1, "check a.gbnf --text no", "ends too early");
    folder.says(1, "check a.gbnf saved.txt", "hint: it matches without its final newline");
    folder.says(0, "check a.gbnf --root answer --text no", "matches");
    folder.says(0, "check a.gbnf --tokens 77,78,0,199999", "matches");
    folder.says(1, "check a.gbnf --tokens 77,0", "token index 1");
    folder.says(0, "check t.gbnf --text a<|endofprompt|>", "matches");
    folder.run(0, &["check", "a.gbnf"], "yes!");
    folder.run(0, &["check", "-", "--text", "yes!"], ANSWER);
}

#[test]
fn a_folder_compiles_as_far_as_it_can() {
    let folder =
        Folder::with(&[("in/a.GBNF", ANSWER), ("in/bad.gbnf", "root ::= b"), ("in/notes.txt", ""), ("a.gbnf", ANSWER)]);
    folder.says(2, "compile in builtin:list -o out", "bad.gbnf:1:10: rule `b` is not defined");
    assert!(
        folder.read("out/a.pmask").starts_with(b"PREMASK") && folder.read("out/list.pmask").starts_with(b"PREMASK")
    );
    folder.says(2, "compile in a.gbnf -o out", "would both be written");
}

#[test]
fn a_failed_compile_leaves_files_whole() {
    let folder = Folder::with(&[("a.gbnf", ANSWER), ("bad.gbnf", "root ::= ("), ("old.pmask", "earlier")]);
    folder.says(2, "compile bad.gbnf -o old.pmask", "never closed");
    folder.says(2, "compile a.gbnf -o a.gbnf", "would replace its own grammar");
    assert_eq!((folder.read("old.pmask"), folder.read("a.gbnf")), (b"earlier".to_vec(), ANSWER.as_bytes().to_vec()));
}

#[test]
fn element_arrays_read_back() {
    let folder = Folder::with(&[("a.gbnf", ANSWER)]);
    folder.says(0, "convert a.gbnf --to elements -o a.txt", "");
    folder.says(0, "check a.txt --kind elements --text yes!", "matches");
}

#[test]
fn schemas_take_their_options_as_flags() {
    let schema = r#"{"properties": {"a": {"$ref": "urn:a"}, "b": {"uniqueItems": true}}}"#;
    let folder = Folder::with(&[
        ("s.json", schema),
        ("a.json", r#"{"const": 1}"#),
        ("tool.json", r#"{"name": "f", "schema": {}}"#),
    ]);
    folder.says(2, "mask s.json", "s.json#/properties/a/$ref");
    folder.says(2, "mask s.json --document urn:a=a.json", "s.json#/properties/b/uniqueItems");
    folder.says(
        0,
        "compile s.json --document urn:a=a.json --lenient --key-order b --whitespace compact -o s.pmask",
        "",
    );
    folder.says(0, r#"check s.pmask --text {"b":[],"a":1}"#, "matches");
    folder.says(1, r#"check s.pmask --text {"a":2}"#, "column 6");
    folder.says(2, "mask tool.json", "not a JSON Schema");
}

#[test]
fn names_stay_text_in_the_plot() {
    let folder = Folder::with(&[("a&b.gbnf", ANSWER)]);
    let rows = folder.json("bench a&b.gbnf --steps 50 --reference-steps 3 --plot plot.svg");
    assert_eq!((&rows[0]["step"]["steps"], &rows[0]["reference_step"]["steps"]), (&json!(50), &json!(3)));
    assert!(String::from_utf8(folder.read("plot.svg")).unwrap().contains(">a&amp;b<"));
}

#[test]
fn bad_input_has_status_2() {
    let folder = Folder::with(&[("cut.pmask", "PREMASK\0abc")]);
    folder.says(2, "mask missing.gbnf", "missing.gbnf");
    folder.says(2, "mask builtin:jsno", "there are json, json_arr");
    folder.says(2, "mask builtin:json --prefix x", "the prefix does not fit");
    folder.says(2, "mask cut.pmask", "cut short");
    folder.says(2, "mask builtin:json --tokenizer ./missing.json", "no such file");
    folder.says(2, "check builtin:json --tokens 1,x", "`x` is not a token id");
    folder.says(2, "frobnicate", "unrecognized");
}

#[test]
fn limits_are_flags_and_a_refusal_names_its_flag() {
    let folder = Folder::with(&[("a.gbnf", ANSWER), ("deep.regex", &["(".repeat(1001), ")".repeat(1001)].concat())]);
    folder.says(2, "mask deep.regex", "hint: --max-nesting raises this limit");
    folder.says(0, "check deep.regex --text= --max-nesting 2000", "matches");
    folder.says(2, "compile a.gbnf -o a.pmask --max-states 3", "hint: --max-states");
    folder.says(2, "convert a.gbnf --to gbnf --max-source-bytes 9", "a.gbnf: the source has more than 9 bytes");
    assert_eq!(folder.json("compile a.gbnf -o a.pmask --precompute-work 0")["complete"], false);
}

#[test]
fn a_killed_compile_leaves_a_whole_blob() {
    // The recipe holds the comment, so that much of the command's time goes into writing.
    let long = format!("{ANSWER}#{}", "x".repeat(4 << 20));
    let folder = Folder::with(&[("a.gbnf", ANSWER), ("long.gbnf", &long)]);
    let [earlier, later] = ["a", "long"].map(|name| {
        folder.says(0, &format!("compile {name}.gbnf -o {name}.pmask"), "");
        folder.read(&format!("{name}.pmask"))
    });
    let sizes =
        || -> u64 { folder.0.path().read_dir().unwrap().flat_map(|entry| entry?.metadata()).map(|it| it.len()).sum() };
    for delay in [0, 0, 1, 3, 10] {
        std::fs::write(folder.0.path().join("a.pmask"), &earlier).unwrap();
        let (before, mut child) =
            (sizes(), folder.command(&["compile", "long.gbnf", "-o", "a.pmask"]).spawn().unwrap());
        while sizes() == before && child.try_wait().unwrap().is_none() {}
        std::thread::sleep(Duration::from_millis(delay));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!([&earlier, &later].contains(&&folder.read("a.pmask")));
    }
}

#[test]
fn files_as_people_save_them_give_the_same_masks() {
    let tokenizer = r#"{ "decoder": {"type": "ByteLevel"},
        "model": {"vocab": {"y": 0, "es": 1, "no": 2, "!": 3, "\"": 4}} }"#;
    let files = [
        ("gbnf", "# Either\nroot ::= answer \"!\"\nanswer ::= \"yes\" |\n  \"no\"", vec![0, 2]),
        ("lark", "// Either\nstart: answer \"!\"\nanswer: \"yes\"\n  | \"no\"", vec![0, 2]),
        ("regex", "(yes|no)!", vec![0, 2]),
        ("json", "{\n  \"enum\": [\"yes\", \"no\"]\n}", vec![4]),
    ];
    let savings: [fn(&str) -> String; 3] = [
        |text| text.into(),
        |text| format!("\u{FEFF}{text}\n").replace('\n', "\r\n"),
        |text| format!("{text}\n\n").replace(' ', "\t"),
    ];
    for ((extension, text, expected), save) in files.iter().flat_map(|file| savings.map(|save| (file, save))) {
        let (grammar, tokens) = (format!("à part/réponse 1.{}", extension.to_uppercase()), "à part/Tokenizer é.JSON");
        let folder = Folder::with(&[(&grammar, &save(text)), (tokens, &save(tokenizer))]);
        let report: Value = folder.run(0, &["mask", &grammar, "--tokenizer", tokens, "--json"], "").parse().unwrap();
        let ids =
            Vec::from_iter(report["tokens"].as_array().unwrap().iter().map(|token| token["id"].as_i64().unwrap()));
        assert_eq!(&ids, expected, "{:?}", save(text));
    }
}
