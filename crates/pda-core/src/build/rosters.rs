//! The rules of a set, in terms of what its members can really do.

use gbnf_frontend::limits::{LimitError, spend};
use gbnf_frontend::{Expr, ExprId, Grammar, Graph, Set};

use super::lengths::clamped;
use crate::counter::NEVER;
use crate::tally::{Roster, Seat};

/// Past this many steps, the texts of a key that have been counted so far are taken to be all.
const MAX_STEPS: usize = 20_000_000;

/// The roster of `set`, where only the expressions that `finishes` picks can be matched.
pub(super) fn roster(grammar: &Grammar, set: &Set, finishes: impl Fn(ExprId) -> bool) -> Result<Roster, LimitError> {
    let seats = set.members.iter().map(|member| {
        let capacity = match grammar.key_of(member.expr) {
            _ if !finishes(member.expr) => 0,
            _ if !member.repeats => 1,
            Some((_, graph)) => text_count(grammar, graph)?,
            None => NEVER,
        };
        Ok(Seat { is_required: member.is_required, capacity })
    });
    let count = clamped(set.count);
    let max = count.max.unwrap_or(NEVER).min(if finishes(set.separator) { NEVER } else { 1 });
    Ok(Roster { seats: seats.collect::<Result<_, _>>()?, min: count.min, max, is_ordered: set.is_ordered })
}

/// How many texts a key has. Every text has one path, so this counts paths, one length at a time.
fn text_count(grammar: &Grammar, graph: &Graph) -> Result<u64, LimitError> {
    /// No output has this many keys.
    const PLENTY: u64 = 1 << 32;
    let width = |label| match grammar.expr(label) {
        Expr::Class(set) => set.code_points().ranges().iter().map(|codes| codes.len() as u64).sum(),
        _ => u64::from(label != ExprId::NOTHING),
    };
    let edges = graph.nodes.iter().enumerate().flat_map(|(source, node)| {
        node.edges.iter().map(move |&(label, target)| (source, width(label), target as usize))
    });
    let edges: Vec<_> = edges.collect();
    // How many texts finish from each node in just `length` edges.
    let mut texts: Vec<_> = graph.nodes.iter().map(|node| u64::from(node.accepting)).collect();
    let (mut total, most) = (0, graph.count.max.unwrap_or(u64::MAX).min((MAX_STEPS / (1 + edges.len())) as u64));
    for length in 0..=most {
        total += if length >= graph.count.min { texts[0] } else { 0 };
        // A path that is longer than there are nodes has a loop, which can be taken any number of times.
        let loops = graph.count.max.is_none() && length >= graph.nodes.len() as u64 && texts[0] > 0;
        if total >= PLENTY || loops {
            return Ok(NEVER);
        }
        spend(1 + edges.len() / 2)?;
        let mut longer = vec![0; texts.len()];
        edges
            .iter()
            .for_each(|&(source, width, target)| longer[source] = PLENTY.min(longer[source] + width * texts[target]));
        if longer == texts {
            let first_uncounted = graph.count.min.max(length + 1);
            let lengths = graph.count.max.map_or(PLENTY, |max| max.saturating_add(1).saturating_sub(first_uncounted));
            return Ok(NEVER.min(lengths.saturating_mul(texts[0]).saturating_add(total)));
        }
        texts = longer;
    }
    Ok(total)
}
