//! Removes the guards from a grammar, by taking its product with the automaton of their conditions.
//!
//! An expression that is entered in one state has an *outcome* for each state that it can be left in: the part of its
//! language that leads there. Most conditions are decided within a few characters, and from there on an expression
//! without guards is its own only outcome.

use fxhash::{FxBuildHasher, FxHashMap};
use gbnf_frontend::limits::{recurse, spend};
use gbnf_frontend::{
    Builder, CharSet, Count, Expr, ExprId, Grammar, Graph, GraphNode, Place, RangeSet, RuleId, TokenRef, TokenTerminal,
};
use indexmap::{IndexMap, IndexSet};
use smallvec::SmallVec;

use super::formula::Formula;
use super::guarded::Guarded;
use super::lookahead::{Alphabet, Lookahead, Made, named_ids, targets};
use super::opening::Openings;
use super::shapes::{Tails, either, trimmed};
use crate::peg::PegErrorKind;

/// What a level of recursion costs for its native stack, when it is first reached.
const STEPS_PER_LEVEL: usize = 400;

/// What is known at a place in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct State {
    /// What the rest must satisfy.
    condition: Formula,
    is_at_start: bool,
}

impl State {
    const FREE: Self = Self::after(Formula::ALWAYS);

    /// The state after some text.
    const fn after(condition: Formula) -> Self {
        Self { condition, is_at_start: false }
    }
}

type Outcomes = SmallVec<(State, ExprId), 2>;
type Found<T = Outcomes> = Made<T>;
type Groups<K, V> = IndexMap<K, SmallVec<V, 2>, FxBuildHasher>;

/// A rule, entered in one state.
#[derive(Default)]
struct Variant {
    /// A new rule for each state that it is known to be left in.
    exits: Vec<(State, RuleId)>,
    is_open: bool,
    /// Whether its own body has used the exits that were known.
    is_recursive: bool,
}

/// The grammar of the texts of `guarded` at which every guard holds.
pub fn eliminate(guarded: Guarded, lookahead: &mut Lookahead) -> Found<Grammar> {
    let Guarded { builder, root, guards, tests_start } = guarded;
    let source = builder.clone().finish(root);
    let mut eliminator = Eliminator {
        source: &source,
        has_guard: source.leading_to(guards.keys().copied()),
        guards,
        openings: Openings::new(&source),
        lookahead,
        builder,
        known: FxHashMap::default(),
        variants: FxHashMap::default(),
        is_settled: false,
        depth: 0,
        greatest_depth: 0,
    };
    let mut outcomes = Outcomes::new();
    while !std::mem::replace(&mut eliminator.is_settled, true) {
        eliminator.known.clear();
        outcomes = eliminator.outcomes(root, State { is_at_start: tests_start, ..State::FREE })?;
    }
    let mut whole = Vec::new();
    for (state, expr) in outcomes {
        let at_end = eliminator.lookahead.moves(state.condition, Alphabet::End, state.is_at_start)?[0].1;
        whole.extend((at_end == Formula::ALWAYS).then_some(expr));
    }
    let Eliminator { mut builder, .. } = eliminator;
    match either(&mut builder, &whole) {
        ExprId::NOTHING => Err(PegErrorKind::MatchesNothing.into()),
        root => Ok(builder.finish(root)),
    }
}

struct Eliminator<'a, 'p> {
    /// The expressions that `builder` began with.
    source: &'a Grammar,
    guards: FxHashMap<ExprId, Formula>,
    has_guard: Vec<bool>,
    openings: Openings<'a>,
    lookahead: &'a mut Lookahead<'p>,
    builder: Builder,
    known: FxHashMap<(ExprId, State), Outcomes>,
    variants: FxHashMap<(RuleId, State), Variant>,
    /// Whether no recursive rule has gained an exit in this pass.
    is_settled: bool,
    depth: usize,
    greatest_depth: usize,
}

