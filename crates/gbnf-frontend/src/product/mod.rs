//! A grammar, as far as a finite machine that runs beside it allows.
//!
//! This is the Bar-Hillel construction, on demand. A *call* is an expression begun in one state of the machine. Its
//! nodes pair a position in the expression with a state, and its edges are the ways to match one part. Wherever the
//! machine is done, the grammar's own expression stands for the rest, so only what the machine looks at is copied.

mod build;
mod facts;

use fxhash::{FxBuildHasher, FxHashMap};
use indexmap::IndexMap;

use crate::regular::{Budget, TooLarge};
use crate::{Builder, CharSet, Count, Expr, ExprId, Grammar};

/// Larger counts stay counts, unless the machine is done within a bounded number of characters.
const MAX_UNROLLED: u64 = 4;
/// The steps that a node or an edge costs.
const STEPS: usize = 8;
/// The steps that a call costs, mostly for its memory.
const CALL_STEPS: usize = 160;

/// A machine that reads what a grammar matches. Its states are numbers, and ids are those of the [`Source`].
pub trait Machine {
    /// Why it cannot read something.
    type Error: From<TooLarge>;

    /// The ways to read the terminal `id` in `state`: each as the expression that stands for it, and the next state.
    fn read(
        &mut self,
        builder: &mut Builder,
        id: ExprId,
        state: u32,
        budget: &mut Budget,
    ) -> Result<Vec<(ExprId, u32)>, Self::Error>;

    /// Whether it allows all of `id` in `state`, and stays in that state.
    fn is_done(&self, id: ExprId, state: u32) -> bool;

    /// Whether it is done, or has failed, within a bounded number of characters of `id`.
    fn is_brief(&self, id: ExprId, state: u32) -> bool;

    /// Whether it reads `id` as a terminal, although that has parts.
    fn is_terminal(&self, _id: ExprId) -> bool {
        false
    }
}

/// The members of `set` by the state that `step` gives, which does not change between two neighbouring `cuts`.
pub fn split_class(
    builder: &mut Builder,
    set: &CharSet,
    cuts: impl IntoIterator<Item = u32>,
    mut step: impl FnMut(u32) -> Option<u32>,
) -> Vec<(ExprId, u32)> {
    let mut cuts = Vec::from_iter(cuts);
    cuts.extend(set.code_points().ranges().iter().flat_map(|codes| [codes.start, codes.end]));
    cuts.sort_unstable();
    cuts.dedup();
    let mut groups = IndexMap::<_, Vec<_>, FxBuildHasher>::default();
    for pair in cuts.windows(2).filter(|pair| set.code_points().contains(pair[0])) {
        if let Some(target) = step(pair[0]) {
            groups.entry(target).or_default().push(pair[0]..=pair[1] - 1);
        }
    }
    groups.into_iter().map(|(target, ranges)| (builder.class(CharSet::from_code_points(ranges)), target)).collect()
}

/// A grammar, and its copy in the builder that products are made in.
#[derive(Debug)]
pub struct Source<'a> {
    grammar: &'a Grammar,
    copies: Vec<ExprId>,
    finishes: Vec<bool>,
    nullable: Vec<bool>,
}

impl<'a> Source<'a> {
    /// Copies `grammar` into `builder`. `replace` is as in [`Builder::import`].
    pub fn new(
        grammar: &'a Grammar,
        builder: &mut Builder,
        mut replace: impl FnMut(&mut Builder, ExprId, ExprId) -> ExprId,
    ) -> Self {
        let mut copies = Vec::with_capacity(grammar.exprs().len());
        let Ok(_) = builder.import::<std::convert::Infallible>(grammar, |builder, id, copy| {
            copies.push(replace(builder, id, copy));
            Ok(copies[id.index()])
        });
        Self { grammar, copies, finishes: facts::finishing(grammar), nullable: facts::nullable(grammar) }
    }

    /// The grammar.
    pub fn grammar(&self) -> &'a Grammar {
        self.grammar
    }

    /// What stands for `id` in the builder.
    pub fn copy(&self, id: ExprId) -> ExprId {
        self.copies[id.index()]
    }

    /// How often a repeat or a graph goes round. Empty items are never counted, so they make up any minimum.
    fn count(&self, id: ExprId) -> Count {
        match self.grammar.expr(id) {
            Expr::Repeat(item, count) if self.nullable[item.index()] => Count { min: 0, ..*count },
            Expr::Repeat(_, count) => *count,
            Expr::Graph(graph) => graph.count,
            _ => Count::ANY,
        }
    }
}

