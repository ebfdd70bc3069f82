//! Writes a normal form as JSON syntax.
//!
//! Masks are costly where most of the vocabulary is allowed, so each such place is one rule that all its uses share.
//!
//! Invariant: whitespace follows each token inside a container and precedes none, so two runs never meet.

mod scalars;
mod spelling;

use fxhash::FxHashMap;
use gbnf_frontend::{Builder, CharSet, Count, ExprId, Grammar, Graph, GraphNode, Place, RuleId};

use crate::Whitespace;
use crate::algebra::Kinds;
use crate::normal::{Containers, Entry, Form, Key, Node, Normal, Walk};
use spelling::Escapes;

/// The longest indentation under [`Whitespace::Bounded`].
const MAX_INDENT: u64 = 80;

/// The grammar of the root of `normal`.
pub fn lower(normal: &Normal, whitespace: Whitespace, warnings: Vec<String>) -> Grammar {
    let mut builder = Builder::new();
    warnings.into_iter().for_each(|warning| builder.warn(warning));
    let root = builder.declare("root", Place::Pointer(String::new()));
    let space = space(whitespace, &mut builder);
    let [comma, colon] = [",", ":"].map(|mark| {
        let mark = builder.literal(mark);
        builder.sequence([mark, space])
    });
    let mut lowerer = Lowerer {
        normal,
        builder,
        is_capped: whitespace.caps_numbers(),
        space,
        comma,
        colon,
        escapes: Escapes::default(),
        values: Vec::with_capacity(normal.forms.len()),
        numbers: vec![None; normal.numbers.len()],
        strings: vec![None; normal.strings.len()],
    };
    // Containers refer to each other, so all their rules are declared before any is defined.
    let mut containers = Vec::new();
    for (index, form) in normal.forms.iter().enumerate() {
        let rule = if index == 0 { Some(root) } else { lowerer.declare(form) };
        containers.extend(rule.map(|rule| (rule, form)));
        let value = match rule {
            Some(rule) => lowerer.builder.reference(rule),
            None => lowerer.value(form),
        };
        lowerer.values.push(value);
    }
    for (rule, form) in containers {
        let body = lowerer.value(form);
        lowerer.builder.define(rule, body);
    }
    lowerer.builder.finish(lowerer.values[0])
}

fn space(whitespace: Whitespace, builder: &mut Builder) -> ExprId {
    let mut class = |members: &str| builder.class(members.chars().map(|member| member..=member).collect::<CharSet>());
    let body = match whitespace {
        Whitespace::Compact => return ExprId::EMPTY,
        Whitespace::Any => {
            let any = class(" \t\n\r");
            builder.repeat(any, Count::ANY)
        }
        Whitespace::Bounded => {
            let [blank, carriage_return, line_feed] = [" \t", "\r", "\n"].map(class);
            let new_line =
                [builder.optional(carriage_return), line_feed, builder.repeat(blank, Count::between(0, MAX_INDENT))];
            let new_line = builder.sequence(new_line);
            let parts = [builder.optional(blank), builder.optional(new_line)];
            builder.sequence(parts)
        }
    };
    builder.rule("space", Place::Unknown, body)
}

struct Lowerer<'a> {
    normal: &'a Normal,
    builder: Builder,
    is_capped: bool,
    space: ExprId,
    comma: ExprId,
    colon: ExprId,
    escapes: Escapes,
    /// The expression of each form.
    values: Vec<ExprId>,
    /// The expression of each set of numbers, once it is needed.
    numbers: Vec<Option<ExprId>>,
    /// The expression of each set of strings, once it is needed.
    strings: Vec<Option<ExprId>>,
}

