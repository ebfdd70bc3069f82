//! Whether a text is a member of a language; and if not, where it stops fitting and why.

use std::fmt;

use serde::Serialize;

use super::hint::hint;
use crate::error::Excerpt;
use crate::{CompiledGrammar, Expected, Matcher, Result, TokenId};

/// Where an output stops fitting a grammar. `Display` gives the whole report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mismatch {
    /// How many bytes fit.
    pub byte_offset: usize,
    /// How many tokens fit, if the output was given as tokens.
    pub token_index: Option<usize>,
    /// The line of that place, from 1.
    pub line: u32,
    /// The character in that line, from 1.
    pub column: u32,
    /// Whether the whole output fits, and only stops too early.
    pub is_incomplete: bool,
    /// What could have come there.
    pub expected: Expected,
    /// The likely cause, where there is one.
    pub hint: Option<String>,
    #[serde(skip)]
    text_line: String,
}

/// `None` if `text` is a member of the language. Special tokens may be spelled out where the grammar names them.
pub fn check_text(compiled: &CompiledGrammar, text: &[u8]) -> Result<Option<Mismatch>> {
    let mut reading = Reading::furthest(compiled, text, true)?;
    if reading.is_match() {
        return Ok(None);
    }
    Ok(Some(Mismatch { hint: hint(compiled, text)?, ..Mismatch::new(&reading, text)? }))
}

/// A matcher after `text`, which need not be a whole output; or where it stops fitting.
pub fn read_prefix(compiled: &CompiledGrammar, text: &[u8]) -> Result<Result<Matcher, Mismatch>> {
    let reading = Reading::furthest(compiled, text, false)?;
    Ok(if reading.is_whole { Ok(reading.matcher) } else { Err(Mismatch::new(&reading, text)?) })
}

/// `None` if `tokens` are a whole output. They may end with a stop token.
pub fn check_tokens(compiled: &CompiledGrammar, tokens: &[TokenId]) -> Result<Option<Mismatch>> {
    let mut reading = Reading::of_tokens(compiled, tokens)?;
    if reading.is_match() {
        return Ok(None);
    }
    let token_index = Some(reading.matcher.history().len());
    Ok(Some(Mismatch { token_index, ..Mismatch::new(&reading, &spell(compiled, tokens))? }))
}

fn spell(compiled: &CompiledGrammar, tokens: &[TokenId]) -> Vec<u8> {
    tokens.iter().filter_map(|&token| compiled.engine.vocabulary().token_bytes(token)).flatten().copied().collect()
}

/// A matcher that has read as much of an input as fits.
struct Reading {
    matcher: Matcher,
    byte_offset: usize,
    is_whole: bool,
}

impl Reading {
    /// Reads `text` as text and, if the grammar has token terminals, as tokens. The one that gets further counts.
    fn furthest(compiled: &CompiledGrammar, text: &[u8], must_end: bool) -> Result<Self> {
        let mut matcher = compiled.matcher();
        let byte_offset = read_leading(&mut matcher, text)?;
        let mut as_text = Self { matcher, byte_offset, is_whole: byte_offset == text.len() };
        let has_tokens = compiled.engine.automaton().reads_tokens();
        let Some(tokens) = has_tokens.then(|| compiled.vocabulary().split_with_special_tokens(text)).flatten() else {
            return Ok(as_text);
        };
        let mut as_tokens = Self::of_tokens(compiled, &tokens)?;
        let merit = |reading: &mut Self| (reading.byte_offset, must_end && reading.is_match());
        Ok(if merit(&mut as_text) > merit(&mut as_tokens) { as_text } else { as_tokens })
    }

    fn of_tokens(compiled: &CompiledGrammar, tokens: &[TokenId]) -> Result<Self> {
        let mut matcher = compiled.matcher();
        let fitting = &tokens[..matcher.validate_tokens(tokens)?];
        matcher.accept_tokens(fitting)?;
        Ok(Self { matcher, byte_offset: spell(compiled, fitting).len(), is_whole: fitting.len() == tokens.len() })
    }

    fn is_match(&mut self) -> bool {
        self.is_whole && self.matcher.is_accepting()
    }
}

/// Accepts as many whole characters of `text` as fit, and returns their length in bytes.
fn read_leading(matcher: &mut Matcher, text: &[u8]) -> Result<usize> {
    let (mut fitting, mut stride) = (0, text.len());
    while stride > 0 && fitting < text.len() {
        let is_boundary = |&end: &usize| text.get(end).is_none_or(|byte| byte & 0xC0 != 0x80);
        let end = (text.len().min(fitting + stride)..).take(4).find(is_boundary).unwrap_or(fitting + stride);
        if matcher.accept_bytes(&text[fitting..end])? { fitting = end } else { stride /= 2 }
    }
    Ok(fitting)
}

impl Mismatch {
    fn new(&Reading { ref matcher, byte_offset, is_whole }: &Reading, text: &[u8]) -> Result<Self> {
        let is_line_end = |byte: &u8| *byte == b'\n';
        let line_start = text[..byte_offset].iter().rposition(is_line_end).map_or(0, |end| end + 1);
        Ok(Self {
            byte_offset,
            token_index: None,
            line: text[..byte_offset].split(is_line_end).count() as u32,
            column: String::from_utf8_lossy(&text[line_start..byte_offset]).chars().count() as u32 + 1,
            is_incomplete: is_whole,
            expected: matcher.expected()?,
            hint: None,
            text_line: String::from_utf8_lossy(text[line_start..].split(is_line_end).next().unwrap_or_default()).into(),
        })
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { byte_offset, line, column, .. } = *self;
        let what = if self.is_incomplete { "the text ends too early" } else { "the text stops matching" };
        let token = self.token_index.map_or_else(String::new, |index| format!(", token index {index}"));
        writeln!(out, "{what} at line {line}, column {column} (byte offset {byte_offset}{token})")?;
        write!(out, "{}\n{}", Excerpt { text: &self.text_line, line, column }, self.expected)?;
        self.hint.iter().try_for_each(|hint| write!(out, "\nhint: {hint}"))
    }
}