/// The product of a grammar and a machine.
pub struct Product<'a, M> {
    source: &'a Source<'a>,
    machine: M,
    builder: &'a mut Builder,
    budget: &'a mut Budget,
    calls: IndexMap<(ExprId, Spot), Call, FxBuildHasher>,
    todo: Vec<Task>,
    built: FxHashMap<Outcome, ExprId>,
}

/// A state of the machine.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Spot {
    state: u32,
    /// Whether something must still be read: the item of a count may not be empty.
    is_hungry: bool,
}

/// A part of a sequence or a node of a graph, and the rounds so far.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    node: u32,
    rounds: u64,
}

impl Position {
    const START: Self = Self { node: 0, rounds: 0 };
    const END: Self = Self { node: u32::MAX, rounds: 0 };
}

#[derive(Default)]
struct Call {
    /// Whether its edges are counted, so that its positions hold no rounds.
    is_counted: bool,
    /// Each node, the start first, with the edges that lead to it.
    nodes: IndexMap<(Position, Spot), Vec<(usize, Label)>, FxBuildHasher>,
    /// The nodes at which it can end, by their state.
    ends: IndexMap<Spot, Vec<usize>, FxBuildHasher>,
    callers: Vec<Caller>,
}

/// The matches of a call that end in one state.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Outcome {
    call: usize,
    end: Spot,
}

#[derive(Clone, Copy)]
enum Label {
    Ready(ExprId),
    Outcome(Outcome),
}

/// An edge that waits for its label.
#[derive(Clone, Copy)]
struct Caller {
    call: usize,
    node: usize,
    next: Position,
    must_read: bool,
}

/// A node of a call that is yet to be expanded.
type Task = (usize, usize);

impl<'a, M: Machine> Product<'a, M> {
    /// `builder` is the one that `source` was copied into.
    pub fn new(source: &'a Source, machine: M, builder: &'a mut Builder, budget: &'a mut Budget) -> Self {
        Self {
            source,
            machine,
            builder,
            budget,
            calls: IndexMap::default(),
            todo: Vec::new(),
            built: FxHashMap::default(),
        }
    }

    /// The machine, as it is after all reading so far.
    pub fn machine(&self) -> &M {
        &self.machine
    }

    /// The states to which members of the grammar lead from `start`. Where a count was kept, there may be more.
    pub fn ends(&mut self, start: u32) -> Result<Vec<u32>, M::Error> {
        let root = self.root(start);
        while let Some((call, node)) = self.todo.pop() {
            self.expand(call, node)?;
        }
        Ok(self.calls[root].ends.keys().map(|end| end.state).collect())
    }

    fn root(&mut self, start: u32) -> usize {
        self.call(self.source.grammar.root(), Spot { state: start, is_hungry: false })
    }

    fn call(&mut self, id: ExprId, start: Spot) -> usize {
        self.calls.get_index_of(&(id, start)).unwrap_or_else(|| {
            let count = self.source.count(id);
            let is_counted = count.max.unwrap_or(count.min) > MAX_UNROLLED && !self.machine.is_brief(id, start.state);
            let nodes = IndexMap::from_iter([((Position::START, start), Vec::new())]);
            self.todo.push((self.calls.len(), 0));
            self.calls.insert_full((id, start), Call { is_counted, nodes, ..Call::default() }).0
        })
    }

