//! Reads the patterns of ECMA-262 and of Python's `re` with `regex-syntax`.
//!
//! That parser knows nesting, repeats, flags and Unicode, but spells many things otherwise and has no look-around. So
//! one pass respells the pattern token by token, and remembers where each token came from for the errors.
//!
//! Invariant: in the respelled pattern, the capturing groups are exactly the listed [`Group`]s.

mod classes;

use std::ops::Range;

use regex_syntax::hir::{Capture, Hir};
use regex_syntax::{Error, ParserBuilder, ast, is_meta_character};

use super::tree::Tree;
use super::{Budget, RegexError, RegexErrorKind};
use crate::limits::{self, LimitError, Limits};
pub(super) use classes::unicode_word;

/// The levels of the tree that one pair of parentheses can add: a repeat, a group, an alternation and a sequence.
const LEVELS_PER_GROUP: usize = 4;
/// The native stack that the parser may take for each level, where it compares alternatives.
const STACK_BYTES_PER_LEVEL: usize = 2048;
/// The steps that the parser takes for each byte of a pattern, and for each operator, group and class in it.
const BYTE_STEPS: usize = 8;
const NODE_STEPS: usize = 24;

/// The characters that `.` does not match in ECMA-262.
pub(super) const LINE_ENDS: [char; 4] = ['\n', '\r', '\u{2028}', '\u{2029}'];

/// How to read a pattern.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Syntax<'a> {
    /// Whether the dialect is Python's.
    pub python: bool,
    /// Whether `.` matches line ends from the start.
    pub dotall: bool,
    /// Whether to keep what decides which match is found: captures, lazy repeats and the order of alternatives.
    pub ordered: bool,
    /// Rising byte ranges of the pattern, each to become a [`Group::String`].
    pub strings: &'a [Range<usize>],
}

/// What a capture group of the parsed tree stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Group {
    LookAround {
        behind: bool,
        negated: bool,
    },
    /// A capture group of the pattern itself.
    Capture,
    /// Literal text that may spell a special token.
    String,
    /// Nothing. It keeps the parser from merging alternatives that begin alike, which would change their order.
    Separator,
}

impl Group {
    pub fn of(capture: &Capture, groups: &[Self]) -> Self {
        groups[capture.index as usize - 1]
    }
}

/// The tree of `pattern`. `edit` changes it first, on a stack that has room for a recursion through it.
pub(super) fn parse(
    pattern: &str,
    syntax: Syntax,
    budget: &mut Budget,
    edit: impl FnOnce(Hir) -> Hir,
) -> Result<Tree, RegexError> {
    budget.spend(BYTE_STEPS * pattern.len())?;
    let flags = Flags { dotall: syntax.dotall, ..Flags::default() };
    let mut respeller = Respeller { rest: pattern, syntax, flags, ..Respeller::default() };
    let mut origins = Vec::new();
    loop {
        let byte_offset = pattern.len() - respeller.rest.len();
        origins.push((respeller.out.len(), byte_offset));
        respeller.bracket_strings(byte_offset);
        let Some(first) = respeller.next() else { break };
        respeller.token(first).map_err(|kind| RegexError::at(kind, pattern, byte_offset))?;
    }
    let Respeller { out, groups, steps, levels, .. } = respeller;
    budget.spend(steps + 2 * out.len())?;

    // Parentheses are checked already, so the parser's own limit only meets repeats of repeats, as in `a{2}{3}`.
    let max_nesting = Limits::in_force().max_nesting;
    let max_levels = max_nesting.saturating_add(2).saturating_mul(LEVELS_PER_GROUP);
    let mut parser = ParserBuilder::new().nest_limit(max_levels.try_into().unwrap_or(u32::MAX)).build();
    let stack_bytes = STACK_BYTES_PER_LEVEL * (32 + max_levels.min(levels));
    let hir = stacker::maybe_grow(stack_bytes, stack_bytes, || parser.parse(&out).map(edit).map_err(Box::new))
        .map_err(|error| {
            let (kind, respelled_offset) = match &*error {
                Error::Parse(error) if matches!(error.kind(), ast::ErrorKind::NestLimitExceeded(_)) => {
                    (LimitError::Nesting(max_nesting).into(), error.span().start.offset)
                }
                Error::Parse(error) => (invalid(error.kind()), error.span().start.offset),
                Error::Translate(error) => (invalid(error.kind()), error.span().start.offset),
                other => (invalid(other), 0),
            };
            let token = origins.partition_point(|&(start, _)| start <= respelled_offset) - 1;
            RegexError::at(kind, pattern, origins[token].1)
        })?;
    Ok(Tree { hir, groups })
}

