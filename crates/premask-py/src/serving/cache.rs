//! `premask.serving.Cache` and `premask.serving.Reader`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Arc, Mutex};

use premask::serving::{self, CacheOptions, Level, Request};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::{lock, process};
use crate::compiled::CompiledGrammar;
use crate::errors::{Error, natural, raise};
use crate::grammar::Grammar;
use crate::limits::Limits;
use crate::schema::{SchemaArguments, schema_text};
use crate::vocabulary::Vocabulary;

const MAX_WAITING_MESSAGES: usize = 256;

fn request<'a>(kind: &str, text: &'a str) -> PyResult<Request<'a>> {
    Request::named(kind, text).ok_or_else(|| Error::new_err(format!("there is no kind of request {kind:?}")))
}

fn reader(documents: Option<&Bound<PyAny>>, options: Option<&Bound<PyDict>>) -> PyResult<serving::Reader> {
    let mut texts = BTreeMap::new();
    if let Some(documents) = documents {
        let items = documents.call_method0("items");
        for item in items.map_err(|_| Error::new_err("a server's documents must be a mapping"))?.try_iter()? {
            let (uri, schema): (String, Bound<PyAny>) = item?.extract()?;
            texts.insert(uri, schema_text(&schema)?);
        }
    }
    Ok(serving::Reader::new(SchemaArguments::new(options)?.options, texts))
}

#[pyclass(frozen, module = "premask.serving")]
pub struct Reader {
    reader: serving::Reader,
    limits: premask::Limits,
}

#[pymethods]
impl Reader {
    #[new]
    #[pyo3(signature = (*, limits = None, documents = None, **options))]
    fn new(
        limits: Option<&Limits>,
        documents: Option<&Bound<PyAny>>,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Self> {
        let limits = Limits::or_default(limits);
        Ok(Self { reader: limits.apply(|| reader(documents, options))?, limits })
    }

    fn check(&self, py: Python, kind: &str, text: &str) -> PyResult<()> {
        let request = request(kind, text)?;
        py.detach(|| self.limits.apply(|| self.reader.check(request))).map_err(raise)
    }
}

#[pyclass(frozen, module = "premask.serving")]
pub struct Cache {
    cache: Arc<serving::Cache>,
    logger: Py<PyAny>,
    /// Background threads never take the GIL, so messages wait here for the next call.
    messages: Mutex<Receiver<(Level, String)>>,
}

#[pymethods]
impl Cache {
    #[new]
    #[pyo3(signature = (
        vocab, *, max_bytes = None, folder = None, max_folder_bytes = None, threads = None, logger = None,
        limits = None, documents = None, **options
    ))]
    #[allow(clippy::too_many_arguments)]
    fn new(
        vocab: &Bound<Vocabulary>,
        max_bytes: Option<i64>,
        folder: Option<PathBuf>,
        max_folder_bytes: Option<i64>,
        threads: Option<i64>,
        logger: Option<Bound<PyAny>>,
        limits: Option<&Limits>,
        documents: Option<&Bound<PyAny>>,
        options: Option<&Bound<PyDict>>,
    ) -> PyResult<Self> {
        let logger =
            logger.map_or_else(|| vocab.py().import("logging")?.call_method1("getLogger", ("premask",)), Ok)?;
        let (usual, (sender, messages)) = (CacheOptions::default(), sync_channel(MAX_WAITING_MESSAGES));
        let limits = Limits::or_default(limits);
        let options = CacheOptions {
            max_bytes: max_bytes.map_or(Ok(usual.max_bytes), |bytes| natural(bytes, "max_bytes"))?,
            folder,
            max_folder_bytes: max_folder_bytes
                .map_or(Ok(usual.max_folder_bytes), |bytes| natural(bytes, "max_folder_bytes"))?,
            threads: threads.map_or(Ok(usual.threads), |threads| natural(threads, "number of threads"))?,
            reader: limits.apply(|| reader(documents, options))?,
            limits,
            log: Arc::new(move |level, message| _ = sender.try_send((level, message))),
        };
        let cache = Arc::new(serving::Cache::new(&vocab.get().0, options).map_err(raise)?);
        process::watch(&cache);
        Ok(Self { cache, logger: logger.unbind(), messages: messages.into() })
    }

    #[pyo3(signature = (kind, text = ""))]
    fn get(&self, py: Python, kind: &str, text: &str) -> PyResult<CompiledGrammar> {
        let request = request(kind, text)?;
        // A hit takes less time than handing the GIL over and back can.
        let found = self.cache.find(request).map_or_else(|| py.detach(|| self.cache.get(request)), Ok);
        self.log(py).and(found.map(CompiledGrammar).map_err(raise))
    }

    fn compile(&self, py: Python, grammar: &Grammar) -> PyResult<CompiledGrammar> {
        let found = py.detach(|| self.cache.compile(&grammar.0));
        self.log(py).and(found.map(CompiledGrammar).map_err(raise))
    }

    fn wait(&self, py: Python) -> PyResult<()> {
        py.detach(|| self.cache.wait());
        self.log(py)
    }

    fn clear(&self) {
        self.cache.clear();
    }

    #[getter]
    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let json = serde_json::to_string(&self.cache.stats()).expect("statistics are plain data");
        py.import("json")?.call_method1("loads", (json,))
    }
}

impl Cache {
    fn log(&self, py: Python) -> PyResult<()> {
        let messages: Vec<_> = lock(&self.messages).try_iter().collect();
        messages.into_iter().try_for_each(|(level, message)| {
            let method = if level <= Level::Warn { "warning" } else { "info" };
            self.logger.call_method1(py, method, ("premask: %s", message)).map(drop)
        })
    }
}
