//! Builds grammars. Equal expressions are stored once, and trivial ones are simplified as they are made.
//!
//! All that is stored goes on the meter of [`limits`]. No call here fails, so a caller that loops must look at that.

use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;

use crate::limits;
use crate::{CharSet, Count, Expr, ExprId, Grammar, Graph, GraphNode, Member, Place, Rule, RuleId, Set, TokenTerminal};

/// The steps that it costs to look an expression up, besides those for its size, and to keep one more or a rule.
const LOOKUP_STEPS: usize = 4;
const ENTRY_STEPS: usize = 24;

/// A grammar under construction.
///
/// ```
/// use gbnf_frontend::{Builder, Count, Place};
///
/// let mut builder = Builder::new();
/// let digit = builder.class(['0'..='9'].into_iter().collect());
/// let digits = builder.repeat(digit, Count::between(1, 3));
/// let root = builder.rule("root", Place::Unknown, digits);
/// assert_eq!(builder.finish(root).rules().len(), 1);
/// ```
#[derive(Clone, Debug)]
pub struct Builder {
    exprs: IndexSet<Expr, DefaultHashBuilder>,
    rules: Vec<Rule>,
    places: Vec<(ExprId, Place)>,
    warnings: Vec<String>,
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    /// A builder that holds only [`ExprId::EMPTY`] and [`ExprId::NOTHING`].
    pub fn new() -> Self {
        const USUAL_EXPRS: usize = 224;
        let mut exprs = IndexSet::with_capacity_and_hasher(USUAL_EXPRS, DefaultHashBuilder::default());
        exprs.extend([Expr::Sequence([].into()), Expr::Choice([].into())]);
        Self { exprs, rules: Vec::new(), places: Vec::new(), warnings: Vec::new() }
    }

    fn intern(&mut self, expr: Expr) -> ExprId {
        let steps = LOOKUP_STEPS + size_of_parts(&expr) / 4;
        let (index, is_new) = self.exprs.insert_full(expr);
        _ = limits::spend(if is_new { steps + ENTRY_STEPS } else { steps });
        ExprId::new(index)
    }

    /// An expression made earlier.
    pub fn expr(&self, id: ExprId) -> &Expr {
        &self.exprs[id.index()]
    }

    /// How many distinct expressions there are so far.
    pub fn expr_count(&self) -> usize {
        self.exprs.len()
    }

    /// See [`Expr::Literal`].
    pub fn literal(&mut self, text: &str) -> ExprId {
        if text.is_empty() { ExprId::EMPTY } else { self.intern(Expr::Literal(text.into())) }
    }

    /// See [`Expr::Spelled`].
    pub fn spelled(&mut self, text: &str) -> ExprId {
        if text.is_empty() { ExprId::EMPTY } else { self.intern(Expr::Spelled(text.into())) }
    }

    /// One character of `set`.
    pub fn class(&mut self, set: CharSet) -> ExprId {
        if set.is_empty() { ExprId::NOTHING } else { self.intern(Expr::Class(set)) }
    }

    /// One whole token. `place` is for errors that only a vocabulary can show.
    pub fn token(&mut self, terminal: TokenTerminal, place: Place) -> ExprId {
        let known = self.exprs.len();
        let id = self.intern(Expr::Token(Box::new(terminal)));
        if id.index() == known {
            _ = limits::spend(ENTRY_STEPS + size_of_place(&place) / 4);
            self.places.push((id, place));
        }
        id
    }

    /// Each of `parts` in turn.
    pub fn sequence(&mut self, parts: impl IntoIterator<Item = ExprId>) -> ExprId {
        let parts: Vec<_> = parts.into_iter().filter(|&part| part != ExprId::EMPTY).collect();
        match parts[..] {
            [only] => only,
            _ if parts.contains(&ExprId::NOTHING) => ExprId::NOTHING,
            _ => self.intern(Expr::Sequence(parts.into())),
        }
    }

    /// Any one of `parts`.
    pub fn choice(&mut self, parts: impl IntoIterator<Item = ExprId>) -> ExprId {
        let mut parts: Vec<_> = parts.into_iter().filter(|&part| part != ExprId::NOTHING).collect();
        parts.dedup();
        match parts[..] {
            [only] => only,
            _ => self.intern(Expr::Choice(parts.into())),
        }
    }

    /// `item`, `count` times. Large bounds cost nothing.
    pub fn repeat(&mut self, item: ExprId, count: Count) -> ExprId {
        match (item, count.min, count.max) {
            (_, min, Some(max)) if max < min => ExprId::NOTHING,
            (ExprId::EMPTY, ..) | (ExprId::NOTHING, 0, _) | (_, _, Some(0)) => ExprId::EMPTY,
            (ExprId::NOTHING, ..) | (_, 1, Some(1)) => item,
            _ => self.intern(Expr::Repeat(item, count)),
        }
    }

    /// `item` or the empty text.
    pub fn optional(&mut self, item: ExprId) -> ExprId {
        self.repeat(item, Count::OPTIONAL)
    }

    /// A path through `graph`. Nodes that cannot be reached, or lead nowhere, do no harm.
    pub fn graph(&mut self, graph: Graph) -> ExprId {
        self.path(graph, Expr::Graph)
    }

    /// See [`Expr::Key`].
    pub fn key(&mut self, graph: Graph) -> ExprId {
        self.path(graph, Expr::Key)
    }

    /// A path through `nodes` that reaches into at most `max_tokens` tokens. See [`Expr::Limited`].
    pub fn limited(&mut self, nodes: Vec<GraphNode>, max_tokens: u64) -> ExprId {
        let graph = Graph { nodes, count: Count::between(0, max_tokens) };
        if max_tokens == 0 { ExprId::EMPTY } else { self.path(graph, Expr::Limited) }
    }

