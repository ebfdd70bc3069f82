//! Lowers the rules that the root reaches, and applies templates as it meets them.

use std::collections::HashMap;
use std::rc::Rc;

use gbnf_frontend::limits::{recurse, spend};
use gbnf_frontend::regular::preferred::Alphabet;
use gbnf_frontend::regular::{Automaton, Budget};
use gbnf_frontend::{CharSet, ExprId, Grammar, Place, RuleId};
use indexmap::IndexMap;
use schema_frontend::{Converter, Json, Notation, Options};

use crate::definitions::Definitions;
use crate::error::{LarkErrorKind, Result};
use crate::lexemes::{Lexemes, Next};
use crate::syntax::{Definition, Name, Node};
use crate::terminals::{Terminal, Terminals};

/// What it costs to lower one node, beside its text.
const STEPS_PER_NODE: usize = 20;
/// What it costs to keep one rule or application of a template, beside its names.
const STEPS_PER_INSTANCE: usize = 200;

/// The grammar that starts at the rule named `root`.
pub(crate) fn lower<'a>(definitions: &'a Definitions<'a>, root: &'a str, options: &'a Options) -> Result<Grammar> {
    let root = definitions.root(root)?;
    let mut terminals = Terminals::new(definitions);
    let mut ignored = Vec::new();
    for (node, place) in &definitions.ignored {
        let mut matches = || -> Result<Automaton> {
            Ok(terminals.build(node)?.pattern()?.matches(&Alphabet::default(), &mut Budget::default())?)
        };
        ignored.push(matches().map_err(|error| error.or_at(place))?);
    }
    let first_ignored = definitions.ignored.first().map_or(&Place::Unknown, |(_, place)| place);
    let lexemes = Lexemes::new(ignored).map_err(|error| error.or_at(first_ignored))?;
    let mut lowering = Lowering {
        definitions,
        options,
        terminals,
        lexemes,
        schemas: Converter::default(),
        instances: IndexMap::new(),
        lowered: HashMap::new(),
    };
    let root = lowering.node(&root, &HashMap::new())?;
    let mut done = 0;
    while let Some(((index, arguments), &rule)) = lowering.instances.get_index(done) {
        let definition = &definitions.all[*index];
        let scope = definition.parameters.iter().copied().zip(arguments.iter().copied()).collect();
        let body = lowering.body(definition, &scope).map_err(|error| error.or_at(&definition.name.place))?;
        lowering.lexemes.builder.define(rule, body);
        done += 1;
    }
    let Lowering { mut lexemes, terminals, .. } = lowering;
    definitions.warnings.iter().cloned().chain(terminals.warnings).for_each(|warning| lexemes.builder.warn(warning));
    lexemes.finish(root)
}

struct Lowering<'a> {
    definitions: &'a Definitions<'a>,
    options: &'a Options,
    terminals: Terminals<'a>,
    lexemes: Lexemes,
    schemas: Converter,
    /// The rule for each definition and list of arguments. Those at the end have no body yet.
    instances: IndexMap<(usize, Vec<Argument>), RuleId>,
    /// Each terminal, with the ignored text before it.
    lowered: HashMap<Lexeme<'a>, ExprId>,
}

