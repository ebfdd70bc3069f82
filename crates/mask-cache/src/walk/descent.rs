//! One walk down the trie.
//!
//! Since no state is a dead end, a token is allowed exactly when the walk reaches its node alive. The rejected tokens
//! are therefore whole subtrees, and one becomes pending once for each place above it where the routine could end.

use std::ops::Range;

use gbnf_frontend::RangeSet;
use pda_core::{Automaton, ByteSet, Edge, StateId};

use super::conditions::Condition;
use super::dfa::{Dfa, SetId};
use super::findings::Findings;
use super::{Item, MIN_SHARED_BYTES, MIN_WIDE_BYTES, Pending, Priced, Result, Walked};
use crate::compiled::Context;
use crate::summary::BROKEN;
use crate::trie::Trie;

/// What a descent uses, and keeps for the next.
#[derive(Debug)]
pub(super) struct Scratch {
    pub dfa: Dfa,
    findings: Findings,
    exits: Vec<Exit>,
}

impl Scratch {
    pub fn new(automaton: &Automaton) -> Self {
        Self { dfa: Dfa::new(automaton), findings: Findings::default(), exits: Vec::new() }
    }
}

/// A place on the current path where the routine could have ended.
#[derive(Clone, Copy, Debug)]
struct Exit {
    offset: usize,
    next_byte: u8,
    condition: Condition,
}

pub(super) struct Descent<'a> {
    context: &'a Context,
    automaton: &'a Automaton,
    trie: &'a Trie,
    dfa: &'a mut Dfa,
    findings: &'a mut Findings,
    exits: &'a mut Vec<Exit>,
    pub start: SetId,
    /// When a step can be at the start.
    domain: Condition,
    follow: ByteSet,
    visited: u64,
}

const ROOT: usize = 0;
/// A smaller subtree is as quick to walk, and a deeper one is a thin run of dashes or blanks.
const MIN_STRIDDEN_TOKENS: usize = 2;
const MAX_STRIDES: usize = 31;

impl<'a> Descent<'a> {
    /// A walk from `state`, over an unknown stack.
    pub fn new(context: &'a Context, scratch: &'a mut Scratch, state: StateId) -> Self {
        let (start, state) = (scratch.dfa.start(&context.automaton, state), context.automaton.state(state));
        let mut descent = Self::from_set(context, scratch, start);
        descent.follow = context.automaton.routine(state.routine).follow;
        // A limited text is still open once it has used up its tokens.
        if state.token_limit().is_none() {
            descent.domain = descent.dfa.set(start).alive;
        }
        descent
    }

    /// A walk from a set that has no routine to return to.
    pub fn from_set(context: &'a Context, Scratch { dfa, findings, exits }: &'a mut Scratch, start: SetId) -> Self {
        let (automaton, trie, follow) = (&context.automaton, context.vocabulary.trie(), ByteSet::default());
        Self { context, automaton, trie, dfa, findings, exits, start, domain: Condition::ALWAYS, follow, visited: 0 }
    }

    /// The root entry of a state that has a [fixed move](Automaton::fixed_move). It makes no set until the text ends.
    pub fn along_fixed_text(context: &'a Context, scratch: &'a mut Scratch, mut state: StateId) -> Result<Walked> {
        let (trie, mut node, mut depth) = (context.vocabulary.trie(), ROOT, 0);
        while let Some((byte, next)) = context.automaton.fixed_move(state) {
            scratch.findings.allow_ranks(Condition::ALWAYS, trie.nodes[node].own());
            let Some(child) = trie.child(node, byte) else {
                return Self::from_set(context, scratch, SetId::DEAD).finish(None);
            };
            (state, node, depth) = (next, child, depth + 1);
        }
        let mut descent = Self::new(context, scratch, state);
        descent.visit(node, depth, descent.start);
        descent.finish(None)
    }

    /// Fails if the walk has passed a limit. Its scratch space is then of no further use.
    pub fn check(&mut self) -> Result<()> {
        self.context.check(self.dfa.runner.fuel())
    }

    /// The result: what was found, on top of a base result from which some ranks are taken out.
    pub fn finish(mut self, base: Option<(&Walked, &RangeSet<u32>)>) -> Result<Walked> {
        self.check()?;
        if let Some((base, replaced)) = base {
            let (tokens, pending) = &base.outcomes[0];
            self.findings.allow_tokens(Condition::ALWAYS, tokens, replaced);
            self.findings.doubt(base.doubts.difference(replaced).ranges());
            let is_kept = |item: &&Item| !replaced.contains(self.trie.nodes[item.node()].subtree().start);
            pending.items.iter().filter(is_kept).for_each(|&item| self.findings.defer(Condition::ALWAYS, item));
        }
        Ok(self.findings.finish(self.context, &self.dfa.conditions, self.domain, self.visited))
    }

    /// The result of a walk from a matcher's own set.
    pub fn finish_priced(mut self) -> Result<Priced> {
        self.check()?;
        Ok(self.findings.finish_priced(self.context, &self.dfa.conditions))
    }

