//! Small random grammars and vocabularies over a few characters of one to four bytes.

use gbnf_frontend::{
    Builder, CharSet, Count, Expr, ExprId, Grammar, Graph, GraphNode, Member, Place, Set, TokenRef, TokenTerminal,
};
use mask_cache::Vocabulary;
use pda_core::Tuning;
use rand::prelude::*;

pub const ASCII: &[char] = &['a', 'b', 'c'];
pub const MIXED: &[char] = &['a', 'b', 'a', 'b', 'c', ',', 'é', '語', '😀'];
pub const SPECIAL: &str = "<s>";

pub struct Grammars<'a> {
    pub rng: &'a mut dyn Rng,
    pub alphabet: &'a [char],
    pub with_tokens: bool,
    /// Whether there are sets, keys and limited texts.
    pub with_memory: bool,
}

impl Grammars<'_> {
    pub fn grammar(&mut self) -> Grammar {
        let mut builder = Builder::new();
        let rules: Vec<_> = (0..self.rng.random_range(1..if self.with_memory { 3 } else { 5 }))
            .map(|index| builder.declare(format!("r{index}"), Place::Unknown))
            .collect();
        let references: Vec<_> = rules.iter().map(|&rule| builder.reference(rule)).collect();

        let depth = if self.with_memory { 2 } else { 3 };
        for rule in rules {
            let choices: Vec<_> =
                (0..self.rng.random_range(1..4)).map(|_| self.expr(&mut builder, &references, depth)).collect();
            let body = builder.choice(choices);
            builder.define(rule, body);
        }
        builder.finish(references[0])
    }

    fn expr(&mut self, builder: &mut Builder, rules: &[ExprId], depth: u32) -> ExprId {
        if self.with_memory && depth > 0 && self.rng.random_bool(0.25) {
            return if self.with_tokens && self.rng.random_bool(0.4) {
                self.limited(builder)
            } else {
                self.set(builder, rules, depth)
            };
        }
        let kind = self.rng.random_range(0..if depth == 0 { 5 } else { 13 });
        let mut parts = |count| (0..count).map(|_| self.expr(builder, rules, depth - 1)).collect::<Vec<_>>();
        match kind {
            0..3 => self.terminal(builder),
            3 => *rules.choose(self.rng).unwrap(),
            4 => *[ExprId::EMPTY, *rules.choose(self.rng).unwrap()].choose(self.rng).unwrap(),
            5..9 => {
                let parts = parts(2 + kind % 2);
                builder.sequence(parts)
            }
            9 => {
                let parts = parts(2);
                builder.choice(parts)
            }
            10 | 11 => {
                let item = parts(1)[0];
                builder.repeat(item, self.count())
            }
            _ => self.graph(builder, rules, depth),
        }
    }

    fn terminal(&mut self, builder: &mut Builder) -> ExprId {
        let length = self.rng.random_range(1..3);
        let text = text(self.rng, self.alphabet, length);
        let set: CharSet = text.chars().map(|char| char..=char).collect();
        match self.rng.random_range(0..if self.with_tokens { 12 } else { 10 }) {
            0..6 => builder.literal(&text),
            6..8 => builder.class(set),
            8..10 => builder.class(set.complement()),
            10 => builder.spelled(&format!("{text}{SPECIAL}")),
            _ => {
                let first = self.rng.random_range(0..8);
                let named = TokenRef::Ids((first..first + self.rng.random_range(1..3)).into());
                builder.token(
                    TokenTerminal { named, negated: self.rng.random_bool(0.3), reserved: self.rng.random() },
                    Place::Unknown,
                )
            }
        }
    }

    fn count(&mut self) -> Count {
        let (min, spare) = (self.rng.random_range(0..6), self.rng.random_range(0..7));
        let counts = [
            Count::ANY,
            Count::OPTIONAL,
            Count::at_least(1),
            Count::at_least(min),
            Count::between(0, spare),
            Count::between(min, min),
            Count::between(min, min + spare),
        ];
        *counts.choose(self.rng).unwrap()
    }

    fn graph(&mut self, builder: &mut Builder, rules: &[ExprId], depth: u32) -> ExprId {
        let (size, count) = (self.rng.random_range(1..5), self.count());
        let mut nodes = vec![GraphNode::default(); size];
        for node in &mut nodes {
            node.accepting = self.rng.random_bool(0.4);
            for _ in 0..self.rng.random_range(0..3) {
                let inner =
                    if self.rng.random_bool(0.3) { self.expr(builder, rules, depth - 1) } else { ExprId::EMPTY };
                // A label of a counted graph must not be nullable.
                let mut parts = [
                    inner,
                    if count == Count::ANY && self.rng.random() { ExprId::EMPTY } else { self.terminal(builder) },
                ];
                parts.shuffle(self.rng);
                node.edges.push((builder.sequence(parts), self.rng.random_range(0..size as u32)));
            }
        }
        builder.graph(Graph { nodes, count })
    }

    fn set(&mut self, builder: &mut Builder, rules: &[ExprId], depth: u32) -> ExprId {
        let (mut members, mut has_key) = (Vec::new(), false);
        for _ in 0..self.rng.random_range(1..5) {
            let is_key = !has_key && self.rng.random_bool(0.3);
            has_key |= is_key;
            let head = if is_key { self.key(builder) } else { self.terminal(builder) };
            let rest = if self.rng.random() { self.expr(builder, rules, (depth - 1).min(1)) } else { ExprId::EMPTY };
            let expr = builder.sequence(if self.rng.random_bool(0.8) { [head, rest] } else { [rest, head] });
            members.push(Member {
                expr,
                is_required: self.rng.random_bool(0.3),
                repeats: is_key || self.rng.random_bool(0.2),
            });
        }
        let separator = self.terminal(builder);
        let separator = *[separator, separator, builder.optional(separator), ExprId::EMPTY].choose(self.rng).unwrap();
        let count = if self.rng.random() { Count::ANY } else { self.count() };
        builder.set(Set { members, separator, count, is_ordered: self.rng.random_bool(0.25) })
    }

    fn key(&mut self, builder: &mut Builder) -> ExprId {
        let mut nodes = self.deterministic_nodes(builder);
        nodes[0].accepting = false;
        for edge in nodes.iter_mut().flat_map(|node| &mut node.edges) {
            let Expr::Class(set) = builder.expr(edge.0) else { continue };
            if let Some(first) = self.alphabet.iter().find(|&&char| set.contains(char) && self.rng.random_bool(0.2)) {
                edge.0 = builder.literal(&format!("{first}{}", text(self.rng, self.alphabet, 1)));
            }
        }
        let count = if self.rng.random() { Count::ANY } else { self.count() };
        builder.key(Graph { nodes, count })
    }

    fn limited(&mut self, builder: &mut Builder) -> ExprId {
        let mut nodes = self.deterministic_nodes(builder);
        nodes.iter_mut().for_each(|node| node.accepting = true);
        builder.limited(nodes, self.rng.random_range(0..6))
    }

    fn deterministic_nodes(&mut self, builder: &mut Builder) -> Vec<GraphNode> {
        let size = self.rng.random_range(1..5);
        let mut nodes = vec![GraphNode::default(); size];
        for node in &mut nodes {
            node.accepting = self.rng.random_bool(0.6);
            let mut unused = CharSet::any();
            for _ in 0..self.rng.random_range(0..4) {
                let chosen: CharSet = text(self.rng, self.alphabet, 2).chars().map(|char| char..=char).collect();
                let set = unused.intersection(&if self.rng.random_bool(0.15) { chosen.complement() } else { chosen });
                unused = unused.difference(&set);
                node.edges.push((builder.class(set), self.rng.random_range(0..size as u32)));
            }
        }
        nodes
    }
}

