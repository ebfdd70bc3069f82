//! Automata over texts with marks in them. A mark is a code above all characters.

use std::hash::Hash;

use crate::regular::automaton::{SCALARS, ranges_between};
use crate::regular::{Automaton, Budget, Moves, TooLarge};

/// The mark before a match.
pub const BEGIN: u32 = 0x11_0000;
/// The mark after a match.
pub const END: u32 = 0x11_0001;

impl<S: Eq + Hash> Moves<S> {
    /// Lets each character lead where `step` says. That must not change between two neighbouring `cuts`.
    pub fn on_each(&mut self, cuts: impl IntoIterator<Item = u32>, mut step: impl FnMut(u32) -> Option<S>) {
        let mut cuts =
            Vec::from_iter(cuts.into_iter().chain(SCALARS.iter().flat_map(|codes| [codes.start, codes.end])));
        self.charge(cuts.len() / 2);
        for codes in ranges_between(&mut cuts).filter(|codes| char::from_u32(codes.start).is_some()) {
            if self.is_over() {
                break;
            } else if let Some(target) = step(codes.start) {
                self.on_codes(codes, target);
            }
        }
    }

    /// Lets `mark` lead to `target`, if there is one. Marks come after all characters, and in their own order.
    pub fn on_mark(&mut self, mark: u32, target: Option<S>) {
        if let Some(target) = target {
            self.on_codes(mark..mark + 1, target);
        }
    }
}

impl Automaton {
    /// The minimal automaton of the texts without marks that lead from `start` to a state that is `wanted`.
    pub fn stretch(&self, start: u32, budget: &mut Budget, wanted: impl Fn(u32) -> bool) -> Result<Self, TooLarge> {
        let part = Self::explore(start, budget, |&state, moves| {
            for (codes, target) in self.states[state as usize].spans.iter().filter(|(codes, _)| codes.start < BEGIN) {
                moves.on_codes(codes.start..codes.end.min(BEGIN), *target);
            }
            wanted(state)
        })?;
        part.minimized(budget)
    }

    /// The states that `mark` leads to after any text without marks from `start`, in rising order.
    pub fn after_mark(&self, start: u32, mark: u32, budget: &mut Budget) -> Result<Vec<u32>, TooLarge> {
        let mut targets = Vec::new();
        Self::explore(start, budget, |&state, moves| {
            moves.on_each(self.cuts(Some(state)), |code| self.step(state, code));
            targets.extend(self.step(state, mark));
            false
        })?;
        targets.sort_unstable();
        targets.dedup();
        Ok(targets)
    }

    /// For each state, whether every long enough text leads from it to a state that `is_done`, or is rejected.
    pub fn brief_states(&self, is_done: impl Fn(u32) -> bool) -> Vec<bool> {
        let (mut sources, mut unsettled) = (vec![Vec::new(); self.states.len()], vec![0; self.states.len()]);
        for (source, state) in self.states.iter().enumerate().filter(|(source, _)| !is_done(*source as u32)) {
            state.spans.iter().for_each(|(_, target)| sources[*target as usize].push(source));
            unsettled[source] = state.spans.len();
        }
        let mut settled: Vec<_> = (0..self.states.len()).filter(|&state| unsettled[state] == 0).collect();
        while let Some(state) = settled.pop() {
            for &source in &sources[state] {
                unsettled[source] -= 1;
                settled.extend((unsettled[source] == 0).then_some(source));
            }
        }
        unsettled.into_iter().map(|moves| moves == 0).collect()
    }
}
