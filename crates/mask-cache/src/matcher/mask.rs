//! Assembles a mask: copy one dense bitset, then read the stack downward and set each sparse addition found.
//!
//! Stored masks take every key to be new. The few tokens that could repeat one are then tried singly, and cleared.

use std::ops::Range;

use pda_core::{Config, Fuel, Runner, Standing, Worklist};

use smallvec::SmallVec;

use super::Matcher;
use super::read::{fuel_for_stacks, too_ambiguous};
use crate::tables::{Outcome, PendingId, TokenSetId};
use crate::{MatchError, TokenId, bits};

/// The scratch space for one mask.
#[derive(Clone, Debug, Default)]
pub(super) struct Lookup {
    walks: Worklist<(PendingId, Config)>,
    sets: Worklist<TokenSetId>,
    /// The tokens of guarded outcomes, which can be many and small.
    singles: Vec<TokenId>,
    /// The ranks of the tokens that must be tried singly.
    pub doubts: Vec<Range<u32>>,
}

impl Matcher {
    /// Overwrites `mask` with the tokens that may come next: token `t` is bit `t % 32` of word `t / 32`.
    ///
    /// Words past the vocabulary are zeroed. It is an error if `mask` is too short, or if no token may come next.
    pub fn fill_bitmask(&mut self, mask: &mut [u32]) -> Result<(), MatchError> {
        let needed = self.compiled.context.vocabulary.mask_words();
        if mask.len() < needed {
            return Err(MatchError::MaskTooNarrow { needed, found: mask.len() });
        }
        let mut for_walks = self.compiled.context.fuel_for_a_mask();
        *self.runner.fuel() = fuel_for_stacks(&self.compiled);
        let may_end = self.look_up(&mut for_walks);
        let for_stacks = std::mem::take(self.runner.fuel());
        self.compiled.context.check(&for_walks)?;
        if for_stacks.has_run_out() {
            return Err(too_ambiguous(&self.compiled));
        }
        let may_stop = may_end? || self.is_terminated();
        self.compiled.tables.write_union(self.lookup.sets.items(), mask);
        bits::set_all(mask, &self.lookup.singles);
        let mut may_be_empty = self.lookup.sets.items().is_empty() && self.lookup.singles.is_empty();
        if self.compiled.context.automaton.has_keys() {
            may_be_empty |= self.clear_repeats(mask)?;
        }
        for index in 0..self.stop_ids.len() {
            let stop = self.stop_ids[index];
            if may_stop {
                bits::set(mask, stop);
            } else if bits::has(mask, stop) && !self.ends_with(stop)? {
                bits::clear(mask, stop);
                may_be_empty = true;
            }
        }
        if let Some(left) = self.few_tokens_left() {
            may_be_empty |= self.narrow(mask, left)?;
        }
        let has_stop = may_stop && !self.stop_ids.is_empty();
        if may_be_empty && !has_stop && bits::count(mask) == 0 { Err(MatchError::EmptyMask) } else { Ok(()) }
    }

    /// Reads the stacks downward and collects the token sets of the mask. Returns whether the output may end here.
    #[inline]
    fn look_up(&mut self, for_walks: &mut Fuel) -> Result<bool, MatchError> {
        let Self { compiled, runner, lookup: Lookup { walks, sets, singles, doubts }, .. } = self;
        let (automaton, tables) = (&compiled.context.automaton, &compiled.tables);
        walks.clear();
        sets.clear();
        singles.clear();
        doubts.clear();
        self.configs[self.current..].iter().for_each(|&config| walks.add((PendingId::VOCABULARY, config)));
        let mut may_end = false;
        while let Some((pending, config)) = walks.take().filter(|_| !runner.fuel().has_run_out()) {
            let (entry, state) = (compiled.entry(pending, config.state, for_walks)?, automaton.state(config.state));
            let mut pass_down = |runner: &mut Runner, config: Config, pending| {
                pending != PendingId::NONE
                    && runner.for_each_return(automaton, state.routine, config.stack, |back| walks.add((pending, back)))
            };
            let Outcome { tokens, pending: left_pending } = tables.outcome(entry, config.count);
            if tokens != TokenSetId::EMPTY {
                sets.add(tokens);
            }
            // What a key leaves pending has read on, so its text is not the one so far.
            let longer =
                if left_pending != PendingId::NONE && state.is_in_key() { runner.forget_key(config) } else { config };
            pass_down(runner, longer, left_pending);
            if let Some(parts) = tables.parts(entry) {
                doubts.extend_from_slice(parts.doubts.ranges());
                let mut pendings = SmallVec::<_, 8>::new();
                runner.for_each_met(automaton, config, &parts.guards, |index| {
                    let Outcome { tokens, pending } = parts.outcomes[index];
                    match &parts.tokens[index] {
                        Some(few) => singles.extend(few.iter().copied()),
                        None => sets.add(tokens),
                    }
                    if pending != PendingId::NONE {
                        pendings.push(pending);
                    }
                });
                pendings.into_iter().for_each(|pending| _ = pass_down(runner, config, pending));
            }
            if runner.can_end(automaton, state, config.count) {
                may_end |= pass_down(runner, config, pending) && pending == PendingId::VOCABULARY;
            }
        }
        Ok(may_end)
    }

    /// Clears the tokens after which a key could only repeat an earlier one. Returns whether there were any.
    fn clear_repeats(&mut self, mask: &mut [u32]) -> Result<bool, MatchError> {
        self.doubt_along_earlier_keys(false);
        let mut has_cleared = false;
        self.for_each_doubt(|matcher, token| {
            if bits::has(mask, token) && !matcher.try_token(token)? {
                bits::clear(mask, token);
                has_cleared = true;
            }
            Ok(())
        })?;
        Ok(has_cleared)
    }

    /// Doubts the tokens that run into a repeat of an earlier key; or, with `all`, also those that only head for one.
    pub(super) fn doubt_along_earlier_keys(&mut self, all: bool) {
        let Self { compiled, runner, lookup: Lookup { walks, doubts, .. }, .. } = self;
        let trie = compiled.context.vocabulary.trie();
        for &(_, config) in walks.items().iter().filter(|walk| walk.0 == PendingId::VOCABULARY) {
            runner.trace_repeats(&compiled.context.automaton, config, 0, |node, byte, standing| {
                let node = trie.child(node, byte)?;
                match standing {
                    Standing::Open => {}
                    Standing::Repeat(follow) => {
                        doubts.extend(trie.children_among(node, *follow).map(|(child, _)| trie.nodes[child].subtree()))
                    }
                    Standing::Stuck => {
                        doubts.push(trie.nodes[node].subtree());
                        return None;
                    }
                }
                doubts.extend(all.then(|| trie.nodes[node].own()));
                Some(node)
            });
        }
    }

    /// Calls `visit` with each doubted token, and forgets them.
    pub(super) fn for_each_doubt(
        &mut self,
        mut visit: impl FnMut(&mut Self, TokenId) -> Result<(), MatchError>,
    ) -> Result<(), MatchError> {
        while let Some(ranks) = self.lookup.doubts.pop() {
            for rank in ranks {
                visit(self, self.compiled.context.vocabulary.trie().tokens[rank as usize])?;
            }
        }
        Ok(())
    }
}
