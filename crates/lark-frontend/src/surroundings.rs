//! What terminals demand of the text around them.
//!
//! A demand is a placeholder in the grammar. They are all enforced at the end, by the product of the grammar and a
//! machine that remembers what it must about the text so far, and what is still owed by the text to come.

use std::collections::{BTreeSet, HashMap};

use gbnf_frontend::product::{Machine, Product, Source, split_class};
use gbnf_frontend::regular::{Automaton, Budget};
use gbnf_frontend::{Builder, Expr, ExprId, Grammar, Place};
use indexmap::{IndexMap, IndexSet};

use crate::error::{LarkError, LarkErrorKind, Result};

/// The demands of one grammar, each with its placeholder.
#[derive(Default)]
pub(crate) struct Demands {
    before: IndexMap<Automaton, ExprId>,
    after: IndexMap<Automaton, ExprId>,
}

impl Demands {
    /// `item`, where all text before it is a member of `before`, and all text after it one of `after`.
    pub fn around(
        &mut self,
        builder: &mut Builder,
        before: Option<&Automaton>,
        item: ExprId,
        after: Option<&Automaton>,
    ) -> ExprId {
        let mut placeholder = |known: &mut IndexMap<_, _>, demand: Option<&Automaton>| {
            let declare = || builder.rule("look-around", Place::Unknown, ExprId::EMPTY);
            demand.map_or(ExprId::EMPTY, |demand| *known.entry(demand.clone()).or_insert_with(declare))
        };
        let parts = [placeholder(&mut self.before, before), item, placeholder(&mut self.after, after)];
        builder.sequence(parts)
    }

    pub fn is_empty(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }

    /// Copies into `builder` the members of `grammar` that meet the demands in it.
    pub fn enforce(&self, grammar: &Grammar, builder: &mut Builder, budget: &mut Budget) -> Result<ExprId> {
        let source = Source::new(grammar, builder, |_, _, copy| copy);
        let before = self.before.values().enumerate().map(|(which, &id)| (id, Demand::Before(which)));
        let after = self.after.values().enumerate().map(|(which, &id)| (id, Demand::After(which)));
        let placeholders: HashMap<_, _> = before.chain(after).collect();
        let mut machine = Surroundings {
            source: &source,
            before: self.before.keys().collect(),
            after: self
                .after
                .keys()
                .map(|after| (after, after.brief_states(|state| after.is_universal(state))))
                .collect(),
            has_demands: reaching(grammar, placeholders.keys().copied().collect()),
            placeholders,
            states: IndexSet::new(),
            classes: HashMap::new(),
        };
        machine.states.insert(State { contexts: vec![Some(0); self.before.len()], debts: BTreeSet::new() });
        let mut product = Product::new(&source, machine, builder, budget);
        let mut ends = product.ends(START)?;
        ends.retain(|&end| product.machine().may_end(end));
        let ways = ends.into_iter().map(|end| product.between(START, end)).collect::<Result<Vec<_>>>()?;
        Ok(builder.choice(ways))
    }
}

/// For each expression, whether it is or leads to one of `targets`.
fn reaching(grammar: &Grammar, mut targets: Vec<ExprId>) -> Vec<bool> {
    let mut users = vec![Vec::new(); grammar.exprs().len()];
    grammar.exprs().for_each(|(id, _)| grammar.for_each_part(id, |part| users[part.index()].push(id)));
    let mut reaches = vec![false; users.len()];
    while let Some(id) = targets.pop() {
        reaches[id.index()] = true;
        targets.append(&mut users[id.index()]);
    }
    reaches
}

#[derive(Clone, Copy)]
enum Demand {
    Before(usize),
    After(usize),
}

const START: u32 = 0;

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    /// The state of each demand on the text before.
    contexts: Vec<Option<u32>>,
    /// Each undecided demand on the text after, with its state.
    debts: BTreeSet<(usize, u32)>,
}

struct Surroundings<'a> {
    source: &'a Source<'a>,
    before: Vec<&'a Automaton>,
    /// Each with the states from which it is soon decided.
    after: Vec<(&'a Automaton, Vec<bool>)>,
    placeholders: HashMap<ExprId, Demand>,
    has_demands: Vec<bool>,
    states: IndexSet<State>,
    /// How each class was read in each state. Those of Unicode are slow to split.
    classes: HashMap<(ExprId, u32), Vec<(ExprId, u32)>>,
}

