//! The subset construction, one state at a time.
//!
//! A state is a set of NFA leaves. When a routine's DFA outgrows its NFA, further sets are not merged: each node gets a
//! state of its own, and edges overlap. That bounds the automaton, at the price of more configurations while reading.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use fxhash::FxHashMap;
use gbnf_frontend::Grammar;
use gbnf_frontend::limits::metered;
use hashbrown::HashTable;
use smallvec::SmallVec;

use super::facts::Facts;
use super::nfa::{Leaf, Nfa, NodeId, STEPS_PER_MOVE, USUAL_NODES};
use super::outline::Outline;
use super::plan::{Plan, Tuning};
use crate::{BuildError, ByteSet, Edge, Fuel, Moves, Role, Routine, RoutineId, State, StateId, Symbol, fx_hash};

const STEPS_PER_STATE: usize = 90;
/// Unfolding this many leaves again is cheaper than remembering them.
const FEW_LEAVES: usize = 12;

#[derive(Debug)]
pub(crate) struct Determinizer {
    nfa: Nfa,
    /// State `s` is the set `leaves[spans[s]]`.
    leaves: Vec<Leaf>,
    spans: Vec<Range<usize>>,
    index: HashTable<StateId>,
    /// The state that each node makes alone, where that is known.
    state_of_node: Vec<Option<StateId>>,
    /// The same for kernels that unfold into many leaves, without and with `is_choosing`.
    state_of_kernel: [FxHashMap<Box<[NodeId]>, StateId>; 2],
    /// How many states each routine has.
    sizes: Vec<usize>,
    spare_states: usize,
    moves: Vec<NodeMove>,
    edges: Vec<Edge>,
    /// Whether the moves at hand are in a set, from a place where the member is not settled.
    is_choosing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct NodeMove {
    begins_item: bool,
    first: Symbol,
    last: Symbol,
    target: NodeId,
}

impl Determinizer {
    pub fn new(grammar: Arc<Grammar>, tuning: Tuning) -> Result<(Self, Vec<Routine>), BuildError> {
        let outline = Outline::new(&grammar);
        let facts = Facts::new(&grammar, &outline)?;
        let plan = Plan::new(&grammar, &outline, &facts, tuning);
        let follow = metered(|| facts.follow(&grammar, &outline))??;
        let routines = plan.routines.iter().map(|expr| {
            let (name, first) = (&grammar.rule(outline.owner[expr.index()]).name, facts.first[expr.index()]);
            Routine::new(name, first, rounded_up(follow[expr.index()], first), facts.rosters.get(expr).cloned())
        });
        let routines: Vec<_> = routines.collect();
        let determinizer = Self {
            nfa: Nfa::new(grammar, facts, plan, tuning.bundle_width),
            leaves: Vec::with_capacity(USUAL_NODES),
            spans: Vec::with_capacity(USUAL_NODES / 2),
            index: HashTable::with_capacity(USUAL_NODES / 2),
            state_of_node: Vec::new(),
            state_of_kernel: Default::default(),
            sizes: vec![0; routines.len()],
            spare_states: tuning.spare_states,
            moves: Vec::new(),
            edges: Vec::new(),
            is_choosing: false,
        };
        Ok((determinizer, routines))
    }

    /// The fuel for the next part that is built.
    pub fn fuel(&mut self) -> &mut Fuel {
        &mut self.nfa.fuel
    }

    pub fn start(&mut self, routine: RoutineId, states: &boxcar::Vec<State>) -> StateId {
        let start = self.nfa.start(routine);
        self.is_choosing = self.nfa.is_set(routine);
        self.state_of(start, states)
    }

    /// The edges of `state`. Targets that are new are added to `states`.
    pub fn moves(&mut self, state: StateId, states: &boxcar::Vec<State>) -> Moves {
        let mut moves = std::mem::take(&mut self.moves);
        for &(leaf, begins_item) in &self.leaves[self.spans[state.index()].clone()] {
            self.nfa
                .for_each_move(leaf, |first, last, target| moves.push(NodeMove { begins_item, first, last, target }));
        }
        self.nfa.fuel.spend(STEPS_PER_MOVE * moves.len());
        moves.sort_unstable();
        let mut edges = std::mem::take(&mut self.edges);
        let source = &states[state.index()];
        for moves in moves.chunk_by(|a, b| a.begins_item == b.begins_item) {
            self.is_choosing = matches!(source.role.as_deref(), Some(Role::Choosing(_)))
                || (source.is_in_set() && moves[0].begins_item);
            self.sweep(moves, states, &mut edges);
        }
        moves.clear();
        let built = Moves::new(SmallVec::from(&edges[..]));
        edges.clear();
        (self.moves, self.edges) = (moves, edges);
        built
    }

