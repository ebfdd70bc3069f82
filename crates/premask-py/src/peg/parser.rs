//! `premask.peg.Parser` and its streams.

use premask::peg::{self, EventKind, PegError};
use pyo3::prelude::*;

use super::output_bytes;
use super::tree::Parse;
use crate::errors::{natural, raise};
use crate::gil::detach_if_long;
use crate::limits::Limits;
use crate::schema::schema_text;

#[pyclass(frozen, module = "premask.peg")]
pub struct Parser {
    pub inner: peg::Parser,
    /// Those that it was built or read under, and so needs when it is unpickled.
    pub limits: Limits,
}

#[pymethods]
impl Parser {
    #[staticmethod]
    #[pyo3(signature = (saved, limits = None))]
    pub fn from_json(saved: &Bound<PyAny>, limits: Option<&Limits>) -> PyResult<Self> {
        let limits = Limits::or_default(limits);
        let text = limits.apply(|| schema_text(saved))?;
        let inner = saved.py().detach(|| limits.apply(|| peg::Parser::from_json(&text))).map_err(raise)?;
        Ok(Self { inner, limits: Limits(limits) })
    }

    fn to_json(&self, py: Python) -> String {
        py.detach(|| self.inner.to_json())
    }

    #[pyo3(signature = (text, partial = false, start = 0))]
    fn parse(&self, text: &Bound<PyAny>, partial: bool, start: i64) -> PyResult<Parse> {
        let stream = self.inner.stream_at(output_bytes(text)?, natural(start, "offset")?).map_err(raise)?;
        text.py().detach(|| if partial { stream.finish_partial() } else { stream.finish() }).map(Parse).map_err(raise)
    }

    fn stream(&self) -> Stream {
        Stream(self.inner.stream())
    }

    #[pyo3(signature = (text, partial = false))]
    fn trace(&self, text: &Bound<PyAny>, partial: bool) -> PyResult<String> {
        let bytes = output_bytes(text)?;
        text.py().detach(|| self.inner.trace(bytes, partial)).map_err(raise)
    }

    fn dump(&self, py: Python) -> String {
        py.detach(|| self.inner.to_string())
    }

    fn __str__(&self, py: Python) -> String {
        self.dump(py)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (String, Limits))> {
        Ok((py.get_type::<Self>().getattr("from_json")?, (self.to_json(py), self.limits)))
    }
}

#[pyclass(module = "premask.peg")]
pub struct Stream(peg::Stream);

#[pyclass(frozen, module = "premask.peg")]
pub struct Event {
    stream: Py<Stream>,
    #[pyo3(get)]
    kind: &'static str,
    #[pyo3(get)]
    rule: String,
    #[pyo3(get)]
    tag: String,
    #[pyo3(get)]
    start: usize,
    #[pyo3(get)]
    end: usize,
    #[pyo3(get)]
    is_partial: bool,
}

impl Stream {
    /// Runs `step`, which may read `length` bytes, and converts its events.
    fn advance(
        this: &Bound<Self>,
        length: usize,
        step: impl FnOnce(&mut peg::Stream) -> Result<Vec<peg::Event>, PegError> + Send,
    ) -> PyResult<Vec<Event>> {
        let convert = |event: peg::Event| Event {
            stream: this.clone().unbind(),
            kind: match event.kind {
                EventKind::Open => "open",
                EventKind::Text => "text",
                EventKind::Close => "close",
            },
            rule: event.rule.unwrap_or_default().into(),
            tag: event.tag.unwrap_or_default().into(),
            start: event.start,
            end: event.start + event.bytes.len(),
            is_partial: event.is_partial,
        };
        let stream = &mut this.try_borrow_mut()?.0;
        let events = detach_if_long(this.py(), length, move || step(stream)).map_err(raise)?;
        Ok(events.into_iter().map(convert).collect())
    }
}

#[pymethods]
impl Stream {
    fn feed(this: &Bound<Self>, text: &Bound<PyAny>) -> PyResult<Vec<Event>> {
        let bytes = output_bytes(text)?;
        Self::advance(this, bytes.len(), |stream| stream.feed(bytes).map(Vec::from_iter))
    }

    fn feed_token(this: &Bound<Self>, id: i64, text: &Bound<PyAny>) -> PyResult<Vec<Event>> {
        let (id, bytes) = (natural(id, "token id")?, output_bytes(text)?);
        Self::advance(this, bytes.len(), |stream| stream.feed_token(id, bytes).map(Vec::from_iter))
    }

    #[pyo3(signature = (partial = false))]
    fn end(this: &Bound<Self>, partial: bool) -> PyResult<Vec<Event>> {
        let length = this.try_borrow()?.0.input().len();
        Self::advance(this, length, |stream| stream.end(partial).map(Vec::from_iter))
    }

    #[pyo3(signature = (partial = false))]
    fn finish(&mut self, py: Python, partial: bool) -> PyResult<Parse> {
        detach_if_long(py, self.0.input().len(), || self.0.end(partial).map(drop)).map_err(raise)?;
        self.result(py)
    }

    fn result(&self, py: Python) -> PyResult<Parse> {
        detach_if_long(py, self.0.input().len(), || self.0.result()).map(Parse).map_err(raise)
    }

    #[getter]
    fn status(&self) -> &'static str {
        self.0.status().unwrap_or(peg::Status::NeedMore).name()
    }
}

#[pymethods]
impl Event {
    /// It is cut out only when asked for, since the texts of nested nodes overlap.
    #[getter]
    fn text(&self, py: Python) -> PyResult<String> {
        Ok(String::from_utf8_lossy(&self.stream.try_borrow(py)?.0.input()[self.start..self.end]).into())
    }

    fn __repr__(&self) -> String {
        format!("<Event {} {}{} {}..{}>", self.kind, self.rule, self.tag, self.start, self.end)
    }
}
