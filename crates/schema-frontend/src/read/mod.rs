//! Reads a schema into terms.
//!
//! Subschemas that apply to the same value (`allOf`, `$ref`, `not`) are read at once, and a circle among them is an
//! error. Those that apply inside the value are queued and linked later, so recursion through a property or an item
//! costs nothing and takes no native stack. Each schema is read once, and what nothing refers to is never read.

mod containers;
mod drops;
mod keywords;
mod resolver;
mod scalars;
mod unevaluated;
mod uri;

use std::collections::VecDeque;

use fxhash::FxHashMap;
use gbnf_frontend::{Count, limits};
use smallvec::SmallVec;

pub use drops::Drops;
pub use keywords::is_keyword;
pub use resolver::Resolver;

use crate::algebra::{Algebra, Kinds, ObjectShape, StringShape, TermId};
use crate::error::Result;
use crate::json::{Json, Value};
use crate::{Name, Options, OrderedMap, OrderedSet, SchemaErrorKind};
use keywords::{Keywords, items_of, malformed};
use resolver::Scope;

/// The steps that it costs to read a schema or a constant, besides those for its terms.
const SCHEMA_STEPS: usize = 16;

/// The term of the schema `root`, and the warnings about it.
pub fn read(
    root: &Json,
    options: &Options,
    resolver: &mut Resolver,
    drops: &mut Drops,
    algebra: &mut Algebra,
) -> Result<(TermId, Vec<String>)> {
    let mut reader = Reader {
        options,
        resolver,
        drops,
        algebra,
        known: FxHashMap::default(),
        queue: VecDeque::new(),
        depth: 0,
        named: OrderedMap::default(),
        warnings: OrderedSet::default(),
    };
    let term = reader.schema(root, Scope::OUTERMOST)?;
    while let Some((link, schemas)) = reader.queue.pop_front() {
        let terms = schemas.iter().map(|(schema, scope)| reader.schema(schema, *scope));
        let terms = terms.collect::<Result<SmallVec<_, 1>>>()?;
        let origin = schemas.first().map(|(schema, _)| schema);
        let target = if let [only] = terms[..] { only } else { reader.algebra.terms.any(terms, origin) };
        reader.algebra.terms.link(link, target);
    }
    reader.algebra.terms.finish_reading();
    Ok((term, reader.warnings.into_iter().collect()))
}

/// A schema, with the dynamic scope in which it is read.
type Scoped = (Json, Scope);

/// What several keywords of a schema may ask for, and should share one term.
#[derive(PartialEq, Eq, Hash)]
enum Shared {
    Pattern(Name),
    Format(&'static str),
    Integer { bare: bool },
}

struct Reader<'a, 'd> {
    options: &'a Options,
    resolver: &'a mut Resolver<'d>,
    drops: &'a mut Drops,
    algebra: &'a mut Algebra,
    /// The term of each schema, or `None` while it is being read.
    known: FxHashMap<Scoped, Option<TermId>>,
    /// Each link that lacks its target, which is the union of some schemas.
    queue: VecDeque<(TermId, SmallVec<Scoped, 1>)>,
    /// How many schemas apply to the current value, each inside the last or referred to by it.
    depth: usize,
    named: OrderedMap<Shared, TermId>,
    warnings: OrderedSet<String>,
}

impl Reader<'_, '_> {
    /// The term of a schema that applies to the current value.
    fn schema(&mut self, json: &Json, scope: Scope) -> Result<TermId> {
        limits::spend(4)?;
        match json.value() {
            Value::Bool(true) => return Ok(TermId::ANYTHING),
            Value::Bool(false) => return Ok(TermId::NOTHING),
            Value::Object => {}
            _ => return Err(malformed(json, "a schema, which is an object or a boolean")),
        }
        let key = (json.clone(), self.resolver.enter(json, scope));
        if let Some(&known) = self.known.get(&key) {
            return known.ok_or_else(|| SchemaErrorKind::Cycle.into());
        }
        self.known.insert(key.clone(), None);
        let term = self.nested(|reader| reader.keywords(json, key.1));
        match term {
            Ok(term) => self.known.insert(key, Some(term)),
            Err(_) => self.known.remove(&key),
        };
        term
    }

