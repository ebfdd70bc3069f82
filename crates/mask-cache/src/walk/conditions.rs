//! What a walk's findings depend on: the count or the tally that it began at, or the tokens that are left.

use fxhash::{FxBuildHasher, FxHashMap};
use gbnf_frontend::id_type;
use indexmap::IndexSet;
use pda_core::{CountSet, Guard, all_counts};

id_type! {
    /// One of the [`Conditions`].
    pub(super) Condition
}

impl Condition {
    pub const NEVER: Self = Self(0);
    pub const ALWAYS: Self = Self(1);
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Test {
    /// The count is one of these.
    Counts(CountSet),
    /// The tally meets one of these.
    Guards(Vec<Guard>),
    /// This many tokens are left.
    Tokens(u32),
}

#[derive(Debug)]
pub(super) struct Conditions {
    tests: IndexSet<Test, FxBuildHasher>,
    losses: FxHashMap<[Condition; 3], Condition>,
}

impl Default for Conditions {
    fn default() -> Self {
        Self {
            tests: [CountSet::default(), all_counts()].map(Test::Counts).into_iter().collect(),
            losses: FxHashMap::default(),
        }
    }
}

impl Conditions {
    pub fn len(&self) -> usize {
        self.tests.len()
    }

    pub fn intern(&mut self, test: Test) -> Condition {
        match &test {
            Test::Guards(guards) if guards.is_empty() => Condition::NEVER,
            Test::Guards(guards) if guards[..] == [Guard::ALWAYS] => Condition::ALWAYS,
            _ => Condition::new(self.tests.insert_full(test).0),
        }
    }

    pub fn test(&self, condition: Condition) -> &Test {
        &self.tests[condition.index()]
    }

    /// The counts of a condition that is on a count.
    pub fn counts(&self, condition: Condition) -> Option<&CountSet> {
        if let Test::Counts(counts) = self.test(condition) { Some(counts) } else { None }
    }

    /// At least when a token that is alive `before` a byte is no longer alive `after` it, yet could have returned
    /// `earlier`. It is exact for counts, where that keeps pending sets small.
    #[inline]
    pub fn loss(&mut self, before: Condition, after: Condition, earlier: Condition) -> Condition {
        let conditions = [before, after, earlier];
        if (before, after) == (Condition::ALWAYS, Condition::NEVER) {
            return earlier;
        } else if let Some(&known) = self.losses.get(&conditions) {
            return known;
        }
        let loss = match conditions.map(|condition| self.counts(condition)) {
            [Some(before), Some(after), Some(earlier)] => {
                self.intern(Test::Counts(before.difference(after).intersection(earlier)))
            }
            _ => earlier,
        };
        *self.losses.entry(conditions).or_insert(loss)
    }
}
