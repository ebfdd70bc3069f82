//! Reads GBNF text character by character, and knows its line and column.

use crate::{GbnfError, GbnfErrorKind, Place};

/// A place in GBNF text. Copy it to look ahead.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    rest: &'a str,
    line: u32,
    column: u32,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.strip_prefix('\u{FEFF}').unwrap_or(text), line: 1, column: 1 }
    }

    pub fn line(&self) -> u32 {
        self.line
    }

    pub fn place(&self) -> Place {
        Place::Text { line: self.line, column: self.column }
    }

    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub fn is_at(&self, text: &str) -> bool {
        self.rest.starts_with(text)
    }

    /// The next character. CRLF reads as one line feed, so a literal that spans lines means the same on any system.
    pub fn bump(&mut self) -> Option<char> {
        if self.is_at("\r\n") {
            self.rest = &self.rest[1..];
        }
        let char = self.peek()?;
        self.rest = &self.rest[char.len_utf8()..];
        (self.line, self.column) = if char == '\n' { (self.line + 1, 1) } else { (self.line, self.column + 1) };
        Some(char)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.is_at(text);
        if found {
            text.chars().for_each(|_| _ = self.bump());
        }
        found
    }

    pub fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let start = self.rest;
        while self.peek().is_some_and(&keep) {
            self.bump();
        }
        &start[..start.len() - self.rest.len()]
    }

    /// Skips blanks, line ends and comments. Returns whether a line ended among them.
    pub fn skip_blanks(&mut self) -> bool {
        let mut line_ended = false;
        loop {
            line_ended |= self.take_while(char::is_whitespace).contains(['\n', '\r']);
            if !self.is_at("#") {
                return line_ended;
            }
            self.take_while(|char| !matches!(char, '\n' | '\r'));
        }
    }

    /// A rule's name, or nothing.
    pub fn name(&mut self) -> &'a str {
        self.take_while(|char| char.is_ascii_alphanumeric() || matches!(char, '-' | '_'))
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Result<Option<T>, GbnfError> {
        let place = self.place();
        match self.take_while(|char| char.is_ascii_digit()) {
            "" => Ok(None),
            digits => digits.parse().map(Some).map_err(|_| GbnfErrorKind::NumberTooLarge.at(place)),
        }
    }

    /// One character of a literal or a class, as a code point; `None` at the end of the text.
    pub fn code_point(&mut self) -> Result<Option<u32>, GbnfError> {
        let place = self.place();
        let escaped = self.eat("\\");
        let Some(char) = self.bump() else { return Ok(None) };
        Ok(Some(match char {
            _ if !escaped => char.into(),
            'n' => 0x0A,
            'r' => 0x0D,
            't' => 0x09,
            'x' => self.hex_digits(2)?,
            'u' => self.hex_digits(4)?,
            'U' => self.hex_digits(8)?,
            _ if char.is_ascii_punctuation() || char == ' ' => char.into(),
            _ => return Err(GbnfErrorKind::UnknownEscape(char).at(place)),
        }))
    }

    fn hex_digits(&mut self, count: usize) -> Result<u32, GbnfError> {
        (0..count).try_fold(0, |value, _| {
            let digit = self.peek().and_then(|char| char.to_digit(16)).ok_or_else(|| self.unexpected("a hex digit"))?;
            self.bump();
            Ok(value << 4 | digit)
        })
    }

    pub fn expect(&mut self, text: &str, expected: &'static str) -> Result<(), GbnfError> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    pub fn unexpected(&self, expected: &'static str) -> GbnfError {
        GbnfErrorKind::Unexpected { expected, found: self.peek() }.at(self.place())
    }
}
