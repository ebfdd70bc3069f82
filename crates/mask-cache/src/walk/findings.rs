//! Collects what a walk finds, grouped by condition, and turns it into one outcome for each range of counts.

use std::ops::Range;

use fxhash::FxHashMap;
use gbnf_frontend::RangeSet;
use smallvec::{SmallVec, smallvec};

use super::dfa::{Condition, Dfa};
use super::tokens::Board;
use super::{Item, MAX_LISTED, Pending, Tokens};
use crate::compiled::Context;
use crate::{TokenId, bits};

/// The result of one walk.
#[derive(Clone, Debug)]
pub(crate) struct Walked {
    /// The tokens allowed, and the tokens left pending.
    pub outcomes: SmallVec<[(Tokens, Pending); 1]>,
    /// From which count on each outcome holds, by index. Empty if there is one outcome for all counts.
    pub steps: Vec<(u64, usize)>,
    /// A measure of the time taken that is the same in every run.
    pub work: u64,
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
    /// During a walk it holds the earlier results that were taken over. Such a walk has only one group.
    board: Board,
}

#[derive(Debug, Default)]
struct Group {
    is_used: bool,
    ranks: Vec<Range<u32>>,
    text: Vec<TokenId>,
    ids: Vec<Range<TokenId>>,
    items: Vec<Item>,
}

impl Findings {
    pub fn is_empty(&self) -> bool {
        self.used.is_empty()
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

    /// Allows the tokens of an earlier result under any count, apart from those of some ranks.
    pub fn allow_tokens(&mut self, tokens: &Tokens, except: &RangeSet<u32>, context: &Context) {
        let group = self.group(Condition::ALWAYS);
        if let (Tokens::Few(list), true) = (tokens, except.is_empty()) {
            return group.text.extend_from_slice(list);
        }
        self.board.add(tokens, context.mask_words);
        let (mask, trie) = (self.board.mask(context.mask_words), context.vocabulary.trie());
        except.ranges().iter().for_each(|ranks| bits::clear_all(mask, trie.tokens_of(ranks)));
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

    /// The result of a walk that began under the condition `start`. The findings are empty afterwards.
    pub fn finish(&mut self, context: &Context, dfa: &Dfa, start: Condition, visited: u64) -> Walked {
        let mut work = visited;
        let mut groups: SmallVec<[_; 1]> = SmallVec::new();
        for condition in self.used.drain(..) {
            let group = &mut self.groups[condition.index()];
            work +=
                ((group.ranks.iter().map(Range::len).sum::<usize>() + group.text.len()) / 8 + group.items.len()) as u64;
            let tokens = group.take_tokens(context, &mut self.board);
            if condition != Condition::NEVER {
                groups.push((condition, tokens, std::mem::take(&mut group.items)));
            }
        }
        if groups.iter().all(|group| group.0 == start) {
            let (tokens, items) =
                groups.pop().map_or((Tokens::Few(Vec::new()), Vec::new()), |group| (group.1, group.2));
            return Walked { outcomes: smallvec![(tokens, Pending::new(items))], steps: Vec::new(), work };
        }

        let conditions = groups.iter().map(|group| group.0).chain([start]);
        let mut cuts: Vec<_> = conditions
            .flat_map(|condition| dfa.counts(condition).ranges())
            .flat_map(|range| [range.start, range.end])
            .collect();
        cuts.sort_unstable();
        cuts.dedup();
        let mut walked = Walked { outcomes: SmallVec::new(), steps: Vec::new(), work };
        let (mut outcome_of, mut held_before) = (FxHashMap::default(), Vec::new());
        // Going down from the upper bound, groups mostly join, so each union can start from the one before.
        for count in cuts.into_iter().rev().filter(|&count| dfa.counts(start).contains(count)) {
            let holding: Vec<_> = groups.iter().map(|group| dfa.counts(group.0).contains(count)).collect();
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
        walked
    }
}

impl Group {
    fn take_tokens(&mut self, context: &Context, board: &mut Board) -> Tokens {
        let trie = context.vocabulary.trie();
        let size = |ranges: &[Range<u32>]| ranges.iter().map(Range::len).sum::<usize>();
        let (ranked, named) = (size(&self.ranks), self.ids.iter().cloned().flatten());
        let tokens = if !board.is_in_use() && ranked + self.text.len() + size(&self.ids) <= MAX_LISTED {
            self.ranks.iter().for_each(|ranks| self.text.extend_from_slice(trie.tokens_of(ranks)));
            self.text.retain(|&token| !context.reserved.contains(token));
            self.text.extend(named);
            Tokens::from_list(self.text.clone())
        } else {
            let mask = board.mask(context.mask_words);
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
