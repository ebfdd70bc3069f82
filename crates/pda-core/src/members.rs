//! Sets of the members of one [`Set`](gbnf_frontend::Set), by their numbers.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// A bitset without its leading zero words, so that a few neighbours take one word however many members there are.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Members {
    first_word: u32,
    words: SmallVec<u64, 4>,
}

impl Members {
    #[inline]
    fn word(&self, index: usize) -> u64 {
        self.words.get(index.wrapping_sub(self.first_word as usize)).copied().unwrap_or(0)
    }

    #[inline]
    pub(crate) fn contains(&self, member: u32) -> bool {
        self.word(member as usize / 64) >> (member % 64) & 1 == 1
    }

    #[inline]
    pub(crate) fn intersects(&self, other: &Self) -> bool {
        self.words.iter().zip(self.first_word as usize..).any(|(word, index)| word & other.word(index) != 0)
    }

    pub(crate) fn len(&self) -> u64 {
        self.words.iter().map(|word| u64::from(word.count_ones())).sum()
    }

    /// The members, in rising order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = u32> {
        self.words.iter().zip(self.first_word as usize..).flat_map(|(&word, index)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| (index * 64) as u32 + rest.trailing_zeros())
        })
    }

    pub(crate) fn remove(&mut self, members: Range<u32>) {
        for (word, index) in self.words.iter_mut().zip(u64::from(self.first_word)..) {
            let from = |member: u32| u64::MAX.unbounded_shl(u64::from(member).saturating_sub(index * 64) as u32);
            *word &= !from(members.start) | from(members.end);
        }
    }
}

impl FromIterator<u32> for Members {
    fn from_iter<I: IntoIterator<Item = u32>>(members: I) -> Self {
        let members: SmallVec<_, 16> = members.into_iter().collect();
        let (Some(first), Some(last)) = (members.iter().min(), members.iter().max()) else { return Self::default() };
        let mut set =
            Self { first_word: first / 64, words: smallvec::from_elem(0, (last / 64 - first / 64 + 1) as usize) };
        members.iter().for_each(|member| set.words[(member / 64 - set.first_word) as usize] |= 1 << (member % 64));
        set
    }
}
