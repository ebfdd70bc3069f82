//! A grammar as one flat array of elements, without the alternatives that can never finish.

use super::sets::{KeyEdge, KeyGraph, Listing};
use gbnf_frontend::{CharSet, Count, Expr, ExprId, Grammar, Graph, GraphNode, RangeSet, RuleId, Set, TokenRef};
use hashbrown::HashMap;

#[derive(Clone, Debug)]
pub(super) enum Element {
    Chars(CharSet, Within),
    Tokens(RangeSet<u32>),
    /// A match of `expr` that is not empty; or, with `or_skip`, nothing.
    Call {
        expr: ExprId,
        or_skip: bool,
    },
    /// Standing at a node of a repeat or a graph.
    Node {
        counted: usize,
        node: usize,
    },
    /// Standing after a member of a set.
    List(usize),
    /// Standing before a member of a set.
    Member(usize),
    /// The start of a key, which goes on at the next element when it ends.
    Key(usize),
    /// The end of a key, which goes on at this position.
    KeyEnd(usize),
    End,
}

/// What a character is a part of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Within {
    Text,
    Key,
    /// A text that reaches into at most this many tokens.
    Limited(u64),
}

/// A set, and the positions of its parts.
#[derive(Clone, Debug)]
pub(super) struct List {
    pub listing: Listing,
    pub separator: usize,
    pub members: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Program {
    pub elements: Vec<Element>,
    pub counted: Vec<Counted>,
    pub lists: Vec<List>,
    pub keys: Vec<KeyGraph>,
    /// For each expression, where its alternatives start.
    alternatives: Vec<Vec<usize>>,
    /// For each expression, the rule that it refers to.
    pub rules: Vec<Option<RuleId>>,
}

impl Program {
    /// The position of the call of the root.
    pub const START: usize = 0;
    /// The position of the `End` after it, which every repeat also leaves by.
    pub const END: usize = 1;

    pub fn new(grammar: &Grammar) -> Self {
        let finishes = settle(grammar, |terminal| match terminal {
            Expr::Token(token) => matches!(&token.named, TokenRef::Ids(ids) if !token.negated && !ids.is_empty()),
            _ => true,
        });
        let mut writer = Writer { grammar, nullable: settle(grammar, |_| false), finishes, program: Self::default() };
        writer.write_part(grammar.root());
        writer.program.elements.push(Element::End);
        let alternatives = grammar.exprs().map(|(id, _)| writer.write_alternatives(id)).collect();
        let rules = grammar.exprs().map(|(_, expr)| if let Expr::Rule(rule) = expr { Some(*rule) } else { None });
        Self { alternatives, rules: rules.collect(), ..writer.program }
    }

    /// Writes a key that goes on at the position `back`, and returns where it starts.
    pub fn write_key(&mut self, key: &KeyGraph, back: usize) -> usize {
        let (counted, start) = (self.counted.len(), self.elements.len());
        self.elements.extend([Element::Node { counted, node: 0 }, Element::KeyEnd(back)]);
        let mut write_edge = |(label, node): &KeyEdge| {
            let position = self.elements.len();
            self.elements.extend(label.iter().map(|set| Element::Chars(set.clone(), Within::Key)));
            self.elements.push(Element::Node { counted, node: *node });
            (position, *node)
        };
        let edges: Vec<Vec<_>> = key.nodes.iter().map(|node| node.1.iter().map(&mut write_edge).collect()).collect();
        let nodes = key.nodes.iter().map(|(accepting, edges)| GraphNode {
            accepting: *accepting,
            edges: edges.iter().map(|edge| (ExprId::EMPTY, edge.1 as u32)).collect(),
        });
        let lengths = Lengths::new(&Graph { nodes: nodes.collect(), count: key.count }, |_| true);
        self.counted.push(Counted { edges, lengths, exit: start + 1, counts_tokens: false });
        start
    }

