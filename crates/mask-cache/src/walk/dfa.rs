//! A lazy DFA over sets of configurations, so that a trie walk costs one table lookup for each node.
//!
//! Its sets stand over an unknown stack and, in a counted routine, an unknown count. What depends on that count is
//! described by a [`Condition`].

use std::ops::{Range, RangeInclusive};

use fxhash::{FxBuildHasher, FxHashMap};
use gbnf_frontend::id_type;
use hashbrown::HashTable;
use indexmap::IndexSet;
use pda_core::{Automaton, ByteSet, Config, CountSet, Runner, StateId, Symbol, all_counts, fx_hash};

use crate::TokenId;
use crate::summary::{BROKEN, Kinds, Rest, kind_of};

id_type! {
    /// A set of configurations.
    pub(super) SetId
}

id_type! {
    /// A set of values of the unknown count.
    pub(super) Condition
}

impl SetId {
    pub const DEAD: Self = Self(0);
    const UNKNOWN: Self = Self(u32::MAX);
}

impl Condition {
    pub const NEVER: Self = Self(0);
    pub const ALWAYS: Self = Self(1);
}

#[derive(Debug)]
pub(super) struct Dfa {
    runner: Runner,
    sets: Vec<Set>,
    index: HashTable<SetId>,
    configs: Vec<Config>,
    /// The last byte and the target of each run of bytes that a set treats alike.
    runs: Vec<(u8, SetId)>,
    conditions: IndexSet<CountSet, FxBuildHasher>,
    losses: FxHashMap<[Condition; 3], Condition>,
    scratch: [Vec<Config>; 2],
}

#[derive(Debug)]
pub(super) struct Set {
    /// When some configuration is alive.
    pub alive: Condition,
    /// When the routine that the walk began in can end.
    pub ends: Condition,
    /// The bytes that may lead somewhere, and the least and the greatest of them.
    pub live: ByteSet,
    pub live_span: RangeInclusive<u8>,
    loops: Option<Kinds>,
    is_counted: bool,
    kernel: Range<usize>,
    closed: Range<usize>,
    first_run: usize,
    run_of: [u8; 256],
}

impl Dfa {
    pub fn new(automaton: &Automaton) -> Self {
        let mut dfa = Self {
            runner: Runner::default(),
            sets: Vec::new(),
            index: HashTable::new(),
            configs: Vec::new(),
            runs: Vec::new(),
            conditions: [CountSet::default(), all_counts()].into_iter().collect(),
            losses: FxHashMap::default(),
            scratch: Default::default(),
        };
        dfa.intern(automaton, &[], true);
        dfa
    }

    /// A measure of the memory in use.
    pub fn size(&self) -> usize {
        self.sets.len() + (self.configs.len() + self.runner.stack_count()) / 16
    }

    #[inline]
    pub fn set(&self, id: SetId) -> &Set {
        &self.sets[id.index()]
    }

    pub fn counts(&self, condition: Condition) -> &CountSet {
        &self.conditions[condition.index()]
    }

    pub fn start(&mut self, automaton: &Automaton, state: StateId) -> SetId {
        let is_counted = automaton.state(state).counter.is_some();
        self.intern(automaton, &[Config::floating(state, is_counted)], is_counted)
    }

    #[inline]
    pub fn next(&mut self, automaton: &Automaton, from: SetId, byte: u8) -> SetId {
        let run = self.run(from, byte);
        if self.runs[run].1 == SetId::UNKNOWN {
            self.runs[run].1 = self.shift(automaton, from, Symbol::byte(byte));
        }
        self.runs[run].1
    }

    #[inline]
    fn run(&self, set: SetId, byte: u8) -> usize {
        let set = self.set(set);
        set.first_run + usize::from(set.run_of[usize::from(byte)])
    }

    #[cold]
    fn shift(&mut self, automaton: &Automaton, from: SetId, symbol: Symbol) -> SetId {
        let mut next = std::mem::take(&mut self.scratch[0]);
        let Set { ref closed, is_counted, .. } = self.sets[from.index()];
        self.runner.shift(automaton, &self.configs[closed.clone()], symbol, &mut next);
        let id = self.intern(automaton, &next, is_counted);
        self.scratch[0] = next;
        id
    }

    /// The ranges of ids that token terminals allow from a set, each with its condition.
    pub fn token_moves(&mut self, automaton: &Automaton, from: SetId) -> Vec<(Range<TokenId>, Condition)> {
        let mut cuts = Vec::new();
        Runner::for_each_terminal(automaton, &self.configs[self.set(from).closed.clone()], |edge| {
            cuts.extend(edge.first.as_token().into_iter().chain(edge.last.as_token().map(|last| last + 1)));
        });
        cuts.sort_unstable();
        cuts.dedup();
        let moves = cuts.windows(2).map(|cut| {
            let target = self.shift(automaton, from, Symbol::token(cut[0]));
            (cut[0]..cut[1], self.set(target).alive)
        });
        moves.filter(|(_, condition)| *condition != Condition::NEVER).collect()
    }