impl Lowerer<'_> {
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
        let mut alternatives = Vec::new();
        for (containers, brackets) in [(&form.objects, ["{", "}"]), (&form.arrays, ["[", "]"])] {
            match containers {
                Containers::SameAs(other) => alternatives.push(self.values[other.index()]),
                Containers::Walks(walks) if walks.is_empty() => {}
                Containers::Walks(walks) => {
                    let contents: Vec<_> = walks.iter().map(|walk| self.contents(walk)).collect();
                    let [open, close] = brackets.map(|bracket| self.builder.literal(bracket));
                    let contents = self.builder.choice(contents);
                    alternatives.push(self.builder.sequence([open, self.space, contents, close]));
                }
            }
        }
        alternatives.extend(form.strings.iter().map(|&index| self.string_set(index, form)));
        alternatives.extend(form.numbers.iter().map(|&index| self.number_set(index, form)));
        let literals = [(Kinds::TRUE, "true"), (Kinds::FALSE, "false"), (Kinds::NULL, "null")];
        let literals = literals.into_iter().filter(|(kind, _)| form.literals.overlaps(*kind));
        alternatives.extend(literals.map(|(_, text)| self.builder.literal(text)));
        self.builder.choice(alternatives)
    }

    /// An item or a member with the whitespace after it, unless it has no values.
    fn entry(&mut self, entry: &Entry) -> Option<ExprId> {
        let value = self.values[entry.value.index()];
        let key = match &entry.key {
            _ if !entry.has_values(&self.normal.forms) => return None,
            None => return Some(self.builder.sequence([value, self.space])),
            Some(Key::Named(name)) => spelling::quoted(&mut self.builder, name),
            Some(Key::AnyOf(keys)) => self.values[keys.index()],
        };
        Some(self.builder.sequence([key, self.space, self.colon, value, self.space]))
    }

    /// The entries between two brackets, with their commas.
    fn contents(&mut self, walk: &Walk<Entry>) -> ExprId {
        let nodes = walk.nodes.iter().map(|node| {
            let steps = node.steps.iter().filter_map(|(entry, target)| Some((self.entry(entry)?, *target)));
            Node { accepting: node.accepting, skip: node.skip, steps: steps.collect() }
        });
        let walk = Walk { nodes: nodes.collect(), count: walk.count };
        let mut can_end = vec![false; walk.nodes.len()];
        for (index, node) in walk.nodes.iter().enumerate().rev() {
            can_end[index] = node.accepting || node.skip.is_some_and(|later| can_end[later as usize]);
        }
        if walk.count.max.is_some() || walk.count.min > 1 {
            return self.counted(&walk, &can_end);
        }
        let entries = self.uncounted(&walk, &can_end);
        if can_end[0] && walk.count.min == 0 { self.builder.optional(entries) } else { entries }
    }

    /// One or more entries. Each node becomes two, before an entry and after one, so every entry appears only once.
    fn uncounted(&mut self, walk: &Walk<ExprId>, can_end: &[bool]) -> ExprId {
        let (before, after) = (|node: u32| 2 * node, |node: u32| 2 * node + 1);
        let mut has_more = vec![false; walk.nodes.len()];
        let mut nodes = vec![GraphNode::default(); 2 * walk.nodes.len()];
        for (index, node) in walk.nodes.iter().enumerate().rev() {
            let skip = node.skip.filter(|&later| has_more[later as usize]).map(|later| (ExprId::EMPTY, before(later)));
            let edges: Vec<_> = node.steps.iter().map(|&(entry, target)| (entry, after(target))).chain(skip).collect();
            has_more[index] = !edges.is_empty();
            let onward = has_more[index].then_some((self.comma, before(index as u32)));
            nodes[2 * index].edges = edges;
            nodes[2 * index + 1] = GraphNode { accepting: can_end[index], edges: onward.into_iter().collect() };
        }
        if has_more[0] { self.builder.graph(Graph { nodes, count: Count::ANY }) } else { ExprId::NOTHING }
    }

    /// A graph with one edge for each entry. The commas are in the labels, so the first entry leaves a node of its own.
    fn counted(&mut self, walk: &Walk<ExprId>, can_end: &[bool]) -> ExprId {
        let steps_from = |node| walk.skips_from(node).flat_map(|node| &node.steps).map(|&(entry, to)| (entry, to + 1));
        let mut nodes = vec![GraphNode { accepting: can_end[0], edges: steps_from(0).collect() }];
        let mut with_comma = FxHashMap::default();
        for (index, &accepting) in can_end.iter().enumerate() {
            let edges = steps_from(index as u32).map(|(entry, target)| {
                (*with_comma.entry(entry).or_insert_with(|| self.builder.sequence([self.comma, entry])), target)
            });
            nodes.push(GraphNode { accepting, edges: edges.collect() });
        }
        self.builder.graph(Graph { nodes, count: walk.count })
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
