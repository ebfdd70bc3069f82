//! The operations that read the input themselves. Each can stop at the end of what has arrived, and go on from there.

use gbnf_frontend::{CharSet, Count};

use super::op::{BLANKS, ESCAPES, Op, Stops};

/// The input so far.
#[derive(Clone, Debug, Default)]
pub struct Input {
    pub bytes: Vec<u8>,
    /// The pieces of it that came as tokens, in order.
    pub tokens: Vec<Token>,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub start: usize,
    pub end: usize,
    pub id: u32,
}

/// How a scan ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Match,
    Fail,
    /// It depends on input that has not arrived. A partial parse takes it as a match if `would_match`.
    Starved {
        would_match: bool,
    },
}

/// Where a scan stands.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub bytes: usize,
    pub chars: u64,
}

/// One run of an operation over the input from its start on.
pub struct Scan<'a> {
    pub input: &'a Input,
    pub start: usize,
    pub is_complete: bool,
    pub progress: &'a mut Progress,
}

/// What lies at a place in the input.
enum Next {
    Char(char),
    /// This many bytes that are not UTF-8.
    Invalid(usize),
    /// The end of the input, perhaps inside a character.
    End,
}

impl<'a> Scan<'a> {
    pub fn run(&mut self, op: &Op) -> Verdict {
        match op {
            Op::Start => verdict(self.start == 0),
            Op::End if self.rest().is_empty() => self.starved(true, true),
            Op::End => Verdict::Fail,
            Op::Space => {
                self.progress.bytes += self.rest().iter().take_while(|byte| BLANKS.as_bytes().contains(byte)).count();
                if self.rest().is_empty() { self.starved(true, true) } else { Verdict::Match }
            }
            Op::Literal(text) | Op::Token(text) => self.literal(text.as_bytes()),
            Op::TokenIds { .. } if self.rest().is_empty() => self.starved(false, false),
            Op::TokenIds { ids, negated } => self.token(|id| ids.contains(id) != *negated),
            Op::Chars(set, count) => self.chars(set, *count),
            Op::StringContent(quote) => self.string_content(*quote),
            Op::Until(stops) => self.until(stops),
            _ => unreachable!("the machine runs the operations that have children"),
        }
    }

    fn rest(&self) -> &'a [u8] {
        &self.input.bytes[self.start + self.progress.bytes..]
    }

    fn starved(&self, matches_if_complete: bool, would_match: bool) -> Verdict {
        if self.is_complete { verdict(matches_if_complete) } else { Verdict::Starved { would_match } }
    }

    #[inline]
    fn next(&self) -> Next {
        let rest = self.rest();
        let window = match rest.first() {
            None => return Next::End,
            Some(&byte @ ..0x80) => return Next::Char(byte.into()),
            Some(lead) => &rest[..rest.len().min(lead.leading_ones() as usize)],
        };
        match str::from_utf8(window).map_err(|error| error.error_len()) {
            Ok(text) => text.chars().next().map_or(Next::End, Next::Char),
            Err(Some(length)) => Next::Invalid(length),
            Err(None) if self.is_complete => Next::Invalid(window.len()),
            Err(None) => Next::End,
        }
    }

    fn literal(&mut self, text: &[u8]) -> Verdict {
        self.progress.bytes += text[self.progress.bytes..].iter().zip(self.rest()).take_while(|(a, b)| a == b).count();
        match self.progress.bytes == text.len() {
            false if self.rest().is_empty() => self.starved(false, false),
            is_whole => verdict(is_whole),
        }
    }

    fn token(&mut self, is_allowed: impl Fn(u32) -> bool) -> Verdict {
        let found = self.input.tokens.binary_search_by_key(&self.start, |token| token.start);
        let token = found.ok().map(|index| self.input.tokens[index]).filter(|token| is_allowed(token.id));
        self.progress.bytes = token.map_or(0, |token| token.end - token.start);
        verdict(token.is_some())
    }

    fn chars(&mut self, set: &CharSet, count: Count) -> Verdict {
        while count.max != Some(self.progress.chars) {
            let is_enough = self.progress.chars >= count.min;
            match self.next() {
                Next::Char(next) if set.contains(next) => self.progress.bytes += next.len_utf8(),
                Next::End => return self.starved(is_enough, is_enough),
                _ => return verdict(is_enough),
            }
            self.progress.chars += 1;
        }
        verdict(self.progress.chars >= count.min)
    }

    fn string_content(&mut self, quote: u8) -> Verdict {
        loop {
            self.progress.bytes += match (self.next(), self.rest()) {
                (Next::Char(next), _) if next == char::from(quote) => return Verdict::Match,
                (Next::End, _) | (_, [b'\\']) => return self.starved(false, false),
                (_, [b'\\', letter, ..]) if *letter == quote || ESCAPES.as_bytes().contains(letter) => 2,
                (_, [b'\\', b'u', digits @ ..]) if digits.iter().take(4).all(u8::is_ascii_hexdigit) => {
                    if digits.len() < 4 {
                        return self.starved(false, false);
                    }
                    6
                }
                (Next::Invalid(_), _) | (_, [b'\\', ..]) => return Verdict::Fail,
                (Next::Char(next), _) => next.len_utf8(),
            };
        }
    }

    fn until(&mut self, stops: &Stops) -> Verdict {
        loop {
            let rest = self.rest();
            if rest.first().is_some_and(|&byte| stops.first.contains(byte)) {
                // Only the neighbours of `rest` in sorted order can begin it, or begin with it.
                let (below, above) = stops.words.split_at(stops.words.partition_point(|word| word.as_bytes() <= rest));
                if below.last().is_some_and(|word| rest.starts_with(word.as_bytes())) {
                    return Verdict::Match;
                } else if !self.is_complete && above.first().is_some_and(|word| word.as_bytes().starts_with(rest)) {
                    return Verdict::Starved { would_match: true };
                }
            }
            self.progress.bytes += match self.next() {
                Next::Char(next) => next.len_utf8(),
                Next::Invalid(length) => length,
                Next::End => return self.starved(true, false),
            };
        }
    }
}

fn verdict(matches: bool) -> Verdict {
    if matches { Verdict::Match } else { Verdict::Fail }
}
