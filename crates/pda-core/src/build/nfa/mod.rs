//! The nondeterministic automata of the routines, unfolded from the grammar on demand.
//!
//! A node is a piece of an expression that is left to match, and the node that comes after it. Equal pairs are one
//! node. So inlining is entering an expression with the caller's next node, a tail call is a jump, and alternatives
//! that end alike share their endings.

mod bundles;

use std::sync::Arc;

use gbnf_frontend::{Count, Expr, ExprId, Grammar, Graph, Member, TokenRef, id_type};
use hashbrown::HashTable;
use smallvec::SmallVec;

use self::bundles::Bundles;
use super::facts::Facts;
use super::lengths::clamped;
use super::plan::Plan;
use super::utf8::{Utf8Id, Utf8Nodes};
use crate::counter::NEVER;
use crate::{CountSet, Counter, Fuel, Role, RoutineId, Symbol, fx_hash};

/// Jumps copy the callee. Past this many nodes for each expression, tail calls of other routines stay calls.
const NODES_PER_EXPR: usize = 200;
const MAX_LOOK_INSIDE: usize = 4;
const STEPS_PER_LOOKUP: usize = 4;
const STEPS_PER_NODE: usize = 26;
pub(super) const STEPS_PER_MOVE: usize = 6;
/// Stands for the member where a set is between two.
const BETWEEN: u32 = u32::MAX;
/// Room for a small grammar, whose compile would otherwise spend a good part of its time growing tables.
pub(super) const USUAL_NODES: usize = 896;

id_type! {
    /// A node of an [`Nfa`].
    pub(super) NodeId
}

