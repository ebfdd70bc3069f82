//! Writes a parser as a grammar with guards. A guard matches the empty text where its condition holds for the rest.

use fxhash::FxHashMap;
use gbnf_frontend::limits::{recurse, spend};
use gbnf_frontend::regular::{Budget, Delimiters, Reach};
use gbnf_frontend::{Builder, CharSet, Count, Expr, ExprId, GbnfErrorKind, Place, RuleId, TokenRef, TokenTerminal};
use hashbrown::HashMap;
use schema_frontend::{Converter, Json, Notation, Options, SchemaError};

use super::Supplied;
use super::formula::Formula;
use super::lookahead::{Lookahead, Made, string_characters};
use super::opening::Openings;
use crate::peg::op::{BLANKS, Op, OpId, Schema, Stops, Wrapper, char_set};
use crate::peg::parser::Program;
use crate::peg::values::NUMBER_CHARS;
use crate::peg::{PegError, PegErrorKind};

/// A grammar in which some empty rules stand for guards.
pub struct Guarded {
    pub builder: Builder,
    pub root: ExprId,
    pub guards: FxHashMap<ExprId, Formula>,
    /// Whether a condition asks for the start of the text.
    pub tests_start: bool,
}

pub fn lower<'a>(
    program: &'a Program,
    lazy: bool,
    options: &Options,
    supplied: Supplied,
    lookahead: &mut Lookahead<'a>,
) -> Made<Guarded> {
    let mut lowerer = Lowerer {
        program,
        options,
        lookahead,
        builder: supplied.builder,
        supplied: supplied.schemas,
        converter: Converter::default(),
        lowered: vec![None; program.ops.len()],
        undefined: Vec::new(),
        guards: FxHashMap::default(),
        space: None,
    };
    let root = if lazy { lowerer.triggers()? } else { lowerer.op(program.root)? };
    while let Some((rule, body)) = lowerer.undefined.pop() {
        let body = lowerer.op(body)?;
        lowerer.builder.define(rule, body);
    }
    Ok(Guarded {
        builder: lowerer.builder,
        root,
        guards: lowerer.guards.into_iter().map(|(condition, guard)| (guard, condition)).collect(),
        tests_start: program.order.iter().any(|&id| matches!(program.op(id), Op::Start)),
    })
}

struct Lowerer<'a, 'b> {
    program: &'a Program,
    options: &'b Options,
    lookahead: &'b mut Lookahead<'a>,
    builder: Builder,
    supplied: HashMap<&'b str, ExprId>,
    converter: Converter,
    lowered: Vec<Option<ExprId>>,
    /// Rules wait here with their bodies, so that recursion is only as deep as one rule's nesting.
    undefined: Vec<(RuleId, OpId)>,
    guards: FxHashMap<Formula, ExprId>,
    space: Option<ExprId>,
}

impl Lowerer<'_, '_> {
    fn guard(&mut self, condition: Formula) -> ExprId {
        match condition {
            Formula::ALWAYS => ExprId::EMPTY,
            Formula::NEVER => ExprId::NOTHING,
            _ => *(self.guards.entry(condition))
                .or_insert_with(|| self.builder.rule("guard", Place::Unknown, ExprId::EMPTY)),
        }
    }

    fn guard_against(&mut self, condition: Formula) -> Made<ExprId> {
        let opposite = self.lookahead.formulas.unless(Formula::ALWAYS, condition)?;
        Ok(self.guard(opposite))
    }

