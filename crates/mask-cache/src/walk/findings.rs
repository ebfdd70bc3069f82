//! Collects what a walk finds, grouped by condition, and turns it into outcomes.

use std::ops::Range;

use fxhash::FxHashMap;
use gbnf_frontend::RangeSet;
use pda_core::Guard;
use smallvec::SmallVec;

use super::conditions::{Condition, Conditions, Test};
use super::tokens::Board;
use super::{Item, MAX_LISTED, Pending, Tokens};
use crate::compiled::Context;
use crate::{TokenId, bits};

/// The result of one walk.
#[derive(Clone, Debug)]
pub(crate) struct Walked {
    /// The tokens allowed, and the tokens left pending.
    pub outcomes: SmallVec<(Tokens, Pending), 1>,
    /// From which count on each outcome holds, by index. Empty unless the count matters.
    pub steps: Vec<(u64, usize)>,
    /// Under which tallies each outcome holds, by index. Empty unless the tally matters.
    pub guards: Vec<(Guard, usize)>,
    /// The ranks of the tokens that begin a key and may leave it no way to be new.
    pub doubts: RangeSet<u32>,
    /// A measure of the time taken that is the same in every run.
    pub work: u64,
}

/// The result of a walk from a matcher's own configurations.
#[derive(Debug)]
pub(crate) struct Priced {
    /// At least the tokens of the ordinary mask, by how many more are needed after them.
    pub groups: Vec<(u32, Tokens)>,
    /// The ranks of the tokens that begin a key.
    pub doubts: RangeSet<u32>,
}

impl Walked {
    /// The outcome for a routine that has just begun.
    pub fn at_count_zero(&self) -> &(Tokens, Pending) {
        &self.outcomes[self.steps.first().map_or(0, |step| step.1)]
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        let outcomes = self
            .outcomes
            .iter()
            .map(|outcome| size_of_val(outcome) + outcome.0.bytes() + size_of_val(&*outcome.1.items));
        size_of::<Self>() + size_of_val(&self.steps[..]) + outcomes.sum::<usize>()
    }
}

#[derive(Debug, Default)]
pub(super) struct Findings {
    /// Indexed by condition.
    groups: Vec<Group>,
    used: Vec<Condition>,
    doubts: Vec<Range<u32>>,
    board: Board,
}

/// The tokens and the pending items that were found under each condition.
type Groups = SmallVec<(Condition, Tokens, Vec<Item>), 1>;

#[derive(Debug, Default)]
struct Group {
    is_used: bool,
    ranks: Vec<Range<u32>>,
    text: Vec<TokenId>,
    ids: Vec<Range<TokenId>>,
    items: Vec<Item>,
    /// Earlier results, and the ranks that are taken out of them.
    inherited: Vec<Tokens>,
    replaced: RangeSet<u32>,
}

impl Findings {
    pub fn is_empty(&self) -> bool {
        self.used.is_empty() && self.doubts.is_empty()
    }

    /// Allows text tokens by their ranks in the trie.
    #[inline(always)]
    pub fn allow_ranks(&mut self, condition: Condition, ranks: Range<u32>) {
        if !ranks.is_empty() {
            let found = &mut self.group(condition).ranks;
            match found.last_mut() {
                Some(last) if last.end == ranks.start => last.end = ranks.end,
                _ => found.push(ranks),
            }
        }
    }

    /// Allows one text token.
    #[inline]
    pub fn allow_text(&mut self, condition: Condition, token: TokenId) {
        self.group(condition).text.push(token);
    }

    /// Allows tokens that a token terminal matches.
    pub fn allow_ids(&mut self, condition: Condition, ids: Range<TokenId>) {
        self.group(condition).ids.push(ids);
    }

    /// Allows the tokens of an earlier result, apart from those of some ranks.
    pub fn allow_tokens(&mut self, condition: Condition, tokens: &Tokens, except: &RangeSet<u32>) {
        let group = self.group(condition);
        if let (Tokens::Few(list), true) = (tokens, except.is_empty()) {
            return group.text.extend_from_slice(list);
        }
        group.inherited.push(tokens.clone());
        group.replaced = except.clone();
    }

    /// Notes tokens, by their ranks, that are right only if a key is new.
    pub fn doubt(&mut self, ranks: &[Range<u32>]) {
        self.doubts.extend_from_slice(ranks);
    }

    #[inline]
    pub fn defer(&mut self, condition: Condition, item: Item) {
        if condition != Condition::NEVER {
            self.group(condition).items.push(item);
        }
    }

    #[inline(always)]
    fn group(&mut self, condition: Condition) -> &mut Group {
        if !self.groups.get(condition.index()).is_some_and(|group| group.is_used) {
            self.open_group(condition);
        }
        &mut self.groups[condition.index()]
    }

    #[cold]
    fn open_group(&mut self, condition: Condition) {
        self.groups.resize_with(self.groups.len().max(condition.index() + 1), Group::default);
        self.groups[condition.index()].is_used = true;
        self.used.push(condition);
    }

    /// Empties the findings. Adds to `work` what it took to make them.
    fn take_groups(&mut self, context: &Context, work: &mut u64) -> Groups {
        let mut groups = Groups::new();
        for condition in self.used.drain(..) {
            let group = &mut self.groups[condition.index()];
            *work +=
                ((group.ranks.iter().map(Range::len).sum::<usize>() + group.text.len()) / 8 + group.items.len()) as u64;
            let tokens = group.take_tokens(context, &mut self.board);
            if condition != Condition::NEVER {
                groups.push((condition, tokens, std::mem::take(&mut group.items)));
            }
        }
        groups
    }