#[derive(Debug)]
pub(super) struct Nfa {
    grammar: Arc<Grammar>,
    facts: Facts,
    plan: Plan,
    utf8: Utf8Nodes,
    bundles: Bundles,
    nodes: Vec<Node>,
    /// Finds a node by its task and the node after it.
    index: HashTable<NodeId>,
    /// How many nodes each routine has.
    pub sizes: Vec<usize>,
    pub fuel: Fuel,
    search: u32,
    todo: Vec<Leaf>,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    task: Task,
    next: NodeId,
    routine: RoutineId,
    /// In a counted routine, the node of its graph that the current item leads to. In a set, the current member.
    junction: u32,
    /// The last search that reached this node without, and with, beginning an item.
    seen_in: [u32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Task {
    /// The routine is over.
    End,
    /// An expression, from a byte of a literal, a part of a sequence, a round of a repeat or a node of a graph.
    From(ExprId, u32),
    /// The rest of a character.
    Bytes(Utf8Id),
    Call(RoutineId),
    /// Between two items of a counted routine, at a node of its graph.
    Junction(u32),
    /// After a member of a set, or before one if this is [`BETWEEN`].
    Seat(u32),
    /// After a match of a left-recursive rule, which its left-recursive alternatives can extend.
    Extend(ExprId),
    /// Any of the leaves of a [bundle](bundles).
    Bundle(u32),
}

/// A node that reads a symbol or ends the routine, and whether getting there begins a counted item.
pub(super) type Leaf = (NodeId, bool);

impl Nfa {
    pub fn new(grammar: Arc<Grammar>, facts: Facts, plan: Plan, bundle_width: usize) -> Self {
        // Node `r` is the end of routine `r`.
        let end = |index| Node {
            task: Task::End,
            next: NodeId::new(index),
            routine: RoutineId::new(index),
            junction: 0,
            seen_in: [0; 2],
        };
        let (nodes, sizes) = ((0..plan.routines.len()).map(end).collect(), vec![1; plan.routines.len()]);
        Self {
            grammar,
            facts,
            plan,
            utf8: Utf8Nodes::default(),
            bundles: Bundles::new(bundle_width),
            nodes,
            index: HashTable::with_capacity(USUAL_NODES),
            sizes,
            fuel: Fuel::default(),
            search: 0,
            todo: Vec::new(),
        }
    }

    pub fn start(&mut self, routine: RoutineId) -> NodeId {
        let expr = self.plan.routines[routine.index()];
        let task = match self.grammar.expr(expr) {
            Expr::Set(_) => Task::Seat(BETWEEN),
            _ if self.plan.traits[expr.index()].is_counted => Task::Junction(0),
            _ => Task::From(expr, 0),
        };
        self.node(task, NodeId::new(routine.index()))
    }

    pub fn routine(&self, node: NodeId) -> RoutineId {
        self.nodes[node.index()].routine
    }

    pub fn is_end(&self, node: NodeId) -> bool {
        node.index() < self.plan.routines.len()
    }

    /// What a state made of `kernel` demands of the count, if its routine is counted.
    pub fn counter(&self, kernel: &[NodeId]) -> Option<Counter> {
        let expr = self.plan.routines[self.routine(kernel[0]).index()];
        match self.grammar.expr(expr) {
            Expr::Limited(graph) => {
                let missing = |node: &NodeId| match self.nodes[node.index()].task {
                    Task::Bytes(rest) => self.utf8.missing_bytes(rest),
                    _ => 0,
                };
                let bounds = clamped(graph.count);
                let viable = 0..bounds.max?.saturating_sub(kernel.iter().map(missing).min()?);
                Some(Counter { counts_tokens: true, ..Counter::new(viable.into(), bounds) })
            }
            _ if !self.plan.traits[expr.index()].is_counted => None,
            Expr::Graph(graph) | Expr::Key(graph) => {
                let viable =
                    |node: &NodeId| self.facts.viable[&expr][self.nodes[node.index()].junction as usize].ranges();
                Some(Counter::new(kernel.iter().flat_map(viable).cloned().collect(), clamped(graph.count)))
            }
            Expr::Repeat(item, count) => {
                // Empty items never count, and can make up any shortfall.
                let bounds =
                    clamped(if self.facts.nullable[item.index()] { Count { min: 0, ..*count } } else { *count });
                Some(Counter::new(CountSet::from(0..bounds.max.map_or(NEVER, |max| max + 1)), bounds))
            }
            _ => unreachable!("only repeats and graphs are counted"),
        }
    }

    /// Whether `routine` is a set.
    pub fn is_set(&self, routine: RoutineId) -> bool {
        matches!(self.grammar.expr(self.plan.routines[routine.index()]), Expr::Set(_))
    }

    /// The member of a set that all of `kernel` is in, if there is one.
    pub fn member(&self, kernel: &[NodeId]) -> Option<u32> {
        let member = self.nodes[kernel[0].index()].junction;
        (member != BETWEEN && kernel.iter().all(|node| self.nodes[node.index()].junction == member)).then_some(member)
    }

    /// The role of a state that has these `leaves`, and has not settled on a member if its routine is a set.
    pub fn unsettled_role(&self, routine: RoutineId, leaves: &[Leaf]) -> Option<Role> {
        let members = leaves.iter().map(|(leaf, _)| self.nodes[leaf.index()].junction);
        match self.grammar.expr(self.plan.routines[routine.index()]) {
            Expr::Key(_) => Some(Role::Key),
            Expr::Set(set) if members.clone().any(|member| member == BETWEEN) => {
                Some(Role::Choosing((0..set.members.len() as u32).collect()))
            }
            Expr::Set(_) => Some(Role::Choosing(members.collect())),
            _ => None,
        }
    }

    fn node(&mut self, task: Task, next: NodeId) -> NodeId {
        self.fuel.spend(STEPS_PER_LOOKUP);
        let Self { nodes, index, .. } = self;
        let key_of = |nodes: &[Node], node: &NodeId| (nodes[node.index()].task, nodes[node.index()].next);
        let hash = fx_hash(&(task, next));
        if let Some(&known) = index.find(hash, |node| key_of(nodes, node) == (task, next)) {
            return known;
        }
        let (new, Node { routine, junction, .. }) = (NodeId::new(nodes.len()), nodes[next.index()]);
        let junction = if let Task::Junction(own) | Task::Seat(own) = task { own } else { junction };
        nodes.push(Node { task, next, routine, junction, seen_in: [0; 2] });
        index.insert_unique(hash, new, |node| fx_hash(&key_of(nodes, node)));
        self.sizes[routine.index()] += 1;
        self.fuel.spend(STEPS_PER_NODE);
        new
    }

    /// Appends to `leaves`, sorted, the leaves that `kernel` reaches without reading anything.
    pub fn close(&mut self, kernel: &[NodeId], leaves: &mut Vec<Leaf>) {
        let (grammar, start) = (Arc::clone(&self.grammar), leaves.len());
        self.search += 1;
        self.todo.extend(kernel.iter().map(|&node| (node, false)));
        while let Some((node, begins_item)) = self.todo.pop().filter(|_| !self.fuel.has_run_out()) {
            self.fuel.spend(2);
            let seen_in = &mut self.nodes[node.index()].seen_in[usize::from(begins_item)];
            if std::mem::replace(seen_in, self.search) != self.search && !self.unfold(&grammar, node, begins_item) {
                leaves.push((node, begins_item));
            }
        }
        leaves[start..].sort_unstable();
    }

    /// Queues what `node` leads to without reading anything. Returns false if it is a leaf.
    fn unfold(&mut self, grammar: &Grammar, node: NodeId, begins_item: bool) -> bool {
        let Node { task, next, routine, .. } = self.nodes[node.index()];
        match task {
            Task::End | Task::Bytes(_) | Task::Call(_) | Task::Bundle(_) => return false,
            Task::From(expr, at) => return self.unfold_expr(grammar, expr, at, next, begins_item),
            // The item that was begun turned out to be empty.
            Task::Junction(at) | Task::Seat(at) if begins_item && at != BETWEEN => {}
            Task::Seat(member) => {
                let expr = self.plan.routines[routine.index()];
                let Expr::Set(set) = grammar.expr(expr) else { unreachable!("only sets have seats") };
                if member == BETWEEN {
                    for (member, &Member { expr, .. }) in (0..).zip(&set.members) {
                        let after = self.node(Task::Seat(member), next);
                        self.enter(expr, after, begins_item);
                    }
                } else {
                    self.todo.push((next, false));
                    let between = self.node(Task::Seat(BETWEEN), next);
                    self.enter(set.separator, between, true);
                }
            }
            Task::Junction(at) => {
                let expr = self.plan.routines[routine.index()];
                let (accepting, edges) = match grammar.expr(expr) {
                    Expr::Graph(graph) | Expr::Key(graph) => {
                        (graph.nodes[at as usize].accepting, self.facts.live_edges(expr, graph, at).collect())
                    }
                    Expr::Repeat(item, _) => (true, vec![(*item, 0)]),
                    _ => unreachable!("only repeats and graphs are counted"),
                };
                self.todo.extend(accepting.then_some((next, false)));
                for (label, target) in edges {
                    let after = self.node(Task::Junction(target), next);
                    self.enter(label, after, true);
                }
            }
            Task::Extend(rule) => {
                self.todo.push((next, begins_item));
                for &choice in alternatives(grammar, rule) {
                    if starts_with(grammar, choice, rule) && self.facts.finishes[choice.index()] {
                        let rest = self.node(Task::From(choice, 1), node);
                        self.todo.push((rest, begins_item));
                    }
                }
            }
        }
        true
    }

    fn unfold_expr(&mut self, grammar: &Grammar, expr: ExprId, at: u32, next: NodeId, begins_item: bool) -> bool {
        match grammar.expr(expr) {
            Expr::Literal(_) | Expr::Spelled(_) | Expr::Token(_) => return false,
            Expr::Class(set) => {
                let bytes = self.utf8.class(expr, set);
                let node = self.node(Task::Bytes(bytes), next);
                self.todo.push((node, begins_item));
            }
            Expr::Rule(rule) => {
                // `a ::= a x | b` is the loop `b x*`.
                let choices = alternatives(grammar, expr);
                if !choices.iter().any(|&choice| starts_with(grammar, choice, expr)) {
                    self.enter(grammar.rule(*rule).body, next, begins_item);
                    return true;
                }
                let is_extending = self.nodes[next.index()].task == Task::Extend(expr);
                let extend = if is_extending { next } else { self.node(Task::Extend(expr), next) };
                for &base in choices.iter().filter(|&&choice| !starts_with(grammar, choice, expr)) {
                    self.enter(base, extend, begins_item);
                }
            }
            Expr::Sequence(parts) => match &parts[at as usize..] {
                [] => self.todo.push((next, begins_item)),
                [last] => self.enter(*last, next, begins_item),
                [part, ..] => {
                    let after = self.node(Task::From(expr, at + 1), next);
                    self.enter(*part, after, begins_item);
                }
            },
            Expr::Choice(parts) if self.is_bundled(expr, parts.len(), next) => return false,
            Expr::Choice(parts) => parts.iter().for_each(|&part| self.enter(part, next, begins_item)),
            Expr::Repeat(item, count) => {
                self.todo.extend((u64::from(at) >= count.min).then_some((next, begins_item)));
                let after = match count.max {
                    Some(max) if max == u64::from(at) + 1 => next,
                    None if u64::from(at) >= count.min => self.node(Task::From(expr, at), next),
                    _ => self.node(Task::From(expr, at + 1), next),
                };
                self.enter(*item, after, begins_item);
            }
            Expr::Set(_) => unreachable!("a set is always called"),
            Expr::Graph(graph) | Expr::Key(graph) | Expr::Limited(graph) => {
                self.todo.extend(graph.nodes[at as usize].accepting.then_some((next, begins_item)));
                for (label, target) in self.facts.live_edges(expr, graph, at).collect::<SmallVec<_, 8>>() {
                    let after = self.graph_node(grammar, expr, graph, target, next);
                    self.enter(label, after, begins_item);
                }
            }
        }
        true
    }

    /// The node for standing at `at` in a graph. Where only a last expression is left, that is the node of its first
    /// part, so that a character which leads into a loop shares its inner states with the loop's own characters.
    fn graph_node(&mut self, grammar: &Grammar, expr: ExprId, graph: &Graph, at: u32, mut next: NodeId) -> NodeId {
        let here = &graph.nodes[at as usize];
        let mut last = match here.edges[..] {
            [] => return next,
            [(label, end)] if !here.accepting && graph.nodes[end as usize].edges.is_empty() => label,
            _ => return self.node(Task::From(expr, at), next),
        };
        let original_next = next;
        for _ in 0..MAX_LOOK_INSIDE {
            match grammar.expr(last) {
                _ if self.plan.routine_of[last.index()].is_some_and(|callee| !self.is_jump(last, callee, next)) => {
                    break;
                }
                Expr::Rule(rule) => last = grammar.rule(*rule).body,
                Expr::Sequence(parts) if parts.len() > 1 => {
                    (next, last) = (self.node(Task::From(last, 1), next), parts[0])
                }
                Expr::Repeat(..) => return self.node(Task::From(last, 0), next),
                _ => break,
            }
        }
        self.node(Task::From(expr, at), original_next)
    }

    /// Queues the node that matches `expr` and then goes on at `next`.
    fn enter(&mut self, expr: ExprId, next: NodeId, begins_item: bool) {
        if !self.facts.finishes[expr.index()] {
            return;
        }
        let task = match self.plan.routine_of[expr.index()] {
            Some(callee) if !self.is_jump(expr, callee, next) => {
                self.todo.extend(self.facts.nullable[expr.index()].then_some((next, begins_item)));
                Task::Call(callee)
            }
            _ => Task::From(expr, 0),
        };
        let node = self.node(task, next);
        self.todo.push((node, begins_item));
    }

    fn is_jump(&self, expr: ExprId, callee: RoutineId, next: NodeId) -> bool {
        let (traits, after) = (self.plan.traits[expr.index()], self.nodes[next.index()]);
        let has_room = self.nodes.len() < NODES_PER_EXPR * self.plan.traits.len();
        match after.task {
            Task::End => !traits.needs_frame && (callee == after.routine || has_room),
            // In `a ::= a "&" a`, whatever would extend the last `a` can extend the outer one instead.
            task => task == Task::Extend(expr),
        }
    }

    /// Calls `visit` with the first and last symbol of each range that `leaf` reads, and the node after it.
    pub fn for_each_move(&mut self, leaf: NodeId, mut visit: impl FnMut(Symbol, Symbol, NodeId)) {
        let Node { task, next, .. } = self.nodes[leaf.index()];
        match task {
            Task::Call(callee) => visit(Symbol::call(callee), Symbol::call(callee), next),
            Task::Bytes(bytes) => {
                for index in 0..self.utf8.edges(bytes).len() {
                    let (first, last, rest) = self.utf8.edges(bytes)[index];
                    visit(
                        Symbol::byte(first),
                        Symbol::byte(last),
                        rest.map_or(next, |rest| self.node(Task::Bytes(rest), next)),
                    );
                }
            }
            Task::From(expr, at) => match self.grammar.expr(expr) {
                Expr::Literal(text) | Expr::Spelled(text) => {
                    let (byte, is_last) = (Symbol::byte(text.as_bytes()[at as usize]), at as usize + 1 == text.len());
                    visit(byte, byte, if is_last { next } else { self.node(Task::From(expr, at + 1), next) });
                }
                Expr::Token(token) => {
                    let TokenRef::Ids(ids) = &token.named else { unreachable!("only listed ids can finish") };
                    ids.ranges()
                        .iter()
                        .for_each(|ids| visit(Symbol::token(ids.start), Symbol::token(ids.end - 1), next));
                }
                Expr::Choice(_) => {
                    self.bundled_moves(leaf).iter().for_each(|&(first, last, to)| visit(first, last, to))
                }
                _ => unreachable!("no other expression is a leaf"),
            },
            Task::Bundle(_) => self.bundled_moves(leaf).iter().for_each(|&(first, last, to)| visit(first, last, to)),
            Task::End | Task::Junction(_) | Task::Seat(_) | Task::Extend(_) => {}
        }
    }
}

/// The top-level choices of the rule that `reference` refers to, if it has several.
fn alternatives(grammar: &Grammar, reference: ExprId) -> &[ExprId] {
    match grammar.expr(reference) {
        Expr::Rule(rule) => match grammar.expr(grammar.rule(*rule).body) {
            Expr::Choice(choices) => choices,
            _ => &[],
        },
        _ => &[],
    }
}

fn starts_with(grammar: &Grammar, expr: ExprId, first: ExprId) -> bool {
    matches!(grammar.expr(expr), Expr::Sequence(parts) if parts.first() == Some(&first))
}
