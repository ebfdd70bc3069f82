//! Rewrites a grammar into what llama.cpp can hold, for the GBNF printer and for element arrays.
//!
//! The result has the same language, and has no graphs, no large counts, no deep nesting, and no large expression
//! that would be written twice.

use indexmap::{IndexMap, IndexSet};

use crate::limits;
use crate::{Builder, Count, Expr, ExprId, GbnfError, GbnfErrorKind, Grammar, Graph, Place, RuleId};

/// llama.cpp refuses a minimum from 2000 on, and reads such a maximum as no bound.
const MAX_COUNT: u64 = 1000;
const MAX_DEPTH: usize = 32;
/// A shared expression with more parts than this becomes a rule.
const MAX_REPEATED_SIZE: usize = 24;
/// The steps that it costs to find an edge of an unrolled graph, and to keep it until it is written.
const EDGE_STEPS: usize = 48;

/// A grammar without graphs or large counts.
pub(crate) struct Plain {
    pub grammar: Grammar,
    /// The rules to write, the root first.
    pub rules: IndexSet<RuleId>,
}

impl Plain {
    pub fn new(original: &Grammar) -> Result<Self, GbnfError> {
        let uses = count_uses(original, &[original.root()]);
        let mut shapes: Vec<Shape> = Vec::with_capacity(uses.len());
        let mut stray_tokens = Vec::new();
        let mut builder = Builder::new();
        let root = builder.import::<GbnfError>(original, |builder, id, copy| {
            limits::spend(8)?;
            let shape = Shape::of(original, id, &shapes);
            let is_unwieldy = shape.depth > MAX_DEPTH || (uses[id.index()] > 1 && shape.size > MAX_REPEATED_SIZE);
            shapes.push(if is_unwieldy { Shape::LEAF } else { shape });
            let plain = match (original.expr(id), builder.expr(copy).clone()) {
                (Expr::Token(token), _) if token.reserved && uses[id.index()] == 0 => {
                    stray_tokens.push(copy);
                    copy
                }
                _ if uses[id.index()] == 0 => copy,
                (_, Expr::Repeat(item, count)) => split_repeat(builder, item, count),
                (_, Expr::Graph(graph)) => graph_as_rules(builder, &graph)?,
                (_, Expr::Set(_) | Expr::Key(_)) => return Err(inexpressible("keys in any order, or distinct values")),
                (_, Expr::Limited(_)) => return Err(inexpressible("a limit on a number of tokens")),
                _ => copy,
            };
            Ok(if is_unwieldy { builder.rule("part", Place::Unknown, plain) } else { plain })
        })?;
        let mut starts = vec![root];
        if !stray_tokens.is_empty() {
            // Naming a token keeps it from matching as text, even in a rule that is never used.
            let body = builder.choice(stray_tokens);
            starts.push(builder.rule("reserved-tokens", Place::Unknown, body));
        }
        let grammar = builder.finish(root);
        let uses = count_uses(&grammar, &starts);
        let used = grammar.exprs().filter(|(id, _)| uses[id.index()] > 0).map(|(id, _)| id);
        let rule_of = |id| if let Expr::Rule(rule) = grammar.expr(id) { Some(*rule) } else { None };
        let mut rules: Vec<_> = used.filter_map(rule_of).collect();
        rules.sort();
        let rules = rule_of(root).into_iter().chain(rules).collect();
        Ok(Self { grammar, rules })
    }
}

fn inexpressible(what: &'static str) -> GbnfError {
    GbnfErrorKind::Inexpressible(what).at(Place::Unknown)
}

/// How many times each expression is a part of one that `starts` reach.
fn count_uses(grammar: &Grammar, starts: &[ExprId]) -> Vec<usize> {
    let mut uses = vec![0; grammar.exprs().len()];
    let mut todo = starts.to_vec();
    while let Some(id) = todo.pop() {
        uses[id.index()] += 1;
        if uses[id.index()] == 1 {
            grammar.for_each_part(id, |part| todo.push(part));
        }
    }
    uses
}

/// The extent of an expression when it is written in place.
#[derive(Clone, Copy)]
struct Shape {
    size: usize,
    depth: usize,
}

