//! `premask.peg.Parser` and its streams.

use premask::peg::{self, EventKind, PegError};
use pyo3::prelude::*;

use super::output_bytes;
use super::tree::Parse;
use crate::errors::{natural, raise};
use crate::schema::schema_text;

#[pyclass(frozen, module = "premask.peg")]
pub struct Parser(pub peg::Parser);

#[pymethods]
impl Parser {
    #[staticmethod]
    pub fn from_json(saved: &Bound<PyAny>) -> PyResult<Self> {
        let text = schema_text(saved)?;
        saved.py().detach(|| peg::Parser::from_json(&text)).map(Self).map_err(raise)
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    #[pyo3(signature = (text, partial = false, start = 0))]
    fn parse(&self, text: &Bound<PyAny>, partial: bool, start: i64) -> PyResult<Parse> {
        let stream = self.0.stream_at(output_bytes(text)?, natural(start, "offset")?).map_err(raise)?;
        text.py().detach(|| if partial { stream.finish_partial() } else { stream.finish() }).map(Parse).map_err(raise)
    }

    fn stream(&self) -> Stream {
        Stream(self.0.stream())
    }

    #[pyo3(signature = (text, partial = false))]
    fn trace(&self, text: &Bound<PyAny>, partial: bool) -> PyResult<String> {
        self.0.trace(output_bytes(text)?, partial).map_err(raise)
    }

    fn dump(&self) -> String {
        self.0.to_string()
    }

    fn __str__(&self) -> String {
        self.dump()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (String,))> {
        Ok((py.get_type::<Self>().getattr("from_json")?, (self.to_json(),)))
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

fn events<'a>(
    stream: &Bound<Stream>,
    events: Result<impl Iterator<Item = peg::Event<'a>>, PegError>,
) -> PyResult<Vec<Event>> {
    let convert = |event: peg::Event| Event {
        stream: stream.clone().unbind(),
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
    Ok(events.map_err(raise)?.map(convert).collect())
}

#[pymethods]
impl Stream {
    fn feed(this: &Bound<Self>, text: &Bound<PyAny>) -> PyResult<Vec<Event>> {
        events(this, this.try_borrow_mut()?.0.feed(output_bytes(text)?))
    }

    fn feed_token(this: &Bound<Self>, id: i64, text: &Bound<PyAny>) -> PyResult<Vec<Event>> {
        events(this, this.try_borrow_mut()?.0.feed_token(natural(id, "token id")?, output_bytes(text)?))
    }

    #[pyo3(signature = (partial = false))]
    fn end(this: &Bound<Self>, partial: bool) -> PyResult<Vec<Event>> {
        events(this, this.try_borrow_mut()?.0.end(partial))
    }

    #[pyo3(signature = (partial = false))]
    fn finish(&mut self, partial: bool) -> PyResult<Parse> {
        self.0.end(partial).map(drop).map_err(raise)?;
        self.result()
    }

    fn result(&self) -> PyResult<Parse> {
        self.0.result().map(Parse).map_err(raise)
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
