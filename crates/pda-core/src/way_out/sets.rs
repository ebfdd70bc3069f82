//! The costs in the routine of a set. Its way out takes the missing members, and then the cheapest until it may end.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use fxhash::FxHashMap;

use super::solve::Chart;
use super::{Distances, NO_WAY, SYMBOL};
use crate::tally::{Roster, Tally};
use crate::{Automaton, Edge, Role, StateId};

#[derive(Debug)]
pub(super) struct SetCosts {
    /// For each place in a member that is settled, the cost of ending that member.
    endings: Vec<u64>,
    /// For a member and a place where it can still be chosen, the cost up to that member's end.
    approaches: FxHashMap<(u32, usize), u64>,
    /// An upper bound on the cost of ending the set, from any state, with as many earlier keys as a token can hold.
    pub worst: u64,
    /// What each further earlier key can add to that.
    pub per_earlier_key: u64,
}

impl SetCosts {
    /// The costs, and an upper bound on the cost of a whole list that is not empty.
    pub fn new(chart: &Chart, roster: &Roster, tally: &Tally, start: StateId) -> (Self, u64) {
        let Chart { automaton, distances, states, .. } = *chart;
        let mut endings: Vec<_> =
            states.iter().map(|&state| if automaton.state(state).accepting { 0 } else { NO_WAY }).collect();
        chart.settle(&mut endings, |edge| role(automaton, edge.target) == Some(&Role::Within));
        let mut set = Self { approaches: approaches(chart, &endings), endings, worst: 0, per_earlier_key: 0 };

        // Members mostly end alike, so there are few distinct ways on from their ends.
        let onward = |state: StateId| {
            let edges = automaton.moves(state).edges().iter().copied();
            Vec::from_iter(edges.filter(|edge| role(automaton, edge.target) != Some(&Role::Within)))
        };
        let ends = states.iter().copied().filter(|&state| automaton.state(state).accepting);
        let ways_on: BTreeSet<_> = ends.chain([start]).map(onward).filter(|edges| !edges.is_empty()).collect();
        let cost_from = |edges: &[Edge], member: u32| {
            edges.iter().map(|edge| set.cost_toward(distances, automaton, edge, member)).min().unwrap_or(NO_WAY)
        };
        let dearest = |member| ways_on.iter().map(|edges| cost_from(edges, member)).max().unwrap_or(NO_WAY);
        let later: Vec<_> = (0..roster.seats.len() as u32).map(dearest).collect();
        let possible = later.iter().zip(&roster.seats).filter(|(_, seat)| seat.capacity > 0);
        let dearest_member = possible.map(|(&cost, _)| cost).max().unwrap_or(0);

        // The members of the way out from the start, each with how often it comes.
        let length = roster.min.max(tally.missing.len()).max(1);
        let extra_count = length - tally.missing.len();
        let extras: Vec<_> = match roster.seats.last() {
            // Taking a cheap member of an ordered set can rule out any other but the last.
            Some(last) if roster.is_ordered && extra_count > 1 && last.capacity >= length => {
                vec![(later[later.len() - 1], extra_count)]
            }
            _ if roster.is_ordered && roster.min > 1 => vec![(dearest_member, extra_count)],
            _ => roster
                .cheapest_extras(extra_count, |member| later[member])
                .map(|(member, times)| (later[member], times))
                .collect(),
        };
        let required: Vec<_> = tally.missing.iter().map(|member| (later[member as usize], 1)).collect();
        let mut after_first = [required.clone(), extras].concat();
        after_first.iter_mut().take(1).for_each(|(_, times)| *times -= 1);
        let first_choices =
            tally.missing.iter().next().map_or_else(|| tally.open.iter().collect(), |member| vec![member]);
        let first = first_choices.into_iter().map(|member| cost_from(automaton.moves(start).edges(), member)).min();
        let list = sum(&after_first).saturating_add(first.unwrap_or(NO_WAY));

        // Among the shortest endings from places this far apart in a key, each seen text can spoil only one.
        let span = key_span(chart);
        let (whole, per_earlier_key) = (sum(&required), span.saturating_mul(length + 1));
        let unfinished = set.endings.iter().copied().filter(|&cost| cost != NO_WAY).fold(dearest_member, u64::max);
        let room = length.saturating_add(distances.prices.longest_token as u64 + 1);
        set.worst = sum(&[(whole, 1), (unfinished, 1), (dearest_member, roster.min), (per_earlier_key, room)]);
        set.per_earlier_key = per_earlier_key;
        (set, list.saturating_add(span.saturating_mul(length.saturating_mul(length - 1))))
    }

