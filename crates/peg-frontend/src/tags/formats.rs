//! The table of formats, and those that are made of schemas, grammars or other formats.

use std::convert::Infallible;

use gbnf_frontend::limits::recurse;
use gbnf_frontend::regular::{Budget, Regex, RegexErrorKind, Verbatim};
use gbnf_frontend::{Builder, Count, ExprId, Grammar, Graph, GraphNode, Place};
use schema_frontend::{Json, KeyOrder, Notation, Options, Style, Value};

use super::error::Result;
use super::fields::{Fields, count_of, look_up};
use super::tokens::Token;
use super::{End, Lowered, Lowerer, TagErrorKind, charge};
use crate::document::{Read, Typed};

/// What it costs to read one format, beside its parts.
const STEPS_PER_FORMAT: usize = 50;

type Lower = fn(&mut Lowerer, &Json, &End) -> Result<Lowered>;

const FORMATS: [(&str, Lower); 21] = [
    ("const_string", |it, format, _| Ok(it.builder.spelled(format.required("value")?.text()?).into())),
    ("json_schema", |it, format, _| it.json_schema(format, Style::Json)),
    ("qwen_xml_parameter", |it, format, _| it.json_schema(format, Style::QwenXml)),
    ("regex", |it, format, _| it.regex(&format.required("pattern")?)),
    ("grammar", |it, format, _| it.grammar(format)),
    ("any_text", |it, format, end| it.any_text(format, end)),
    ("sequence", |it, format, end| it.elements(format, end, |builder, parts| builder.sequence(parts))),
    ("or", |it, format, end| it.elements(format, end, |builder, parts| builder.choice(parts))),
    ("optional", |it, format, end| it.repeat(format, end, Count::OPTIONAL)),
    ("star", |it, format, end| it.repeat(format, end, Count::ANY)),
    ("plus", |it, format, end| it.repeat(format, end, Count::at_least(1))),
    ("repeat", |it, format, end| it.repeat(format, end, bounds(format)?)),
    ("tag", |it, format, _| Ok(it.tag(format)?.expr.into())),
    ("triggered_tags", |it, format, end| it.triggered_tags(format, end)),
    ("tags_with_separator", |it, format, _| it.tags_with_separator(format)),
    ("dispatch", |it, format, end| it.dispatch(format, end)),
    ("token", |it, format, _| Ok(it.token(&format.required("token")?)?.1.into())),
    ("exclude_token", |it, format, end| Ok(it.other_token(format, end.token.clone())?.expr.into())),
    ("any_tokens", |it, format, end| it.any_tokens(format, end)),
    ("token_triggered_tags", |it, format, end| it.token_triggered_tags(format, end)),
    ("token_dispatch", |it, format, end| it.token_dispatch(format, end)),
];

const STYLES: [(&str, Style); 10] = [
    ("json", Style::Json),
    ("qwen_xml", Style::QwenXml),
    ("minimax_xml", Style::MinimaxXml),
    ("glm_xml", Style::GlmXml),
    ("deepseek_xml", Style::DeepseekXml),
    ("deepseek_v4_1_xml", Style::DeepseekV41Xml),
    ("kimi_k3_xml", Style::KimiK3Xml),
    ("cohere_xml", Style::CohereXml),
    ("minimax_m3_xml", Style::MinimaxM3Xml),
    ("gemma", Style::Gemma),
];

/// A `tag` format.
pub(super) struct Tag {
    /// Its field `begin`, and the token that this names if it is not a string.
    pub begin: Json,
    pub begin_token: Option<Token>,
    /// All of it, from its begin to its end.
    pub expr: ExprId,
}