impl Eliminator<'_, '_> {
    fn outcomes(&mut self, id: ExprId, state: State) -> Found {
        self.lookahead.spend(8)?;
        if id == ExprId::NOTHING {
            return Ok(Outcomes::new());
        } else if state == State::FREE && !self.has_guard[id.index()] {
            return Ok(SmallVec::inline([(state, id)]));
        } else if let Some(known) = self.known.get(&(id, state)) {
            spend(4 * known.len())?;
            return Ok(known.clone());
        }
        self.depth += 1;
        if self.depth > self.greatest_depth {
            self.greatest_depth = self.depth;
            spend(STEPS_PER_LEVEL)?;
        }
        let outcomes = recurse(|| match self.decided_at_once(id, state)? {
            Some(Formula::NEVER) => Ok(Outcomes::new()),
            Some(condition) => self.outcomes(id, State { condition, ..state }),
            None => self.find(id, state),
        })?;
        self.depth -= 1;
        spend(30 + 8 * outcomes.len())?;
        self.known.insert((id, state), outcomes.clone());
        Ok(outcomes)
    }

    /// The constant that the first character of `id` turns an open condition into, whichever character that is.
    fn decided_at_once(&mut self, id: ExprId, state: State) -> Found<Option<Formula>> {
        let is_open = state.condition != Formula::ALWAYS;
        let Some(opening) = is_open.then(|| self.openings.of(id)).flatten().filter(|it| !it.is_nullable) else {
            return Ok(None);
        };
        let moves = self.lookahead.moves(state.condition, Alphabet::Chars, state.is_at_start)?;
        spend(2 * opening.first.code_points().ranges().len() + moves.len() / 4)?;
        let is_always = |constant: &_| targets(&moves, opening.first.code_points()).all(|(_, to)| to == *constant);
        Ok([Formula::NEVER, Formula::ALWAYS].into_iter().find(is_always))
    }

    fn find(&mut self, id: ExprId, state: State) -> Found {
        if let Some(guard) = self.as_guard(id)? {
            let condition = self.lookahead.formulas.and(guard, state.condition)?;
            let condition = self.lookahead.representative(condition, state.is_at_start)?;
            return Ok(only(State { condition, ..state }, ExprId::EMPTY));
        }
        match self.source.expr(id) {
            Expr::Literal(text) | Expr::Spelled(text) => self.text(id, text, state),
            Expr::Class(set) => self.split(Alphabet::Chars, set.code_points(), state, |builder, codes| {
                builder.class(CharSet::from_code_points(codes.ranges().iter().map(|it| it.start..=it.end - 1)))
            }),
            Expr::Token(token) => self.token(id, token, state),
            Expr::Rule(rule) => self.rule(*rule, state),
            Expr::Sequence(parts) => self.sequence(parts, state),
            Expr::Choice(parts) => self.choice(parts, state),
            Expr::Repeat(item, Count::OPTIONAL) => self.choice(&[ExprId::EMPTY, *item], state),
            Expr::Repeat(item, count) => self.repeat(*item, *count, state),
            Expr::Graph(graph) => self.graph(&graph.nodes, graph.count, false, state),
            _ => Err(PegErrorKind::Unordered.into()),
        }
    }

    /// The condition of `id`, if it is a guard or a choice of guards.
    fn as_guard(&mut self, id: ExprId) -> Found<Option<Formula>> {
        let Expr::Choice(parts) = self.source.expr(id) else { return Ok(self.guards.get(&id).copied()) };
        let Some(guards) = parts.iter().map(|part| self.guards.get(part)).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        Ok(Some(guards.into_iter().try_fold(Formula::NEVER, |any, &guard| self.lookahead.formulas.or(guard, any))?))
    }