    /// The cost of taking `edge` and ending the member that is already settled.
    pub fn cost_within(&self, distances: &Distances, automaton: &Automaton, edge: &Edge) -> u64 {
        let ending = self.endings[distances.places[edge.target.index()]];
        let is_within = role(automaton, edge.target) == Some(&Role::Within);
        if is_within { ending.saturating_add(distances.weight(automaton, edge)) } else { NO_WAY }
    }

    /// The cost of taking `edge` and going on to the end of a new `member`.
    pub fn cost_toward(&self, distances: &Distances, automaton: &Automaton, edge: &Edge, member: u32) -> u64 {
        let place = distances.places[edge.target.index()];
        let rest = match role(automaton, edge.target) {
            Some(&Role::Taking(taken)) if taken == member => Some(self.endings[place]),
            _ => self.approaches.get(&(member, place)).copied(),
        };
        rest.map_or(NO_WAY, |rest| rest.saturating_add(distances.weight(automaton, edge)))
    }
}

fn role(automaton: &Automaton, state: StateId) -> Option<&Role> {
    automaton.state(state).role.as_deref()
}

fn sum(costs_and_times: &[(u64, u64)]) -> u64 {
    costs_and_times.iter().fold(0, |sum, &(cost, times)| cost.saturating_mul(times).saturating_add(sum))
}

/// Goes backward from the states that settle on each member, through those that are still choosing.
fn approaches(chart: &Chart, endings: &[u64]) -> FxHashMap<(u32, usize), u64> {
    let role_at = |place: usize| role(chart.automaton, chart.states[place]);
    let is_choosing = |place| matches!(role_at(place), Some(Role::Choosing(_)));
    let arrivals =
        chart.arrivals.iter().map(|arrivals| Vec::from_iter(arrivals.iter().filter(|arrival| is_choosing(arrival.0))));
    let arrivals: Vec<_> = arrivals.collect();
    let seeds = endings.iter().enumerate().filter_map(|(place, &cost)| match role_at(place) {
        Some(&Role::Taking(member)) => Some(Reverse((cost, member, place))),
        _ => None,
    });
    let (mut queue, mut costs) = (BinaryHeap::from_iter(seeds), FxHashMap::default());
    while let Some(Reverse((cost, member, place))) = queue.pop() {
        if !is_choosing(place)
            || (!costs.contains_key(&(member, place)) && costs.insert((member, place), cost).is_none())
        {
            queue.extend(
                arrivals[place]
                    .iter()
                    .map(|&&(source, weight, _)| Reverse((cost.saturating_add(weight), member, source))),
            );
        }
    }
    costs
}

/// One symbol more than the most that it costs to end one of the set's keys, if repeats are allowed.
fn key_span(&Chart { automaton, distances, states, .. }: &Chart) -> u64 {
    let callees = states.iter().flat_map(|&state| automaton.moves(state).calls()).map(|(callee, _)| callee);
    let keys = callees.filter(|&callee| automaton.state(automaton.start(callee)).is_in_key());
    let spans = keys.map(|key| match &distances.tables[key.index()] {
        super::Table::Layers(layers) => layers.highest().saturating_add(SYMBOL),
        super::Table::Set(_) => NO_WAY,
    });
    spans.max().unwrap_or(0)
}
