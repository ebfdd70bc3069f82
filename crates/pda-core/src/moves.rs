//! The edges of the automaton, and what they read.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use crate::{RoutineId, StateId};

/// What an edge reads: a byte, a whole token, or a routine's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(pub(crate) u32);

impl Symbol {
    const FIRST_TOKEN: u32 = 256;
    pub(crate) const FIRST_CALL: u32 = 1 << 30;

    /// A byte of text.
    #[inline]
    pub fn byte(byte: u8) -> Self {
        Self(byte.into())
    }

    /// A whole token, for token terminals.
    #[inline]
    pub fn token(id: u32) -> Self {
        Self(id.saturating_add(Self::FIRST_TOKEN).min(Self::FIRST_CALL - 1))
    }

    #[inline]
    pub(crate) fn call(routine: RoutineId) -> Self {
        Self(Self::FIRST_CALL + routine.index() as u32)
    }

    /// The byte, if this is one.
    #[inline]
    pub fn as_byte(self) -> Option<u8> {
        self.0.try_into().ok()
    }

    /// The token, if this is one.
    pub fn as_token(self) -> Option<u32> {
        self.0.checked_sub(Self::FIRST_TOKEN).filter(|_| self.0 < Self::FIRST_CALL)
    }

    /// The routine, if this is a call.
    #[inline]
    pub fn as_call(self) -> Option<RoutineId> {
        self.0.checked_sub(Self::FIRST_CALL).map(|index| RoutineId::new(index as usize))
    }
}

/// A move on any symbol from `first` to `last`, which are of one kind. A call has `first == last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    /// The lowest symbol.
    pub first: Symbol,
    /// The highest symbol.
    pub last: Symbol,
    /// The next state. For a call, the state to return to.
    pub target: StateId,
    /// Whether the move adds one to the count.
    pub begins_item: bool,
}

impl Edge {
    /// The bytes that it reads, if it reads bytes.
    #[inline]
    pub fn bytes(&self) -> Option<RangeInclusive<u8>> {
        Some(self.first.as_byte()?..=self.last.as_byte()?)
    }
}

/// The edges that leave a state. Edges overlap only in a counted routine, or where a DFA would be too large.
#[derive(Clone, Debug)]
pub struct Moves {
    /// Sorted, so bytes come first, then tokens, then calls.
    edges: SmallVec<Edge, 1>,
    terminal_count: u32,
    /// There are no calls, and no two edges overlap.
    pub(crate) is_plain: bool,
}

impl Moves {
    pub(crate) fn new(mut edges: SmallVec<Edge, 1>) -> Self {
        let are_apart = edges.is_sorted_by(|a, b| a.last < b.first);
        if !are_apart {
            edges.sort_unstable();
        }
        let terminal_count = edges.len() - edges.iter().rev().take_while(|edge| edge.first.as_call().is_some()).count();
        let is_plain = terminal_count == edges.len() && (are_apart || edges.is_sorted_by(|a, b| a.last < b.first));
        Self { edges, terminal_count: terminal_count as u32, is_plain }
    }

    /// All edges, sorted.
    #[inline]
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// The edges that read bytes or tokens.
    #[inline]
    pub fn terminals(&self) -> &[Edge] {
        &self.edges[..self.terminal_count as usize]
    }

    /// The edges that call, each with its callee.
    #[inline]
    pub fn calls(&self) -> impl Iterator<Item = (RoutineId, &Edge)> {
        self.edges[self.terminal_count as usize..]
            .iter()
            .map(|edge| (RoutineId::new((edge.first.0 - Symbol::FIRST_CALL) as usize), edge))
    }

    /// The edges that read a byte or a token.
    #[inline]
    pub fn reading(&self, symbol: Symbol) -> impl Iterator<Item = &Edge> {
        self.edges.iter().take_while(move |edge| edge.first <= symbol).filter(move |edge| symbol <= edge.last)
    }

    /// The edges that call `routine`.
    #[inline]
    pub(crate) fn calling(&self, routine: RoutineId) -> impl Iterator<Item = &Edge> {
        let (calls, symbol) = (&self.edges[self.terminal_count as usize..], Symbol::call(routine));
        calls[calls.partition_point(|edge| edge.first < symbol)..].iter().take_while(move |edge| edge.first == symbol)
    }
}
