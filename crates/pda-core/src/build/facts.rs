//! What each expression can do: finish, match the empty text, begin with a byte, and be followed by one.

use fxhash::FxHashMap;
use gbnf_frontend::limits::{LimitError, metered};
use gbnf_frontend::{Count, Expr, ExprId, Grammar, Graph, TokenRef};

use super::lengths::viable_counts;
use super::outline::Outline;
use super::rosters::roster;
use super::utf8::lead_bytes;
use crate::tally::Roster;
use crate::{BuildError, ByteSet, CountSet, Worklist};

/// Each vector is indexed by expression. Alternatives that cannot finish count for nothing.
#[derive(Debug)]
pub(super) struct Facts {
    pub finishes: Vec<bool>,
    pub nullable: Vec<bool>,
    pub first: Vec<ByteSet>,
    /// For each graph, the counts with which each of its nodes can finish.
    pub viable: FxHashMap<ExprId, Vec<CountSet>>,
    /// The rules of each set.
    pub rosters: FxHashMap<ExprId, Roster>,
}

impl Facts {
    pub fn new(grammar: &Grammar, outline: &Outline) -> Result<Self, BuildError> {
        metered(|| Self::find(grammar, outline))?
    }

    fn find(grammar: &Grammar, outline: &Outline) -> Result<Self, BuildError> {
        let size = grammar.exprs().len();
        let mut facts = Self {
            finishes: vec![false; size],
            nullable: vec![false; size],
            first: vec![ByteSet::default(); size],
            viable: FxHashMap::default(),
            rosters: FxHashMap::default(),
        };
        let mut outcome = Ok(false);
        outline.settle_upward(|id| {
            if outcome.is_ok() {
                outcome = facts.can_finish(grammar, id);
            }
            outcome == Ok(true) && !std::mem::replace(&mut facts.finishes[id.index()], true)
        })?;
        outcome?;
        if !facts.finishes[grammar.root().index()] {
            let rule = grammar.rule(outline.owner[facts.culprit(grammar).index()]);
            return Err(BuildError::NeverFinishes { rule: rule.name.clone(), place: rule.place.clone() });
        }
        outline.settle_upward(|id| {
            let before = (facts.nullable[id.index()], facts.first[id.index()]);
            let after = if facts.finishes[id.index()] { facts.beginning(grammar, id) } else { before };
            (facts.nullable[id.index()], facts.first[id.index()]) = after;
            after != before
        })?;
        Ok(facts)
    }

    fn can_finish(&mut self, grammar: &Grammar, id: ExprId) -> Result<bool, BuildError> {
        let finishes = |part: &ExprId| self.finishes[part.index()];
        Ok(match grammar.expr(id) {
            Expr::Literal(_) | Expr::Spelled(_) | Expr::Class(_) => true,
            Expr::Token(token) => matches!(&token.named, TokenRef::Ids(ids) if !token.negated && !ids.is_empty()),
            Expr::Rule(rule) => finishes(&grammar.rule(*rule).body),
            Expr::Sequence(parts) => parts.iter().all(finishes),
            Expr::Choice(parts) => parts.iter().any(finishes),
            Expr::Repeat(item, count) => count.min == 0 || finishes(item),
            Expr::Set(set) => {
                let roster = roster(grammar, set, |part| finishes(&part))?;
                self.rosters.entry(id).insert_entry(roster).get().is_possible()
            }
            Expr::Graph(graph) | Expr::Key(graph) | Expr::Limited(graph) => {
                let viable = viable_counts(graph, |label| finishes(&label))?;
                let from_start = viable[0].contains(0);
                self.viable.insert(id, viable);
                from_start
            }
        })
    }

    /// Follows parts that cannot finish from the root, to one that has no such part or that is in a cycle of them.
    fn culprit(&self, grammar: &Grammar) -> ExprId {
        let mut seen = vec![false; self.finishes.len()];
        let mut culprit = grammar.root();
        while !std::mem::replace(&mut seen[culprit.index()], true) {
            let mut inner = None;
            grammar.for_each_part(culprit, |part| {
                let is_stuck = !self.finishes[part.index()] && part != ExprId::NOTHING;
                if is_stuck && inner.is_none_or(|earlier: ExprId| seen[earlier.index()]) {
                    inner = Some(part);
                }
            });
            culprit = inner.unwrap_or(culprit);
        }
        culprit
    }

