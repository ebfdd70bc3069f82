//! A complete automaton as plain data, for blobs. Reading one back checks every index.

use std::borrow::Cow;
use std::sync::{Mutex, OnceLock};

use gbnf_frontend::limits::Limits;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::automaton::Traits;
use crate::tally::Roster;
use crate::{Automaton, ByteSet, Counter, Edge, Moves, Role, Routine, RoutineId, State, StateId, Symbol};

/// The serialisable form of an [`Automaton`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Image<'a> {
    #[serde(borrow)]
    routines: Vec<RoutineImage<'a>>,
    states: Vec<StateImage>,
    /// Packed by hand, since they are most of a large automaton.
    #[serde(borrow, with = "serde_bytes")]
    edges: Cow<'a, [u8]>,
}

#[derive(Debug, Serialize, Deserialize)]
struct RoutineImage<'a> {
    name: &'a str,
    first: ByteSet,
    follow: ByteSet,
    roster: Option<Roster>,
    /// Missing if nothing calls the routine.
    start: Option<StateId>,
}

#[derive(Debug, Serialize, Deserialize)]
struct StateImage {
    routine: RoutineId,
    accepting: bool,
    counter: Option<Box<Counter>>,
    role: Option<Box<Role>>,
    edge_count: usize,
}

impl Automaton {
    /// The automaton as data. Call [`complete`](Self::complete) first.
    pub fn to_image(&self) -> Image<'_> {
        let mut edges = Vec::new();
        let states = self.states.iter().map(|(index, state)| {
            let own = self.moves(StateId::new(index)).edges();
            own.iter().for_each(|edge| write_edge(edge, &mut edges));
            StateImage {
                routine: state.routine,
                accepting: state.accepting,
                counter: state.counter.clone(),
                role: state.role.clone(),
                edge_count: own.len(),
            }
        });
        let states = states.collect();
        let routines = self.routines.iter().map(|Routine { name, first, follow, set, start, .. }| RoutineImage {
            name,
            first: *first,
            follow: *follow,
            roster: set.as_ref().map(|set| set.0.clone()),
            start: start.get().copied(),
        });
        Image { routines: routines.collect(), states, edges: edges.into() }
    }

    /// The automaton that `image` holds, or `None` if it is not consistent or reads a token from `token_limit` on.
    pub fn from_image(image: Image, token_limit: usize, limits: Limits) -> Option<Self> {
        let Image { routines, states: state_images, edges: packed } = image;
        let owners: Vec<_> = state_images.iter().map(|state| state.routine).collect();
        let is_in = |state: StateId, routine: RoutineId| owners.get(state.index()) == Some(&routine);
        let mut starts = routines.iter().map(|routine| routine.start).zip((0..).map(RoutineId::new));
        (!owners.is_empty() && starts.all(|(start, routine)| start.is_none_or(|start| is_in(start, routine))))
            .then_some(())?;
        let is_sound = |edge: &Edge| {
            let is_callee =
                |callee: RoutineId| routines.get(callee.index()).is_some_and(|callee| callee.start.is_some());
            let are_tokens =
                || edge.first.as_token().and(edge.last.as_token()).is_some_and(|last| (last as usize) < token_limit);
            let is_call = || edge.first == edge.last && edge.first.as_call().is_some_and(is_callee);
            edge.first <= edge.last && (edge.bytes().is_some() || is_call() || are_tokens())
        };

        let (states, mut packed, mut traits) =
            (boxcar::Vec::with_capacity(owners.len()), &packed[..], Traits::default());
        for StateImage { routine, accepting, counter, role, edge_count } in state_images {
            (routines.get(routine.index()).is_some_and(|routine| routine.start.is_some())
                && counter.as_ref().is_none_or(|counter| counter.is_sound()))
            .then_some(())?;
            let mut edges = SmallVec::with_capacity(edge_count.min(packed.len()));
            for _ in 0..edge_count {
                edges.push(read_edge(&mut packed).filter(|edge| is_sound(edge) && is_in(edge.target, routine))?);
            }
            let moves = Moves::new(edges);
            traits.reads_tokens |= moves.terminals().last().is_some_and(|edge| edge.bytes().is_none());
            traits.counts_tokens |= counter.as_ref().is_some_and(|counter| counter.counts_tokens);
            let state = State { routine, accepting, counter, role, moves: moves.into() };
            traits.has_keys |= state.is_in_key();
            let is_set = routines[routine.index()].roster.is_some();
            (state.is_in_set() == is_set && !(is_set && state.counter.is_some())).then_some(())?;
            states.push(state);
        }
        let routines = routines.into_iter().map(|RoutineImage { name, first, follow, roster, start }| Routine {
            start: start.map_or_else(OnceLock::new, OnceLock::from),
            ..Routine::new(name, first, follow, roster)
        });
        Some(Self {
            states,
            routines: routines.collect(),
            traits,
            determinizer: Mutex::new(None),
            limits,
            work: 0.into(),
        })
    }
}

const BEGINS_ITEM: u32 = 1;
const READS_BYTES: u32 = 2;

/// A word with the target above two flags; then the first and the last symbol, as bytes where they are bytes.
fn write_edge(edge: &Edge, out: &mut Vec<u8>) {
    let word = (edge.target.index() as u32) << 2 | if edge.begins_item { BEGINS_ITEM } else { 0 };
    match edge.bytes() {
        Some(bytes) => {
            out.extend((word | READS_BYTES).to_le_bytes());
            out.extend([*bytes.start(), *bytes.end()]);
        }
        None => out.extend([word, edge.first.0, edge.last.0].map(u32::to_le_bytes).as_flattened()),
    }
}

#[inline]
fn read_edge(bytes: &mut &[u8]) -> Option<Edge> {
    let read_word = |bytes: &mut &[u8]| Some(u32::from_le_bytes(*bytes.split_off(..4)?.first_chunk()?));
    let word = read_word(bytes)?;
    let [first, last] = match word & READS_BYTES {
        0 => [read_word(bytes)?, read_word(bytes)?].map(Symbol),
        _ => bytes.split_off(..2)?.first_chunk()?.map(Symbol::byte),
    };
    Some(Edge { first, last, target: StateId::new((word >> 2) as usize), begins_item: word & BEGINS_ITEM != 0 })
}
