//! A lazy DFA over sets of configurations, so that a trie walk costs one table lookup for each node.
//!
//! Its sets stand over an unknown stack, and an unknown count or tally; or, under a token budget, they are a matcher's
//! own and the unknown is how many tokens are left. What depends on the unknown is described by a [`Condition`].

use std::ops::{Range, RangeInclusive};

use fxhash::FxHashMap;
use gbnf_frontend::id_type;
use hashbrown::HashTable;
use pda_core::{Automaton, ByteSet, Config, Edge, Runner, StateId, Symbol, fx_hash};

use super::conditions::{Condition, Conditions, Test};
use crate::TokenId;
use crate::budget::Planner;
use crate::summary::{Kinds, Rest, UNFINISHED, kinds_within};

/// Room for a small grammar.
const USUAL_SETS: usize = 448;
const STEPS_PER_SET: usize = 80;

id_type! {
    /// A set of configurations.
    pub(super) SetId
}

impl SetId {
    pub const DEAD: Self = Self(0);
    const UNKNOWN: Self = Self(u32::MAX);
}

/// What the conditions of a set are about.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Unknown {
    Nothing,
    Count,
    Tally,
    TokensLeft,
}

#[derive(Debug)]
pub(super) struct Dfa {
    pub runner: Runner,
    /// Present while the sets are a matcher's own.
    pub planner: Option<Planner>,
    sets: Vec<Set>,
    index: HashTable<SetId>,
    configs: Vec<Config>,
    /// The last byte and the target of each run of bytes that a set treats alike.
    runs: Vec<(u8, SetId)>,
    pub conditions: Conditions,
    differences: FxHashMap<[SetId; 2], ByteSet>,
    scratch: [Vec<Config>; 2],
}

#[derive(Debug)]
pub(super) struct Set {
    /// When some configuration is alive.
    pub alive: Condition,
    /// When the routine that the walk began in can end.
    pub ends: Condition,
    /// The bytes that may lead somewhere, and how many they are.
    pub live: ByteSet,
    pub live_count: u16,
    /// Whether it matters, from here on, that the walk takes a key which it has begun to be new.
    pub is_doubtful: bool,
    loops: Option<Kinds>,
    stride: Option<(SetId, Kinds)>,
    unknown: Unknown,
    /// Closed under returns, and without the configurations that can only return to another.
    configs: Range<usize>,
    first_run: usize,
    run_of: [u8; 256],
}

impl Dfa {
    pub fn new(automaton: &Automaton) -> Self {
        let mut dfa = Self {
            runner: Runner::default(),
            planner: None,
            sets: Vec::with_capacity(USUAL_SETS),
            index: HashTable::with_capacity(USUAL_SETS),
            configs: Vec::with_capacity(2 * USUAL_SETS),
            runs: Vec::with_capacity(8 * USUAL_SETS),
            conditions: Conditions::default(),
            differences: FxHashMap::default(),
            scratch: Default::default(),
        };
        dfa.intern(automaton, &[], Unknown::Count, false);
        dfa
    }

    /// Forgets every set. It keeps the memory, since touching new pages costs more than the sets that fill them.
    pub fn clear(&mut self, automaton: &Automaton) {
        self.runner = Runner::default();
        self.sets.clear();
        self.index.clear();
        self.configs.clear();
        self.runs.clear();
        self.differences.clear();
        self.conditions = Conditions::default();
        self.intern(automaton, &[], Unknown::Count, false);
    }

    /// A measure of the memory in use.
    pub fn size(&self) -> usize {
        self.sets.len() + (self.conditions.len() + self.configs.len() + self.runner.stack_count()) / 16
    }

    #[inline]
    pub fn set(&self, id: SetId) -> &Set {
        &self.sets[id.index()]
    }

    /// The set of `state` alone, over an unknown stack.
    pub fn start(&mut self, automaton: &Automaton, state: StateId) -> SetId {
        self.intern(automaton, &[Config::floating(automaton, state)], unknown_at(automaton, state), false)
    }

    /// The set to which the call that `edge` makes from [`start`](Self::start) returns.
    pub fn after_call(&mut self, automaton: &Automaton, state: StateId, edge: &Edge) -> SetId {
        let back = self.runner.after_call(automaton, Config::floating(automaton, state), edge);
        self.intern(automaton, back.as_slice(), unknown_at(automaton, state), false)
    }

