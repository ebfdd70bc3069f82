//! Reads a grammar's text character by character, and knows its line and column.

use crate::{Count, GbnfError, GbnfErrorKind, Place, RangeSet};

/// A place in a grammar's text. Copy it to look ahead.
#[derive(Clone, Copy, Debug)]
pub struct Cursor<'a> {
    rest: &'a str,
    line: u32,
    column: u32,
}

impl<'a> Cursor<'a> {
    /// The start of `text`, after any byte order mark.
    pub fn new(text: &'a str) -> Self {
        Self { rest: text.strip_prefix('\u{FEFF}').unwrap_or(text), line: 1, column: 1 }
    }

    /// The text that is yet to be read.
    pub fn rest(&self) -> &'a str {
        self.rest
    }

    pub(crate) fn line(&self) -> u32 {
        self.line
    }

    /// The line and the column.
    pub fn place(&self) -> Place {
        Place::Text { line: self.line, column: self.column }
    }

    /// The next character, without taking it.
    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    /// Whether `text` comes next.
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

    /// Takes `text` if it comes next.
    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.is_at(text);
        if found {
            text.chars().for_each(|_| _ = self.bump());
        }
        found
    }

    /// Takes characters for as long as they are to be kept.
    pub fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let start = self.rest;
        while self.peek().is_some_and(&keep) {
            self.bump();
        }
        &start[..start.len() - self.rest.len()]
    }

    /// Skips blanks, line ends and comments. Returns whether a line ended among them.
    pub(crate) fn skip_blanks(&mut self) -> bool {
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
    pub(crate) fn name(&mut self) -> &'a str {
        self.take_while(|char| char.is_ascii_alphanumeric() || matches!(char, '-' | '_'))
    }

    /// Reads decimal digits, if there are any.
    pub fn number<T: std::str::FromStr>(&mut self) -> Result<Option<T>, GbnfError> {
        let place = self.place();
        match self.take_while(|char| char.is_ascii_digit()) {
            "" => Ok(None),
            digits => digits.parse().map(Some).map_err(|_| GbnfErrorKind::NumberTooLarge.at(place)),
        }
    }

    /// One character of a literal or a class, as a code point; `None` at the end of the text.
    pub(crate) fn code_point(&mut self) -> Result<Option<u32>, GbnfError> {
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

    /// Reads a list of token ids such as `7,20-29`, and the `]` after it.
    pub fn token_ids(&mut self) -> Result<RangeSet<u32>, GbnfError> {
        let id = |cursor: &mut Self| cursor.number::<u32>()?.ok_or_else(|| cursor.unexpected("a token id"));
        let mut ranges = Vec::new();
        while ranges.is_empty() || self.eat(",") {
            let place = self.place();
            let first = id(self)?;
            let last = if self.eat("-") { id(self)? } else { first };
            if last < first {
                return Err(GbnfErrorKind::ReversedRange { min: first.into(), max: last.into() }.at(place));
            }
            ranges.push(first..last.checked_add(1).ok_or(GbnfErrorKind::NumberTooLarge.at(place))?);
        }
        self.expect("]", "`,` or `]`")?;
        Ok(ranges.into_iter().collect())
    }

    /// Reads a repetition operator, if one is next.
    pub fn count(&mut self) -> Result<Option<Count>, GbnfError> {
        let count = match self.peek() {
            Some('*') => Count::ANY,
            Some('+') => Count::at_least(1),
            Some('?') => Count::OPTIONAL,
            Some('{') => return self.bounds().map(Some),
            _ => return Ok(None),
        };
        self.bump();
        Ok(Some(count))
    }

    fn bounds(&mut self) -> Result<Count, GbnfError> {
        let start = self.place();
        self.bump();
        let bound = |cursor: &mut Self| {
            cursor.skip_blanks();
            let number = cursor.number::<u64>();
            cursor.skip_blanks();
            number
        };
        let min = bound(self)?;
        let max = if self.eat(",") { bound(self)? } else { min };
        if min.is_none() && max.is_none() {
            return Err(self.unexpected("a number"));
        }
        self.expect("}", "`}`")?;
        match (min.unwrap_or(0), max) {
            (min, Some(max)) if max < min => Err(GbnfErrorKind::ReversedRange { min, max }.at(start)),
            (min, max) => Ok(Count { min, max }),
        }
    }

    /// Takes `text`, or else fails and says what was `expected`.
    pub fn expect(&mut self, text: &str, expected: &'static str) -> Result<(), GbnfError> {
        if self.eat(text) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    /// The error for finding the next character where something else was `expected`.
    pub fn unexpected(&self, expected: &'static str) -> GbnfError {
        GbnfErrorKind::Unexpected { expected, found: self.peek() }.at(self.place())
    }
}
