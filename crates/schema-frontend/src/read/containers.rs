//! Reads the keywords of arrays and objects.

use gbnf_frontend::{Count, limits};

use super::keywords::{Keywords, bound_on_count, items_of, malformed, members_of, text_of};
use super::{Reader, Scope};
use crate::algebra::{ArrayShape, Contains, KeyRule, Member, ObjectShape, Role, TermId};
use crate::counts::Interval;
use crate::error::Result;
use crate::json::{Json, Value};
use crate::{Name, SchemaErrorKind};

/// The steps that it costs to keep a key in a shape.
const KEY_STEPS: usize = 24;

impl Reader<'_, '_> {
    pub(super) fn array(&mut self, keyword: &Json, siblings: &Keywords) -> Result<TermId> {
        let scope = siblings.scope;
        let mut shape = ArrayShape::default();
        match (keyword.key(), keyword.value()) {
            ("minItems" | "maxItems", _) => shape.length = bound_on_count(keyword)?,
            ("uniqueItems", Value::Bool(is_wanted)) => shape.unique = is_wanted.then(|| keyword.clone()),
            ("uniqueItems", _) => return Err(malformed(keyword, "a boolean")),
            ("contains", _) => {
                let least = siblings.get("minContains").map_or(Ok(Count::at_least(1)), bound_on_count)?;
                let most = siblings.get("maxContains").map_or(Ok(Count::ANY), bound_on_count)?;
                shape.contains.push(Contains {
                    from: 0,
                    item: self.child(keyword, scope),
                    count: least.intersection(most),
                    keyword: Some(keyword.clone()),
                });
            }
            ("items", Value::Array) if siblings.get("prefixItems").is_some() => {
                return Err(malformed(keyword, "a schema, since `prefixItems` is beside it"));
            }
            ("prefixItems", _) if siblings.get("items").is_some() => {}
            _ => {
                let (tuple, rest) = siblings.tuple_and_rest();
                if let Some(tuple) = tuple {
                    for item in items_of(tuple, "an array of schemas")? {
                        limits::spend(1)?;
                        shape.prefix.push(self.child(&item, scope));
                    }
                }
                shape.rest = rest.map_or(TermId::ANYTHING, |rest| self.child(rest, scope));
            }
        }
        Ok(if shape == ArrayShape::default() {
            TermId::ANYTHING
        } else {
            self.algebra.terms.atom(shape, Some(keyword))
        })
    }

    pub(super) fn object(&mut self, keyword: &Json, siblings: &Keywords) -> Result<TermId> {
        let scope = siblings.scope;
        let properties = siblings.get("properties");
        let mut shape = ObjectShape::default();
        match keyword.key() {
            "additionalProperties" if properties.is_some() => {}
            "properties" | "additionalProperties" => return self.properties(keyword, siblings),
            "required" if properties.is_some() => {}
            "required" => shape = ObjectShape::with_members(required_members(keyword)?),
            "patternProperties" => {
                for (entry, pattern) in keyword.children().zip(self.key_patterns(keyword)?) {
                    let unless = self.algebra.terms.not(pattern, None);
                    shape.rules.push(KeyRule { unless, value: self.child(&entry, scope) });
                }
                shape.speaks_of_others = true;
            }
            "propertyNames" => {
                shape.rules.push(KeyRule { unless: self.child(keyword, scope), value: TermId::NOTHING });
                shape.speaks_of_others = true;
            }
            _ => (shape.size, shape.size_origin) = (bound_on_count(keyword)?, Some(keyword.clone())),
        }
        Ok(if shape == ObjectShape::default() {
            TermId::ANYTHING
        } else {
            self.algebra.terms.atom(shape, Some(keyword))
        })
    }