impl Lowerer<'_> {
    /// The format `json`, inside a tag with this `end`.
    pub(super) fn format(&mut self, json: &Json, end: &End) -> Result<Lowered> {
        let format = json.object("a format, which is an object")?;
        let lower = look_up(&format.required("type")?, "type of format", &FORMATS)?;
        charge(STEPS_PER_FORMAT, format)?;
        recurse(|| lower(self, format, end))
    }

    fn json_schema(&mut self, format: &Json, usual_style: Style) -> Result<Lowered> {
        let notation = Notation {
            style: format.optional("style").map_or(Ok(usual_style), |style| look_up(&style, "style", &STYLES))?,
            max_whitespace: format.count("max_whitespace_cnt")?,
            excludes: format.texts("excludes")?,
        };
        let any_order = format.flag_or("any_order", false)?;
        Ok(self.schema(&format.required("json_schema")?, notation, any_order)?.into())
    }

    pub(super) fn schema(&mut self, schema: &Json, notation: Notation, any_order: bool) -> Result<ExprId> {
        if !matches!(schema.value(), Value::Object | Value::Bool(_)) {
            return Err(schema.unfit("a schema, which is an object or a boolean").into());
        }
        let key = (schema.source().to_owned(), notation, any_order);
        if let Some(&known) = self.schemas.get(&key) {
            return Ok(known);
        }
        let unordered = any_order.then(|| Options { key_order: KeyOrder::Any, ..self.options.clone() });
        let options = unordered.as_ref().unwrap_or(self.options);
        let expr = self.converter.convert(&mut self.builder, schema, options, &key.1, &mut |_| None)?;
        Ok(*self.schemas.entry(key).or_insert(expr))
    }

    fn regex(&mut self, pattern: &Json) -> Result<Lowered> {
        let text = pattern.text()?;
        let blame = |error| TagErrorKind::Regex(error).at(pattern);
        // In a tag, `.` matches line ends too. An error has its column in the pattern as it was written.
        let regex = Regex::whole(&format!("(?s){text}")).or_else(|error| Regex::whole(text).and(Err(error)));
        let regex = regex.map_err(blame)?;
        let expr = if regex.is_plain() {
            regex.lower(&mut self.builder, &mut Verbatim)
        } else {
            let automaton = regex.automaton(&mut Budget::default()).map_err(|limit| blame(limit.into()))?;
            automaton.lower(&mut self.builder, &mut Verbatim, Count::ANY)
        };
        if expr == ExprId::NOTHING { Err(blame(RegexErrorKind::MatchesNothing.into())) } else { Ok(expr.into()) }
    }

    fn grammar(&mut self, format: &Json) -> Result<Lowered> {
        type Parse = fn(&str, &Options) -> Result<Grammar, TagErrorKind>;
        const SYNTAXES: [(&str, Parse); 2] = [
            ("ebnf", |text, _| gbnf_frontend::parse(text, "root").map_err(TagErrorKind::Gbnf)),
            ("lark", |text, options| lark_frontend::parse_with(text, "start", options).map_err(TagErrorKind::Lark)),
        ];
        let parse = format.optional("syntax").map_or(Ok(SYNTAXES[0].1), |name| look_up(&name, "syntax", &SYNTAXES))?;
        let source = format.required("grammar")?;
        let mut grammar = parse(source.text()?, self.options).map_err(|kind| kind.at(&source))?;
        grammar.relocate(&source.pointer());
        let Ok(root) = self.builder.import::<Infallible>(&grammar, |_, _, copy| Ok(copy));
        Ok(root.into())
    }

    fn elements(
        &mut self,
        format: &Json,
        end: &End,
        combine: fn(&mut Builder, Vec<ExprId>) -> ExprId,
    ) -> Result<Lowered> {
        let (mut parts, mut is_endless) = (Vec::new(), false);
        for element in format.items("elements")? {
            let part = self.format(&element, end)?;
            parts.push(part.expr);
            is_endless |= part.is_endless;
        }
        Ok(Lowered { expr: combine(&mut self.builder, parts), is_endless })
    }

    fn repeat(&mut self, format: &Json, end: &End, count: Count) -> Result<Lowered> {
        let item = self.format(&format.required("content")?, end)?;
        Ok(Lowered { expr: self.builder.repeat(item.expr, count), is_endless: item.is_endless || count.max.is_none() })
    }

    pub(super) fn tag(&mut self, json: &Json) -> Result<Tag> {
        let tag = json.object("a tag, which is an object")?;
        if let Some(kind) = tag.optional("type").filter(|kind| kind.value() != Value::String("tag")) {
            return Err(kind.unfit(r#""tag""#).into());
        }
        let begin = tag.required("begin")?;
        let (begin_token, opening) = match begin.value() {
            Value::String(text) => (None, self.builder.spelled(text)),
            _ => self.marker_token(&begin, "a string or a `token` format").map(|(token, expr)| (Some(token), expr))?,
        };
        let (end, closing) = self.end(tag)?;
        let inside = tag.required("content")?;
        let content = self.format(&inside, &end)?;
        if content.is_endless && closing == ExprId::EMPTY {
            return Err(TagErrorKind::Endless.at(&tag.required("end")?));
        }
        let mut rest = self.builder.sequence([content.expr, closing]);
        if inside.get("type").is_some_and(|kind| kind.as_str() == Some("any_text")) {
            // As a rule that ends with its delimiter, free text has the same masks in every grammar.
            let place = || Place::Pointer(json.pointer());
            rest = *self.text_rules.entry(rest).or_insert_with(|| self.builder.rule("text", place(), rest));
        }
        Ok(Tag { begin, begin_token, expr: self.builder.sequence([opening, rest]) })
    }

    fn end(&mut self, tag: &Json) -> Result<(End, ExprId)> {
        let end = tag.required("end")?;
        let ends = match end.value() {
            Value::String(_) => vec![end],
            Value::Array => tag.items("end")?,
            _ => {
                let (token, expr) = self.marker_token(&end, "a string, an array of strings or a `token` format")?;
                return Ok((End { texts: Vec::new(), token: Some(token) }, expr));
            }
        };
        let texts: Vec<_> = ends.iter().map(|end| end.text().map(String::from)).collect::<Read<_>>()?;
        let closings: Vec<_> = texts.iter().map(|text| self.builder.spelled(text)).collect();
        Ok((End { texts, token: None }, self.builder.choice(closings)))
    }

    pub(super) fn tags(&mut self, format: &Json) -> Result<Vec<Tag>> {
        format.items("tags")?.iter().map(|tag| self.tag(tag)).collect()
    }

    fn tags_with_separator(&mut self, format: &Json) -> Result<Lowered> {
        let tags = self.tags(format)?;
        let tag = self.builder.choice(tags.iter().map(|tag| tag.expr));
        let separator = self.builder.spelled(format.required("separator")?.text()?);
        let stops = format.flag_or("stop_after_first", false)?;
        let some = if stops { tag } else { self.separated(tag, separator) };
        let expr = if format.flag_or("at_least_one", false)? { some } else { self.builder.optional(some) };
        Ok(Lowered { expr, is_endless: !stops })
    }

    /// `item (separator item)*`, with `item` written once so that its masks are computed once.
    pub(super) fn separated(&mut self, item: ExprId, separator: ExprId) -> ExprId {
        let node = |accepting, edge| GraphNode { accepting, edges: vec![edge] };
        let nodes = vec![node(false, (item, 1)), node(true, (separator, 0))];
        self.builder.graph(Graph { nodes, count: Count::ANY })
    }
}

/// The bounds of a `repeat` format.
fn bounds(format: &Json) -> Result<Count> {
    let (min, max) = (count_of(&format.required("min")?)?.into(), format.required("max")?);
    match count_of(&max).map(u64::from) {
        Ok(max) if min <= max => Ok(Count::between(min, max)),
        _ if max.value() == Value::Number("-1") => Ok(Count::at_least(min)),
        _ => Err(max.unfit("an integer from `min` to 4294967295, or -1 for no bound").into()),
    }
}
