//! Reads ECMA-262 patterns with `regex-syntax`.
//!
//! That parser knows nesting, repeats, flags and Unicode, but spells many things otherwise and has no look-around. So
//! one pass respells the pattern token by token, and remembers where each token came from for the errors.
//!
//! Invariant: in the respelled pattern, the capturing groups are exactly the look-arounds.

use std::fmt::Write;

use regex_syntax::hir::Hir;
use regex_syntax::{Error, ParserBuilder, ast, is_meta_character};

use super::{RegexError, RegexErrorKind};

/// How deeply groups, repeats, sequences and alternations may nest, each counting as a level.
const MAX_DEPTH: u32 = 200;

/// The characters that `.` does not match.
pub(super) const LINE_ENDS: [char; 4] = ['\n', '\r', '\u{2028}', '\u{2029}'];

const SPACE: &str = r"\t-\r \xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}";
const EVERY_CHARACTER: &str = r"\x00-\x{10FFFF}";

#[derive(Clone, Copy, Debug)]
pub(super) struct LookAround {
    pub behind: bool,
    pub negated: bool,
}

/// The tree of `pattern`, and the look-around that each of its capture groups stands for.
pub(super) fn parse(pattern: &str, dotall: bool) -> Result<(Hir, Vec<LookAround>), RegexError> {
    let flags = Flags { dotall, verbose: false };
    let mut respeller = Respeller { rest: pattern, flags, ..Respeller::default() };
    let mut origins = Vec::new();
    loop {
        let byte_offset = pattern.len() - respeller.rest.len();
        origins.push((respeller.out.len(), byte_offset));
        let Some(first) = respeller.next() else { break };
        respeller.token(first).map_err(|kind| RegexError::at(kind, pattern, byte_offset))?;
    }
    let hir = ParserBuilder::new().nest_limit(MAX_DEPTH).build().parse(&respeller.out).map_err(|error| {
        let (kind, respelled_offset) = match &error {
            Error::Parse(error) if matches!(error.kind(), ast::ErrorKind::NestLimitExceeded(_)) => {
                (RegexErrorKind::TooDeep { limit: MAX_DEPTH }, error.span().start.offset)
            }
            Error::Parse(error) => (syntax(error.kind()), error.span().start.offset),
            Error::Translate(error) => (syntax(error.kind()), error.span().start.offset),
            other => (syntax(other), 0),
        };
        let token = origins.partition_point(|&(start, _)| start <= respelled_offset) - 1;
        RegexError::at(kind, pattern, origins[token].1)
    })?;
    Ok((hir, respeller.look_arounds))
}

fn syntax(reason: impl ToString) -> RegexErrorKind {
    RegexErrorKind::Syntax(reason.to_string())
}

/// The flags that change how tokens are read. The parser applies the others.
#[derive(Clone, Copy, Default)]
struct Flags {
    dotall: bool,
    verbose: bool,
}

/// What an escape, or a member of a class, stands for.
enum Item {
    /// A code point, which may be a surrogate.
    Code(u32),
    /// A class in the parser's spelling, which is the same inside and outside brackets.
    Set(String),
}

#[derive(Default)]
struct Respeller<'a> {
    rest: &'a str,
    out: String,
    flags: Flags,
    /// The flags outside each open group.
    outer_flags: Vec<Flags>,
    look_arounds: Vec<LookAround>,
}

impl<'a> Respeller<'a> {
    fn next(&mut self) -> Option<char> {
        let first = self.rest.chars().next()?;
        self.rest = &self.rest[first.len_utf8()..];
        Some(first)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Takes the text before `end`, and `end` itself.
    fn until(&mut self, end: char) -> Result<&'a str, RegexErrorKind> {
        let (taken, rest) = self.rest.split_once(end).ok_or_else(|| syntax(format_args!("missing `{end}`")))?;
        self.rest = rest;
        Ok(taken)
    }

