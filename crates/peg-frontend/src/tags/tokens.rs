//! The formats that work on whole tokens. A token that they name can still match as text elsewhere.

use gbnf_frontend::{Count, ExprId, Place, RangeSet, TokenRef, TokenTerminal};
use hashbrown::HashSet;
use schema_frontend::{Json, Value};

use super::error::Result;
use super::fields::{Fields, count_of};
use super::{End, Lowered, Lowerer, TagErrorKind, charge};
use crate::document::{Read, Typed};

/// What each spelling in a new terminal costs: a search of a large vocabulary, once there is one.
const STEPS_PER_SEARCH: usize = 20_000;

/// A token, as a tag names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Token {
    Id(u32),
    Spelling(Box<str>),
}

impl Token {
    fn of(json: &Json) -> Read<Self> {
        let token = match json.as_str() {
            Some(text) => (!text.is_empty()).then(|| Self::Spelling(text.into())),
            None => count_of(json).ok().filter(|&id| id < u32::MAX).map(Self::Id),
        };
        token.ok_or_else(|| json.unfit("a token's id or its text"))
    }
}

impl Lowerer<'_> {
    /// One token among `tokens`, or if `negated`, one text token that is not. `json` is to blame for them.
    fn terminal(&mut self, tokens: Vec<Token>, negated: bool, json: &Json) -> Result<ExprId> {
        let (mut ids, mut spellings) = (Vec::new(), Vec::new());
        for token in tokens {
            match token {
                Token::Id(id) => ids.push(id..id + 1),
                Token::Spelling(spelling) => spellings.push(spelling),
            }
        }
        charge(spellings.iter().map(|spelling| 20 + spelling.len() / 4).sum(), json)?;
        spellings.sort_unstable();
        spellings.dedup();
        let (ids, looked_up) = (RangeSet::from_iter(ids), spellings.len());
        let named = match looked_up {
            0 => TokenRef::Ids(ids),
            1 if ids.is_empty() => TokenRef::Spelling(spellings.remove(0)),
            _ => TokenRef::Several(ids, spellings.into()),
        };
        let known = self.builder.expr_count();
        let expr =
            self.builder.token(TokenTerminal { named, negated, reserved: false }, Place::Pointer(json.pointer()));
        if self.builder.expr_count() > known {
            charge(looked_up.saturating_mul(STEPS_PER_SEARCH), json)?;
        }
        Ok(expr)
    }

    /// The token whose id or text is `json`.
    pub(super) fn token(&mut self, json: &Json) -> Result<(Token, ExprId)> {
        let token = Token::of(json)?;
        Ok((token.clone(), self.terminal(vec![token], false, json)?))
    }

    /// The token of the `token` format that begins or ends a tag.
    pub(super) fn marker_token(&mut self, json: &Json, expected: &'static str) -> Result<(Token, ExprId)> {
        let format = json.object(expected)?;
        match format.optional("type") {
            Some(kind) if kind.value() != Value::String("token") => Err(kind.unfit(r#""token""#).into()),
            _ => self.token(&format.required("token")?),
        }
    }

    /// One token that is neither among the format's `exclude_tokens` nor among `others`.
    pub(super) fn other_token(&mut self, format: &Json, others: impl IntoIterator<Item = Token>) -> Result<Lowered> {
        let mut excluded: Vec<_> = format.any_items("exclude_tokens")?.iter().map(Token::of).collect::<Read<_>>()?;
        let is_endless = excluded.is_empty();
        excluded.extend(others);
        Ok(Lowered { expr: self.terminal(excluded, true, format)?, is_endless })
    }

    pub(super) fn any_tokens(&mut self, format: &Json, end: &End) -> Result<Lowered> {
        let (token, max) = (self.other_token(format, end.token.clone())?, format.count("max_tokens")?);
        let expr = self.builder.repeat(token.expr, Count { min: 0, max: max.map(u64::from) });
        Ok(Lowered { expr, is_endless: token.is_endless && max.is_none() })
    }

    pub(super) fn token_triggered_tags(&mut self, format: &Json, end: &End) -> Result<Lowered> {
        let listed = format.items("trigger_tokens")?;
        let triggers: Vec<_> = listed.iter().map(Token::of).collect::<Read<_>>()?;
        let (tags, known) = (self.tags(format)?, HashSet::<_>::from_iter(&triggers));
        for tag in &tags {
            let token = tag.begin_token.as_ref().ok_or_else(|| tag.begin.unfit("a `token` format"))?;
            if !known.contains(token) {
                return Err(TagErrorKind::Triggers(0).at(&tag.begin));
            }
        }
        let used: HashSet<_> = tags.iter().filter_map(|tag| tag.begin_token.as_ref()).collect();
        if let Some(unused) = triggers.iter().position(|trigger| !used.contains(trigger)) {
            return Err(TagErrorKind::UnusedTrigger.at(&listed[unused]));
        }

        let (stops, needs_one) = (format.flag_or("stop_after_first", false)?, format.flag_or("at_least_one", false)?);
        let token = self.other_token(format, triggers.iter().cloned().chain(end.token.clone()))?;
        let tag = self.builder.choice(tags.iter().map(|tag| tag.expr));
        let expr = match (needs_one, stops) {
            (true, true) => tag,
            (true, false) => {
                let parts = [tag, self.builder.repeat(token.expr, Count::ANY)];
                let round = self.builder.sequence(parts);
                self.builder.repeat(round, Count::at_least(1))
            }
            (false, _) => self.scan_tokens(token.expr, tag, !stops),
        };
        Ok(Lowered { expr, is_endless: token.is_endless && !(stops && needs_one) })
    }

    pub(super) fn token_dispatch(&mut self, format: &Json, end: &End) -> Result<Lowered> {
        let (mut triggers, mut rules) = (Vec::new(), Vec::new());
        for [trigger, content] in format.pairs("rules")? {
            let (trigger, opening) = self.token(&trigger)?;
            let parts = [opening, self.format(&content, end)?.expr];
            triggers.push(trigger);
            rules.push(self.builder.sequence(parts));
        }
        let (token, rule) = (self.other_token(format, triggers)?, self.builder.choice(rules));
        Ok(Lowered { expr: self.scan_tokens(token.expr, rule, format.flag_or("loop", true)?), ..token })
    }

    /// Free tokens, among which `triggered` may occur any number of times if the format `loops`, or else once at the end.
    fn scan_tokens(&mut self, free: ExprId, triggered: ExprId, loops: bool) -> ExprId {
        if loops {
            let either = self.builder.choice([free, triggered]);
            return self.builder.repeat(either, Count::ANY);
        }
        let parts = [self.builder.repeat(free, Count::ANY), self.builder.optional(triggered)];
        self.builder.sequence(parts)
    }
}
