//! What can go wrong, and where.

use std::fmt;
use std::path::PathBuf;

use mask_cache::{TokenId, Vocabulary, VocabularyError};

/// Why a source gave no vocabulary.
#[derive(Debug, thiserror::Error)]
#[error("{}: {}{kind}", path.display(), place.as_ref().map_or(String::new(), |place| format!("{place}: ")))]
pub struct LoadError {
    /// The file at fault, or else the source as the caller wrote it.
    pub path: PathBuf,
    /// The part of the file at fault, if any one part is.
    pub place: Option<Place>,
    /// The cause.
    pub kind: LoadErrorKind,
}

/// A part of a tokenizer file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// A line, counted from 1.
    Line(usize),
    /// A key of a JSON document or of GGUF metadata.
    Key(String),
    /// The entry of one token.
    Token(TokenId),
}

/// The cause of a [`LoadError`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadErrorKind {
    /// Nothing is at the path, and it is neither a built-in name nor a Hugging Face id.
    #[error(
        "no such file or folder (a built-in vocabulary is `o200k_base` or `cl100k_base`, and a Hugging Face id is \
         `owner/name` or `owner/name@revision`)"
    )]
    NotFound,
    /// The system refused a read.
    #[error("{0}")]
    Io(#[from] std::io::Error),
    /// The source needs a Cargo feature that this build lacks.
    #[error("no such file or folder, and this build lacks the `{feature}` feature that would supply it")]
    FeatureDisabled {
        /// The name of the feature.
        feature: &'static str,
    },
    /// The folder or the model holds no file to read.
    #[error("found no {wanted}")]
    NoTokenizer {
        /// The files that would have served.
        wanted: &'static str,
    },
    /// The folder holds several equally good files, which may belong to different models.
    #[error("the folder has several tokenizer files ({}); name one of them", names.join(", "))]
    SeveralTokenizers {
        /// The names of the files.
        names: Vec<String>,
    },
    /// The file is in no tokenizer format.
    #[error("not a tokenizer.json, GGUF, tiktoken, SentencePiece or tekken file")]
    UnknownFormat,
    /// The file is the stub that Git leaves in place of a large file.
    #[error("this is a Git LFS pointer; run `git lfs pull` to get the file itself")]
    LfsPointer,
    /// The format, or one of its options, is not supported. The string names it.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// A text file is in another encoding, or is not text.
    #[error("not UTF-8 text: {0}")]
    NotUtf8(#[from] std::str::Utf8Error),
    /// The file is not JSON, or not of the right shape. The inner error has the line and the column.
    #[error("unexpected JSON: {0}")]
    Json(#[from] serde_json::Error),
    /// Something else stands where the format requires what the string describes.
    #[error("expected {0}")]
    Expected(&'static str),
    /// The file ends before the data that it declares.
    #[error("the file is cut short, or a length in it is wrong")]
    Truncated,
    /// The file holds or declares more data than any tokenizer has.
    #[error("too large for a tokenizer: the limit is {} MiB", limit_bytes >> 20)]
    TooLarge {
        /// The most that is read from one file.
        limit_bytes: u64,
    },
    /// The file or the caller asks for more than [`Vocabulary::MAX_SIZE`] ids.
    #[error("this needs {size} token ids, and the limit is {}", Vocabulary::MAX_SIZE)]
    TooManyIds {
        /// The number of ids asked for.
        size: u64,
    },
    /// Two tokens have the same id.
    #[error("two tokens have the id {0}")]
    DuplicateId(TokenId),
    /// The tokens were read, but do not make a vocabulary.
    #[error("{0}")]
    Vocabulary(#[from] VocabularyError),
    /// The Hub does not show this model to this user. It hides whether a private model exists.
    #[error(
        "no such file or folder, and the Hugging Face Hub answers {status}: check the id and the revision, and set \
         HF_TOKEN if the model is private or gated"
    )]
    HubRefused {
        /// The HTTP status.
        status: u16,
    },
    /// The model is not cached, and the Hub gave no usable answer. The string says why.
    #[error("no such file or folder, not in the Hugging Face cache, and the Hub is unavailable: {0}")]
    HubUnavailable(String),
    /// A download could not be stored.
    #[error("cannot write {} in the Hugging Face cache: {error}", path.display())]
    HubCache {
        /// The file being written.
        path: PathBuf,
        /// The system's reason.
        error: std::io::Error,
    },
}

/// A [`LoadError`] that does not know its file yet, so that parsers need no paths.
#[derive(Debug)]
pub(crate) struct Fault {
    place: Option<Place>,
    kind: LoadErrorKind,
}

impl Fault {
    pub(crate) fn within(self, path: impl Into<PathBuf>) -> LoadError {
        LoadError { path: path.into(), place: self.place, kind: self.kind }
    }
}

impl<Cause: Into<LoadErrorKind>> From<Cause> for Fault {
    fn from(cause: Cause) -> Self {
        Self { place: None, kind: cause.into() }
    }
}

impl LoadErrorKind {
    /// Whether the source is too large, rather than wrong.
    pub fn is_limit(&self) -> bool {
        matches!(
            self,
            Self::TooLarge { .. }
                | Self::TooManyIds { .. }
                | Self::Vocabulary(VocabularyError::TooLarge | VocabularyError::TokenTooLong { .. })
        )
    }

    pub(crate) fn at(self, place: Place) -> Fault {
        Fault { place: Some(place), kind: self }
    }

    pub(crate) fn at_key(self, key: &str) -> Fault {
        self.at(Place::Key(key.to_owned()))
    }

    pub(crate) fn within(self, path: impl Into<PathBuf>) -> LoadError {
        Fault::from(self).within(path)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Key(key) => write!(f, "key `{}`", key.escape_debug()),
            Self::Token(id) => write!(f, "token {id}"),
        }
    }
}