    /// The root of a lazy grammar.
    fn triggers(&mut self) -> Made<ExprId> {
        let (mut rules, mut all_starts, mut unscanned) = (Vec::new(), Vec::new(), None);
        for &id in self.program.rules.values() {
            if let Op::Wrap(_, Wrapper::Rule { name, is_trigger: true, starts }) = self.program.op(id) {
                rules.push(self.op(id)?);
                all_starts.extend_from_slice(starts);
                unscanned = unscanned.or(starts.is_empty().then_some((name, id)));
            }
        }
        let any_rule = self.builder.choice(rules.iter().copied());
        match unscanned {
            _ if rules.is_empty() => Err(PegErrorKind::NoTrigger.into()),
            Some(_) if all_starts.is_empty() => Ok(any_rule),
            Some((name, id)) => Err(PegErrorKind::MixedTriggers(name.to_string()).at(id.place())),
            None => {
                let parts = [self.until(&Stops::new(all_starts))?, self.builder.optional(any_rule)];
                Ok(self.builder.sequence(parts))
            }
        }
    }

    fn op(&mut self, id: OpId) -> Made<ExprId> {
        spend(2)?;
        if let Some(known) = self.lowered[id.index()] {
            return Ok(known);
        }
        let expr = recurse(|| self.new_op(id))?;
        Ok(*self.lowered[id.index()].insert(expr))
    }

    fn new_op(&mut self, id: OpId) -> Made<ExprId> {
        let token = |named, negated| TokenTerminal { named, negated, reserved: false };
        Ok(match self.program.op(id) {
            Op::Start | Op::End | Op::Wrap(_, Wrapper::Peek | Wrapper::Negate) => {
                let condition = self.lookahead.condition(id)?;
                self.guard(condition)
            }
            Op::Space => self.space()?,
            Op::Literal(text) => self.builder.spelled(text),
            Op::Token(text) => self.builder.token(token(TokenRef::SpellingOrText(text.clone()), false), id.place()),
            Op::TokenIds { ids, negated } => {
                self.builder.token(token(TokenRef::Ids(ids.clone()), *negated), id.place())
            }
            Op::Chars(set, count) => {
                let (item, has_next) = (self.builder.class(set.clone()), self.lookahead.read(set, Formula::ALWAYS));
                self.greedy(item, *count, has_next)?
            }
            Op::StringContent(quote) => self.string_content(*quote),
            Op::Until(stops) => self.until(stops)?,
            Op::Sequence(parts) => {
                let parts = parts.iter().map(|&part| self.op(part)).collect::<Result<Vec<_>, _>>()?;
                self.builder.sequence(parts)
            }
            Op::Choice(alternatives) => self.choice(id, alternatives)?,
            Op::Repeat(item, count) => {
                let advances = self.lookahead.advances(*item);
                // An empty round must not count towards the minimum.
                let needs_guard = count.min > 0 && self.program.traits[item.index()].is_nullable;
                let round = [if needs_guard { self.guard(advances) } else { ExprId::EMPTY }, self.op(*item)?];
                let round = self.builder.sequence(round);
                self.greedy(round, *count, advances)?
            }
            Op::Wrap(body, Wrapper::Rule { name, .. }) => {
                let rule = self.builder.declare(&**name, id.place());
                self.undefined.push((rule, *body));
                self.builder.reference(rule)
            }
            Op::Wrap(child, Wrapper::Schema(schema)) => self.schema(id, *child, schema)?,
            Op::Wrap(_, Wrapper::Gbnf(text)) => self.gbnf(id, text)?,
            Op::Wrap(_, Wrapper::Ac(words)) => {
                let delimiters = Delimiters::new(words, &[], &mut Budget::default())?;
                delimiters.lower_through(&mut self.builder, Reach::Once, |_, _| ExprId::EMPTY)
            }
            Op::Wrap(child, Wrapper::Atomic | Wrapper::Tag(_)) => self.op(*child)?,
            Op::Ref(_) => unreachable!("a finished parser leads to no reference"),
        })
    }

    /// Each alternative, where no earlier one matches.
    fn choice(&mut self, id: OpId, alternatives: &[OpId]) -> Made<ExprId> {
        let (mut parts, mut firsts) = (Vec::new(), FxHashMap::default());
        for (index, &alternative) in alternatives.iter().enumerate() {
            // Alternatives that parse alike and differ in their supplied grammars do not exclude each other.
            let first = *firsts.entry(self.program.core(alternative)).or_insert(index);
            let is_shadowed = self.lookahead.is_shadowed(id, first)?;
            let guarded = [self.guard_against(is_shadowed)?, self.op(alternative)?];
            parts.push(self.builder.sequence(guarded));
        }
        Ok(self.builder.choice(parts))
    }

