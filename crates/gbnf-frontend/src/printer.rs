//! Writes a grammar as GBNF that means the same here and in llama.cpp.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display, Formatter, Write};

use crate::limits;
use crate::plain::Plain;
use crate::{
    CharSet, Count, Expr, ExprId, GbnfError, GbnfErrorKind, Grammar, RangeSet, RuleId, TokenRef, TokenTerminal,
};

/// The grammar as GBNF, with its start rule named `root`. Rules that the start never reaches are left out.
///
/// Fails if GBNF cannot express a part of it, or if writing it out takes more than `max_work`.
pub fn to_gbnf(grammar: &Grammar) -> Result<String, GbnfError> {
    for (id, expr) in grammar.exprs() {
        if let Expr::Token(terminal) = expr
            && !has_syntax(&terminal.named)
        {
            return Err(GbnfErrorKind::UnwritableTokens(terminal.to_string()).at(grammar.place(id).clone()));
        }
    }
    limits::metered(|| {
        let (plain, mut text) = (Plain::new(grammar)?, MeteredText::default());
        // Only an overdrawn meter stops the printer, and `metered` reports that.
        _ = write!(text, "{}", Printer { names: distinct_names(&plain)?, plain });
        Ok(text.0)
    })?
}

/// Text that goes on the meter as it is written, since a name or a class can be written any number of times.
#[derive(Default)]
struct MeteredText(String);

impl Write for MeteredText {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        limits::spend(1 + text.len() / 2).map_err(|_| fmt::Error)?;
        self.0.push_str(text);
        Ok(())
    }
}

fn has_syntax(tokens: &TokenRef) -> bool {
    match tokens {
        TokenRef::Ids(ids) => !ids.is_empty(),
        TokenRef::Spelling(spelling) => {
            let name = spelling.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
            name.is_some_and(|name| !name.starts_with('[') && !name.contains(['>', '\n']))
        }
        TokenRef::SpellingOrText(_) => true,
        TokenRef::Several(..) => false,
    }
}

/// A name for each rule that llama.cpp can read and that no other rule has.
fn distinct_names(plain: &Plain) -> Result<HashMap<RuleId, String>, GbnfError> {
    let (mut taken, mut suffixes) = (HashSet::new(), HashMap::new());
    let named = plain.rules.iter().enumerate().map(|(index, &rule)| {
        let wanted = if index == 0 { "root" } else { &plain.grammar.rule(rule).name };
        limits::spend(64 + wanted.len())?;
        let words: Vec<_> =
            wanted.split(|char: char| !char.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let stem = if words.is_empty() { "rule".into() } else { words.join("-") };
        let suffix = suffixes.entry(stem.clone()).or_insert(1);
        let mut name = stem.clone();
        while !taken.insert(name.clone()) {
            *suffix += 1;
            name = format!("{stem}-{suffix}");
        }
        Ok((rule, name))
    });
    named.collect()
}

struct Printer {
    plain: Plain,
    names: HashMap<RuleId, String>,
}

/// How tightly a piece of GBNF holds together.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Choice,
    Sequence,
    Atom,
}

impl Display for Printer {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for rule in &self.plain.rules {
            write!(out, "{} ::= ", self.names[rule])?;
            self.write(out, self.plain.grammar.rule(*rule).body, Binding::Choice)?;
            writeln!(out)?;
        }
        Ok(())
    }
}

impl Printer {
    fn write(&self, out: &mut Formatter, id: ExprId, needed: Binding) -> fmt::Result {
        let expr = self.plain.grammar.expr(id);
        let binding = match expr {
            Expr::Choice(parts) if !parts.is_empty() => Binding::Choice,
            Expr::Sequence(_) | Expr::Repeat(..) => Binding::Sequence,
            Expr::Literal(text) if unspellable_pieces(text).count() > 1 => Binding::Sequence,
            _ => Binding::Atom,
        };
        if binding < needed {
            out.write_char('(')?;
            self.write(out, id, Binding::Choice)?;
            return out.write_char(')');
        }
        match expr {
            _ if id == ExprId::EMPTY => out.write_str("\"\""),
            _ if id == ExprId::NOTHING => write_class(out, &CharSet::default()),
            Expr::Literal(text) => join(out, unspellable_pieces(text), " ", write_literal),
            Expr::Spelled(text) => write_literal(out, text),
            Expr::Class(set) => write_class(out, set),
            Expr::Token(token) => write!(out, "{token}"),
            Expr::Rule(rule) => out.write_str(&self.names[rule]),
            Expr::Sequence(parts) => join(out, parts, " ", |out, &part| self.write(out, part, Binding::Sequence)),
            Expr::Choice(parts) => join(out, parts, " | ", |out, &part| self.write(out, part, Binding::Choice)),
            Expr::Repeat(item, count) => {
                self.write(out, *item, Binding::Atom)?;
                write!(out, "{count}")
            }
            Expr::Graph(_) | Expr::Set(_) | Expr::Key(_) | Expr::Limited(_) => {
                unreachable!("a plain grammar has none of these")
            }
        }
    }
}

