//! The formats that have free text in them.

use gbnf_frontend::regular::{Automaton, Delimiters, Found, Reach};
use gbnf_frontend::{Builder, Count, ExprId, GraphNode};
use hashbrown::{HashMap, HashSet};
use schema_frontend::{Json, Notation};

use super::error::Result;
use super::fields::{Fields, malformed, text_of};
use super::formats::Tag;
use super::{End, Lowered, Lowerer, TagErrorKind};

const MAX_COPIED_STATES: usize = 20_000;

/// A stretch of `any_text`.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Stretch {
    excluded: Vec<String>,
    max_chars: Option<u32>,
    max_tokens: Option<u32>,
}

impl Lowerer<'_> {
    pub(super) fn any_text(&mut self, format: &Fields, end: &End) -> Result<Lowered> {
        let (own, max_chars, max_tokens) =
            (format.texts("excludes")?, format.count("max_chars")?, format.count("max_tokens")?);
        let is_endless = own.is_empty() && max_chars.is_none() && max_tokens.is_none();
        let stretch = Stretch { excluded: self.excluded(format, own, end)?, max_chars, max_tokens };
        if let Some(&expr) = self.texts.get(&stretch) {
            return Ok(Lowered { expr, is_endless });
        }
        let delimiters = self.delimiters(format, &[], &stretch.excluded)?;
        // A character takes at most four tokens.
        let expr = match max_tokens
            .map(u64::from)
            .filter(|&tokens| max_chars.is_none_or(|chars| tokens / 4 < chars.into()))
        {
            Some(tokens) => self.limited(delimiters.text(), max_chars, tokens).map_err(|kind| kind.at(&format.json))?,
            None => delimiters.lower_text(&mut self.builder, Count { min: 0, max: max_chars.map(u64::from) }),
        };
        self.texts.insert(stretch, expr);
        Ok(Lowered { expr, is_endless })
    }

    /// The members of `text` that reach into at most `max_tokens` tokens. The one counter is taken, so each number of
    /// characters up to `max_chars` gets a copy of the states.
    fn limited(&mut self, text: &Automaton, max_chars: Option<u32>, max_tokens: u64) -> Result<ExprId, TagErrorKind> {
        let states: Vec<_> = text
            .nodes(|set| self.builder.class(set))
            .map(|(accepting, edges)| GraphNode { accepting, edges })
            .collect();
        let Some(max_chars) = max_chars else { return Ok(self.builder.limited(states, max_tokens)) };
        if states.len().saturating_mul(max_chars as usize) > MAX_COPIED_STATES {
            return Err(TagErrorKind::Limit {
                limit: MAX_COPIED_STATES,
                unit: "states for `max_chars` beside `max_tokens`",
            });
        }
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
        self.budget.spend(16 * nodes.len())?;
        Ok(self.builder.limited(nodes, max_tokens))
    }

    /// The exclusions of a format, with those that it inherits.
    fn excluded(&mut self, format: &Fields, mut own: Vec<String>, end: &End) -> Result<Vec<String>> {
        let copied = end.texts.iter().map(|text| 8 + text.len()).sum();
        self.budget.spend(copied).map_err(|limit| TagErrorKind::from(limit).at(&format.json))?;
        own.extend_from_slice(&end.texts);
        Ok(own)
    }

    fn delimiters(&mut self, format: &Fields, triggers: &[String], excluded: &[String]) -> Result<Delimiters> {
        Delimiters::new(triggers, excluded, &mut self.budget)
            .map_err(|limit| TagErrorKind::from(limit).at(&format.json))
    }

    pub(super) fn triggered_tags(&mut self, format: &Fields, end: &End) -> Result<Lowered> {
        let tags = self.tags(format)?;
        self.triggered(format, &tags, end)
    }

    /// The older form of the whole document, with `structures` and `triggers`.
    pub(super) fn legacy(&mut self, document: &Fields) -> Result<ExprId> {
        let mut tags = Vec::new();
        for structure in document.items("structures")? {
            let structure = Fields::of(&structure, "a structure, which is an object")?;
            let (begin, end) = (structure.required("begin")?, structure.required("end")?);
            let parts = [
                self.builder.spelled(text_of(&begin)?),
                self.schema(&structure.required("schema")?, Notation::default(), false)?,
                self.builder.spelled(text_of(&end)?),
            ];
            tags.push(Tag { begin, begin_token: None, expr: self.builder.sequence(parts) });
        }
        Ok(self.triggered(document, &tags, &End::default())?.expr)
    }

    fn triggered(&mut self, format: &Fields, tags: &[Tag], end: &End) -> Result<Lowered> {
        let listed = format.items("triggers")?;
        let triggers: Vec<_> = listed.iter().map(trigger_of).collect::<Result<_>>()?;
        let mut groups: HashMap<&str, Vec<ExprId>> = triggers.iter().map(|text| (&text[..], Vec::new())).collect();
        let mut lengths: Vec<_> = triggers.iter().map(String::len).collect();
        lengths.sort_unstable();
        lengths.dedup();
        for tag in tags {
            let begin =
                tag.begin.as_str().ok_or_else(|| malformed(&tag.begin, "a string that begins with a trigger"))?;
            let prefixes =
                lengths.iter().take_while(|&&length| length <= begin.len()).filter_map(|&it| begin.get(..it));
            match Vec::from_iter(prefixes.filter(|prefix| groups.contains_key(prefix)))[..] {
                [trigger] => groups.get_mut(trigger).expect("it was just found").push(tag.expr),
                ref others => return Err(TagErrorKind::Triggers(others.len()).at(&tag.begin)),
            }
        }
        if let Some(unused) = triggers.iter().position(|trigger| groups[&trigger[..]].is_empty()) {
            return Err(TagErrorKind::UnusedTrigger.at(&listed[unused]));
        }

        let own = format.texts("excludes")?;
        let (stops, needs_one) = (format.flag("stop_after_first", false)?, format.flag("at_least_one", false)?);
        let is_endless = own.is_empty() && !(stops && needs_one);
        let excluded = self.excluded(format, own, end)?;
        let delimiters = self.delimiters(format, &triggers, &excluded)?;
        self.warn_of_hidden(&delimiters, &listed, &triggers);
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

    pub(super) fn dispatch(&mut self, format: &Fields, end: &End) -> Result<Lowered> {
        let (mut listed, mut triggers, mut contents) = (Vec::new(), Vec::new(), Vec::new());
        for [trigger, content] in format.pairs("rules")? {
            triggers.push(trigger_of(&trigger)?);
            contents.push(self.format(&content, end)?.expr);
            listed.push(trigger);
        }
        let excluded = format.texts("excludes")?;
        let delimiters = self.delimiters(format, &triggers, &excluded)?;
        self.warn_of_hidden(&delimiters, &listed, &triggers);
        let reach = if format.flag("loop", true)? { Reach::Repeatedly } else { Reach::AtMostOnce };
        let expr = delimiters.lower_through(&mut self.builder, reach, |builder, found| {
            let own = found.indices.iter().filter(|&&index| triggers[index] == found.text);
            builder.choice(own.map(|&index| contents[index]))
        });
        Ok(Lowered { expr, is_endless: excluded.is_empty() })
    }

    fn warn_of_hidden(&mut self, delimiters: &Delimiters, listed: &[Json], triggers: &[String]) {
        let found: HashSet<_> = delimiters.found().iter().map(|found| &found.text).collect();
        for (json, _) in listed.iter().zip(triggers).filter(|(_, trigger)| !found.contains(trigger)) {
            let reason = "an excluded string or another trigger ends inside it";
            self.builder.warn(format!("#{}: this trigger never fires, since {reason}", json.pointer()));
        }
    }
}

fn trigger_of(json: &Json) -> Result<String> {
    let text = json.as_str().filter(|text| !text.is_empty());
    text.map(String::from).ok_or_else(|| malformed(json, "a string that is not empty"))
}
