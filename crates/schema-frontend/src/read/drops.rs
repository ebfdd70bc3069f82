//! The keywords that a lenient conversion leaves out.

use fxhash::FxHashMap;
use gbnf_frontend::limits;

use super::is_keyword;
use crate::SchemaError;
use crate::error::{Fault, Result};
use crate::json::Json;

/// The dropped keywords, each with its warning. They outlive one attempt at converting the schema.
pub struct Drops {
    is_lenient: bool,
    warnings: FxHashMap<Json, String>,
}

impl Drops {
    pub fn new(is_lenient: bool) -> Self {
        Self { is_lenient, warnings: FxHashMap::default() }
    }

    pub fn len(&self) -> usize {
        self.warnings.len()
    }

    pub fn contains(&self, keyword: &Json) -> bool {
        self.warnings.contains_key(keyword)
    }

    pub fn warning(&self, keyword: &Json) -> Option<&str> {
        self.warnings.get(keyword).map(String::as_str)
    }

    /// Drops the keyword that `fault` blames, or returns the fault if that is not allowed or would not help.
    pub fn excuse(&mut self, fault: Fault) -> Result<()> {
        let may_drop = |json: &Json| self.is_lenient && fault.error.kind.is_refusal() && is_keyword(json.key());
        let Some(keyword) = fault.json.clone().filter(may_drop) else { return Err(fault) };
        let error = SchemaError::from(fault);
        limits::spend(200)?;
        self.warnings.insert(keyword, format!("{}: dropped {error}", error.place()));
        Ok(())
    }
}
