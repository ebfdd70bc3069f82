//! What the numbers in a [`Config`] stand for, and how one move or one return changes them.

use smallvec::SmallVec;

use crate::keys::{KeyId, Keys, SeenId, Spot};
use crate::stacks::{Frame, Stacks};
use crate::tally::Tallies;
use crate::{Automaton, Config, Edge, Fuel, RoutineId, StackId, State};

#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    pub stacks: Stacks,
    pub tallies: Tallies,
    pub keys: Keys,
    pub fuel: Fuel,
    /// Whether the texts of keys are followed. If not, each is taken to be new.
    pub follows_keys: bool,
}

impl Memory {
    /// The count on entering `state`, unless that would be a dead end.
    #[inline]
    pub fn enter(&mut self, automaton: &Automaton, state: &State, count: u64, begins_item: bool) -> Option<u64> {
        let count = state.count_on_entry(count, begins_item)?;
        state.role.as_ref().map_or(Some(count), |role| self.tallies.enter(automaton, state, role, count))
    }

    /// The configuration at the target of `edge`. For a call, that is the one to return to.
    #[inline]
    pub fn take(&mut self, automaton: &Automaton, edge: &Edge, count: u64, stack: StackId) -> Option<Config> {
        let count = self.enter(automaton, automaton.state(edge.target), count, edge.begins_item)?;
        Some(Config { state: edge.target, count, stack })
    }

    /// Whether a routine may end in `state` with `count`. A floating count may, for some start value.
    #[inline]
    pub fn can_end(&self, automaton: &Automaton, state: &State, count: u64) -> bool {
        state.accepts(count) && (state.role.is_none() || self.tallies.may_end(automaton, state.routine, count))
    }

    /// The stack of a key that is about to begin in `frame`.
    pub fn begin_key(&mut self, automaton: &Automaton, routine: RoutineId, frame: Frame) -> StackId {
        // Where the frame is for another routine, the key's own set has only just begun.
        let seen = if frame.callee == routine { self.seen(automaton, frame.back) } else { SeenId::EMPTY };
        let key = if self.follows_keys { self.keys.start(seen) } else { KeyId::NONE };
        self.stacks.push(Frame { key, ..frame })
    }

    /// The texts of the keys that the set of `config` has had.
    pub fn seen(&self, automaton: &Automaton, config: Config) -> SeenId {
        let tally = self.tallies.get(automaton, automaton.state(config.state).routine, config.count);
        tally.map_or(SeenId::EMPTY, |tally| tally.seen)
    }

    /// Adds the `byte` that led to `config` to the text of its key, unless only repeats could follow.
    pub fn extend_key(&mut self, automaton: &Automaton, config: Config, byte: u8) -> Option<Config> {
        if !self.follows_keys {
            return Some(self.forget_key(config));
        }
        self.change_key(config, |keys, key| {
            let spot = Spot { state: config.state, count: config.count, ahead: keys.after(keys.ahead(key), byte) };
            keys.is_open(automaton, spot).then(|| keys.extend(key, byte))
        })
    }

    /// `config` with the text of its key taken to be new.
    pub fn forget_key(&mut self, config: Config) -> Config {
        self.change_key(config, |_, _| Some(KeyId::NONE)).unwrap_or(config)
    }

    /// Changes the key in each top frame that has one, and drops those for which that gives `None`.
    fn change_key(
        &mut self,
        config: Config,
        mut change: impl FnMut(&mut Keys, KeyId) -> Option<KeyId>,
    ) -> Option<Config> {
        let mut stacks = SmallVec::<_, 2>::new();
        self.fuel.spend(2 * self.stacks.width(config.stack));
        for index in 0..self.stacks.width(config.stack) {
            stacks.extend(match self.stacks.top(config.stack, index) {
                (_, Some(frame)) if frame.key != KeyId::NONE => {
                    change(&mut self.keys, frame.key).map(|key| self.stacks.push(Frame { key, ..frame }))
                }
                (stack, _) => Some(stack),
            });
        }
        (!stacks.is_empty()).then(|| Config { stack: self.stacks.union(stacks.into_iter(), &mut self.fuel), ..config })
    }

    /// Calls `visit` with each configuration that goes on when `routine` ends over `stack`. The result says whether
    /// `stack` can be empty.
    #[inline]
    pub fn for_each_return(
        &mut self,
        automaton: &Automaton,
        routine: RoutineId,
        stack: StackId,
        mut visit: impl FnMut(Config),
    ) -> bool {
        let mut at_bottom = false;
        self.fuel.spend(2 * self.stacks.width(stack));
        for index in 0..self.stacks.width(stack) {
            let (mut stack, Some(frame)) = self.stacks.top(stack, index) else {
                at_bottom = true;
                continue;
            };
            if frame.key != KeyId::NONE && self.keys.has_empty_text(self.keys.ahead(frame.key)) {
                continue;
            }
            if frame.callee == routine {
                visit(self.record(automaton, frame.back, frame.key));
            }
            for edge in automaton.prediction(frame.callee).calling(routine) {
                self.fuel.spend(2);
                if frame.key != KeyId::NONE {
                    stack = self.stacks.push(Frame { key: KeyId::NONE, ..frame });
                }
                if let Some(corner) = self.take(automaton, edge, 0, stack) {
                    visit(self.record(automaton, corner, frame.key));
                }
            }
        }
        at_bottom
    }

    #[inline]
    fn record(&mut self, automaton: &Automaton, mut back: Config, key: KeyId) -> Config {
        if key != KeyId::NONE {
            let routine = automaton.state(back.state).routine;
            back.count = self.tallies.record(automaton, routine, back.count, &mut self.keys, key);
        }
        back
    }

    /// The keys that `config` is reading, each with where it stands.
    pub fn open_keys(&self, automaton: &Automaton, config: Config) -> impl Iterator<Item = (KeyId, Spot)> {
        let is_key = automaton.state(config.state).is_in_key();
        let keys = self.stacks.tops(config.stack).filter(move |_| is_key).filter_map(|(_, frame)| Some(frame?.key));
        keys.map(move |key| (key, Spot { state: config.state, count: config.count, ahead: self.keys.ahead(key) }))
    }
}
