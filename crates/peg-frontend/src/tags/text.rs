//! The formats that have free text in them.

use std::collections::BTreeSet;

use gbnf_frontend::regular::{Automaton, Budget, Delimiters, Found, Reach};
use gbnf_frontend::{Builder, Count, ExprId, GraphNode};
use hashbrown::{HashMap, HashSet};
use schema_frontend::{Json, Notation};

use super::error::Result;
use super::fields::Fields;
use super::formats::Tag;
use super::{End, Lowered, Lowerer, TagErrorKind, charge};
use crate::document::{Read, Typed};

/// What it costs to copy one state or edge of a free text, and to build an automaton from the copy.
const STEPS_PER_COPY: usize = 200;

/// A stretch of `any_text`.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Stretch {
    excluded: Vec<String>,
    max_chars: Option<u32>,
    max_tokens: Option<u32>,
}

impl Lowerer<'_> {
    pub(super) fn any_text(&mut self, format: &Json, end: &End) -> Result<Lowered> {
        let (own, max_chars, max_tokens) =
            (format.texts("excludes")?, format.count("max_chars")?, format.count("max_tokens")?);
        let is_endless = own.is_empty() && max_chars.is_none() && max_tokens.is_none();
        let stretch = Stretch { excluded: excluded(format, own, end)?, max_chars, max_tokens };
        if let Some(&expr) = self.texts.get(&stretch) {
            return Ok(Lowered { expr, is_endless });
        }
        let delimiters = delimiters(format, &[], &stretch.excluded)?;
        // A character takes at most four tokens.
        let binds = |tokens: &u32| max_chars.is_none_or(|chars| tokens / 4 < chars);
        let expr = match max_tokens.filter(binds) {
            Some(tokens) => self.limited(format, delimiters.text(), max_chars, tokens.into())?,
            None => delimiters.lower_text(&mut self.builder, Count { min: 0, max: max_chars.map(u64::from) }),
        };
        self.texts.insert(stretch, expr);
        Ok(Lowered { expr, is_endless })
    }

    /// The members of `text` that reach into at most `max_tokens` tokens. The one counter is taken, so each number of
    /// characters up to `max_chars` gets a copy of the states.
    fn limited(&mut self, format: &Json, text: &Automaton, max_chars: Option<u32>, max_tokens: u64) -> Result<ExprId> {
        let states: Vec<_> = text
            .nodes(|set| self.builder.class(set))
            .map(|(accepting, edges)| GraphNode { accepting, edges })
            .collect();
        let Some(max_chars) = max_chars else { return Ok(self.builder.limited(states, max_tokens)) };
        let size: usize = states.iter().map(|state| 1 + state.edges.len()).sum();
        charge((STEPS_PER_COPY * size).saturating_mul(max_chars as usize), format)?;
        let mut nodes = Vec::new();
        for written in 0..=max_chars {
            let next_copy = (written + 1) * states.len() as u32;
            nodes.extend(states.iter().map(|state| {
                let edges = state.edges.iter().filter(|_| written < max_chars);
                GraphNode {
                    accepting: true,
                    edges: edges.map(|&(label, target)| (label, next_copy + target)).collect(),
                }
            }));
        }
        Ok(self.builder.limited(nodes, max_tokens))
    }

    pub(super) fn triggered_tags(&mut self, format: &Json, end: &End) -> Result<Lowered> {
        let tags = self.tags(format)?;
        self.triggered(format, &tags, end)
    }

    /// The older form of the whole document, with `structures` and `triggers`.
    pub(super) fn legacy(&mut self, document: &Json) -> Result<ExprId> {
        let mut tags = Vec::new();
        for structure in document.items("structures")? {
            structure.object("a structure, which is an object")?;
            let (begin, end) = (structure.required("begin")?, structure.required("end")?);
            let parts = [
                self.builder.spelled(begin.text()?),
                self.schema(&structure.required("schema")?, Notation::default(), false)?,
                self.builder.spelled(end.text()?),
            ];
            tags.push(Tag { begin, begin_token: None, expr: self.builder.sequence(parts) });
        }
        Ok(self.triggered(document, &tags, &End::default())?.expr)
    }

    fn triggered(&mut self, format: &Json, tags: &[Tag], end: &End) -> Result<Lowered> {
        let listed = format.items("triggers")?;
        let triggers: Vec<_> = listed.iter().map(trigger_of).collect::<Read<_>>()?;
        let groups = tags_by_trigger(tags, &triggers)?;
        if let Some(unused) = triggers.iter().position(|trigger| groups[&trigger[..]].is_empty()) {
            return Err(TagErrorKind::UnusedTrigger.at(&listed[unused]));
        }

        let own = format.texts("excludes")?;
        let (stops, needs_one) = (format.flag_or("stop_after_first", false)?, format.flag_or("at_least_one", false)?);
        let is_endless = own.is_empty() && !(stops && needs_one);
        let excluded = excluded(format, own, end)?;
        let delimiters = delimiters(format, &triggers, &excluded)?;
        self.warn_of_hidden(&delimiters, &listed, &triggers)?;
        let any_tag = self.builder.choice(tags.iter().map(|tag| tag.expr));
        let reach = if stops { Reach::AtMostOnce } else { Reach::Repeatedly };
        let tags_of = |builder: &mut Builder, found: &Found| builder.choice(groups[&found.text[..]].iter().copied());
        let expr = match (needs_one, stops) {
            (true, true) => any_tag,
            (true, false) => delimiters.lower_after(&mut self.builder, any_tag, tags_of),
            (false, _) => delimiters.lower_from(&mut self.builder, reach, ExprId::NOTHING, tags_of),
        };
        Ok(Lowered { expr, is_endless })
    }

    pub(super) fn dispatch(&mut self, format: &Json, end: &End) -> Result<Lowered> {
        let (mut listed, mut triggers, mut contents) = (Vec::new(), Vec::new(), Vec::new());
        for [trigger, content] in format.pairs("rules")? {
            triggers.push(trigger_of(&trigger)?);
            contents.push(self.format(&content, end)?.expr);
            listed.push(trigger);
        }
        let excluded = format.texts("excludes")?;
        let delimiters = delimiters(format, &triggers, &excluded)?;
        self.warn_of_hidden(&delimiters, &listed, &triggers)?;
        let reach = if format.flag_or("loop", true)? { Reach::Repeatedly } else { Reach::AtMostOnce };
        let expr = delimiters.lower_through(&mut self.builder, reach, |builder, found| {
            let own = found.indices.iter().filter(|&&index| triggers[index] == found.text);
            builder.choice(own.map(|&index| contents[index]))
        });
        Ok(Lowered { expr, is_endless: excluded.is_empty() })
    }

    fn warn_of_hidden(&mut self, delimiters: &Delimiters, listed: &[Json], triggers: &[String]) -> Result<()> {
        let found: HashSet<_> = delimiters.found().iter().map(|found| &found.text).collect();
        for (json, _) in listed.iter().zip(triggers).filter(|(_, trigger)| !found.contains(trigger)) {
            let reason = "an excluded string or another trigger ends inside it";
            let warning = format!("#{}: this trigger never fires, since {reason}", json.pointer());
            charge(warning.len(), json)?;
            self.builder.warn(warning);
        }
        Ok(())
    }
}