fn invalid(reason: impl ToString) -> RegexErrorKind {
    RegexErrorKind::Syntax(reason.to_string())
}

/// The flags that change how tokens are read. The parser applies `i` and `m` too.
#[derive(Clone, Copy, Default)]
struct Flags {
    ascii: bool,
    caseless: bool,
    dotall: bool,
    multiline: bool,
    verbose: bool,
}

#[derive(Default)]
struct Respeller<'a> {
    rest: &'a str,
    out: String,
    syntax: Syntax<'a>,
    flags: Flags,
    /// The flags outside each open group.
    outer_flags: Vec<Flags>,
    groups: Vec<Group>,
    is_in_string: bool,
    /// What the tokens so far will cost the parser, beyond the steps for their bytes.
    steps: usize,
    /// At least the depth of the tree so far.
    levels: usize,
    /// The ranges past ASCII in the classes so far, and the highest character with which one begins.
    wide_ranges: usize,
    highest_range: char,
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
        let (taken, rest) = self.rest.split_once(end).ok_or_else(|| invalid(format_args!("missing `{end}`")))?;
        self.rest = rest;
        Ok(taken)
    }

    /// Closes the string that ends at `byte_offset`, and opens the one that begins there.
    fn bracket_strings(&mut self, byte_offset: usize) {
        while let [string, later @ ..] = self.syntax.strings {
            if self.is_in_string && string.end <= byte_offset {
                self.out.push(')');
                self.syntax.strings = later;
            } else if !self.is_in_string && string.start <= byte_offset {
                self.group(Group::String, "(");
            } else {
                break;
            }
            self.is_in_string = !self.is_in_string;
        }
    }

    fn group(&mut self, group: Group, spelling: &str) {
        self.groups.push(group);
        self.out.push_str(spelling);
    }

    fn token(&mut self, first: char) -> Result<(), RegexErrorKind> {
        let Syntax { python, ordered, .. } = self.syntax;
        let is_blank = if python { matches!(first, '\t'..='\r' | ' ') } else { first.is_whitespace() };
        // The parser copies a token once for each group around it, and merges classes that are alternatives one by one.
        self.steps += self.outer_flags.len() / 2;
        self.steps += if is_meta_character(first) { NODE_STEPS } else { 0 };
        self.steps += if first == '|' { self.wide_ranges / 4 } else { 0 };
        match first {
            '#' if self.flags.verbose => self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest),
            _ if self.flags.verbose && is_blank => {}
            '^' | '$' if python && self.flags.multiline => {
                self.group(Group::LookAround { behind: first == '^', negated: true }, "([^\n])");
            }
            '$' if python => self.group(Group::LookAround { behind: false, negated: false }, "(\n?\\z)"),
            '|' if ordered => self.group(Group::Separator, "|()"),
            '^' | '$' | '|' => self.out.push(first),
            '.' if self.flags.dotall => self.out.push_str("(?s:.)"),
            '.' if python => self.out.push_str("[^\n]"),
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
            '\\' if self.eat("b") => self.out.push_str(if self.is_unicode() { r"\b" } else { r"(?-u:\b)" }),
            '\\' if self.eat("B") => self.out.push_str(if self.is_unicode() { r"\B" } else { r"(?-u:\B)" }),
            '\\' if self.eat("A") => self.out.push_str(r"\A"),
            '\\' if self.eat("z") || self.eat("Z") => self.out.push_str(r"\z"),
            '\\' if self.is_at_backreference() => return Err(RegexErrorKind::Backreference),
            _ => self.item(first)?,
        }
        Ok(())
    }

    /// Whether `\d`, `\s`, `\w` and `\b` know all of Unicode.
    fn is_unicode(&self) -> bool {
        self.syntax.python && !self.flags.ascii
    }

    fn is_at_backreference(&self) -> bool {
        let is_octal =
            self.syntax.python && matches!(self.rest.as_bytes(), [b'0'..=b'7', b'0'..=b'7', b'0'..=b'7', ..]);
        !is_octal && self.rest.starts_with(|next| matches!(next, '1'..='9' | 'k'))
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
        let has_bounds = !bounds.is_empty() && (bounds != "," || self.syntax.python);
        let is_repeat = rest.starts_with('}') && has_bounds && bounds.matches(',').count() <= 1;
        if is_repeat {
            self.out.extend(["{0", bounds, "}"]);
            self.rest = &rest[1..];
        }
        is_repeat
    }

    fn end_repeat(&mut self) -> Result<(), RegexErrorKind> {
        if self.eat("?") {
            // Laziness changes which match is found, not whether there is one.
            self.out.extend(self.syntax.ordered.then_some('?'));
        } else if self.rest.starts_with('+') {
            return Err(RegexErrorKind::Unsupported("a possessive repeat"));
        }
        self.levels += 1;
        Ok(())
    }

    fn open_group(&mut self) -> Result<(), RegexErrorKind> {
        let outer = self.flags;
        if let Some(opener) = ["?=", "?!", "?<=", "?<!"].into_iter().find(|opener| self.eat(opener)) {
            self.group(Group::LookAround { behind: opener.contains('<'), negated: opener.contains('!') }, "(");
        } else if self.eat("?<") || self.eat("?P<") {
            self.until('>')?;
            self.open_capture();
        } else if self.eat("?#") {
            return self.until(')').map(drop);
        } else if self.eat("?P=") {
            return Err(RegexErrorKind::Backreference);
        } else if self.eat("?>") {
            return Err(RegexErrorKind::Unsupported("an atomic group"));
        } else if self.eat("?(") {
            return Err(RegexErrorKind::Unsupported("a conditional group"));
        } else if !self.eat("?") {
            self.open_capture();
        } else if !self.set_flags()? {
            return Ok(());
        }
        self.outer_flags.push(outer);
        self.levels += LEVELS_PER_GROUP;
        Ok(limits::check_nesting(self.outer_flags.len())?)
    }

    /// Only a search in ECMA-262 asks what was captured.
    fn open_capture(&mut self) {
        if self.syntax.ordered && !self.syntax.python {
            self.group(Group::Capture, "(");
        } else {
            self.out.push_str("(?:");
        }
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
                Some('u') if enabling => self.flags.ascii = false,
                Some('a') if enabling && self.syntax.python => self.flags.ascii = true,
                Some(flag @ ('i' | 'm')) => {
                    *if flag == 'i' { &mut self.flags.caseless } else { &mut self.flags.multiline } = enabling;
                    if enabling { &mut on } else { &mut off }.push(flag);
                }
                Some(':' | ')') if self.flags.ascii && self.flags.caseless => {
                    return Err(RegexErrorKind::Unsupported("ignoring case under the flag `a`"));
                }
                Some(end @ (':' | ')')) => {
                    self.out.extend([on.as_str(), if off.is_empty() { "" } else { "-" }, &off]);
                    self.out.push(end);
                    return Ok(end == ':');
                }
                _ => return Err(invalid("unknown kind of group")),
            }
        }
    }
}
