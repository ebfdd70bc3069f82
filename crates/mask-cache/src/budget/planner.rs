//! Makes plans: follows the way out from a configuration, and splits its text into as few tokens as possible.
//!
//! Ways out soon run into each other, so they are kept as a tree with one node for each symbol.

use std::collections::BTreeSet;
use std::sync::Arc;

use fxhash::FxHashMap;
use gbnf_frontend::{RangeSet, id_type};
use pda_core::{Automaton, Config, Depths, Distances, Move, Runner, Symbol};

use crate::compiled::Compiled;
use crate::{MatchError, TokenId, Vocabulary};

/// A longer way out counts as none.
const MAX_SYMBOLS: usize = 1 << 20;
/// Planning from more states than this takes longer than a walk.
const MAX_DEAR_STATES: usize = 64;
const STEPS_PER_SYMBOL: usize = 16;
const ENDLESS: u32 = u32::MAX;

id_type! {
    /// A plan of one planner.
    pub(crate) PlanId
}

impl PlanId {
    const END: Self = Self(0);
    const NONE: Self = Self(1);
}

/// The plans of one matcher. They refer to its runner's stacks.
#[derive(Clone, Debug)]
pub(crate) struct Planner {
    distances: Arc<Distances>,
    depths: Depths,
    vocabulary: Vocabulary,
    /// The tokens that cannot stand for their text.
    unusable: RangeSet<TokenId>,
    stop_ids: Vec<TokenId>,
    nodes: Vec<Node>,
    known: FxHashMap<Config, PlanId>,
    /// The texts that plans have chosen for keys.
    pub keys: BTreeSet<Vec<u8>>,
    closed: Vec<Config>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    symbol: Symbol,
    /// Whether the symbol is in a key, and not its first.
    continues_key: bool,
    next: PlanId,
    /// The number of tokens, the stop token among them.
    length: u32,
    /// The first token, and the plan after it.
    first: Option<(TokenId, PlanId)>,
}

impl Planner {
    pub fn new(compiled: &Compiled, stop_ids: &[TokenId]) -> Result<Self, MatchError> {
        let leaf =
            |length| Node { symbol: Symbol::token(0), continues_key: false, next: PlanId::NONE, length, first: None };
        Ok(Self {
            distances: compiled.distances(stop_ids)?,
            depths: Depths::default(),
            vocabulary: compiled.context.vocabulary.clone(),
            unusable: compiled.context.reserved.union(&stop_ids.iter().map(|&id| id..id + 1).collect()),
            stop_ids: stop_ids.into(),
            nodes: vec![leaf((!stop_ids.is_empty()).into()), leaf(ENDLESS)],
            known: FxHashMap::default(),
            keys: BTreeSet::new(),
            closed: Vec::new(),
        })
    }

    /// A planner for the same grammar and stop tokens, with nothing that refers to a runner.
    pub fn blank(&self) -> Self {
        let (depths, known, keys, closed) = Default::default();
        Self {
            distances: Arc::clone(&self.distances),
            vocabulary: self.vocabulary.clone(),
            unusable: self.unusable.clone(),
            stop_ids: self.stop_ids.clone(),
            nodes: self.nodes[..=PlanId::NONE.index()].into(),
            depths,
            known,
            keys,
            closed,
        }
    }

    /// Whether, after any one token from `configs`, a plan is sure to fit in the rest of the tokens that are `left`.
    #[inline]
    pub fn has_plenty(&mut self, automaton: &Automaton, runner: &Runner, configs: &[Config], left: usize) -> bool {
        // That token and the stop token come on top.
        let most = self.distances.most_after_a_token(automaton, runner, &mut self.depths, configs);
        most + 2 <= left.min(u32::MAX as usize) as u64
    }

    /// The number of tokens in `plan`. It is huge if that is no plan at all.
    pub fn length(&self, plan: PlanId) -> u32 {
        self.nodes[plan.index()].length
    }

    /// The number of tokens in `plan`, or the error if it is no plan at all.
    pub fn checked_length(&self, plan: PlanId) -> Result<usize, MatchError> {
        if self.length(plan) == ENDLESS {
            Err(MatchError::NoEnding { limit: MAX_SYMBOLS })
        } else {
            Ok(self.length(plan) as usize)
        }
    }

    /// The first token of `plan` and the plan after it, unless only a stop token is left.
    pub fn split_first(&self, plan: PlanId) -> Option<(TokenId, PlanId)> {
        self.nodes[plan.index()].first
    }

    /// The shorter of two plans.
    pub fn shorter(&self, one: PlanId, other: PlanId) -> PlanId {
        if self.length(other) < self.length(one) { other } else { one }
    }

    /// Like [`plan`](Self::plan), for a set as it is right after a symbol.
    pub fn plan_after_closing(&mut self, automaton: &Automaton, runner: &mut Runner, configs: &[Config]) -> PlanId {
        let mut closed = std::mem::take(&mut self.closed);
        runner.close(automaton, configs, None, &mut closed);
        let plan = self.plan(automaton, runner, &closed);
        self.closed = closed;
        plan
    }