    pub fn has_findings(&self) -> bool {
        !self.findings.is_empty()
    }

    /// Walks every token that does not begin with one of `covered`, and the token terminals.
    pub fn whole_vocabulary(&mut self, covered: &ByteSet) {
        let live = self.dfa.set(self.start).live;
        for (child, byte) in self.trie.children_among(ROOT, live & !*covered) {
            self.enter(child, byte, 0, self.start, Condition::NEVER);
        }
        self.token_terminals();
    }

    /// Takes the tokens that token terminals allow.
    pub fn token_terminals(&mut self) {
        if self.automaton.reads_tokens() {
            for (ids, condition) in self.dfa.token_moves(self.automaton, self.start) {
                self.findings.allow_ids(condition, ids);
            }
        }
    }

    /// Takes the root entry of a callee's start state, and goes on after its `call` with what it leaves pending.
    pub fn take_call(&mut self, callee: &Walked, state: StateId, call: &Edge) {
        let ((tokens, pending), back) = (callee.at_count_zero(), self.dfa.after_call(self.automaton, state, call));
        self.findings.allow_tokens(self.dfa.set(back).alive, tokens, &RangeSet::default());
        self.findings.doubt(callee.doubts.ranges());
        // What a callee leaves pending depends on its other callers, so this work is not the state's own.
        let visited = self.visited;
        self.resume(pending, back, self.dfa.set(back).ends);
        self.visited = visited;
    }

    /// Walks `pending` from `set`. `ends` says when the routine may end before the first byte.
    pub fn resume(&mut self, pending: &Pending, set: SetId, ends: Condition) {
        let mut wanted = self.dfa.set(set).live;
        if ends != Condition::NEVER {
            wanted |= self.follow;
        }
        for byte in (pending.first & wanted).iter() {
            for item in pending.starting_with(byte) {
                if item.offset() + 1 == item.depth() {
                    self.enter(item.node(), byte, item.offset(), set, ends);
                } else {
                    self.resume_above(item, set, ends);
                }
                self.visited += 1;
            }
        }
    }

    /// Reads the bytes that lead down to the root of an item's subtree, and then the subtree.
    fn resume_above(&mut self, item: Item, mut set: SetId, mut ends: Condition) {
        let path = item.path(&self.context.vocabulary).expect("items are checked on load");
        for (offset, &byte) in (item.offset()..).zip(path) {
            self.note_exit(offset, byte, ends);
            set = self.step(set, byte, item.node(), item.depth());
            if set == SetId::DEAD {
                return self.exits.clear();
            }
            ends = self.dfa.set(set).ends;
        }
        self.visit(item.node(), item.depth(), set);
        self.exits.clear();
    }

    /// Walks only the subtrees that the start state and `twin` treat differently, and returns their ranks.
    pub fn beside(&mut self, twin: StateId) -> RangeSet<u32> {
        let (twin, mut replaced) = (self.dfa.start(self.automaton, twin), Vec::new());
        self.compare_children(ROOT, 0, [self.start, twin], Condition::NEVER, &mut replaced);
        // Equal differences must make equal results, however long they took to find.
        self.visited = 0;
        replaced.into_iter().collect()
    }

    /// So far down, both sets are alive and have had the same exits.
    fn compare_children(
        &mut self,
        node: usize,
        depth: usize,
        sets: [SetId; 2],
        ends: Condition,
        replaced: &mut Vec<Range<u32>>,
    ) {
        let (trie, automaton) = (self.trie, self.automaton);
        let differing = self.dfa.differences(automaton, sets);
        for (child, byte) in trie.children_among(node, differing) {
            let next = sets.map(|set| self.dfa.next(automaton, set, byte));
            let [next_ends, twin_ends] = next.map(|set| self.dfa.set(set).ends);
            let below = trie.nodes[child].below;
            if next.contains(&SetId::DEAD)
                || next_ends != twin_ends
                || next.iter().any(|&set| self.dfa.set(set).is_doubtful)
            {
                replaced.push(trie.nodes[child].subtree());
                self.enter(child, byte, depth, sets[0], ends);
            } else if below != 0 && next.iter().any(|&set| below & !self.dfa.loops(automaton, set) != 0) {
                let exit_count = self.exits.len();
                self.note_exit(depth, byte, ends);
                self.compare_children(child, depth + 1, next, next_ends, replaced);
                self.exits.truncate(exit_count);
            }
        }
    }

    /// Reads the `byte` that leads to `child`, from `set` at `depth`, and then the child's subtree.
    #[inline(always)]
    fn enter(&mut self, child: usize, byte: u8, depth: usize, set: SetId, ends: Condition) {
        let exit_count = self.exits.len();
        self.note_exit(depth, byte, ends);
        let next = self.step(set, byte, child, depth + 1);
        if next != SetId::DEAD {
            self.visit(child, depth + 1, next);
        }
        self.exits.truncate(exit_count);
    }

