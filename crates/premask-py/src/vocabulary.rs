//! `premask.Vocabulary`.

use std::path::PathBuf;

use premask::{AddedToken, TokenId, TokenizerModel, TokenizerSnapshot};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{IntoPyDict, PyBytes, PyTuple};

use crate::errors::{Error, natural, raise};

#[pyclass(frozen, module = "premask")]
pub struct Vocabulary(pub premask::Vocabulary);

/// The ids in any iterable of integers.
pub fn token_ids(ids: &Bound<PyAny>) -> PyResult<Vec<TokenId>> {
    ids.try_iter()?.map(|id| natural(id?.extract()?, "token id")).collect()
}

/// `premask._huggingface.Snapshot`.
#[derive(FromPyObject)]
struct Snapshot {
    model: Model,
    added_tokens: Vec<(TokenId, String, bool)>,
    eos_token_ids: Vec<TokenId>,
    name_or_path: PathBuf,
}

#[derive(FromPyObject)]
enum Model {
    TokenizerJson(String),
    SentencePiece(PyBackedBytes),
    Ranks(Vec<(TokenId, PyBackedBytes)>),
}

impl From<Snapshot> for TokenizerSnapshot {
    fn from(Snapshot { model, added_tokens, eos_token_ids, name_or_path }: Snapshot) -> Self {
        let model = match model {
            Model::TokenizerJson(text) => TokenizerModel::TokenizerJson(text),
            Model::SentencePiece(proto) => TokenizerModel::SentencePiece(proto.to_vec()),
            Model::Ranks(ranks) => {
                TokenizerModel::Ranks(ranks.iter().map(|(id, bytes)| (*id, bytes.to_vec())).collect())
            }
        };
        let added_tokens = added_tokens.into_iter().map(|(id, content, special)| AddedToken { id, content, special });
        Self { model, added_tokens: added_tokens.collect(), eos_token_ids, name_or_path }
    }
}

#[pymethods]
impl Vocabulary {
    #[new]
    #[pyo3(signature = (tokens, *, eos_token_ids, special_token_ids = None))]
    fn new(
        py: Python,
        tokens: &Bound<PyAny>,
        eos_token_ids: &Bound<PyAny>,
        special_token_ids: Option<&Bound<PyAny>>,
    ) -> PyResult<Self> {
        let tokens = tokens.try_iter()?.map(|token| Ok(token?.extract()?)).collect::<PyResult<Vec<PyBackedBytes>>>()?;
        let special_token_ids = special_token_ids.map(token_ids).transpose()?.unwrap_or_default();
        let eos_token_ids = token_ids(eos_token_ids)?;
        py.detach(|| premask::Vocabulary::new(&tokens, &eos_token_ids, &special_token_ids)).map(Self).map_err(raise)
    }

    #[staticmethod]
    #[pyo3(signature = (source = premask::Vocabulary::DEFAULT_SOURCE.into(), *, eos_token_ids = None))]
    fn load(py: Python, source: PathBuf, eos_token_ids: Option<&Bound<PyAny>>) -> PyResult<Self> {
        let eos_token_ids = eos_token_ids.map(token_ids).transpose()?;
        py.detach(|| premask::Vocabulary::load(source, eos_token_ids.as_deref())).map(Self).map_err(raise)
    }

    #[staticmethod]
    #[pyo3(signature = (tokenizer, *, eos_token_ids = None, size = None))]
    fn from_huggingface(
        py: Python,
        tokenizer: &Bound<PyAny>,
        eos_token_ids: Option<&Bound<PyAny>>,
        size: Option<i64>,
    ) -> PyResult<Self> {
        let eos_token_ids = eos_token_ids.map(token_ids).transpose()?;
        let size = size.map(|size| natural(size, "vocabulary size")).transpose()?;
        let snapshot: Snapshot =
            py.import("premask._huggingface")?.call_method1("snapshot", (tokenizer,))?.extract()?;
        let snapshot = snapshot.into();
        let vocabulary = py.detach(|| premask::Vocabulary::from_huggingface(&snapshot, eos_token_ids.as_deref(), size));
        vocabulary.map(Self).map_err(raise)
    }

    #[getter]
    fn fingerprint(&self) -> String {
        format!("{:032x}", self.0.fingerprint())
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    #[getter]
    fn eos_token_ids(&self) -> Vec<TokenId> {
        self.0.eos_token_ids().into()
    }

    #[getter]
    fn special_token_ids(&self) -> Vec<TokenId> {
        self.0.special_token_ids().into()
    }

    fn token_bytes(&self, id: i64) -> PyResult<&[u8]> {
        let bytes = id.try_into().ok().and_then(|id| self.0.token_bytes(id));
        bytes.ok_or_else(|| {
            Error::new_err(format!("token {id} is not in the vocabulary, which has {} ids", self.size()))
        })
    }

    fn __len__(&self) -> usize {
        self.size()
    }

    fn __repr__(&self) -> String {
        format!("<premask.Vocabulary of {} ids>", self.size())
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let tokens = (0..).map_while(|id| self.0.token_bytes(id)).map(|bytes| PyBytes::new(py, bytes));
        let ids = [("eos_token_ids", self.eos_token_ids()), ("special_token_ids", self.special_token_ids())];
        ((tokens.collect::<Vec<_>>(),), ids.into_py_dict(py)?).into_pyobject(py)
    }
}
