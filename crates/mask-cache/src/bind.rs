//! Applies a vocabulary to a grammar. Both the automaton and the reference machine start from the result.
//!
//! Token terminals become plain lists of ids. A literal that spells a special token gains that token as an
//! alternative. Characters with a byte that no token holds are removed, so that they cannot become dead ends.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use gbnf_frontend::{Builder, CharSet, Expr, ExprId, Grammar, Place, RangeSet, TokenRef, TokenTerminal};
use pda_core::ByteSet;

use crate::summary::Rest;
use crate::{BindError, TokenId, Vocabulary};

/// A grammar in terms of one vocabulary.
#[derive(Clone, Debug)]
pub struct Bound {
    /// Its rules are those of the original, under the same ids. Every token terminal lists the ids that it matches.
    pub grammar: Arc<Grammar>,
    /// The text tokens that match only token terminals.
    pub reserved: RangeSet<TokenId>,
    /// The special tokens that the grammar can match.
    pub(crate) special_ids: Vec<TokenId>,
}

/// Applies `vocabulary` to `grammar`.
pub fn bind(grammar: &Arc<Grammar>, vocabulary: &Vocabulary) -> Result<Bound, BindError> {
    let (mut named, mut reserved) = (HashMap::new(), Vec::new());
    let mut spells_special = false;
    for (id, expr) in grammar.exprs() {
        match expr {
            Expr::Token(terminal) => {
                let ids = named_ids(terminal, vocabulary, || grammar.place(id).clone())?;
                reserved.extend(ids.ranges().iter().filter(|_| terminal.reserved).cloned());
                named.insert(id, ids);
            }
            Expr::Spelled(text) => spells_special = spells_special || vocabulary.spellings().is_match(&**text),
            _ => {}
        }
    }
    let reserved: RangeSet<_> = reserved.into_iter().collect();
    let reserved_text = reserved.intersection(vocabulary.text_ids());
    let writable = writable_chars(&vocabulary.held_bytes(&reserved_text));
    if named.is_empty() && !spells_special && writable.is_none() {
        return Ok(Bound { grammar: Arc::clone(grammar), reserved, special_ids: Vec::new() });
    }

    let special: RangeSet<_> = vocabulary.special_token_ids().iter().map(|&id| id..id + 1).collect();
    let real = vocabulary.text_ids().union(&special);
    let mut binder = Binder { vocabulary, reserved, writable: writable.unwrap_or_else(CharSet::any), used: Vec::new() };
    let mut builder = Builder::new();
    let Ok(root) = builder.import::<std::convert::Infallible>(grammar, |builder, id, copy| {
        Ok(match grammar.expr(id) {
            Expr::Literal(text) => binder.literal(builder, text),
            Expr::Spelled(text) => binder.spelled(builder, text),
            Expr::Class(set) => builder.class(set.intersection(&binder.writable)),
            Expr::Token(terminal) if terminal.negated => {
                binder.tokens(builder, vocabulary.text_ids().difference(&named[&id]))
            }
            Expr::Token(terminal) => match &terminal.named {
                TokenRef::SpellingOrText(text) if named[&id].is_empty() => binder.spelled(builder, text),
                _ => binder.tokens(builder, named[&id].intersection(&real)),
            },
            _ => copy,
        })
    });
    let special_ids =
        special.intersection(&binder.used.into_iter().collect()).ranges().iter().cloned().flatten().collect();
    Ok(Bound { grammar: Arc::new(builder.finish(root)), reserved: reserved_text, special_ids })
}

