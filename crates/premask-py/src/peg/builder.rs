//! `premask.peg.Builder`, and the parsers under construction.

use std::sync::{Mutex, PoisonError};

use premask::peg::{self, Count, Handle, IntoPeg, PegError};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};

use super::parser::Parser;
use crate::errors::{GrammarError, natural, raise};
use crate::gil::detach_if_long;
use crate::limits::Limits;
use crate::schema::schema_text;

type This<'a, 'py> = &'a Bound<'py, Builder>;
type Any<'a, 'py> = &'a Bound<'py, PyAny>;

/// The default of `repeat`'s `max`, which is then its `min`.
const SAME_AS_MIN: Option<i64> = Some(i64::MIN);

#[pyclass(frozen, module = "premask.peg")]
pub struct Builder {
    inner: Mutex<peg::Builder>,
    limits: Limits,
}

#[pyclass(frozen, module = "premask.peg")]
pub struct Peg {
    builder: Py<Builder>,
    handle: Handle,
}

impl Builder {
    /// Runs `job` within the builder's limits. No Python code runs while the lock is held.
    fn with<T>(&self, job: impl FnOnce(&peg::Builder) -> T) -> T {
        self.limits.0.apply(|| job(&self.inner.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

fn try_make(this: This, make: impl FnOnce(&peg::Builder) -> Result<peg::Peg, PegError>) -> PyResult<Peg> {
    let handle = this.get().with(|p| make(p).map(peg::Peg::handle));
    Ok(Peg::new(this, handle.map_err(raise)?))
}

fn make(this: This, make: impl FnOnce(&peg::Builder) -> peg::Peg) -> Peg {
    Peg::new(this, this.get().with(|p| make(p).handle()))
}

/// Makes a parser around `child`.
fn around(this: This, child: Any, wrap: impl FnOnce(&peg::Builder, Handle) -> peg::Peg) -> PyResult<Peg> {
    let child = operand(this, child)?;
    Ok(make(this, |p| wrap(p, child)))
}

fn operand(this: This, parser: Any) -> PyResult<Handle> {
    if let Ok(text) = parser.cast::<PyString>() {
        let text = text.to_str()?;
        return Ok(this.get().with(|p| p.literal(text).handle()));
    }
    match parser.cast::<Peg>().map(Bound::get) {
        Ok(peg) if peg.builder.is(this) => Ok(peg.handle),
        Ok(_) => Err(GrammarError::new_err("this parser belongs to another builder")),
        Err(_) => Err(PyTypeError::new_err(format!("expected a parser or a str, not {}", parser.get_type().name()?))),
    }
}

/// The parsers that were given one by one, or as one iterable.
fn operands(this: This, parsers: &Bound<PyTuple>) -> PyResult<Vec<Handle>> {
    let is_iterable = |only: &Bound<PyAny>| !only.is_instance_of::<PyString>() && !only.is_instance_of::<Peg>();
    let only = parsers.get_item(0).ok().filter(|only| parsers.len() == 1 && is_iterable(only));
    only.as_ref().unwrap_or(parsers).try_iter()?.map(|parser| operand(this, &parser?)).collect()
}

/// One string, or those of an iterable.
fn strings(strings: Any) -> PyResult<Vec<String>> {
    if strings.is_instance_of::<PyString>() {
        return Ok(vec![strings.extract()?]);
    }
    strings.try_iter()?.map(|string| string?.extract()).collect()
}

fn count(min: i64, max: Option<i64>) -> PyResult<Count> {
    let max = max.filter(|&max| max != -1).map(|max| natural(max, "count")).transpose()?;
    let count = Count { min: natural(min, "count")?, max };
    if !count.contains(count.min) {
        return Err(GrammarError::new_err(format!("the maximum of a repeat is below its minimum of {min}")));
    }
    Ok(count)
}

/// Defines the methods of the builder, with one for each of the `leaves` that take no arguments.
macro_rules! builder_methods {
    (leaves: $($leaf:ident)*; $($others:tt)*) => {
        #[pymethods]
        impl Builder {
            $(fn $leaf(this: &Bound<Self>) -> Peg {
                make(this, peg::Builder::$leaf)
            })*
            $($others)*
        }
    };
}

builder_methods! {
    leaves:
        eps start end any space rest marker
        json json_object json_array json_string json_number json_bool json_null
        double_quoted_string single_quoted_string quoted_string
        python_value python_dict python_array python_string python_number python_bool python_null;

    #[new]
    #[pyo3(signature = (*, limits = None))]
    fn new(limits: Option<&Limits>) -> Self {
        Self { inner: Mutex::default(), limits: Limits(Limits::or_default(limits)) }
    }

    fn build(this: &Bound<Self>, root: Any) -> PyResult<Parser> {
        let (builder, root) = (this.get(), operand(this, root)?);
        let inner = this.py().detach(|| builder.with(|p| p.build(root))).map_err(raise)?;
        Ok(Parser { inner, limits: builder.limits })
    }

    fn literal(this: &Bound<Self>, text: &str) -> Peg {
        make(this, |p| p.literal(text))
    }

    #[pyo3(signature = (token, negate = false))]
    fn token(this: &Bound<Self>, token: Any, negate: bool) -> PyResult<Peg> {
        if let Ok(ids) = token.extract::<Vec<i64>>().or_else(|_| token.extract().map(|id| vec![id])) {
            let ids = ids.into_iter().map(|id| natural(id, "token id")).collect::<PyResult<Vec<_>>>()?;
            return Ok(make(this, |p| p.token_ids(ids, negate)));
        } else if negate {
            return Err(GrammarError::new_err("to negate tokens, give their ids"));
        }
        let spellings = strings(token)?;
        Ok(make(this, |p| match &spellings[..] {
            [only] => p.token(only),
            _ => p.choice(spellings.iter().map(|spelling| p.token(spelling))),
        }))
    }

    #[pyo3(signature = (class_, min = 1, max = None))]
    fn chars(this: &Bound<Self>, class_: &str, min: i64, max: Option<i64>) -> PyResult<Peg> {
        let count = count(min, max)?;
        try_make(this, |p| p.chars(class_, count))
    }

    #[pyo3(signature = (*parts))]
    fn sequence(this: &Bound<Self>, parts: &Bound<PyTuple>) -> PyResult<Peg> {
        let parts = operands(this, parts)?;
        Ok(make(this, |p| p.sequence(parts)))
    }

    #[pyo3(signature = (*alternatives))]
    fn choice(this: &Bound<Self>, alternatives: &Bound<PyTuple>) -> PyResult<Peg> {
        let alternatives = operands(this, alternatives)?;
        Ok(make(this, |p| p.choice(alternatives)))
    }

    #[pyo3(signature = (item, min, max = SAME_AS_MIN))]
    fn repeat(this: &Bound<Self>, item: Any, min: i64, max: Option<i64>) -> PyResult<Peg> {
        let count = count(min, if max == SAME_AS_MIN { Some(min) } else { max })?;
        around(this, item, |p, item| p.repeat(item, count))
    }

    fn optional(this: &Bound<Self>, item: Any) -> PyResult<Peg> {
        around(this, item, peg::Builder::optional)
    }

    fn zero_or_more(this: &Bound<Self>, item: Any) -> PyResult<Peg> {
        around(this, item, peg::Builder::zero_or_more)
    }

    fn one_or_more(this: &Bound<Self>, item: Any) -> PyResult<Peg> {
        around(this, item, peg::Builder::one_or_more)
    }

    fn peek(this: &Bound<Self>, ahead: Any) -> PyResult<Peg> {
        around(this, ahead, peg::Builder::peek)
    }

    fn negate(this: &Bound<Self>, ahead: Any) -> PyResult<Peg> {
        around(this, ahead, peg::Builder::negate)
    }

    fn until(this: &Bound<Self>, delimiter: &str) -> Peg {
        make(this, |p| p.until(delimiter))
    }

    fn until_one_of(this: &Bound<Self>, delimiters: Any) -> PyResult<Peg> {
        let delimiters = strings(delimiters)?;
        Ok(make(this, |p| p.until_one_of(delimiters)))
    }

    #[pyo3(signature = (content, branches, optional = false))]
    fn through(this: &Bound<Self>, content: Any, branches: Any, optional: bool) -> PyResult<Peg> {
        let branch = |branch: PyResult<Bound<PyAny>>| {
            let branch = branch?;
            let (delimiter, rest): (_, Option<Bound<PyAny>>) = branch.extract().unwrap_or((branch.clone(), None));
            Ok((operand(this, &delimiter)?, rest.map(|rest| operand(this, &rest)).transpose()?))
        };
        let branches = if branches.is_instance_of::<PyString>() {
            vec![branch(Ok(branches.clone()))?]
        } else {
            branches.try_iter()?.map(branch).collect::<PyResult<_>>()?
        };
        let content = operand(this, content)?;
        try_make(this, |p| {
            let bind = |&(delimiter, rest): &(Handle, Option<Handle>)| {
                (delimiter.into_peg(p), rest.map(|rest| rest.into_peg(p)))
            };
            p.through(content, &Vec::from_iter(branches.iter().map(bind)), optional)
        })
    }

    fn string_content(this: &Bound<Self>, quote: char) -> PyResult<Peg> {
        try_make(this, |p| p.string_content(quote))
    }

    fn json_member(this: &Bound<Self>, key: &str, value: Any) -> PyResult<Peg> {
        around(this, value, |p, value| p.json_member(key, value))
    }

    #[pyo3(signature = (name, body, trigger = false))]
    fn rule(this: &Bound<Self>, name: &str, body: Any, trigger: bool) -> PyResult<Peg> {
        let mut body = body.clone();
        if body.is_callable() {
            let earlier = this.get().with(|p| p.reserve(name).map(peg::Peg::handle));
            if let Some(handle) = earlier {
                return Ok(Peg::new(this, handle));
            }
            body = body.call0()?;
        }
        around(this, &body, |p, body| if trigger { p.trigger_rule(name, body) } else { p.rule(name, body) })
    }

    #[pyo3(signature = (name, body, rest = None))]
    fn trigger_rule(this: &Bound<Self>, name: &str, body: Any, rest: Option<Any>) -> PyResult<Peg> {
        let Some(rest) = rest else { return Self::rule(this, name, body, true) };
        let (start, rest) = (operand(this, body)?, operand(this, rest)?);
        try_make(this, |p| p.scanned_rule(name, start, rest))
    }

    #[pyo3(name = "ref")]
    fn reference(this: &Bound<Self>, name: &str) -> Peg {
        make(this, |p| p.reference(name))
    }

    fn tag(this: &Bound<Self>, tag: &str, child: Any) -> PyResult<Peg> {
        around(this, child, |p, child| p.tag(tag, child))
    }

    fn atomic(this: &Bound<Self>, child: Any) -> PyResult<Peg> {
        around(this, child, peg::Builder::atomic)
    }

    #[pyo3(signature = (child, name, schema, raw = false))]
    fn schema(this: &Bound<Self>, child: Any, name: &str, schema: Any, raw: bool) -> PyResult<Peg> {
        let (builder, child) = (this.get(), operand(this, child)?);
        let schema = builder.limits.0.apply(|| schema_text(schema))?;
        let read = || builder.with(|p| p.schema(child, name, &schema, raw).map(peg::Peg::handle));
        Ok(Peg::new(this, detach_if_long(this.py(), schema.len(), read).map_err(raise)?))
    }

    fn gbnf(this: &Bound<Self>, child: Any, text: &str) -> PyResult<Peg> {
        around(this, child, |p, child| p.gbnf(child, text))
    }

    fn ac(this: &Bound<Self>, child: Any, delimiters: Any) -> PyResult<Peg> {
        let (child, delimiters) = (operand(this, child)?, strings(delimiters)?);
        try_make(this, |p| p.ac(child, delimiters))
    }
}

impl Peg {
    fn new(builder: This, handle: Handle) -> Self {
        Self { builder: builder.clone().unbind(), handle }
    }

    /// Applies `join` to this parser and `other`.
    fn with(
        &self,
        other: Any,
        join: impl for<'b> FnOnce(peg::Peg<'b>, peg::Peg<'b>) -> peg::Peg<'b>,
    ) -> PyResult<Self> {
        around(self.builder.bind(other.py()), other, |p, other| join(self.handle.into_peg(p), other.into_peg(p)))
    }
}

#[pymethods]
impl Peg {
    fn __add__(&self, next: Any) -> PyResult<Self> {
        self.with(next, |own, next| own + next)
    }

    fn __radd__(&self, first: Any) -> PyResult<Self> {
        self.with(first, |own, first| first + own)
    }

    fn __or__(&self, other: Any) -> PyResult<Self> {
        self.with(other, |own, other| own | other)
    }

    fn __ror__(&self, first: Any) -> PyResult<Self> {
        self.with(first, |own, first| first | own)
    }

    fn __lshift__(&self, next: Any) -> PyResult<Self> {
        self.with(next, |own, next| own << next)
    }

    fn __rlshift__(&self, first: Any) -> PyResult<Self> {
        self.with(first, |own, first| first << own)
    }
}
