use schema_frontend::Options;

use crate::{check, check_with};

#[test]
fn types_and_constants() {
    check("true", r#"null | -1.5e+300 | "" | [[], {"a": {}}]"#, r#"nul | 01 | 1. | [1,] | {"a"} | {,} |  1"#);
    check(r#"{"type": ["integer", "null"]}"#, "null | -7 | 7.00", r#"7.5 | "7" | true"#);
    check(r#"{"$schema": "http://json-schema.org/draft-04/schema#", "type": "integer"}"#, "7", "7.0");
    check(
        r#"{"enum": [1e2, 0.50, false, "a", [1], {"k": null}]}"#,
        r#"100 | 100.0 | 0.5 | false | [ 1 ] | {"k":null}"#,
        "0 | true | [] | {}",
    );
    check(r#"{"enum": ["a", "bb", 3], "type": "string", "minLength": 2}"#, r#""bb""#, r#""a" | 3"#);
    check(r#"{"const": "é\"\n🦊"}"#, r#""é\"\n🦊" | "\u00e9\"\n\ud83e\udd8a""#, r#""e\"\n🦊""#);
}

#[test]
fn strings_are_json_and_count_code_points() {
    check(
        r#"{"type": "string"}"#,
        r#""\/\b\u0041\uD83E\udd8a""#,
        "\"\t\" | \"\\x\" | \"\\ud83e\" | \"\\udd8a\" | \"\\u12\"",
    );
    check(r#"{"minLength": 2, "maxLength": 2}"#, r#""🦊é" | "\ud83e\udd8a\n" | 1"#, r#""\ud83e\udd8a" | "abc""#);
    check(r#"{"minLength": 2}"#, r#""ab" | "abc""#, r#""a""#);
}

#[test]
fn a_pattern_is_a_search_in_the_decoded_string() {
    check(r#"{"pattern": "b+c"}"#, r#""abcd" | "\nbc\"""#, r#""b c""#);
    check(r#"{"pattern": "^a|b$"}"#, r#""ax" | "xb""#, r#""xa" | "b\n""#);
    check(r#"{"pattern": "^[\"\\t]é$"}"#, r#""\"é" | "\t\u00E9" | "\u0009é""#, r#"""é" | "\té\u00e9""#);
    check(
        r#"{"pattern": "^[\\u{10001}-\\u{10C00}]$"}"#,
        r#""\ud800\udc01" | "\ud801\udc00" | "\ud803\udc00""#,
        r#""\ud800\udc00" | "\ud803\udc01""#,
    );
    check(r#"{"pattern": "^(ab)+$", "minLength": 3, "maxLength": 5}"#, r#""abab""#, r#""ab" | "ababab""#);
    check(r#"{"pattern": "^[a-z]{2,900000}$", "maxLength": 3}"#, r#""abc""#, r#""a" | "abcd""#);
    check(r#"{"pattern": "a.{30}$"}"#, &format!("\"ba{}\"", "b".repeat(30)), r#""ab""#);
    check(r#"{"pattern": "^a.b$"}"#, "", r#""a\nb""#);
    check_with(&Options { dotall: true, ..Options::default() }, r#"{"pattern": "^a.b$"}"#, r#""a\nb""#, "");
}

#[test]
fn formats() {
    let quote = |texts: &str| texts.split(' ').map(|text| format!("\"{text}\"")).collect::<Vec<_>>().join(" | ");
    for (format, accepted, rejected) in [
        ("date", "2024-02-29 2000-02-29 0001-12-31", "2023-02-29 1900-02-29 2024-04-31 0000-01-01"),
        ("time", "23:59:59Z 00:00:00.123+05:30", "24:00:00Z 12:00:60Z 12:00:00"),
        ("date-time", "2024-02-29T12:00:00Z", "2024-02-29 2024-02-30T12:00:00Z"),
        ("duration", "P1Y2M3DT4H5M6S PT5M P2W", "P PT P1D2Y P1Y2W"),
        ("email", "a.b+c@example.org", "a..b@example.org a@-example.org a@é.org a"),
        ("idn-email", "é@例え.jp", "é"),
        ("hostname", "localhost a-b.example.org", "-a.org a..org a_b xn--a.org"),
        ("idn-hostname", "bücher.example", "-ü"),
        ("ipv4", "0.10.200.255", "1.2.3.256 01.2.3.4 1.2.3"),
        ("ipv6", ":: 1:2:3:4:5:6:7:8 fe80::1 ::ffff:1.2.3.4", "1::2::3 1:2:3:4:5:6:7 12345::"),
        ("uri", "https://u@[::1]:80/a%20b?c#d urn:a:b mailto:a@b", "/a http://a/%2 http://é"),
        ("uri-reference", "../a?b #c //host a:b", r"a\\b 1a:b"),
        ("iri", "http://é.org/ü", "é"),
        ("iri-reference", "é/ü", "<"),
        ("uri-template", "/a/{b}{?c,d*}", "{a {}"),
        ("json-pointer", "/a~1b/0", "a /~2"),
        ("relative-json-pointer", "0# 12/a", "/a 01"),
        ("regex", r"^(a|[b-])+\\d{3,16}$", "(a a** [z-a]"),
        ("uuid", "01234567-89ab-CDEF-0123-456789abcdef", "0123456789abcdef0123456789abcdef"),
        ("uuid4", "01234567-89ab-4def-8123-456789abcdef", "01234567-89ab-1def-8123-456789abcdef"),
    ] {
        check(&format!(r#"{{"format": "{format}"}}"#), &quote(accepted), &quote(rejected));
    }
    let label = "a".repeat(63);
    check(r#"{"format": "hostname"}"#, &quote(&label), &quote(&format!("a{label} {label}.{label}.{label}.{label}")));
    check(r#"{"format": "colour"}"#, r#""anything""#, "");
    let all = r#"{"format": "date-time", "pattern": "^2024", "maxLength": 20}"#;
    check(all, &quote("2024-02-29T12:00:00Z"), &quote("2023-01-01T12:00:00Z 2024-02-29T12:00:00.5Z"));
}

#[test]
fn a_negated_format_excludes_what_any_validator_would_take() {
    check(r#"{"not": {"format": "time"}}"#, r#""noon""#, r#""12:00:00Z" | "23:59:60Z""#);
    check(r#"{"oneOf": [{"format": "email"}, {"const": "root@localhost"}]}"#, r#""a@b.org""#, r#""root@localhost""#);
}

#[test]
fn numbers_are_exact() {
    let u64_range = r#"{"type": "integer", "minimum": 0, "maximum": 18446744073709551615}"#;
    check(u64_range, "0 | 18446744073709551615", "-1 | 18446744073709551616 | 1e3");
    check(r#"{"exclusiveMinimum": 0.1, "maximum": 1e2}"#, "0.10000000000000000001 | 100.000", "0.10 | 100.001");
    check(r#"{"minimum": 1, "exclusiveMinimum": true}"#, "1.5", "1");
    check(r#"{"multipleOf": 0.01}"#, "19.99 | -0.070 | 3", "0.001");
    check(r#"{"multipleOf": 1e9}"#, "0 | 3000000000", "300000000");
    check(r#"{"multipleOf": 1048576, "minimum": 1, "maximum": 1e8}"#, "3145728", "0 | 3145729");
    check(r#"{"type": "number", "not": {"type": "integer"}}"#, "1.5", "1 | 1.0 | 15e0");
}

#[test]
fn by_default_a_number_is_safe_as_a_double() {
    let check = |schema, accepted: &str, rejected| check_with(&Options::default(), schema, accepted, rejected);
    check(
        "{}",
        "0.000123456789012345 | 18446744073709551615 | 1e-99",
        "0.1234567890123456 | 100000000000000000000 | 1e400",
    );
    check(r#"{"type": "integer"}"#, "7", "7.0");
    check(r#"{"exclusiveMaximum": 1}"#, "0.999999999999999", "0.99999999999999999");
    check(r#"{"exclusiveMaximum": 1e18}"#, "999999999999999000", "999999999999999999");
    check(r#"{"minimum": 1e30}"#, &format!("2{}", "0".repeat(30)), "");
    check(r#"{"exclusiveMinimum": 0, "maximum": 1e-30}"#, &format!("0.{}5", "0".repeat(30)), "0");
}
