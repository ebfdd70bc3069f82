//! Random schemas against independent judges: the `jsonschema` crate, and integer arithmetic.

use pda_core::reference::Machine;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use schema_frontend::{KeyOrder, Options, SchemaErrorKind};
use serde_json::{Map, Value, json};

use crate::{convert, faithful, matches};

const KEYS: [&str; 3] = ["a", "b", "ab"];
/// Exact as doubles, so that the validator's arithmetic is exact too.
const NUMBERS: [f64; 7] = [-1.0, 0.0, 0.5, 1.0, 2.0, 3.0, 6.0];
const STRINGS: [&str; 6] = ["", "a", "ab", "ba", "é", "abc"];
const PATTERNS: [&str; 5] = ["^a", "b$", "a", "^[ab]*$", "^.$"];

struct Random(SmallRng);

impl Random {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        *items.choose(&mut self.0).unwrap()
    }

    fn list<T>(&mut self, least: usize, most: usize, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.0.random_range(least..=most)).map(|_| item(self)).collect()
    }

    fn value(&mut self, depth: u32) -> Value {
        match self.0.random_range(0..if depth == 0 { 4 } else { 8 }) {
            0 => self.pick(&[None, Some(false), Some(true)]).into(),
            1 | 2 => self.pick(&NUMBERS).into(),
            3 => self.pick(&STRINGS).into(),
            4 | 5 => self.list(0, 3, |random| random.value(depth - 1)).into(),
            _ => Map::from_iter(self.list(0, 2, |random| (random.pick(&KEYS).into(), random.value(depth - 1)))).into(),
        }
    }

    fn schema(&mut self, depth: u32) -> Value {
        if self.0.random_ratio(1, 12) {
            return self.0.random_ratio(2, 3).into();
        }
        let keywords = self.list(1, 3, |random| {
            if depth > 0 && random.0.random_ratio(2, 3) { random.applicator(depth - 1) } else { random.assertion() }
        });
        Map::from_iter(keywords.into_iter().map(|(name, value)| (name.into(), value))).into()
    }

    fn assertion(&mut self) -> (&'static str, Value) {
        let counts = ["minLength", "maxLength", "minItems", "maxItems", "maxProperties", "minContains", "maxContains"];
        match self.0.random_range(0..9) {
            0 | 1 => ("type", self.pick(&["integer", "number", "string", "array", "object", "boolean"]).into()),
            2 => ("enum", self.list(1, 3, |random| random.value(1)).into()),
            3 => {
                (self.pick(&["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]), self.pick(&NUMBERS).into())
            }
            4 => ("multipleOf", self.pick(&[0.5, 1.5, 2.0]).into()),
            5 => (self.pick(&counts), self.0.random_range(0..3).into()),
            6 => ("pattern", self.pick(&PATTERNS).into()),
            7 => ("required", json!([self.pick(&KEYS)])),
            _ => ("dependentRequired", json!({self.pick(&KEYS): [self.pick(&KEYS)]})),
        }
    }

    fn applicator(&mut self, depth: u32) -> (&'static str, Value) {
        let inside =
            ["items", "contains", "additionalProperties", "propertyNames", "unevaluatedProperties", "unevaluatedItems"];
        match self.0.random_range(0..10) {
            0..3 => {
                (self.pick(&["allOf", "anyOf", "oneOf", "prefixItems"]), self.list(2, 3, |it| it.schema(depth)).into())
            }
            3..5 => (self.pick(&["not", "not", "if", "if", "then", "else"]), self.schema(depth)),
            5..7 => (self.pick(&inside), self.schema(depth)),
            7 => ("patternProperties", json!({self.pick(&PATTERNS): self.schema(depth)})),
            _ => (
                self.pick(&["properties", "properties", "dependentSchemas"]),
                json!({self.pick(&KEYS): self.schema(depth)}),
            ),
        }
    }
}

/// The texts of `value`, whose objects have at most two keys, with the keys in every order.
fn spellings(value: &Value) -> Vec<String> {
    let join = |parts: &[Vec<String>]| {
        let append = |heads: Vec<String>, tails: &Vec<String>| {
            heads.iter().flat_map(|head| tails.iter().map(move |tail| format!("{head},{tail}"))).collect()
        };
        parts.split_first().map_or(vec![String::new()], |(first, rest)| rest.iter().fold(first.clone(), append))
    };
    match value {
        Value::Array(items) => {
            join(&items.iter().map(spellings).collect::<Vec<_>>()).iter().map(|items| format!("[{items}]")).collect()
        }
        Value::Object(members) => {
            let member = |(key, value)| spellings(value).iter().map(|value| format!("\"{key}\":{value}")).collect();
            let orders: [Vec<_>; 2] =
                [members.iter().map(member).collect(), members.iter().rev().map(member).collect()];
            orders.iter().flat_map(|order| join(order)).map(|members| format!("{{{members}}}")).collect()
        }
        scalar => vec![scalar.to_string()],
    }
}

#[test]
fn random_schemas_accept_exactly_the_valid_values() {
    let mut random = Random(SmallRng::seed_from_u64(1));
    let mut compared = 0;
    for _ in 0..1500 {
        let schema = random.schema(3);
        let validator = jsonschema::draft202012::new(&schema).unwrap();
        let any_order = Options { key_order: KeyOrder::Any, ..faithful() };
        let machines =
            [faithful(), Options::default(), any_order].map(|options| match convert(&schema.to_string(), &options) {
                Ok(grammar) => Ok(Some(Machine::new(&grammar))),
                Err(error) if matches!(error.kind, SchemaErrorKind::Unsatisfiable(_)) => Ok(None),
                Err(error) => Err(error.kind),
            });
        let [Ok(exact), Ok(narrowed), Ok(any_order)] = machines else {
            assert!(matches!(machines[0], Ok(_) | Err(SchemaErrorKind::Unenforceable(_))), "{schema}");
            continue;
        };
        for value in random.list(30, 30, |random| random.value(2)) {
            let accepts = |machine: &Machine| spellings(&value).iter().any(|text| matches(machine, text));
            let is_valid = validator.is_valid(&value);
            assert_eq!(exact.as_ref().is_some_and(accepts), is_valid, "{value} under {schema}");
            assert!(is_valid || !narrowed.as_ref().is_some_and(accepts), "{value} under {schema} by default");
            assert_eq!(any_order.as_ref().is_some_and(accepts), is_valid, "{value} under {schema} in any order");
            compared += 1;
        }
    }
    assert!(compared > 40_000);
}

#[test]
fn random_ranges_and_steps_agree_with_integer_arithmetic() {
    let mut random = Random(SmallRng::seed_from_u64(2));
    let spell = |thousandths: i64| {
        let text = format!(
            "{}{}.{:03}",
            if thousandths < 0 { "-" } else { "" },
            thousandths.abs() / 1000,
            thousandths.abs() % 1000
        );
        text.trim_end_matches('0').trim_end_matches('.').to_owned()
    };
    for _ in 0..400 {
        let mut number = |least| random.0.random_range(least..=30) * random.pick(&[1, 10, 100, 1000, 10_000, 100_000]);
        let (low, width, steps) = (number(-30), number(0), [number(1), number(1)]);
        let [step, avoided] = [random.pick(&[1, steps[0]]), steps[1]];
        let high = low + width;
        let (lower, upper) =
            (random.pick(&["minimum", "exclusiveMinimum", "x"]), random.pick(&["maximum", "exclusiveMaximum", "y"]));
        let [low_text, high_text, step_text, avoided_text] = [low, high, step, avoided].map(spell);
        let schema = format!(
            r#"{{"{lower}": {low_text}, "{upper}": {high_text}, "multipleOf": {step_text}, "not": {{"type": "number", "multipleOf": {avoided_text}}}}}"#
        );
        let is_valid = |value: i64| {
            (lower == "x" || value > low || value == low && lower == "minimum")
                && (upper == "y" || value < high || value == high && upper == "maximum")
                && value % step == 0
                && value % avoided != 0
        };
        for options in [faithful(), Options::default()] {
            let machine = Machine::new(&convert(&schema, &options).unwrap());
            for anchor in [low, high, 0, low / step * step, high / step * step, low / 10, high * 10] {
                for value in [0, 1, -1, step, -step, 1000, -1000].map(|offset| anchor + offset) {
                    assert_eq!(matches(&machine, &spell(value)), is_valid(value), "{} under {schema}", spell(value));
                }
            }
        }
    }
}
