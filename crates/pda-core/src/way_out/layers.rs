//! The costs of a routine's states for every count.
//!
//! The costs at one count follow from those at the next higher. Once two such layers differ only by a constant, so do
//! all further ones down to the next bound, and those are not stored.

use gbnf_frontend::limits::{LimitError, spend};

use super::NO_WAY;
use super::solve::Chart;

/// By falling count.
#[derive(Debug, Default)]
pub(super) struct Layers(Vec<Layer>);

#[derive(Debug)]
struct Layer {
    count: u64,
    /// What each count less adds, down to the next layer.
    slope: u64,
    costs: Vec<u64>,
}

impl Layer {
    fn cost(&self, place: usize, count: u64) -> u64 {
        self.costs[place].saturating_add(self.slope.saturating_mul(self.count.saturating_sub(count)))
    }
}

impl Layers {
    pub fn new(chart: &Chart) -> Result<Self, LimitError> {
        let counter = chart.automaton.state(chart.states[0]).counter.as_ref().filter(|counter| !counter.counts_tokens);
        let (min, max) = counter.map_or((0, None), |counter| (counter.min, counter.max));
        let layer = |count: u64, above: Option<&[u64]>| {
            let may_end = |&state| chart.automaton.state(state).accepting && count >= min;
            let mut costs: Vec<_> = chart.states.iter().map(|state| if may_end(state) { 0 } else { NO_WAY }).collect();
            for (arrivals, after) in chart.arrivals.iter().zip(above.unwrap_or_default()) {
                for &(source, weight, _) in arrivals.iter().filter(|arrival| arrival.2.begins_item) {
                    costs[source] = after.saturating_add(weight).min(costs[source]);
                }
            }
            // With no upper bound, the count stays at the lower one once it is there.
            chart.settle(&mut costs, |edge| !edge.begins_item || (max.is_none() && count == min));
            Layer { count, slope: 0, costs }
        };

        let mut layers = vec![layer(max.unwrap_or(min), None)];
        while let Some(above) = layers.last().filter(|above| above.count > 0) {
            spend(chart.steps)?;
            let mut next = layer(above.count - 1, Some(&above.costs));
            let floor = if next.count >= min { min } else { 0 };
            let last = constant_difference(&next.costs, &above.costs).filter(|_| next.count > floor).map(|slope| {
                next.slope = slope;
                let costs = (0..next.costs.len()).map(|place| next.cost(place, floor)).collect();
                Layer { count: floor, slope: 0, costs }
            });
            layers.extend([next].into_iter().chain(last));
        }
        Ok(Self(layers))
    }

    pub fn cost(&self, place: usize, count: u64) -> u64 {
        let index = self.0.partition_point(|layer| layer.count >= count).saturating_sub(1);
        self.0.get(index).map_or(NO_WAY, |layer| layer.cost(place, count))
    }

    /// The highest cost of any place that can finish.
    pub fn highest(&self) -> u64 {
        (0..self.0.first().map_or(0, |layer| layer.costs.len())).map(|place| self.worst(place)).max().unwrap_or(0)
    }

    /// The highest cost of a place under any count with which it can finish.
    pub fn worst(&self, place: usize) -> u64 {
        self.0.iter().map(|layer| layer.costs[place]).filter(|&cost| cost != NO_WAY).max().unwrap_or(0)
    }
}

/// How much each of `costs` is above its twin in `others`, if that is the same for all that can finish.
fn constant_difference(costs: &[u64], others: &[u64]) -> Option<u64> {
    let finishing = costs.iter().zip(others).filter(|&(&cost, &other)| cost != NO_WAY || other != NO_WAY);
    let mut differences = finishing.map(|(&cost, &other)| cost.checked_sub(other).filter(|_| cost != NO_WAY));
    let first = differences.next().unwrap_or(Some(0))?;
    differences.all(|difference| difference == Some(first)).then_some(first)
}
