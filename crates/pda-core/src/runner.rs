//! Moves sets of configurations through an automaton. The matcher and the trie walk both run on this.
//!
//! A set is kept as it is right after reading a symbol: calls and returns are followed only when the next symbol is
//! known. Configurations that differ only in their stacks are merged before anything is pushed on them, which keeps
//! ambiguous grammars polynomial.

use crate::counter::{RELATIVE, start_values};
use crate::stacks::{Frame, Stacks};
use crate::{Automaton, Config, CountSet, Edge, RoutineId, StackId, State, Symbol, Worklist, all_counts};

/// The stacks and scratch space of one thread of reading. Its configurations mean nothing to another runner.
#[derive(Clone, Debug, Default)]
pub struct Runner {
    stacks: Stacks,
    reached: Worklist<Config>,
    closed: Vec<Config>,
}

impl Runner {
    /// How many distinct stacks it holds.
    pub fn stack_count(&self) -> usize {
        self.stacks.len()
    }

    /// Whether the empty stack is among those that `stack` stands for.
    pub fn can_be_empty(&self, stack: StackId) -> bool {
        let mut found = false;
        self.stacks.for_each_top(stack, |_, frame| found |= frame.is_none());
        found
    }

    /// Reads as many of `bytes` as a lone configuration can without a choice, a call or a return. Returns the rest, or
    /// `None` at a byte that does not fit.
    #[inline]
    pub fn read_plainly<'a>(automaton: &Automaton, config: &mut Config, mut bytes: &'a [u8]) -> Option<&'a [u8]> {
        let (mut state, mut moves) = (automaton.state(config.state), automaton.moves(config.state));
        while let [byte, rest @ ..] = bytes {
            if !moves.is_plain || (state.accepting && automaton.routine(state.routine).follow.contains(*byte)) {
                break;
            }
            let edge = moves.reading(Symbol::byte(*byte)).next()?;
            if edge.target != config.state {
                config.state = edge.target;
                (state, moves) = (automaton.state(edge.target), automaton.moves(edge.target));
            }
            if let Some(counter) = &state.counter {
                config.count = counter.enter(config.count, edge.begins_item)?;
            }
            bytes = rest;
        }
        Some(bytes)
    }

    /// Replaces `configs` by what they become on reading a byte or a token. That is nothing if it does not fit.
    pub fn read(&mut self, automaton: &Automaton, configs: &mut Vec<Config>, symbol: Symbol) {
        let mut closed = std::mem::take(&mut self.closed);
        self.close(automaton, configs, symbol.as_byte(), &mut closed);
        self.shift(automaton, &closed, symbol, configs);
        self.closed = closed;
    }

    /// Whether some configuration can end its outermost routine now.
    pub fn is_accepting(&mut self, automaton: &Automaton, configs: &[Config]) -> bool {
        self.follow_returns(automaton, configs, None)
    }

    /// Fills `closed` with `configs` and all that they can return to, leaving out returns that `next_byte` cannot
    /// follow. The result says whether the outermost routine can end.
    pub fn close(
        &mut self,
        automaton: &Automaton,
        configs: &[Config],
        next_byte: Option<u8>,
        closed: &mut Vec<Config>,
    ) -> bool {
        let ends = self.follow_returns(automaton, configs, next_byte);
        closed.clear();
        closed.extend_from_slice(self.reached.items());
        if closed.len() > configs.len() {
            self.merge(automaton, closed);
        }
        ends
    }

    #[inline]
    fn follow_returns(&mut self, automaton: &Automaton, configs: &[Config], next_byte: Option<u8>) -> bool {
        let Self { stacks, reached, .. } = self;
        reached.clear();
        configs.iter().for_each(|&config| reached.add(config));
        let mut ends = false;
        while let Some(config) = reached.take() {
            let state = automaton.state(config.state);
            if Self::can_end(state, config.count)
                && next_byte.is_none_or(|byte| automaton.routine(state.routine).follow.contains(byte))
            {
                ends |= for_each_return(stacks, automaton, state.routine, config.stack, |back| reached.add(back));
            }
        }
        ends
    }

    /// Whether a routine may end in `state` with `count`. A floating count may, for some start value.
    #[inline]
    pub fn can_end(state: &State, count: u64) -> bool {
        state.accepting && state.counter.as_ref().is_none_or(|counter| count >= counter.min)
    }

    /// Calls `visit` with each configuration that goes on when `routine` ends over `stack`. The result says whether
    /// `stack` can be empty.
    #[inline]
    pub fn for_each_return(
        &self,
        automaton: &Automaton,
        routine: RoutineId,
        stack: StackId,
        visit: impl FnMut(Config),
    ) -> bool {
        for_each_return(&self.stacks, automaton, routine, stack, visit)
    }

    /// Fills `next` with what a closed set becomes on reading `symbol`.
    pub fn shift(&mut self, automaton: &Automaton, closed: &[Config], symbol: Symbol, next: &mut Vec<Config>) {
        next.clear();
        for config in closed {
            let moves = automaton.moves(config.state);
            let take = |edge: &Edge| {
                Some(Config { state: edge.target, count: automaton.count_after(edge, config.count)?, ..*config })
            };
            next.extend(moves.reading(symbol).filter_map(take));
            for (callee, edge) in moves.calls() {
                if symbol.as_byte().is_none_or(|byte| automaton.routine(callee).first.contains(byte))
                    && let Some(back) = take(edge)
                {
                    let mut stack = None;
                    for edge in automaton.prediction(callee).reading(symbol) {
                        next.push(begun_by(
                            edge,
                            *stack.get_or_insert_with(|| self.stacks.push(Frame { callee, back })),
                        ));
                    }
                }
            }
        }
        self.merge(automaton, next);
    }

    /// Calls `visit` with each edge on a byte or a token that a closed set can take, perhaps more than once.
    pub fn for_each_terminal(automaton: &Automaton, closed: &[Config], mut visit: impl FnMut(&Edge)) {
        for config in closed {
            let moves = automaton.moves(config.state);
            let is_open = |edge: &Edge| automaton.count_after(edge, config.count).is_some();
            moves.terminals().iter().filter(|edge| is_open(edge)).for_each(&mut visit);
            for (callee, _) in moves.calls().filter(|(_, edge)| is_open(edge)) {
                automaton.prediction(callee).terminals().iter().for_each(&mut visit);
            }
        }
    }

    /// Sorts `configs`, joins those that differ only in their stacks, and drops counts that allow nothing new.
    #[inline]
    pub fn merge(&mut self, automaton: &Automaton, configs: &mut Vec<Config>) {
        if configs.len() > 1 {
            self.merge_several(automaton, configs);
        }
    }

    fn merge_several(&mut self, automaton: &Automaton, configs: &mut Vec<Config>) {
        configs.sort_unstable();
        let (mut kept, mut start) = (0, 0);
        while let Some(&first) = configs.get(start) {
            let twins =
                configs[start..].iter().take_while(|twin| (twin.state, twin.count) == (first.state, first.count));
            let length = twins.clone().count();
            let config = if length == 1 {
                first
            } else {
                Config { stack: self.stacks.union(twins.map(|twin| twin.stack)), ..first }
            };
            start += length;

            let lower = |back: usize| {
                configs[..kept]
                    .iter()
                    .nth_back(back)
                    .filter(|lower| (lower.state, lower.stack) == (config.state, config.stack))
            };
            if let Some(previous) = lower(0)
                && let Some(counter) = &automaton.state(config.state).counter
            {
                if (counter.min..RELATIVE).contains(&previous.count) || counter.min == 0 {
                    continue;
                }
                if counter.max.is_none()
                    || lower(1).is_some_and(|lowest| counter.outer_counts_cover(lowest.count, config.count))
                {
                    kept -= 1;
                }
            }
            configs[kept] = config;
            kept += 1;
        }
        configs.truncate(kept);
    }

    /// For a set that began at a floating count: the start values under which it is still alive.
    pub fn viable_start_values(&self, automaton: &Automaton, configs: &[Config]) -> CountSet {
        let (mut values, mut todo) = (CountSet::default(), Worklist::default());
        configs.iter().for_each(|&config| todo.add(config));
        while let Some(config) = todo.take() {
            match &automaton.state(config.state).counter {
                Some(counter) if config.count & RELATIVE != 0 => {
                    values = values.union(&start_values(&counter.viable, config.count))
                }
                _ => self.stacks.for_each_top(config.stack, |_, frame| match frame {
                    Some(frame) => todo.add(frame.back),
                    None => values = all_counts(),
                }),
            }
        }
        values
    }

    /// For a closed set that began at a floating count: the start values under which its outermost routine can end.
    pub fn ending_start_values(automaton: &Automaton, closed: &[Config]) -> CountSet {
        let floating = closed.iter().filter(|config| config.count & RELATIVE != 0);
        floating.fold(CountSet::default(), |values, config| match automaton.state(config.state) {
            State { accepting: true, counter: Some(counter), .. } => {
                values.union(&start_values(&counter.endings(), config.count))
            }
            _ => values,
        })
    }
}

#[inline]
fn for_each_return(
    stacks: &Stacks,
    automaton: &Automaton,
    routine: RoutineId,
    stack: StackId,
    mut visit: impl FnMut(Config),
) -> bool {
    let mut at_bottom = false;
    stacks.for_each_top(stack, |stack, frame| {
        let Some(frame) = frame else { return at_bottom = true };
        if frame.callee == routine {
            visit(frame.back);
        }
        automaton.prediction(frame.callee).calling(routine).for_each(|edge| visit(begun_by(edge, stack)));
    });
    at_bottom
}

/// The configuration after the first move of a routine.
#[inline]
fn begun_by(edge: &Edge, stack: StackId) -> Config {
    Config { state: edge.target, count: edge.begins_item.into(), stack }
}
