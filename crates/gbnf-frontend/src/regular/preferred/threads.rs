//! The subset construction with an order: a state is the list of all threads, the preferred one first.
//!
//! A thread notes whether its groups began at the mark, and a marked text is accepted if the winning thread agrees with
//! its marks. Invariant: of two threads with the same future, only the preferred one is kept.

use fxhash::FxHashSet;
use regex_syntax::hir::{Dot, Hir, Repetition};
use smallvec::SmallVec;

use super::{Alphabet, BEGIN, END, Pattern};
use crate::limits;
use crate::regular::subsets::nfa::{ACCEPT, Action, Debts, MARK, Nfa, Node, Order};
use crate::regular::{Automaton, Budget, Moves, TooLarge};

/// The group that stands for the match itself. It is never closed.
const MATCH: u32 = 0;

/// See [`Pattern::whole_matches`].
pub(super) fn whole_matches(
    pattern: &Pattern,
    alphabet: &Alphabet,
    budget: &mut Budget,
) -> Result<Automaton, TooLarge> {
    let (nfa, start) = anchored(pattern, alphabet, budget)?;
    explore(&nfa, vec![Thread::at(start)], budget, |run, threads, moves| {
        nfa.report(run, threads, moves, |next| next.threads.iter().any(|thread| !thread.is_past));
        threads.iter().find(|thread| nfa.wins_at_the_end(thread)).is_some_and(|winner| !winner.is_past)
    })
}

/// See [`Pattern::matches`].
pub(super) fn matches(pattern: &Pattern, alphabet: &Alphabet, budget: &mut Budget) -> Result<Automaton, TooLarge> {
    let (nfa, start) = anchored(pattern, alphabet, budget)?;
    explore(&nfa, Vec::new(), budget, |run, threads, moves| match run.marks {
        0 => {
            nfa.report(run, threads, moves, |_| true);
            moves.on_mark(BEGIN, Some(Run { threads: vec![Thread::at(start)], marks: 1, ..run.clone() }));
            false
        }
        1 => {
            nfa.report(run, threads, moves, |next| !next.threads.is_empty());
            moves.on_mark(END, Some(run.marked()));
            false
        }
        _ if threads.first().is_some_and(Thread::is_certain) => Run::settle(threads[0].agrees(), moves),
        _ => {
            nfa.report(run, threads, moves, |next| next.threads.iter().any(Thread::agrees));
            threads.iter().find(|thread| nfa.wins_at_the_end(thread)).is_some_and(Thread::agrees)
        }
    })
}

/// The automaton of a match that notes where it ends, and its start.
fn anchored<'a>(pattern: &'a Pattern, alphabet: &'a Alphabet, budget: &mut Budget) -> Result<(Nfa<'a>, u32), TooLarge> {
    let mut nfa = Nfa::new(&pattern.tree.groups, alphabet, Some(Order::Python));
    let end = nfa.act(Action::Open(MATCH), ACCEPT);
    let start = nfa.compile(&pattern.tree.hir, end, budget)?;
    Ok((nfa, start))
}

/// See [`Pattern::search`].
pub(super) fn search(pattern: &Pattern, budget: &mut Budget) -> Result<Automaton, TooLarge> {
    let skipped = Hir::repetition(Repetition { min: 0, max: None, greedy: false, sub: Hir::dot(Dot::AnyChar).into() });
    let alphabet = Alphabet::default();
    let mut nfa = Nfa::new(&pattern.tree.groups, &alphabet, Some(Order::Ecma));
    let start = nfa.compile(&pattern.tree.hir, ACCEPT, budget)?;
    let start = nfa.act(Action::Open(MATCH), start);
    let start = nfa.compile(&skipped, start, budget)?;
    explore(&nfa, vec![Thread::at(start)], budget, |run, threads, moves| {
        let winner = threads.iter().find(|thread| thread.is_certain());
        let may_agree = |thread: &Thread| thread.notes.iter().any(|note| note.is_at_mark);
        match winner {
            Some(winner) if run.marks > 0 => return Run::settle(winner.agrees(), moves),
            Some(_) => {}
            None => nfa.report(run, threads, moves, |next| next.marks == 0 || next.threads.iter().any(may_agree)),
        }
        moves.on_mark(BEGIN, (run.marks == 0).then(|| run.marked()));
        run.marks == 0 && winner.is_none()
    })
}

