//! `premask.serving.Sequence`, and the native half of the processor for transformers.

use numpy::PyUntypedArray;
use premask::{TokenId, serving};
use pyo3::prelude::*;

use crate::arrays::{Bitmask, Matrix};
use crate::compiled::CompiledGrammar;
use crate::errors::{Error, natural, raise};
use crate::vocabulary::token_ids;

#[pyclass(module = "premask.serving")]
pub struct Sequence(pub serving::Sequence);

/// An id that is out of range is like any other that is not in the vocabulary: it does not fit.
pub fn token(id: i64) -> TokenId {
    id.try_into().unwrap_or(TokenId::MAX)
}

#[pymethods]
impl Sequence {
    #[new]
    #[pyo3(signature = (compiled, *, stop_token_ids = None, max_tokens = None))]
    fn new(
        compiled: &Bound<CompiledGrammar>,
        stop_token_ids: Option<&Bound<PyAny>>,
        max_tokens: Option<i64>,
    ) -> PyResult<Self> {
        let stop_token_ids = stop_token_ids.map(token_ids).transpose()?;
        let max_tokens = max_tokens.map(|count| natural(count, "number of tokens")).transpose()?;
        let (py, compiled) = (compiled.py(), &compiled.get().0);
        let start = || serving::Sequence::new(compiled, stop_token_ids.as_deref(), max_tokens);
        // Only a budget can take long enough to be worth handing the GIL over.
        if max_tokens.is_some() { py.detach(start) } else { start() }.map(Self).map_err(raise)
    }

    fn set_unseen_tokens(&mut self, count: i64) -> PyResult<()> {
        self.0.set_unseen_tokens(natural(count, "number of tokens")?);
        Ok(())
    }

    #[pyo3(signature = (bitmask, row = 0))]
    fn fill_bitmask(&mut self, bitmask: &Bound<PyAny>, row: i64) -> PyResult<()> {
        self.0.fill_bitmask(Bitmask::new(bitmask)?.row(row)?).map_err(raise)
    }

    fn accept_token(&mut self, id: i64) -> PyResult<bool> {
        self.0.accept_tokens(&[token(id)]).map_err(raise)
    }

    fn accept_tokens(&mut self, ids: Vec<i64>) -> PyResult<bool> {
        self.0.accept_tokens(&Vec::from_iter(ids.into_iter().map(token))).map_err(raise)
    }

    fn validate_tokens(&mut self, ids: Vec<i64>) -> usize {
        self.0.validate_tokens(&Vec::from_iter(ids.into_iter().map(token)))
    }

    fn rollback(&mut self, n: i64) -> PyResult<()> {
        self.0.rollback(natural(n, "number of steps")?).map_err(raise)
    }

    fn reset(&mut self) {
        self.0.reset();
    }

    fn is_terminated(&self) -> bool {
        self.0.matcher().is_terminated()
    }

    fn __len__(&self) -> usize {
        self.0.matcher().history().len()
    }
}

#[pyclass(module = "premask._serving")]
pub struct Batch {
    starts: Vec<serving::Sequence>,
    batch: Option<serving::Batch>,
}

#[pymethods]
impl Batch {
    #[new]
    fn new(starts: Vec<PyRef<Sequence>>) -> Self {
        Self { starts: starts.iter().map(|start| start.0.clone()).collect(), batch: None }
    }

    fn fill_bitmasks(&mut self, ids: &Bound<PyUntypedArray>, bitmask: &Bound<PyAny>) -> PyResult<()> {
        let (mut ids, mut bitmask) = (Matrix::<i64>::of_type(ids, "ids")?, Bitmask::new(bitmask)?);
        let (rows, masks): (Vec<_>, Vec<_>) =
            ids.with_masks(&mut bitmask)?.into_iter().map(|(row, mask)| (&*row, mask)).unzip();
        self.batch = self.batch.take().or_else(|| serving::Batch::new(&self.starts, &rows));
        match &mut self.batch {
            Some(batch) if batch.is_continued_by(&rows) => batch.fill_bitmasks(&rows, masks).map_err(raise),
            Some(_) => Err(Error::new_err(
                "these ids do not continue the generation that the processor is following; call its `reset()` before \
                 each new `generate`, and use no assistant model that has another tokenizer",
            )),
            None => Err(Error::new_err(format!(
                "{} grammars cannot be shared evenly among {} rows",
                self.starts.len(),
                rows.len()
            ))),
        }
    }

    fn reset(&mut self) {
        self.batch = None;
    }
}

#[pyfunction]
pub fn mask_over_bans(logits: &Bound<PyUntypedArray>, bitmask: &Bound<PyAny>) -> PyResult<()> {
    let (mut logits, mut bitmask) = (Matrix::<f32>::of_type(logits, "logits")?, Bitmask::new(bitmask)?);
    logits.with_masks(&mut bitmask)?.into_iter().for_each(|(row, mask)| serving::apply_bitmask_over_bans(row, mask));
    Ok(())
}