impl Shape {
    const LEAF: Self = Self { size: 1, depth: 0 };

    fn of(grammar: &Grammar, id: ExprId, earlier: &[Self]) -> Self {
        let mut shape = Self::LEAF;
        if !matches!(grammar.expr(id), Expr::Rule(_)) {
            grammar.for_each_part(id, |part| {
                let part = earlier[part.index()];
                shape = Self { size: shape.size.saturating_add(part.size), depth: shape.depth.max(part.depth + 1) };
            });
        }
        shape
    }
}

/// `expr`, or a rule for it if it is more than one symbol.
fn as_symbol(builder: &mut Builder, expr: ExprId) -> ExprId {
    let is_compound = matches!(builder.expr(expr), Expr::Sequence(_) | Expr::Choice(_) | Expr::Repeat(..));
    if is_compound && expr != ExprId::EMPTY { builder.rule("item", Place::Unknown, expr) } else { expr }
}

fn split_repeat(builder: &mut Builder, item: ExprId, count: Count) -> ExprId {
    let largest = count.max.unwrap_or(count.min);
    // llama.cpp also limits the count times the number of groups inside the item.
    let item = if largest > 1 { as_symbol(builder, item) } else { item };
    if largest <= MAX_COUNT {
        return builder.repeat(item, count);
    }
    let block = builder.repeat(item, Count::between(MAX_COUNT, MAX_COUNT));
    let block = as_symbol(builder, block);
    let blocks_then_items = |builder: &mut Builder, blocks, items| {
        let parts = [split_repeat(builder, block, blocks), builder.repeat(item, items)];
        builder.sequence(parts)
    };
    let exactly = |count| Count::between(count, count);
    let required = blocks_then_items(builder, exactly(count.min / MAX_COUNT), exactly(count.min % MAX_COUNT));
    let optional = match count.max.map(|max| max - count.min) {
        Some(spare) if spare > MAX_COUNT => {
            let (blocks, items) = (spare / MAX_COUNT, spare % MAX_COUNT);
            let fewer = blocks_then_items(builder, Count::between(0, blocks - 1), Count::between(0, MAX_COUNT - 1));
            let all = blocks_then_items(builder, exactly(blocks), Count::between(0, items));
            builder.choice([fewer, all])
        }
        max => builder.repeat(item, Count { min: 0, max }),
    };
    builder.sequence([required, optional])
}

/// One right-linear rule for each node and count from which the graph can finish.
fn graph_as_rules(builder: &mut Builder, graph: &Graph) -> Result<ExprId, GbnfError> {
    let mut sources: IndexMap<(u32, u64), Vec<(ExprId, usize)>> = IndexMap::from([((0, 0), Vec::new())]);
    let mut visited = 0;
    while let Some((&(node, count), _)) = sources.get_index(visited) {
        if graph.count.max != Some(count) {
            let next = (count + 1).min(graph.count.max.unwrap_or(graph.count.min));
            let edges = &graph.nodes[node as usize].edges;
            limits::spend(EDGE_STEPS * edges.len())?;
            for &(label, target) in edges {
                sources.entry((target, next)).or_default().push((label, visited));
            }
        }
        visited += 1;
    }

    let may_end = |&(node, count): &(u32, u64)| graph.nodes[node as usize].accepting && graph.count.contains(count);
    let mut choices: Vec<_> = sources.keys().map(|key| Vec::from_iter(may_end(key).then_some(ExprId::EMPTY))).collect();
    let rules: Vec<_> = choices.iter().map(|_| builder.declare("state", Place::Unknown)).collect();
    let mut finishing: Vec<_> = (0..choices.len()).filter(|&state| !choices[state].is_empty()).collect();
    while let Some(state) = finishing.pop() {
        limits::spend(1)?;
        let rest = builder.reference(rules[state]);
        for &(label, source) in sources[state].iter().filter(|(label, _)| *label != ExprId::NOTHING) {
            if choices[source].is_empty() {
                finishing.push(source);
            }
            choices[source].push(builder.sequence([label, rest]));
        }
    }
    for (&rule, choices) in rules.iter().zip(choices) {
        let body = builder.choice(choices);
        builder.define(rule, body);
    }
    Ok(builder.reference(rules[0]))
}
