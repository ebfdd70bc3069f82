//! Deterministic finite automata over characters.
//!
//! Invariant: state 0 is the start, and every state can be reached from it. A state's spans are sorted and disjoint,
//! and two that touch have different targets. A character with no span is rejected.

use std::hash::Hash;
use std::ops::Range;

use fxhash::FxBuildHasher;
use indexmap::IndexSet;
use smallvec::SmallVec;

use super::{Budget, Spelling, TooLarge, cap};
use crate::{Builder, CharSet, Count, ExprId, Graph, GraphNode, limits};

/// The code points of all characters.
pub(super) const SCALARS: [Range<u32>; 2] = [0..0xD800, 0xE000..0x11_0000];

/// The steps of the meter that it costs to keep a state.
const STATE_STEPS: usize = 20;

/// A regular language of characters.
///
/// ```
/// use gbnf_frontend::regular::{Automaton, Budget, Regex};
///
/// let budget = &mut Budget::default();
/// let names = Regex::whole("[a-z]+")?.automaton(budget)?;
/// let identifiers = names.difference(&Automaton::from_words(["if", "else"]), budget)?;
/// assert!(identifiers.accepts("iffy") && !identifiers.accepts("if"));
/// # Ok::<(), gbnf_frontend::regular::RegexError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Automaton {
    pub(super) states: Vec<State>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct State {
    pub accepting: bool,
    pub spans: Spans,
}

/// Ranges of code points, each with the state that it leads to.
pub(super) type Spans = SmallVec<(Range<u32>, u32), 4>;

/// Adds a span that lies above all earlier ones.
pub(super) fn push_span(spans: &mut Spans, codes: Range<u32>, target: u32) {
    match spans.last_mut() {
        Some((last, last_target)) if last.end == codes.start && *last_target == target => last.end = codes.end,
        _ => spans.push((codes, target)),
    }
}

/// The ranges between neighbouring `cuts`, in rising order.
pub(super) fn ranges_between(cuts: &mut Vec<u32>) -> impl Iterator<Item = Range<u32>> {
    cuts.sort_unstable();
    cuts.dedup();
    cuts.windows(2).map(|pair| pair[0]..pair[1])
}

/// Collects the moves out of one state, for [`Automaton::explore`].
#[derive(Debug)]
pub struct Moves<S> {
    known: IndexSet<S, FxBuildHasher>,
    spans: Spans,
    budget: Budget,
    /// The steps that are not yet taken from the budget.
    work: usize,
    max_states: usize,
    failure: Option<TooLarge>,
}

impl<S: Eq + Hash> Moves<S> {
    /// Lets `character`, which is above those of earlier calls, lead to `target`.
    pub fn on(&mut self, character: char, target: S) {
        self.on_codes(u32::from(character)..u32::from(character) + 1, target);
    }

    /// Lets the characters with these code points, which are above those of earlier calls, lead to `target`.
    pub fn on_codes(&mut self, codes: Range<u32>, target: S) {
        let index = self.known.insert_full(target).0;
        push_span(&mut self.spans, codes, index as u32);
        self.charge(2);
    }

    /// Counts work that the moves themselves do not show.
    pub fn charge(&mut self, steps: usize) {
        self.work = self.work.saturating_add(steps);
    }

    /// Makes the whole exploration fail, for having too many states.
    pub fn give_up(&mut self) {
        self.failure.get_or_insert(TooLarge::States(self.max_states));
    }

    /// Whether the exploration has failed. Where one state can take long, its loops ask this and stop.
    pub fn is_over(&mut self) -> bool {
        const UNCHECKED_STEPS: usize = 4096;
        if self.work > UNCHECKED_STEPS {
            self.pay();
        }
        self.failure.is_some()
    }

    fn pay(&mut self) {
        self.failure = self.failure.or(self.budget.spend(std::mem::take(&mut self.work)).err());
        if self.known.len() > self.max_states {
            self.give_up();
        }
    }
}

impl Automaton {
    /// The usual value of [`max_states`](Self::max_states).
    pub const MAX_STATES: usize = 100_000;

    /// The most states that [`explore`](Self::explore), and so any operation with a budget, makes.
    pub fn max_states() -> usize {
        cap(Self::MAX_STATES)
    }

