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

impl Walked {
    /// The outcome for a routine that has just begun.
    pub fn at_count_zero(&self) -> &(Tokens, Pending) {
        &self.outcomes[self.steps.first().map_or(0, |step| step.1)]
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        let outcomes = self.outcomes.iter().map(|outcome @ (tokens, pending)| {
            let (Tokens::Few(words) | Tokens::Many { mask: words, .. }) = tokens;
            size_of_val(outcome) + size_of_val(&words[..]) + size_of_val(&*pending.items)
        });
        size_of::<Self>() + size_of_val(&self.steps[..]) + outcomes.sum::<usize>()
    }
}

/// A set of tokens, in the one form that its size calls for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Tokens {
    /// At most [`MAX_LISTED`], sorted.
    Few(Vec<TokenId>),
    Many {
        mask: Vec<u32>,
        count: usize,
        hash: u32,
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
            return Self::Many { hash: bits::hash(&mask), mask, count };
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
    text: Vec<TokenId>,
    ids: Vec<Range<TokenId>>,
    /// The tokens of large earlier results, if any were taken over.
    mask: Option<Vec<u32>>,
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
        match (tokens, &mut group.mask) {
            (Tokens::Few(list), _) if except.is_empty() => return group.text.extend_from_slice(list),
            (Tokens::Few(list), mask) => bits::set_all(mask.get_or_insert_with(|| vec![0; context.mask_words]), list),
            (Tokens::Many { mask: more, .. }, Some(mask)) => bits::unite(mask, more),
            (Tokens::Many { mask, .. }, None) => group.mask = Some(mask.clone()),
        }
        let (mask, trie) = (group.mask.as_mut().expect("each case above makes one"), context.vocabulary.trie());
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
            let tokens = group.take_tokens(context);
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
                let tokens = Tokens::union(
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
    fn take_tokens(&mut self, context: &Context) -> Tokens {
        let trie = context.vocabulary.trie();
        let size = |ranges: &[Range<u32>]| ranges.iter().map(Range::len).sum::<usize>();
        let (ranked, named) = (size(&self.ranks), self.ids.iter().cloned().flatten());
        let tokens = if self.mask.is_none() && ranked + self.text.len() + size(&self.ids) <= MAX_LISTED {
            self.ranks.iter().for_each(|ranks| self.text.extend_from_slice(trie.tokens_of(ranks)));
            self.text.retain(|&token| !context.reserved.contains(token));
            self.text.extend(named);
            Tokens::from_list(self.text.clone())
        } else {
            let mut mask = self.mask.take().unwrap_or_else(|| vec![0; context.mask_words]);
            if ranked <= trie.tokens.len() / 2 {
                self.ranks.iter().for_each(|ranks| bits::set_all(&mut mask, trie.tokens_of(ranks)));
            } else {
                let missing =
                    RangeSet::from(0..trie.tokens.len() as u32).difference(&self.ranks.iter().cloned().collect());
                let mut text = trie.all.clone();
                missing.ranges().iter().for_each(|ranks| bits::clear_all(&mut text, trie.tokens_of(ranks)));
                bits::unite(&mut mask, &text);
            }
            bits::set_all(&mut mask, &self.text);
            context.reserved.ranges().iter().cloned().flatten().for_each(|token| bits::clear(&mut mask, token));
            named.for_each(|token| bits::set(&mut mask, token));
            Tokens::from_mask(mask)
        };
        self.ranks.clear();
        self.text.clear();
        self.ids.clear();
        self.is_used = false;
        tokens
    }
}
