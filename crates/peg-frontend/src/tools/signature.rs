//! What a reader of untyped arguments knows of a tool: the kinds of each key, and which whole objects are valid.

use std::error::Error;
use std::sync::{Arc, OnceLock};

use fxhash::FxHashSet;
use gbnf_frontend::Builder;
use gbnf_frontend::limits::{LimitError, Limits, metered};
use pda_core::{Automaton, Config, Runner, Symbol, Tuning};
use schema_frontend::{Converter, Json, Members, Notation, Options, Whitespace};

use super::ToolsErrorKind;

/// What it costs to move one configuration by one byte.
const STEPS_PER_MOVE: u64 = 10;

#[derive(Debug)]
pub struct Signature {
    pub members: Members,
    schema: String,
    options: Options,
    limits: Limits,
    /// Recognises valid arguments in JSON. It is made when a value first has two readings.
    recogniser: OnceLock<Result<Automaton, String>>,
}

impl Signature {
    pub fn new(members: Members, schema: &Json, options: &Options) -> Self {
        let options = Options { whitespace: Whitespace::Any, ..options.clone() };
        let (schema, limits) = (schema.source().into(), Limits::in_force());
        Self { members, schema, options, limits, recogniser: OnceLock::new() }
    }

    /// For each of `pieces`, the index of one of its readings, such that they are valid arguments after `written`.
    /// Earlier readings are preferred. `None` if nothing is valid, which the grammar never lets happen.
    pub fn valid_readings(&self, written: &str, pieces: &[Vec<String>]) -> Result<Option<Vec<usize>>, ToolsErrorKind> {
        let make = || self.limits.apply(|| self.new_recogniser()).map_err(|error| error.to_string());
        let automaton =
            self.recogniser.get_or_init(make).as_ref().map_err(|why| ToolsErrorKind::Untyped(why.clone()))?;
        let mut search = Search { automaton, runner: Runner::default(), steps: 0, max_work: self.limits.max_work };
        search.runner.follow_keys(true);
        search.run(written, pieces).map_err(|limit| ToolsErrorKind::Untyped(limit.to_string()))
    }

    fn new_recogniser(&self) -> Result<Automaton, Box<dyn Error>> {
        let mut builder = Builder::new();
        let (root, _) = metered(|| {
            let schema = Json::parse(&self.schema)?;
            Converter::default().convert_objects(&mut builder, &schema, &self.options, &Notation::default())
        })??;
        Ok(Automaton::new(Arc::new(builder.finish(root)), Tuning::default(), self.limits)?)
    }
}

/// A depth-first search among readings. It enters each piece only once from the same configurations, so readings that
/// make no difference to the rest do not multiply.
struct Search<'a> {
    automaton: &'a Automaton,
    runner: Runner,
    steps: u64,
    max_work: u64,
}

impl Search<'_> {
    fn run(&mut self, written: &str, pieces: &[Vec<String>]) -> Result<Option<Vec<usize>>, LimitError> {
        // The configurations before each piece so far, and how many of its readings have been tried.
        let mut path = vec![(self.after(vec![Config::START], written)?, 0)];
        let mut entered = FxHashSet::default();
        while let Some((configs, tried)) = path.pop() {
            let Some(piece) = pieces.get(path.len()) else {
                return Ok(Some(path.iter().map(|(_, tried)| tried - 1).collect()));
            };
            let Some(reading) = piece.get(tried) else { continue };
            let next = self.after(configs.clone(), reading)?;
            path.push((configs, tried + 1));
            if !next.is_empty() && entered.insert((path.len(), next.clone())) {
                path.push((next, 0));
            }
        }
        Ok(None)
    }

    fn after(&mut self, mut configs: Vec<Config>, text: &str) -> Result<Vec<Config>, LimitError> {
        for byte in text.bytes() {
            self.steps += STEPS_PER_MOVE * configs.len() as u64 + 1;
            if self.steps > self.max_work {
                return Err(LimitError::Work(self.max_work));
            }
            self.runner.read(self.automaton, &mut configs, Symbol::byte(byte));
        }
        self.automaton.check().map(|()| configs)
    }
}
