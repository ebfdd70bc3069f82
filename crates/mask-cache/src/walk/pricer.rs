//! Walks the vocabulary from a matcher's own configurations, and groups the tokens by how many must follow them.

use std::sync::Arc;

use fxhash::FxHashMap;
use pda_core::{ByteSet, Config, Runner};

use super::descent::{Descent, Scratch};
use super::dfa::SetId;
use super::{MAX_DFA_SIZE, Priced};
use crate::budget::Planner;
use crate::compiled::Context;

/// Past this many results, a pricer forgets them.
const MAX_REMEMBERED: usize = 64;

/// The caches of one matcher. They refer to its runner's stacks.
#[derive(Debug)]
pub(crate) struct Pricer {
    scratch: Scratch,
    remembered: FxHashMap<SetId, Arc<Priced>>,
}

impl Pricer {
    pub fn new(context: &Context) -> Self {
        Self { scratch: Scratch::new(&context.automaton), remembered: FxHashMap::default() }
    }

    /// The groups after `configs`, where each key that a token reads on or begins is taken to be new.
    pub fn price(
        &mut self,
        context: &Context,
        runner: &mut Runner,
        planner: &mut Option<Planner>,
        configs: &[Config],
    ) -> Arc<Priced> {
        if self.scratch.dfa.size() > MAX_DFA_SIZE {
            self.scratch.dfa.clear(&context.automaton);
            self.remembered.clear();
        } else if self.remembered.len() == MAX_REMEMBERED {
            self.remembered.clear();
        }
        let mut swap = |scratch: &mut Scratch| {
            std::mem::swap(&mut scratch.dfa.runner, runner);
            std::mem::swap(&mut scratch.dfa.planner, planner);
        };
        swap(&mut self.scratch);
        let start = self.scratch.dfa.start_at(&context.automaton, configs);
        let priced = Arc::clone(self.remembered.entry(start).or_insert_with(|| {
            let mut descent = Descent::from_set(context, &mut self.scratch, start);
            descent.whole_vocabulary(&ByteSet::default());
            Arc::new(descent.finish_priced())
        }));
        swap(&mut self.scratch);
        runner.follow_keys(true);
        priced
    }
}
