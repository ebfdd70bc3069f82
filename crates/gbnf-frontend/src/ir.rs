//! The grammar IR: a flat arena of expressions, and named rules over it.
//!
//! Invariant: an expression's children have smaller ids than it has, and equal expressions have one id. Only
//! [`Expr::Rule`] can lead back, so a pass over the IR is a loop and never needs recursion.

use std::fmt;

use crate::{CharSet, RangeSet, limits};

/// A grammar over characters and whole tokens. Its language is that of its root rule.
#[derive(Clone, Debug)]
pub struct Grammar {
    pub(crate) exprs: Vec<Expr>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) root: ExprId,
    /// The place of each token terminal, in the order of their ids.
    pub(crate) places: Vec<(ExprId, Place)>,
    pub(crate) warnings: Vec<String>,
}

impl Grammar {
    /// The reference to the rule that describes the whole output.
    pub fn root(&self) -> ExprId {
        self.root
    }

    /// The expression with this id.
    #[inline]
    pub fn expr(&self, id: ExprId) -> &Expr {
        &self.exprs[id.index()]
    }

    /// All expressions, children before parents. Some may be out of the root's reach.
    pub fn exprs(&self) -> impl DoubleEndedIterator<Item = (ExprId, &Expr)> + ExactSizeIterator {
        self.exprs.iter().enumerate().map(|(index, expr)| (ExprId::new(index), expr))
    }

    /// The rule with this id.
    pub fn rule(&self, id: RuleId) -> &Rule {
        &self.rules[id.index()]
    }

    /// All rules, indexed by [`RuleId::index`].
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// Calls `visit` with each expression that `id` is made of. A rule reference is made of the rule's body.
    pub fn for_each_part(&self, id: ExprId, mut visit: impl FnMut(ExprId)) {
        match self.expr(id) {
            Expr::Literal(_) | Expr::Spelled(_) | Expr::Class(_) | Expr::Token(_) => {}
            Expr::Rule(rule) => visit(self.rule(*rule).body),
            Expr::Sequence(parts) | Expr::Choice(parts) => parts.iter().copied().for_each(visit),
            Expr::Repeat(item, _) => visit(*item),
            Expr::Graph(graph) | Expr::Key(graph) | Expr::Limited(graph) => {
                graph.nodes.iter().flat_map(|node| &node.edges).for_each(|edge| visit(edge.0))
            }
            Expr::Set(set) => set.members.iter().map(|member| member.expr).chain([set.separator]).for_each(visit),
        }
    }

    /// For each expression, whether it is or leads to one of `targets`.
    pub fn leading_to(&self, targets: impl IntoIterator<Item = ExprId>) -> Vec<bool> {
        let mut uses = Vec::new();
        self.exprs().for_each(|(id, _)| self.for_each_part(id, |part| uses.push((part, id))));
        _ = limits::spend(self.exprs.len() + 8 * uses.len());
        uses.sort_unstable();
        let (mut leads, mut todo) = (vec![false; self.exprs.len()], Vec::from_iter(targets));
        while let Some(id) = todo.pop() {
            if !std::mem::replace(&mut leads[id.index()], true) {
                let from = uses.partition_point(|&(part, _)| part < id);
                todo.extend(uses[from..].iter().take_while(|(part, _)| *part == id).map(|(_, user)| *user));
            }
        }
        leads
    }

    /// The parts of a sequence, or else the expression alone.
    pub fn parts_in_turn<'a>(&'a self, id: &'a ExprId) -> &'a [ExprId] {
        if let Expr::Sequence(parts) = self.expr(*id) { parts } else { std::slice::from_ref(id) }
    }

    /// The [`Expr::Key`] of a set's member, and its graph.
    pub fn key_of(&self, member: ExprId) -> Option<(ExprId, &Graph)> {
        let key = |&part: &ExprId| if let Expr::Key(graph) = self.expr(part) { Some((part, &**graph)) } else { None };
        self.parts_in_turn(&member).iter().find_map(key)
    }

    /// Where a token terminal was first written.
    pub fn place(&self, id: ExprId) -> &Place {
        self.places.binary_search_by_key(&id, |(marked, _)| *marked).map_or(&Place::Unknown, |at| &self.places[at].1)
    }

    /// Says that the grammar is the string at `pointer` in a JSON document, where a line and column would mislead.
    pub fn relocate(&mut self, pointer: &str) {
        let copies = self.rules.len() + self.places.len() + self.warnings.len();
        if limits::spend(copies.saturating_mul(8 + pointer.len() / 4)).is_err() {
            return;
        }
        let places =
            self.rules.iter_mut().map(|rule| &mut rule.place).chain(self.places.iter_mut().map(|it| &mut it.1));
        places.for_each(|place| *place = Place::Pointer(pointer.into()));
        self.warnings.iter_mut().for_each(|warning| warning.insert_str(0, &format!("#{pointer}: ")));
    }

    /// What the front end accepted but the author may not have meant.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// One node of a grammar.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// This text, which is not empty. No special token ever matches it.
    Literal(Box<str>),
    /// Like `Literal`, but a special token whose whole spelling is in the text may stand for that spelling.
    Spelled(Box<str>),
    /// One character of a set that is not empty.
    Class(CharSet),
    /// One whole token.
    Token(Box<TokenTerminal>),
    /// The body of a rule.
    Rule(RuleId),
    /// Each part in turn.
    Sequence(Box<[ExprId]>),
    /// Any one of the parts.
    Choice(Box<[ExprId]>),
    /// An item, a counted number of times.
    Repeat(ExprId, Count),
    /// A path through a finite automaton.
    Graph(Box<Graph>),
    /// Members that are chosen freely, such as keys in any order.
    Set(Box<Set>),
    /// A path through a graph, whose text no earlier key of the same [`Set`] has had.
    ///
    /// It is a member of that set, or a part of the sequence that is one. Each label is a `Class` or a `Literal`, the
    /// labels from one node never begin one another, and the start node does not accept.
    Key(Box<Graph>),
    /// A path through a graph that reaches into at most `count.max` tokens. `count.min` is 0.
    ///
    /// Each label is a `Class`, and every node accepts. A token may stop inside a character only if one more token
    /// is left for each missing byte.
    Limited(Box<Graph>),
}

