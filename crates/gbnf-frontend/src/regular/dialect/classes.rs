//! The tokens that stand for one character: classes, escapes and plain characters.

use std::fmt::Write;
use std::sync::LazyLock;

use regex_syntax::ast;
use regex_syntax::hir::HirKind;

use super::{Respeller, invalid};
use crate::CharSet;
use crate::regular::RegexErrorKind;
use crate::regular::tree::class_members;

const NO_CHARACTER: &str = r"[^\x00-\x{10FFFF}]";
const ECMA_SPACE: &str = r"\t-\r \xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}";
/// What `str.isspace` holds for.
const PYTHON_SPACE: &str = r"\s\x1C-\x1F";
/// What `str.isalnum` holds for, and the underscore.
const PYTHON_WORD: &str = r"\p{L}\p{N}_";
/// Python takes these for cases of one letter. Unicode's simple folding keeps the last two apart.
const LETTERS_I: [char; 4] = ['I', 'i', '\u{130}', '\u{131}'];

/// The steps that it costs to write out a class such as `\p{L}`, and to fold its case as well.
const UNICODE_CLASS_STEPS: usize = 1_500;
const FOLDED_CLASS_STEPS: usize = 50_000;

/// The characters of Python's `\w`.
pub(in crate::regular) fn unicode_word() -> &'static CharSet {
    static WORD: LazyLock<CharSet> = LazyLock::new(|| {
        match regex_syntax::parse(&format!("[{PYTHON_WORD}]")).expect("the class is well formed").kind() {
            HirKind::Class(class) => class_members(class),
            _ => unreachable!("a class of many characters stays a class"),
        }
    });
    &WORD
}

/// What an escape, or a member of a class, stands for.
enum Item {
    /// A code point, which may be a surrogate.
    Code(u32),
    /// A class in the parser's spelling, which is the same inside and outside brackets.
    Set(String),
}

