//! Runs the stages on one schema after another, into one grammar.

use gbnf_frontend::regular::{Budget, cap};
use gbnf_frontend::{Builder, ExprId, limits};
use hashbrown::HashMap;

use crate::algebra::Algebra;
use crate::error::Fault;
use crate::lower::{self, Shared};
use crate::normal::{self, Normal};
use crate::notation::Syntax;
use crate::read::{self, Drops, Resolver};
use crate::{Json, Kinds, Members, Notation, Options, SchemaError, SchemaErrorKind, Whitespace, envelope};

/// The steps after which a lenient conversion drops the keyword that it is at, and those that each byte of the schema
/// adds to them, so that size alone drops nothing.
const LENIENT_STEPS: usize = 10_000_000;
const LENIENT_STEPS_PER_BYTE: usize = 16;
/// The steps of the meter that it costs to set up the stages for one schema.
const SETUP_STEPS: usize = 500;
/// How often a lenient conversion starts again without the keywords that stopped it.
const MAX_ATTEMPTS: usize = 8;

/// Lowers many schemas into one [`Builder`], where they share the rules for strings, numbers and whitespace.
///
/// ```
/// use gbnf_frontend::Builder;
/// use schema_frontend::{Converter, Json, Notation, Options, Style};
///
/// let tools = Json::parse(r#"[{"properties": {"q": {"type": "string"}}}, {"properties": {"n": {"type": "string"}}}]"#)?;
/// let notation = Notation { style: Style::QwenXml, ..Notation::default() };
/// let (mut builder, mut converter) = (Builder::new(), Converter::default());
/// let mut calls = Vec::new();
/// for schema in tools.children() {
///     calls.push(converter.convert(&mut builder, &schema, &Options::default(), &notation, &mut |_| None)?);
/// }
/// let root = builder.choice(calls);
/// assert_eq!(builder.finish(root).rules().iter().filter(|rule| rule.name == "string").count(), 1);
/// # Ok::<(), schema_frontend::SchemaError>(())
/// ```
#[derive(Default)]
pub struct Converter {
    notations: HashMap<(Notation, Whitespace), (Syntax, Shared)>,
}

impl Converter {
    /// The expression for the valid values of `schema`. `builder` must be the same in every call.
    ///
    /// `schema` may lie anywhere in a document. To its references it is the root, while errors, warnings and rules have
    /// their place in the whole document. `documents` is as for [`from_json_schema`](crate::from_json_schema).
    pub fn convert(
        &mut self,
        builder: &mut Builder,
        schema: &Json,
        options: &Options,
        notation: &Notation,
        documents: &mut dyn FnMut(&str) -> Option<String>,
    ) -> Result<ExprId, SchemaError> {
        Ok(self.convert_kinds(builder, schema, Kinds::ALL, options, notation, documents)?.0)
    }

    /// Like [`convert`](Self::convert), for the valid objects alone, as the arguments of a call are. It also tells what
    /// their members can be.
    pub fn convert_objects(
        &mut self,
        builder: &mut Builder,
        schema: &Json,
        options: &Options,
        notation: &Notation,
    ) -> Result<(ExprId, Members), SchemaError> {
        let (expr, normal) = self.convert_kinds(builder, schema, Kinds::OBJECT, options, notation, &mut |_| None)?;
        Ok((expr, Members::of(&normal)))
    }

    fn convert_kinds(
        &mut self,
        builder: &mut Builder,
        schema: &Json,
        kinds: Kinds,
        options: &Options,
        notation: &Notation,
        documents: &mut dyn FnMut(&str) -> Option<String>,
    ) -> Result<(ExprId, Normal), SchemaError> {
        let root = schema.as_root();
        envelope::check(&root)?;
        let notation_steps: usize = notation.excludes.iter().map(|word| 4 + word.len() / 4).sum();
        limits::spend(SETUP_STEPS + notation_steps).map_err(Fault::from)?;
        let (syntax, shared) = (self.notations.entry((notation.clone(), options.whitespace)))
            .or_insert_with(|| (Syntax::new(notation), Shared::new(builder, options.whitespace, notation)));
        let mut job = Job { root: &root, kinds, resolver: Resolver::new(&root, documents)?, syntax };
        let mut result = job.normalize(options);
        let is_unsatisfiable =
            |error: &SchemaError| matches!(error.kind, SchemaErrorKind::Unsatisfiable(_) | SchemaErrorKind::Unwritable);
        if !options.additional_properties && result.as_ref().is_err_and(is_unsatisfiable) {
            // A default must not be what leaves a schema with no value.
            result = job.normalize(&Options { additional_properties: true, ..options.clone() });
            let warning = format!("#{}: allowed undeclared keys, since no value is valid without them", root.pointer());
            result.iter_mut().for_each(|(_, warnings)| warnings.push(warning.clone()));
        }
        let (mut normal, warnings) = result?;
        warnings.into_iter().chain(normal.warnings.drain(..)).for_each(|warning| builder.warn(warning));
        Ok((lower::lower(&normal, &root, builder, syntax, shared)?, normal))
    }
}

struct Job<'a, 'd> {
    root: &'a Json,
    /// The kinds of value that are wanted.
    kinds: Kinds,
    resolver: Resolver<'d>,
    syntax: &'a mut Syntax,
}

impl Job<'_, '_> {
    /// Reads and normalizes, again and again while a lenient conversion finds keywords to drop.
    fn normalize(&mut self, options: &Options) -> Result<(Normal, Vec<String>), SchemaError> {
        let lenient_steps = || cap(LENIENT_STEPS).saturating_add(LENIENT_STEPS_PER_BYTE * self.root.source().len());
        let budget = if options.lenient { Budget::new(lenient_steps()) } else { Budget::default() };
        let mut drops = Drops::new(options.lenient);
        let mut attempts = 1;
        loop {
            let mut algebra = Algebra::new(budget.clone());
            let (term, warnings) = read::read(self.root, options, &mut self.resolver, &mut drops, &mut algebra)?;
            let term = algebra.terms.and(term, self.kinds.into());
            let normal = normal::normalize(self.root, term, options, self.syntax, &mut algebra);
            let faults = match normal {
                Ok(normal) => return Ok((normal, warnings)),
                Err(faults) => faults,
            };
            let (first, known_drops) = (faults[0].clone(), drops.len());
            faults.into_iter().try_for_each(|fault| drops.excuse(fault))?;
            if drops.len() == known_drops || attempts == MAX_ATTEMPTS {
                return Err(first.into());
            }
            attempts += 1;
        }
    }
}