/// Gives `expand` each run with the threads that it reaches without reading.
fn explore(
    nfa: &Nfa,
    threads: Vec<Thread>,
    budget: &mut Budget,
    mut expand: impl FnMut(&Run, &[Thread], &mut Moves<Run>) -> bool,
) -> Result<Automaton, TooLarge> {
    let start = Run { contexts: vec![Some(0); nfa.assertions.len()], threads, ..Run::default() };
    let runs = Automaton::explore(start, budget, |run, moves| {
        let threads = nfa.close_in_order(run, moves);
        !moves.is_over() && expand(run, &threads, moves)
    })?;
    runs.minimized(budget)
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Run {
    /// The state of each assertion, with no mark read.
    contexts: Vec<Option<u32>>,
    threads: Vec<Thread>,
    /// How many marks were read.
    marks: u8,
    /// Whether the last thing read was the mark that notes are about.
    is_at_mark: bool,
}

impl Run {
    fn marked(&self) -> Self {
        Self { marks: self.marks + 1, is_at_mark: true, ..self.clone() }
    }

    /// Makes a run accept whatever follows if its winner `agrees`, and else nothing.
    fn settle(agrees: bool, moves: &mut Moves<Self>) -> bool {
        let notes = [Note { group: MATCH, is_at_mark: true, ..Note::default() }].into_iter().collect();
        let won = Self { threads: vec![Thread { notes, ..Thread::at(ACCEPT) }], marks: u8::MAX, ..Self::default() };
        moves.on_each([], |_| agrees.then(|| won.clone()));
        agrees
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Thread {
    node: u32,
    debts: Debts,
    /// Whether it has passed a `$`, so that it reads no more.
    is_last: bool,
    /// Whether it matched before the last character.
    is_past: bool,
    /// The groups that are open or hold text, in rising order.
    notes: SmallVec<Note, 2>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Note {
    group: u32,
    is_at_mark: bool,
    is_empty: bool,
}

impl Thread {
    fn at(node: u32) -> Self {
        Self { node, ..Self::default() }
    }

    /// The steps that it costs to copy it.
    fn weight(&self) -> usize {
        2 + self.debts.len() + self.notes.len() / 2
    }

    /// Whether it has matched, whatever follows.
    fn is_certain(&self) -> bool {
        self.node == ACCEPT && self.debts.is_empty()
    }

    /// Whether the mark is at its first capture, or if it has none, at the match.
    fn agrees(&self) -> bool {
        self.notes.get(1).or(self.notes.first()).is_some_and(|note| note.is_at_mark)
    }

    /// Does `action`, which leads to `next`. Returns `None` if the thread fails.
    fn act(mut self, action: Action, next: u32, empty_rounds: &mut u32, is_at_mark: bool) -> Option<Self> {
        self.node = next;
        match action {
            Action::BeginRound => *empty_rounds += 1,
            Action::EndRound { exit } if *empty_rounds > 0 => (self.node, *empty_rounds) = (exit?, *empty_rounds - 1),
            Action::EndRound { .. } => {}
            Action::Open(group) => {
                let position = self.notes.partition_point(|note| note.group < group);
                self.notes.insert(position, Note { group, is_at_mark, is_empty: true });
            }
            Action::Close(group) => self.notes.retain(|note| note.group != group || !note.is_empty),
            Action::Forget { first, last } => self.notes.retain(|note| !(first..=last).contains(&note.group)),
            Action::EndOfBuffer => self.is_last = true,
        }
        Some(self)
    }
}

impl Nfa<'_> {
    /// The threads that read or have matched, down to the first certain match.
    fn close_in_order(&self, run: &Run, moves: &mut Moves<Run>) -> Vec<Thread> {
        // With each thread goes the number of open rounds, from the innermost, that have read nothing.
        let mut todo: Vec<_> = run.threads.iter().rev().map(|thread| (thread.clone(), 0)).collect();
        let (mut seen, mut threads) = (FxHashSet::default(), Vec::new());
        while let Some((mut thread, mut empty_rounds)) = todo.pop().filter(|_| !moves.is_over()) {
            let node = &self.nodes[thread.node as usize];
            let rounds = if matches!(node, Node::Accept | Node::Read { .. }) { 0 } else { empty_rounds };
            moves.charge(thread.weight());
            if !seen.insert((thread.node, thread.debts.clone(), thread.is_last, rounds)) {
                continue;
            }
            match *node {
                Node::Accept | Node::Read { .. } => {
                    todo.truncate(if thread.is_certain() { 0 } else { todo.len() });
                    threads.push(thread);
                }
                Node::Fork(ref nodes) => {
                    moves.charge(nodes.len() * thread.weight() / 2);
                    let branches = nodes.iter().rev().filter(|_| !moves.is_over());
                    todo.extend(branches.map(|&node| (Thread { node, ..thread.clone() }, empty_rounds)));
                }
                Node::Assert { assertion, next } => {
                    if self.owe(assertion, run.contexts[assertion as usize], MARK, &mut thread.debts) {
                        todo.push((Thread { node: next, ..thread }, empty_rounds));
                    }
                }
                Node::Act { action, next } => {
                    let thread = thread.act(action, next, &mut empty_rounds, run.is_at_mark);
                    todo.extend(thread.map(|thread| (thread, empty_rounds)));
                }
            }
        }
        threads
    }

    fn wins_at_the_end(&self, thread: &Thread) -> bool {
        thread.node == ACCEPT && self.holds_at_the_end(&thread.debts)
    }

    /// Reports where each character leads from `run`, whose closure is `threads`, if that run `is_kept`.
    fn report(&self, run: &Run, threads: &[Thread], moves: &mut Moves<Run>, is_kept: impl Fn(&Run) -> bool) {
        let read = |thread: &Thread| {
            if let Node::Read { set, .. } = self.nodes[thread.node as usize] { Some(set) } else { None }
        };
        let mut sets: Vec<_> = threads.iter().filter_map(read).collect();
        let contexts = (0..).zip(&run.contexts).filter_map(|(assertion, &state)| Some((assertion, state?)));
        let mut watched: Vec<_> = contexts.chain(threads.iter().flat_map(|thread| thread.debts.clone())).collect();
        sets.sort_unstable();
        sets.dedup();
        watched.sort_unstable();
        watched.dedup();
        let marked = |assertion: u32| &self.assertions[assertion as usize].marked;
        let cuts = (sets.iter().flat_map(|&set| self.sets[set].ranges()).flat_map(|codes| [codes.start, codes.end]))
            .chain(watched.iter().flat_map(|&(assertion, state)| marked(assertion).cuts(Some(state))));

        // A Unicode class has hundreds of ranges, and all of them lead to one place.
        const RECENT_OUTCOMES: usize = 8;
        let mut outcomes: Vec<(Vec<Option<u32>>, Option<Run>)> = Vec::new();
        let mut signature = Vec::new();
        let weight = |threads: &[Thread]| run.contexts.len() + threads.iter().map(Thread::weight).sum::<usize>();
        moves.on_each(cuts, |code| {
            signature.clear();
            signature.extend(sets.iter().map(|&set| self.sets[set].contains(code).then_some(0)));
            signature.extend(watched.iter().map(|&(assertion, state)| marked(assertion).step(state, code)));
            limits::spend(2 * signature.len()).ok()?;
            let known = outcomes.iter().rev().take(RECENT_OUTCOMES).position(|outcome| outcome.0 == signature);
            if known.is_none() {
                limits::spend(weight(threads)).ok()?;
                outcomes.drain(..outcomes.len().saturating_sub(RECENT_OUTCOMES));
                outcomes.push((signature.clone(), Some(self.after(run, threads, code)).filter(&is_kept)));
            }
            let next = outcomes[outcomes.len() - 1 - known.unwrap_or(0)].1.as_ref()?;
            limits::spend(4 * weight(&next.threads)).ok()?;
            Some(next.clone())
        });
    }

    fn after(&self, run: &Run, threads: &[Thread], code: u32) -> Run {
        let advance = |thread: &Thread| {
            let node = match self.nodes[thread.node as usize] {
                _ if thread.is_last => return None,
                Node::Read { set, next } => self.sets[set].contains(code).then_some(next)?,
                _ => ACCEPT,
            };
            let mut debts = Debts::new();
            let is_alive = thread.debts.iter().all(|&(which, state)| self.owe(which, Some(state), code, &mut debts));
            let notes = thread.notes.iter().map(|&note| Note { is_empty: false, ..note }).collect();
            is_alive.then_some(Thread { node, debts, is_last: false, is_past: thread.node == ACCEPT, notes })
        };
        let contexts = self.assertions.iter().zip(&run.contexts);
        Run {
            contexts: contexts.map(|(assertion, &state)| assertion.marked.step(state?, code)).collect(),
            threads: threads.iter().filter_map(advance).collect(),
            marks: run.marks,
            is_at_mark: false,
        }
    }
}
