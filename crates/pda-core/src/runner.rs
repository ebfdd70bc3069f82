//! Moves sets of configurations through an automaton. The matcher and the trie walk both run on this.
//!
//! A set is kept as it is right after reading a symbol: calls and returns are followed only when the next symbol is
//! known. Configurations that differ only in their stacks are merged before anything is pushed on them, which keeps
//! ambiguous grammars polynomial.

use crate::counter::RELATIVE;
use crate::keys::{SeenId, Spot};
use crate::memory::Memory;
use crate::stacks::Frame;
use crate::{Automaton, Config, Edge, Fuel, Guard, RoutineId, StackId, Standing, State, Symbol, Worklist};

/// The stacks and scratch space of one thread of reading. Its configurations mean nothing to another runner.
#[derive(Clone, Debug, Default)]
pub struct Runner {
    pub(crate) memory: Memory,
    reached: Worklist<Config>,
    closed: Vec<Config>,
}

impl Runner {
    /// Sets whether it follows the texts of keys and refuses a repeat. At first it does not, and takes each as new.
    pub fn follow_keys(&mut self, follows: bool) {
        self.memory.follows_keys = follows;
    }

    /// What bounds its work. At first that is nothing.
    #[inline]
    pub fn fuel(&mut self) -> &mut Fuel {
        &mut self.memory.fuel
    }

    /// How many stacks it holds inside merged ones, which only ambiguity makes.
    pub fn merged_stack_count(&self) -> usize {
        self.memory.stacks.merged()
    }

    /// How many distinct stacks it holds.
    pub fn stack_count(&self) -> usize {
        self.memory.stacks.len()
    }

    /// Whether the empty stack is among those that `stack` stands for.
    pub fn can_be_empty(&self, stack: StackId) -> bool {
        self.memory.stacks.tops(stack).any(|(_, frame)| frame.is_none())
    }

