//! Grammars.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use premask::Grammar;
use premask::peg::Parser;

use crate::borrowed::{PremaskText, array, file_path, optional_string, required, string, texts};
use crate::error::{PremaskError, create, produce};
use crate::options::{PremaskReadOptions, PremaskSchemaOptions, PremaskTriggers};
use crate::owned::{PremaskBuffer, PremaskElements};
use crate::vocabulary::PremaskVocabulary;

/// A description of the allowed outputs. It knows no vocabulary yet.
pub struct PremaskGrammar(pub(crate) Grammar);

/// A `llama_grammar_element`. One whose `type` is 0 ends a rule.
#[repr(C)]
pub struct PremaskElement {
    r#type: u32,
    value: u32,
}

/// Parses GBNF. `root` is the start rule, and NULL means `root`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_grammar_from_gbnf(
    text: PremaskText,
    root: *const c_char,
    out: Option<&mut MaybeUninit<Option<Box<PremaskGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let root = unsafe { optional_string(root, "root") }?.unwrap_or("root");
        Ok(PremaskGrammar(Grammar::from_gbnf(text.text("text")?, root)?))
    })
}

/// Parses a Lark grammar. `root` is the start rule, and NULL means `start`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_grammar_from_lark(
    text: PremaskText,
    root: *const c_char,
    out: Option<&mut MaybeUninit<Option<Box<PremaskGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let root = unsafe { optional_string(root, "root") }?.unwrap_or("start");
        Ok(PremaskGrammar(Grammar::from_lark(text.text("text")?, root)?))
    })
}

/// The texts that `pattern` matches from their start to their end.
#[unsafe(no_mangle)]
pub extern "C" fn premask_grammar_from_regex(
    pattern: PremaskText,
    out: Option<&mut MaybeUninit<Option<Box<PremaskGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || Ok(PremaskGrammar(Grammar::from_regex(pattern.text("pattern")?)?)))
}

/// Exactly these texts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_grammar_from_choices(
    choices: *const PremaskText,
    count: usize,
    out: Option<&mut MaybeUninit<Option<Box<PremaskGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || Ok(PremaskGrammar(Grammar::from_choices(unsafe { texts(choices, count, "choices") }?)?)))
}

/// JSON that is valid under the schema. A keyword that cannot be enforced is an error.
#[unsafe(no_mangle)]
pub extern "C" fn premask_grammar_from_json_schema(
    schema: PremaskText,
    options: Option<&PremaskSchemaOptions>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let documents = |uri: &str| PremaskSchemaOptions::document(options, uri);
        let (schema, options) = (schema.text("schema")?, PremaskSchemaOptions::read(options)?);
        Ok(PremaskGrammar(Grammar::from_json_schema_with_documents(schema, &options, documents)?))
    })
}

/// Reads the JSON of a structural tag. `options` apply to its schemas, wherever the tag itself says nothing.
#[unsafe(no_mangle)]
pub extern "C" fn premask_grammar_from_structural_tag(
    tag: PremaskText,
    options: Option<&PremaskSchemaOptions>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        Ok(PremaskGrammar(Grammar::from_structural_tag(tag.text("tag")?, &PremaskSchemaOptions::read(options)?)?))
    })
}

/// The texts that a saved PEG parser reads whole. With `lazy`, free text and then a trigger rule.
#[unsafe(no_mangle)]
pub extern "C" fn premask_grammar_from_peg(
    parser: PremaskText,
    lazy: bool,
    options: Option<&PremaskSchemaOptions>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let parser = Parser::from_json(parser.text("parser")?).map_err(premask::Error::from)?;
        Ok(PremaskGrammar(Grammar::from_peg(&parser, lazy, &PremaskSchemaOptions::read(options)?)?))
    })
}

/// Reads llama.cpp's element arrays, laid end to end. `root` is the number of the start rule.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_grammar_from_elements(
    elements: *const PremaskElement,
    count: usize,
    root: usize,
    out: Option<&mut MaybeUninit<Option<Box<PremaskGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let rules = unsafe { array(elements, count, "elements") }?.split_inclusive(|element| element.r#type == 0);
        let rules = rules.map(|rule| rule.iter().map(|element| (element.r#type, element.value)).collect());
        Ok(PremaskGrammar(Grammar::from_elements(rules.collect(), root)?))
    })
}

/// Reads a grammar of any kind from text.
#[unsafe(no_mangle)]
pub extern "C" fn premask_grammar_from_text(
    text: PremaskText,
    options: Option<&PremaskReadOptions>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let text = text.text("text")?;
        PremaskReadOptions::with(options, |options| Grammar::from_text(text, options)).map(PremaskGrammar)
    })
}

/// Reads a grammar of any kind from a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_grammar_from_file(
    path: *const c_char,
    options: Option<&PremaskReadOptions>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let path = unsafe { file_path(path, "path") }?;
        PremaskReadOptions::with(options, |options| Grammar::from_file(path, options)).map(PremaskGrammar)
    })
}

/// One of json, json_arr, arithmetic, c, chess, japanese and list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_grammar_builtin(
    name: *const c_char,
    out: Option<&mut MaybeUninit<Option<Box<PremaskGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || Ok(PremaskGrammar(Grammar::builtin(unsafe { string(name, "name") }?)?)))
}

/// Free text up to the first of `triggers`, and from that trigger on, `grammar`.
#[unsafe(no_mangle)]
pub extern "C" fn premask_grammar_lazy(
    grammar: Option<&PremaskGrammar>,
    triggers: Option<&PremaskTriggers>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || Ok(PremaskGrammar(required(grammar, "grammar")?.0.lazy(&required(triggers, "triggers")?.read()?)?)))
}

/// GBNF with the same language, here and in llama.cpp.
#[unsafe(no_mangle)]
pub extern "C" fn premask_grammar_to_gbnf(
    grammar: Option<&PremaskGrammar>,
    out: Option<&mut MaybeUninit<PremaskBuffer>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(grammar, "grammar")?.0.to_gbnf()?.into()))
}

/// llama.cpp's element arrays, laid end to end, with the start rule first. `vocabulary` may be NULL unless the grammar
/// names a token by its spelling.
#[unsafe(no_mangle)]
pub extern "C" fn premask_grammar_to_elements(
    grammar: Option<&PremaskGrammar>,
    vocabulary: Option<&PremaskVocabulary>,
    out: Option<&mut MaybeUninit<PremaskElements>>,
) -> Option<Box<PremaskError>> {
    produce(out, || {
        let rules = required(grammar, "grammar")?.0.to_elements(vocabulary.map(|vocabulary| &vocabulary.0))?;
        Ok(Vec::from_iter(rules.into_iter().flatten().map(|(r#type, value)| PremaskElement { r#type, value })).into())
    })
}

/// How many things were accepted that may not be what the author meant. It is 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn premask_grammar_warning_count(grammar: Option<&PremaskGrammar>) -> usize {
    grammar.map_or(0, |grammar| grammar.0.warnings().len())
}

/// One warning, which lives as long as the grammar. It is empty if there is no such warning.
#[unsafe(no_mangle)]
pub extern "C" fn premask_grammar_warning(grammar: Option<&PremaskGrammar>, index: usize) -> PremaskText {
    PremaskText::lend(grammar.and_then(|grammar| grammar.0.warnings().get(index)).map(String::as_bytes))
}

/// Frees a grammar. What was compiled from it stays valid.
#[unsafe(no_mangle)]
pub extern "C" fn premask_grammar_free(grammar: Option<Box<PremaskGrammar>>) {
    drop(grammar);
}