    pub fn alternatives(&self, expr: ExprId) -> &[usize] {
        &self.alternatives[expr.index()]
    }
}

/// Which expressions match some text that is made only of the terminals that `usable` picks.
fn settle(grammar: &Grammar, usable: impl Fn(&Expr) -> bool) -> Vec<bool> {
    let mut users = vec![Vec::new(); grammar.exprs().len()];
    for (id, _) in grammar.exprs() {
        grammar.for_each_part(id, |part| users[part.index()].push(id));
    }
    let mut matches = vec![false; users.len()];
    let mut todo: std::collections::BTreeSet<_> = grammar.exprs().map(|(id, _)| id).collect();
    while let Some(id) = todo.pop_first() {
        let holds = |part: &ExprId| matches[part.index()];
        let found = match grammar.expr(id) {
            Expr::Rule(rule) => holds(&grammar.rule(*rule).body),
            Expr::Sequence(parts) => parts.iter().all(holds),
            Expr::Choice(parts) => parts.iter().any(holds),
            Expr::Repeat(item, count) => count.min == 0 || holds(item),
            Expr::Graph(graph) | Expr::Key(graph) | Expr::Limited(graph) => Lengths::new(graph, holds).can_finish(0, 0),
            Expr::Set(set) => Listing::new(grammar, set, holds).can_complete(&[]),
            terminal => usable(terminal),
        };
        if found {
            matches[id.index()] = true;
            todo.extend(users[id.index()].iter().filter(|user| !matches[user.index()]));
        }
    }
    matches
}

struct Writer<'a> {
    grammar: &'a Grammar,
    nullable: Vec<bool>,
    finishes: Vec<bool>,
    program: Program,
}

impl Writer<'_> {
    fn write_alternatives(&mut self, id: ExprId) -> Vec<usize> {
        let grammar = self.grammar;
        let body = match grammar.expr(id) {
            Expr::Rule(rule) => grammar.rule(*rule).body,
            Expr::Graph(graph) => return vec![self.write_counted(graph, Within::Text)],
            Expr::Limited(graph) => {
                let within = Within::Limited(graph.count.max.unwrap_or(u64::MAX));
                return vec![self.write_counted(&Graph { count: Count::ANY, ..(**graph).clone() }, within)];
            }
            Expr::Set(set) => return vec![self.write_list(set)],
            Expr::Repeat(item, count) => {
                let min = if self.nullable[item.index()] { 0 } else { count.min };
                let nodes = vec![GraphNode { accepting: true, edges: vec![(*item, 0)] }];
                return vec![self.write_counted(&Graph { nodes, count: Count { min, ..*count } }, Within::Text)];
            }
            _ => id,
        };
        let choices = if let Expr::Choice(parts) = grammar.expr(body) { parts } else { &[body][..] };
        let mut starts = Vec::new();
        for &choice in choices {
            if self.finishes[choice.index()] {
                starts.push(self.write_in_turn(choice, Element::End));
            }
        }
        starts
    }

    /// Writes the parts of `expr` and then `last`, and returns where they start.
    fn write_in_turn(&mut self, expr: ExprId, last: Element) -> usize {
        let start = self.program.elements.len();
        if self.finishes[expr.index()] {
            self.grammar.parts_in_turn(&expr).iter().for_each(|&part| self.write_part(part));
        }
        self.program.elements.push(last);
        start
    }

    fn write_list(&mut self, set: &Set) -> usize {
        let list = self.program.lists.len();
        let first = self.write_in_turn(ExprId::NOTHING, Element::Member(list));
        let separator = self.write_in_turn(set.separator, Element::Member(list));
        let members = set.members.iter().map(|member| self.write_in_turn(member.expr, Element::List(list))).collect();
        let listing = Listing::new(self.grammar, set, |part| self.finishes[part.index()]);
        self.program.lists.push(List { listing, separator, members });
        first
    }

    fn write_part(&mut self, id: ExprId) {
        let elements = &mut self.program.elements;
        match self.grammar.expr(id) {
            Expr::Literal(text) | Expr::Spelled(text) => {
                elements.extend(text.chars().map(|char| Element::Chars(char.into(), Within::Text)));
            }
            Expr::Class(set) => elements.push(Element::Chars(set.clone(), Within::Text)),
            Expr::Key(graph) => {
                elements.push(Element::Key(self.program.keys.len()));
                self.program.keys.push(KeyGraph::new(self.grammar, graph));
            }
            Expr::Token(token) => match &token.named {
                TokenRef::Ids(ids) => elements.push(Element::Tokens(ids.clone())),
                _ => unreachable!("a terminal that is not bound finishes no alternative"),
            },
            _ => elements.push(Element::Call { expr: id, or_skip: self.nullable[id.index()] }),
        }
    }

    /// Writes each edge as its label and then its target node. Returns the position of the start node.
    fn write_counted(&mut self, graph: &Graph, within: Within) -> usize {
        let (counted, start) = (self.program.counted.len(), self.program.elements.len());
        self.program.elements.push(Element::Node { counted, node: 0 });
        let mut edges = vec![Vec::new(); graph.nodes.len()];
        for (node, edges) in graph.nodes.iter().zip(&mut edges) {
            for &(label, target) in &node.edges {
                if !self.finishes[label.index()] {
                    continue;
                }
                edges.push((self.program.elements.len(), target as usize));
                if let Expr::Class(set) = self.grammar.expr(label) {
                    self.program.elements.push(Element::Chars(set.clone(), within));
                } else if self.nullable[label.index()] && graph.count != Count::ANY {
                    // An empty item would only use up the count.
                    self.program.elements.push(Element::Call { expr: label, or_skip: false });
                } else {
                    self.write_part(label);
                }
                self.program.elements.push(Element::Node { counted, node: target as usize });
            }
        }
        let lengths = Lengths::new(graph, |label| self.finishes[label.index()]);
        self.program.counted.push(Counted {
            edges,
            lengths,
            exit: Program::END,
            counts_tokens: within != Within::Text,
        });
        start
    }
}

