//! Follows the way out, one symbol at a time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Depths, Distances, NO_WAY, Table};
use crate::keys::{Keys, SeenId, Spot};
use crate::stacks::Frame;
use crate::{Automaton, Config, Edge, Role, Runner, Symbol};

/// More calls and returns in a row than this mean that the automaton is not sound.
const MAX_SILENT_MOVES: usize = 100_000_000;

/// The next thing on the way out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// Reading a symbol.
    Read {
        /// The byte or the token.
        symbol: Symbol,
        /// One of the configurations that this leads to.
        next: Config,
        /// Whether the symbol is the first byte of a key.
        begins_key: bool,
    },
    /// The output is complete.
    End,
    /// There is no way out.
    Lost,
}

impl Distances {
    /// The first move of the way out from `config`. The runner must follow keys.
    pub fn next_move(&self, automaton: &Automaton, runner: &mut Runner, depths: &mut Depths, config: Config) -> Move {
        self.find_move(automaton, runner, depths, config).unwrap_or(Move::Lost)
    }

    fn find_move(
        &self,
        automaton: &Automaton,
        runner: &mut Runner,
        depths: &mut Depths,
        mut config: Config,
    ) -> Option<Move> {
        // A routine that has just been called must read something.
        let mut is_called = false;
        for _ in 0..MAX_SILENT_MOVES {
            let state = automaton.state(config.state);
            let mut may_end = !is_called && runner.can_end(automaton, state, config.count);
            if state.is_in_key() {
                self.fathom(automaton, runner, depths);
                let singles = runner.split(config);
                config = singles.min_by_key(|&single| self.totals(automaton, runner, depths, single)[0])?;
                let (_, spot) = runner.memory.open_keys(automaton, config).next()?;
                may_end &= runner.memory.keys.may_end(automaton, spot);
                if !may_end {
                    let (byte, edge) = self.toward_new_text(automaton, &runner.memory.keys, spot)?;
                    let next = runner.memory.take(automaton, edge, config.count, config.stack)?;
                    let next = runner.memory.extend_key(automaton, next, byte)?;
                    return Some(Move::Read { symbol: Symbol::byte(byte), next, begins_key: is_called });
                }
            }
            if may_end {
                let mut backs = smallvec::SmallVec::<_, 4>::new();
                if runner.for_each_return(automaton, state.routine, config.stack, |back| backs.push(back)) {
                    return Some(Move::End);
                }
                self.fathom(automaton, runner, depths);
                let totals = backs.into_iter().map(|back| (self.totals(automaton, runner, depths, back)[0], back));
                config = totals.filter(|total| total.0 != NO_WAY).min_by_key(|total| total.0)?.1;
                continue;
            }

            let edge = self.best_edge(automaton, runner, config)?;
            let next = runner.memory.take(automaton, edge, config.count, config.stack)?;
            let Some(callee) = edge.first.as_call() else {
                return Some(Move::Read { symbol: self.symbol(edge), next, begins_key: false });
            };
            let (state, frame) = (automaton.start(callee), Frame::new(callee, next));
            let is_key = automaton.state(state).is_in_key();
            let stack = if is_key {
                runner.memory.begin_key(automaton, callee, frame)
            } else {
                runner.memory.stacks.push(frame)
            };
            (config, is_called) = (Config { state, count: 0, stack }, true);
        }
        None
    }

    fn best_edge<'a>(&self, automaton: &'a Automaton, runner: &Runner, config: Config) -> Option<&'a Edge> {
        let (state, edges) = (automaton.state(config.state), automaton.moves(config.state).edges());
        let cheapest = |cost: &dyn Fn(&Edge) -> u64| {
            let costs = edges.iter().map(|edge| (cost(edge), edge)).filter(|(cost, _)| *cost != NO_WAY);
            costs.min_by_key(|&(cost, edge)| (cost, self.rank(self.symbol(edge))))
        };
        let best = match &self.tables[state.routine.index()] {
            Table::Layers(_) => {
                cheapest(&|edge| self.cost_through(automaton, edge, config.count, self.weight(automaton, edge)))
            }
            Table::Set(set) if !state.accepting && !matches!(state.role.as_deref(), Some(Role::Choosing(_))) => {
                cheapest(&|edge| set.cost_within(self, automaton, edge))
            }
            Table::Set(set) => {
                let tally = runner.memory.tallies.get(automaton, state.routine, config.count)?;
                let toward = |member| cheapest(&|edge| set.cost_toward(self, automaton, edge, member));
                let required = tally.missing.iter().filter(|&member| tally.open.contains(member)).find_map(toward);
                required.or_else(|| tally.open.iter().filter_map(toward).min_by_key(|way| way.0))
            }
        };
        best.map(|(_, edge)| edge)
    }

    /// The cost of ending a routine that is not a set by way of `edge`, whose symbol has this `weight`.
    fn cost_through(&self, automaton: &Automaton, edge: &Edge, count: u64, weight: u64) -> u64 {
        let count = automaton.state(edge.target).count_on_entry(count, edge.begins_item);
        count.map_or(NO_WAY, |count| self.cost(automaton, edge.target, count).saturating_add(weight))
    }

    fn rank(&self, symbol: Symbol) -> Option<u8> {
        symbol.as_byte().map(|byte| self.prices.ranks[usize::from(byte)])
    }

    /// The first byte, and its edge, of the cheapest ending from `spot` that is not a repeat; of several, the one with
    /// the lowest ranks. So whether an ending is chosen depends only on which endings before it are repeats.
    fn toward_new_text<'a>(&self, automaton: &'a Automaton, keys: &Keys, spot: Spot) -> Option<(u8, &'a Edge)> {
        // An A* search along the seen texts. Off them, the cost of the rest is known.
        let mut queue = BinaryHeap::from([Reverse((0, Vec::new(), 0))]);
        let mut reached = vec![(spot, 0u64, None)];
        while let Some(Reverse((_, ranks, index))) = queue.pop() {
            let (spot, so_far, first) = reached[index];
            if first.is_some() && (spot.ahead == SeenId::EMPTY || keys.may_end(automaton, spot)) {
                return first;
            }
            for (edge, count) in Keys::edges(automaton, spot) {
                let unseen = edge.bytes()?.filter(|&byte| keys.after(spot.ahead, byte) == SeenId::EMPTY);
                let unseen = unseen.min_by_key(|&byte| self.prices.ranks[usize::from(byte)]);
                let off_the_texts = unseen.map(|byte| (byte, Spot { state: edge.target, count, ahead: SeenId::EMPTY }));
                for (byte, next) in keys.along(spot, (edge, count)).chain(off_the_texts) {
                    let so_far = so_far.saturating_add(self.byte_cost(byte));
                    let ranks = [&ranks[..], &[self.prices.ranks[usize::from(byte)]]].concat();
                    queue.push(Reverse((self.cost_through(automaton, edge, spot.count, so_far), ranks, reached.len())));
                    reached.push((next, so_far, first.or(Some((byte, edge)))));
                }
            }
        }
        None
    }
}
