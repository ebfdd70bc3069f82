//! Grammars to and from llama.cpp's element arrays: one array of `(type, value)` pairs for each rule.

use std::ops::RangeInclusive;

use crate::limits;
use crate::plain::Plain;
use crate::{
    Builder, CharSet, Count, Expr, ExprId, GbnfError, GbnfErrorKind, Grammar, Place, RuleId, TokenRef, TokenTerminal,
};

/// A `llama_grammar_element`: its `llama_gretype`, then its value.
pub type Element = (u32, u32);

const END: u32 = 0;
const ALT: u32 = 1;
const RULE_REF: u32 = 2;
const CHAR: u32 = 3;
const CHAR_NOT: u32 = 4;
const CHAR_RNG_UPPER: u32 = 5;
const CHAR_ALT: u32 = 6;
const CHAR_ANY: u32 = 7;
const TOKEN: u32 = 8;
const TOKEN_NOT: u32 = 9;
const TOKEN_RNG_UPPER: u32 = 10;
const TOKEN_ALT: u32 = 11;

/// The steps that it costs to write an element, and a rule.
const ELEMENT_STEPS: usize = 4;
const RULE_STEPS: usize = 40;

/// The element types that spell one kind of set.
struct SetTypes {
    first: u32,
    first_negated: u32,
    upper: u32,
    further: u32,
}

const CHARS: SetTypes = SetTypes { first: CHAR, first_negated: CHAR_NOT, upper: CHAR_RNG_UPPER, further: CHAR_ALT };
const TOKENS: SetTypes =
    SetTypes { first: TOKEN, first_negated: TOKEN_NOT, upper: TOKEN_RNG_UPPER, further: TOKEN_ALT };

impl SetTypes {
    /// Reads the set that `elements` start with, and leaves them after it.
    fn read(&self, elements: &mut &[Element]) -> Vec<RangeInclusive<u32>> {
        let mut ranges = Vec::new();
        while let [(kind, low), rest @ ..] = *elements
            && (ranges.is_empty() || *kind == self.further)
        {
            let (high, rest) = match rest {
                [(kind, high), rest @ ..] if *kind == self.upper => (high, rest),
                _ => (low, rest),
            };
            ranges.push(*low..=*high);
            *elements = rest;
        }
        ranges
    }

    fn write(&self, out: &mut Vec<Element>, negated: bool, ranges: &[std::ops::Range<u32>]) {
        let mut kind = if negated { self.first_negated } else { self.first };
        for range in ranges {
            out.push((kind, range.start));
            out.extend((range.len() > 1).then_some((self.upper, range.end - 1)));
            kind = self.further;
        }
    }
}

/// The grammar whose start is rule number `root`. An error's place is the pointer `/rule/element`.
pub fn from_elements(rules: &[Vec<Element>], root: usize) -> Result<Grammar, GbnfError> {
    let element_count: usize = rules.iter().map(Vec::len).sum();
    limits::check_source(element_count * size_of::<Element>())?;
    limits::spend(4 * element_count + 16 * rules.len())?;
    let mut builder = Builder::new();
    let name = |index| if index == root { "root".into() } else { format!("rule-{index}") };
    let ids: Vec<_> =
        (0..rules.len()).map(|index| builder.declare(name(index), Place::Pointer(format!("/{index}")))).collect();
    let root = *ids
        .get(root)
        .ok_or(GbnfErrorKind::MalformedElements("the root is not one of the rules").at(Place::Unknown))?;
    for (&rule, elements) in ids.iter().zip(rules) {
        let body = read_rule(&mut builder, &ids, rule, elements)?;
        builder.define(rule, body);
    }
    let root = builder.reference(root);
    Ok(builder.finish(root))
}