    fn token(&mut self, first: char) -> Result<(), RegexErrorKind> {
        match first {
            '#' if self.flags.verbose => self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest),
            _ if self.flags.verbose && first.is_whitespace() => {}
            '^' | '$' | '|' => self.out.push(first),
            '.' if self.flags.dotall => self.out.push_str("(?s:.)"),
            '.' => self.out.extend(['[', '^'].into_iter().chain(LINE_ENDS).chain([']'])),
            '(' => self.open_group()?,
            ')' => {
                self.flags = self.outer_flags.pop().unwrap_or(self.flags);
                self.out.push(')');
            }
            '[' => self.class()?,
            '*' | '+' | '?' => {
                self.out.push(first);
                self.end_repeat()?;
            }
            '{' if self.counted_repeat() => self.end_repeat()?,
            '\\' if self.eat("b") => self.out.push_str(r"(?-u:\b)"),
            '\\' if self.eat("B") => self.out.push_str(r"(?-u:\B)"),
            '\\' if self.eat("A") => self.out.push_str(r"\A"),
            '\\' if self.eat("z") || self.eat("Z") => self.out.push_str(r"\z"),
            '\\' if self.rest.starts_with(|next| matches!(next, '1'..='9' | 'k')) => {
                return Err(RegexErrorKind::Backreference);
            }
            '\\' => match self.escape()? {
                Item::Set(set) => self.out.push_str(&set),
                Item::Code(code) => match char::from_u32(code) {
                    Some(character) => self.character(character),
                    None => self.out.extend(["[^", EVERY_CHARACTER, "]"]),
                },
            },
            _ => self.character(first),
        }
        Ok(())
    }

    fn character(&mut self, character: char) {
        if is_meta_character(character) || character == ':' {
            self.out.push('\\');
        }
        self.out.push(character);
    }

    /// Copies the rest of `{n}`, `{n,}`, `{n,m}` or `{,m}`. Any other brace is an ordinary character.
    fn counted_repeat(&mut self) -> bool {
        let length = self.rest.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b',')).count();
        let (bounds, rest) = self.rest.split_at(length);
        let is_repeat = rest.starts_with('}') && !matches!(bounds, "" | ",") && bounds.matches(',').count() <= 1;
        if is_repeat {
            self.out.extend(["{0", bounds, "}"]);
            self.rest = &rest[1..];
        }
        is_repeat
    }

    fn end_repeat(&mut self) -> Result<(), RegexErrorKind> {
        // Laziness changes which match is found, not whether there is one.
        if !self.eat("?") && self.rest.starts_with('+') {
            return Err(RegexErrorKind::Unsupported("a possessive repeat"));
        }
        Ok(())
    }

    fn open_group(&mut self) -> Result<(), RegexErrorKind> {
        let outer = self.flags;
        if let Some(opener) = ["?=", "?!", "?<=", "?<!"].into_iter().find(|opener| self.eat(opener)) {
            self.look_arounds.push(LookAround { behind: opener.contains('<'), negated: opener.contains('!') });
            self.out.push('(');
        } else if self.eat("?<") || self.eat("?P<") {
            self.until('>')?;
            self.out.push_str("(?:");
        } else if self.eat("?#") {
            return self.until(')').map(drop);
        } else if self.eat("?P=") {
            return Err(RegexErrorKind::Backreference);
        } else if self.eat("?>") {
            return Err(RegexErrorKind::Unsupported("an atomic group"));
        } else if self.eat("?(") {
            return Err(RegexErrorKind::Unsupported("a conditional group"));
        } else if !self.eat("?") {
            self.out.push_str("(?:");
        } else if !self.set_flags()? {
            return Ok(());
        }
        self.outer_flags.push(outer);
        Ok(())
    }

    /// Reads the rest of `(?flags:` or `(?flags)`, and returns whether it opens a group.
    fn set_flags(&mut self) -> Result<bool, RegexErrorKind> {
        // Unicode mode is on in any case; naming it keeps the list from being empty.
        let (mut on, mut off, mut enabling) = (String::from("(?u"), String::new(), true);
        loop {
            match self.next() {
                Some('-') if enabling => enabling = false,
                Some('s') => self.flags.dotall = enabling,
                Some('x') => self.flags.verbose = enabling,
                Some('u') if enabling => {}
                Some(flag @ ('i' | 'm')) => if enabling { &mut on } else { &mut off }.push(flag),
                Some(end @ (':' | ')')) => {
                    self.out.extend([on.as_str(), if off.is_empty() { "" } else { "-" }, &off]);
                    self.out.push(end);
                    return Ok(end == ':');
                }
                _ => return Err(syntax("unknown kind of group")),
            }
        }
    }

    fn class(&mut self) -> Result<(), RegexErrorKind> {
        let negated = self.eat("^");
        self.out.push_str(if negated { "[^" } else { "[" });
        let empty_length = self.out.len();
        // In ECMA-262 `[]` is a class by itself. A `]` that would then be left over shows that `[]a]` is meant as one.
        let is_closed_later = |rest: &str| rest.find(['[', ']']).is_some_and(|at| rest[at..].starts_with(']'));
        if self.rest.strip_prefix(']').is_some_and(is_closed_later) && self.eat("]") {
            self.character(']');
        }
        while !self.eat("]") {
            let first = self.class_item()?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                self.class_member(first);
                continue;
            }
            match (first, self.class_item()?) {
                (Item::Code(low), Item::Code(high)) if low > high => return Err(syntax("a range runs backwards")),
                (Item::Code(low), Item::Code(high)) => self.class_range(low, high),
                (first, last) => [first, Item::Code('-'.into()), last].into_iter().for_each(|i| self.class_member(i)),
            }
        }
        if self.out.len() == empty_length {
            self.out.extend(["[^", EVERY_CHARACTER, "]"]);
        }
        self.out.push(']');
        Ok(())
    }

    fn class_item(&mut self) -> Result<Item, RegexErrorKind> {
        let first = self.next().ok_or_else(|| syntax("unclosed character class"))?;
        let posix_name = self.rest.strip_prefix(':').filter(|_| first == '[').and_then(|rest| rest.split_once(":]"));
        Ok(match (first, posix_name) {
            (_, Some((name, rest))) if ast::ClassAsciiKind::from_name(name).is_some() => {
                self.rest = rest;
                Item::Set(format!("[:{name}:]"))
            }
            ('\\', _) if self.eat("b") => Item::Code(8),
            ('\\', _) => self.escape()?,
            _ => Item::Code(first.into()),
        })
    }

    fn class_member(&mut self, item: Item) {
        match item {
            Item::Code(code) => self.class_range(code, code),
            Item::Set(set) => self.out.push_str(&set),
        }
    }

    /// Writes the characters from `low` to `high`, which leaves out the surrogates.
    fn class_range(&mut self, low: u32, high: u32) {
        let (low, high) = (char::from_u32(low).unwrap_or('\u{E000}'), char::from_u32(high).unwrap_or('\u{D7FF}'));
        if low <= high {
            self.character(low);
        }
        if low < high {
            self.out.push('-');
            self.character(high);
        }
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> Result<Item, RegexErrorKind> {
        if let Some(code) = (1..=3).rev().find_map(|digits| self.digits(digits, 8)) {
            return Ok(Item::Code(code));
        }
        let letter = self.next().ok_or_else(|| syntax("the pattern ends in a backslash"))?;
        let unknown = || syntax(format_args!("invalid escape `\\{letter}`"));
        let shorthand = |members| {
            let opener = if letter.is_ascii_uppercase() { "[^" } else { "[" };
            Ok(Item::Set([opener, members, "]"].concat()))
        };
        Ok(Item::Code(match letter {
            'd' | 'D' => return shorthand("0-9"),
            'w' | 'W' => return shorthand("0-9A-Z_a-z"),
            's' | 'S' => return shorthand(SPACE),
            'p' | 'P' => {
                let mut set = format!("\\{letter}");
                if self.eat("{") {
                    write!(set, "{{{}}}", self.until('}')?).expect("a string takes any text");
                } else {
                    set.push(self.next().ok_or_else(unknown)?);
                }
                return Ok(Item::Set(set));
            }
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            'c' => u32::from(self.next().filter(char::is_ascii_alphabetic).ok_or_else(unknown)?) % 32,
            'x' | 'u' | 'U' => self.hex_escape(letter).filter(|&code| code <= 0x10_FFFF).ok_or_else(unknown)?,
            // Dialects disagree on the other letters, so none is guessed at.
            _ if letter.is_ascii_alphabetic() => return Err(unknown()),
            _ => letter.into(),
        }))
    }

    fn hex_escape(&mut self, letter: char) -> Option<u32> {
        if self.eat("{") {
            return self.digits(self.rest.find('}')?, 16).filter(|_| self.eat("}"));
        }
        let code = match letter {
            'x' => self.digits(2, 16)?,
            'u' => self.digits(4, 16)?,
            _ => self.digits(8, 16)?,
        };
        let before_pair = self.rest;
        if (0xD800..0xDC00).contains(&code)
            && self.eat("\\u")
            && let Some(low @ 0xDC00..0xE000) = self.digits(4, 16)
        {
            return Some(0x1_0000 + ((code - 0xD800) << 10) + (low - 0xDC00));
        }
        self.rest = before_pair;
        Some(code)
    }

    /// Takes exactly `count` digits, if they are there.
    fn digits(&mut self, count: usize, radix: u32) -> Option<u32> {
        let (digits, rest) = self.rest.split_at_checked(count)?;
        let value = u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
        self.rest = rest;
        Some(value)
    }
}
