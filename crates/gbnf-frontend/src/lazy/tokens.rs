//! Trigger tokens, and what is left of a grammar after one.

use super::{LazyError, Tokens, Trigger, TriggerToken};
use crate::product::{Machine, Product, Source};
use crate::regular::Budget;
use crate::{Builder, Expr, ExprId, Place, RangeSet, TokenRef, TokenTerminal, limits};

/// A trigger token, with as much as is known about it.
pub(super) struct Token<'a> {
    trigger: &'a TriggerToken,
    pub id: Option<u32>,
    pub text: Option<&'a str>,
    /// The terminal that matches it.
    pub expr: ExprId,
}

/// The trigger tokens of one lazy grammar.
pub(super) struct TriggerTokens<'a> {
    pub all: Vec<Token<'a>>,
    pub vocabulary: Option<&'a dyn Tokens>,
    /// Whether they are taken out of all text, for want of another way to keep them out of the free text.
    pub are_reserved: bool,
}

impl<'a> TriggerTokens<'a> {
    pub fn new(
        triggers: &'a [TriggerToken],
        vocabulary: Option<&'a dyn Tokens>,
        are_alone: bool,
        builder: &mut Builder,
    ) -> Result<Self, LazyError> {
        let mut tokens = Self { all: Vec::new(), vocabulary, are_reserved: true };
        for trigger in triggers {
            let (id, text) = match trigger {
                TriggerToken::Id(id) => (Some(*id), tokens.text_of(*id)),
                TriggerToken::Spelling(text) => (vocabulary.and_then(|known| known.token_id(text)), Some(&**text)),
            };
            let is_known =
                |known: &dyn Tokens| id.and_then(|id| known.token_bytes(id)).is_some_and(|it| !it.is_empty());
            if text == Some("") || id == Some(u32::MAX) || !vocabulary.is_none_or(is_known) {
                return Err(LazyError::UnknownToken(Trigger::Token(trigger.clone())));
            }
            tokens.all.push(Token { trigger, id, text, expr: ExprId::NOTHING });
        }
        tokens.are_reserved =
            vocabulary.is_none() || tokens.among_text().any(|token| !are_alone || token.text.is_none());
        for token in &mut tokens.all {
            let named = match token.id {
                Some(id) => TokenRef::Ids((id..id + 1).into()),
                None => TokenRef::Spelling(token.text.unwrap_or_default().into()),
            };
            token.expr =
                builder.token(TokenTerminal { named, negated: false, reserved: tokens.are_reserved }, Place::Unknown);
        }
        Ok(tokens)
    }

    pub fn text_of(&self, id: u32) -> Option<&'a str> {
        str::from_utf8(self.vocabulary?.token_bytes(id)?).ok()
    }

    /// The ids of the tokens that a terminal names.
    pub fn ids_of(&self, named: &TokenRef) -> Result<RangeSet<u32>, LazyError> {
        let (ids, spellings) = match named {
            TokenRef::Ids(ids) => return Ok(ids.clone()),
            TokenRef::Spelling(one) | TokenRef::SpellingOrText(one) => {
                (&RangeSet::default(), std::slice::from_ref(one))
            }
            TokenRef::Several(ids, spellings) => (ids, &spellings[..]),
        };
        let known = self.vocabulary.ok_or(LazyError::NeedsVocabulary)?;
        Ok(ids.union(&spellings.iter().filter_map(|spelling| known.token_id(spelling)).map(|id| id..id + 1).collect()))
    }

    /// Those that are known to be text tokens rather than special ones.
    pub fn among_text(&self) -> impl Iterator<Item = &Token<'a>> {
        self.all.iter().filter(|token| self.vocabulary.zip(token.id).is_some_and(|(known, id)| !known.is_special(id)))
    }

    pub fn ids(&self) -> RangeSet<u32> {
        self.all.iter().filter_map(|token| token.id).map(|id| id..id + 1).collect()
    }

    /// A literal that may spell special tokens. Where it spells a trigger token in its first `waiting_bytes`, that token
    /// would fire, so only text will do. Further on, the token stands for its spelling even if it is reserved.
    pub fn spell(&self, builder: &mut Builder, text: &str, waiting_bytes: usize) -> ExprId {
        let mut places = Vec::new();
        if limits::spend(self.all.len() / 4).is_err() {
            return ExprId::NOTHING;
        }
        for (name, token) in self.all.iter().filter_map(|token| Some((token.text?, token.expr))) {
            let known = places.len();
            places.extend(text.match_indices(name).map(|(start, _)| (start, std::cmp::Reverse(name.len()), token)));
            if limits::spend(2 + (name.len() + text.len()) / 4 + 16 * (places.len() - known)).is_err() {
                return ExprId::NOTHING;
            }
        }
        places.sort_unstable();
        let (mut parts, mut done) = (Vec::new(), 0);
        for (start, length, token) in places {
            if start >= done && (start < waiting_bytes || self.are_reserved) {
                let name = builder.literal(&text[start..start + length.0]);
                let name = if start < waiting_bytes { name } else { builder.choice([name, token]) };
                parts.extend([builder.spelled(&text[done..start]), name]);
                done = start + length.0;
            }
        }
        parts.push(builder.spelled(&text[done..]));
        builder.sequence(parts)
    }

    /// What it costs at most to read a terminal.
    pub fn steps_to_read(&self, terminal: &Expr) -> usize {
        match terminal {
            Expr::Literal(text) | Expr::Spelled(text) => text.len() / 4,
            Expr::Class(set) => set.code_points().ranges().len(),
            Expr::Token(terminal) => self.all.len() + terminal.named.size() / 4,
            _ => 0,
        }
    }

    /// Any trigger token, and then what the grammar allows after it.
    pub fn fired(&self, source: &Source, builder: &mut Builder, budget: &mut Budget) -> Result<ExprId, LazyError> {
        let mut ways = Vec::new();
        for token in &self.all {
            let mut product = Product::new(source, Replay { tokens: self, token, source }, builder, budget);
            if !product.ends(0)?.contains(&REPLAYED) {
                return Err(LazyError::NeverBegins(Trigger::Token(token.trigger.clone())));
            }
            let rest = product.between(0, REPLAYED)?;
            ways.push(builder.sequence([token.expr, rest]));
        }
        Ok(builder.choice(ways))
    }
}