fn read_rule(builder: &mut Builder, rules: &[RuleId], rule: RuleId, elements: &[Element]) -> Result<ExprId, GbnfError> {
    let (mut choices, mut items, mut text) = (Vec::new(), Vec::new(), String::new());
    let mut rest = elements;
    loop {
        let position = elements.len() - rest.len();
        let place = || Place::Pointer(format!("/{}/{position}", rule.index()));
        let malformed = |why| GbnfErrorKind::MalformedElements(why).at(place());
        limits::spend(1).map_err(|limit| GbnfErrorKind::Limit(limit).at(place()))?;
        let &(kind, value) = rest.first().ok_or_else(|| malformed("a rule must finish with END"))?;
        let ranges = match kind {
            CHAR | CHAR_NOT => CHARS.read(&mut rest),
            TOKEN | TOKEN_NOT => TOKENS.read(&mut rest),
            _ => {
                rest = &rest[1..];
                Vec::new()
            }
        };
        if kind == CHAR && ranges.iter().eq([&(value..=value)]) {
            text.push(char::from_u32(value).ok_or_else(|| GbnfErrorKind::NotACharacter(value).at(place()))?);
            continue;
        }
        items.push(builder.spelled(&std::mem::take(&mut text)));
        match kind {
            END if !rest.is_empty() => return Err(malformed("END must be the last element of its rule")),
            END | ALT => choices.push(builder.sequence(items.drain(..))),
            RULE_REF => items
                .push(builder.reference(*rules.get(value as usize).ok_or_else(|| malformed("there is no such rule"))?)),
            CHAR => items.push(builder.class(CharSet::from_code_points(ranges))),
            CHAR_NOT => items.push(builder.class(CharSet::from_code_points(ranges).complement())),
            CHAR_ANY => items.push(builder.class(CharSet::any())),
            TOKEN | TOKEN_NOT if ranges.iter().any(|range| range.is_empty() || *range.end() == u32::MAX) => {
                return Err(malformed("this is not a range of token ids"));
            }
            TOKEN | TOKEN_NOT => {
                let named = TokenRef::Ids(ranges.iter().map(|range| *range.start()..range.end() + 1).collect());
                items.push(builder.token(TokenTerminal { named, negated: kind == TOKEN_NOT, reserved: true }, place()));
            }
            CHAR_RNG_UPPER | CHAR_ALT | TOKEN_RNG_UPPER | TOKEN_ALT => return Err(malformed("this continues no set")),
            _ => return Err(malformed("unknown element type")),
        }
        if kind == END {
            return Ok(builder.choice(choices));
        }
    }
}

/// The grammar as element arrays, of which the first is the start rule.
///
/// `token_id` looks up the tokens that the grammar names by spelling.
pub fn to_elements(grammar: &Grammar, token_id: &dyn Fn(&str) -> Option<u32>) -> Result<Vec<Vec<Element>>, GbnfError> {
    limits::metered(|| {
        let plain = Plain::new(grammar)?;
        let mut writer = Writer { plain: &plain, token_id, rules: vec![Vec::new(); plain.rules.len()] };
        for (index, &rule) in plain.rules.iter().enumerate() {
            writer.rules[index] = writer.alternatives(plain.grammar.rule(rule).body)?;
        }
        Ok(writer.rules)
    })?
}

struct Writer<'a> {
    plain: &'a Plain,
    token_id: &'a dyn Fn(&str) -> Option<u32>,
    rules: Vec<Vec<Element>>,
}

