//! Describes a part of an automaton without its ids, so that equal parts of different grammars can be recognised.

use fxhash::FxHashMap;

use crate::{Automaton, StateId, Symbol};

impl Automaton {
    /// Appends a description of all that `start` can reach. States with equal descriptions behave alike until their
    /// routines end. Returns those states in the order of the description, or `None` if there are `max_states` or more.
    pub fn describe(&self, start: StateId, max_states: usize, out: &mut Vec<u64>) -> Option<Vec<StateId>> {
        let (mut order, mut numbers) =
            (Vec::with_capacity(32), FxHashMap::with_capacity_and_hasher(32, Default::default()));
        let mut number = |state: StateId, order: &mut Vec<StateId>| {
            *numbers.entry(state).or_insert_with(|| {
                order.push(state);
                order.len() as u64 - 1
            })
        };
        number(start, &mut order);
        for index in 0..max_states {
            let Some(&id) = order.get(index) else { return Some(order) };
            let (state, edges) = (self.state(id), self.moves(id).edges());
            out.push((edges.len() as u64) << 2 | u64::from(state.counter.is_some()) << 1 | u64::from(state.accepting));
            if let Some(counter) = &state.counter {
                out.extend([counter.min, counter.max.unwrap_or(u64::MAX), counter.viable.ranges().len() as u64]);
                out.extend(counter.viable.ranges().iter().flat_map(|range| [range.start, range.end]));
            }
            for edge in edges {
                let symbols = match edge.first.as_call() {
                    Some(callee) => u64::from(Symbol::FIRST_CALL) << 32 | number(self.start(callee), &mut order),
                    None => u64::from(edge.first.0) << 32 | u64::from(edge.last.0),
                };
                out.extend([symbols, number(edge.target, &mut order) << 1 | u64::from(edge.begins_item)]);
            }
        }
        None
    }
}
