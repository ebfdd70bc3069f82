//! Minimisation by partition refinement.
//!
//! States are split into blocks until each block's members agree on the block that every character leads to. Only
//! states with a successor that has just moved are looked at again, so a long chain costs its length, not its square.

use fxhash::FxBuildHasher;
use indexmap::IndexMap;

use super::automaton::{Spans, State, push_span};
use super::{Automaton, Budget, TooLarge};

/// The block of the states from which nothing is accepted.
const DEAD: u32 = u32::MAX;

impl Automaton {
    /// The smallest automaton of this language. Equal languages give equal results.
    pub fn minimized(&self, budget: &mut Budget) -> Result<Self, TooLarge> {
        let blocks = self.equivalent_states(budget)?;
        let mut member_of = vec![0; self.states.len() + 2];
        for (state, &block) in blocks.iter().enumerate().filter(|(_, block)| **block != DEAD) {
            member_of[block as usize] = state;
        }
        if blocks[0] == DEAD {
            return Ok(Self { states: vec![State::default()] });
        }
        Self::explore(blocks[0], budget, |&block, moves| {
            let state = member_of[block as usize];
            self.spans_to_blocks(state, &blocks).into_iter().for_each(|(codes, block)| moves.on_codes(codes, block));
            self.states[state].accepting
        })
    }

    /// The block of each state. Block numbers are below the number of states plus two.
    fn equivalent_states(&self, budget: &mut Budget) -> Result<Vec<u32>, TooLarge> {
        let sources = self.sources();
        let mut blocks = vec![DEAD; self.states.len()];
        let mut unsettled: Vec<_> = (0..self.states.len()).filter(|&state| self.states[state].accepting).collect();
        unsettled.iter().for_each(|&state| blocks[state] = 1);
        let mut sizes = vec![0, unsettled.len()];
        let mut next = 0;
        while let Some(&state) = unsettled.get(next) {
            for source in sources.of(state) {
                if blocks[source] == DEAD {
                    blocks[source] = 0;
                    unsettled.push(source);
                }
            }
            next += 1;
        }
        sizes[0] = unsettled.len() - sizes[1];

        let mut groups = IndexMap::<_, Vec<usize>, FxBuildHasher>::default();
        while !unsettled.is_empty() {
            for state in unsettled.drain(..) {
                budget.spend(4 + self.states[state].spans.len())?;
                groups.entry((blocks[state], self.spans_to_blocks(state, &blocks))).or_default().push(state);
            }
            // The largest group comes last, so that it is the one to keep the number of a block that all others left.
            let mut ordered: Vec<_> = groups.drain(..).collect();
            ordered.sort_by_key(|(_, members)| members.len());
            for ((block, _), members) in ordered {
                if members.len() < sizes[block as usize] {
                    sizes[block as usize] -= members.len();
                    members.iter().for_each(|&state| blocks[state] = sizes.len() as u32);
                    sizes.push(members.len());
                    unsettled.extend(members.iter().flat_map(|&state| sources.of(state)));
                }
            }
            unsettled.sort_unstable();
            unsettled.dedup();
        }
        Ok(blocks)
    }

    fn spans_to_blocks(&self, state: usize, blocks: &[u32]) -> Spans {
        let mut spans = Spans::new();
        for (codes, target) in &self.states[state].spans {
            if blocks[*target as usize] != DEAD {
                push_span(&mut spans, codes.clone(), blocks[*target as usize]);
            }
        }
        spans
    }

    fn sources(&self) -> Sources {
        let mut pairs = Vec::new();
        for (source, state) in self.states.iter().enumerate() {
            pairs.extend(state.spans.iter().map(|(_, target)| (*target, source as u32)));
        }
        pairs.sort_unstable();
        pairs.dedup();
        Sources(pairs)
    }
}

/// The edges as sorted pairs of target and source.
struct Sources(Vec<(u32, u32)>);

impl Sources {
    fn of(&self, state: usize) -> impl Iterator<Item = usize> {
        let from = self.0.partition_point(|&(target, _)| (target as usize) < state);
        self.0[from..].iter().take_while(move |(target, _)| *target as usize == state).map(|pair| pair.1 as usize)
    }
}
