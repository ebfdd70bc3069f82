//! A small alphabet for a pattern with large classes.
//!
//! Python's `\w` has hundreds of ranges, and an automaton pays for each of them in each state. Yet a pattern tells only a
//! few kinds of character apart. So its automata are built over one stand-in for each kind, and are widened at the end.

use std::ops::Range;

use fxhash::FxBuildHasher;
use indexmap::IndexSet;

use crate::regular::automaton::{SCALARS, ranges_between};
use crate::regular::{Automaton, Budget, TooLarge};
use crate::{CharSet, RangeSet};

/// ASCII stands for itself. The kinds of the other characters are numbered from here.
const FIRST_KIND: u32 = 0x80;
/// Fewer ranges than this are not worth the detour.
const MIN_RANGES: usize = 16;

/// What the codes of an automaton stand for. By default, each is the character of that number.
#[derive(Clone, Debug, Default)]
pub struct Alphabet {
    /// All characters past ASCII, in rising order, with the stand-in for each range.
    ranges: Vec<(Range<u32>, u32)>,
    /// One character of each kind.
    examples: Vec<u32>,
}

impl Alphabet {
    /// An alphabet in which each of `sets` holds all the characters of a kind, or none.
    pub(in crate::regular) fn new(sets: impl IntoIterator<Item = CharSet>) -> Self {
        let beyond_ascii = CharSet::from('\u{80}'..=char::MAX);
        let sets: IndexSet<_> = sets.into_iter().map(|set| set.intersection(&beyond_ascii)).collect();
        let ranges = sets.iter().chain([&beyond_ascii]).flat_map(|set| set.code_points().ranges());
        let mut cuts: Vec<_> = ranges.flat_map(|codes| [codes.start, codes.end]).collect();
        let mut alphabet = Self::default();
        if sets.len() > u64::BITS as usize || cuts.len() < 2 * MIN_RANGES {
            return alphabet;
        }
        let mut kinds = IndexSet::<u64, FxBuildHasher>::default();
        for codes in ranges_between(&mut cuts).filter(|codes| char::from_u32(codes.start).is_some()) {
            let holders =
                sets.iter().fold(0, |bits, set| bits << 1 | u64::from(set.code_points().contains(codes.start)));
            let (kind, is_new) = kinds.insert_full(holders);
            alphabet.examples.extend(is_new.then_some(codes.start));
            alphabet.ranges.push((codes, FIRST_KIND + kind as u32));
        }
        if kinds.len() < (SCALARS[0].end - FIRST_KIND) as usize { alphabet } else { Self::default() }
    }

    /// How many kinds there are, which is also what it costs to [`narrow`](Self::narrow) a set.
    pub(super) fn kind_count(&self) -> usize {
        self.examples.len()
    }

    /// The stand-ins for `set`. The last kind takes all codes that are left, so that "any character" stays as it is.
    pub(super) fn narrow(&self, set: CharSet) -> CharSet {
        let Some(&last) = self.examples.last() else { return set };
        let codes = set.code_points();
        let kinds = (FIRST_KIND..).zip(&self.examples).filter(|(_, example)| codes.contains(**example));
        let kinds = kinds.map(|(kind, &example)| kind..=if example == last { char::MAX.into() } else { kind });
        let ascii = codes.intersection(&RangeSet::from(0..FIRST_KIND));
        CharSet::from_code_points(ascii.ranges().iter().map(|codes| codes.start..=codes.end - 1).chain(kinds))
    }

    /// An automaton without marks, over the characters that its codes stand for. A minimal one stays minimal.
    pub fn widen(&self, narrow: Automaton, budget: &mut Budget) -> Result<Automaton, TooLarge> {
        if self.examples.is_empty() {
            return Ok(narrow);
        }
        Automaton::explore(0, budget, |&state, moves| {
            let spans = &narrow.states[state as usize].spans;
            for (codes, target) in spans.iter().take_while(|(codes, _)| codes.start < FIRST_KIND) {
                moves.on_codes(codes.start..codes.end.min(FIRST_KIND), *target);
            }
            let ranges =
                if spans.last().is_some_and(|(codes, _)| codes.end > FIRST_KIND) { &self.ranges[..] } else { &[] };
            moves.charge(ranges.len() / 4);
            for (codes, kind) in ranges {
                narrow.step(state, *kind).into_iter().for_each(|target| moves.on_codes(codes.clone(), target));
            }
            narrow.is_accepting(Some(state))
        })
    }
}
