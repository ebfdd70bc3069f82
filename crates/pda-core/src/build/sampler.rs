//! Draws random members of a grammar's language.
//!
//! A derivation chooses freely for a while, and then takes the cheapest way out of whatever is still open.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use fxhash::FxHashMap;
use gbnf_frontend::limits::{LimitError, Limits};
use gbnf_frontend::{CharSet, Expr, ExprId, Grammar, Graph, Set, TokenRef};
use rand::prelude::*;

use super::facts::Facts;
use super::outline::Outline;
use crate::BuildError;
use crate::tally::Roster;

/// The most choices that one derivation makes freely.
const MAX_FREE_CHOICES: usize = 300;
/// What one job of a derivation weighs, in steps of `max_work`.
const STEPS_PER_JOB: u64 = 5;
const KEEP_GOING: f64 = 0.8;
const UNREACHABLE: u64 = u64::MAX;

/// A part of a sample.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// A stretch of text.
    Text(String),
    /// The token that a token terminal matched.
    Token(u32),
}

/// Draws members of the language of a bound grammar.
#[derive(Debug)]
pub struct Sampler {
    grammar: Arc<Grammar>,
    facts: Facts,
    /// The size of each expression's smallest derivation.
    costs: Vec<u64>,
    /// For each graph, the same for finishing from each of its nodes, whatever the count.
    node_costs: FxHashMap<ExprId, Vec<u64>>,
}

/// An expression to derive, from a node of a graph and after a number of items.
type Task = (ExprId, u32, u64);

/// A derivation under way.
struct Derivation<'a, R> {
    rng: &'a mut R,
    free_choices: usize,
    steps_left: u64,
}

enum Job {
    Derive(Task),
    Write(String),
}

impl Job {
    fn whole(expr: ExprId) -> Self {
        Self::Derive((expr, 0, 0))
    }
}

impl Sampler {
    /// Fails if the language is empty.
    pub fn new(grammar: Arc<Grammar>) -> Result<Self, BuildError> {
        let outline = Outline::new(&grammar);
        let facts = Facts::new(&grammar, &outline)?;
        let (mut costs, mut node_costs) = (vec![UNREACHABLE; grammar.exprs().len()], FxHashMap::default());
        outline.settle_upward(|id| {
            let cost = |part: &ExprId| costs[part.index()];
            let of_parts = match grammar.expr(id) {
                _ if !facts.finishes[id.index()] => UNREACHABLE,
                Expr::Literal(_) | Expr::Spelled(_) | Expr::Class(_) | Expr::Token(_) => 0,
                Expr::Rule(rule) => cost(&grammar.rule(*rule).body),
                Expr::Sequence(parts) => parts.iter().map(cost).fold(0, u64::saturating_add),
                Expr::Choice(parts) => parts.iter().map(cost).fold(UNREACHABLE, u64::min),
                Expr::Repeat(item, count) => cost(item).saturating_mul(count.min.min(max_items())),
                Expr::Set(set) => {
                    let members = cheapest_members(set, &facts.rosters[&id], &costs);
                    let members = members.iter().map(|&member| cost(&set.members[member].expr));
                    members
                        .reduce(|sum, next| sum.saturating_add(next).saturating_add(cost(&set.separator)))
                        .unwrap_or(0)
                }
                Expr::Graph(graph) | Expr::Key(graph) | Expr::Limited(graph) => {
                    node_costs.entry(id).insert_entry(finishing_costs(graph, &costs)).get()[0]
                        .saturating_add(graph.count.min)
                }
            };
            let cost = of_parts.saturating_add(1).min(costs[id.index()]);
            std::mem::replace(&mut costs[id.index()], cost) != cost
        })?;
        Ok(Self { grammar, facts, costs, node_costs })
    }

    /// One member. Fails if it would take more than the `max_work` in force.
    pub fn sample(&self, rng: &mut impl Rng) -> Result<Vec<Piece>, BuildError> {
        let free_choices = rng.random_range(MAX_FREE_CHOICES / 10..MAX_FREE_CHOICES);
        let steps_left = Limits::in_force().max_work;
        let pieces = self.derive(self.grammar.root(), &mut Derivation { rng, free_choices, steps_left });
        Ok(pieces.ok_or(LimitError::Work(steps_left))?)
    }