/// The grammar as GBNF if it can be written so, and else as its expressions.
pub fn describe(grammar: &Grammar) -> String {
    let exprs = || grammar.exprs().map(|(id, expr)| format!("{} = {expr:?}\n", id.index())).collect::<String>();
    gbnf_frontend::to_gbnf(grammar).unwrap_or_else(|_| format!("{}{:?}", exprs(), grammar.rules()))
}

pub fn text(rng: &mut dyn Rng, alphabet: &[char], length: usize) -> String {
    (0..length).map(|_| *alphabet.choose(rng).unwrap()).collect()
}

/// Tokens 0 and 1 are special, and 2 is a filler. The others are pieces of random text, cut at any byte.
pub fn vocabulary(rng: &mut SmallRng, alphabet: &[char], size: usize) -> Vocabulary {
    let mut tokens = vec![b"</s>".to_vec(), SPECIAL.into(), Vec::new(), vec![0xFF], vec![0xED, 0xA0], vec![0xE0, 0x80]];
    let bytes = alphabet.iter().collect::<String>().into_bytes();
    tokens.extend(bytes.into_iter().filter(|_| rng.random_bool(0.95)).map(|byte| vec![byte]));
    while tokens.len() < size {
        let length = rng.random_range(2..8);
        let text = text(rng, alphabet, length).into_bytes();
        let (start, end) = (rng.random_range(0..text.len() / 2), rng.random_range(text.len() / 2..text.len()));
        tokens.push(if rng.random() { text[start..=end].to_vec() } else { text });
    }
    tokens[3..].shuffle(rng);
    Vocabulary::new(tokens, &[0], &[0, 1]).unwrap()
}

/// Thresholds on both sides of the sizes that these grammars have.
pub fn tuning(rng: &mut dyn Rng) -> Tuning {
    let [inline_weight, unroll_weight, spare_states] = [(); 3].map(|()| *[0, 3, 14, 200].choose(rng).unwrap());
    let bundle_width = *[0, 1, 2, 32].choose(rng).unwrap();
    Tuning { inline_weight, unroll_weight, spare_states: spare_states as usize, bundle_width }
}
