//! Collects what a walk finds, grouped by condition, and turns it into one outcome for each range of counts.

use std::ops::Range;

use fxhash::FxHashMap;
use gbnf_frontend::RangeSet;
use smallvec::{SmallVec, smallvec};

use super::dfa::{Condition, Dfa};
use super::{Item, Pending};
use crate::compiled::Context;
use crate::{TokenId, bits};

/// Setting this many bits takes about as long as copying a mask.
pub(crate) const MAX_LISTED: usize = 160;

/// The result of one walk.
#[derive(Debug)]
pub(crate) struct Walked {
    /// The tokens allowed, and the tokens left pending.
    pub outcomes: SmallVec<[(Tokens, Pending); 1]>,
    /// From which count on each outcome holds, by index. Empty if there is one outcome for all counts.
    pub steps: Vec<(u64, usize)>,
    /// A measure of the time taken that is the same in every run.
    pub work: u64,
}

/// A set of tokens, in the one form that its size calls for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Tokens {
    /// At most [`MAX_LISTED`], sorted.
    Few(Vec<TokenId>),
    Many {
        mask: Box<[u32]>,
        count: usize,
    },
}

impl Tokens {
    fn from_list(mut list: Vec<TokenId>) -> Self {
        list.sort_unstable();
        list.dedup();
        Self::Few(list)
    }

    fn from_mask(mask: Vec<u32>) -> Self {
        let count = bits::count(&mask);
        if count > MAX_LISTED {
            return Self::Many { mask: mask.into(), count };
        }
        Self::Few(bits::allowed_tokens(&mask))
    }

    fn len(&self) -> usize {
        match self {
            Self::Few(list) => list.len(),
            Self::Many { count, .. } => *count,
        }
    }

    fn union<'a>(sets: impl Iterator<Item = &'a Self> + Clone, mask_words: usize) -> Self {
        let listed = sets.clone().flat_map(|set| if let Self::Few(list) = set { &list[..] } else { &[] }).copied();
        if sets.clone().map(Self::len).sum::<usize>() <= MAX_LISTED {
            return Self::from_list(listed.collect());
        }
        let mut union = vec![0; mask_words];
        listed.for_each(|token| bits::set(&mut union, token));
        for set in sets {
            if let Self::Many { mask, .. } = set {
                bits::unite(&mut union, mask);
            }
        }
        Self::from_mask(union)
    }
}

#[derive(Debug, Default)]
pub(super) struct Findings {
    /// Indexed by condition.
    groups: Vec<Group>,
    used: Vec<Condition>,
}

#[derive(Debug, Default)]
struct Group {
    is_used: bool,
    ranks: Vec<Range<u32>>,
    ids: Vec<Range<TokenId>>,
    items: Vec<Item>,
}

impl Findings {
    /// Allows text tokens by their ranks in the trie.
    #[inline]
    pub fn allow_ranks(&mut self, condition: Condition, ranks: Range<u32>) {
        if !ranks.is_empty() {
            let found = &mut self.group(condition).ranks;
            match found.last_mut() {
                Some(last) if last.end == ranks.start => last.end = ranks.end,
                _ => found.push(ranks),
            }
        }
    }

    /// Allows tokens that a token terminal matches.
    pub fn allow_ids(&mut self, condition: Condition, ids: Range<TokenId>) {
        self.group(condition).ids.push(ids);
    }

    #[inline]
    pub fn defer(&mut self, condition: Condition, item: Item) {
        if condition != Condition::NEVER {
            self.group(condition).items.push(item);
        }
    }

    #[inline]
    fn group(&mut self, condition: Condition) -> &mut Group {
        if !self.groups.get(condition.index()).is_some_and(|group| group.is_used) {
            self.groups.resize_with(self.groups.len().max(condition.index() + 1), Group::default);
            self.groups[condition.index()].is_used = true;
            self.used.push(condition);
        }
        &mut self.groups[condition.index()]
    }

    /// The result of a walk that began under the condition `start`. The findings are empty afterwards.
    pub fn finish(&mut self, context: &Context, dfa: &Dfa, start: Condition, visited: u64) -> Walked {
        let mut work = visited;
        let mut groups: SmallVec<[_; 1]> = SmallVec::new();
        for condition in self.used.drain(..) {
            let group = &mut self.groups[condition.index()];
            let tokens = group.take_tokens(context);
            work += (tokens.len() / 8 + 8 * group.items.len()) as u64;
            groups.push((condition, tokens, std::mem::take(&mut group.items)));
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
        let mut outcome_of = FxHashMap::default();
        for count in cuts.into_iter().filter(|&count| dfa.counts(start).contains(count)) {
            let holding: Vec<_> =
                (0..groups.len()).filter(|&group| dfa.counts(groups[group].0).contains(count)).collect();
            let outcome = *outcome_of.entry(holding).or_insert_with_key(|holding| {
                let tokens = Tokens::union(holding.iter().map(|&group| &groups[group].1), context.mask_words);
                let items: Vec<_> = holding.iter().flat_map(|&group| &groups[group].2).copied().collect();
                walked.work += (context.mask_words + 8 * items.len()) as u64;
                walked.outcomes.push((tokens, Pending::new(items)));
                walked.outcomes.len() - 1
            });
            walked.steps.push((count, outcome));
        }
        walked
    }
}

impl Group {
    fn take_tokens(&mut self, context: &Context) -> Tokens {
        let trie = context.vocabulary.trie();
        let tokens_of = |ranks: &Range<u32>| trie.tokens[ranks.start as usize..ranks.end as usize].iter().copied();
        let size = |ranges: &[Range<u32>]| ranges.iter().map(Range::len).sum::<usize>();
        let named = self.ids.iter().cloned().flatten();
        let tokens = if size(&self.ranks) + size(&self.ids) <= MAX_LISTED {
            let text = self.ranks.iter().flat_map(tokens_of).filter(|&token| !context.reserved.contains(token));
            Tokens::from_list(text.chain(named).collect())
        } else {
            let mut mask = vec![0; context.mask_words];
            if size(&self.ranks) > trie.tokens.len() / 2 {
                let missing =
                    RangeSet::from(0..trie.tokens.len() as u32).difference(&self.ranks.iter().cloned().collect());
                mask[..trie.all.len()].copy_from_slice(&trie.all);
                missing.ranges().iter().flat_map(tokens_of).for_each(|token| bits::clear(&mut mask, token));
            } else {
                self.ranks.iter().flat_map(tokens_of).for_each(|token| bits::set(&mut mask, token));
            }
            context.reserved.ranges().iter().cloned().flatten().for_each(|token| bits::clear(&mut mask, token));
            named.for_each(|token| bits::set(&mut mask, token));
            Tokens::from_mask(mask)
        };
        self.ranks.clear();
        self.ids.clear();
        self.is_used = false;
        tokens
    }
}
