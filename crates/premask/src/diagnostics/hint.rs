//! Finds a small change, to a text or to a schema's options, after which the text would match.

use crate::recipe::Recipe;
use crate::{CompileOptions, CompiledGrammar, Grammar, KeyOrder, Result, Whitespace, compile};

pub(super) fn hint(compiled: &CompiledGrammar, text: &[u8]) -> Result<Option<String>> {
    let text = String::from_utf8_lossy(text);
    let trimmed = text.trim_end_matches(['\r', '\n']);
    let texts = [
        (&*text, None),
        (trimmed, Some("without its final newline")),
        (&format!("{text}\n"), Some("with a final newline")),
        (&text.replace("\r\n", "\n"), Some("with LF line ends in place of CRLF")),
        (text.trim_start_matches('\u{FEFF}'), Some("without its byte order mark")),
        (trimmed.trim_start_matches('\u{FEFF}'), Some("without its byte order mark and its final newline")),
    ];
    for (grammar, option) in [(compiled.clone(), None)].into_iter().chain(with_wider_options(compiled)?) {
        for (text, repair) in texts {
            let mut matcher = grammar.matcher();
            if matcher.accept_bytes(text.as_bytes())? && matcher.is_accepting() {
                return Ok(Some(format!(
                    "it matches {}",
                    Vec::from_iter(repair.into_iter().chain(option)).join(", and ")
                )));
            }
        }
    }
    Ok(None)
}

/// If the grammar is a schema: the same schema under each wider choice of options, and that choice in words.
fn with_wider_options(
    compiled: &CompiledGrammar,
) -> Result<impl Iterator<Item = (CompiledGrammar, Option<&'static str>)>> {
    let (recipe, vocabulary) = (&*compiled.grammar()?.recipe, compiled.vocabulary());
    let choices = [
        ([true, false, false], "with the option --whitespace any, which lifts the caps on whitespace and digits"),
        ([false, true, false], "with the option --additional-properties"),
        ([false, false, true], "with the option --key-order any"),
        ([true, true, false], "with the options --whitespace any and --additional-properties"),
        ([true, true, true], "with the options --whitespace any, --additional-properties and --key-order any"),
    ];
    Ok(choices.into_iter().filter_map(move |([any_whitespace, any_keys, any_order], words)| {
        let mut recipe = recipe.clone();
        let Recipe::Schema { options, .. } = &mut recipe else { return None };
        options.whitespace = if any_whitespace { Whitespace::Any } else { options.whitespace };
        options.additional_properties |= any_keys;
        if any_order {
            options.key_order = KeyOrder::Any;
        }
        let lazily = CompileOptions { precompute: false, ..CompileOptions::default() };
        Some((compile(&Grammar::build(recipe).ok()?, &vocabulary, &lazily).ok()?, Some(words)))
    }))
}
