//! The one error type of the API, and how a fault in a grammar is shown.

use std::fmt;
use std::path::PathBuf;

use gbnf_frontend::lazy::LazyError;
use gbnf_frontend::limits::LimitError;
use gbnf_frontend::regular::RegexError;
use gbnf_frontend::{GbnfError, Place};
use lark_frontend::LarkError;
use mask_cache::{BindError, BlobError, MatchError, VocabularyError};
use pda_core::BuildError;
use peg_frontend::peg::PegError;
use peg_frontend::tags::TagError;
use peg_frontend::tools::ToolsError;
use schema_frontend::{SchemaError, SchemaErrorKind};
use vocab_loader::{LoadError, LoadErrorKind};

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Anything that can go wrong. `Display` gives the whole message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each variant's type or message describes it.
pub enum Error {
    #[error(transparent)]
    Grammar(#[from] Box<GrammarError>),
    #[error("{}{error}", .file.as_ref().map_or_else(String::new, |file| format!("{}: ", file.display())))]
    Blob { error: BlobError, file: Option<PathBuf> },
    #[error(transparent)]
    Vocabulary(#[from] VocabularyError),
    #[error(transparent)]
    Load(#[from] Box<LoadError>),
    #[error(transparent)]
    Match(#[from] MatchError),
    #[error("{}", .0.iter().map(|(row, error)| format!("row {row}: {error}")).collect::<Vec<_>>().join("; "))]
    Rows(Vec<(usize, MatchError)>),
    #[error("{}: {error}", path.display())]
    Io { error: std::io::Error, path: PathBuf },
    #[error("the compile was cancelled")]
    Cancelled,
}

/// The classes of [`Error`] that bindings tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The grammar is wrong, or cannot be enforced.
    Grammar,
    /// The blob is damaged, too new or for another vocabulary.
    Blob,
    /// A limit of size, nesting or ambiguity was passed.
    Limit,
    /// A file could not be read or written.
    Io(std::io::ErrorKind),
    /// Any other bad input or bad call.
    Other,
}

impl Error {
    /// Its class.
    pub fn kind(&self) -> ErrorKind {
        let is_limit = |error: &MatchError| {
            matches!(error, MatchError::TooAmbiguous { .. } | MatchError::NoEnding { .. } | MatchError::Limit(_))
        };
        match self {
            Self::Grammar(error) if error.cause.is_limit() => ErrorKind::Limit,
            Self::Grammar(_) => ErrorKind::Grammar,
            Self::Blob { .. } => ErrorKind::Blob,
            Self::Match(error) if is_limit(error) => ErrorKind::Limit,
            Self::Rows(rows) if rows.iter().all(|row| is_limit(&row.1)) => ErrorKind::Limit,
            Self::Io { error, .. } => ErrorKind::Io(error.kind()),
            Self::Vocabulary(VocabularyError::TooLarge | VocabularyError::TokenTooLong { .. }) => ErrorKind::Limit,
            Self::Load(error) if error.kind.is_limit() => ErrorKind::Limit,
            Self::Load(error) => match &error.kind {
                LoadErrorKind::NotFound => ErrorKind::Io(std::io::ErrorKind::NotFound),
                LoadErrorKind::Io(error) => ErrorKind::Io(error.kind()),
                _ => ErrorKind::Other,
            },
            _ => ErrorKind::Other,
        }
    }

    /// The same error, said to be about `path` if it is about a grammar or a blob.
    pub fn in_file(mut self, path: impl Into<PathBuf>) -> Self {
        match &mut self {
            Self::Grammar(error) => error.file = Some(path.into()),
            Self::Blob { file, .. } => *file = Some(path.into()),
            _ => {}
        }
        self
    }
}

impl From<BlobError> for Error {
    fn from(error: BlobError) -> Self {
        Self::Blob { error, file: None }
    }
}

/// What is wrong with a grammar.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each variant's type or message describes it.
pub enum Cause {
    #[error(transparent)]
    Gbnf(#[from] GbnfError),
    #[error(transparent)]
    Regex(#[from] RegexError),
    #[error(transparent)]
    Schema(#[from] SchemaError),
    #[error(transparent)]
    Lark(#[from] LarkError),
    #[error(transparent)]
    Tag(#[from] TagError),
    #[error(transparent)]
    Peg(#[from] PegError),
    #[error(transparent)]
    Tools(#[from] ToolsError),
    #[error(transparent)]
    Lazy(#[from] LazyError),
    #[error(transparent)]
    Bind(#[from] BindError),
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error(transparent)]
    Limit(#[from] LimitError),
    #[error("this is not {what}: {error}")]
    Json { what: &'static str, error: serde_json::Error },
    #[error("the file must be saved as UTF-8: {0}")]
    NotUtf8(std::str::Utf8Error),
    #[error("the regex {0}")]
    UnclearRegex(&'static str),
    #[error("there is no built-in grammar `{0}`")]
    NoSuchBuiltin(String),
}

impl Cause {
    fn is_limit(&self) -> bool {
        match self {
            Self::Gbnf(error) => error.is_limit(),
            Self::Regex(error) => error.is_limit(),
            Self::Schema(error) => error.is_limit(),
            Self::Lark(error) => error.is_limit(),
            Self::Tag(error) => error.is_limit(),
            Self::Peg(error) => error.is_limit(),
            Self::Tools(error) => error.is_limit(),
            Self::Lazy(error) => error.is_limit(),
            cause => matches!(cause, Self::Limit(_) | Self::Build(BuildError::Passed(_) | BuildError::Limit { .. })),
        }
    }

    fn place(&self) -> Place {
        match self {
            Self::Gbnf(GbnfError { place, .. })
            | Self::Bind(BindError { place, .. })
            | Self::Build(BuildError::NeverFinishes { place, .. }) => place.clone(),
            Self::Regex(error) => error.place(),
            Self::Schema(error) => error.place(),
            Self::Lark(error) => error.place(),
            Self::Tag(error) => error.place(),
            Self::Peg(error) => error.place(),
            Self::Tools(error) => error.place(),
            Self::Lazy(error) => error.place(),
            _ => Place::Unknown,
        }
    }

    fn hint(&self) -> Option<String> {
        match self {
            Self::Gbnf(error) => error.hint(),
            Self::Lark(error) => error.hint(),
            Self::Tag(error) => error.hint(),
            Self::Peg(error) => error.hint(),
            Self::Tools(error) => error.hint(),
            Self::Lazy(error) => error.hint(),
            Self::Bind(BindError { nearest: Some(nearest), .. }) => Some(format!("did you mean `{nearest}`?")),
            Self::Bind(_) => Some("check the tokenizer, or put it in quotes if it is text".into()),
            Self::Build(BuildError::NeverFinishes { .. }) => Some(
                "it needs an alternative that is not recursive, and whose characters the vocabulary can write".into(),
            ),
            Self::Schema(SchemaError { kind: SchemaErrorKind::Unenforceable(_), .. }) => {
                Some("the `lenient` option drops it, and then the output must be validated".into())
            }
            Self::NoSuchBuiltin(_) => {
                Some(format!("there are {}", Vec::from_iter(crate::Grammar::builtin_names()).join(", ")))
            }
            _ => None,
        }
    }
}

/// A fault in a grammar, with all that a person needs to find it.
#[derive(Debug)]
pub struct GrammarError {
    /// What is wrong.
    pub cause: Cause,
    /// The file, if the grammar came from one.
    pub file: Option<PathBuf>,
    /// Where in the grammar it is.
    pub place: Place,
    /// The line of the source at that place.
    pub source_line: Option<String>,
    /// What the author can try.
    pub hint: Option<String>,
}

impl GrammarError {
    /// The error for `cause` in a grammar whose source is `text`.
    pub(crate) fn locate(cause: impl Into<Cause>, text: Option<&str>) -> Error {
        let cause = cause.into();
        let place = cause.place();
        let source_line = match (&place, text) {
            (Place::Text { line, .. }, Some(text)) => {
                text.trim_start_matches('\u{FEFF}').lines().nth((*line as usize).saturating_sub(1))
            }
            _ => None,
        };
        Box::new(Self { hint: cause.hint(), cause, file: None, place, source_line: source_line.map(String::from) })
            .into()
    }
}

impl std::error::Error for GrammarError {}

impl fmt::Display for GrammarError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.file.as_ref().map(|file| file.display()), &self.place) {
            (Some(file), Place::Text { line, column }) => write!(out, "{file}:{line}:{column}: ")?,
            (Some(file), place) => write!(out, "{file}{place}: ")?,
            (None, Place::Unknown) => {}
            (None, place) => write!(out, "{place}: ")?,
        }
        write!(out, "{}", self.cause)?;
        if let (Some(text), &Place::Text { line, column }) = (&self.source_line, &self.place) {
            write!(out, "\n{}", Excerpt { text, line, column })?;
        }
        self.hint.iter().try_for_each(|hint| write!(out, "\nhint: {hint}"))
    }
}

/// Shows a line of text with a caret under one column.
pub(crate) struct Excerpt<'a> {
    pub text: &'a str,
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Excerpt<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const CONTEXT_CHARS: usize = 70;
        let before = (self.column as usize).saturating_sub(1);
        let skipped = before.saturating_sub(CONTEXT_CHARS);
        let visible = |char: char| if char.is_control() { ' ' } else { char };
        let shown: String = self.text.chars().skip(skipped).take(2 * CONTEXT_CHARS).map(visible).collect();
        let (gutter, dots) = (self.line.to_string(), if skipped > 0 { "..." } else { "" });
        let (blank, indent) = (" ".repeat(gutter.len()), " ".repeat(dots.len() + before - skipped));
        write!(out, "  {gutter} | {dots}{shown}\n  {blank} | {indent}^")
    }
}
