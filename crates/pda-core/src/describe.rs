//! Describes a part of an automaton without its ids, so that equal parts of different grammars can be recognised.

use fxhash::FxHashMap;

use crate::{Automaton, StateId, Symbol};

impl Automaton {
    /// Appends a description of all that `start` can reach. States with equal descriptions behave alike until their
    /// routines end. Returns those states in the order of the description, or `None` if there are `max_states` or more,
    /// or if any belongs to a set, a key or a limited text.
    ///
    /// Upper bounds that are more than `horizon` items above their lower bounds are left out. For that many items, such
    /// states behave alike at counts up to the lower bound, and at counts equally far below their upper bounds.
    pub fn describe(
        &self,
        start: StateId,
        max_states: usize,
        horizon: u64,
        out: &mut Vec<u64>,
    ) -> Option<Vec<StateId>> {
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
            if state.role.is_some() || state.token_limit().is_some() {
                return None;
            }
            out.push((edges.len() as u64) << 2 | u64::from(state.counter.is_some()) << 1 | u64::from(state.accepting));
            state.counter.iter().for_each(|counter| counter.describe(horizon, out));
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
