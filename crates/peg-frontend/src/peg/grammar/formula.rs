//! Boolean formulas over numbered atoms, as reduced ordered decision diagrams.
//!
//! Equal functions have one id, so finitely many atoms make only finitely many formulas. The newest atom is tested
//! first, which lets a long chain of conditions grow by one node at a time.

use fxhash::{FxBuildHasher, FxHashMap};
use gbnf_frontend::limits::{LimitError, spend};
use indexmap::IndexSet;

gbnf_frontend::id_type! {
    /// A formula of one [`Formulas`].
    pub Formula
}

impl Formula {
    pub const NEVER: Self = Self(0);
    pub const ALWAYS: Self = Self(1);
    const CONSTANTS: usize = 2;
}

/// The formula "if `atom` then `yes` else `no`". Both branches have only older atoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    pub atom: usize,
    pub yes: Formula,
    pub no: Formula,
}

#[derive(Debug, Default)]
pub struct Formulas {
    tests: IndexSet<Test, FxBuildHasher>,
    selected: FxHashMap<[Formula; 3], Formula>,
}

type Made = Result<Formula, LimitError>;

impl Formulas {
    pub fn atom(&mut self, atom: usize) -> Formula {
        self.intern(Test { atom, yes: Formula::ALWAYS, no: Formula::NEVER })
    }

    /// The first test of `formula`, unless it is a constant.
    pub fn test(&self, formula: Formula) -> Option<Test> {
        formula.index().checked_sub(Formula::CONSTANTS).map(|index| self.tests[index])
    }

    fn intern(&mut self, test: Test) -> Formula {
        if test.yes == test.no { test.yes } else { Formula::new(self.tests.insert_full(test).0 + Formula::CONSTANTS) }
    }

    pub fn and(&mut self, left: Formula, right: Formula) -> Made {
        self.select(left, right, Formula::NEVER)
    }

    pub fn or(&mut self, left: Formula, right: Formula) -> Made {
        self.select(left, Formula::ALWAYS, right)
    }

    /// `kept`, where `excluded` does not hold.
    pub fn unless(&mut self, kept: Formula, excluded: Formula) -> Made {
        self.select(excluded, Formula::NEVER, kept)
    }

    /// `yes` where `condition` holds, and `no` elsewhere.
    pub fn select(&mut self, condition: Formula, yes: Formula, no: Formula) -> Made {
        let goal = [condition, yes, no];
        let mut todo = Vec::new();
        loop {
            let parts = todo.last().copied().unwrap_or(goal);
            if let Some(known) = self.known(parts) {
                if todo.pop().is_none() {
                    return Ok(known);
                }
                continue;
            }
            spend(16)?;
            let tests = parts.map(|part| self.test(part));
            let atom = tests.iter().flatten().map(|test| test.atom).max().expect("the condition is not constant");
            let branches = [true, false].map(|holds| {
                std::array::from_fn(|index| match tests[index] {
                    Some(test) if test.atom == atom => [test.no, test.yes][usize::from(holds)],
                    _ => parts[index],
                })
            });
            if let [Some(yes), Some(no)] = branches.map(|branch| self.known(branch)) {
                let result = self.intern(Test { atom, yes, no });
                self.selected.insert(parts, result);
            } else {
                todo.extend(branches);
            }
        }
    }

    fn known(&self, parts: [Formula; 3]) -> Option<Formula> {
        match parts {
            [Formula::ALWAYS, yes, _] => Some(yes),
            [Formula::NEVER, _, no] => Some(no),
            [_, yes, no] if yes == no => Some(yes),
            [condition, Formula::ALWAYS, Formula::NEVER] => Some(condition),
            _ => self.selected.get(&parts).copied(),
        }
    }
}