    /// Runs `read` one level deeper.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        limits::check_nesting(self.depth + 1)?;
        self.algebra.budget.spend(SCHEMA_STEPS)?;
        self.depth += 1;
        let result = limits::recurse(|| read(self));
        self.depth -= 1;
        result
    }

    /// The term of a schema that applies to an item, a key or a member's value. It cannot be combined yet.
    fn child(&mut self, json: &Json, scope: Scope) -> TermId {
        self.child_union(json, [(json.clone(), scope)])
    }

    fn child_union(&mut self, origin: &Json, schemas: impl IntoIterator<Item = Scoped>) -> TermId {
        let link = self.algebra.terms.reserve(origin);
        _ = limits::spend(SCHEMA_STEPS);
        self.queue.push_back((link, schemas.into_iter().collect()));
        link
    }

    fn keywords_of(&mut self, schema: &Json, scope: Scope) -> Keywords {
        Keywords::of(schema, scope, self.resolver.draft_of(schema), |warning| self.warnings.extend([warning]))
    }

    fn keywords(&mut self, schema: &Json, scope: Scope) -> Result<TermId> {
        let keywords = self.keywords_of(schema, scope);
        let mut parts = SmallVec::<_, 8>::new();
        for keyword in keywords.iter() {
            limits::spend(4)?;
            if !self.drops.contains(keyword) {
                match self.keyword(keyword, &keywords) {
                    Ok(term) => parts.push(term),
                    Err(fault) => self.drops.excuse(fault.or_at(Some(keyword)))?,
                }
            }
            if let Some(warning) = self.drops.warning(keyword) {
                limits::spend(warning.len())?;
                self.warnings.insert(warning.to_owned());
                parts.push(self.algebra.terms.dropped());
            }
        }
        if keywords.has_ignored_properties {
            // Their author expects these keys, so the object must not be narrowed to the ones that count.
            parts.push(self.algebra.terms.atom(ObjectShape { speaks_of_others: true, ..ObjectShape::default() }, None));
        }
        Ok(self.algebra.terms.all(parts, Some(schema)))
    }

    /// The term of one keyword. `siblings` includes it.
    fn keyword(&mut self, keyword: &Json, siblings: &Keywords) -> Result<TermId> {
        let (scope, origin) = (siblings.scope, Some(keyword));
        Ok(match keyword.key() {
            "$ref" | "$dynamicRef" | "$recursiveRef" => {
                let target = self.resolver.resolve(keyword, scope)?;
                self.schema(&target, scope)?
            }
            "allOf" => {
                let parts = self.branches(keyword, scope)?;
                self.algebra.terms.all(parts, keyword.parent().as_ref())
            }
            "anyOf" => {
                let parts = self.branches(keyword, scope)?;
                self.algebra.terms.any(parts, origin)
            }
            "oneOf" => self.one_of(keyword, scope)?,
            "not" => {
                let inner = self.schema(keyword, scope)?;
                self.algebra.terms.not(inner, origin)
            }
            "if" => self.conditional(keyword, siblings)?,
            "unevaluatedProperties" => self.unevaluated(keyword, siblings, Kinds::OBJECT)?,
            "unevaluatedItems" => self.unevaluated(keyword, siblings, Kinds::ARRAY)?,
            _ => self.assertion(keyword, siblings)?,
        })
    }