    /// The automaton of a machine given as code: `expand` reports a state's moves and returns whether it accepts.
    /// States are hashed as integers.
    pub fn explore<S: Clone + Eq + Hash>(
        start: S,
        budget: &mut Budget,
        mut expand: impl FnMut(&S, &mut Moves<S>) -> bool,
    ) -> Result<Self, TooLarge> {
        let mut moves = Moves {
            known: IndexSet::from_iter([start]),
            spans: Spans::new(),
            budget: budget.clone(),
            work: 0,
            max_states: Self::max_states(),
            failure: None,
        };
        let mut states = Vec::new();
        while let Some(state) = moves.known.get_index(states.len()).filter(|_| moves.failure.is_none()).cloned() {
            let accepting = expand(&state, &mut moves);
            states.push(State { accepting, spans: std::mem::take(&mut moves.spans) });
            moves.charge(4);
            moves.pay();
        }
        *budget = moves.budget;
        moves.failure.map_or(Ok(Self { states }), Err)
    }

    /// The trie that accepts exactly `words`. It stops short if it overdraws the meter.
    pub fn from_words<'a>(words: impl IntoIterator<Item = &'a str>) -> Self {
        let mut words: Vec<_> = words.into_iter().collect();
        words.sort_unstable();
        let mut states = vec![State::default()];
        for word in words {
            let mut at = 0;
            if limits::spend(8 + word.len()).is_err() {
                break;
            }
            for code in word.chars().map(u32::from) {
                // The words are sorted, so only the newest span can be shared.
                at = match states[at].spans.last() {
                    Some((codes, target)) if codes.start == code => *target as usize,
                    _ if limits::spend(STATE_STEPS).is_err() => break,
                    _ => {
                        let fresh = states.len();
                        states[at].spans.push((code..code + 1, fresh as u32));
                        states.push(State::default());
                        fresh
                    }
                };
            }
            states[at].accepting = true;
        }
        Self { states }
    }

    /// How many states there are.
    pub fn state_count(&self) -> usize {
        self.states.len()
    }

    /// The steps of the meter that it costs to go through it once.
    pub fn weight(&self) -> usize {
        self.states.iter().map(|state| 2 + state.spans.len()).sum()
    }

    /// Whether `text` is in the language.
    pub fn accepts(&self, text: &str) -> bool {
        self.is_accepting(text.chars().try_fold(0, |state, character| self.step(state, character.into())))
    }

    /// Whether the language has no member.
    pub fn is_empty(&self) -> bool {
        !self.states.iter().any(|state| state.accepting)
    }

    /// Whether `state` accepts and every character leads back to it. In a minimal automaton, no other state accepts
    /// whatever follows.
    pub fn is_universal(&self, state: u32) -> bool {
        let State { accepting, spans } = &self.states[state as usize];
        *accepting && spans[..] == SCALARS.map(|codes| (codes, state))
    }

    /// Whether there is a state, and it accepts.
    pub fn is_accepting(&self, state: Option<u32>) -> bool {
        state.is_some_and(|state| self.states[state as usize].accepting)
    }

    /// Where the character with this code point leads from `state`.
    pub fn step(&self, state: u32, code: u32) -> Option<u32> {
        let spans = &self.states[state as usize].spans;
        let (codes, target) = spans.get(spans.partition_point(|(codes, _)| codes.end <= code))?;
        (codes.start <= code).then_some(*target)
    }

    /// The code points at which the target of `state` changes.
    pub fn cuts(&self, state: Option<u32>) -> impl Iterator<Item = u32> {
        let spans = state.map_or(&[][..], |state| &self.states[state as usize].spans);
        spans.iter().flat_map(|(codes, _)| [codes.start, codes.end])
    }

    /// The minimal automaton of the texts in either language.
    pub fn union(&self, other: &Self, budget: &mut Budget) -> Result<Self, TooLarge> {
        self.product(other, budget, |left, right| left || right)
    }

    /// The minimal automaton of the texts in both languages.
    pub fn intersection(&self, other: &Self, budget: &mut Budget) -> Result<Self, TooLarge> {
        self.product(other, budget, |left, right| left && right)
    }

    /// The minimal automaton of the texts that `other` lacks.
    pub fn difference(&self, other: &Self, budget: &mut Budget) -> Result<Self, TooLarge> {
        self.product(other, budget, |left, right| left && !right)
    }

    fn product(&self, other: &Self, budget: &mut Budget, keep: fn(bool, bool) -> bool) -> Result<Self, TooLarge> {
        let mut cuts = Vec::new();
        let pairs = Self::explore((Some(0), Some(0)), budget, |&(left, right), moves| {
            cuts.clear();
            cuts.extend(self.cuts(left).chain(other.cuts(right)));
            moves.charge(cuts.len());
            for codes in ranges_between(&mut cuts) {
                let left = left.and_then(|state| self.step(state, codes.start));
                let right = right.and_then(|state| other.step(state, codes.start));
                if left.is_some() && right.is_some() || keep(left.is_some(), right.is_some()) {
                    moves.on_codes(codes, (left, right));
                }
            }
            keep(self.is_accepting(left), other.is_accepting(right))
        })?;
        pairs.minimized(budget)
    }

    /// The minimal automaton of the texts that are members once each character in `escapes` is replaced by its escape.
    pub fn before_escaping(&self, escapes: &[(char, impl AsRef<str>)], budget: &mut Budget) -> Result<Self, TooLarge> {
        let mut cuts = Vec::new();
        let unescaped = Self::explore(0, budget, |&state, moves| {
            cuts.clear();
            cuts.extend(self.cuts(Some(state)));
            cuts.extend(escapes.iter().flat_map(|&(character, _)| [u32::from(character), u32::from(character) + 1]));
            moves.charge(cuts.len());
            for codes in ranges_between(&mut cuts) {
                let target = match escapes.iter().find(|(character, _)| u32::from(*character) == codes.start) {
                    Some((_, escape)) => escape.as_ref().chars().try_fold(state, |at, next| self.step(at, next.into())),
                    None => self.step(state, codes.start),
                };
                target.into_iter().for_each(|target| moves.on_codes(codes.clone(), target));
            }
            self.is_accepting(Some(state))
        })?;
        unescaped.minimized(budget)
    }

    /// An automaton of every other text. It has at most one state more.
    pub fn complement(&self) -> Self {
        _ = limits::spend(8 * self.weight());
        let sink = self.states.len() as u32;
        let mut needs_sink = false;
        let mut flip = |state: &State| {
            let mut spans = Spans::new();
            for scalars in SCALARS {
                let mut covered = scalars.start;
                let within = state.spans.iter().filter(|(codes, _)| scalars.contains(&codes.start));
                for (codes, target) in within.chain([&(scalars.end..scalars.end, sink)]) {
                    if covered < codes.start {
                        spans.push((covered..codes.start, sink));
                        needs_sink = true;
                    }
                    if !codes.is_empty() {
                        spans.push((codes.clone(), *target));
                    }
                    covered = codes.end;
                }
            }
            State { accepting: !state.accepting, spans }
        };
        let mut states: Vec<_> = self.states.iter().map(&mut flip).collect();
        if needs_sink {
            states.push(State { accepting: true, spans: SCALARS.into_iter().map(|codes| (codes, sink)).collect() });
        }
        Self { states }
    }

    /// The automaton as graph nodes, numbered like its states. `label` gives the expression for one character of a set.
    pub fn nodes<L>(&self, mut label: impl FnMut(CharSet) -> L) -> impl Iterator<Item = (bool, Vec<(L, u32)>)> {
        _ = limits::spend(4 * self.weight());
        self.states.iter().map(move |state| {
            let mut spans: SmallVec<_, 8> = state.spans.iter().collect();
            spans.sort_by_key(|(_, target)| *target);
            let edges = spans.chunk_by(|a, b| a.1 == b.1).map(|same| {
                (label(CharSet::from_code_points(same.iter().map(|(codes, _)| codes.start..=codes.end - 1))), same[0].1)
            });
            (state.accepting, edges.collect())
        })
    }

    /// The expression for the members whose number of characters is within `length`.
    pub fn lower(&self, builder: &mut Builder, spelling: &mut impl Spelling, length: Count) -> ExprId {
        if self.is_empty() {
            return ExprId::NOTHING;
        }
        let nodes = self.nodes(|set| spelling.class(builder, set));
        let nodes: Vec<_> = nodes.map(|(accepting, edges)| GraphNode { accepting, edges }).collect();
        match &nodes[..] {
            [only] if only.edges.len() == 1 => builder.repeat(only.edges[0].0, length),
            _ => builder.graph(Graph { nodes, count: length }),
        }
    }
}