impl Respeller<'_> {
    /// Respells a character or an escape outside a class.
    pub(super) fn item(&mut self, first: char) -> Result<(), RegexErrorKind> {
        match if first == '\\' { self.escape()? } else { Item::Code(first.into()) } {
            // Only `\p` has letters without their other case.
            Item::Set(set) if self.flags.caseless && self.syntax.python && set.starts_with('[') => {
                self.steps += UNICODE_CLASS_STEPS;
                self.out.extend(["(?-i:", &set, ")"]);
            }
            Item::Set(set) => self.set(&set),
            Item::Code(code) => match char::from_u32(code) {
                Some(letter) if self.covers_a_caseless_i(letter, letter) => {
                    self.out.extend(['['].into_iter().chain(LETTERS_I).chain([']']));
                }
                Some(character) => self.character(character),
                None => self.set(NO_CHARACTER),
            },
        }
        Ok(())
    }

    fn set(&mut self, set: &str) {
        let is_property = set.contains("\\p") || set.contains("\\P");
        self.steps += match (self.flags.caseless, is_property) {
            (true, _) if is_property || set.starts_with("[^") => FOLDED_CLASS_STEPS,
            (_, true) => UNICODE_CLASS_STEPS,
            _ => 0,
        };
        self.out.push_str(set);
    }

    fn covers_a_caseless_i(&self, low: char, high: char) -> bool {
        self.syntax.python && self.flags.caseless && LETTERS_I.iter().any(|letter| (low..=high).contains(letter))
    }

    pub(super) fn class(&mut self) -> Result<(), RegexErrorKind> {
        let negated = self.eat("^");
        self.out.push_str(if negated { "[^" } else { "[" });
        let empty_length = self.out.len();
        // In ECMA-262 `[]` is a class by itself. A `]` that would then be left over shows that `[]a]` is meant as one.
        let is_closed_later = |rest: &str| rest.find(['[', ']']).is_some_and(|at| rest[at..].starts_with(']'));
        let mut is_bracket_a_member =
            self.rest.strip_prefix(']').is_some_and(|rest| self.syntax.python || is_closed_later(rest));
        while std::mem::take(&mut is_bracket_a_member) || !self.eat("]") {
            let first = self.class_item()?;
            if self.rest.starts_with("-]") || !self.eat("-") {
                self.class_member(first);
                continue;
            }
            match (first, self.class_item()?) {
                (Item::Code(low), Item::Code(high)) if low > high => return Err(invalid("a range runs backwards")),
                (Item::Code(low), Item::Code(high)) => self.class_range(low, high),
                (first, last) => [first, Item::Code('-'.into()), last].into_iter().for_each(|i| self.class_member(i)),
            }
        }
        if self.out.len() == empty_length {
            self.set(NO_CHARACTER);
        }
        self.out.push(']');
        Ok(())
    }

    fn class_item(&mut self) -> Result<Item, RegexErrorKind> {
        let first = self.next().ok_or_else(|| invalid("unclosed character class"))?;
        let may_be_posix = first == '[' && !self.syntax.python;
        let posix_name = self.rest.strip_prefix(':').filter(|_| may_be_posix).and_then(|rest| {
            let (name, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_lowercase).count());
            Some((name, rest.strip_prefix(":]")?))
        });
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
            Item::Set(set) => {
                self.steps += self.wide_ranges / 4;
                self.set(&set);
            }
        }
    }

    /// Writes the characters from `low` to `high`, which leaves out the surrogates.
    fn class_range(&mut self, low: u32, high: u32) {
        let (low, high) = (char::from_u32(low).unwrap_or('\u{E000}'), char::from_u32(high).unwrap_or('\u{D7FF}'));
        if !high.is_ascii() {
            // The parser keeps a class sorted, so a range that is out of order moves those before it.
            self.steps += if low < self.highest_range { self.wide_ranges / 64 } else { 0 };
            (self.wide_ranges, self.highest_range) = (self.wide_ranges + 1, self.highest_range.max(low));
        }
        if low <= high {
            self.character(low);
        }
        if low < high {
            self.steps += if self.flags.caseless { (high as usize - low as usize) / 4 } else { 0 };
            self.out.push('-');
            self.character(high);
        }
        if self.covers_a_caseless_i(low, high) {
            self.out.extend(LETTERS_I);
        }
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> Result<Item, RegexErrorKind> {
        if let Some(code) = (1..=3).rev().find_map(|digits| self.digits(digits, 8)) {
            return Ok(Item::Code(code));
        }
        let letter = self.next().ok_or_else(|| invalid("the pattern ends in a backslash"))?;
        let unknown = || invalid(format_args!("invalid escape `\\{letter}`"));
        let shorthand = |members| {
            let opener = if letter.is_ascii_uppercase() { "[^" } else { "[" };
            Ok(Item::Set([opener, members, "]"].concat()))
        };
        Ok(Item::Code(match letter {
            'd' | 'D' if self.is_unicode() => return shorthand(r"\d"),
            'w' | 'W' if self.is_unicode() => return shorthand(PYTHON_WORD),
            's' | 'S' if self.is_unicode() => return shorthand(PYTHON_SPACE),
            's' | 'S' if self.syntax.python => return shorthand(r"\t-\r "),
            'd' | 'D' => return shorthand("0-9"),
            'w' | 'W' => return shorthand("0-9A-Z_a-z"),
            's' | 'S' => return shorthand(ECMA_SPACE),
            'p' | 'P' => {
                let mut set = format!("\\{letter}");
                if self.eat("{") {
                    write!(set, "{{{}}}", self.until('}')?).expect("a string takes any text");
                } else {
                    set.push(self.next().ok_or_else(unknown)?);
                }
                return Ok(Item::Set(set));
            }
            'N' if self.syntax.python => return Err(RegexErrorKind::Unsupported("a character given by its name")),
            'a' if self.syntax.python => 7,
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
            && !self.syntax.python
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