    /// The term of a keyword that combines no schemas.
    #[inline(never)] // Keeps its large frame out of the recursion through `keyword`.
    fn assertion(&mut self, keyword: &Json, siblings: &Keywords) -> Result<TermId> {
        match keyword.key() {
            "type" => self.types(keyword, siblings.draft),
            "const" => self.constants(Some(keyword.clone()).into_iter(), keyword),
            "enum" => self.constants(items_of(keyword, "an array")?, keyword),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => self.bound(keyword, siblings),
            "multipleOf" => self.multiple_of(keyword),
            "minLength" | "maxLength" => {
                let shape = StringShape { length: keywords::bound_on_count(keyword)?, ..StringShape::default() };
                Ok(if shape.length == Count::ANY {
                    TermId::ANYTHING
                } else {
                    self.algebra.terms.atom(shape, Some(keyword))
                })
            }
            "pattern" => self.pattern(keywords::text_of(keyword)?, keyword),
            "format" => self.format(keyword),
            "items" | "prefixItems" | "minItems" | "maxItems" | "contains" | "uniqueItems" => {
                self.array(keyword, siblings)
            }
            "properties"
            | "additionalProperties"
            | "patternProperties"
            | "propertyNames"
            | "required"
            | "minProperties"
            | "maxProperties" => self.object(keyword, siblings),
            "dependencies" | "dependentRequired" | "dependentSchemas" => self.dependencies(keyword, siblings.scope),
            "divisibleBy" | "disallow" | "extends" => {
                Err(SchemaErrorKind::Unenforceable("it belongs to draft 3, and drafts 4 and later are supported")
                    .into())
            }
            "then" | "else" | "additionalItems" | "minContains" | "maxContains" => Ok(TermId::ANYTHING),
            other => unreachable!("`{other}` is listed as a keyword but has no reader"),
        }
    }

    fn branches(&mut self, keyword: &Json, scope: Scope) -> Result<Vec<TermId>> {
        const EXPECTED: &str = "an array of one or more schemas";
        let parts =
            items_of(keyword, EXPECTED)?.map(|branch| self.schema(&branch, scope)).collect::<Result<Vec<_>>>()?;
        if parts.is_empty() { Err(malformed(keyword, EXPECTED)) } else { Ok(parts) }
    }

    fn one_of(&mut self, keyword: &Json, scope: Scope) -> Result<TermId> {
        let parts = self.branches(keyword, scope)?;
        // A long list of constants with titles is common, and comparing them in pairs would be quadratic.
        let values: Option<OrderedSet<_>> = parts.iter().map(|&part| self.algebra.sole_value(part)).collect();
        let terms = &mut self.algebra.terms;
        let are_distinct = values.is_some_and(|values| values.len() == parts.len());
        Ok(if are_distinct { terms.any(parts, Some(keyword)) } else { terms.one(parts, Some(keyword)) })
    }

    fn conditional(&mut self, keyword: &Json, siblings: &Keywords) -> Result<TermId> {
        let mut outcome = |name| siblings.get(name).map_or(Ok(TermId::ANYTHING), |it| self.schema(it, siblings.scope));
        let (then, otherwise) = (outcome("then")?, outcome("else")?);
        if then == otherwise {
            return Ok(then);
        }
        let test = self.schema(keyword, siblings.scope)?;
        // The keys that are tested keep their place in the order, whichever way the test goes.
        let parts = [self.declarations(keyword), self.either(test, then, otherwise, keyword)];
        Ok(self.algebra.terms.all(parts, keyword.parent().as_ref()))
    }

    /// The values that are in `then` if they are in `test`, and in `otherwise` if they are not.
    fn either(&mut self, test: TermId, then: TermId, otherwise: TermId, keyword: &Json) -> TermId {
        let (terms, origin) = (&mut self.algebra.terms, Some(keyword));
        let failed = terms.not(test, origin);
        let cases = [terms.all([test, then], origin), terms.all([failed, otherwise], origin)];
        terms.any(cases, origin)
    }

    /// The term for `name`, which `make` makes the first time.
    fn shared(&mut self, name: Shared, make: impl FnOnce(&mut Algebra) -> Result<TermId>) -> Result<TermId> {
        if let Some(&known) = self.named.get(&name) {
            return Ok(known);
        }
        let term = make(self.algebra)?;
        self.named.insert(name, term);
        Ok(term)
    }
}
