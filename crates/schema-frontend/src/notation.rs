//! How values are written, and which strings and keys can be written that way.
//!
//! A raw string cannot hold the marker that ends it, and no string may hold an excluded one. Each such demand is a
//! *filter*: an automaton over the decoded characters, which the sets of strings are intersected with.

use std::sync::{Arc, LazyLock};

use gbnf_frontend::regular::{Automaton, Budget, Delimiters, Regex, TooLarge, built_in};
use hashbrown::HashMap;

use crate::Style;
use crate::algebra::Kinds;

/// How the values of a schema are written. The default is plain JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Notation {
    /// The syntax.
    pub style: Style,
    /// If given, a run of whitespace is up to this many spaces, tabs and line ends, whatever the options say.
    pub max_whitespace: Option<u32>,
    /// What no string and no key may contain, as it is written.
    pub excludes: Vec<String>,
}

/// Where a value stands, which decides how it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Position {
    /// In JSON, or in Gemma's variant of it.
    Json,
    /// It is a key without quotes.
    Key,
    /// It is the whole text, in an XML style.
    Root,
    /// Between the markers of an XML style.
    Element,
}

/// The characters that JSON must escape, each with its usual escape.
pub static JSON_ESCAPES: LazyLock<Vec<(char, String)>> = LazyLock::new(|| {
    let escape = |character: char| {
        let quoted = serde_json::to_string(&character).expect("a character can be serialized");
        (character, quoted[1..quoted.len() - 1].to_owned())
    };
    ('\0'..' ').chain(['"', '\\']).map(escape).collect()
});

/// The filters of one [`Notation`].
#[derive(Debug)]
pub struct Syntax {
    pub style: Style,
    /// Whether a JSON string may use any escape. If an excluded string could overlap one, it has only the usual ones.
    pub takes_escapes: bool,
    banned: Vec<String>,
    filters: HashMap<Filter, Arc<Automaton>>,
    /// Tools repeat their formats and patterns, so intersections are remembered.
    filtered: HashMap<(Arc<Automaton>, Filter), Arc<Automaton>>,
}

/// A set of strings that can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    Quoted,
    Raw,
    /// The keys that can be written without quotes.
    Key,
    /// Those of them that a model may make up.
    FreeKey,
}

impl Syntax {
    pub fn new(notation: &Notation) -> Self {
        let excludes = notation.excludes.iter().map(String::as_str).filter(|word| !word.is_empty());
        let banned: Vec<_> = excludes.chain(notation.style.string_end()).map(String::from).collect();
        let overlaps_escapes = |word: &String| {
            word.contains('\\')
                || word.starts_with(|first: char| first.is_ascii_hexdigit() || "\"/nrtu".contains(first))
        };
        let takes_escapes = !banned.iter().any(overlaps_escapes);
        Self { style: notation.style, takes_escapes, banned, filters: HashMap::new(), filtered: HashMap::new() }
    }

    pub fn root(&self) -> Position {
        if self.style.markup().is_some() { Position::Root } else { Position::Json }
    }

    /// Whether the arrays or the objects at `position` are written with markers.
    pub fn is_markup(&self, position: Position, kind: Kinds) -> bool {
        let nests = self.style.markup().is_some_and(|markup| markup.item.is_some());
        match position {
            Position::Json | Position::Key => false,
            Position::Root => nests || kind == Kinds::OBJECT,
            Position::Element => nests,
        }
    }

    /// The position of the values inside the arrays or the objects at `position`.
    pub fn inside(&self, position: Position, kind: Kinds) -> Position {
        if self.is_markup(position, kind) { Position::Element } else { Position::Json }
    }

    /// The position of the keys of the objects at `position`.
    pub fn keys(&self, position: Position) -> Position {
        if self.style == Style::Gemma || self.is_markup(position, Kinds::OBJECT) {
            Position::Key
        } else {
            Position::Json
        }
    }

    /// The filter for strings at `position`, unless all can be written there.
    pub fn filter_at(&self, position: Position) -> Option<Filter> {
        (!self.banned.is_empty()).then_some(match position {
            Position::Json if self.style != Style::Gemma => Filter::Quoted,
            Position::Key => Filter::Key,
            _ => Filter::Raw,
        })
    }

    /// The strings that pass `filter`.
    pub fn automaton(&mut self, filter: Filter, budget: &mut Budget) -> Result<Arc<Automaton>, TooLarge> {
        if let Some(known) = self.filters.get(&filter) {
            return Ok(known.clone());
        }
        let mut banned: Vec<_> = self.banned.iter().map(String::as_str).collect();
        let only = |keys: &Automaton, pattern, budget: &mut Budget| {
            keys.intersection(&built_in(|_| Regex::whole(pattern)).automaton(budget)?, budget)
        };
        let automaton = match filter {
            Filter::Raw => Delimiters::new(&[], &banned, budget)?.text().clone(),
            Filter::Quoted => self.automaton(Filter::Raw, budget)?.before_escaping(&JSON_ESCAPES, budget)?,
            Filter::Key => {
                banned.extend(self.style.key_stops());
                let keys =
                    Delimiters::new(&[], &banned, budget)?.text().before_escaping(self.style.entities(), budget)?;
                // Readers trim their keys.
                only(&keys, r"[^\t-\r ]([^]*[^\t-\r ])?", budget)?
            }
            Filter::FreeKey if self.style == Style::CohereXml => return self.automaton(Filter::Key, budget),
            Filter::FreeKey => only(&*self.automaton(Filter::Key, budget)?, r"[a-zA-Z_]\w*", budget)?,
        };
        Ok(self.filters.entry(filter).or_insert(Arc::new(automaton)).clone())
    }

    /// The strings that pass `filter`, once [`automaton`](Self::automaton) has made them.
    pub fn known(&self, filter: Filter) -> &Arc<Automaton> {
        &self.filters[&filter]
    }

    /// The members of `strings` that pass `filter`.
    pub fn filtered(
        &mut self,
        strings: Arc<Automaton>,
        filter: Filter,
        budget: &mut Budget,
    ) -> Result<Arc<Automaton>, TooLarge> {
        budget.spend(strings.weight() / 4)?;
        let key = (strings, filter);
        if let Some(known) = self.filtered.get(&key) {
            return Ok(known.clone());
        }
        let passing = key.0.intersection(&*self.automaton(filter, budget)?, budget)?;
        Ok(self.filtered.entry(key).or_insert(Arc::new(passing)).clone())
    }
}