    /// Takes the tokens at and below `node`, which the walk has reached in `set`.
    #[inline(always)]
    fn visit(&mut self, node: usize, depth: usize, set: SetId) {
        let (here, alive) = (&self.trie.nodes[node], self.dfa.set(set).alive);
        if here.below == 0 || self.loops_below(node, set) {
            self.findings.allow_ranks(alive, here.subtree());
        } else if !(here.subtree().len() >= MIN_STRIDDEN_TOKENS
            && self.exits.is_empty()
            && self.try_striding(node, set))
        {
            self.findings.allow_ranks(alive, here.own());
            self.visit_children(node, depth, set);
        }
    }

    /// Whether `set` comes back to itself on every character below `node`.
    #[inline(always)]
    fn loops_below(&mut self, node: usize, set: SetId) -> bool {
        // Finding a set's loops makes all its successors. For a narrow set, a step that is due anyway mostly shows none.
        if self.dfa.set(set).live_count < MIN_WIDE_BYTES as u16
            && let Some((_, byte @ ..0x80)) = self.trie.children(node).next()
            && self.dfa.next(self.automaton, set, byte) != set
        {
            return false;
        }
        self.trie.nodes[node].below & !self.dfa.loops(self.automaton, set) == 0
    }

    /// Takes a whole subtree if all its characters act alike, as in a counted repeat, so that only length matters.
    fn try_striding(&mut self, node: usize, mut set: SetId) -> bool {
        let (trie, here) = (self.trie, &self.trie.nodes[node]);
        let (chars, most_chars) = trie.chars[node];
        if here.below & BROKEN != 0
            || usize::from(self.dfa.set(set).live_count) < MIN_SHARED_BYTES
            || !self.dfa.set(set).live.contains(b'a')
            || usize::from(most_chars - chars) > MAX_STRIDES
        {
            return false;
        }
        let conditions = &mut [self.dfa.set(set).alive; MAX_STRIDES + 1][..=usize::from(most_chars - chars)];
        for condition in &mut conditions[1..] {
            let (next, kinds) = self.dfa.stride(self.automaton, set, &self.follow);
            if here.below & !kinds != 0 {
                return false;
            }
            (set, *condition) = (next, self.dfa.set(next).alive);
        }
        // A priced walk only narrows the ordinary mask, so it may take tokens that are too long along with the rest.
        let is_free = |condition: Condition| condition == Condition::NEVER && self.dfa.planner.is_some();
        if conditions.iter().all(|&condition| condition == conditions[0] || is_free(condition)) {
            self.findings.allow_ranks(conditions[0], here.subtree());
            return true;
        }
        let ranks = here.subtree();
        for (&token, length) in trie.tokens_of(&ranks).iter().zip(&trie.token_chars[ranks.start as usize..]) {
            self.findings.allow_text(conditions[usize::from(length - chars)], token);
        }
        true
    }

    fn visit_children(&mut self, node: usize, depth: usize, set: SetId) {
        let (trie, here) = (self.trie, self.dfa.set(set));
        let (ends, live, live_count) = (here.ends, here.live, usize::from(here.live_count));
        let child_count = trie.nodes[node].children().len();
        self.visited += child_count as u64;
        if ends != Condition::NEVER || !self.exits.is_empty() {
            for (child, byte) in trie.children(node) {
                self.enter(child, byte, depth, set, ends);
            }
        } else if child_count > 8 * live_count {
            // No child can become pending, so only those that may live need a look.
            for (child, byte) in trie.children_among(node, live) {
                self.enter(child, byte, depth, set, Condition::NEVER);
            }
        } else {
            for (child, byte) in trie.children(node) {
                if live.contains(byte) {
                    self.enter(child, byte, depth, set, Condition::NEVER);
                }
            }
        }
    }

    #[inline(always)]
    fn note_exit(&mut self, offset: usize, next_byte: u8, condition: Condition) {
        if condition != Condition::NEVER && self.follow.contains(next_byte) {
            self.exits.push(Exit { offset, next_byte, condition });
        }
    }

    /// Reads a byte that all tokens of the subtree at `node` have next. Where that rejects them, they become pending.
    #[inline(always)]
    fn step(&mut self, set: SetId, byte: u8, node: usize, depth: usize) -> SetId {
        let next = self.dfa.next(self.automaton, set, byte);
        if !self.exits.is_empty() && self.dfa.set(set).alive != self.dfa.set(next).alive {
            self.defer(set, next, node, depth);
        }
        if self.dfa.set(next).is_doubtful {
            self.findings.doubt(&[self.trie.nodes[node].subtree()]);
        }
        next
    }

    fn defer(&mut self, before: SetId, after: SetId, node: usize, depth: usize) {
        let (before, after) = (self.dfa.set(before).alive, self.dfa.set(after).alive);
        for exit in self.exits.iter() {
            self.findings.defer(
                self.dfa.conditions.loss(before, after, exit.condition),
                Item::new(exit.next_byte, node, depth, exit.offset),
            );
        }
    }
}