fn named_ids(
    terminal: &TokenTerminal,
    vocabulary: &Vocabulary,
    place: impl Fn() -> Place,
) -> Result<RangeSet<TokenId>, BindError> {
    let listed = |ids: &RangeSet<TokenId>| match ids.ranges().iter().find(|ids| ids.start as usize >= vocabulary.size())
    {
        Some(ids) => Err(BindError { token: format!("<[{}]>", ids.start), nearest: None, place: place() }),
        None => Ok(ids.clone()),
    };
    let spelled = |spelling: &str| {
        vocabulary.token_id(spelling.as_bytes()).map(|id| id..id + 1).ok_or_else(|| {
            let names = vocabulary.special_tokens().filter_map(|(_, name)| str::from_utf8(name).ok());
            let nearest = gbnf_frontend::nearest(spelling, names).map(String::from);
            BindError { token: spelling.into(), nearest, place: place() }
        })
    };
    match &terminal.named {
        TokenRef::Ids(ids) => listed(ids),
        TokenRef::Spelling(spelling) => spelled(spelling).map(RangeSet::from),
        TokenRef::SpellingOrText(text) => {
            Ok(vocabulary.token_id(text.as_bytes()).map(|id| id..id + 1).into_iter().collect())
        }
        TokenRef::Several(ids, spellings) => {
            Ok(listed(ids)?.union(&spellings.iter().map(|spelling| spelled(spelling)).collect::<Result<_, _>>()?))
        }
    }
}

struct Binder<'a> {
    vocabulary: &'a Vocabulary,
    reserved: RangeSet<TokenId>,
    writable: CharSet,
    used: Vec<std::ops::Range<TokenId>>,
}

impl Binder<'_> {
    fn literal(&self, builder: &mut Builder, text: &str) -> ExprId {
        if text.chars().all(|char| self.writable.contains(char)) { builder.literal(text) } else { ExprId::NOTHING }
    }

    fn spelled(&mut self, builder: &mut Builder, text: &str) -> ExprId {
        let (mut parts, mut done) = (Vec::new(), 0);
        for found in self.vocabulary.spellings().find_iter(text) {
            let name = &text[found.range()];
            let ids = self.vocabulary.special_tokens_named(name.as_bytes()).map(|id| id..id + 1);
            let choices = [
                self.literal(builder, name),
                self.tokens(builder, RangeSet::from_iter(ids).difference(&self.reserved)),
            ];
            parts.extend([self.literal(builder, &text[done..found.start()]), builder.choice(choices)]);
            done = found.end();
        }
        parts.push(self.literal(builder, &text[done..]));
        builder.sequence(parts)
    }

    fn tokens(&mut self, builder: &mut Builder, ids: RangeSet<TokenId>) -> ExprId {
        if ids.is_empty() {
            return ExprId::NOTHING;
        }
        self.used.extend_from_slice(ids.ranges());
        builder.token(TokenTerminal { named: TokenRef::Ids(ids), negated: false, reserved: false }, Place::Unknown)
    }
}

/// The characters that are made only of `held` bytes, or `None` if all are.
fn writable_chars(held: &ByteSet) -> Option<CharSet> {
    let mut needed = ByteSet::default();
    needed.insert_range(0x00..=0xBF);
    needed.insert_range(0xC2..=0xF4);
    if held.includes(&needed) {
        return None;
    }
    let has_every_ending = (0x80..=0xBF).all(|byte| held.contains(byte));
    let mut ranges = Vec::new();
    for lead in held.iter().filter(|lead| matches!(lead, ..0x80 | 0xC2..=0xF4)) {
        let bits = lead & 0x7F >> lead.leading_ones();
        add_completions(&mut ranges, held, has_every_ending, bits.into()..=bits.into(), Rest::after_lead(lead));
    }
    Some(CharSet::from_code_points(ranges))
}

/// Adds the code points whose leading bits are in `prefixes` and whose other bytes are held.
fn add_completions(
    ranges: &mut Vec<RangeInclusive<u32>>,
    held: &ByteSet,
    has_every_ending: bool,
    prefixes: RangeInclusive<u32>,
    rest: Rest,
) {
    let Some((allowed, rest)) = rest.next() else { return ranges.push(prefixes) };
    let extend = |prefix: &u32, byte: &u8| prefix << 6 | u32::from(byte & 0x3F);
    if has_every_ending {
        let longer = extend(prefixes.start(), allowed.start())..=extend(prefixes.end(), allowed.end());
        return add_completions(ranges, held, true, longer, rest);
    }
    for longer in allowed.filter(|&byte| held.contains(byte)).map(|byte| extend(prefixes.start(), &byte)) {
        add_completions(ranges, held, false, longer..=longer, rest);
    }
}