    /// The result of a walk whose conditions are on the tokens left.
    pub fn finish_priced(&mut self, context: &Context, conditions: &Conditions) -> Priced {
        let groups = self.take_groups(context, &mut 0).into_iter().map(|(condition, tokens, _)| {
            match conditions.test(condition) {
                Test::Tokens(needed) => (*needed, tokens),
                _ => unreachable!("a priced walk has no other condition"),
            }
        });
        Priced { groups: groups.collect(), doubts: self.doubts.drain(..).collect() }
    }

    /// The result of a walk that is only looked up where `domain` holds.
    pub fn finish(&mut self, context: &Context, conditions: &Conditions, domain: Condition, visited: u64) -> Walked {
        let (steps, guards, doubts) = (Vec::new(), Vec::new(), self.doubts.drain(..).collect());
        let mut walked = Walked { outcomes: SmallVec::new(), steps, guards, doubts, work: visited };
        let mut groups = self.take_groups(context, &mut walked.work);
        if groups.iter().all(|group| group.0 == domain) {
            let (tokens, items) =
                groups.pop().map_or((Tokens::Few(Vec::new()), Vec::new()), |group| (group.1, group.2));
            walked.outcomes.push((tokens, Pending::new(items)));
        } else if groups
            .iter()
            .map(|group| group.0)
            .chain([domain])
            .all(|condition| conditions.counts(condition).is_some())
        {
            self.add_steps(&mut walked, &groups, context, conditions, domain);
        } else {
            for (condition, tokens, items) in groups {
                let guards = match conditions.test(condition) {
                    Test::Guards(guards) if condition != domain => &guards[..],
                    _ => &[Guard::ALWAYS],
                };
                walked.guards.extend(guards.iter().map(|guard| (guard.clone(), walked.outcomes.len())));
                walked.outcomes.push((tokens, Pending::new(items)));
            }
        }
        walked
    }

    /// Makes one outcome for each range of counts in which the same groups hold.
    fn add_steps(
        &mut self,
        walked: &mut Walked,
        groups: &Groups,
        context: &Context,
        conditions: &Conditions,
        domain: Condition,
    ) {
        let holds = |condition, count| conditions.counts(condition).is_some_and(|counts| counts.contains(count));
        let mut cuts: Vec<_> = (groups.iter().map(|group| group.0).chain([domain]))
            .filter_map(|condition| conditions.counts(condition))
            .flat_map(|counts| counts.ranges())
            .flat_map(|range| [range.start, range.end])
            .collect();
        cuts.sort_unstable();
        cuts.dedup();
        let (mut outcome_of, mut held_before) = (FxHashMap::default(), Vec::new());
        // Going down from the upper bound, groups mostly join, so each union can start from the one before.
        for count in cuts.into_iter().rev().filter(|&count| holds(domain, count)) {
            let holding: Vec<_> = groups.iter().map(|group| holds(group.0, count)).collect();
            let outcome = *outcome_of.entry(holding).or_insert_with_key(|holding| {
                let only_joins = holding.iter().zip(&held_before).all(|(now, before)| now >= before);
                let before = walked.outcomes.last().filter(|_| only_joins);
                let is_new = |index: &usize| holding[*index] && !(before.is_some() && held_before[*index]);
                let new = (0..groups.len()).filter(is_new).map(|index| &groups[index]);
                let tokens = self.board.union(
                    before.map(|before| &before.0).into_iter().chain(new.clone().map(|group| &group.1)),
                    context.mask_words,
                );
                let items = before.iter().flat_map(|before| &before.1.items).chain(new.flat_map(|group| &group.2));
                let pending = Pending::new(items.copied().collect());
                walked.work += (context.mask_words / 8 + pending.items.len()) as u64;
                walked.outcomes.push((tokens, pending));
                held_before.clone_from(holding);
                walked.outcomes.len() - 1
            });
            walked.steps.push((count, outcome));
        }
        walked.steps.reverse();
    }
}

impl Group {
    fn take_tokens(&mut self, context: &Context, board: &mut Board) -> Tokens {
        let trie = context.vocabulary.trie();
        let size = |ranges: &[Range<u32>]| ranges.iter().map(Range::len).sum::<usize>();
        let (ranked, named) = (size(&self.ranks), self.ids.iter().cloned().flatten());
        let tokens = if self.inherited.is_empty() && ranked + self.text.len() + size(&self.ids) <= MAX_LISTED {
            self.ranks.iter().for_each(|ranks| self.text.extend_from_slice(trie.tokens_of(ranks)));
            self.text.retain(|&token| !context.reserved.contains(token));
            self.text.extend(named);
            Tokens::from_list(self.text.clone())
        } else {
            self.inherited.drain(..).for_each(|tokens| board.add(&tokens, context.mask_words));
            let mask = board.mask(context.mask_words);
            std::mem::take(&mut self.replaced)
                .ranges()
                .iter()
                .for_each(|ranks| bits::clear_all(mask, trie.tokens_of(ranks)));
            if ranked <= trie.tokens.len() / 2 {
                self.ranks.iter().for_each(|ranks| bits::set_all(mask, trie.tokens_of(ranks)));
            } else {
                let missing =
                    RangeSet::from(0..trie.tokens.len() as u32).difference(&self.ranks.iter().cloned().collect());
                let mut text = trie.all.clone();
                missing.ranges().iter().for_each(|ranks| bits::clear_all(&mut text, trie.tokens_of(ranks)));
                bits::unite(mask, &text);
            }
            bits::set_all(mask, &self.text);
            context.reserved.ranges().iter().cloned().flatten().for_each(|token| bits::clear(mask, token));
            named.for_each(|token| bits::set(mask, token));
            board.take()
        };
        self.ranks.clear();
        self.text.clear();
        self.ids.clear();
        self.is_used = false;
        tokens
    }
}
