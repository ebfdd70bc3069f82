//! The replayed stretch: the text from where the grammar starts to where a word or a pattern fires.

use std::collections::BTreeMap;
use std::ops::Range;

use super::LazyError;
use super::tokens::TriggerTokens;
use crate::product::{Machine, Source, split_class};
use crate::regular::{Automaton, Budget};
use crate::{Builder, Expr, ExprId, Place, RangeSet, TokenRef, TokenTerminal, limits};

/// Runs an automaton over the start of a grammar, until it is in a state in which its trigger has fired.
pub(super) struct Stretch<'a> {
    automaton: &'a Automaton,
    source: &'a Source<'a>,
    tokens: &'a TriggerTokens<'a>,
    fired: Vec<bool>,
    brief: Vec<bool>,
}

impl<'a> Stretch<'a> {
    pub fn new(
        automaton: &'a Automaton,
        has_fired: impl Fn(u32) -> bool,
        source: &'a Source,
        tokens: &'a TriggerTokens,
    ) -> Self {
        _ = limits::spend(4 * automaton.weight());
        let fired = (0..automaton.state_count() as u32).map(&has_fired).collect();
        Self { automaton, source, tokens, fired, brief: automaton.brief_states(has_fired) }
    }

    pub fn has_fired(&self, state: u32) -> bool {
        self.fired[state as usize]
    }

    /// The state after `text`, and how many of its bytes were read before the trigger had fired.
    fn after(&self, mut state: u32, text: &str) -> Option<(u32, usize)> {
        for (byte_offset, char) in text.char_indices() {
            if self.has_fired(state) {
                return Some((state, byte_offset));
            }
            state = self.automaton.step(state, char.into())?;
        }
        Some((state, text.len()))
    }

    /// A token counts as its text. A trigger token is left out, since that fires by itself.
    fn read_token(
        &mut self,
        builder: &mut Builder,
        id: ExprId,
        terminal: &TokenTerminal,
        state: u32,
        budget: &mut Budget,
    ) -> Result<Vec<(ExprId, u32)>, LazyError> {
        if let (TokenRef::Spelling(text) | TokenRef::SpellingOrText(text), false) = (&terminal.named, terminal.negated)
        {
            let is_trigger = self.tokens.all.iter().any(|token| token.text == Some(text));
            let way = self.after(state, text).filter(|_| !is_trigger);
            return Ok(Vec::from_iter(way.map(|(state, _)| (self.source.copy(id), state))));
        }
        let named = self.tokens.ids_of(&terminal.named)?;
        let known = self.tokens.vocabulary.ok_or(LazyError::NeedsVocabulary)?;
        let all = RangeSet::from(0..known.size() as u32);
        let ids = if terminal.negated { all.difference(&named) } else { all.intersection(&named) };
        let mut groups = BTreeMap::<_, Vec<Range<u32>>>::new();
        for id in ids.difference(&self.tokens.ids()).ranges().iter().cloned().flatten() {
            budget.spend(1)?;
            let text = self.tokens.text_of(id).filter(|text| !text.is_empty());
            if let Some((target, _)) = text.and_then(|text| self.after(state, text))
                && !(terminal.negated && known.is_special(id))
            {
                groups.entry(target).or_default().push(id..id + 1);
            }
        }
        let terminal = |ids| TokenTerminal { named: TokenRef::Ids(ids), negated: false, reserved: false };
        let way =
            |(target, ids): (u32, Vec<_>)| (builder.token(terminal(ids.into_iter().collect()), Place::Unknown), target);
        Ok(groups.into_iter().map(way).collect())
    }
}

impl Machine for Stretch<'_> {
    type Error = LazyError;

    fn read(
        &mut self,
        builder: &mut Builder,
        id: ExprId,
        state: u32,
        budget: &mut Budget,
    ) -> Result<Vec<(ExprId, u32)>, LazyError> {
        budget.spend(self.tokens.steps_to_read(self.source.grammar().expr(id)))?;
        let (automaton, copy) = (self.automaton, self.source.copy(id));
        Ok(match self.source.grammar().expr(id) {
            _ if self.has_fired(state) => vec![(copy, state)],
            Expr::Literal(text) => Vec::from_iter(self.after(state, text).map(|(state, _)| (copy, state))),
            Expr::Spelled(text) => Vec::from_iter(
                self.after(state, text).map(|(state, bytes)| (self.tokens.spell(builder, text, bytes), state)),
            ),
            Expr::Class(set) => {
                budget.spend(automaton.cuts(Some(state)).count())?;
                split_class(builder, set, automaton.cuts(Some(state)), |code| automaton.step(state, code))
            }
            Expr::Token(terminal) => self.read_token(builder, id, terminal, state, budget)?,
            _ => return Err(LazyError::CannotCut),
        })
    }

    fn is_done(&self, _: ExprId, state: u32) -> bool {
        self.has_fired(state)
    }

    fn is_brief(&self, _: ExprId, state: u32) -> bool {
        self.brief[state as usize]
    }
}
