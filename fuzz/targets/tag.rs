//! Structural tags; and lists of tools, whose parser must read whatever their grammar allows.
#![no_main]

use premask::tools::{Choice, Format};
use premask::{Kind, SchemaOptions, ToolOptions, Tools};
use premask_fuzz::{LIMITS, check, check_text, shown};

fn check_tools(text: &str) -> Option<()> {
    let (format, _) = Format::ALL[text.len() % Format::ALL.len()];
    let options = ToolOptions { format, choice: Choice::Required, ..ToolOptions::default() };
    let tools = shown(Tools::new(text, &options, &SchemaOptions::default()))?;
    shown(tools.parse(text));
    check(tools.grammar(), |sample| assert!(!tools.parse(sample).expect("a sample parses").is_partial))
}

premask_fuzz::mutate_as_json!();

libfuzzer_sys::fuzz_target!(|text: &str| {
    if text.starts_with('[') { _ = LIMITS.apply(|| check_tools(text)) } else { check_text(Kind::Tag, text) }
});
