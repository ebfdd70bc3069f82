//! What a set of configurations demands of the count or the tally that it began at, where that is not known.
//!
//! Such a set began as one [`Config::floating`]. The unknown value is in the outermost frame, as an offset from it.

use smallvec::SmallVec;

use crate::counter::{RELATIVE, start_values};
use crate::keys::{Keys, SeenId, Spot};
use crate::{Automaton, Config, CountSet, Guard, Runner, StackId, Worklist, all_counts};

impl Runner {
    /// The start values of the count under which `configs` are still alive.
    pub fn viable_start_values(&mut self, automaton: &Automaton, configs: &[Config]) -> CountSet {
        self.outermost(configs).into_iter().fold(CountSet::default(), |values, config| {
            match &automaton.state(config.state).counter {
                Some(counter) if is_floating(&config) => values.union(&start_values(&counter.viable, config.count)),
                _ => all_counts(),
            }
        })
    }

    /// The start values under which a closed set can end its outermost routine.
    pub fn ending_start_values(automaton: &Automaton, closed: &[Config]) -> CountSet {
        let counters = ending(automaton, closed)
            .filter_map(|config| Some((automaton.state(config.state).counter.as_ref()?, config)));
        counters.fold(CountSet::default(), |values, (counter, config)| {
            values.union(&start_values(&counter.endings(), config.count))
        })
    }

    /// The guards, of which the first tally must meet one, under which `configs` are still alive. They are sorted.
    pub fn guards_for_life(&mut self, automaton: &Automaton, configs: &[Config]) -> Vec<Guard> {
        sorted(self.outermost(configs).into_iter().map(|config| {
            let state = automaton.state(config.state);
            match (automaton.routine(state.routine).set.as_deref(), &state.role) {
                (Some((roster, _)), Some(role)) if is_floating(&config) => {
                    self.memory.tallies.guard_for_life(roster, role, config.count)
                }
                _ => Guard::ALWAYS,
            }
        }))
    }

    /// The guards under which a closed set can end its outermost routine.
    pub fn guards_for_end(&self, automaton: &Automaton, closed: &[Config]) -> Vec<Guard> {
        sorted(ending(automaton, closed).map(|config| self.memory.tallies.guard_for_end(config.count)))
    }

    /// Whether one of `configs` is in a key that began during the walk, and that could be a repeat or lead only to repeats.
    pub fn may_repeat(automaton: &Automaton, configs: &[Config]) -> bool {
        configs.iter().filter(|config| config.stack != StackId::BOTTOM).any(|&Config { state, count, .. }| {
            let spot = Spot { state, count, ahead: SeenId::EMPTY };
            automaton.state(state).is_in_key()
                && (automaton.state(state).accepting || !Keys::has_endless_choice(automaton, spot))
        })
    }

    /// The configurations that `configs` are, or return to, in the routine that they began in.
    fn outermost(&mut self, configs: &[Config]) -> SmallVec<Config, 4> {
        let (mut todo, mut outermost) = (Worklist::default(), SmallVec::new());
        configs.iter().for_each(|&config| todo.add(config));
        while let Some(config) = todo.take() {
            let mut is_outermost = is_floating(&config);
            for (_, frame) in self.memory.stacks.tops(config.stack) {
                self.memory.fuel.spend(2);
                frame.into_iter().for_each(|frame| todo.add(frame.back));
                is_outermost |= frame.is_none();
            }
            outermost.extend(is_outermost.then_some(config));
        }
        outermost
    }
}

fn is_floating(config: &Config) -> bool {
    config.count & RELATIVE != 0
}

fn ending<'a>(automaton: &'a Automaton, closed: &'a [Config]) -> impl Iterator<Item = &'a Config> {
    closed.iter().filter(|config| is_floating(config) && automaton.state(config.state).accepting)
}

fn sorted(guards: impl Iterator<Item = Guard>) -> Vec<Guard> {
    let mut guards: Vec<_> = guards.collect();
    guards.sort_unstable();
    guards.dedup();
    if guards.contains(&Guard::ALWAYS) { vec![Guard::ALWAYS] } else { guards }
}