/// The state of a [`Replay`] that is over. Any other is a number of bytes of the token's text.
const REPLAYED: u32 = u32::MAX;

/// Takes one token off the start of a grammar, as a terminal or as its text.
struct Replay<'a> {
    tokens: &'a TriggerTokens<'a>,
    token: &'a Token<'a>,
    source: &'a Source<'a>,
}

impl<'a> Replay<'a> {
    fn text(&self) -> Result<&'a str, LazyError> {
        self.token.text.ok_or_else(|| match self.tokens.vocabulary {
            Some(_) => LazyError::NotText(Trigger::Token(self.token.trigger.clone())),
            None => LazyError::NeedsVocabulary,
        })
    }

    /// The text that `terminal` matches because the vocabulary has no such token.
    fn fallback<'t>(&self, terminal: &'t TokenTerminal) -> Result<Option<&'t str>, LazyError> {
        let TokenRef::SpellingOrText(text) = &terminal.named else { return Ok(None) };
        let known = self.tokens.vocabulary.ok_or(LazyError::NeedsVocabulary)?;
        Ok(known.token_id(text).is_none().then_some(text))
    }

    fn is_matched_by(&self, terminal: &TokenTerminal) -> Result<bool, LazyError> {
        let is_named = match (&terminal.named, self.token.id) {
            (TokenRef::Spelling(spelling) | TokenRef::SpellingOrText(spelling), None) => self.text()? == &**spelling,
            (named, id) => self.tokens.ids_of(named)?.contains(id.ok_or(LazyError::NeedsVocabulary)?),
        };
        if is_named || !terminal.negated {
            return Ok(is_named != terminal.negated);
        }
        let (known, id) = self.tokens.vocabulary.zip(self.token.id).ok_or(LazyError::NeedsVocabulary)?;
        Ok(!known.is_special(id))
    }
}

impl Machine for Replay<'_> {
    type Error = LazyError;

    fn read(
        &mut self,
        builder: &mut Builder,
        id: ExprId,
        state: u32,
        budget: &mut Budget,
    ) -> Result<Vec<(ExprId, u32)>, LazyError> {
        budget.spend(self.tokens.steps_to_read(self.source.grammar().expr(id)))?;
        if state == REPLAYED {
            return Ok(vec![(self.source.copy(id), REPLAYED)]);
        }
        let expr = match self.source.grammar().expr(id) {
            Expr::Token(terminal) if state == 0 && self.is_matched_by(terminal)? => {
                return Ok(vec![(ExprId::EMPTY, REPLAYED)]);
            }
            Expr::Token(terminal) => match self.fallback(terminal)? {
                Some(text) => &Expr::Spelled(text.into()),
                None => return Ok(Vec::new()),
            },
            expr => expr,
        };
        let rest = &self.text()?[state as usize..];
        let skip = |bytes: usize| (ExprId::EMPTY, if bytes == rest.len() { REPLAYED } else { state + bytes as u32 });
        Ok(Vec::from_iter(match expr {
            Expr::Literal(text) | Expr::Spelled(text) if rest.starts_with(&**text) => Some(skip(text.len())),
            Expr::Literal(text) => text.strip_prefix(rest).map(|left| (builder.literal(left), REPLAYED)),
            Expr::Spelled(text) => text.strip_prefix(rest).map(|left| (self.tokens.spell(builder, left, 0), REPLAYED)),
            Expr::Class(set) => {
                rest.chars().next().filter(|&next| set.contains(next)).map(|next| skip(next.len_utf8()))
            }
            _ => return Err(LazyError::CannotCut),
        }))
    }

    fn is_done(&self, _: ExprId, state: u32) -> bool {
        state == REPLAYED
    }

    fn is_brief(&self, _: ExprId, _: u32) -> bool {
        true
    }
}
