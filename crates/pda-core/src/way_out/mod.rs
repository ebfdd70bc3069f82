//! A short way to finish the output from any configuration, and an upper bound on its length.
//!
//! [`Distances`] holds the cost of ending each routine from each of its states. A configuration's cost is the sum over
//! its stack, and [`Distances::next_move`] always lowers it. A cost counts [`SYMBOL`] for each byte or token, and 1 for
//! each call, so that even a cycle of calls that reads nothing is never the cheapest way.

mod layers;
mod moves;
mod sets;
mod solve;

use fxhash::FxHashMap;
use layers::Layers;
pub use moves::Move;
use sets::SetCosts;

use crate::stacks::Frame;
use crate::{Automaton, ByteSet, Config, Edge, RoutineId, Runner, StackId, StateId, Symbol};

const SYMBOL: u64 = 8;
/// The cost of a symbol that may be impossible to write. A bound that includes one is never taken to be met.
const DOUBTFUL_SYMBOL: u64 = 1 << 40;
const NO_WAY: u64 = u64::MAX;

/// What the way out needs to know about a vocabulary.
#[derive(Clone, Debug)]
pub struct Prices {
    /// The bytes that are a token by themselves.
    pub tokens: ByteSet,
    /// Of two bytes that would do equally well, the one with the lower rank is written. Those of `tokens` come first.
    pub ranks: [u8; 256],
    /// The tokens that can only come last.
    pub stop_tokens: Vec<u32>,
    /// The most bytes in one token.
    pub longest_token: usize,
}

/// The costs of finishing in one complete automaton.
#[derive(Debug)]
pub struct Distances {
    prices: Prices,
    /// The place of each state among those of its routine.
    places: Vec<usize>,
    tables: Vec<Table>,
    /// For each routine, the cost of a text that is not empty.
    entries: Vec<u64>,
    /// For a callee and a routine that it can begin with: the cost from the end of that routine to the callee's end.
    climbs: FxHashMap<(RoutineId, RoutineId), u64>,
    /// The most that the frames which one token touches or opens can cost after it.
    peak: u64,
    /// For each state of a routine that makes no calls and has no role, the most that any state it leads to costs.
    leaf_peaks: Vec<Option<u64>>,
    /// The states of each such routine that has no counter either, with their costs. The dearest come last.
    leaf_states: Vec<Vec<(u64, StateId)>>,
}

#[derive(Debug)]
enum Table {
    Layers(Layers),
    Set(SetCosts),
}

/// For each stack of one runner, the least and the most that it costs once its top frame's callee has ended.
#[derive(Clone, Debug, Default)]
pub struct Depths(Vec<[u64; 2]>);

impl Distances {
    /// An upper bound on the symbols of the way out, from anywhere that one token can take `configs`.
    #[inline]
    pub fn most_after_a_token(
        &self,
        automaton: &Automaton,
        runner: &Runner,
        depths: &mut Depths,
        configs: &[Config],
    ) -> u64 {
        self.fathom(automaton, runner, depths);
        let cost = |config: &Config| {
            depths.0[config.stack.index()][1].saturating_add(self.surcharge(automaton, runner, *config))
        };
        configs.iter().map(cost).max().unwrap_or(0).saturating_add(self.peak) / SYMBOL
    }

    /// An upper bound on the symbols that it takes to end a routine from anywhere that `state` leads to, if that routine
    /// makes no calls and is no set or key.
    pub fn most_to_end(&self, state: StateId) -> Option<u64> {
        self.leaf_peaks[state.index()].map(|peak| peak / SYMBOL)
    }

    /// The states of `routine` that take more than this many `symbols` to end it, if it is as plain as
    /// [`most_to_end`](Self::most_to_end) demands and has no counter.
    pub fn states_beyond(&self, routine: RoutineId, symbols: u64) -> Option<impl ExactSizeIterator<Item = StateId>> {
        let states = Some(&self.leaf_states[routine.index()]).filter(|states| !states.is_empty())?;
        Some(states[states.partition_point(|state| state.0 / SYMBOL <= symbols)..].iter().map(|state| state.1))
    }