/// Cuts text after each bracket that opens a special token's name, so that no piece spells such a token.
fn unspellable_pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(['<', '['])
}

fn join<T>(
    out: &mut Formatter,
    items: impl IntoIterator<Item = T>,
    separator: &str,
    write: impl Fn(&mut Formatter, T) -> fmt::Result,
) -> fmt::Result {
    items.into_iter().enumerate().try_for_each(|(index, item)| {
        out.write_str(if index == 0 { "" } else { separator })?;
        write(out, item)
    })
}

fn write_literal(out: &mut Formatter, text: &str) -> fmt::Result {
    out.write_char('"')?;
    text.chars().try_for_each(|char| write_char(out, char, "\""))?;
    out.write_char('"')
}

fn write_class(out: &mut Formatter, set: &CharSet) -> fmt::Result {
    if *set == CharSet::any() { out.write_char('.') } else { write!(out, "{set}") }
}

/// Writes `char`, escaped if it cannot be seen or is one of `syntax`.
fn write_char(out: &mut Formatter, char: char, syntax: &str) -> fmt::Result {
    match char {
        '\n' => out.write_str("\\n"),
        '\r' => out.write_str("\\r"),
        '\t' => out.write_str("\\t"),
        '\\' => out.write_str("\\\\"),
        '"' | '[' | ']' if syntax.contains(char) => write!(out, "\\{char}"),
        _ if (matches!(char, ' '..='~') || char.is_alphanumeric()) && !syntax.contains(char) => out.write_char(char),
        ..='\u{FF}' => write!(out, "\\x{:02X}", u32::from(char)),
        '\u{100}'..='\u{FFFF}' => write!(out, "\\u{:04X}", u32::from(char)),
        _ => write!(out, "\\U{:08X}", u32::from(char)),
    }
}

/// The set as a GBNF class.
impl Display for CharSet {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let negated = self.is_empty() || (self.contains(char::MAX) && *self != Self::any());
        out.write_str(if negated { "[^" } else { "[" })?;
        for range in (if negated { self.complement() } else { self.clone() }).ranges() {
            write_char(out, *range.start(), "[]^-")?;
            if range.end() != range.start() {
                if u32::from(*range.end()) > u32::from(*range.start()) + 1 {
                    out.write_char('-')?;
                }
                write_char(out, *range.end(), "[]^-")?;
            }
        }
        out.write_char(']')
    }
}

/// The count as a GBNF operator.
impl Display for Count {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match (self.min, self.max) {
            (0, None) => out.write_char('*'),
            (1, None) => out.write_char('+'),
            (0, Some(1)) => out.write_char('?'),
            (min, None) => write!(out, "{{{min},}}"),
            (min, Some(max)) if min == max => write!(out, "{{{min}}}"),
            (min, Some(max)) => write!(out, "{{{min},{max}}}"),
        }
    }
}

/// The terminal as GBNF.
impl Display for TokenTerminal {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(if self.negated { "!" } else { "" })?;
        match &self.named {
            TokenRef::Spelling(spelling) => out.write_str(spelling),
            // Only a literal is good for every vocabulary, though it also takes the text where there is a token.
            TokenRef::SpellingOrText(text) => write_literal(out, text),
            TokenRef::Several(ids, spellings) => {
                out.write_char('(')?;
                if !ids.is_empty() {
                    write_ids(out, ids)?;
                    out.write_str(if spellings.is_empty() { "" } else { " | " })?;
                }
                write!(out, "{})", spellings.join(" | "))
            }
            TokenRef::Ids(ids) => write_ids(out, ids),
        }
    }
}

fn write_ids(out: &mut Formatter, ids: &RangeSet<u32>) -> fmt::Result {
    out.write_str("<[")?;
    join(out, ids.ranges(), ",", |out, range| match range.len() {
        1 => write!(out, "{}", range.start),
        _ => write!(out, "{}-{}", range.start, range.end - 1),
    })?;
    out.write_str("]>")
}
