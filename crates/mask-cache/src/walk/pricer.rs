//! Walks the vocabulary from a matcher's own configurations, and groups the tokens by how many must follow them.

use std::sync::Arc;

use fxhash::FxHashMap;
use pda_core::{ByteSet, Config, Runner};

use super::descent::{Descent, Scratch};
use super::dfa::SetId;
use super::{MAX_DFA_SIZE, Priced, Result};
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
    /// `spare` stands in for the matcher's planner between walks.
    pub fn new(context: &Context, spare: Planner) -> Self {
        let mut scratch = Scratch::new(&context.automaton);
        scratch.dfa.planner = Some(spare);
        Self { scratch, remembered: FxHashMap::default() }
    }

    /// The groups after `configs`, where each key that a token reads on or begins is taken to be new. After an error
    /// the pricer is of no further use.
    pub fn price(
        &mut self,
        context: &Context,
        runner: &mut Runner,
        planner: &mut Planner,
        configs: &[Config],
    ) -> Result<Arc<Priced>> {
        if self.scratch.dfa.size() > MAX_DFA_SIZE {
            self.scratch.dfa.clear(&context.automaton);
            self.remembered.clear();
        } else if self.remembered.len() == MAX_REMEMBERED {
            self.remembered.clear();
        }
        let mut swap = |scratch: &mut Scratch| {
            std::mem::swap(&mut scratch.dfa.runner, runner);
            scratch.dfa.planner.iter_mut().for_each(|own| std::mem::swap(own, planner));
        };
        swap(&mut self.scratch);
        let priced = self.walk(context, configs);
        swap(&mut self.scratch);
        runner.follow_keys(true);
        priced
    }

    fn walk(&mut self, context: &Context, configs: &[Config]) -> Result<Arc<Priced>> {
        let start = self.scratch.dfa.start_at(&context.automaton, configs);
        context.check(self.scratch.dfa.runner.fuel())?;
        if let Some(known) = self.remembered.get(&start) {
            return Ok(Arc::clone(known));
        }
        let mut descent = Descent::from_set(context, &mut self.scratch, start);
        descent.whole_vocabulary(&ByteSet::default());
        Ok(Arc::clone(self.remembered.entry(start).or_insert(Arc::new(descent.finish_priced()?))))
    }
}
