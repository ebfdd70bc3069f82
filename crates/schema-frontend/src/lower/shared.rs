//! The rules that all the schemas of one grammar and one notation share.

use std::sync::Arc;

use fxhash::FxHashMap;
use gbnf_frontend::regular::Automaton;
use gbnf_frontend::{Builder, CharSet, Count, ExprId, Place, limits};
use hashbrown::HashMap;

use super::Lowerer;
use super::spelling::Escapes;
use crate::algebra::Kinds;
use crate::notation::Position;
use crate::{Notation, Whitespace};

/// The longest indentation under [`Whitespace::Bounded`].
const MAX_INDENT: u64 = 80;
/// The longest run of whitespace between markers, unless there are no caps. No template indents them.
const MAX_GAP: u32 = 2;

pub struct Shared {
    pub(super) is_capped: bool,
    /// The whitespace between the tokens of JSON.
    pub(super) space: ExprId,
    /// The whitespace between markers. Models write line breaks there even if their JSON is compact.
    pub(super) gap: ExprId,
    pub(super) comma: ExprId,
    pub(super) colon: ExprId,
    pub(super) escapes: Escapes,
    /// The expressions for all values of some kinds.
    pub(super) plain_values: FxHashMap<(Kinds, Position), ExprId>,
    /// The rule of each body.
    rules: FxHashMap<ExprId, ExprId>,
    sets: HashMap<Set, ExprId>,
}

/// A set of scalars that takes longer to write than to look up.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Set {
    Numbers(Arc<Automaton>),
    FreeStrings(Count, Position),
    Format(&'static str),
    Strings(Arc<Automaton>, Count, Position),
}

impl Shared {
    pub fn new(builder: &mut Builder, whitespace: Whitespace, notation: &Notation) -> Self {
        let space = space(builder, whitespace, notation.max_whitespace);
        let is_short = notation.max_whitespace.is_none() && whitespace != Whitespace::Any;
        let has_own_gap = is_short && notation.style.markup().is_some();
        let gap = if has_own_gap { self::space(builder, whitespace, Some(MAX_GAP)) } else { space };
        let [comma, colon] = [",", ":"].map(|mark| {
            let mark = builder.literal(mark);
            builder.sequence([mark, space])
        });
        Self {
            is_capped: whitespace.caps_numbers(),
            space,
            gap,
            comma,
            colon,
            escapes: Escapes::default(),
            plain_values: FxHashMap::default(),
            rules: FxHashMap::default(),
            sets: HashMap::new(),
        }
    }
}

impl Lowerer<'_> {
    /// The rule with this body. The first to ask for it gives it its name and place.
    pub(super) fn rule(&mut self, body: ExprId, label: impl FnOnce() -> (String, Place)) -> ExprId {
        *self.shared.rules.entry(body).or_insert_with(|| {
            let (name, place) = label();
            self.builder.rule(name, place, body)
        })
    }

    /// The expression of `set`, which `write` makes the first time.
    pub(super) fn remembered(&mut self, set: Set, write: impl FnOnce(&mut Self) -> ExprId) -> ExprId {
        if let Set::Numbers(automaton) | Set::Strings(automaton, ..) = &set {
            _ = limits::spend(automaton.weight());
        }
        if let Some(&known) = self.shared.sets.get(&set) {
            return known;
        }
        let written = write(self);
        *self.shared.sets.entry(set).or_insert(written)
    }
}

fn space(builder: &mut Builder, whitespace: Whitespace, longest: Option<u32>) -> ExprId {
    let mut class = |members: &str| builder.class(members.chars().map(|member| member..=member).collect::<CharSet>());
    let body = match (whitespace, longest) {
        (Whitespace::Compact, None) | (_, Some(0)) => return ExprId::EMPTY,
        (Whitespace::Bounded, None) => {
            let [blank, carriage_return, line_feed] = [" \t", "\r", "\n"].map(class);
            let new_line =
                [builder.optional(carriage_return), line_feed, builder.repeat(blank, Count::between(0, MAX_INDENT))];
            let new_line = builder.sequence(new_line);
            let parts = [builder.optional(blank), builder.optional(new_line)];
            builder.sequence(parts)
        }
        (Whitespace::Any, None) | (_, Some(_)) => {
            let any = class(" \t\n\r");
            builder.repeat(any, Count { min: 0, max: longest.map(u64::from) })
        }
    };
    builder.rule("space", Place::Unknown, body)
}
