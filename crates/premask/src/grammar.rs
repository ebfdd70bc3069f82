//! A grammar, from any of the forms that users write. It knows no vocabulary yet.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mask_cache::CompileError;
use serde::Deserialize;

use crate::builtin::BUILTINS;
use crate::file::at_path;
use crate::recipe::{Recipe, admit, check_size, widened};
use crate::{Cause, Element, Error, GrammarError, Limits, Result, SchemaOptions, ToolOptions, Triggers, Vocabulary};

/// A description of the allowed outputs. It is immutable and cheap to clone.
///
/// Each way to make one obeys the default [`Limits`], or those that [`Limits::apply`] has put in force.
#[derive(Clone, Debug)]
pub struct Grammar {
    pub(crate) ir: Arc<gbnf_frontend::Grammar>,
    pub(crate) recipe: Arc<Recipe>,
    pub(crate) limits: Limits,
    file: Option<Arc<PathBuf>>,
}

/// The forms in which a grammar can be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// GBNF text.
    Gbnf,
    /// A JSON Schema.
    Schema,
    /// A regex. Line ends and blank lines after it are not a part of it.
    Regex,
    /// llama.cpp's element arrays as JSON: `{"root": 0, "rules": [[[type, value], ...], ...]}`.
    Elements,
    /// A Lark grammar.
    Lark,
    /// A structural tag.
    Tag,
    /// A list of OpenAI-style tool definitions.
    Tools,
    /// A saved PEG parser.
    Peg,
}

impl Kind {
    /// Each kind's name, and the extension of its files if it has one of its own.
    pub const ALL: &[(Self, &str, Option<&str>)] = &[
        (Self::Gbnf, "gbnf", Some("gbnf")),
        (Self::Schema, "schema", Some("json")),
        (Self::Regex, "regex", Some("regex")),
        (Self::Lark, "lark", Some("lark")),
        (Self::Tag, "tag", None),
        (Self::Tools, "tools", None),
        (Self::Peg, "peg", None),
        (Self::Elements, "elements", None),
    ];

    /// The kind that the extension of `path` stands for, in any case.
    pub fn of_path(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        Self::ALL.iter().find(|kind| kind.2.is_some_and(|own| extension.eq_ignore_ascii_case(own))).map(|kind| kind.0)
    }
}

/// The regex in the text of a file, without the blank lines after it.
fn regex_in(text: &str) -> Result<String, Cause> {
    let mut lines: Vec<_> = text.trim_end_matches('\r').lines().collect();
    while lines.pop_if(|line| line.trim().is_empty()).is_some() {}
    match lines.last() {
        None => Err(Cause::UnclearRegex("is empty; write `(?:)` to match the empty text")),
        Some(last) if last.ends_with([' ', '\t']) => {
            Err(Cause::UnclearRegex("ends in a blank; remove it, or write it as `[ ]`"))
        }
        Some(_) => Ok(lines.join("\n")),
    }
}

/// How to read a grammar's text. Each field applies only to the kinds that it is about.
#[derive(Clone, Default)]
pub struct ReadOptions<'a> {
    /// The form of the text. By default a file's extension decides, and anything else is GBNF.
    pub kind: Option<Kind>,
    /// The start rule. The default is `root` in GBNF and `start` in Lark.
    pub root: Option<String>,
    /// The options of a JSON Schema, also where it is a part of another document.
    pub schema: SchemaOptions,
    /// How the model calls tools.
    pub tools: ToolOptions,
    /// The other documents that a schema's `$ref` may name.
    pub documents: Option<Documents<'a>>,
}

/// Gives the JSON text of a document, by its URI.
pub type Documents<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Deserialize)]
struct ElementsDocument {
    rules: Vec<Vec<Element>>,
    #[serde(default)]
    root: usize,
}

impl Grammar {
    /// Parses GBNF, which starts at the rule named `root`.
    pub fn from_gbnf(text: &str, root: &str) -> Result<Self> {
        Self::build(Recipe::Gbnf { text: text.into(), root: root.into() })
    }

    /// Reads llama.cpp's element arrays, which start at rule number `root`.
    pub fn from_elements(rules: Vec<Vec<Element>>, root: usize) -> Result<Self> {
        Self::build(Recipe::Elements { rules, root })
    }