    fn derive(&self, expr: ExprId, derivation: &mut Derivation<impl Rng>) -> Option<Vec<Piece>> {
        let (mut pieces, mut todo) = (Vec::new(), vec![Job::whole(expr)]);
        while let Some(job) = todo.pop() {
            derivation.steps_left = derivation.steps_left.checked_sub(STEPS_PER_JOB)?;
            let Derivation { rng, free_choices, .. } = derivation;
            let mut write = |text: &str| match pieces.last_mut() {
                Some(Piece::Text(last)) => last.push_str(text),
                _ => pieces.push(Piece::Text(text.into())),
            };
            let task = match job {
                Job::Derive(task) => task,
                Job::Write(text) => {
                    write(&text);
                    continue;
                }
            };
            match self.grammar.expr(task.0) {
                Expr::Literal(text) | Expr::Spelled(text) => write(text),
                Expr::Class(set) => write(pick_char(set, rng).encode_utf8(&mut [0; 4])),
                Expr::Token(token) => {
                    let TokenRef::Ids(ids) = &token.named else { unreachable!("only listed ids can finish") };
                    pieces.push(Piece::Token(pick(ids.ranges(), rng)));
                }
                Expr::Rule(rule) => todo.push(Job::whole(self.grammar.rule(*rule).body)),
                Expr::Sequence(parts) => todo.extend(parts.iter().rev().copied().map(Job::whole)),
                Expr::Set(set) => todo.extend(self.list(task.0, set, derivation)?.into_iter().rev()),
                Expr::Choice(_) | Expr::Repeat(..) | Expr::Graph(_) | Expr::Key(_) | Expr::Limited(_) => {
                    let (may_end, ways) = self.ways_on(task);
                    *free_choices = free_choices.saturating_sub(1);
                    let way = match free_choices {
                        0 => ways.iter().filter(|_| !may_end).min_by_key(|way| way.cost),
                        _ => ways.choose(rng).filter(|_| !may_end || rng.random_bool(KEEP_GOING)),
                    };
                    todo.extend(
                        way.iter().flat_map(|way| way.after.into_iter().chain([(way.next, 0, 0)])).map(Job::Derive),
                    );
                }
            }
        }
        Some(pieces)
    }

    /// The parts of one list of a set, with its keys already drawn.
    fn list(&self, id: ExprId, set: &Set, derivation: &mut Derivation<impl Rng>) -> Option<Vec<Job>> {
        let roster = &self.facts.rosters[&id];
        let mut members = cheapest_members(set, roster, &self.costs);
        while derivation.free_choices > 0
            && (members.len() as u64) < roster.max
            && derivation.rng.random_bool(KEEP_GOING)
        {
            derivation.free_choices -= 1;
            let member = (0..set.members.len()).choose(derivation.rng)?;
            let uses = members.iter().filter(|&&other| other == member).count() as u64;
            members.extend((uses < roster.seats[member].capacity).then_some(member));
        }
        if set.is_ordered {
            members.sort_unstable()
        } else {
            members.shuffle(derivation.rng)
        }

        let (mut jobs, mut keys) = (Vec::new(), HashSet::new());
        for member in members {
            jobs.extend((!jobs.is_empty()).then(|| Job::whole(set.separator)));
            for &part in self.grammar.parts_in_turn(&set.members[member].expr) {
                let is_key = matches!(self.grammar.expr(part), Expr::Key(_));
                jobs.push(if is_key {
                    Job::Write(self.new_key(part, &mut keys, derivation)?)
                } else {
                    Job::whole(part)
                });
            }
        }
        Some(jobs)
    }

