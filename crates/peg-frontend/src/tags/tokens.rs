//! The formats that work on whole tokens. A token that they name can still match as text elsewhere.

use gbnf_frontend::{Count, ExprId, Place, RangeSet, TokenRef, TokenTerminal};
use hashbrown::HashSet;
use schema_frontend::{Json, Value};

use super::error::Result;
use super::fields::{Fields, count_of, malformed};
use super::{End, Lowered, Lowerer, TagErrorKind};

/// The most spellings in the distinct token terminals of one tag. Each is a search of the vocabulary.
const MAX_SPELLINGS: usize = 4096;
const MAX_SPELLING_BYTES: usize = 1024;

/// A token, as a tag names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Token {
    Id(u32),
    Spelling(Box<str>),
}

impl Token {
    fn of(json: &Json) -> Result<Self> {
        match (json.value(), count_of(json)) {
            (Value::String(text), _) if text.len() > MAX_SPELLING_BYTES => {
                Err(TagErrorKind::Limit { limit: MAX_SPELLING_BYTES, unit: "bytes in a token" }.at(json))
            }
            (Value::String(text), _) if !text.is_empty() => Ok(Self::Spelling(text.into())),
            (_, Ok(id)) if id < u32::MAX => Ok(Self::Id(id)),
            _ => Err(malformed(json, "a token's id or its text")),
        }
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
        self.spellings += if self.builder.expr_count() > known { looked_up } else { 0 };
        if self.spellings > MAX_SPELLINGS {
            return Err(TagErrorKind::Limit { limit: MAX_SPELLINGS, unit: "tokens named by their text" }.at(json));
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
        let format = Fields::of(json, expected)?;
        match format.optional("type") {
            Some(kind) if kind.value() != Value::String("token") => Err(malformed(&kind, r#""token""#)),
            _ => self.token(&format.required("token")?),
        }
    }

    /// One token that is neither among the format's `exclude_tokens` nor among `others`.
    pub(super) fn other_token(&mut self, format: &Fields, others: impl IntoIterator<Item = Token>) -> Result<Lowered> {
        let mut excluded: Vec<_> = format.list("exclude_tokens")?.iter().map(Token::of).collect::<Result<_>>()?;
        let is_endless = excluded.is_empty();
        excluded.extend(others);
        Ok(Lowered { expr: self.terminal(excluded, true, &format.json)?, is_endless })
    }

    pub(super) fn any_tokens(&mut self, format: &Fields, end: &End) -> Result<Lowered> {
        let (token, max) = (self.other_token(format, end.token.clone())?, format.count("max_tokens")?);
        let expr = self.builder.repeat(token.expr, Count { min: 0, max: max.map(u64::from) });
        Ok(Lowered { expr, is_endless: token.is_endless && max.is_none() })
    }

    pub(super) fn token_triggered_tags(&mut self, format: &Fields, end: &End) -> Result<Lowered> {
        let listed = format.items("trigger_tokens")?;
        let triggers: Vec<_> = listed.iter().map(Token::of).collect::<Result<_>>()?;
        let (tags, known) = (self.tags(format)?, HashSet::<_>::from_iter(&triggers));
        for tag in &tags {
            let token = tag.begin_token.as_ref().ok_or_else(|| malformed(&tag.begin, "a `token` format"))?;
            if !known.contains(token) {
                return Err(TagErrorKind::Triggers(0).at(&tag.begin));
            }
        }
        let used: HashSet<_> = tags.iter().filter_map(|tag| tag.begin_token.as_ref()).collect();
        if let Some(unused) = triggers.iter().position(|trigger| !used.contains(trigger)) {
            return Err(TagErrorKind::UnusedTrigger.at(&listed[unused]));
        }

        let (stops, needs_one) = (format.flag("stop_after_first", false)?, format.flag("at_least_one", false)?);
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

    pub(super) fn token_dispatch(&mut self, format: &Fields, end: &End) -> Result<Lowered> {
        let (mut triggers, mut rules) = (Vec::new(), Vec::new());
        for [trigger, content] in format.pairs("rules")? {
            let (trigger, opening) = self.token(&trigger)?;
            let parts = [opening, self.format(&content, end)?.expr];
            triggers.push(trigger);
            rules.push(self.builder.sequence(parts));
        }
        let (token, rule) = (self.other_token(format, triggers)?, self.builder.choice(rules));
        Ok(Lowered { expr: self.scan_tokens(token.expr, rule, format.flag("loop", true)?), ..token })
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