/// A repeat or a graph.
#[derive(Clone, Debug)]
pub(super) struct Counted {
    /// For each node, the position and the target node of each edge.
    edges: Vec<Vec<(usize, usize)>>,
    lengths: Lengths,
    /// The position at which it is left.
    exit: usize,
    /// Whether a stack's count is instead of the earlier tokens that reached into it.
    counts_tokens: bool,
}

impl Counted {
    /// The positions, with their counts, at which a stack can go on from `node` after `count` items.
    pub fn choices(&self, node: usize, count: u64) -> impl Iterator<Item = (usize, u64)> + '_ {
        let bounds = self.lengths.count;
        let leave = (self.lengths.layers[0][node] && bounds.contains(count)).then_some((self.exit, 0));
        let next = if bounds.max.is_some() { count + 1 } else { bounds.min.min(count + 1) };
        let edges = self.edges[node].iter().filter(move |(_, target)| self.lengths.can_finish(*target, next));
        edges.map(move |&(position, _)| (position, if self.counts_tokens { count } else { next })).chain(leave)
    }
}

/// With how many more edges each node of a graph can finish.
#[derive(Clone, Debug)]
struct Lengths {
    /// `layers[k][node]` says that `k` edges do; without a lower bound, that at most `k` do.
    layers: Vec<Vec<bool>>,
    /// After the last layer, they come round again from this one.
    cycle_start: usize,
    count: Count,
}

impl Lengths {
    fn new(graph: &Graph, usable: impl Fn(&ExprId) -> bool) -> Self {
        let (mut layers, mut seen) = (Vec::new(), HashMap::new());
        let mut layer: Vec<_> = graph.nodes.iter().map(|node| node.accepting).collect();
        while !seen.contains_key(&layer) {
            let reaches_layer = |(label, target): &(ExprId, u32)| usable(label) && layer[*target as usize];
            let next = graph.nodes.iter().zip(&layer);
            let next = next.map(|(node, &was)| (was && graph.count.min == 0) || node.edges.iter().any(reaches_layer));
            let next = next.collect();
            seen.insert(layer.clone(), layers.len());
            layers.push(std::mem::replace(&mut layer, next));
        }
        Self { cycle_start: seen[&layer], layers, count: graph.count }
    }

    fn can_finish(&self, node: usize, count: u64) -> bool {
        let Some(most) = self.count.max.unwrap_or(u64::MAX).checked_sub(count) else { return false };
        let (cycle_start, known) = (self.cycle_start as u64, self.layers.len() as u64);
        let layer = |k: u64| if k < known { k } else { cycle_start + (k - cycle_start) % (known - cycle_start) };
        let fewest = self.count.min.saturating_sub(count);
        (fewest..=most.min(fewest.saturating_add(known))).rev().any(|k| self.layers[layer(k) as usize][node])
    }
}