    /// The texts that `pattern` matches from their start to their end.
    pub fn from_regex(pattern: &str) -> Result<Self> {
        Self::build(Recipe::Regex { pattern: pattern.into() })
    }

    /// Exactly these texts.
    pub fn from_choices(choices: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        Self::build(Recipe::Choices { choices: choices.into_iter().map(Into::into).collect() })
    }

    /// JSON that is valid under the schema in `text`. A keyword that cannot be enforced is an error.
    pub fn from_json_schema(text: &str, options: &SchemaOptions) -> Result<Self> {
        Self::from_json_schema_with_documents(text, options, |_| None)
    }

    /// Like [`from_json_schema`](Self::from_json_schema). `documents` gives the JSON text of each other document that
    /// a `$ref` names, by its URI. Nothing is ever fetched.
    pub fn from_json_schema_with_documents(
        text: &str,
        options: &SchemaOptions,
        mut documents: impl FnMut(&str) -> Option<String>,
    ) -> Result<Self> {
        let recipe = Recipe::Schema { text: text.into(), options: options.clone(), documents: BTreeMap::new() };
        Self::build_with_documents(recipe, &mut documents)
    }

    /// Parses a Lark grammar, which starts at the rule named `root`. By convention that is `start`.
    pub fn from_lark(text: &str, root: &str) -> Result<Self> {
        Self::build(Recipe::Lark { text: text.into(), root: root.into() })
    }

    /// Reads a structural tag. `options` apply to its schemas, wherever the tag itself says nothing.
    pub fn from_structural_tag(text: &str, options: &SchemaOptions) -> Result<Self> {
        Self::build(Recipe::StructuralTag { text: text.into(), options: options.clone() })
    }

    /// Free text up to the first of `triggers`, and from that trigger on, this grammar.
    pub fn lazy(&self, triggers: &Triggers) -> Result<Self> {
        let bytes = triggers.words.iter().chain(&triggers.patterns).map(String::len).sum();
        let limits = if Limits::in_force() == Limits::DEFAULT { self.limits } else { Limits::in_force() };
        let ir = limits
            .apply(|| admit(bytes, || crate::lazy::build(&self.ir, triggers).map_err(|error| self.blame(error))))?;
        let recipe = Recipe::Lazy { grammar: Box::new((*self.recipe).clone()), triggers: triggers.clone() };
        Ok(Self { limits: widened(limits, self.limits), file: self.file.clone(), ..Self::new(ir, recipe) })
    }

    /// One of the grammars that [`builtin_names`](Self::builtin_names) lists.
    pub fn builtin(name: &str) -> Result<Self> {
        Self::from_gbnf(Self::builtin_text(name)?, "root")
    }

