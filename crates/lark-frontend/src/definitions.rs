//! What each name stands for, after imports, overrides and extensions.

use std::collections::HashSet;

use gbnf_frontend::limits::spend;
use gbnf_frontend::{Place, nearest};
use indexmap::{IndexMap, IndexSet};

use crate::error::{LarkError, LarkErrorKind, Result};
use crate::syntax::{Definition, Name, Node, Statement};
use crate::{library, parser};

/// What it costs to enter one statement in the tables.
const STEPS_PER_STATEMENT: usize = 60;

/// All definitions of a grammar. Every name that they use is defined.
#[derive(Default)]
pub(crate) struct Definitions<'a> {
    /// Those of imported modules too, and those that were overridden.
    pub all: Vec<Definition<'a>>,
    /// Indices into `all`, by module and name.
    names: IndexMap<(&'static str, &'a str), usize>,
    /// What is yet to be added to each definition. The last goes first.
    extensions: IndexMap<usize, Vec<Node<'a>>>,
    /// The modules that are loaded.
    modules: HashSet<&'static str>,
    pub ignored: Vec<(Node<'a>, Place)>,
    pub warnings: Vec<String>,
}

impl<'a> Definitions<'a> {
    pub fn read(text: &'a str) -> Result<Self> {
        let mut definitions = Self::default();
        let mut statements = parser::parse(text, "", &mut definitions.warnings)?;
        // An import holds for the whole grammar, wherever it is written.
        statements.sort_by_key(|statement| !matches!(statement, Statement::Import { .. }));
        statements.into_iter().try_for_each(|statement| definitions.apply(statement))?;
        for (definition, extensions) in std::mem::take(&mut definitions.extensions) {
            if let Some(Node::Choice(choices)) = &mut definitions.all[definition].body {
                choices.splice(..0, extensions.into_iter().rev());
            }
        }
        definitions.check_names()?;
        Ok(definitions)
    }

    /// The index of what `name` stands for.
    pub fn find(&self, name: &Name<'a>) -> Result<usize> {
        self.names.get(&(name.module, name.text)).copied().ok_or_else(|| self.undefined(name))
    }

    /// The use of `root` that the output must match.
    pub fn root(&self, root: &'a str) -> Result<Node<'a>> {
        let name = Name { text: root, module: "", place: Place::Unknown };
        if self.names.contains_key(&("", root)) {
            return Ok(Node::Use(name, Vec::new()));
        }
        let rules = || self.names_in("").filter(|name| !name.contains(|char: char| char.is_ascii_uppercase()));
        let first = nearest(root, rules()).or(rules().next()).map(String::from);
        Err(LarkErrorKind::MissingRoot { name: root.into(), first }.at(&Place::Unknown))
    }

    fn names_in(&self, module: &str) -> impl Iterator<Item = &'a str> {
        self.names.keys().filter(move |key| key.0 == module).map(|key| key.1)
    }

    fn undefined(&self, name: &Name) -> LarkError {
        let nearest = nearest(name.text, self.names_in(name.module)).map(String::from);
        let mut common = Definitions::default();
        let is_common = name.module.is_empty()
            && common.load("common", &name.place).is_ok_and(|module| common.names_in(module).any(|it| it == name.text));
        LarkErrorKind::Undefined { name: name.text.into(), nearest, is_common }.at(&name.place)
    }

    fn apply(&mut self, statement: Statement<'a>) -> Result<()> {
        spend(STEPS_PER_STATEMENT)?;
        match statement {
            Statement::Define(definition) => {
                self.bind(&definition.name, self.all.len())?;
                self.all.push(definition);
            }
            Statement::Override(definition) => {
                self.find(&definition.name)?;
                self.names.insert((definition.name.module, definition.name.text), self.all.len());
                self.all.push(definition);
            }
            Statement::Extend(Definition { name, parameters, body, .. }) => {
                let index = self.find(&name)?;
                if self.all[index].body.is_none() {
                    return Err(LarkErrorKind::OnlyDeclared(name.text.into()).at(&name.place));
                } else if self.all[index].parameters != parameters {
                    return Err(LarkErrorKind::OtherParameters(name.text.into()).at(&name.place));
                }
                self.extensions.entry(index).or_default().extend(body);
            }
            Statement::Ignore(node, place) => self.ignored.push((node, place)),
            Statement::Import { module, names } => {
                for (name, alias) in names {
                    let module = self.load(&module, &name.place)?;
                    let index = self.find(&Name { module, ..name.clone() })?;
                    self.all[index].name.place = name.place.clone();
                    self.bind(&Name { text: alias, ..name }, index)?;
                }
            }
        }
        Ok(())
    }

    fn bind(&mut self, name: &Name<'a>, index: usize) -> Result<()> {
        if *self.names.entry((name.module, name.text)).or_insert(index) == index {
            Ok(())
        } else {
            Err(LarkErrorKind::Redefined(name.text.into()).at(&name.place))
        }
    }

    /// Defines the names of a module, unless that was done before.
    fn load(&mut self, name: &str, place: &Place) -> Result<&'static str> {
        let (module, text) =
            library::module(name).ok_or_else(|| LarkErrorKind::UnknownModule(name.into()).at(place))?;
        if self.modules.insert(module) {
            parser::parse(text, module, &mut Vec::new())?
                .into_iter()
                .try_for_each(|statement| self.apply(statement))?;
        }
        Ok(module)
    }

    fn check_names(&self) -> Result<()> {
        let in_force: IndexSet<_> = self.names.values().collect();
        for Definition { parameters, body, .. } in in_force.into_iter().map(|&index| &self.all[index]) {
            let parameters: HashSet<_> = parameters.iter().collect();
            let mut names = body.iter().flat_map(Node::names).filter(|name| !parameters.contains(&name.text));
            names.try_for_each(|name| self.find(name).map(drop))?;
        }
        Ok(())
    }
}