    fn path(&mut self, graph: Graph, kind: fn(Box<Graph>) -> Expr) -> ExprId {
        let no_count_fits = graph.count.max.is_some_and(|max| max < graph.count.min);
        if graph.nodes.is_empty() || no_count_fits { ExprId::NOTHING } else { self.intern(kind(Box::new(graph))) }
    }

    /// See [`Set`].
    pub fn set(&mut self, set: Set) -> ExprId {
        self.intern(Expr::Set(Box::new(set)))
    }

    /// A new rule, which matches nothing until [`define`](Self::define) gives it a body.
    pub fn declare(&mut self, name: impl Into<String>, place: Place) -> RuleId {
        let name = name.into();
        _ = limits::spend(2 * ENTRY_STEPS + (name.len() + size_of_place(&place)) / 4);
        self.rules.push(Rule { name, body: ExprId::NOTHING, place });
        RuleId::new(self.rules.len() - 1)
    }

    /// Gives `rule` its body, in place of any earlier one.
    pub fn define(&mut self, rule: RuleId, body: ExprId) {
        self.rules[rule.index()].body = body;
    }

    /// Changes where `rule` is said to be written.
    pub fn relocate(&mut self, rule: RuleId, place: Place) {
        self.rules[rule.index()].place = place;
    }

    /// A reference to `rule`.
    pub fn reference(&mut self, rule: RuleId) -> ExprId {
        self.intern(Expr::Rule(rule))
    }

    /// Declares and defines a rule, and returns a reference to it.
    pub fn rule(&mut self, name: impl Into<String>, place: Place, body: ExprId) -> ExprId {
        let rule = self.declare(name, place);
        self.define(rule, body);
        self.reference(rule)
    }

    /// Adds to [`Grammar::warnings`].
    pub fn warn(&mut self, warning: String) {
        _ = limits::spend(ENTRY_STEPS + warning.len() / 2);
        self.warnings.push(warning);
    }

    /// Copies `grammar` into this builder, with its rules and warnings, and returns its root.
    ///
    /// `replace` sees each expression's old id and its copy, children first, and returns what stands for it.
    pub fn import<E>(
        &mut self,
        grammar: &Grammar,
        mut replace: impl FnMut(&mut Self, ExprId, ExprId) -> Result<ExprId, E>,
    ) -> Result<ExprId, E> {
        let rules: Vec<_> = grammar.rules.iter().map(|rule| self.declare(&rule.name, rule.place.clone())).collect();
        let mut copies: Vec<ExprId> = Vec::with_capacity(grammar.exprs.len());
        let mut places = grammar.places.iter();
        for (id, expr) in grammar.exprs() {
            let copy_of = |part: &ExprId| copies[part.index()];
            let copy_graph = |graph: &Graph| {
                let mut graph = graph.clone();
                graph.nodes.iter_mut().flat_map(|node| &mut node.edges).for_each(|edge| edge.0 = copy_of(&edge.0));
                graph
            };
            let copy = match expr {
                Expr::Literal(_) | Expr::Spelled(_) | Expr::Class(_) => self.intern(expr.clone()),
                Expr::Token(terminal) => {
                    let (_, place) = places.next().expect("each token terminal has a place, in the same order");
                    self.token((**terminal).clone(), place.clone())
                }
                Expr::Rule(rule) => self.reference(rules[rule.index()]),
                Expr::Sequence(parts) => self.sequence(parts.iter().map(copy_of)),
                Expr::Choice(parts) => self.choice(parts.iter().map(copy_of)),
                Expr::Repeat(item, count) => self.repeat(copy_of(item), *count),
                Expr::Graph(graph) => self.path(copy_graph(graph), Expr::Graph),
                Expr::Key(graph) => self.path(copy_graph(graph), Expr::Key),
                Expr::Limited(graph) => self.path(copy_graph(graph), Expr::Limited),
                Expr::Set(set) => {
                    let members = set.members.iter().map(|member| Member { expr: copy_of(&member.expr), ..*member });
                    self.set(Set { members: members.collect(), separator: copy_of(&set.separator), ..**set })
                }
            };
            copies.push(replace(self, id, copy)?);
        }
        for (rule, original) in rules.into_iter().zip(&grammar.rules) {
            self.define(rule, copies[original.body.index()]);
        }
        grammar.warnings.iter().for_each(|warning| self.warn(warning.clone()));
        Ok(copies[grammar.root.index()])
    }

    /// The grammar whose language is that of `root`. Unless that is a rule, a rule named `root` is made for it.
    pub fn finish(mut self, root: ExprId) -> Grammar {
        let root =
            if matches!(self.expr(root), Expr::Rule(_)) { root } else { self.rule("root", Place::Unknown, root) };
        let Self { exprs, rules, places, warnings } = self;
        Grammar { exprs: exprs.into_iter().collect(), rules, root, places, warnings }
    }
}

/// The bytes that `expr` holds outside the arena.
fn size_of_parts(expr: &Expr) -> usize {
    match expr {
        Expr::Literal(text) | Expr::Spelled(text) => text.len(),
        Expr::Class(set) => size_of_val(set.code_points().ranges()),
        Expr::Token(terminal) => terminal.named.size(),
        Expr::Rule(_) | Expr::Repeat(..) => 0,
        Expr::Sequence(parts) | Expr::Choice(parts) => size_of_val(&**parts),
        Expr::Graph(graph) | Expr::Key(graph) | Expr::Limited(graph) => {
            graph.nodes.iter().map(|node| size_of_val(node) + size_of_val(&*node.edges)).sum()
        }
        Expr::Set(set) => size_of_val(&*set.members),
    }
}

fn size_of_place(place: &Place) -> usize {
    if let Place::Pointer(pointer) = place { pointer.len() } else { 0 }
}