    /// The GBNF of a built-in grammar.
    pub fn builtin_text(name: &str) -> Result<&'static str> {
        let found = BUILTINS.iter().find(|builtin| builtin.0 == name);
        found.map(|builtin| builtin.1).ok_or_else(|| GrammarError::locate(Cause::NoSuchBuiltin(name.into()), None))
    }

    /// The names of the built-in grammars.
    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        BUILTINS.iter().map(|builtin| builtin.0)
    }

    /// Reads a grammar of any kind from `text`.
    pub fn from_text(text: &str, options: &ReadOptions) -> Result<Self> {
        check_size(text.len())?;
        let text = text.strip_prefix('\u{FEFF}').unwrap_or(text);
        match options.kind.unwrap_or(Kind::Gbnf) {
            Kind::Gbnf => Self::from_gbnf(text, options.root.as_deref().unwrap_or("root")),
            Kind::Schema => Self::from_json_schema_with_documents(text, &options.schema, |uri| options.documents?(uri)),
            Kind::Regex => Self::from_regex(&regex_in(text).map_err(|cause| GrammarError::locate(cause, None))?),
            Kind::Lark => Self::from_lark(text, options.root.as_deref().unwrap_or("start")),
            Kind::Tag => Self::from_structural_tag(text, &options.schema),
            Kind::Tools => Self::build(Recipe::Tools {
                text: text.into(),
                options: options.tools.clone(),
                schema: options.schema.clone(),
            }),
            Kind::Peg => Self::build(Recipe::Peg { text: text.into(), lazy: false, options: options.schema.clone() }),
            Kind::Elements => match serde_json::from_str(text) {
                Ok(ElementsDocument { rules, root }) => Self::from_elements(rules, root),
                Err(error) => {
                    Err(GrammarError::locate(Cause::Json { what: "a document of element arrays", error }, None))
                }
            },
        }
    }

    /// Reads a grammar of any kind from a UTF-8 file. Later errors about the grammar name that file.
    pub fn from_file(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let (path, mut contents) = (path.as_ref(), Vec::new());
        let enough = (Limits::in_force().max_source_bytes as u64).saturating_add(1);
        File::open(path).and_then(|file| file.take(enough).read_to_end(&mut contents)).map_err(at_path(path))?;
        Self::from_file_contents(path, &contents, options)
    }

    /// Like [`from_file`](Self::from_file), for a file that is already read.
    pub fn from_file_contents(path: &Path, contents: &[u8], options: &ReadOptions) -> Result<Self> {
        let kind = options.kind.or_else(|| Kind::of_path(path));
        let grammar = check_size(contents.len()).and_then(|()| match str::from_utf8(contents) {
            Ok(text) => Self::from_text(text, &ReadOptions { kind, ..options.clone() }),
            Err(error) => Err(GrammarError::locate(Cause::NotUtf8(error), None)),
        });
        Ok(Self { file: Some(Arc::new(path.into())), ..grammar.map_err(|error| error.in_file(path))? })
    }

    /// Builds the grammar that [`to_recipe`](Self::to_recipe) described, in this or an earlier release.
    pub fn from_recipe(recipe: &[u8]) -> Result<Self> {
        Recipe::open(recipe, |recipe, limits| Ok(Self { limits, ..Self::build(recipe)? }))
    }

    pub(crate) fn build(recipe: Recipe) -> Result<Self> {
        Self::build_with_documents(recipe, &mut |_| None)
    }

    fn build_with_documents(mut recipe: Recipe, documents: &mut dyn FnMut(&str) -> Option<String>) -> Result<Self> {
        Ok(Self::new(recipe.build(documents)?, recipe))
    }

    /// The grammar `ir`, which must be what `recipe` builds.
    pub(crate) fn new(ir: gbnf_frontend::Grammar, recipe: Recipe) -> Self {
        Self { ir: Arc::new(ir), recipe: Arc::new(recipe), limits: Limits::in_force(), file: None }
    }

    /// All the inputs that the grammar was built from, as JSON.
    pub fn to_recipe(&self) -> Vec<u8> {
        self.recipe.to_json(self.limits)
    }

    /// GBNF with the same language, here and in llama.cpp. Its start rule is `root`.
    pub fn to_gbnf(&self) -> Result<String> {
        self.within_limits(|| gbnf_frontend::to_gbnf(self.exportable_ir()?).map_err(|error| self.blame(error)))
    }

    /// llama.cpp's element arrays, of which the first is the start rule.
    ///
    /// `vocabulary` is needed only if the grammar names a token by its spelling.
    pub fn to_elements(&self, vocabulary: Option<&Vocabulary>) -> Result<Vec<Vec<Element>>> {
        let bound = vocabulary.map(|vocabulary| self.for_vocabulary(vocabulary)).transpose()?;
        let ir = bound.as_deref().unwrap_or(self).exportable_ir()?;
        let token_id = |spelling: &str| vocabulary?.token_id(spelling.as_bytes());
        self.within_limits(|| gbnf_frontend::to_elements(ir, &token_id).map_err(|error| self.blame(error)))
    }

    /// The limits that it was read under.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// What was accepted but may not be what the author meant.
    pub fn warnings(&self) -> &[String] {
        self.ir.warnings()
    }

    /// Does further work on this grammar, under the limits that it was read under.
    pub(crate) fn within_limits<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        self.limits.apply(|| admit(0, job))
    }

    /// The error for `cause`, with this grammar's file and source line.
    pub(crate) fn blame(&self, cause: impl Into<Cause>) -> Error {
        self.file.iter().fold(GrammarError::locate(cause, self.recipe.text()), |error, file| error.in_file(&**file))
    }

    pub(crate) fn blame_compile(&self, error: CompileError) -> Error {
        match error {
            CompileError::Bind(error) => self.blame(error),
            CompileError::Build(error) => self.blame(error),
            CompileError::Cancelled => Error::Cancelled,
        }
    }
}
