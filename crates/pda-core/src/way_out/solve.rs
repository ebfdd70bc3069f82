//! Fills [`Distances`]: each routine in turn, and again whenever one of its callees has become cheaper.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use fxhash::FxHashMap;
use gbnf_frontend::limits::{LimitError, metered, spend};
use smallvec::SmallVec;

use super::layers::Layers;
use super::sets::SetCosts;
use super::{Distances, NO_WAY, Prices, Table};
use crate::{Automaton, Edge, RoutineId, StateId};

/// One routine as a weighted graph over the places of its states.
pub(super) struct Chart<'a> {
    pub automaton: &'a Automaton,
    pub distances: &'a Distances,
    pub states: &'a [StateId],
    /// For each place, the edges that lead to it: each with its source's place and its weight.
    pub arrivals: Vec<SmallVec<(usize, u64, Edge), 2>>,
    /// The work of one pass over it.
    pub steps: usize,
}

impl<'a> Chart<'a> {
    fn new(automaton: &'a Automaton, distances: &'a Distances, states: &'a [StateId]) -> Self {
        let mut arrivals = vec![SmallVec::new(); states.len()];
        for (place, &state) in states.iter().enumerate() {
            for edge in automaton.moves(state).edges() {
                arrivals[distances.places[edge.target.index()]].push((place, distances.weight(automaton, edge), *edge));
            }
        }
        let steps = arrivals.iter().map(|arrivals| 4 + 2 * arrivals.len()).sum();
        Self { automaton, distances, states, arrivals, steps }
    }

    /// Lowers each of `costs` to what a path of `usable` edges to another place gives. This is Dijkstra's algorithm.
    pub fn settle(&self, costs: &mut [u64], usable: impl Fn(&Edge) -> bool) {
        let seeds = costs.iter().copied().zip(0..).filter(|seed| seed.0 != NO_WAY);
        let mut queue: BinaryHeap<_> = seeds.map(Reverse).collect();
        while let Some(Reverse((cost, place))) = queue.pop() {
            let is_current = cost == costs[place];
            for &(source, weight, _) in self.arrivals[place].iter().filter(|arrival| is_current && usable(&arrival.2)) {
                if cost.saturating_add(weight) < costs[source] {
                    costs[source] = cost + weight;
                    queue.push(Reverse((cost + weight, source)));
                }
            }
        }
    }
}

impl Distances {
    /// Builds whatever states `automaton` still lacks, and then finds the costs. Each may take `max_work` steps.
    pub fn new(automaton: &Automaton, prices: Prices) -> Result<Self, LimitError> {
        automaton.complete()?;
        automaton.limits.apply(|| metered(|| Self::find(automaton, prices)))?
    }

    fn find(automaton: &Automaton, prices: Prices) -> Result<Self, LimitError> {
        let routine_count = automaton.routines().len();
        let (mut states, mut callers) = (vec![Vec::new(); routine_count], vec![BTreeSet::new(); routine_count]);
        let places = automaton.state_ids().map(|state| {
            let routine = automaton.state(state).routine.index();
            automaton.moves(state).calls().for_each(|(callee, _)| _ = callers[callee.index()].insert(routine));
            states[routine].push(state);
            states[routine].len() - 1
        });
        let mut distances = Self {
            prices,
            places: places.collect(),
            tables: (0..routine_count).map(|_| Table::Layers(Layers::default())).collect(),
            entries: vec![NO_WAY; routine_count],
            climbs: FxHashMap::default(),
            peak: 0,
            leaf_peaks: vec![None; automaton.state_count()],
            leaf_states: vec![Vec::new(); routine_count],
        };
        // Callees mostly come before their callers, except that the root is first.
        let turn = |routine: usize| (routine.wrapping_sub(1), routine);
        let mut todo: BTreeSet<_> =
            (0..routine_count).filter(|&routine| !states[routine].is_empty()).map(turn).collect();
        while let Some((_, routine)) = todo.pop_first() {
            let (table, entry) = distances.solve(automaton, RoutineId::new(routine), &states[routine])?;
            distances.tables[routine] = table;
            if entry < distances.entries[routine] {
                distances.entries[routine] = entry;
                todo.extend(callers[routine].iter().copied().map(turn));
            }
        }
        let mut callees = (0..routine_count).filter(|&routine| !callers[routine].is_empty());
        callees.try_for_each(|callee| distances.add_climbs(automaton, RoutineId::new(callee)))?;
        distances.peak = distances.find_peak(automaton)?;
        states.iter().for_each(|states| distances.add_leaf_peaks(automaton, states));
        Ok(distances)
    }

