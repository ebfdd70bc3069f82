//! A complete automaton as plain data, for blobs. Reading one back checks every index.

use std::sync::{Mutex, OnceLock};

use serde::{Deserialize, Serialize};

use crate::{Automaton, ByteSet, Counter, Edge, Moves, Routine, RoutineId, State, StateId};

/// The serialisable form of an [`Automaton`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Image<'a> {
    #[serde(borrow)]
    routines: Vec<RoutineImage<'a>>,
    states: Vec<StateImage>,
    edges: Vec<Edge>,
}

#[derive(Debug, Serialize, Deserialize)]
struct RoutineImage<'a> {
    name: &'a str,
    first: ByteSet,
    follow: ByteSet,
    /// Missing if nothing calls the routine.
    start: Option<StateId>,
}

#[derive(Debug, Serialize, Deserialize)]
struct StateImage {
    routine: RoutineId,
    accepting: bool,
    counter: Option<Box<Counter>>,
    edge_count: usize,
}

impl Automaton {
    /// The automaton as data. Call [`complete`](Self::complete) first.
    pub fn to_image(&self) -> Image<'_> {
        let mut edges = Vec::new();
        let states = self.states.iter().map(|(index, state)| {
            let own = self.moves(StateId::new(index)).edges();
            edges.extend_from_slice(own);
            StateImage {
                routine: state.routine,
                accepting: state.accepting,
                counter: state.counter.clone(),
                edge_count: own.len(),
            }
        });
        let states = states.collect();
        let routines = self.routines.iter().map(|Routine { name, first, follow, start, .. }| RoutineImage {
            name,
            first: *first,
            follow: *follow,
            start: start.get().copied(),
        });
        Image { routines: routines.collect(), states, edges }
    }

    /// The automaton that `image` holds, or `None` if it is not consistent or reads a token from `token_limit` on.
    pub fn from_image(image: Image, token_limit: usize) -> Option<Self> {
        if !image.is_consistent(token_limit) {
            return None;
        }
        let reads_tokens = image.edges.iter().any(|edge| edge.first.as_token().is_some());
        let states = boxcar::Vec::with_capacity(image.states.len());
        let mut edges = &image.edges[..];
        for StateImage { routine, accepting, counter, edge_count } in image.states {
            let own = edges.split_off(..edge_count)?;
            states.push(State { routine, accepting, counter, moves: Moves::new(own.into()).into() });
        }
        let routines = image.routines.into_iter().map(|RoutineImage { name, first, follow, start }| Routine {
            name: name.into(),
            first,
            follow,
            start: start.map_or_else(OnceLock::new, OnceLock::from),
            prediction: OnceLock::new(),
        });
        Some(Self { states, routines: routines.collect(), reads_tokens, determinizer: Mutex::new(None) })
    }
}

impl Image<'_> {
    fn is_consistent(&self, token_limit: usize) -> bool {
        let is_state = |state: StateId| state.index() < self.states.len();
        let is_sound = |edge: &Edge| match edge.first.as_call() {
            Some(callee) => {
                edge.first == edge.last
                    && self.routines.get(callee.index()).is_some_and(|callee| callee.start.is_some())
            }
            None => {
                let is_token =
                    edge.first.as_token().and(edge.last.as_token()).is_some_and(|last| (last as usize) < token_limit);
                edge.first <= edge.last && (edge.bytes().is_some() || is_token)
            }
        };
        is_state(StateId::START)
            && self.routines.iter().all(|routine| routine.start.is_none_or(is_state))
            && self.states.iter().all(|state| state.routine.index() < self.routines.len())
            && self.states.iter().filter_map(|state| state.counter.as_ref()).all(|counter| counter.is_sound())
            && self.edges.iter().all(|edge| is_state(edge.target) && is_sound(edge))
    }
}
