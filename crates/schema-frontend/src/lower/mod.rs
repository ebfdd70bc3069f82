//! Writes a normal form as JSON, or in another [`Style`](crate::Style).
//!
//! Masks are costly where most of the vocabulary is allowed, so each such place is one rule that all its uses share,
//! also those in other schemas.
//!
//! Once the meter is overdrawn, each costly part is written as [`ExprId::NOTHING`], until [`lower`] can report that.
//!
//! Invariant: whitespace follows each token inside a container and precedes none, so two runs never meet.

mod contents;
mod distinct;
mod markup;
mod numbers;
mod shared;
mod spelling;
mod strings;

use gbnf_frontend::{Builder, ExprId, Place, RuleId, limits};

pub use shared::Shared;

use crate::Json;
use crate::algebra::Kinds;
use crate::error::Result;
use crate::normal::{Containers, Entry, Form, Key, Normal, Walk};
use crate::notation::{Position, Syntax};
use contents::Punctuation;

/// The expression of the first form of `normal`, which is that of the schema `root`.
pub fn lower(
    normal: &Normal,
    root: &Json,
    builder: &mut Builder,
    syntax: &Syntax,
    shared: &mut Shared,
) -> Result<ExprId> {
    let mut lowerer = Lowerer {
        normal,
        builder,
        syntax,
        shared,
        values: Vec::with_capacity(normal.forms.len()),
        numbers: vec![None; normal.numbers.len()],
        strings: vec![None; normal.strings.len()],
    };
    // Containers refer to each other, so all their rules are declared before any is defined.
    let mut containers = Vec::new();
    for (index, form) in normal.forms.iter().enumerate() {
        limits::spend(16)?;
        let plain = form.kinds.map(|kinds| (kinds, form.position));
        if let Some(&known) = plain.and_then(|plain| lowerer.shared.plain_values.get(&plain)) {
            lowerer.values.push(known);
            continue;
        }
        let rule = if index == 0 { Some(lowerer.declare_root(root)) } else { lowerer.declare(form) };
        containers.extend(rule.map(|rule| (rule, form)));
        let value = match rule {
            Some(rule) => lowerer.builder.reference(rule),
            None => lowerer.value(form),
        };
        lowerer.shared.plain_values.extend(plain.map(|plain| (plain, value)));
        lowerer.values.push(value);
    }
    for (rule, form) in containers {
        let body = lowerer.value(form);
        lowerer.builder.define(rule, body);
        limits::spend(16)?;
    }
    Ok(lowerer.values[0])
}

struct Lowerer<'a> {
    normal: &'a Normal,
    builder: &'a mut Builder,
    syntax: &'a Syntax,
    shared: &'a mut Shared,
    /// The expression of each form.
    values: Vec<ExprId>,
    /// The expression of each set of numbers, once it is needed.
    numbers: Vec<Option<ExprId>>,
    /// The expression of each set of strings, once it is needed.
    strings: Vec<Option<ExprId>>,
}

/// The values of one form, kind by kind.
struct Alternatives {
    objects: ExprId,
    arrays: ExprId,
    strings: Vec<ExprId>,
    numbers: Vec<ExprId>,
    booleans: [ExprId; 2],
    null: ExprId,
}

impl Lowerer<'_> {
    fn declare_root(&mut self, root: &Json) -> RuleId {
        let pointer = root.pointer();
        self.builder.declare(if pointer.is_empty() { "root" } else { "schema" }, Place::Pointer(pointer))
    }

    /// The rule of a form that has arrays or objects.
    fn declare(&mut self, form: &Form) -> Option<RuleId> {
        let has = |containers: &Containers| !matches!(containers, Containers::Walks(walks) if walks.is_empty());
        let has_scalars = form.literals != Kinds::NONE || !form.numbers.is_empty() || !form.strings.is_empty();
        let kind = match (has(&form.arrays), has(&form.objects)) {
            (false, false) => return None,
            (true, false) if !has_scalars => "array",
            (false, true) if !has_scalars => "object",
            _ => "value",
        };
        Some(self.builder.declare(name_of(form, kind), place_of(form)))
    }

    fn value(&mut self, form: &Form) -> ExprId {
        if !form.has_values {
            return ExprId::NOTHING;
        }
        let spellings = 1 + usize::from(form.position == Position::Element && self.markup().takes_python_literals);
        let literals =
            [(Kinds::TRUE, ["true", "True"]), (Kinds::FALSE, ["false", "False"]), (Kinds::NULL, ["null", "None"])];
        let [yes, no, null] = literals.map(|(kind, texts)| {
            let texts = texts.into_iter().take(if form.literals.overlaps(kind) { spellings } else { 0 });
            let texts: Vec<_> = texts.map(|text| self.builder.literal(text)).collect();
            self.builder.choice(texts)
        });
        let alternatives = Alternatives {
            objects: self.containers(&form.objects, Kinds::OBJECT, form.position),
            arrays: self.containers(&form.arrays, Kinds::ARRAY, form.position),
            strings: form.strings.iter().map(|&index| self.string_set(index, form)).collect(),
            numbers: form.numbers.iter().map(|&index| self.number_set(index, form)).collect(),
            booleans: [yes, no],
            null,
        };
        if form.position == Position::Element {
            return self.element(form, alternatives);
        }
        let Alternatives { objects, arrays, strings, numbers, booleans, null } = alternatives;
        self.builder.choice([objects, arrays].into_iter().chain(strings).chain(numbers).chain(booleans).chain([null]))
    }

    fn containers(&mut self, containers: &Containers, kind: Kinds, position: Position) -> ExprId {
        match containers {
            Containers::SameAs(other) => self.values[other.index()],
            Containers::Walks(walks) if walks.is_empty() => ExprId::NOTHING,
            Containers::Walks(walks) if self.syntax.is_markup(position, kind) => self.marked_up(walks, kind),
            Containers::Walks(walks) => {
                self.bracketed(walks, if kind == Kinds::OBJECT { ["{", "}"] } else { ["[", "]"] })
            }
        }
    }

    fn bracketed(&mut self, walks: &[Walk<Entry>], brackets: [&str; 2]) -> ExprId {
        let punctuation = Punctuation { before_first: ExprId::EMPTY, between: self.shared.comma };
        let contents = self.contents(walks, punctuation, Self::json_entry);
        let [open, close] = brackets.map(|bracket| self.builder.literal(bracket));
        self.builder.sequence([open, self.shared.space, contents, close])
    }

    /// An item or a member, with the whitespace after it.
    fn json_entry(&mut self, entry: &Entry) -> ExprId {
        let (value, space) = (self.values[entry.value.index()], self.shared.space);
        let distinct = entry.distinct.as_ref().map(|values| self.distinct(values));
        let Some(key) = &entry.key else { return self.builder.sequence([distinct.unwrap_or(value), space]) };
        let key = distinct.unwrap_or_else(|| self.key(key, self.syntax.keys(Position::Json)));
        self.builder.sequence([key, space, self.shared.colon, value, space])
    }

    fn key(&mut self, key: &Key, position: Position) -> ExprId {
        match key {
            Key::Named(name) => self.word(name, position),
            Key::AnyOf(keys) => self.values[keys.index()],
        }
    }
}

/// The name of the property or the definition that `form` comes from, or else `kind`.
fn name_of(form: &Form, kind: &str) -> String {
    let key = form.origin.as_ref().map(|origin| origin.key());
    key.filter(|key| !key.is_empty()).unwrap_or(kind).into()
}

fn place_of(form: &Form) -> Place {
    form.origin.as_ref().map_or(Place::Unknown, |origin| Place::Pointer(origin.pointer()))
}
