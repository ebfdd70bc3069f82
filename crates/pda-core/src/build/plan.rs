//! Decides which expressions are inlined, which are called, and which repeats get a counter.
//!
//! Inlining makes steps cheap, since alternatives merge into one deterministic state. A call lets every use share one
//! set of masks, which matters for loops that allow much of the vocabulary. No choice here changes the language.

use gbnf_frontend::{CharSet, Count, Expr, ExprId, Grammar};

use super::facts::Facts;
use super::outline::Outline;
use crate::{ByteSet, RoutineId};

/// Thresholds that trade the size of the automaton against the cost of a step. Masks do not depend on them.
///
/// A *weight* estimates what the masks of an expression's states cost to compute and to store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuning {
    /// A rule that is used in several places is inlined up to this weight.
    pub inline_weight: u64,
    /// A repeat is unrolled up to this weight, and counted beyond it.
    pub unroll_weight: u64,
    /// How many more DFA states than NFA nodes a routine may have before it is left nondeterministic.
    pub spare_states: usize,
    /// A choice of more alternatives than this is unfolded once, and not at each state that can begin it.
    pub bundle_width: usize,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { inline_weight: 14, unroll_weight: 32, spare_states: 64, bundle_width: 32 }
    }
}

const CALL_WEIGHT: u64 = 3;
/// Each caller of a counted routine walks it from count 0, so a rule with such a call is better shared.
const COUNTED_CALL_WEIGHT: u64 = 12;
const WIDE_CLASS_WEIGHT: u64 = 12;
/// Shared expressions that are not rules are often keys, which must stay inline to merge with their rivals.
const UNNAMED_ALLOWANCE: u64 = 16;

#[derive(Debug)]
pub(super) struct Plan {
    /// The expression of each routine, the root first.
    pub routines: Vec<ExprId>,
    /// For each expression, its routine if it is called.
    pub routine_of: Vec<Option<RoutineId>>,
    pub traits: Vec<Traits>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Traits {
    pub is_counted: bool,
    /// It is always called, since it needs a frame of its own for a count, a tally or a text.
    pub needs_frame: bool,
    /// Inlined, it holds a loop or a graph that allows much of the vocabulary.
    has_wide_loop: bool,
    weight: u64,
}

/// What comes after an expression. Uses that agree on this share one inlined copy.
#[derive(Clone, Copy, PartialEq)]
enum Sequel {
    Unused,
    /// A numbered place inside an expression.
    One(ExprId, usize),
    Several,
}

impl Plan {
    pub fn new(grammar: &Grammar, outline: &Outline, facts: &Facts, tuning: Tuning) -> Self {
        let (root, size) = (grammar.root(), grammar.exprs().len());
        let mut plan =
            Self { routines: vec![root], routine_of: vec![None; size], traits: vec![Traits::default(); size] };
        plan.routine_of[root.index()] = Some(RoutineId::new(0));
        let sequels = sequels(grammar, outline);
        let has_flat_routines = grammar.exprs().any(|(_, expr)| matches!(expr, Expr::Key(_) | Expr::Limited(_)));
        for &id in outline.order.iter().filter(|id| facts.finishes[id.index()]) {
            let traits = plan.traits_of(grammar, outline, facts, id, tuning);
            let is_shared = sequels[id.index()] == Sequel::Several;
            let is_worth_a_call = match grammar.expr(id) {
                Expr::Rule(_) => traits.has_wide_loop || (is_shared && traits.weight > tuning.inline_weight),
                Expr::Repeat(..) | Expr::Graph(_) => {
                    is_shared && (traits.has_wide_loop || traits.weight > tuning.inline_weight)
                }
                // A key finds the earlier texts in the frame of its caller, which must be the set.
                _ if grammar.key_of(id).is_some() => false,
                Expr::Literal(_) | Expr::Class(_) if has_flat_routines => false,
                _ => is_shared && traits.weight > UNNAMED_ALLOWANCE * tuning.inline_weight,
            };
            plan.traits[id.index()] = traits;
            if id != root && (is_worth_a_call || traits.needs_frame || outline.is_head[id.index()]) {
                plan.routine_of[id.index()] = Some(RoutineId::new(plan.routines.len()));
                plan.routines.push(id);
            }
        }
        plan
    }