    /// Reads as many of `bytes` as a lone configuration can without a choice, a call or a return. Returns the rest, or
    /// `None` at a byte that does not fit.
    #[inline]
    pub fn read_plainly<'a>(
        &mut self,
        automaton: &Automaton,
        config: &mut Config,
        mut bytes: &'a [u8],
    ) -> Option<&'a [u8]> {
        let (mut state, mut moves) = (automaton.state(config.state), automaton.moves(config.state));
        if state.is_in_key() {
            return Some(bytes);
        }
        while let [byte, rest @ ..] = bytes {
            if !moves.is_plain || (state.accepting && automaton.routine(state.routine).follow.contains(*byte)) {
                break;
            }
            let edge = moves.reading(Symbol::byte(*byte)).next()?;
            if edge.target != config.state {
                config.state = edge.target;
                (state, moves) = (automaton.state(edge.target), automaton.moves(edge.target));
            }
            config.count = self.memory.enter(automaton, state, config.count, edge.begins_item)?;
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
        let Self { memory, reached, .. } = self;
        reached.clear();
        configs.iter().for_each(|&config| reached.add(config));
        let mut ends = false;
        while let Some(config) = reached.take().filter(|_| !memory.fuel.has_run_out()) {
            memory.fuel.spend(2);
            let state = automaton.state(config.state);
            if memory.can_end(automaton, state, config.count)
                && next_byte.is_none_or(|byte| automaton.routine(state.routine).follow.contains(byte))
            {
                ends |= memory.for_each_return(automaton, state.routine, config.stack, |back| reached.add(back));
            }
        }
        ends
    }

    /// Whether a routine may end in `state` with `count`. A floating count may, for some start value.
    #[inline]
    pub fn can_end(&self, automaton: &Automaton, state: &State, count: u64) -> bool {
        self.memory.can_end(automaton, state, count)
    }

    /// Calls `visit` with the index of each of `guards` that the tally of `config` meets.
    #[inline]
    pub fn for_each_met(&mut self, automaton: &Automaton, config: Config, guards: &[Guard], visit: impl FnMut(usize)) {
        self.memory.tallies.for_each_met(automaton, automaton.state(config.state).routine, config.count, guards, visit);
    }

    /// `config` over each of the single stacks that it stands for.
    pub fn split(&self, config: Config) -> impl Iterator<Item = Config> {
        self.memory.stacks.tops(config.stack).map(move |(stack, _)| Config { stack, ..config })
    }

    /// The configuration that `config` returns to from the call that `edge` makes, unless that would be a dead end.
    pub fn after_call(&mut self, automaton: &Automaton, config: Config, edge: &Edge) -> Option<Config> {
        self.memory.take(automaton, edge, config.count, config.stack)
    }

    /// Calls `visit` with the start of each routine that `config` can call, over a frame that returns to it.
    pub fn for_each_call(&mut self, automaton: &Automaton, config: Config, mut visit: impl FnMut(Config)) {
        for (callee, edge) in automaton.moves(config.state).calls() {
            if let Some(back) = self.after_call(automaton, config, edge) {
                visit(Config {
                    state: automaton.start(callee),
                    count: 0,
                    stack: self.memory.stacks.push(Frame::new(callee, back)),
                });
            }
        }
    }

    /// Calls `visit` with each configuration that goes on when `routine` ends over `stack`. The result says whether
    /// `stack` can be empty.
    #[inline]
    pub fn for_each_return(
        &mut self,
        automaton: &Automaton,
        routine: RoutineId,
        stack: StackId,
        visit: impl FnMut(Config),
    ) -> bool {
        self.memory.for_each_return(automaton, routine, stack, visit)
    }

    /// Fills `next` with what a closed set becomes on reading `symbol`. The result says whether that begins a key.
    pub fn shift(&mut self, automaton: &Automaton, closed: &[Config], symbol: Symbol, next: &mut Vec<Config>) -> bool {
        let (memory, mut begins_key) = (&mut self.memory, false);
        next.clear();
        for config in closed {
            let moves = automaton.moves(config.state);
            memory.fuel.spend(2 + moves.edges().len() / 4);
            if memory.fuel.has_run_out() {
                break;
            }
            next.extend(
                moves.reading(symbol).filter_map(|edge| memory.take(automaton, edge, config.count, config.stack)),
            );
            for (callee, edge) in moves.calls() {
                if symbol.as_byte().is_none_or(|byte| automaton.routine(callee).first.contains(byte))
                    && let Some(back) = memory.take(automaton, edge, config.count, config.stack)
                {
                    let (frame, mut pushed) = (Frame::new(callee, back), None);
                    let prediction = automaton.prediction(callee);
                    memory.fuel.spend(4 + prediction.terminals().len() / 4);
                    if memory.fuel.has_run_out() {
                        break;
                    }
                    for edge in prediction.reading(symbol) {
                        let target = automaton.state(edge.target);
                        let stack = if target.is_in_key() {
                            begins_key = true;
                            memory.begin_key(automaton, target.routine, frame)
                        } else {
                            *pushed.get_or_insert_with(|| memory.stacks.push(frame))
                        };
                        let count = memory.enter(automaton, target, 0, edge.begins_item);
                        next.extend(count.map(|count| Config { state: edge.target, count, stack }));
                    }
                }
            }
        }
        if let (true, Some(byte)) = (automaton.has_keys(), symbol.as_byte()) {
            next.retain_mut(|config| {
                !automaton.state(config.state).is_in_key()
                    || memory.extend_key(automaton, *config, byte).map(|extended| *config = extended).is_some()
            });
        }
        self.merge(automaton, next);
        begins_key
    }

    /// Whether a token may end at `config`. It may not where a limited text could no longer finish its character.
    pub fn may_pause(automaton: &Automaton, config: &Config) -> bool {
        let limit = automaton.state(config.state).token_limit();
        limit.is_none_or(|limit| config.count & RELATIVE != 0 || limit.viable.contains(config.count))
    }

    /// Drops the configurations where a token may not end, and counts `tokens` more in each limited text.
    #[inline]
    pub fn pause(automaton: &Automaton, configs: &mut Vec<Config>, tokens: u64) {
        if automaton.counts_tokens() {
            configs.retain(|config| Self::may_pause(automaton, config));
            let limited = configs.iter_mut().filter(|config| automaton.state(config.state).token_limit().is_some());
            limited.for_each(|config| config.count += tokens);
        }
    }

    /// Calls `step` along the rest of each earlier text that `config` could be repeating or about to repeat. It gets
    /// what it returned for the byte before, or else `start`; returning `None` leaves out what lies beyond.
    pub fn trace_repeats<T: Copy>(
        &self,
        automaton: &Automaton,
        config: Config,
        start: T,
        mut step: impl FnMut(T, u8, Standing) -> Option<T>,
    ) {
        let ahead = self.memory.seen(automaton, config);
        let callees = automaton.moves(config.state).calls().take_while(|_| ahead != SeenId::EMPTY);
        let keys =
            callees.map(|(callee, _)| automaton.start(callee)).filter(|&state| automaton.state(state).is_in_key());
        let open = self.memory.open_keys(automaton, config).map(|(_, spot)| spot);
        for spot in keys.map(|state| Spot { state, count: 0, ahead }).chain(open) {
            self.memory.keys.trace(automaton, spot, start, &mut step);
        }
    }

    /// `config`, which is in a key, with the text of that key taken to be new.
    pub fn forget_key(&mut self, config: Config) -> Config {
        self.memory.forget_key(config)
    }

    /// The text so far of each key that `config` is reading.
    pub fn key_texts(&self, automaton: &Automaton, config: Config) -> impl Iterator<Item = Vec<u8>> {
        let backward = self.memory.open_keys(automaton, config).map(|(key, _)| self.memory.keys.bytes_backward(key));
        backward.map(|bytes| Vec::from_iter(bytes).into_iter().rev().collect())
    }

    /// Calls `visit` with each edge on a byte or a token that a closed set can take, perhaps more than once.
    pub fn for_each_terminal(&mut self, automaton: &Automaton, closed: &[Config], mut visit: impl FnMut(&Edge)) {
        let Memory { tallies, fuel, .. } = &mut self.memory;
        for config in closed {
            let moves = automaton.moves(config.state);
            fuel.spend(moves.edges().len());
            let is_open = |edge: &Edge| automaton.admits(tallies, edge, config.count);
            moves.terminals().iter().filter(|edge| is_open(edge)).for_each(&mut visit);
            for (callee, _) in moves.calls().filter(|(_, edge)| is_open(edge)) {
                if fuel.has_run_out() {
                    return;
                }
                let first_moves = automaton.prediction(callee).terminals();
                fuel.spend(first_moves.len());
                first_moves.iter().for_each(&mut visit);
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
        self.memory.fuel.spend(2 * configs.len());
        configs.sort_unstable();
        let (mut kept, mut start) = (0, 0);
        while let Some(&first) = configs.get(start) {
            let twins =
                configs[start..].iter().take_while(|twin| (twin.state, twin.count) == (first.state, first.count));
            let length = twins.clone().count();
            let config = if length == 1 {
                first
            } else {
                Config { stack: self.memory.stacks.union(twins.map(|twin| twin.stack), &mut self.memory.fuel), ..first }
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
}