    /// When a token that is alive `before` a byte is no longer alive `after` it, yet could have returned `earlier`.
    #[inline]
    pub fn loss(&mut self, before: Condition, after: Condition, earlier: Condition) -> Condition {
        if (before, after) == (Condition::ALWAYS, Condition::NEVER) {
            return earlier;
        }
        *self.losses.entry([before, after, earlier]).or_insert_with(|| {
            let [before, after, earlier] =
                [before, after, earlier].map(|condition| &self.conditions[condition.index()]);
            Condition::new(self.conditions.insert_full(before.difference(after).intersection(earlier)).0)
        })
    }

    /// The kinds of character on all of which a set comes back to itself.
    #[inline]
    pub fn loops(&mut self, automaton: &Automaton, id: SetId) -> Kinds {
        self.set(id).loops.unwrap_or_else(|| {
            let loops = self.find_loops(automaton, id);
            *self.sets[id.index()].loops.insert(loops)
        })
    }

    #[cold]
    fn find_loops(&mut self, automaton: &Automaton, id: SetId) -> Kinds {
        let live = self.set(id).live;
        let mut loops = live.iter().fold(0, |kinds, byte| kinds | kind_of(byte)) & !BROKEN;
        let mut checked = None;
        for lead in 0..=u8::MAX {
            if loops == 0 {
                break;
            }
            let case = Some((self.run(id, lead), Rest::after_lead(lead)));
            if loops & kind_of(lead) != 0 && checked != case {
                let after = self.next(automaton, id, lead);
                if self.always_leads(automaton, after, Rest::after_lead(lead), id) {
                    checked = case
                } else {
                    loops &= !kind_of(lead)
                }
            }
        }
        loops
    }

    /// Whether every `rest` of a character leads from one set to another.
    fn always_leads(&mut self, automaton: &Automaton, from: SetId, rest: Rest, to: SetId) -> bool {
        let Some((bytes, rest)) = rest.next() else { return from == to };
        let mut byte = *bytes.start();
        loop {
            let (after, last) = (self.next(automaton, from, byte), self.runs[self.run(from, byte)].0);
            if !self.always_leads(automaton, after, rest, to) {
                return false;
            } else if last >= *bytes.end() {
                return true;
            }
            byte = last + 1;
        }
    }

    fn intern(&mut self, automaton: &Automaton, kernel: &[Config], is_counted: bool) -> SetId {
        let hash = fx_hash(kernel);
        if let Some(&known) = self.index.find(hash, |&id| self.configs[self.set(id).kernel.clone()] == *kernel) {
            return known;
        }
        let mut closed = std::mem::take(&mut self.scratch[1]);
        let can_end = self.runner.close(automaton, kernel, None, &mut closed);
        let (alive, ends) = match (is_counted, can_end) {
            (true, _) => {
                let counts = [
                    self.runner.viable_start_values(automaton, kernel),
                    Runner::ending_start_values(automaton, &closed),
                ];
                counts.map(|counts| Condition::new(self.conditions.insert_full(counts).0)).into()
            }
            (false, true) => (Condition::ALWAYS, Condition::ALWAYS),
            (false, false) => (Condition::ALWAYS, Condition::NEVER),
        };

        let (mut live, mut run_ends) = (ByteSet::default(), ByteSet::default());
        run_ends.insert(u8::MAX);
        Runner::for_each_terminal(automaton, &closed, |edge| {
            if let Some((first, last)) = edge.bytes().map(RangeInclusive::into_inner) {
                live.insert_range(first..=last);
                run_ends.insert(first.wrapping_sub(1));
                run_ends.insert(last);
            }
        });
        let (first_run, mut run_of, mut next_byte) = (self.runs.len(), [0; 256], 0);
        let (mut least, mut greatest) = (u8::MAX, 0);
        for (last, run) in run_ends.iter().zip(0..=u8::MAX) {
            run_of[next_byte..=usize::from(last)].fill(run);
            if live.contains(last) {
                (least, greatest) = (least.min(next_byte as u8), last);
            }
            self.runs.push((last, if live.contains(last) { SetId::UNKNOWN } else { SetId::DEAD }));
            next_byte = usize::from(last) + 1;
        }

        let kernel_span = self.store(kernel);
        let closed_span = if closed == kernel { kernel_span.clone() } else { self.store(&closed) };
        self.scratch[1] = closed;
        let id = SetId::new(self.sets.len());
        self.sets.push(Set {
            alive,
            ends,
            live,
            live_span: least..=greatest,
            loops: None,
            is_counted,
            kernel: kernel_span,
            closed: closed_span,
            first_run,
            run_of,
        });
        self.index.insert_unique(hash, id, |id| fx_hash(&self.configs[self.sets[id.index()].kernel.clone()]));
        id
    }

    fn store(&mut self, configs: &[Config]) -> Range<usize> {
        self.configs.extend_from_slice(configs);
        self.configs.len() - configs.len()..self.configs.len()
    }
}