impl Surroundings<'_> {
    fn number(&mut self, state: State) -> u32 {
        self.states.insert_full(state).0 as u32
    }

    fn step(&self, state: &State, code: u32) -> Option<State> {
        let mut debts = BTreeSet::new();
        for &(which, state) in &state.debts {
            let (after, _) = self.after[which];
            debts.extend(Some((which, after.step(state, code)?)).filter(|&(_, next)| !after.is_universal(next)));
        }
        let contexts = self.before.iter().zip(&state.contexts).map(|(before, &state)| before.step(state?, code));
        Some(State { contexts: contexts.collect(), debts })
    }

    fn may_end(&self, state: u32) -> bool {
        self.states[state as usize].debts.iter().all(|&(which, state)| self.after[which].0.is_accepting(Some(state)))
    }

    /// Whether nothing in `id` can add a debt or change a context.
    fn only_pays(&self, id: ExprId, state: u32) -> bool {
        let mut contexts = self.before.iter().zip(&self.states[state as usize].contexts);
        !self.has_demands[id.index()] && contexts.all(|(before, state)| state.is_none_or(|it| before.is_universal(it)))
    }
}

impl Machine for Surroundings<'_> {
    type Error = LarkError;

    fn read(
        &mut self,
        builder: &mut Builder,
        id: ExprId,
        state: u32,
        budget: &mut Budget,
    ) -> Result<Vec<(ExprId, u32)>> {
        let (copy, mut here) = (self.source.copy(id), self.states[state as usize].clone());
        let steps_per_move = 4 + here.contexts.len() + 4 * here.debts.len();
        budget.spend(steps_per_move)?;
        let way = match (self.placeholders.get(&id), self.source.grammar().expr(id)) {
            (Some(&Demand::Before(which)), _) => {
                self.before[which].is_accepting(here.contexts[which]).then_some((ExprId::EMPTY, state))
            }
            (Some(&Demand::After(which)), _) => {
                here.debts.insert((which, 0));
                Some((ExprId::EMPTY, self.number(here)))
            }
            (_, Expr::Literal(text) | Expr::Spelled(text)) => {
                budget.spend(steps_per_move * text.len())?;
                text.chars()
                    .try_fold(here, |state, char| self.step(&state, char.into()))
                    .map(|next| (copy, self.number(next)))
            }
            (_, Expr::Class(set)) => {
                if !self.classes.contains_key(&(id, state)) {
                    let before = self.before.iter().zip(&here.contexts).flat_map(|(before, &state)| before.cuts(state));
                    let after = here.debts.iter().flat_map(|&(which, state)| self.after[which].0.cuts(Some(state)));
                    let cuts: BTreeSet<_> = before.chain(after).collect();
                    budget.spend(steps_per_move * (cuts.len() + set.code_points().ranges().len()))?;
                    let ways =
                        split_class(builder, set, cuts, |code| self.step(&here, code).map(|next| self.number(next)));
                    self.classes.insert((id, state), ways);
                }
                return Ok(self.classes[&(id, state)].clone());
            }
            // No regex sees past a token: one text ends there, and another begins.
            (_, Expr::Token(_)) => self.may_end(state).then_some((copy, START)),
            _ => {
                return Err(
                    LarkErrorKind::Unsupported("look-around that reaches into `%json`".into()).at(&Place::Unknown)
                );
            }
        };
        Ok(Vec::from_iter(way))
    }

    fn is_done(&self, id: ExprId, state: u32) -> bool {
        self.only_pays(id, state) && self.states[state as usize].debts.is_empty()
    }

    fn is_brief(&self, id: ExprId, state: u32) -> bool {
        let mut debts = self.states[state as usize].debts.iter();
        self.only_pays(id, state) && debts.all(|&(which, state)| self.after[which].1[state as usize])
    }

    fn is_terminal(&self, id: ExprId) -> bool {
        self.placeholders.contains_key(&id)
    }
}