    /// Cuts sorted, overlapping moves into ranges on which the same ones apply, and adds the edges of each range.
    fn sweep(&mut self, mut ahead: &[NodeMove], states: &boxcar::Vec<State>, edges: &mut Vec<Edge>) {
        let (begins_item, mut first) = (ahead[0].begins_item, ahead[0].first);
        let mut active = SmallVec::<NodeMove, 8>::new();
        while !(ahead.is_empty() && active.is_empty() || self.nfa.fuel.has_run_out()) {
            if active.is_empty() {
                first = ahead[0].first;
            }
            let starting = ahead.iter().take_while(|next| next.first == first).count();
            active.extend(&ahead[..starting]);
            ahead = &ahead[starting..];
            let ends =
                active.iter().map(|active| active.last).chain(ahead.first().map(|next| Symbol(next.first.0 - 1)));
            let last = ends.min().expect("some move is active");

            let mut kernel: SmallVec<NodeId, 8> = active.iter().map(|active| active.target).collect();
            self.nfa.fuel.spend(STEPS_PER_MOVE * kernel.len());
            kernel.sort_unstable();
            kernel.dedup();
            match self.merged_state(&kernel, states) {
                Some(target) => add_edge(edges, Edge { first, last, target, begins_item }),
                None => kernel.iter().for_each(|&node| {
                    add_edge(edges, Edge { first, last, target: self.state_of(node, states), begins_item })
                }),
            }
            active.retain(|active| active.last > last);
            first = Symbol(last.0 + 1);
        }
    }

    fn state_of(&mut self, node: NodeId, states: &boxcar::Vec<State>) -> StateId {
        if self.is_choosing {
            return self.intern(&[node], true, states).expect("a lone node always gets a state");
        } else if self.state_of_node.len() <= node.index() {
            self.state_of_node.resize(2 * node.index() + 1, None);
        }
        let known = self.state_of_node[node.index()].or_else(|| self.intern(&[node], true, states));
        *self.state_of_node[node.index()].insert(known.expect("a lone node always gets a state"))
    }

    /// The one state for all of `kernel`, unless that is new and the routine has no room for it.
    fn merged_state(&mut self, kernel: &[NodeId], states: &boxcar::Vec<State>) -> Option<StateId> {
        if let [node] = kernel {
            return Some(self.state_of(*node, states));
        }
        let routine = self.nfa.routine(kernel[0]).index();
        self.intern(kernel, self.sizes[routine] < self.nfa.sizes[routine] + self.spare_states, states)
    }

    fn intern(&mut self, kernel: &[NodeId], may_add: bool, states: &boxcar::Vec<State>) -> Option<StateId> {
        let is_choosing = usize::from(self.is_choosing);
        if let Some(&known) = self.state_of_kernel[is_choosing].get(kernel) {
            return Some(known);
        }
        let state = self.close_and_intern(kernel, may_add, states)?;
        if self.spans[state.index()].len() > kernel.len() + FEW_LEAVES {
            self.state_of_kernel[is_choosing].insert(kernel.into(), state);
        }
        Some(state)
    }

    fn close_and_intern(&mut self, kernel: &[NodeId], may_add: bool, states: &boxcar::Vec<State>) -> Option<StateId> {
        let start = self.leaves.len();
        self.nfa.close(kernel, &mut self.leaves);
        let Self { nfa, leaves, spans, index, sizes, .. } = self;
        let routine = nfa.routine(kernel[0]);
        let accepting = leaves.get(start).is_some_and(|&(leaf, _)| nfa.is_end(leaf));
        let role = match nfa.is_set(routine).then(|| nfa.member(kernel)).flatten() {
            Some(member) if self.is_choosing => Some(Role::Taking(member)),
            Some(_) => Some(Role::Within),
            None => nfa.unsettled_role(routine, &leaves[start..]),
        };
        // A member must be settled by the time that it ends.
        let must_split = accepting && matches!(role, Some(Role::Choosing(_)));
        let hash = fx_hash(&leaves[start..]);
        let is_same = |state: &StateId| {
            let known = &states[state.index()];
            leaves[spans[state.index()].clone()] == leaves[start..]
                && (known.routine, known.role.as_deref()) == (routine, role.as_ref())
        };
        let known = index.find(hash, is_same).copied();
        if known.is_some() || !may_add || must_split {
            leaves.truncate(start);
            return known;
        }
        let counter = nfa.counter(kernel).map(Box::new);
        let state = StateId::new(states.push(State {
            routine,
            accepting,
            counter,
            role: role.map(Box::new),
            moves: OnceLock::new(),
        }));
        spans.push(start..leaves.len());
        sizes[routine.index()] += 1;
        nfa.fuel.spend(STEPS_PER_STATE);
        index.insert_unique(hash, state, |state| fx_hash(&leaves[spans[state.index()].clone()]));
        Some(state)
    }
}

/// The follow set to give a routine. Blanks and numbers are alike in many grammars but for what follows them, and few
/// tokens run on past them. So their sets are widened to a common one, which lets grammars share their masks.
fn rounded_up(mut follow: ByteSet, first: ByteSet) -> ByteSet {
    let [mut blanks_and_numbers, mut visible] = [ByteSet::default(); 2];
    [b'\t'..=b' ', b'-'..=b'-', b'0'..=b'9'].into_iter().for_each(|bytes| blanks_and_numbers.insert_range(bytes));
    visible.insert_range(b'!'..=b'~');
    if blanks_and_numbers.includes(&first) {
        follow |= visible & !first;
    }
    follow
}

/// Adds `edge`, or widens the last edge if it continues that one's range of bytes.
fn add_edge(edges: &mut Vec<Edge>, edge: Edge) {
    match edges.last_mut() {
        Some(last)
            if (last.target, last.begins_item) == (edge.target, edge.begins_item)
                && last.last.0 + 1 == edge.first.0
                && edge.first.as_byte().is_some() =>
        {
            last.last = edge.last;
        }
        _ => edges.push(edge),
    }
}