    fn new_key(
        &self,
        key: ExprId,
        taken: &mut HashSet<String>,
        derivation: &mut Derivation<impl Rng>,
    ) -> Option<String> {
        loop {
            let mut attempt = Derivation {
                rng: derivation.rng,
                free_choices: MAX_FREE_CHOICES / 10,
                steps_left: derivation.steps_left,
            };
            let Some(Piece::Text(text)) = self.derive(key, &mut attempt)?.pop() else { unreachable!("a key is text") };
            derivation.steps_left = attempt.steps_left;
            if taken.insert(text.clone()) {
                return Some(text);
            }
        }
    }

    /// Whether a choice, repeat or graph may end here, and how it can go on.
    fn ways_on(&self, (id, node, count): Task) -> (bool, Vec<Way>) {
        let way = |next: ExprId, after, later: u64| {
            self.facts.finishes[next.index()].then(|| Way {
                next,
                after,
                cost: self.costs[next.index()].saturating_add(later),
            })
        };
        match self.grammar.expr(id) {
            Expr::Choice(parts) => (false, parts.iter().filter_map(|&part| way(part, None, 0)).collect()),
            Expr::Repeat(item, bounds) => {
                let again = way(*item, Some((id, 0, count + 1)), 0).filter(|_| bounds.max != Some(count));
                (count >= bounds.min || self.facts.nullable[item.index()], Vec::from_iter(again))
            }
            kind @ (Expr::Graph(graph) | Expr::Key(graph) | Expr::Limited(graph)) => {
                // A character may take a token for each of its bytes.
                let next = count + if matches!(kind, Expr::Limited(_)) { char::MAX.len_utf8() as u64 } else { 1 };
                let here = &graph.nodes[node as usize];
                let edges = here.edges.iter().filter(|edge| self.facts.viable[&id][edge.1 as usize].contains(next));
                let ways = edges.filter_map(|&(label, target)| {
                    way(label, Some((id, target, next)), self.node_costs[&id][target as usize])
                });
                (here.accepting && graph.count.contains(count), ways.collect())
            }
            _ => unreachable!("other expressions offer no choice"),
        }
    }
}

struct Way {
    next: ExprId,
    after: Option<Task>,
    cost: u64,
}

/// No sample holds more items than this, so larger counts are all alike.
fn max_items() -> u64 {
    Limits::in_force().max_work / STEPS_PER_JOB
}

/// The members of the cheapest list that a possible set has, as far as a sample can hold them.
fn cheapest_members(set: &Set, roster: &Roster, costs: &[u64]) -> Vec<usize> {
    let mut members: Vec<_> = (0..set.members.len()).filter(|&member| set.members[member].is_required).collect();
    let wanted = roster.min.saturating_sub(members.len() as u64).min(max_items());
    let extras = roster.cheapest_extras(wanted, |member| costs[set.members[member].expr.index()]);
    members.extend(extras.flat_map(|(member, times)| std::iter::repeat_n(member, times as usize)));
    members
}

fn finishing_costs(graph: &Graph, label_costs: &[u64]) -> Vec<u64> {
    let mut costs: Vec<_> = graph.nodes.iter().map(|node| if node.accepting { 0 } else { UNREACHABLE }).collect();
    loop {
        let mut is_settled = true;
        for (index, node) in graph.nodes.iter().enumerate().rev() {
            let through = node
                .edges
                .iter()
                .map(|&(label, target)| label_costs[label.index()].saturating_add(costs[target as usize]));
            let best = through.fold(costs[index], u64::min);
            is_settled &= std::mem::replace(&mut costs[index], best) == best;
        }
        if is_settled {
            return costs;
        }
    }
}

/// Mostly a printable ASCII character, where the set has one.
fn pick_char(set: &CharSet, rng: &mut impl Rng) -> char {
    let printable = set.intersection(&CharSet::from(' '..='~'));
    let from = if !printable.is_empty() && rng.random_bool(0.9) { &printable } else { set };
    char::from_u32(pick(from.code_points().ranges(), rng)).expect("a CharSet holds only scalar values")
}

fn pick(ranges: &[Range<u32>], rng: &mut impl Rng) -> u32 {
    let range = ranges.choose_weighted(rng, |range| range.len().min(100)).expect("the set is not empty");
    rng.random_range(range.clone())
}