    /// An upper bound on the length of the plan after any token that stays in the routine of `config`. It takes some
    /// trouble to find one that is at most `wanted`.
    pub fn most_after_staying(
        &mut self,
        automaton: &Automaton,
        runner: &mut Runner,
        config: Config,
        wanted: u32,
    ) -> Option<u32> {
        let routine = automaton.state(config.state).routine;
        let (own, mut backs) = (u32::try_from(self.distances.most_to_end(config.state)?).ok()?, Vec::new());
        let at_bottom = runner.for_each_return(automaton, routine, config.stack, |back| backs.push(back));
        let plans: Vec<_> = backs.into_iter().map(|back| self.plan_of(automaton, runner, back)).collect();
        let after = plans.into_iter().chain(at_bottom.then_some(PlanId::END)).map(|plan| self.length(plan)).max()?;
        if after.saturating_add(own) <= wanted {
            return Some(after + own);
        }
        // That counts a token for each byte. The few states in the midst of a long escape have shorter plans.
        let distances = Arc::clone(&self.distances);
        let dear = distances.states_beyond(routine, wanted.checked_sub(after)?.into());
        dear.filter(|dear| dear.len() <= MAX_DEAR_STATES)?.try_fold(wanted, |most, state| {
            let plan = self.plan_of(automaton, runner, Config { state, ..config });
            (self.length(plan) <= wanted).then_some(most)
        })
    }

    /// The shortest of the plans of a closed set.
    pub fn plan(&mut self, automaton: &Automaton, runner: &mut Runner, closed: &[Config]) -> PlanId {
        runner.follow_keys(true);
        let reading = closed
            .iter()
            .filter(|config| !automaton.moves(config.state).edges().is_empty() || runner.can_be_empty(config.stack));
        let reading: smallvec::SmallVec<_, 8> = reading.flat_map(|&config| runner.split(config)).collect();
        reading.into_iter().fold(PlanId::NONE, |best, config| {
            let plan = self.plan_of(automaton, runner, config);
            self.shorter(best, plan)
        })
    }

    fn plan_of(&mut self, automaton: &Automaton, runner: &mut Runner, mut config: Config) -> PlanId {
        let mut way = Vec::new();
        let mut plan = loop {
            if let Some(&known) = self.known.get(&config) {
                break known;
            }
            match self.distances.next_move(automaton, runner, &mut self.depths, config) {
                Move::Read { symbol, next, begins_key } if way.len() < MAX_SYMBOLS => {
                    way.push((config, symbol, begins_key, automaton.state(next.state).is_in_key()));
                    config = next;
                }
                Move::End => break PlanId::END,
                _ => break PlanId::NONE,
            }
        };
        runner.fuel().spend(STEPS_PER_SYMBOL * way.len());
        for (config, symbol, begins_key, is_in_key) in way.into_iter().rev() {
            plan = self.prepend(symbol, is_in_key && !begins_key, plan);
            self.known.insert(config, plan);
            if begins_key {
                let rest = self.way(plan).skip(1).take_while(|node| node.continues_key).map(|node| node.symbol);
                self.keys.insert([symbol].into_iter().chain(rest).filter_map(Symbol::as_byte).collect());
            }
        }
        plan
    }

    fn way(&self, plan: PlanId) -> impl Iterator<Item = &Node> {
        let plans = std::iter::successors(Some(plan), |plan| Some(self.nodes[plan.index()].next));
        plans.take_while(|&plan| plan > PlanId::NONE).map(|plan| &self.nodes[plan.index()])
    }

    /// The plan for `symbol` and then the symbols of `next`.
    fn prepend(&mut self, symbol: Symbol, continues_key: bool, next: PlanId) -> PlanId {
        if next == PlanId::NONE {
            return next;
        }
        let plan = PlanId::new(self.nodes.len());
        self.nodes.push(Node { symbol, continues_key, next, length: ENDLESS, first: None });
        let first = match symbol.as_token() {
            Some(token) if self.stop_ids.contains(&token) => {
                self.nodes[plan.index()].length = if next == PlanId::END { 1 } else { ENDLESS };
                return plan;
            }
            Some(token) => Some((token, next)),
            None => self.text_tokens(plan).min_by_key(|&(_, rest)| self.length(rest)),
        };
        let length = first.map_or(ENDLESS, |(_, rest)| self.length(rest).saturating_add(1));
        self.nodes[plan.index()] = Node { length, first, ..self.nodes[plan.index()] };
        plan
    }

    /// The tokens that the text of `plan` begins with, each with the plan after it.
    fn text_tokens(&self, plan: PlanId) -> impl Iterator<Item = (TokenId, PlanId)> {
        let trie = self.vocabulary.trie();
        let places = self.way(plan).scan(0, |place, node| {
            *place = trie.child(*place, node.symbol.as_byte()?)?;
            Some((*place, node.next))
        });
        places.filter_map(|(place, rest)| {
            let mut tokens = trie.tokens_of(&trie.nodes[place].own()).iter();
            Some((*tokens.find(|&&token| !self.unusable.contains(token))?, rest))
        })
    }
}
