//! Lark grammars.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| premask_fuzz::check_text(premask::Kind::Lark, text));