    /// `item`, `count` times, where it stops short of the maximum only if `has_next` does not hold.
    fn greedy(&mut self, item: ExprId, count: Count, has_next: Formula) -> Made<ExprId> {
        let stop = self.guard_against(has_next)?;
        let builder = &mut self.builder;
        let (short, full) = match count.max {
            None => (builder.repeat(item, count), ExprId::NOTHING),
            Some(max) if max <= count.min => return Ok(builder.repeat(item, count)),
            Some(max) => (
                builder.repeat(item, Count::between(count.min, max - 1)),
                builder.repeat(item, Count::between(max, max)),
            ),
        };
        let short = builder.sequence([short, stop]);
        Ok(builder.choice([short, full]))
    }

    fn space(&mut self) -> Made<ExprId> {
        let builder = &mut self.builder;
        let narrow = *self.space.get_or_insert_with(|| {
            let [blank, line_feed, indent] = [" ", "\n", " \t"].map(|members| builder.class(char_set(members)));
            let lines =
                [builder.repeat(line_feed, Count::between(1, 2)), builder.repeat(indent, Count::between(0, 20))];
            let alternatives = [ExprId::EMPTY, blank, builder.sequence(lines)];
            let body = builder.choice(alternatives);
            builder.rule("space", Place::Unknown, body)
        });
        let has_next = self.lookahead.read(&char_set(BLANKS), Formula::ALWAYS);
        let stop = self.guard_against(has_next)?;
        Ok(self.builder.sequence([narrow, stop]))
    }

    fn string_content(&mut self, quote: u8) -> ExprId {
        let at_quote = self.lookahead.read(&char::from(quote).into(), Formula::ALWAYS);
        let (stop, builder) = (self.guard(at_quote), &mut self.builder);
        let spellings = string_characters(quote).map(|sets| {
            let classes: Vec<_> = sets.into_iter().map(|set| builder.class(set)).collect();
            builder.sequence(classes)
        });
        let character = builder.choice(spellings);
        let body = builder.repeat(character, Count::ANY);
        builder.sequence([body, stop])
    }

    fn until(&mut self, stops: &Stops) -> Made<ExprId> {
        let delimiters = Delimiters::new(&stops.words, &[], &mut Budget::default())?;
        let end = self.lookahead.end();
        if delimiters.found().len() < stops.words.len() {
            // One delimiter lies inside another, so the first to end is not always the first to begin.
            let delimiter = self.lookahead.any_text(&stops.words)?;
            let is_over = self.lookahead.formulas.or(delimiter, end)?;
            let character = [self.guard_against(delimiter)?, self.builder.class(CharSet::any())];
            let character = self.builder.sequence(character);
            let parts = [self.builder.repeat(character, Count::ANY), self.guard(is_over)];
            return Ok(self.builder.sequence(parts));
        }
        let mut guards = Vec::new();
        for found in delimiters.found() {
            let condition = self.lookahead.text(&found.text, Formula::ALWAYS)?;
            guards.push(self.guard(condition));
        }
        let (end, mut guards) = (self.guard(end), guards.into_iter());
        Ok(delimiters.lower_from(&mut self.builder, Reach::Once, end, |_, _| guards.next().unwrap_or(ExprId::NOTHING)))
    }

