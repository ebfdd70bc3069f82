//! Describes, for people, what the reference machine would read next.

use std::collections::VecDeque;

use fxhash::FxHashSet;
use gbnf_frontend::{CharSet, RangeSet, RuleId};

use super::program::Element;
use super::{Machine, Stack};

/// What may come next, and where in the grammar that is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Expected {
    /// Fixed texts that may come next, sorted.
    pub literals: Vec<String>,
    /// The characters that classes allow next.
    pub chars: CharSet,
    /// The tokens that token terminals allow next.
    pub tokens: RangeSet<u32>,
    /// The rules that are open, innermost first. Of a chain of tail calls, only the ends are listed.
    pub rules: Vec<RuleId>,
}

impl Machine {
    /// What may come next. Inside a character, this describes the place before that character.
    pub fn expected(&self) -> Expected {
        let stacks: Vec<Stack> = self.readings.iter().flat_map(|reading| &reading.stacks).copied().collect();
        let mut expected = Expected { rules: self.open_rules(&stacks), ..Expected::default() };
        for stack in stacks {
            let ahead = &self.program.elements[stack.position..];
            let literal: String = ahead.iter().map_while(only_char).collect();
            match &ahead[0] {
                _ if !literal.is_empty() => expected.literals.push(literal),
                Element::Chars(set, _) => expected.chars = expected.chars.union(set),
                Element::Tokens(ids) => expected.tokens = expected.tokens.union(ids),
                _ => unreachable!("every kept stack has a terminal on top"),
            }
        }
        expected.literals.sort();
        expected.literals.dedup();
        expected
    }

    fn open_rules(&self, stacks: &[Stack]) -> Vec<RuleId> {
        let mut todo: VecDeque<_> = stacks.iter().map(|stack| stack.tail).collect();
        let (mut seen, mut open) = (FxHashSet::default(), Vec::new());
        while let Some(tail) = todo.pop_front() {
            if seen.insert(tail) {
                open.push(tail);
                todo.extend(self.tails[tail].returns.iter().map(|stack| stack.tail));
            }
        }
        // A tail is made after the tails of its first caller.
        open.sort_unstable_by(|a, b| b.cmp(a));
        let mut listed = FxHashSet::default();
        let rules = open.into_iter().filter_map(|tail| self.program.rules[self.tails[tail].expr.index()]);
        rules.filter(|&rule| listed.insert(rule)).collect()
    }
}

fn only_char(element: &Element) -> Option<char> {
    let Element::Chars(set, _) = element else { return None };
    let mut members = set.ranges().flatten();
    members.next().filter(|_| members.next().is_none())
}