/// The exclusions of a format, with those that it inherits.
fn excluded(format: &Json, mut own: Vec<String>, end: &End) -> Result<Vec<String>> {
    charge(end.texts.iter().map(|text| 20 + text.len()).sum(), format)?;
    own.extend_from_slice(&end.texts);
    Ok(own)
}

fn delimiters(format: &Json, triggers: &[String], excluded: &[String]) -> Result<Delimiters> {
    Delimiters::new(triggers, excluded, &mut Budget::default()).map_err(|limit| TagErrorKind::Limit(limit).at(format))
}

/// The tags that begin with each trigger. Each must begin with exactly one.
fn tags_by_trigger<'a>(tags: &[Tag], triggers: &'a [String]) -> Result<HashMap<&'a str, Vec<ExprId>>> {
    let mut groups: HashMap<_, _> = triggers.iter().map(|text| (&text[..], Vec::new())).collect();
    let lengths = BTreeSet::from_iter(triggers.iter().map(String::len));
    for tag in tags {
        let begin = tag.begin.as_str().ok_or_else(|| tag.begin.unfit("a string that begins with a trigger"))?;
        let prefixes = lengths.range(..=begin.len()).filter_map(|&length| begin.get(..length));
        charge(prefixes.clone().map(|prefix| 2 + prefix.len() / 32).sum(), &tag.begin)?;
        match Vec::from_iter(prefixes.filter(|prefix| groups.contains_key(prefix)))[..] {
            [trigger] => groups.get_mut(trigger).expect("it was just found").push(tag.expr),
            ref others => return Err(TagErrorKind::Triggers(others.len()).at(&tag.begin)),
        }
    }
    Ok(groups)
}

fn trigger_of(json: &Json) -> Read<String> {
    let text = json.as_str().filter(|text| !text.is_empty());
    text.map(String::from).ok_or_else(|| json.unfit("a string that is not empty"))
}