    fn text(&mut self, id: ExprId, text: &str, mut state: State) -> Found {
        for character in text.chars() {
            spend(4)?;
            let moves = self.lookahead.moves(state.condition, Alphabet::Chars, state.is_at_start)?;
            state = self.after(moves[moves.partition_point(|entry| entry.0 <= character.into()) - 1].1)?;
            if matches!(state.condition, Formula::ALWAYS | Formula::NEVER) {
                break;
            }
        }
        Ok(only(state, id))
    }

    fn after(&mut self, condition: Formula) -> Found<State> {
        if self.lookahead.is_unknown(condition)? {
            return Err(PegErrorKind::TokenOrText.into());
        }
        Ok(State::after(condition))
    }

    /// The outcomes of one of `symbols`. `write` gives the expression for some of them.
    fn split(
        &mut self,
        alphabet: Alphabet,
        symbols: &RangeSet<u32>,
        state: State,
        write: impl Fn(&mut Builder, RangeSet<u32>) -> ExprId,
    ) -> Found {
        let moves = self.lookahead.moves(state.condition, alphabet, state.is_at_start)?;
        let mut groups = Groups::default();
        for (range, condition) in targets(&moves, symbols) {
            spend(4)?;
            if condition != Formula::NEVER {
                groups.entry(condition).or_default().push(range);
            }
        }
        let outcome = |(condition, ranges): (_, SmallVec<_, _>)| {
            Ok((self.after(condition)?, write(&mut self.builder, ranges.into_iter().collect())))
        };
        groups.into_iter().map(outcome).collect()
    }

    fn token(&mut self, id: ExprId, token: &TokenTerminal, state: State) -> Found {
        match &token.named {
            TokenRef::Ids(ids) => {
                self.split(Alphabet::TokenIds, &named_ids(ids, token.negated), state, |builder, kept| {
                    // Only a negated terminal can stand for ids without an end.
                    let negated = kept.contains(u32::MAX - 1);
                    let named = TokenRef::Ids(named_ids(&kept, negated));
                    builder.token(TokenTerminal { named, negated, ..*token }, Place::Unknown)
                })
            }
            TokenRef::Spelling(text) | TokenRef::SpellingOrText(text) if !token.negated => self.text(id, text, state),
            _ => match *self.lookahead.moves(state.condition, Alphabet::TokenIds, state.is_at_start)? {
                [(_, condition)] => Ok(only(self.after(condition)?, id)),
                _ => Err(PegErrorKind::TokenOrText.into()),
            },
        }
    }

    fn rule(&mut self, rule: RuleId, state: State) -> Found {
        let (key, original) = ((rule, state), self.source.rule(rule));
        let variant = self.variants.entry(key).or_default();
        variant.is_recursive |= variant.is_open;
        if !std::mem::replace(&mut variant.is_open, true) {
            let outcomes = self.outcomes(original.body, state)?;
            let variant = self.variants.entry(key).or_default();
            variant.is_open = false;
            if let [(exit, body)] = outcomes[..]
                && body == original.body
            {
                return Ok(only(exit, self.builder.reference(rule)));
            }
            spend(outcomes.len() * (variant.exits.len() + outcomes.len()) / 8)?;
            for (exit, body) in outcomes {
                spend(original.name.len() / 4)?;
                let known = variant.exits.iter().find(|known| known.0 == exit).map(|known| known.1);
                let part = known.unwrap_or_else(|| self.builder.declare(&original.name, original.place.clone()));
                variant.exits.extend(known.is_none().then_some((exit, part)));
                self.is_settled &= known.is_some() || !variant.is_recursive;
                self.builder.define(part, body);
            }
        }
        Ok(self.variants[&key].exits.iter().map(|&(exit, part)| (exit, self.builder.reference(part))).collect())
    }

    fn choice(&mut self, parts: &[ExprId], state: State) -> Found {
        let mut groups = Groups::default();
        for &part in parts {
            self.outcomes(part, state)?.into_iter().for_each(|(exit, expr)| groups.entry(exit).or_default().push(expr));
        }
        Ok(groups.into_iter().map(|(exit, exprs)| (exit, either(&mut self.builder, &exprs))).collect())
    }