    /// The set of a matcher's own `configs`. Its runner and its planner must be in place.
    pub fn start_at(&mut self, automaton: &Automaton, configs: &[Config]) -> SetId {
        self.intern(automaton, configs, Unknown::TokensLeft, false)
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
        if self.runner.fuel().has_run_out() {
            return SetId::DEAD;
        }
        let mut next = std::mem::take(&mut self.scratch[0]);
        let Set { ref configs, unknown, .. } = self.sets[from.index()];
        self.runner.follow_keys(false);
        let begins_key = self.runner.shift(automaton, &self.configs[configs.clone()], symbol, &mut next);
        let is_doubtful = match unknown {
            Unknown::TokensLeft => begins_key && !next.is_empty(),
            _ => automaton.has_keys() && Runner::may_repeat(automaton, &next),
        };
        let id = self.intern(automaton, &next, unknown, is_doubtful);
        self.scratch[0] = next;
        id
    }

    /// The ranges of ids that token terminals allow from a set, each with its condition.
    pub fn token_moves(&mut self, automaton: &Automaton, from: SetId) -> Vec<(Range<TokenId>, Condition)> {
        let mut cuts = Vec::new();
        self.runner.for_each_terminal(automaton, &self.configs[self.sets[from.index()].configs.clone()], |edge| {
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

    /// The kinds of character on all of which a set comes back to itself.
    #[inline]
    pub fn loops(&mut self, automaton: &Automaton, id: SetId) -> Kinds {
        self.set(id).loops.unwrap_or_else(|| {
            let leads = self.leads_to(automaton, id, id);
            let loops = self.kinds_within(automaton, &leads);
            *self.sets[id.index()].loops.insert(loops)
        })
    }

    /// The set after any small letter, and the kinds of character that all lead to it with no exit before them.
    #[inline]
    pub fn stride(&mut self, automaton: &Automaton, id: SetId, follow: &ByteSet) -> (SetId, Kinds) {
        self.set(id).stride.unwrap_or_else(|| {
            let stride = self.find_stride(automaton, id, follow);
            *self.sets[id.index()].stride.insert(stride)
        })
    }

    fn find_stride(&mut self, automaton: &Automaton, id: SetId, follow: &ByteSet) -> (SetId, Kinds) {
        let next = self.next(automaton, id, b'a');
        let leads = if next == SetId::DEAD { !self.set(id).live } else { self.leads_to(automaton, id, next) };
        (
            next,
            self.kinds_within(automaton, &if self.set(id).ends == Condition::NEVER { leads } else { leads & !*follow }),
        )
    }

    /// The kinds that a subtree may have, to be taken unseen by a set that treats these `leads` alike.
    fn kinds_within(&self, automaton: &Automaton, leads: &ByteSet) -> Kinds {
        // The rest of a character takes tokens of its own.
        let counts_tokens = self.planner.is_some() || automaton.counts_tokens();
        kinds_within(leads) & if counts_tokens { !UNFINISHED } else { Kinds::MAX }
    }

    /// The first bytes of characters, where every character that begins so leads from one set to the other.
    #[inline(never)]
    fn leads_to(&mut self, automaton: &Automaton, from: SetId, to: SetId) -> ByteSet {
        let (mut leads, mut next_byte) = (ByteSet::default(), 0);
        while let Ok(first) = u8::try_from(next_byte) {
            let mut last = self.runs[self.run(from, first)].0;
            if self.set(from).live.contains(first) {
                // Within one run, and one shape of UTF-8 sequence, all bytes are alike.
                last = last.min(Rest::last_lead_like(first));
                let after = self.next(automaton, from, first);
                if self.always_leads(automaton, after, Rest::after_lead(first), to) {
                    leads.insert_range(first..=last);
                }
            }
            next_byte = usize::from(last) + 1;
        }
        leads
    }

    /// The bytes after which two sets may behave differently.
    pub fn differences(&mut self, automaton: &Automaton, sets: [SetId; 2]) -> ByteSet {
        self.differences_at(automaton, sets, 0)
    }

    fn differences_at(&mut self, automaton: &Automaton, sets: [SetId; 2], depth: usize) -> ByteSet {
        if let Some(&known) = self.differences.get(&sets) {
            return known;
        }
        let (mut differing, mut next_byte) = (ByteSet::default(), 0);
        while let Ok(first) = u8::try_from(next_byte) {
            let last = self.runs[self.run(sets[0], first)].0.min(self.runs[self.run(sets[1], first)].0);
            let next = sets.map(|set| self.next(automaton, set, first));
            // Two classes can reach the same set through different states inside a character.
            let is_inside_char =
                |set: &SetId| self.set(*set).live.iter().next().is_some_and(|byte| byte & 0xC0 == 0x80);
            if next[0] != next[1]
                && !(depth < 3
                    && next.iter().all(|&set| !self.set(set).is_doubtful)
                    && next.iter().all(is_inside_char)
                    && self.differences_at(automaton, next, depth + 1).is_empty())
            {
                differing.insert_range(first..=last);
            }
            next_byte = usize::from(last) + 1;
        }
        *self.differences.entry(sets).or_insert(differing)
    }

    /// Whether every `rest` of a character leads from one set to another.
    fn always_leads(&mut self, automaton: &Automaton, from: SetId, rest: Rest, to: SetId) -> bool {
        if self.set(from).is_doubtful {
            return false;
        }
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

    fn intern(&mut self, automaton: &Automaton, kernel: &[Config], unknown: Unknown, is_doubtful: bool) -> SetId {
        let mut configs = std::mem::take(&mut self.scratch[1]);
        let can_end = self.runner.close(automaton, kernel, None, &mut configs);
        configs.retain(|config| {
            !automaton.moves(config.state).edges().is_empty() || self.runner.can_be_empty(config.stack)
        });
        let hash = fx_hash(&configs[..]);
        let is_same = |set: &Set| self.configs[set.configs.clone()] == configs && set.is_doubtful == is_doubtful;
        let known = self.index.find(hash, |&id| is_same(self.set(id))).copied();
        let id = known.unwrap_or_else(|| {
            let id = self.add_set(automaton, &configs, unknown, can_end);
            self.sets[id.index()].is_doubtful = is_doubtful;
            *self
                .index
                .insert_unique(hash, id, |id| fx_hash(&self.configs[self.sets[id.index()].configs.clone()]))
                .get()
        });
        self.scratch[1] = configs;
        id
    }

    fn add_set(&mut self, automaton: &Automaton, configs: &[Config], unknown: Unknown, can_end: bool) -> SetId {
        let Self { runner, conditions, planner, .. } = self;
        runner.fuel().spend(STEPS_PER_SET + 4 * configs.len());
        let may_pause = |config: &Config| Runner::may_pause(automaton, config);
        let pausing = automaton.counts_tokens().then(|| Vec::from_iter(configs.iter().copied().filter(may_pause)));
        let pausing = pausing.as_deref().unwrap_or(configs);
        let when = |holds| if holds { Condition::ALWAYS } else { Condition::NEVER };
        let [alive, ends] = match unknown {
            Unknown::Nothing => [when(!pausing.is_empty()), when(can_end)],
            Unknown::Count => {
                [runner.viable_start_values(automaton, pausing), Runner::ending_start_values(automaton, configs)]
                    .map(|counts| conditions.intern(Test::Counts(counts)))
            }
            Unknown::Tally => [runner.guards_for_life(automaton, pausing), runner.guards_for_end(automaton, configs)]
                .map(|guards| conditions.intern(Test::Guards(guards))),
            Unknown::TokensLeft => {
                let planner = planner.as_mut().expect("a matcher's own sets come with its planner");
                let plan = planner.plan(automaton, runner, pausing);
                [conditions.intern(Test::Tokens(planner.length(plan))), Condition::NEVER]
            }
        };

        let (mut live, mut run_ends) = (ByteSet::default(), ByteSet::default());
        run_ends.insert(u8::MAX);
        self.runner.for_each_terminal(automaton, configs, |edge| {
            if let Some((first, last)) = edge.bytes().map(RangeInclusive::into_inner) {
                live.insert_range(first..=last);
                run_ends.insert(first.wrapping_sub(1));
                run_ends.insert(last);
            }
        });
        let (first_run, mut run_of, mut next_byte) = (self.runs.len(), [0; 256], 0);
        for (last, run) in run_ends.iter().zip(0..=u8::MAX) {
            run_of[next_byte..=usize::from(last)].fill(run);
            self.runs.push((last, if live.contains(last) { SetId::UNKNOWN } else { SetId::DEAD }));
            next_byte = usize::from(last) + 1;
        }

        let (start, live_count) = (self.configs.len(), live.len() as u16);
        self.configs.extend_from_slice(configs);
        let configs = start..self.configs.len();
        self.sets.push(Set {
            alive,
            ends,
            live,
            live_count,
            is_doubtful: false,
            loops: None,
            stride: None,
            unknown,
            configs,
            first_run,
            run_of,
        });
        SetId::new(self.sets.len() - 1)
    }
}

fn unknown_at(automaton: &Automaton, state: StateId) -> Unknown {
    match automaton.state(state) {
        state if state.counter.is_some() => Unknown::Count,
        state if state.is_in_set() => Unknown::Tally,
        _ => Unknown::Nothing,
    }
}
