//! A grammar as one flat array of elements, without the alternatives that can never finish.

use gbnf_frontend::{CharSet, Count, Expr, ExprId, Grammar, Graph, GraphNode, RangeSet, RuleId, TokenRef};
use hashbrown::HashMap;

#[derive(Debug)]
pub(super) enum Element {
    Chars(CharSet),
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
    End,
}

#[derive(Debug)]
pub(super) struct Program {
    pub elements: Vec<Element>,
    pub counted: Vec<Counted>,
    /// For each expression, where its alternatives start.
    alternatives: Vec<Vec<usize>>,
    /// For each expression, the rule that it refers to.
    pub rules: Vec<Option<RuleId>>,
}

impl Program {
    /// The position of the call of the root.
    pub const START: usize = 0;
    /// The position of the `End` after it, which every repeat also leaves by.
    const END: usize = 1;

    pub fn new(grammar: &Grammar) -> Self {
        let finishes = settle(grammar, |terminal| match terminal {
            Expr::Token(token) => matches!(&token.named, TokenRef::Ids(ids) if !token.negated && !ids.is_empty()),
            _ => true,
        });
        let mut writer = Writer {
            grammar,
            nullable: settle(grammar, |_| false),
            finishes,
            elements: Vec::new(),
            counted: Vec::new(),
        };
        writer.write_part(grammar.root());
        writer.elements.push(Element::End);
        let alternatives = grammar.exprs().map(|(id, _)| writer.write_alternatives(id)).collect();
        let rules = grammar.exprs().map(|(_, expr)| if let Expr::Rule(rule) = expr { Some(*rule) } else { None });
        Self { elements: writer.elements, counted: writer.counted, alternatives, rules: rules.collect() }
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
            Expr::Graph(graph) => Lengths::new(graph, holds).can_finish(0, 0),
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
    elements: Vec<Element>,
    counted: Vec<Counted>,
}

impl Writer<'_> {
    fn write_alternatives(&mut self, id: ExprId) -> Vec<usize> {
        let grammar = self.grammar;
        let body = match grammar.expr(id) {
            Expr::Rule(rule) => grammar.rule(*rule).body,
            Expr::Graph(graph) => return vec![self.write_counted(graph)],
            Expr::Repeat(item, count) => {
                let min = if self.nullable[item.index()] { 0 } else { count.min };
                let nodes = vec![GraphNode { accepting: true, edges: vec![(*item, 0)] }];
                return vec![self.write_counted(&Graph { nodes, count: Count { min, ..*count } })];
            }
            _ => id,
        };
        let choices = if let Expr::Choice(parts) = grammar.expr(body) { parts } else { &[body][..] };
        let mut starts = Vec::new();
        for &choice in choices {
            if self.finishes[choice.index()] {
                starts.push(self.elements.len());
                let parts = if let Expr::Sequence(parts) = grammar.expr(choice) { parts } else { &[choice][..] };
                parts.iter().for_each(|&part| self.write_part(part));
                self.elements.push(Element::End);
            }
        }
        starts
    }

    fn write_part(&mut self, id: ExprId) {
        match self.grammar.expr(id) {
            Expr::Literal(text) | Expr::Spelled(text) => {
                self.elements.extend(text.chars().map(|char| Element::Chars(char.into())));
            }
            Expr::Class(set) => self.elements.push(Element::Chars(set.clone())),
            Expr::Token(token) => match &token.named {
                TokenRef::Ids(ids) => self.elements.push(Element::Tokens(ids.clone())),
                _ => unreachable!("a terminal that is not bound finishes no alternative"),
            },
            _ => self.elements.push(Element::Call { expr: id, or_skip: self.nullable[id.index()] }),
        }
    }

    /// Writes each edge as its label and then its target node. Returns the position of the start node.
    fn write_counted(&mut self, graph: &Graph) -> usize {
        let (counted, start) = (self.counted.len(), self.elements.len());
        self.elements.push(Element::Node { counted, node: 0 });
        let mut edges = vec![Vec::new(); graph.nodes.len()];
        for (node, edges) in graph.nodes.iter().zip(&mut edges) {
            for &(label, target) in &node.edges {
                if !self.finishes[label.index()] {
                    continue;
                }
                edges.push((self.elements.len(), target as usize));
                if self.nullable[label.index()] && graph.count != Count::ANY {
                    // An empty item would only use up the count.
                    self.elements.push(Element::Call { expr: label, or_skip: false });
                } else {
                    self.write_part(label);
                }
                self.elements.push(Element::Node { counted, node: target as usize });
            }
        }
        let lengths = Lengths::new(graph, |label| self.finishes[label.index()]);
        self.counted.push(Counted { edges, lengths });
        start
    }
}

/// A repeat or a graph.
#[derive(Debug)]
pub(super) struct Counted {
    /// For each node, the position and the target node of each edge.
    edges: Vec<Vec<(usize, usize)>>,
    lengths: Lengths,
}

impl Counted {
    /// The positions, with their counts, at which a stack can go on from `node` after `count` items.
    pub fn choices(&self, node: usize, count: u64) -> impl Iterator<Item = (usize, u64)> + '_ {
        let bounds = self.lengths.count;
        let leave = (self.lengths.layers[0][node] && bounds.contains(count)).then_some((Program::END, 0));
        let next = if bounds.max.is_some() { count + 1 } else { bounds.min.min(count + 1) };
        let edges = self.edges[node].iter().filter(move |(_, target)| self.lengths.can_finish(*target, next));
        edges.map(move |&(position, _)| (position, next)).chain(leave)
    }
}

/// With how many more edges each node of a graph can finish.
#[derive(Debug)]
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
