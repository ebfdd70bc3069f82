//! Sets and keys for the reference machine: a stack lists the members and the keys that it has had.

use std::collections::BTreeSet;

use gbnf_frontend::{CharSet, Count, Expr, ExprId, Grammar, Graph, Set};

/// What a stack remembers of the set or the key that it is in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Notes {
    /// The members so far, in turn.
    pub members: Vec<usize>,
    /// The texts of their keys.
    pub keys: BTreeSet<String>,
    /// The text of the key that is being read.
    pub text: String,
}

/// A set, with how often each of its members can occur.
#[derive(Clone, Debug)]
pub(super) struct Listing {
    pub set: Set,
    capacities: Vec<u64>,
    most: u64,
}

impl Listing {
    /// Only the expressions that `usable` picks can be matched.
    pub fn new(grammar: &Grammar, set: &Set, usable: impl Fn(&ExprId) -> bool) -> Self {
        let capacities = set.members.iter().map(|member| match grammar.key_of(member.expr) {
            _ if !usable(&member.expr) => 0,
            _ if !member.repeats => 1,
            Some((_, graph)) => text_count(grammar, graph),
            None => u64::MAX,
        });
        let most = set.count.max.unwrap_or(u64::MAX).min(if usable(&set.separator) { u64::MAX } else { 1 });
        Self { set: set.clone(), capacities: capacities.collect(), most }
    }

    /// Whether `members` is a whole list.
    pub fn is_complete(&self, members: &[usize]) -> bool {
        self.set.count.contains(members.len() as u64) && self.missing(members).next().is_none()
    }

    /// Whether some whole list begins with `members`.
    pub fn can_complete(&self, members: &[usize]) -> bool {
        let first_allowed = if self.set.is_ordered { members.last().copied().unwrap_or(0) } else { 0 };
        let uses = |member: usize| members.iter().filter(|&&other| other == member).count() as u64;
        let spare =
            (first_allowed..self.capacities.len()).map(|member| self.capacities[member].saturating_sub(uses(member)));
        let longest = spare.fold(members.len() as u64, u64::saturating_add).min(self.most);
        let shortest = (members.len() + self.missing(members).count()) as u64;
        (!self.set.is_ordered || members.is_sorted())
            && members.last().is_none_or(|&last| uses(last) <= self.capacities[last])
            && self.missing(members).all(|member| member >= first_allowed && self.capacities[member] > 0)
            && shortest.max(self.set.count.min) <= longest
    }

    fn missing(&self, members: &[usize]) -> impl Iterator<Item = usize> {
        (0..self.capacities.len()).filter(|member| self.set.members[*member].is_required && !members.contains(member))
    }
}

/// The characters of a key's label, in turn; or `None` if it matches nothing.
pub(super) fn label_chars(grammar: &Grammar, label: ExprId) -> Option<Vec<CharSet>> {
    match grammar.expr(label) {
        Expr::Class(set) => Some(vec![set.clone()]),
        Expr::Literal(text) => Some(text.chars().map(CharSet::from).collect()),
        _ => None,
    }
}

/// How many texts a key has, from the number of paths that reach each node in each number of edges.
fn text_count(grammar: &Grammar, graph: &Graph) -> u64 {
    const PLENTY: u64 = 1 << 32;
    let width = |set: &CharSet| set.code_points().ranges().iter().map(|codes| codes.len() as u64).sum::<u64>();
    let Count { min, max } = graph.count;
    // With no upper bound, there are endless texts exactly if one is this long, and then one is at most twice as long.
    let long = min + graph.nodes.len() as u64;
    let (mut paths, mut total) = (vec![0; graph.nodes.len()], 0);
    paths[0] = 1;
    for length in 0..=max.unwrap_or(2 * long) {
        let mut next = vec![0; paths.len()];
        for (node, &count) in graph.nodes.iter().zip(&paths).filter(|(_, count)| **count > 0) {
            total += if node.accepting && length >= min { count } else { 0 };
            if total >= PLENTY || (node.accepting && max.is_none() && length >= long) {
                return u64::MAX;
            }
            for &(label, target) in &node.edges {
                let texts = label_chars(grammar, label).map_or(0, |chars| chars.iter().map(width).product());
                next[target as usize] = PLENTY.min(next[target as usize] + count * texts);
            }
        }
        paths = next;
    }
    total
}

/// A key's graph, with each label as the characters that it has in turn.
#[derive(Clone, Debug)]
pub(super) struct KeyGraph {
    /// Whether each node accepts, and its edges.
    pub nodes: Vec<(bool, Vec<KeyEdge>)>,
    pub count: Count,
}

/// The characters of a label, and the node that it leads to.
pub(super) type KeyEdge = (Vec<CharSet>, usize);

impl KeyGraph {
    pub fn new(grammar: &Grammar, graph: &Graph) -> Self {
        let edge = |&(label, target): &(ExprId, u32)| Some((label_chars(grammar, label)?, target as usize));
        let nodes = graph.nodes.iter().map(|node| (node.accepting, node.edges.iter().filter_map(edge).collect()));
        Self { nodes: nodes.collect(), count: graph.count }
    }

    /// Takes `text` out of the language, by giving its path nodes of its own of which the last does not accept.
    pub fn remove(&mut self, mut text: &str) {
        // The start is about to change, so the edges that lead back to it need a copy.
        let old_start = self.nodes.len();
        self.nodes.push(self.nodes[0].clone());
        self.nodes
            .iter_mut()
            .flat_map(|node| &mut node.1)
            .filter(|edge| edge.1 == 0)
            .for_each(|edge| edge.1 = old_start);
        let mut node = 0;
        while !text.is_empty() {
            let copy = self.nodes.len();
            let fits = |label: &[CharSet]| {
                label.iter().zip(text.chars()).filter(|(set, char)| set.contains(*char)).count() == label.len()
            };
            let edges = &mut self.nodes[node].1;
            let Some(index) = edges.iter().position(|edge| fits(&edge.0)) else { return };
            let (label, target) = edges.swap_remove(index);
            let read: Vec<_> = text.chars().take(label.len()).collect();
            let others = label[0].difference(&read[0].into());
            edges.extend((!others.is_empty()).then(|| (vec![others], target)));
            edges.push((read.iter().copied().map(CharSet::from).collect(), copy));
            self.nodes.push(self.nodes[target].clone());
            (node, text) = (copy, &text[read.iter().map(|char| char.len_utf8()).sum()..]);
        }
        self.nodes[node].0 = false;
    }
}