    /// Reads `properties` and `additionalProperties` as one atom, with `required` if there are properties.
    fn properties(&mut self, keyword: &Json, siblings: &Keywords) -> Result<TermId> {
        let mut shape = ObjectShape::default();
        let mut undeclared = ObjectShape::default();
        if let Some(properties) = siblings.get("properties") {
            shape.lists_keys = true;
            shape.members.reserve(properties.children().count());
            for property in members_of(properties)? {
                limits::spend(KEY_STEPS)?;
                let member = Member::optional(self.child(&property, siblings.scope), Role::Declared);
                shape.members.insert(property.key().into(), member);
            }
            for (key, required) in siblings.get("required").map_or(Ok(Vec::new()), required_members)? {
                match shape.members.get_mut(&key) {
                    Some(declared) => declared.required = true,
                    // These are not members of the atom, because `additionalProperties` applies to them.
                    None => drop(undeclared.members.insert(key, required)),
                }
            }
        }
        if let Some(additional) = siblings.get("additionalProperties") {
            shape.speaks_of_others = true;
            if let Some(unless) = self.keys_of_patterns(siblings, additional)? {
                shape.rules.push(KeyRule { unless, value: self.child(additional, siblings.scope) });
            }
        }
        let (terms, schema) = (&mut self.algebra.terms, keyword.parent());
        let atom = terms.atom(shape, schema.as_ref());
        let required = (!undeclared.members.is_empty()).then(|| terms.atom(undeclared, siblings.get("required")));
        Ok(required.map_or(atom, |required| terms.all([atom, required], schema.as_ref())))
    }

    fn key_patterns(&mut self, keyword: &Json) -> Result<Vec<TermId>> {
        let patterns = members_of(keyword)?.map(|entry| self.pattern(entry.key(), keyword));
        patterns.collect::<Result<_>>().map_err(|fault| fault.or_at(Some(keyword)))
    }

    /// The keys that `patternProperties` takes from `dependent`. `None` if it is dropped, which drops `dependent` too.
    pub(super) fn keys_of_patterns(&mut self, siblings: &Keywords, dependent: &Json) -> Result<Option<TermId>> {
        let Some(keyword) = siblings.get("patternProperties") else { return Ok(Some(TermId::NOTHING)) };
        if !self.drops.contains(keyword) {
            match self.key_patterns(keyword) {
                Ok(patterns) => return Ok(Some(self.algebra.terms.any(patterns, Some(keyword)))),
                Err(fault) => self.drops.excuse(fault)?,
            }
        }
        let reason = "it depends on `patternProperties`, which is dropped";
        self.drops.excuse(SchemaErrorKind::Unenforceable(reason).at(dependent))?;
        self.warnings.extend(self.drops.warning(dependent).map(String::from));
        Ok(None)
    }

    pub(super) fn dependencies(&mut self, keyword: &Json, scope: Scope) -> Result<TermId> {
        let mut parts = Vec::new();
        for entry in members_of(keyword)? {
            let trigger = (Name::from(entry.key()), Member::REQUIRED);
            if keyword.key() == "dependentSchemas" || keyword.key() == "dependencies" && entry.value() != Value::Array {
                let (test, then) = (self.objects_with(&entry), self.schema(&entry, scope)?);
                parts.push(self.either(test, then, TermId::ANYTHING, keyword));
                continue;
            }
            // As a negation, a dependency adds a clause to a shape rather than splitting it in two.
            for (needed, _) in required_members(&entry)?.into_iter().filter(|(needed, _)| *needed != trigger.0) {
                limits::spend(2 * KEY_STEPS + trigger.0.len() / 16)?;
                let missing = (needed, Member::optional(TermId::NOTHING, Role::Mentioned));
                let breach = self.algebra.terms.only(ObjectShape::with_members([trigger.clone(), missing]), None);
                parts.push(self.algebra.terms.not(breach, Some(keyword)));
            }
        }
        Ok(self.algebra.terms.all(parts, keyword.parent().as_ref()))
    }

    /// A term that holds every value, and declares the keys in the `properties` of `schema`.
    pub(super) fn declarations(&mut self, schema: &Json) -> TermId {
        let Some(properties) = schema.get("properties") else { return TermId::ANYTHING };
        let declared = Member::optional(TermId::ANYTHING, Role::Declared);
        let members = properties.children().map(|property| (property.key().into(), declared));
        self.algebra.terms.atom(ObjectShape::with_members(members), Some(schema))
    }

    /// The objects that have the key of `entry`.
    pub(super) fn objects_with(&mut self, entry: &Json) -> TermId {
        self.algebra.terms.only(ObjectShape::with_members([(entry.key().into(), Member::REQUIRED)]), None)
    }
}

fn required_members(list: &Json) -> Result<Vec<(Name, Member)>> {
    let member = |key| {
        limits::spend(KEY_STEPS)?;
        Ok((text_of(&key)?.into(), Member::REQUIRED))
    };
    items_of(list, "an array of key names")?.map(member).collect()
}