    /// The table of one routine and the cost of its cheapest text, with its callees' costs as they are now.
    fn solve(&self, automaton: &Automaton, routine: RoutineId, states: &[StateId]) -> Result<(Table, u64), LimitError> {
        let chart = Chart::new(automaton, self, states);
        spend(chart.steps)?;
        if let Some((roster, start)) = automaton.routine(routine).set.as_deref() {
            let (set, entry) = SetCosts::new(&chart, roster, start, automaton.start(routine));
            return Ok((Table::Set(set), entry));
        }
        let layers = Layers::new(&chart)?;
        let firsts = automaton.moves(automaton.start(routine)).edges().iter().filter_map(|edge| {
            let count = automaton.state(edge.target).count_on_entry(0, edge.begins_item)?;
            Some(self.weight(automaton, edge).saturating_add(layers.cost(self.places[edge.target.index()], count)))
        });
        let entry = firsts.min().unwrap_or(NO_WAY);
        Ok((Table::Layers(layers), entry))
    }

    /// Spreads the cost of each of one routine's `states` backward, the dearest first.
    fn add_leaf_peaks(&mut self, automaton: &Automaton, states: &[StateId]) {
        let is_plain =
            |&state: &StateId| automaton.state(state).role.is_none() && automaton.moves(state).calls().next().is_none();
        if !states.iter().all(is_plain) {
            return;
        }
        let arrivals = Chart::new(automaton, self, states).arrivals;
        let mut todo: Vec<_> = states.iter().map(|&state| self.worst(automaton, state)).zip(0..).collect();
        todo.sort_unstable();
        if let Some(first) = states.first().map(|&state| automaton.state(state)).filter(|state| state.counter.is_none())
        {
            self.leaf_states[first.routine.index()] = todo.iter().map(|&(cost, place)| (cost, states[place])).collect();
        }
        while let Some((peak, place)) = todo.pop() {
            let known = &mut self.leaf_peaks[states[place].index()];
            if known.is_none() {
                *known = Some(peak);
                todo.extend(arrivals[place].iter().map(|arrival| (peak, arrival.0)));
            }
        }
    }

    fn add_climbs(&mut self, automaton: &Automaton, callee: RoutineId) -> Result<(), LimitError> {
        let mut is_settled = false;
        while !std::mem::replace(&mut is_settled, true) {
            spend(8 * automaton.prediction(callee).edges().len())?;
            for (corner, edge) in automaton.prediction(callee).calls() {
                let target = automaton.state(edge.target);
                let own = self.cost(automaton, edge.target, target.count_on_entry(0, edge.begins_item).unwrap_or(0));
                let climb = own.saturating_add(1).saturating_add(self.climb(callee, target.routine));
                if climb < self.climb(callee, corner) {
                    self.climbs.insert((callee, corner), climb);
                    is_settled = false;
                }
            }
        }
        Ok(())
    }

    /// The cost of `state` under the count that makes it highest.
    pub(super) fn worst(&self, automaton: &Automaton, state: StateId) -> u64 {
        match &self.tables[automaton.state(state).routine.index()] {
            Table::Layers(layers) => layers.worst(self.places[state.index()]),
            Table::Set(set) => set.worst,
        }
    }

    /// Each byte opens at most one frame, so this looks one call deeper for each byte of the longest token.
    fn find_peak(&self, automaton: &Automaton) -> Result<u64, LimitError> {
        let (mut peaks, mut calls) = (vec![0; self.tables.len()], Vec::new());
        for state in automaton.state_ids() {
            let routine = automaton.state(state).routine.index();
            peaks[routine] = self.worst(automaton, state).max(peaks[routine]);
            let own = automaton.moves(state).calls();
            calls.extend(
                own.map(|(callee, edge)| (routine, callee.index(), Reverse(self.worst(automaton, edge.target)))),
            );
        }
        calls.sort_unstable();
        calls.dedup_by_key(|call| (call.0, call.1));
        let with_corners = |peaks: &[u64]| {
            let mut frames = peaks.to_vec();
            for (&(callee, corner), climb) in &self.climbs {
                frames[callee.index()] = climb.saturating_add(peaks[corner.index()]).max(frames[callee.index()]);
            }
            frames
        };
        let mut frames = with_corners(&peaks);
        for _ in 0..self.prices.longest_token {
            spend((calls.len() + self.climbs.len()) / 2)?;
            for &(caller, callee, Reverse(back)) in &calls {
                peaks[caller] = back.saturating_add(frames[callee]).max(peaks[caller]);
            }
            if std::mem::replace(&mut frames, with_corners(&peaks)) == frames {
                break;
            }
        }
        Ok(frames.into_iter().max().unwrap_or(0))
    }
}