    /// Extends `depths` to the stacks that are new. A stack is always newer than those that it is made of.
    #[inline]
    fn fathom(&self, automaton: &Automaton, runner: &Runner, depths: &mut Depths) {
        while depths.0.len() < runner.stack_count() {
            let stack = StackId::new(depths.0.len());
            let each = runner.memory.stacks.tops(stack).map(|(single, frame)| match frame {
                _ if single != stack => depths.0[single.index()],
                Some(Frame { back, .. }) => self.totals(automaton, runner, depths, back),
                None => [0; 2],
            });
            depths.0.push(extremes(each));
        }
    }

    /// The least and the most that it costs to finish from `config`, over the stacks that it stands for.
    fn totals(&self, automaton: &Automaton, runner: &Runner, depths: &Depths, config: Config) -> [u64; 2] {
        let own =
            self.cost(automaton, config.state, config.count).saturating_add(self.surcharge(automaton, runner, config));
        let routine = automaton.state(config.state).routine;
        extremes(runner.memory.stacks.tops(config.stack).map(|(single, frame)| {
            let climb = frame.map_or(0, |frame| self.climb(frame.callee, routine));
            depths.0[single.index()].map(|below| below.saturating_add(climb).saturating_add(own))
        }))
    }

    fn climb(&self, callee: RoutineId, corner: RoutineId) -> u64 {
        if callee == corner { 0 } else { self.climbs.get(&(callee, corner)).copied().unwrap_or(NO_WAY) }
    }

    /// The cost of ending the routine of `state`. In a set it is an upper bound, for any tally with few keys.
    fn cost(&self, automaton: &Automaton, state: StateId, count: u64) -> u64 {
        match &self.tables[automaton.state(state).routine.index()] {
            Table::Layers(layers) => layers.cost(self.places[state.index()], count),
            Table::Set(set) => set.worst,
        }
    }

    /// What the earlier keys of a set can add to its cost, by using up the short texts.
    #[inline]
    fn surcharge(&self, automaton: &Automaton, runner: &Runner, config: Config) -> u64 {
        if !automaton.has_keys() {
            return 0;
        }
        let routine = automaton.state(config.state).routine;
        match (&self.tables[routine.index()], runner.memory.tallies.get(automaton, routine, config.count)) {
            (Table::Set(set), Some(tally)) => set.per_earlier_key.saturating_mul(tally.size.saturating_sub(1)),
            _ => 0,
        }
    }

    /// The best symbol of `edge`.
    fn symbol(&self, edge: &Edge) -> Symbol {
        let byte = edge.bytes().and_then(|bytes| bytes.min_by_key(|&byte| self.prices.ranks[usize::from(byte)]));
        let token =
            || (edge.first.as_token()?..=edge.last.as_token()?).find(|id| !self.prices.stop_tokens.contains(id));
        byte.map(Symbol::byte).or_else(|| token().map(Symbol::token)).unwrap_or(edge.first)
    }

    fn byte_cost(&self, byte: u8) -> u64 {
        if self.prices.tokens.contains(byte) { SYMBOL } else { DOUBTFUL_SYMBOL }
    }

    fn weight(&self, automaton: &Automaton, edge: &Edge) -> u64 {
        let symbol = self.symbol(edge);
        match (symbol.as_byte(), symbol.as_call(), symbol.as_token()) {
            (Some(byte), ..) => self.byte_cost(byte),
            (_, Some(callee), _) => self.entries[callee.index()].saturating_add(1),
            (.., Some(token)) if self.prices.stop_tokens.contains(&token) => {
                let target = automaton.state(edge.target);
                let is_last = target.accepting && automaton.routine(target.routine).follow.is_empty();
                if is_last { SYMBOL } else { DOUBTFUL_SYMBOL }
            }
            _ => SYMBOL,
        }
    }
}

fn extremes(costs: impl Iterator<Item = [u64; 2]>) -> [u64; 2] {
    costs.fold([NO_WAY, 0], |[least, most], [low, high]| [least.min(low), most.max(high)])
}
