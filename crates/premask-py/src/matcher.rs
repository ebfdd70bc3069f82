//! `premask.Matcher`, `premask.ReferenceMatcher` and `premask.fill_bitmasks`.

use std::borrow::Cow;

use premask::TokenId;
use pyo3::prelude::*;

use crate::arrays::Bitmask;
use crate::errors::{Error, natural, raise};
use crate::gil::detach_if_long;
use crate::grammar::Grammar;
use crate::limits::Limits;
use crate::vocabulary::{Vocabulary, token_ids};

#[pyclass(module = "premask")]
pub struct Matcher(pub premask::Matcher);

/// An id that is out of range is like any other that is not in the vocabulary: it does not fit.
#[inline]
fn token(id: i64) -> TokenId {
    id.try_into().unwrap_or(TokenId::MAX)
}

fn tokens(ids: &Bound<PyAny>) -> PyResult<Vec<TokenId>> {
    ids.try_iter()?.map(|id| Ok(token(id?.extract()?))).collect()
}

#[pymethods]
impl Matcher {
    #[pyo3(signature = (bitmask, row = 0))]
    fn fill_bitmask(&mut self, bitmask: &Bound<PyAny>, row: i64) -> PyResult<()> {
        self.0.fill_bitmask(Bitmask::new(bitmask)?.row(row)?).map_err(raise)
    }

    fn accept_token(&mut self, id: i64) -> PyResult<bool> {
        self.0.accept_token(token(id)).map_err(raise)
    }

    fn accept_tokens(&mut self, ids: &Bound<PyAny>) -> PyResult<bool> {
        let tokens = tokens(ids)?;
        detach_if_long(ids.py(), tokens.len(), || self.0.accept_tokens(&tokens)).map_err(raise)
    }

    fn accept_bytes(&mut self, py: Python, data: Cow<[u8]>) -> PyResult<bool> {
        detach_if_long(py, data.len(), || self.0.accept_bytes(&data)).map_err(raise)
    }

    fn allows(&mut self, id: i64) -> PyResult<bool> {
        self.0.allows(token(id)).map_err(raise)
    }

    fn validate_tokens(&mut self, ids: &Bound<PyAny>) -> PyResult<usize> {
        let tokens = tokens(ids)?;
        detach_if_long(ids.py(), tokens.len(), || self.0.validate_tokens(&tokens)).map_err(raise)
    }

    fn rollback(&mut self, n: i64) -> PyResult<()> {
        self.0.rollback(natural(n, "number of steps")?).map_err(raise)
    }

    fn fork(&self) -> Self {
        Self(self.0.fork())
    }

    fn reset(&mut self) {
        self.0.reset();
    }

    fn is_accepting(&mut self) -> bool {
        self.0.is_accepting()
    }

    fn is_terminated(&self) -> bool {
        self.0.is_terminated()
    }

    fn forced_bytes(&mut self) -> Vec<u8> {
        self.0.forced_bytes()
    }

    fn forced_tokens(&mut self) -> PyResult<Vec<TokenId>> {
        self.0.forced_tokens().map_err(raise)
    }

    pub fn set_max_tokens(&mut self, py: Python, max_tokens: Option<i64>) -> PyResult<()> {
        let max_tokens = max_tokens.map(|count| natural(count, "number of tokens")).transpose()?;
        py.detach(|| self.0.set_max_tokens(max_tokens)).map_err(raise)
    }

    fn was_cut_short(&self) -> bool {
        self.0.was_cut_short()
    }

    fn expected(&self, py: Python) -> PyResult<String> {
        Ok(py.detach(|| self.0.expected()).map_err(raise)?.to_string())
    }

    fn __copy__(&self) -> Self {
        self.fork()
    }

    fn __deepcopy__(&self, _memo: &Bound<PyAny>) -> Self {
        self.fork()
    }
}

#[pyfunction]
pub fn fill_bitmasks(py: Python, matchers: Vec<Option<Bound<Matcher>>>, bitmask: &Bound<PyAny>) -> PyResult<()> {
    let in_use = |row| Error::new_err(format!("the matcher of row {row} is in use, or is in the list twice"));
    let borrowed = matchers
        .iter()
        .enumerate()
        .map(|(row, matcher)| matcher.as_ref().map(Bound::try_borrow_mut).transpose().map_err(|_| in_use(row)));
    let mut borrowed = borrowed.collect::<PyResult<Vec<_>>>()?;
    let mut bitmask = Bitmask::new(bitmask)?;
    let matchers = borrowed.iter_mut().map(|matcher| matcher.as_mut().map(|matcher| &mut matcher.0));
    let rows: Vec<_> = bitmask.rows(matchers.len())?.zip(matchers).map(|(row, matcher)| (matcher, row)).collect();
    py.detach(|| premask::fill_bitmasks(rows)).map_err(raise)
}

#[pyclass(module = "premask")]
pub struct ReferenceMatcher(premask::ReferenceMatcher);

#[pymethods]
impl ReferenceMatcher {
    #[new]
    #[pyo3(signature = (grammar, vocab, *, stop_token_ids = None, limits = None))]
    fn new(
        py: Python,
        grammar: &Grammar,
        vocab: &Vocabulary,
        stop_token_ids: Option<&Bound<PyAny>>,
        limits: Option<&Limits>,
    ) -> PyResult<Self> {
        let mut matcher =
            Limits::detach(py, limits, || premask::ReferenceMatcher::new(&grammar.0, &vocab.0)).map_err(raise)?;
        if let Some(ids) = stop_token_ids {
            matcher.set_stop_tokens(&token_ids(ids)?).map_err(raise)?;
        }
        Ok(Self(matcher))
    }

    #[pyo3(signature = (bitmask, row = 0))]
    fn fill_bitmask(&mut self, py: Python, bitmask: &Bound<PyAny>, row: i64) -> PyResult<()> {
        let mut bitmask = Bitmask::new(bitmask)?;
        let row = bitmask.row(row)?;
        py.detach(|| self.0.fill_bitmask(row)).map_err(raise)
    }

    fn accept_token(&mut self, id: i64) -> bool {
        self.0.accept_token(token(id))
    }

    fn accept_bytes(&mut self, py: Python, data: Cow<[u8]>) -> bool {
        py.detach(|| self.0.accept_bytes(&data))
    }

    fn is_accepting(&self) -> bool {
        self.0.is_accepting()
    }

    fn is_terminated(&self) -> bool {
        self.0.is_terminated()
    }
}
