//! `premask.peg.Parse` and its nodes.

use std::borrow::Cow;

use premask::peg;
use pyo3::prelude::*;

#[pyclass(frozen, module = "premask.peg")]
pub struct Parse(pub peg::Parse);

#[pyclass(frozen, module = "premask.peg")]
pub struct Node {
    parse: Py<Parse>,
    #[pyo3(get)]
    id: usize,
}

fn wrap<'a>(parse: &Bound<Parse>, nodes: impl IntoIterator<Item = peg::Node<'a>>) -> Vec<Node> {
    nodes.into_iter().map(|node| Node { parse: parse.clone().unbind(), id: node.id() }).collect()
}

fn visit(nodes: Vec<Node>, visitor: &Bound<PyAny>) -> PyResult<()> {
    nodes.into_iter().try_for_each(|node| visitor.call1((node,)).map(drop))
}

#[pymethods]
impl Parse {
    #[getter]
    fn status(&self) -> &'static str {
        self.0.status().name()
    }

    #[getter]
    fn start(&self) -> usize {
        self.0.start()
    }

    #[getter]
    fn end(&self) -> usize {
        self.0.end()
    }

    #[getter]
    fn nodes(this: &Bound<Self>) -> Vec<Node> {
        wrap(this, this.get().0.nodes())
    }

    fn find_all(this: &Bound<Self>, tag: &str) -> Vec<Node> {
        wrap(this, this.get().0.find_all(tag))
    }

    fn visit(this: &Bound<Self>, visitor: &Bound<PyAny>) -> PyResult<()> {
        visit(wrap(this, this.get().0.descendants()), visitor)
    }

    fn __str__(&self, py: Python) -> String {
        py.detach(|| self.0.to_string())
    }

    fn __repr__(&self) -> String {
        format!("<Parse {} {}..{}>", self.status(), self.start(), self.end())
    }
}

impl Node {
    fn node(&self) -> peg::Node<'_> {
        self.parse.get().0.node(self.id).expect("a node comes from its parse")
    }
}

#[pymethods]
impl Node {
    #[getter]
    fn rule(&self) -> &str {
        self.node().rule().unwrap_or_default()
    }

    #[getter]
    fn tag(&self) -> &str {
        self.node().tag().unwrap_or_default()
    }

    #[getter]
    fn start(&self) -> usize {
        self.node().start()
    }

    #[getter]
    fn end(&self) -> usize {
        self.node().end()
    }

    #[getter]
    fn text(&self) -> Cow<'_, str> {
        self.node().text()
    }

    #[getter]
    fn bytes(&self) -> &[u8] {
        self.node().bytes()
    }

    #[getter]
    fn invalid_runs(&self) -> Vec<(usize, usize)> {
        self.node().invalid_runs().map(|run| (run.start, run.len())).collect()
    }

    #[getter]
    fn is_partial(&self) -> bool {
        self.node().is_partial()
    }

    #[getter]
    fn children(&self, py: Python) -> Vec<Node> {
        wrap(self.parse.bind(py), self.node().children())
    }

    fn find_all(&self, py: Python, tag: &str) -> Vec<Node> {
        wrap(self.parse.bind(py), self.node().find_all(tag))
    }

    #[pyo3(signature = (tag, max_depth = 3))]
    fn find_by_tag(&self, py: Python, tag: &str, max_depth: usize) -> Option<Node> {
        wrap(self.parse.bind(py), self.node().find_by_tag(tag, max_depth)).pop()
    }

    #[pyo3(signature = (rule, max_depth = 3))]
    fn find_by_rule(&self, py: Python, rule: &str, max_depth: usize) -> Option<Node> {
        wrap(self.parse.bind(py), self.node().find_by_rule(rule, max_depth)).pop()
    }

    fn visit(&self, visitor: &Bound<PyAny>) -> PyResult<()> {
        visit(wrap(self.parse.bind(visitor.py()), [self.node()].into_iter().chain(self.node().descendants())), visitor)
    }

    fn __repr__(&self) -> String {
        format!("<Node {:?}>", self.node())
    }
}