impl Expr {
    /// The graph of a `Graph`, a `Key` or a `Limited`.
    pub fn graph(&self) -> Option<&Graph> {
        match self {
            Self::Graph(graph) | Self::Key(graph) | Self::Limited(graph) => Some(graph),
            _ => None,
        }
    }
}

/// A list of members with a separator between each two. No member matches the empty text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Set {
    /// What the list may hold. If two have an [`Expr::Key`] with a text in common, both keys have endless texts.
    pub members: Vec<Member>,
    /// What stands between two members.
    pub separator: ExprId,
    /// The bounds on the length of the list.
    pub count: Count,
    /// Whether the list keeps the order of `members`.
    pub is_ordered: bool,
}

/// One member of a [`Set`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// What it matches.
    pub expr: ExprId,
    /// Whether it must occur.
    pub is_required: bool,
    /// Whether it may occur more than once.
    pub repeats: bool,
}

/// A named expression.
#[derive(Clone, Debug)]
pub struct Rule {
    /// The name that people see. It may be any text, and two rules may share it.
    pub name: String,
    /// What the rule matches.
    pub body: ExprId,
    /// Where the rule was written.
    pub place: Place,
}

/// How often something may occur. Both bounds are inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Count {
    /// The fewest.
    pub min: u64,
    /// The most, or `None` for no bound.
    pub max: Option<u64>,
}

impl Count {
    /// Zero or more.
    pub const ANY: Self = Self::at_least(0);
    /// Zero or one.
    pub const OPTIONAL: Self = Self::between(0, 1);

    /// `min` or more.
    pub const fn at_least(min: u64) -> Self {
        Self { min, max: None }
    }

    /// From `min` to `max`.
    pub const fn between(min: u64, max: u64) -> Self {
        Self { min, max: Some(max) }
    }

    /// Whether `count` is within the bounds.
    pub fn contains(self, count: u64) -> bool {
        self.min <= count && self.max.is_none_or(|max| count <= max)
    }
}

/// A finite automaton whose edges are expressions. It matches the labels along any path from node 0 to an accepting
/// node whose number of edges is within `count`.
///
/// This is how intersections and complements reach the IR, and how a length attaches to a pattern. It need not be
/// deterministic. Unless `count` is [`Count::ANY`], no label may match the empty text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Graph {
    /// The nodes; the first is the start.
    pub nodes: Vec<GraphNode>,
    /// The bounds on the number of edges taken.
    pub count: Count,
}

/// One node of a [`Graph`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct GraphNode {
    /// Whether a path may end here.
    pub accepting: bool,
    /// The label and the target node of each edge that leaves.
    pub edges: Vec<(ExprId, u32)>,
}

/// A terminal that matches one whole token, and only at a token boundary.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TokenTerminal {
    /// The tokens that it names.
    pub named: TokenRef,
    /// Whether it matches the text tokens that it does *not* name.
    pub negated: bool,
    /// Whether the named tokens stop matching as text everywhere in the grammar, as they do in GBNF.
    pub reserved: bool,
}

/// How a grammar names tokens.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TokenRef {
    /// By id.
    Ids(RangeSet<u32>),
    /// By spelling, such as `<think>`.
    Spelling(Box<str>),
    /// By spelling. Where the vocabulary has no such token, the terminal matches that text instead.
    SpellingOrText(Box<str>),
    /// These ids and these spellings together.
    Several(RangeSet<u32>, Box<[Box<str>]>),
}

impl TokenRef {
    /// The bytes of its ids and spellings.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Ids(ids) => size_of_val(ids.ranges()),
            Self::Spelling(text) | Self::SpellingOrText(text) => text.len(),
            Self::Several(ids, spellings) => {
                size_of_val(ids.ranges()) + spellings.iter().map(|text| size_of_val(text) + text.len()).sum::<usize>()
            }
        }
    }
}

/// A place in the user's input.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Place {
    /// Nowhere in particular.
    #[default]
    Unknown,
    /// A place in a text.
    Text {
        /// The line, from 1.
        line: u32,
        /// The character in that line, from 1.
        column: u32,
    },
    /// A JSON Pointer into a document. The empty pointer is the whole document.
    Pointer(String),
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unknown => Ok(()),
            Self::Text { line, column } => write!(out, "line {line}, column {column}"),
            Self::Pointer(pointer) => write!(out, "#{pointer}"),
        }
    }
}

/// Defines a `u32` newtype that indexes an arena.
#[macro_export]
macro_rules! id_type {
    ($(#[$attribute:meta])* $visibility:vis $name:ident) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(u32);

        impl $name {
            /// The id of the arena's entry at `index`.
            #[inline]
            $visibility fn new(index: usize) -> Self {
                Self(u32::try_from(index).expect("limits keep arenas below 2^32 entries"))
            }

            /// The position in the arena.
            #[inline]
            $visibility fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

id_type! {
    /// An expression of one grammar.
    pub ExprId
}

id_type! {
    /// A rule of one grammar.
    pub RuleId
}

impl ExprId {
    /// The empty sequence, which matches the empty text.
    pub const EMPTY: Self = Self(0);
    /// The empty choice, which matches no text at all.
    pub const NOTHING: Self = Self(1);
}
