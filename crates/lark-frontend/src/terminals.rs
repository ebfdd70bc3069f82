//! Each terminal as the one Python regex that Lark makes of it.
//!
//! Lark joins the texts of the parts, and puts the alternatives that can be longest first. Both decide what `re` then
//! matches, so this builds the same text.

use std::cmp::Reverse;
use std::ops::Range;
use std::rc::Rc;

use gbnf_frontend::limits::{recurse, spend};
use gbnf_frontend::regular::Budget;
use gbnf_frontend::regular::preferred::Pattern;
use gbnf_frontend::{Count, Place};

use crate::definitions::Definitions;
use crate::error::{LarkErrorKind, Result};
use crate::literals::Literal;
use crate::syntax::Node;

/// What it costs to write one byte of a regex, with its share of the ranges that come from strings.
const STEPS_PER_BYTE: usize = 6;
/// What it costs to make one part of a terminal, beside its bytes.
const STEPS_PER_PART: usize = 40;

/// A terminal, or a part of one.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Terminal {
    regex: String,
    /// The byte ranges of `regex` that come from strings.
    strings: Vec<Range<usize>>,
    /// The flags that are wrapped around `regex`, and the number of characters in what Lark keeps apart from them.
    flags: String,
    bare_chars: usize,
    pub kind: Kind,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// Exactly this text.
    String(String),
    /// One of some strings, the longest first.
    Strings,
    #[default]
    Regex,
}

impl Terminal {
    pub fn of(Literal { value, is_regex, flags, .. }: &Literal) -> Self {
        let mut bare = Self { bare_chars: value.chars().count(), ..Self::default() };
        for char in value.chars() {
            bare.regex.extend((!is_regex && "()[]{}?*+-|^$\\.&~# \t\n\r\x0B\x0C".contains(char)).then_some('\\'));
            bare.regex.push(char);
        }
        if !is_regex && flags.is_empty() {
            bare.strings.extend((!value.is_empty()).then_some(0..bare.regex.len()));
            bare.kind = Kind::String(value.clone());
        }
        bare.with_flags(flags)
    }

    fn with_flags(self, flags: &str) -> Self {
        let bare_chars = self.bare_chars;
        let wrapped = flags.chars().fold(self, |inner, flag| Self::join(&format!("(?{flag}:"), [&inner], "", ")"));
        Self { flags: flags.into(), bare_chars, ..wrapped }
    }

    fn join<'a>(opener: &str, parts: impl IntoIterator<Item = &'a Self>, separator: &str, closer: &str) -> Self {
        let (mut regex, mut strings) = (String::from(opener), Vec::new());
        for (index, part) in parts.into_iter().enumerate() {
            regex.push_str(if index == 0 { "" } else { separator });
            strings.extend(part.strings.iter().map(|bytes| bytes.start + regex.len()..bytes.end + regex.len()));
            regex.push_str(&part.regex);
        }
        regex.push_str(closer);
        Self { bare_chars: regex.chars().count(), regex, strings, ..Self::default() }
    }

    pub fn pattern(&self) -> Result<Pattern> {
        spend(STEPS_PER_BYTE * self.regex.len())?;
        Pattern::python(&self.regex, &self.strings, &mut Budget::default())
            .map_err(|error| LarkErrorKind::Regex(error.kind).at(&Place::Unknown))
    }

    /// Whether a string in it is long enough to be the spelling of a special token.
    pub fn may_spell(&self) -> bool {
        self.strings.iter().any(|bytes| self.regex[bytes.clone()].trim_start_matches('\\').chars().nth(1).is_some())
    }

    /// Lark tries the alternative with the greatest rank first.
    fn rank(&self) -> Result<(u64, u64, usize)> {
        let Count { min, max } = match self.kind {
            Kind::String(_) => Count::between(self.bare_chars as u64, self.bare_chars as u64),
            _ => self.pattern()?.lengths(),
        };
        Ok((max.unwrap_or(u64::MAX), min, self.bare_chars))
    }

    /// Whether the regex has a `|` outside all brackets.
    fn has_open_choice(&self) -> bool {
        let (mut chars, mut depth, mut is_in_class) = (self.regex.chars(), 0_isize, false);
        while let Some(char) = chars.next() {
            match char {
                '\\' => _ = chars.next(),
                '[' | ']' => is_in_class = char == '[',
                _ if is_in_class => {}
                '(' => depth += 1,
                ')' => depth -= 1,
                '|' if depth == 0 => return true,
                _ => {}
            }
        }
        false
    }
}

/// Builds terminals, each named one once.
pub(crate) struct Terminals<'a> {
    definitions: &'a Definitions<'a>,
    /// By definition.
    named: Vec<Progress>,
    pub warnings: Vec<String>,
}

#[derive(Clone)]
enum Progress {
    Unseen,
    Begun,
    Built(Rc<Terminal>),
}