    fn schema(&mut self, id: OpId, child: OpId, schema: &Schema) -> Made<ExprId> {
        let Some(text) = &schema.text else {
            return self.supplied.get(&*schema.name).copied().map_or_else(|| self.op(child), Ok);
        };
        let blame = |error: SchemaError| {
            let inside = if let Place::Pointer(pointer) = error.place() { pointer } else { String::new() };
            let place = Place::Pointer(format!("/parsers/{}/schema{inside}", id.index()));
            PegErrorKind::Schema { name: schema.name.clone(), error: Box::new(error) }.at(place)
        };
        if schema.is_raw {
            let grammar = schema_frontend::from_json_schema(text, self.options, &mut |_| None).map_err(blame)?;
            if Openings::new(&grammar).of(grammar.root()).is_none_or(|opening| opening.first.contains('"')) {
                return self.op(child);
            }
        }
        let (json, notation) = (Json::parse(text).map_err(blame)?, Notation::default());
        let value = self.converter.convert(&mut self.builder, &json, self.options, &notation, &mut |_| None);
        let value = self.builder.rule(&schema.name, id.place(), value.map_err(blame)?);
        if !self.reads_numbers(child) {
            return Ok(value);
        }
        // The child would take what follows a number for more of it.
        let [is_number, goes_on] =
            ["-0123456789", NUMBER_CHARS].map(|members| self.lookahead.read(&char_set(members), Formula::ALWAYS));
        let number = [self.guard(is_number), value, self.guard_against(goes_on)?];
        let other = [self.guard_against(is_number)?, value];
        let alternatives = [self.builder.sequence(number), self.builder.sequence(other)];
        Ok(self.builder.choice(alternatives))
    }

    /// Whether `id` is one of the builder's own rules that can be a bare number.
    fn reads_numbers(&self, id: OpId) -> bool {
        let rules = ["json-value", "json-number", "python-value"].map(|name| self.program.rules.get(name));
        rules.into_iter().flatten().any(|&rule| self.program.core(rule) == self.program.core(id))
    }

    /// The GBNF expression, or grammar with a `root`, in `text`, in which an unknown name is a rule of the parser.
    fn gbnf(&mut self, id: OpId, text: &str) -> Made<ExprId> {
        // No text can name this rule without holding a longer run of underscores.
        let root = "_".repeat(1 + text.split(|character| character != '_').map(str::len).max().unwrap_or(0));
        let (mut source, mut borrowed) = (format!("{root} ::=\n{text}\n"), HashMap::new());
        let defines_root = |line: &str| line.split_once("::=").is_some_and(|(name, _)| name.trim() == "root");
        let root = if text.lines().any(defines_root) { "root" } else { &root };
        let grammar = loop {
            spend(4 * source.len())?;
            let mut error = match gbnf_frontend::parse(&source, root) {
                Ok(grammar) => break grammar,
                Err(error) => error,
            };
            if let GbnfErrorKind::UndefinedRule { name, .. } = &error.kind
                && let Some(expr) = self.named_rule(name)?
            {
                source += &format!("{name} ::=\n");
                borrowed.insert(name.clone(), expr);
                continue;
            }
            if let Place::Text { line, .. } = &mut error.place {
                *line -= 1;
            }
            return Err(
                PegErrorKind::Gbnf(Box::new(error)).at(Place::Pointer(format!("/parsers/{}/grammar", id.index())))
            );
        };
        let Expr::Rule(own) = grammar.expr(grammar.root()) else { unreachable!("a grammar's root is a rule") };
        let (wanted, mut body) = (grammar.rule(*own).body, ExprId::NOTHING);
        self.builder.import::<PegError>(&grammar, |_, original, mut copy| {
            if let Expr::Rule(rule) = grammar.expr(original) {
                copy = borrowed.get(&grammar.rule(*rule).name).copied().unwrap_or(copy);
            }
            if original == wanted {
                body = copy;
            }
            Ok(copy)
        })?;
        Ok(body)
    }

    fn named_rule(&mut self, name: &str) -> Made<Option<ExprId>> {
        match self.program.rules.get(name) {
            Some(&rule) => self.op(rule).map(Some),
            None => (name == "space").then(|| self.space()).transpose(),
        }
    }
}
