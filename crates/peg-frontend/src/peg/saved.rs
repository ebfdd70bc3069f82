//! The saved form: llama.cpp's JSON, with a version, the schemas, and two more types for tokens.
//!
//! Every version that was ever released must stay readable. A document without a version is llama.cpp's own.

use std::collections::BTreeMap;

use gbnf_frontend::limits::{check_source, metered, spend};
use gbnf_frontend::{CharSet, Count, Place, RangeSet};
use schema_frontend::Json;
use serde_json::json;

use super::op::{Op, OpId, Schema, Stops, Wrapper};
use super::parser::Draft;
use super::{Parser, PegError, PegErrorKind};
use crate::document::{Read, Typed};

const VERSION: u64 = 1;
/// What it costs to enter one name in the table of rules.
const STEPS_PER_RULE: usize = 60;

impl Parser {
    /// Reads what [`to_json`](Self::to_json) wrote in this or an earlier release, or what llama.cpp saved.
    pub fn from_json(text: &str) -> Result<Self, PegError> {
        check_source(text.len())?;
        metered(|| Self::read(text))?
    }

    /// Like [`from_json`](Self::from_json), on the account that is open.
    pub(super) fn read(text: &str) -> Result<Self, PegError> {
        let document = Json::parse(text)?;
        if let Some(version) = document.optional("version") {
            let number = version.integer("a version number")?;
            if number > VERSION {
                return Err(PegErrorKind::TooNew(number).at(Place::Pointer(version.pointer())));
            }
        }
        let saved = document.required("parsers")?.list(Ok)?;
        let reader = Reader { op_count: saved.len() };
        let ops = saved.iter().map(|op| reader.op(op)).collect::<Read<Vec<_>>>()?;
        let mut rules = BTreeMap::new();
        for index in document.required("rules")?.object("an object")?.children() {
            spend(STEPS_PER_RULE)?;
            let id = reader.id(&index)?;
            ops[id.index()].rule_name().ok_or_else(|| index.unfit("the index of a rule"))?;
            rules.insert(index.key().into(), id);
        }
        Self::loaded(Draft { ops, rules }, reader.id(&document.required("root")?)?)
    }

    /// The saved form, which has one combinator on each line.
    pub fn to_json(&self) -> String {
        let ops: Vec<_> = self.0.ops.iter().map(write_op).collect();
        let rules: BTreeMap<_, _> = self.0.rules.iter().map(|(name, id)| (name, id.index())).collect();
        let (ops, rules, root) = (ops.join(",\n"), json!(rules), self.0.root.index());
        format!("{{\"version\":{VERSION},\"parsers\":[\n{ops}\n],\"rules\":{rules},\"root\":{root}}}")
    }
}

struct Reader {
    op_count: usize,
}

impl Reader {
    fn id(&self, index: &Json) -> Read<OpId> {
        match index.integer("") {
            Ok(index) if index < self.op_count => Ok(OpId::new(index)),
            _ => Err(index.unfit(&format!("the index of one of the {} parsers", self.op_count))),
        }
    }

    fn op(&self, saved: &Json) -> Read<Op> {
        let text = |key| saved.required(key)?.text().map(String::from);
        let flag = |key| saved.required(key)?.flag();
        let child = || self.id(&saved.required("child")?);
        let children = || saved.required("children")?.list(|index| self.id(&index));
        let words = |list: &Json| list.list(|word| word.text().map(String::from));
        let wrap = |wrapper| child().map(|child| Op::Wrap(child, wrapper));
        Ok(match text("type")?.as_str() {
            "epsilon" => Op::Literal("".into()),
            "start" => Op::Start,
            "end" => Op::End,
            "any" => Op::Chars(CharSet::any(), Count::between(1, 1)),
            "space" => Op::Space,
            "literal" => Op::Literal(text("literal")?.into()),
            "token" => match text("token")? {
                spelling if spelling.is_empty() => return Err(saved.required("token")?.unfit("a token's spelling")),
                spelling => Op::Token(spelling.into()),
            },
            "token_ids" => {
                let ids = ranges(saved)?.into_iter().map(|(first, last)| first..last.saturating_add(1));
                Op::TokenIds { ids: ids.collect(), negated: flag("negated")? }
            }
            "chars" => {
                let set = CharSet::from_code_points(ranges(saved)?.into_iter().map(|(first, last)| first..=last));
                Op::Chars(if flag("negated")? { set.complement() } else { set }, count(saved)?)
            }
            "string" => match text("delimiter")?.bytes().next() {
                Some(quote @ ..0x80) => Op::StringContent(quote),
                _ => return Err(saved.required("delimiter")?.unfit("an ASCII quote")),
            },
            "until" => Op::Until(Stops::new(words(&saved.required("delimiters")?)?)),
            "sequence" => Op::Sequence(children()?),
            "choice" => Op::Choice(children()?),
            "repetition" => Op::Repeat(child()?, count(saved)?),
            "ref" => Op::Ref(text("name")?.into()),
            "and" => wrap(Wrapper::Peek)?,
            "not" => wrap(Wrapper::Negate)?,
            "atomic" => wrap(Wrapper::Atomic)?,
            "tag" => wrap(Wrapper::Tag(text("tag")?.into()))?,
            "gbnf" => wrap(Wrapper::Gbnf(text("grammar")?.into()))?,
            "rule" => {
                let starts = saved.optional("starts").map_or(Ok(Vec::new()), |starts| words(&starts))?;
                wrap(Wrapper::Rule { name: text("name")?.into(), is_trigger: flag("trigger")?, starts })?
            }
            "schema" => {
                let schema = saved.optional("schema").map(|schema| Schema::text_of(&schema)).transpose()?;
                wrap(Wrapper::Schema(Box::new(Schema { name: text("name")?, text: schema, is_raw: flag("raw")? })))?
            }
            "ac" => {
                let list = saved.required("delimiters")?;
                let delimiters = words(&list)?;
                if delimiters.iter().all(String::is_empty) {
                    return Err(list.unfit("at least one delimiter"));
                }
                wrap(Wrapper::Ac(delimiters))?
            }
            _ => return Err(saved.required("type")?.unfit("a known type of parser")),
        })
    }
}