impl<'a> Terminals<'a> {
    pub fn new(definitions: &'a Definitions<'a>) -> Self {
        Self { definitions, named: vec![Progress::Unseen; definitions.all.len()], warnings: Vec::new() }
    }

    /// The terminal that `node` describes. Its names are followed on the heap, as their chains may be long.
    pub fn build(&mut self, node: &'a Node<'a>) -> Result<Rc<Terminal>> {
        let mut open = vec![(None::<usize>, node, node.names())];
        loop {
            let (index, node, names) = open.last_mut().expect("the outermost node returns");
            let Some(name) = names.next() else {
                let Some(index) = *index else { return self.compose(node) };
                let place = &self.definitions.all[index].name.place;
                self.named[index] = Progress::Built(self.compose(node).map_err(|error| error.or_at(place))?);
                open.pop();
                continue;
            };
            if !name.is_terminal() {
                return Err(LarkErrorKind::InTerminal(format!("the rule `{}`", name.text)).at(&name.place));
            }
            let index = self.definitions.find(name)?;
            match (&self.named[index], &self.definitions.all[index].body) {
                (_, None) => return Err(LarkErrorKind::OnlyDeclared(name.text.into()).at(&name.place)),
                (Progress::Begun, _) => return Err(LarkErrorKind::RecursiveTerminal(name.text.into()).at(&name.place)),
                (Progress::Built(_), _) => {}
                (Progress::Unseen, Some(body)) => {
                    self.named[index] = Progress::Begun;
                    open.push((Some(index), body, body.names()));
                }
            }
        }
    }

    /// The terminal of a node whose names are all built.
    fn compose(&mut self, node: &Node<'a>) -> Result<Rc<Terminal>> {
        recurse(|| self.compose_parts(node))
    }

    fn compose_parts(&mut self, node: &Node<'a>) -> Result<Rc<Terminal>> {
        let mut compose_all =
            |parts: &[Node<'a>]| -> Result<Vec<_>> { parts.iter().map(|part| self.compose(part)).collect() };
        let terminal = match node {
            Node::Choice(parts) | Node::Sequence(parts) if parts.len() == 1 => return self.compose(&parts[0]),
            Node::Use(name, arguments) if !arguments.is_empty() => {
                let kind = LarkErrorKind::Arguments { name: name.text.into(), expected: 0, found: arguments.len() };
                return Err(kind.at(&name.place));
            }
            Node::Use(name, _) => match &self.named[self.definitions.find(name)?] {
                Progress::Built(terminal) => {
                    spend(STEPS_PER_PART + STEPS_PER_BYTE * terminal.regex.len())?;
                    return Ok(Rc::clone(terminal));
                }
                _ => unreachable!("names are built before their users"),
            },
            Node::Literal(literal) => Terminal::of(literal),
            Node::Sequence(nodes) => {
                let parts = compose_all(nodes)?;
                for (node, _) in nodes.iter().zip(&parts).filter(|(_, part)| part.has_open_choice()) {
                    self.warn_of_open_choice(node);
                }
                Terminal::join("", parts.iter().map(Rc::as_ref), "", "")
            }
            Node::Choice(parts) => {
                let ranked = compose_all(parts)?.into_iter().map(|part| Ok((Reverse(part.rank()?), part)));
                let mut ranked = ranked.collect::<Result<Vec<_>>>()?;
                ranked.sort_by_key(|(rank, _)| *rank);
                let are_strings = ranked.iter().all(|(_, part)| matches!(part.kind, Kind::String(_)));
                let joined = Terminal::join("(?:", ranked.iter().map(|(_, part)| &**part), "|", ")");
                Terminal { kind: if are_strings { Kind::Strings } else { Kind::Regex }, ..joined }
            }
            Node::Repeat { item, count, is_numbered } => {
                let item = self.compose(item)?;
                let operator =
                    if *is_numbered && *count == Count::OPTIONAL { "{0,1}".into() } else { count.to_string() };
                Terminal::join("(?:", [&*item], "", &format!("){operator}")).with_flags(&item.flags)
            }
            Node::Token(_, place) => return Err(LarkErrorKind::InTerminal("a token".into()).at(place)),
            Node::Json(_, place) => return Err(LarkErrorKind::InTerminal("`%json`".into()).at(place)),
        };
        spend(STEPS_PER_PART + STEPS_PER_BYTE * terminal.regex.len())?;
        Ok(Rc::new(terminal))
    }

    fn warn_of_open_choice(&mut self, node: &Node) {
        let mut places = node.walk().filter_map(|node| match node {
            Node::Literal(literal) => Some(&literal.place),
            Node::Use(name, _) => Some(&name.place),
            _ => None,
        });
        let advice = "Lark lets the `|` of this regex split the whole sequence; put brackets inside the regex";
        self.warnings.extend(places.next().map(|place| format!("{place}: {advice}")));
    }
}