    fn traits_of(&self, grammar: &Grammar, outline: &Outline, facts: &Facts, id: ExprId, tuning: Tuning) -> Traits {
        let mut traits = Traits::default();
        grammar.for_each_part(id, |part| {
            let (inner, is_head) = (self.traits[part.index()], outline.is_head[part.index()]);
            let is_called = is_head || self.routine_of[part.index()].is_some();
            traits.has_wide_loop |= inner.has_wide_loop && !is_called;
            traits.weight = traits.weight.saturating_add(if inner.needs_frame {
                COUNTED_CALL_WEIGHT
            } else if is_called {
                CALL_WEIGHT
            } else {
                inner.weight
            });
        });
        let loops_widely =
            |item: ExprId| self.routine_of[item.index()].is_none() && is_wide(&facts.first[item.index()]);
        match grammar.expr(id) {
            Expr::Literal(text) | Expr::Spelled(text) => traits.weight = 1 + text.len() as u64 / 8,
            Expr::Class(set) => traits.weight = class_weight(set, &facts.first[id.index()]),
            Expr::Token(_) => traits.weight = 1,
            Expr::Repeat(item, count) => {
                let copies = count.max.unwrap_or(count.min).max(1);
                traits.weight = traits.weight.max(1).saturating_mul(copies);
                traits.is_counted = copies > 1 && traits.weight > tuning.unroll_weight;
                traits.has_wide_loop |= count.max.is_none() && loops_widely(*item);
            }
            Expr::Graph(graph) => {
                traits.is_counted = graph.count != Count::ANY;
                traits.has_wide_loop |=
                    graph.nodes.iter().flat_map(|node| &node.edges).any(|edge| loops_widely(edge.0));
            }
            Expr::Key(graph) => (traits.needs_frame, traits.is_counted) = (true, graph.count != Count::ANY),
            Expr::Set(_) | Expr::Limited(_) => traits.needs_frame = true,
            Expr::Rule(_) | Expr::Sequence(_) | Expr::Choice(_) => {}
        }
        traits.needs_frame |= traits.is_counted;
        traits
    }
}

fn sequels(grammar: &Grammar, outline: &Outline) -> Vec<Sequel> {
    let mut sequels = vec![Sequel::Unused; grammar.exprs().len()];
    for &id in outline.order.iter().rev() {
        let own = match (sequels[id.index()], grammar.expr(id)) {
            (sequel @ Sequel::One(..), _) if !outline.is_head[id.index()] => sequel,
            // A shared sequence or choice is copied for each use, and so are its parts.
            (Sequel::Several, Expr::Sequence(_) | Expr::Choice(_)) => Sequel::Several,
            _ => Sequel::One(id, usize::MAX),
        };
        let inside = |place| if own == Sequel::Several { own } else { Sequel::One(id, place) };
        let mut followed_by = |part: ExprId, sequel| {
            let known = &mut sequels[part.index()];
            *known = if *known == Sequel::Unused || *known == sequel { sequel } else { Sequel::Several };
        };
        match grammar.expr(id) {
            Expr::Sequence(parts) => (1..)
                .zip(parts)
                .for_each(|(next, &part)| followed_by(part, if next == parts.len() { own } else { inside(next) })),
            Expr::Repeat(item, count) if *count != Count::OPTIONAL => followed_by(*item, inside(0)),
            Expr::Graph(graph) => graph
                .nodes
                .iter()
                .flat_map(|node| &node.edges)
                .for_each(|edge| followed_by(edge.0, inside(edge.1 as usize))),
            Expr::Set(set) => {
                set.members.iter().enumerate().for_each(|(place, member)| followed_by(member.expr, inside(place)));
                followed_by(set.separator, inside(set.members.len()));
            }
            _ => grammar.for_each_part(id, |part| followed_by(part, own)),
        }
    }
    sequels
}

/// Whether text that begins with these bytes takes in a good share of a vocabulary's words.
fn is_wide(first: &ByteSet) -> bool {
    let mut letters = ByteSet::default();
    letters.insert_range(b'a'..=b'z');
    (letters & *first).len() >= 16 || first.contains(0xE5)
}

fn class_weight(set: &CharSet, first: &ByteSet) -> u64 {
    let beyond_ascii = set.ranges().filter(|range| !range.end().is_ascii()).count() as u64;
    let has_digits = (b'1'..=b'9').all(|digit| first.contains(digit));
    if is_wide(first) { WIDE_CLASS_WEIGHT.max(beyond_ascii) } else { 1 + u64::from(has_digits) * 3 + 2 * beyond_ascii }
}
