//! The built-in grammars.

use premask::diagnostics::{Sampler, verify};
use premask::{Grammar, Vocabulary};

use crate::{check, compile, vocabulary};

fn builtin(name: &str) -> Grammar {
    Grammar::builtin(name).unwrap()
}

#[test]
fn members_and_near_misses() {
    let [padded, overpadded] = [64, 65].map(|length| format!("[{}]", " ".repeat(length)));
    let values =
        ["0", "-0.5E+10", "1e10", "null", r#""\/\u00e9\ud800 語\u007f""#, "{\r\n\t\"\" : [ ] }", "[[],{}]", &padded];
    check(
        &builtin("json"),
        &values,
        &["", "01", "1.", "+1", "[1,]", "{a:1}", "\"\n\"", r#""\x41""#, "NaN", " 1", &overpadded],
    );
    check(&builtin("json_arr"), &["[]", "[\n1,\n  {\"a\": [2, 3]}\n]"], &["1", "[1, 2]", "[\n1,\n]"]);
    check(&builtin("arithmetic"), &["2 * (x + 1) = 10\n", "a=-b\nc_1/2.5=d\n"], &["1 + = 2\n", "1=1", "(1=1\n"]);
    let function = "int main(char *s, int n) {\n  /* go */ for (int i = 0; i < n; i++) { if (s[i] == 'x') { return -1; } else if (!f(\"\\n\")) {} }\n}\n";
    check(&builtin("c"), &["", function], &["int f() { return 1 }", "f() {}", "int f() { if (x) y = 1; }"]);
    check(
        &builtin("chess"),
        &["1. e4 e5\n2. Nf3 Nbd7\n3. exd8=Q+ O-O-O#\n4. Kh1\n"],
        &["1. e9 e5\n", "2. e4 e5\n", "1. e8 e5\n"],
    );
    check(&builtin("japanese"), &["今日は、いい天気。 カタカナ！"], &["", "hello", "猫  犬"]);
    check(&builtin("list"), &["- a\n- 語 b\n"], &["", "- \n", "-a\n", "- a\u{2028}\n"]);
}

/// Compares the JSON grammar with `serde_json`, on its samples and on those with one byte taken out.
#[test]
fn json_agrees_with_a_json_parser() {
    let (grammar, vocabulary) = (builtin("json"), vocabulary(&[]));
    let (compiled, mut sampler) = (compile(&grammar, &vocabulary), Sampler::new(&grammar, &vocabulary, 1).unwrap());
    let parses = |text: &[u8]| {
        str::from_utf8(text).is_ok_and(|text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok())
    };
    for _ in 0..300 {
        let sample = sampler.text().unwrap();
        assert!(parses(&sample), "{}", sample.escape_ascii());
        for cut in 0..sample.len() {
            let (text, mut matcher) = ([&sample[..cut], &sample[cut + 1..]].concat(), compiled.matcher());
            let matches = matcher.accept_bytes(&text).unwrap() && matcher.is_accepting();
            assert_eq!(matches, parses(&text) && text.trim_ascii() == text, "{}", text.escape_ascii());
        }
    }
}

#[test]
#[cfg(feature = "builtin")]
fn masks_are_those_of_the_reference_machine_on_a_real_vocabulary() {
    let vocabulary = Vocabulary::load("cl100k_base", None).unwrap();
    for name in Grammar::builtin_names() {
        let result = verify(&compile(&builtin(name), &vocabulary), 40, 0).unwrap();
        assert_eq!((result.steps, result.difference), (40, None), "{name}");
    }
}