    /// Finds the states between the parts from the left. Then joins the outcomes from the right, so that paths which
    /// part and meet again become a choice in the middle of one sequence.
    fn sequence(&mut self, parts: &[ExprId], start: State) -> Found {
        let mut layers = Vec::with_capacity(parts.len());
        let mut states: SmallVec<_, 2> = SmallVec::inline([start]);
        for &part in parts {
            let mut steps = SmallVec::<_, 2>::new();
            for from in states {
                steps.extend(self.outcomes(part, from)?.into_iter().map(|(to, expr)| (from, expr, to)));
            }
            states = IndexSet::<_, FxBuildHasher>::from_iter(steps.iter().map(|step| step.2)).into_iter().collect();
            layers.push(steps);
        }
        let mut outcomes = Outcomes::new();
        for exit in states {
            let mut tails = Tails::default();
            let mut tail_from = FxHashMap::from_iter([(exit, None)]);
            for steps in layers.iter().rev() {
                spend(20 * steps.len())?;
                let mut earlier = FxHashMap::default();
                for same_start in steps.chunk_by(|a, b| a.0 == b.0) {
                    let ways = same_start.iter().filter_map(|(_, expr, to)| Some((*expr, *tail_from.get(to)?)));
                    earlier.extend(tails.join(&mut self.builder, ways).map(|tail| (same_start[0].0, tail)));
                }
                tail_from = earlier;
            }
            outcomes.push((exit, tails.write(&mut self.builder, tail_from[&start])));
        }
        Ok(outcomes)
    }

    fn repeat(&mut self, item: ExprId, count: Count, state: State) -> Found {
        if let [(exit, round)] = self.outcomes(item, state)?[..]
            && exit == state
        {
            return Ok(only(state, self.builder.repeat(round, count)));
        }
        let unrolls = count != Count::ANY && self.openings.of(item).is_none_or(|opening| opening.is_nullable);
        let is_small = count.max.unwrap_or(count.min) <= 1;
        self.graph(&[GraphNode { accepting: true, edges: vec![(item, 0)] }], count, unrolls || is_small, state)
    }

    /// The product with a graph. With `unrolls`, its nodes do the counting, as they must if a label can be empty.
    fn graph(&mut self, nodes: &[GraphNode], count: Count, unrolls: bool, start: State) -> Found {
        let mut places = IndexSet::<_, FxBuildHasher>::from_iter([(0, 0, start)]);
        let (mut edges, mut exits) = (Vec::new(), Groups::default());
        while let Some(&(node, taken, state)) = places.get_index(edges.len()) {
            let node: &GraphNode = &nodes[node];
            if node.accepting && (!unrolls || count.contains(taken)) {
                exits.entry(state).or_default().push(edges.len());
            }
            let later = if !unrolls { 0 } else { (taken + 1).min(count.max.unwrap_or(count.min)) };
            let mut own = Vec::new();
            for &(label, target) in node.edges.iter().filter(|_| !unrolls || count.max != Some(taken)) {
                for (exit, expr) in self.outcomes(label, state)? {
                    own.push((expr, places.insert_full((target as usize, later, exit)).0 as u32));
                }
            }
            spend(40 + 8 * own.len())?;
            edges.push(own);
        }
        let count = if unrolls { Count::ANY } else { count };
        let size = edges.iter().map(|own| 4 + own.len()).sum::<usize>();
        spend(size.saturating_mul(4 * exits.len()))?;
        let outcome = |(exit, ends): (_, SmallVec<_, _>)| {
            (exit, self.builder.graph(Graph { nodes: trimmed(&edges, &ends, count), count }))
        };
        Ok(exits.into_iter().map(outcome).collect())
    }
}

fn only(state: State, expr: ExprId) -> Outcomes {
    (state.condition != Formula::NEVER).then_some((state, expr)).into_iter().collect()
}