fn count(saved: &Json) -> Read<Count> {
    let (min, max) = (saved.required("min_count")?.integer("a count")?, saved.required("max_count")?);
    Ok(Count { min, max: if max.source() == "-1" { None } else { Some(max.integer("a count, or -1")?) } })
}

fn ranges(saved: &Json) -> Read<Vec<(u32, u32)>> {
    saved.required("ranges")?.list(|range| {
        Ok((range.required("start")?.integer("a number from 0")?, range.required("end")?.integer("a number from 0")?))
    })
}

fn write_op(op: &Op) -> String {
    let ranges = |set: &RangeSet<u32>| {
        Vec::from_iter(set.ranges().iter().map(|range| json!({"start": range.start, "end": range.end - 1})))
    };
    let max = |count: &Count| count.max.map_or(json!(-1), |max| json!(max));
    let children = || Vec::from_iter(op.children().iter().map(|child| child.index()));
    let saved = match op {
        Op::Start => json!({"type": "start"}),
        Op::End => json!({"type": "end"}),
        Op::Space => json!({"type": "space"}),
        Op::Literal(text) if text.is_empty() => json!({"type": "epsilon"}),
        Op::Literal(text) => json!({"type": "literal", "literal": text}),
        Op::Token(text) => json!({"type": "token", "token": text}),
        Op::TokenIds { ids, negated } => json!({"type": "token_ids", "ranges": ranges(ids), "negated": negated}),
        Op::Chars(set, count) if *set == CharSet::any() && *count == Count::between(1, 1) => json!({"type": "any"}),
        Op::Chars(set, count) => json!({
            "type": "chars", "pattern": set.to_string(), "ranges": ranges(set.code_points()), "negated": false,
            "min_count": count.min, "max_count": max(count),
        }),
        Op::StringContent(quote) => json!({"type": "string", "delimiter": char::from(*quote)}),
        Op::Until(stops) => json!({"type": "until", "delimiters": stops.words}),
        Op::Sequence(_) => json!({"type": "sequence", "children": children()}),
        Op::Choice(_) => json!({"type": "choice", "children": children()}),
        Op::Repeat(child, count) => {
            json!({"type": "repetition", "child": child.index(), "min_count": count.min, "max_count": max(count)})
        }
        Op::Ref(name) => json!({"type": "ref", "name": name}),
        Op::Wrap(child, wrapper) => return write_wrapper(child.index(), wrapper),
    };
    saved.to_string()
}

fn write_wrapper(child: usize, wrapper: &Wrapper) -> String {
    let saved = match wrapper {
        Wrapper::Peek => json!({"type": "and", "child": child}),
        Wrapper::Negate => json!({"type": "not", "child": child}),
        Wrapper::Atomic => json!({"type": "atomic", "child": child}),
        Wrapper::Tag(tag) => json!({"type": "tag", "child": child, "tag": tag}),
        Wrapper::Gbnf(text) => json!({"type": "gbnf", "child": child, "grammar": text}),
        Wrapper::Ac(delimiters) => json!({"type": "ac", "child": child, "delimiters": delimiters}),
        Wrapper::Rule { name, is_trigger, starts } => {
            let mut rule = json!({"type": "rule", "name": name, "child": child, "trigger": is_trigger});
            if !starts.is_empty() {
                rule["starts"] = json!(starts);
            }
            rule
        }
        // The schema's own text is written, since a `serde_json::Value` would round its numbers.
        Wrapper::Schema(schema) => {
            let (name, raw, text) = (json!(schema.name), schema.is_raw, schema.text.as_deref().unwrap_or("null"));
            return format!(r#"{{"type":"schema","child":{child},"name":{name},"raw":{raw},"schema":{text}}}"#);
        }
    };
    saved.to_string()
}
