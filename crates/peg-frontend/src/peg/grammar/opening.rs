//! The characters that an expression of the IR can begin with.

use fxhash::FxHashMap;
use gbnf_frontend::limits::{recurse, spend};
use gbnf_frontend::{CharSet, Expr, ExprId, Grammar, Graph, TokenRef};

const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Opening {
    pub first: CharSet,
    pub is_nullable: bool,
}

/// Finds openings on demand. One is unknown if it depends on a vocabulary, on itself, or on something very deep.
pub struct Openings<'a> {
    grammar: &'a Grammar,
    known: FxHashMap<ExprId, Option<Opening>>,
    depth: usize,
}

impl<'a> Openings<'a> {
    pub fn new(grammar: &'a Grammar) -> Self {
        Self { grammar, known: FxHashMap::default(), depth: 0 }
    }

    pub fn of(&mut self, id: ExprId) -> Option<Opening> {
        if self.depth == MAX_DEPTH || self.known.contains_key(&id) {
            return self.known.get(&id).cloned().flatten();
        }
        self.known.insert(id, None);
        self.depth += 1;
        let opening = recurse(|| self.find(id));
        self.depth -= 1;
        self.known.insert(id, opening.clone());
        opening
    }

    fn find(&mut self, id: ExprId) -> Option<Opening> {
        let of_text = |text: &str| Some(Opening { first: text.chars().next()?.into(), is_nullable: false });
        let (grammar, mut first) = (self.grammar, Vec::new());
        // Adds the first characters of a part, and says whether it can be empty.
        let mut add = |part: ExprId| {
            let opening = self.of(part)?;
            spend(8 + 4 * opening.first.code_points().ranges().len()).ok()?;
            first.extend(opening.first.ranges());
            Some(opening.is_nullable)
        };
        let is_nullable = match grammar.expr(id) {
            Expr::Literal(text) | Expr::Spelled(text) => return of_text(text),
            Expr::Class(set) => return Some(Opening { first: set.clone(), is_nullable: false }),
            Expr::Token(token) if !token.negated => match &token.named {
                TokenRef::Spelling(text) | TokenRef::SpellingOrText(text) => return of_text(text),
                _ => return None,
            },
            Expr::Rule(rule) => add(grammar.rule(*rule).body)?,
            Expr::Sequence(parts) => parts.iter().try_fold(true, |is_open, &part| Some(is_open && add(part)?))?,
            Expr::Choice(parts) => parts.iter().try_fold(false, |any, &part| Some(add(part)? || any))?,
            Expr::Repeat(item, count) => add(*item)? || count.min == 0,
            Expr::Graph(graph) => graph_is_nullable(graph, add)?,
            _ => return None,
        };
        Some(Opening { first: first.into_iter().collect(), is_nullable })
    }
}

/// Calls `add` with each label that a path can begin with.
fn graph_is_nullable(graph: &Graph, mut add: impl FnMut(ExprId) -> Option<bool>) -> Option<bool> {
    let (mut todo, mut is_seen, mut is_nullable) = (vec![0], vec![false; graph.nodes.len()], false);
    while let Some(node) = todo.pop() {
        if !std::mem::replace(&mut is_seen[node], true) {
            is_nullable |= graph.nodes[node].accepting;
            for &(label, target) in &graph.nodes[node].edges {
                todo.extend(add(label)?.then_some(target as usize));
            }
        }
    }
    Some(is_nullable)
}
