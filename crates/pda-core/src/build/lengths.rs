//! The counts with which each node of a graph can still finish.
//!
//! A node is viable at count `c` when a path of `k` edges leads from it to an accepting node and `c + k` is within the
//! bounds. The set of nodes that finish in exactly `k` edges comes round again after a while, so a bound of any size
//! costs only that many steps.

use std::ops::Range;

use fxhash::FxHashMap;
use gbnf_frontend::limits::spend;
use gbnf_frontend::{Count, ExprId, Graph};
use smallvec::SmallVec;

use crate::counter::NEVER;
use crate::{BuildError, CountSet};

type Ranges = SmallVec<Range<u64>, 1>;

const MAX_RANGES: usize = 100_000;

/// `bounds`, cut down to what a counter can hold.
pub(super) fn clamped(bounds: Count) -> Count {
    Count { min: bounds.min.min(NEVER - 1), max: bounds.max.map(|max| max.min(NEVER - 1)) }
}

/// The viable counts of each node, using only the edges whose label is `usable`.
pub(super) fn viable_counts(graph: &Graph, usable: impl Fn(ExprId) -> bool) -> Result<Vec<CountSet>, BuildError> {
    let Count { min, max } = clamped(graph.count);
    let end = max.map_or(NEVER, |max| max + 1);
    let window =
        |length: u64| min.saturating_sub(length)..if max.is_some() { end.saturating_sub(length) } else { NEVER };

    let mut sources = vec![SmallVec::<usize, 2>::new(); graph.nodes.len()];
    for (source, node) in graph.nodes.iter().enumerate() {
        node.edges.iter().filter(|edge| usable(edge.0)).for_each(|edge| sources[edge.1 as usize].push(source));
    }
    let mut viable = vec![Ranges::new(); graph.nodes.len()];
    let mut layer: Vec<_> = (0..graph.nodes.len()).filter(|&node| graph.nodes[node].accepting).collect();
    let (mut layers, mut length) = (FxHashMap::default(), 0);
    while !layer.is_empty() && length < end && !layers.contains_key(&layer) {
        layer.iter().for_each(|&node| add(&mut viable[node], window(length)));
        let mut next: Vec<_> = layer.iter().flat_map(|&node| &sources[node]).copied().collect();
        spend(3 * (layer.len() + next.len()))?;
        // With no lower bound, only a node's shortest path matters.
        next.retain(|&node| min > 0 || viable[node].is_empty());
        next.sort_unstable();
        next.dedup();
        layers.insert(std::mem::replace(&mut layer, next), length);
        length += 1;
    }

    if let Some(&cycle_start) = layers.get(&layer) {
        let (period, mut range_count) = (length - cycle_start, 0);
        for (layer, first) in layers.into_iter().filter(|(_, first)| *first >= cycle_start) {
            for node in layer {
                if period <= end - min {
                    add(&mut viable[node], 0..window(first).end);
                    continue;
                }
                range_count += (end - first) / period;
                if range_count > MAX_RANGES as u64 {
                    return Err(BuildError::Limit {
                        what: "separate lengths of a periodic pattern",
                        limit: MAX_RANGES,
                    });
                }
                spend(4 * ((end - first) / period) as usize)?;
                viable[node].extend((first..end).step_by(period as usize).map(window));
            }
        }
    }
    Ok(viable.into_iter().map(CountSet::from_iter).collect())
}

/// Adds a range, joining it to the last one where they touch so that the list stays short.
fn add(ranges: &mut Ranges, range: Range<u64>) {
    match ranges.last_mut() {
        Some(last) if range.start <= last.end && last.start <= range.end => {
            *last = last.start.min(range.start)..last.end.max(range.end)
        }
        _ => ranges.push(range),
    }
}