    /// Whether an expression that can finish is nullable, and its first bytes, from those of its parts.
    fn beginning(&self, grammar: &Grammar, id: ExprId) -> (bool, ByteSet) {
        let mut first = ByteSet::default();
        let mut begin_with = |part: ExprId| {
            first |= self.first[part.index()];
            self.nullable[part.index()]
        };
        let nullable = match grammar.expr(id) {
            Expr::Literal(text) | Expr::Spelled(text) => {
                first.insert(text.as_bytes()[0]);
                false
            }
            Expr::Class(set) => return (false, lead_bytes(set)),
            Expr::Token(_) => false,
            Expr::Rule(rule) => begin_with(grammar.rule(*rule).body),
            Expr::Sequence(parts) => parts.iter().all(|&part| begin_with(part)),
            Expr::Choice(parts) => parts.iter().fold(false, |nullable, &part| begin_with(part) | nullable),
            Expr::Repeat(item, count) => begin_with(*item) || count.min == 0,
            Expr::Set(set) => {
                let (roster, start) = (&self.rosters[&id], self.rosters[&id].start());
                start.open.iter().for_each(|member| _ = begin_with(set.members[member as usize].expr));
                roster.min == 0 && start.missing.len() == 0
            }
            Expr::Graph(graph) | Expr::Key(graph) | Expr::Limited(graph) => {
                let mut nodes = Worklist::default();
                nodes.add(0);
                while let Some(node) = nodes.take() {
                    self.live_edges(id, graph, node)
                        .filter(|edge| begin_with(edge.0))
                        .for_each(|edge| nodes.add(edge.1));
                }
                graph.count.min == 0 && nodes.items().iter().any(|&node| graph.nodes[node as usize].accepting)
            }
        };
        (nullable, first)
    }

    /// The edges from `node` of the graph `id` after which it can finish under some count.
    pub fn live_edges<'a>(
        &'a self,
        id: ExprId,
        graph: &'a Graph,
        node: u32,
    ) -> impl Iterator<Item = (ExprId, u32)> + 'a {
        let viable = &self.viable[&id];
        let edges = graph.nodes[node as usize].edges.iter().copied();
        edges.filter(|&(label, target)| self.finishes[label.index()] && !viable[target as usize].is_empty())
    }

    /// For each expression, at least the bytes that can come right after it.
    pub fn follow(&self, grammar: &Grammar, outline: &Outline) -> Result<Vec<ByteSet>, LimitError> {
        let mut follow = vec![ByteSet::default(); self.first.len()];
        outline.settle_downward(|id, revisit| {
            let mut after = follow[id.index()];
            let mut followed_by = |part: ExprId, bytes: ByteSet| {
                if !follow[part.index()].includes(&bytes) {
                    follow[part.index()] |= bytes;
                    revisit(part);
                }
            };
            match grammar.expr(id) {
                _ if !self.finishes[id.index()] => {}
                Expr::Sequence(parts) => {
                    for &part in parts.iter().rev() {
                        followed_by(part, after);
                        after = if self.nullable[part.index()] { after } else { ByteSet::default() };
                        after |= self.first[part.index()];
                    }
                }
                Expr::Repeat(item, count) if *count != Count::OPTIONAL => {
                    after |= self.first[item.index()];
                    followed_by(*item, after);
                }
                Expr::Set(set) => {
                    let mut members = ByteSet::default();
                    set.members.iter().for_each(|member| members |= self.first[member.expr.index()]);
                    followed_by(set.separator, members);
                    after |= self.first[set.separator.index()];
                    after |= if self.nullable[set.separator.index()] { members } else { ByteSet::default() };
                    set.members.iter().for_each(|member| followed_by(member.expr, after));
                }
                Expr::Graph(graph) | Expr::Key(graph) | Expr::Limited(graph) => {
                    let ahead = self.bytes_ahead(graph, after);
                    graph
                        .nodes
                        .iter()
                        .flat_map(|node| &node.edges)
                        .for_each(|&(label, target)| followed_by(label, ahead[target as usize]));
                }
                _ => grammar.for_each_part(id, |part| followed_by(part, after)),
            }
        })?;
        Ok(follow)
    }

    /// The bytes that can come next at each node of a graph, which `after` can follow.
    fn bytes_ahead(&self, graph: &Graph, after: ByteSet) -> Vec<ByteSet> {
        let mut ahead = vec![ByteSet::default(); graph.nodes.len()];
        let mut skipping = vec![Vec::new(); graph.nodes.len()];
        for (index, node) in graph.nodes.iter().enumerate() {
            ahead[index] = if node.accepting { after } else { ByteSet::default() };
            for &(label, target) in &node.edges {
                ahead[index] |= self.first[label.index()];
                skipping[target as usize].extend(self.nullable[label.index()].then_some(index));
            }
        }
        let mut changed: Vec<_> = (0..graph.nodes.len()).collect();
        while let Some(target) = changed.pop() {
            let bytes = ahead[target];
            for &source in &skipping[target] {
                changed.extend((!ahead[source].includes(&bytes)).then_some(source));
                ahead[source] |= bytes;
            }
        }
        ahead
    }
}