impl Writer<'_> {
    fn alternatives(&mut self, id: ExprId) -> Result<Vec<Element>, GbnfError> {
        let mut out = Vec::new();
        match self.plain.grammar.expr(id) {
            Expr::Choice(parts) if !parts.is_empty() => {
                for &part in parts {
                    self.write(&mut out, part)?;
                    out.push((ALT, 0));
                }
                out.pop();
            }
            _ => self.write(&mut out, id)?,
        }
        out.push((END, 0));
        Ok(out)
    }

    /// The id of the token that `terminal` spells.
    fn resolve(&self, spelling: &str, terminal: ExprId) -> Result<std::ops::Range<u32>, GbnfError> {
        let unresolved =
            || GbnfErrorKind::UnresolvedToken(spelling.into()).at(self.plain.grammar.place(terminal).clone());
        (self.token_id)(spelling).map(|id| id..id + 1).ok_or_else(unresolved)
    }

    fn write(&mut self, out: &mut Vec<Element>, id: ExprId) -> Result<(), GbnfError> {
        let (grammar, known) = (&self.plain.grammar, out.len());
        match grammar.expr(id) {
            _ if id == ExprId::NOTHING => CHARS.write(out, true, CharSet::any().code_points().ranges()),
            Expr::Literal(text) | Expr::Spelled(text) => out.extend(text.chars().map(|char| (CHAR, u32::from(char)))),
            Expr::Class(set) if *set == CharSet::any() => out.push((CHAR_ANY, 0)),
            Expr::Class(set) if set.contains(char::MAX) => {
                CHARS.write(out, true, set.complement().code_points().ranges())
            }
            Expr::Class(set) => CHARS.write(out, false, set.code_points().ranges()),
            Expr::Token(token) => match &token.named {
                TokenRef::Ids(ids) if ids.is_empty() => {
                    return Err(GbnfErrorKind::UnwritableTokens(token.to_string()).at(grammar.place(id).clone()));
                }
                TokenRef::Ids(ids) => TOKENS.write(out, token.negated, ids.ranges()),
                TokenRef::SpellingOrText(text) => match (self.token_id)(text) {
                    Some(id) => out.push((TOKEN, id)),
                    None => out.extend(text.chars().map(|char| (CHAR, u32::from(char)))),
                },
                TokenRef::Spelling(spelling) => TOKENS.write(out, token.negated, &[self.resolve(spelling, id)?]),
                TokenRef::Several(ids, spellings) => {
                    let spelled =
                        spellings.iter().map(|spelling| self.resolve(spelling, id)).collect::<Result<_, _>>()?;
                    TOKENS.write(out, token.negated, ids.union(&spelled).ranges());
                }
            },
            Expr::Rule(rule) => {
                out.push(reference(self.plain.rules.get_index_of(rule).expect("each used rule is listed")))
            }
            Expr::Sequence(parts) => return parts.iter().try_for_each(|&part| self.write(out, part)),
            Expr::Choice(_) => {
                let rule = self.alternatives(id)?;
                out.push(self.add_rule(rule));
            }
            Expr::Repeat(item, count) => self.write_repeat(out, *item, *count)?,
            Expr::Graph(_) | Expr::Set(_) | Expr::Key(_) | Expr::Limited(_) => {
                unreachable!("a plain grammar has none of these")
            }
        }
        Ok(limits::spend(ELEMENT_STEPS * (1 + out.len() - known))?)
    }

    /// The required copies in place, then a chain of optional ones or a loop.
    fn write_repeat(&mut self, out: &mut Vec<Element>, item: ExprId, count: Count) -> Result<(), GbnfError> {
        let mut once = Vec::new();
        self.write(&mut once, item)?;
        if once.len() > 1 {
            once.push((END, 0));
            once = vec![self.add_rule(once)];
        }
        (0..count.min).for_each(|_| out.extend(&once));
        let mut tail = count.max.is_none().then(|| reference(self.rules.len()));
        for _ in 0..count.max.map_or(1, |max| max - count.min) {
            tail = Some(self.add_rule(once.iter().copied().chain(tail).chain([(ALT, 0), (END, 0)]).collect()));
        }
        out.extend(tail);
        Ok(())
    }

    fn add_rule(&mut self, rule: Vec<Element>) -> Element {
        _ = limits::spend(RULE_STEPS);
        self.rules.push(rule);
        reference(self.rules.len() - 1)
    }
}

fn reference(rule: usize) -> Element {
    (RULE_REF, u32::try_from(rule).expect("there are fewer than 2^32 rules"))
}