    fn expand(&mut self, call: usize, node: usize) -> Result<(), M::Error> {
        let (&(id, _), Call { is_counted, nodes, .. }) = self.calls.get_index(call).expect("tasks name known calls");
        let (&(at, spot), _) = nodes.get_index(node).expect("tasks name known nodes");
        let (source, is_counted) = (self.source, *is_counted);
        let from = |next| Caller { call, node, next, must_read: false };
        let count = source.count(id);
        let may_end = is_counted || count.contains(at.rounds);
        let may_go_on = is_counted || count.max != Some(at.rounds);
        let rounds = if is_counted { 0 } else { (at.rounds + 1).min(count.max.unwrap_or(count.min)) };
        self.budget.spend(STEPS)?;
        match source.grammar.expr(id) {
            _ if at == Position::END => self.end(call, node, spot)?,
            _ if !source.finishes[id.index()] => {}
            _ if !is_counted && self.is_done(id, spot) => {
                let rest = self.rest(id, at)?;
                self.connect(from(Position::END), Label::Ready(rest), spot)?;
            }
            Expr::Rule(rule) => self.enter(source.grammar.rule(*rule).body, spot, from(Position::END))?,
            Expr::Choice(parts) => parts.iter().try_for_each(|&part| self.enter(part, spot, from(Position::END)))?,
            Expr::Sequence(parts) => match parts.get(at.node as usize) {
                Some(&part) => self.enter(part, spot, from(Position { node: at.node + 1, rounds: 0 }))?,
                None => self.end(call, node, spot)?,
            },
            Expr::Repeat(item, _) => {
                if may_go_on {
                    let must_read = source.nullable[item.index()] && count.max.is_some_and(|max| max > 1);
                    self.enter(*item, spot, Caller { must_read, ..from(Position { node: 0, rounds }) })?;
                }
                if may_end {
                    self.end(call, node, spot)?;
                }
            }
            Expr::Graph(graph) => {
                let here = &graph.nodes[at.node as usize];
                for &(label, node) in here.edges.iter().filter(|_| may_go_on) {
                    self.enter(label, spot, from(Position { node, rounds }))?;
                }
                if may_end && here.accepting {
                    self.end(call, node, spot)?;
                }
            }
            _ => unreachable!("terminals are read, not called"),
        }
        Ok(())
    }

    fn is_done(&self, id: ExprId, spot: Spot) -> bool {
        !spot.is_hungry && self.machine.is_done(id, spot.state)
    }

    /// Adds the edges that match the part `id` from `spot`: those known now, and the others when they are found.
    fn enter(&mut self, id: ExprId, spot: Spot, caller: Caller) -> Result<(), M::Error> {
        let spot = Spot { is_hungry: spot.is_hungry || caller.must_read, ..spot };
        let has_parts = matches!(
            self.source.grammar.expr(id),
            Expr::Rule(_) | Expr::Sequence(_) | Expr::Choice(_) | Expr::Repeat(..) | Expr::Graph(_)
        );
        self.budget.spend(1)?;
        if !self.source.finishes[id.index()] {
            Ok(())
        } else if self.is_done(id, spot) {
            self.connect(caller, Label::Ready(self.source.copy(id)), spot)
        } else if !has_parts || self.machine.is_terminal(id) {
            let is_hungry = spot.is_hungry && self.source.nullable[id.index()];
            let ways = self.machine.read(self.builder, id, spot.state, self.budget)?;
            ways.into_iter()
                .try_for_each(|(label, state)| self.connect(caller, Label::Ready(label), Spot { state, is_hungry }))
        } else {
            let known = self.calls.len();
            let call = self.call(id, spot);
            self.budget.spend(if call == known { CALL_STEPS } else { 0 })?;
            self.calls[call].callers.push(caller);
            let ends: Vec<_> = self.calls[call].ends.keys().copied().collect();
            ends.into_iter().try_for_each(|end| self.connect(caller, Label::Outcome(Outcome { call, end }), end))
        }
    }

    fn connect(&mut self, caller: Caller, label: Label, target: Spot) -> Result<(), M::Error> {
        if !(caller.must_read && target.is_hungry) {
            let nodes = &mut self.calls[caller.call].nodes;
            let known = nodes.len();
            nodes.entry((caller.next, target)).or_default().push((caller.node, label));
            self.todo.extend((nodes.len() > known).then_some((caller.call, known)));
        }
        Ok(self.budget.spend(STEPS)?)
    }

    fn end(&mut self, call: usize, node: usize, end: Spot) -> Result<(), M::Error> {
        let nodes = self.calls[call].ends.entry(end).or_default();
        nodes.push(node);
        let callers = if nodes.len() == 1 { self.calls[call].callers.clone() } else { Vec::new() };
        callers.into_iter().try_for_each(|caller| self.connect(caller, Label::Outcome(Outcome { call, end }), end))
    }
}
