//! Writes sets of strings. Each set is one rule, with the quotes or the markers around the string.

use gbnf_frontend::regular::{Automaton, Budget, Regex, Spelling, Verbatim, built_in};
use gbnf_frontend::{Count, ExprId, Graph, GraphNode, Place, limits};

use super::shared::Set;
use super::spelling::{self, Replacements};
use super::{Lowerer, name_of, place_of};
use crate::Style;
use crate::normal::{Form, Strings};
use crate::notation::{JSON_ESCAPES, Position};
use crate::style::GEMMA_QUOTE;

impl Lowerer<'_> {
    /// The set of strings at `index`, which `form` uses.
    pub(super) fn string_set(&mut self, index: usize, form: &Form) -> ExprId {
        if let Some(known) = self.strings[index] {
            return known;
        } else if limits::spend(16).is_err() {
            return ExprId::NOTHING;
        }
        let (strings, position) =
            (self.normal.strings[index].as_ref().expect("a form's sets are not empty"), form.position);
        let body = match *strings {
            Strings::Listed(ref words) => {
                let words: Vec<_> = words.iter().map(|word| self.word(word, position)).collect();
                let words = self.builder.choice(words);
                self.enclosed(words, position)
            }
            Strings::Free(length) => {
                self.remembered(Set::FreeStrings(length, position), |it| it.free(length, position))
            }
            Strings::Regex(ref regex, Some(format)) => self.remembered(Set::Format(format), |it| it.matching(regex)),
            Strings::Regex(ref regex, None) => self.matching(regex),
            Strings::Automaton(ref automaton, length) => {
                let set = Set::Strings(automaton.clone(), length, position);
                self.remembered(set, |it| it.members(automaton, length, position))
            }
        };
        let rule = self.rule(body, || match strings {
            Strings::Free(Count::ANY) => ("string".into(), Place::Unknown),
            Strings::Regex(_, Some(format)) => (String::from(*format), Place::Unknown),
            _ => (name_of(form, "string"), place_of(form)),
        });
        *self.strings[index].insert(rule)
    }

    fn is_quoted(&self, position: Position) -> bool {
        position == Position::Json && self.syntax.style != Style::Gemma
    }

    fn is_padded(&self, position: Position) -> bool {
        position == Position::Element && self.markup().pads_strings
    }

    /// One string, with its quotes if it is JSON's.
    pub(super) fn word(&mut self, word: &str, position: Position) -> ExprId {
        if limits::spend(8 + word.len()).is_err() {
            return ExprId::NOTHING;
        } else if self.is_quoted(position) {
            return spelling::quoted(self.builder, word, self.syntax.takes_escapes);
        } else if position == Position::Key {
            return Replacements(self.syntax.style.entities()).literal(self.builder, word);
        }
        let text = self.builder.literal(word);
        self.padded(text, position, [word.starts_with('\n'), word.ends_with('\n')])
    }

    /// Puts `text` between line feeds where the style has them. Each is optional unless it `is_needed`.
    fn padded(&mut self, text: ExprId, position: Position, is_needed: [bool; 2]) -> ExprId {
        if !self.is_padded(position) {
            return text;
        }
        let line_feed = self.builder.literal("\n");
        let [before, after] =
            is_needed.map(|is_needed| if is_needed { line_feed } else { self.builder.optional(line_feed) });
        self.builder.sequence([before, text, after])
    }

    /// Puts a raw string between its markers.
    fn enclosed(&mut self, text: ExprId, position: Position) -> ExprId {
        let markers = match position {
            Position::Json if self.syntax.style == Style::Gemma => [GEMMA_QUOTE; 2],
            Position::Element => [self.markup().kinds.string, self.markup().close],
            _ => return text,
        };
        let [open, close] = markers.map(|marker| self.builder.spelled(marker));
        self.builder.sequence([open, text, close])
    }

    /// Every string of this length that can be written.
    fn free(&mut self, length: Count, position: Position) -> ExprId {
        let Some(filter) = self.syntax.filter_at(position) else { return self.any_quoted(length) };
        let writable = self.syntax.known(filter);
        if !self.is_padded(position) || length.min > 0 {
            return self.members(writable, length, position);
        }
        // A string stays short enough whichever line feeds the reader takes off.
        let text = writable.lower(self.builder, &mut Verbatim, length);
        let text = if length == Count::ANY { text } else { self.padded(text, position, [false; 2]) };
        self.enclosed(text, position)
    }

    fn any_quoted(&mut self, length: Count) -> ExprId {
        let (builder, escapes) = (&mut *self.builder, &mut self.shared.escapes);
        let (quote, character) = (builder.literal("\""), escapes.any_character(builder));
        // The loop must have one use: if two rules shared it, it would be called, and keys could not be its near twins.
        let [content, end] = match length.max {
            Some(_) => [builder.repeat(character, length), quote],
            None => [builder.repeat(character, Count::between(length.min, length.min)), escapes.rest(builder)],
        };
        builder.sequence([quote, content, end])
    }

    /// The members of `regex`. Only JSON strings that pass no filter are left as a regex.
    fn matching(&mut self, regex: &Regex) -> ExprId {
        let (quote, content) = (self.builder.literal("\""), regex.lower(self.builder, &mut self.shared.escapes));
        self.builder.sequence([quote, content, quote])
    }

    fn members(&mut self, automaton: &Automaton, length: Count, position: Position) -> ExprId {
        if self.is_quoted(position) {
            let quote = self.builder.literal("\"");
            let [content, end] = match (self.syntax.takes_escapes, length) {
                (true, Count::ANY) => [self.up_to_quote(automaton, quote), ExprId::EMPTY],
                (true, _) => [automaton.lower(self.builder, &mut self.shared.escapes, length), quote],
                (false, _) => [automaton.lower(self.builder, &mut Replacements(&JSON_ESCAPES), length), quote],
            };
            return self.builder.sequence([quote, content, end]);
        }
        let text = match position {
            Position::Key => automaton.lower(self.builder, &mut Replacements(self.syntax.style.entities()), length),
            _ if self.is_padded(position) => self.between_line_feeds(automaton, length),
            _ => automaton.lower(self.builder, &mut Verbatim, length),
        };
        self.enclosed(text, position)
    }

    /// The members of `automaton` and a closing quote. Where anything may follow, the shared rule takes over.
    fn up_to_quote(&mut self, automaton: &Automaton, quote: ExprId) -> ExprId {
        let (builder, escapes) = (&mut *self.builder, &mut self.shared.escapes);
        let end = automaton.state_count() as u32;
        let nodes = automaton.nodes(|set| escapes.class(builder, set)).map(|(accepting, mut edges)| {
            edges.extend(accepting.then_some((quote, end)));
            GraphNode { accepting: false, edges }
        });
        let mut nodes: Vec<_> = nodes.chain([GraphNode { accepting: true, edges: Vec::new() }]).collect();
        for state in (0..end).filter(|&state| automaton.is_universal(state)) {
            nodes[state as usize].edges = vec![(escapes.rest(builder), end)];
        }
        builder.graph(Graph { nodes, count: Count::ANY })
    }

    /// The members of `automaton`, for a reader that takes a line feed off each end. If some begin or end with one,
    /// every member may stand between two line feeds, and the others may also stand between none.
    fn between_line_feeds(&mut self, automaton: &Automaton, length: Count) -> ExprId {
        let text = automaton.lower(self.builder, &mut Verbatim, length);
        let budget = &mut Budget::default();
        let edged = built_in(|_| Regex::whole(r"\n[^]*|[^]*\n")).automaton(budget);
        let bare = edged.and_then(|edged| automaton.difference(&edged, budget)).ok();
        if bare.as_ref() == Some(automaton) {
            return self.padded(text, Position::Element, [false; 2]);
        }
        let bare = bare.map_or(ExprId::NOTHING, |bare| bare.lower(self.builder, &mut Verbatim, length));
        let alternatives = [self.padded(text, Position::Element, [true; 2]), bare];
        self.builder.choice(alternatives)
    }
}