#[derive(PartialEq, Eq, Hash)]
enum Lexeme<'a> {
    Named(usize),
    Literal(Rc<Terminal>),
    Json(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Argument {
    Expr(ExprId),
    /// The definition of a template.
    Template(usize),
}

/// The argument for each parameter.
type Scope<'a> = HashMap<&'a str, Argument>;

impl<'a> Lowering<'a> {
    fn body(&mut self, definition: &'a Definition<'a>, scope: &Scope) -> Result<ExprId> {
        spend(STEPS_PER_INSTANCE + definition.parameters.iter().map(|name| name.len()).sum::<usize>())?;
        let body = definition.body.as_ref().expect("a name that is only declared gets no instance");
        if !definition.is_lazy {
            return self.node(body, scope);
        }
        let terminal = self.terminals.build(body)?;
        let (expr, first) = self.lexemes.shortest(&terminal)?;
        self.lexemes.after_gap(&first, expr)
    }

    fn node(&mut self, node: &Node<'a>, scope: &Scope) -> Result<ExprId> {
        spend(STEPS_PER_NODE + node.size())?;
        recurse(|| self.expression(node, scope))
    }

    fn expression(&mut self, node: &Node<'a>, scope: &Scope) -> Result<ExprId> {
        let mut all =
            |parts: &[Node<'a>]| -> Result<Vec<_>> { parts.iter().map(|part| self.node(part, scope)).collect() };
        match node {
            Node::Choice(parts) => all(parts).map(|parts| self.lexemes.builder.choice(parts)),
            Node::Sequence(parts) => all(parts).map(|parts| self.lexemes.builder.sequence(parts)),
            Node::Repeat { item, count, .. } => {
                self.node(item, scope).map(|item| self.lexemes.builder.repeat(item, *count))
            }
            Node::Use(name, arguments) => self.apply(name, arguments, scope),
            Node::Literal(literal) => {
                let terminal = Rc::new(Terminal::of(literal));
                let lower = |this: &mut Self| this.lexemes.terminal(&terminal);
                self.lexeme(Lexeme::Literal(Rc::clone(&terminal)), &literal.place, lower)
            }
            Node::Token(terminal, place) => {
                let token = self.lexemes.builder.token(terminal.clone(), place.clone());
                self.lexemes.after_gap(&Next::End, token)
            }
            Node::Json(schema, place) => self.lexeme(Lexeme::Json(schema), place, |this| this.json(schema)),
        }
    }

    /// What `lower` gives for `lexeme`, after any ignored text.
    fn lexeme(
        &mut self,
        lexeme: Lexeme<'a>,
        place: &Place,
        lower: impl FnOnce(&mut Self) -> Result<(ExprId, Next)>,
    ) -> Result<ExprId> {
        if let Some(&known) = self.lowered.get(&lexeme) {
            return Ok(known);
        }
        let (expr, first) = lower(self).map_err(|error| error.or_at(place))?;
        let expr = self.lexemes.after_gap(&first, expr)?;
        self.lowered.insert(lexeme, expr);
        Ok(expr)
    }

    fn json(&mut self, schema: &str) -> Result<(ExprId, Next)> {
        let (builder, notation) = (&mut self.lexemes.builder, Notation::default());
        let convert = |json| self.schemas.convert(builder, &json, self.options, &notation, &mut |_| None);
        let value = Json::parse(schema).and_then(convert);
        let value = value.map_err(|error| LarkErrorKind::Schema(error).at(&Place::Unknown))?;
        Ok((value, Next::Text(CharSet::from_iter("{[\"-0123456789tfn".chars().map(|first| first..=first)))))
    }

    /// The expression for a name and its arguments.
    fn apply(&mut self, name: &Name<'a>, arguments: &[Node<'a>], scope: &Scope) -> Result<ExprId> {
        let mismatch = |expected| LarkErrorKind::Arguments { name: name.text.into(), expected, found: arguments.len() };
        let index = match scope.get(name.text) {
            Some(&Argument::Expr(expr)) if arguments.is_empty() => return Ok(expr),
            Some(Argument::Expr(_)) => return Err(mismatch(0).at(&name.place)),
            Some(&Argument::Template(index)) => index,
            None => self.definitions.find(name)?,
        };
        let definition = &self.definitions.all[index];
        let Name { text, place, .. } = &definition.name;
        let Some(body) = &definition.body else {
            return Err(LarkErrorKind::OnlyDeclared(name.text.into()).at(&name.place));
        };
        if definition.parameters.len() != arguments.len() {
            return Err(mismatch(definition.parameters.len()).at(&name.place));
        } else if definition.name.is_terminal() {
            return self.lexeme(Lexeme::Named(index), place, |this| {
                let terminal = this.terminals.build(body)?;
                let (expr, first) = this.lexemes.terminal(&terminal)?;
                Ok((this.lexemes.builder.rule(name.text, place.clone(), expr), first))
            });
        }
        let arguments = arguments.iter().map(|argument| self.argument(argument, scope)).collect::<Result<Vec<_>>>()?;
        let declare = || self.lexemes.builder.declare(*text, place.clone());
        let rule = *self.instances.entry((index, arguments)).or_insert_with(declare);
        Ok(self.lexemes.builder.reference(rule))
    }

    fn argument(&mut self, node: &Node<'a>, scope: &Scope) -> Result<Argument> {
        spend(STEPS_PER_NODE + node.size())?;
        if let Node::Use(name, arguments) = node
            && arguments.is_empty()
        {
            if let Some(&argument) = scope.get(name.text) {
                return Ok(argument);
            }
            let index = self.definitions.find(name)?;
            if !self.definitions.all[index].parameters.is_empty() {
                return Ok(Argument::Template(index));
            }
        }
        self.node(node, scope).map(Argument::Expr)
    }
}
