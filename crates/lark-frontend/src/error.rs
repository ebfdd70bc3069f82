//! What can be wrong with a Lark grammar.

use gbnf_frontend::limits::LimitError;
use gbnf_frontend::regular::{RegexErrorKind, TooLarge};
use gbnf_frontend::{GbnfError, GbnfErrorKind, Place};
use schema_frontend::SchemaError;

/// A fault in a Lark grammar. `Display` gives the cause; the place and the hint are for the caller to show.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}")]
pub struct LarkError {
    /// What is wrong.
    pub kind: Box<LarkErrorKind>,
    place: Place,
}

/// The kinds of [`LarkError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message is the variant's description.
pub enum LarkErrorKind {
    #[error(transparent)]
    Syntax(GbnfErrorKind),
    #[error(transparent)]
    Regex(RegexErrorKind),
    #[error("in this schema, at {}: {}", .0.place(), .0)]
    Schema(SchemaError),
    #[error("`{0}` mixes upper and lower case")]
    MixedCase(String),
    #[error("`{name}` is not defined")]
    Undefined { name: String, nearest: Option<String>, is_common: bool },
    #[error("the start rule `{name}` is not defined")]
    MissingRoot { name: String, first: Option<String> },
    #[error("`{0}` is defined more than once")]
    Redefined(String),
    #[error("`{0}` is only declared, so no text matches it")]
    OnlyDeclared(String),
    #[error("`{name}` takes {expected} arguments, and here has {found}")]
    Arguments { name: String, expected: usize, found: usize },
    #[error("`%extend` must repeat the parameters of `{0}`")]
    OtherParameters(String),
    #[error("a terminal cannot hold {0}")]
    InTerminal(String),
    #[error("terminal `{0}` is made of itself")]
    RecursiveTerminal(String),
    #[error("a terminal with an anchor or look-around must not match the empty text")]
    EmptyTerminal,
    #[error("each end of a range must be one character")]
    BadRange,
    #[error("a regex can span lines only with the flag `x`")]
    RegexSpansLines,
    #[error("`{0}` cannot be imported")]
    UnknownModule(String),
    #[error("{0} is not supported")]
    Unsupported(String),
    #[error("this is too complex: {0}")]
    TooLarge(TooLarge),
}

pub(crate) type Result<T, E = LarkError> = std::result::Result<T, E>;

impl LarkErrorKind {
    pub(crate) fn at(self, place: &Place) -> LarkError {
        LarkError { kind: Box::new(self), place: place.clone() }
    }
}

impl From<GbnfError> for LarkError {
    fn from(error: GbnfError) -> Self {
        LarkErrorKind::Syntax(error.kind).at(&error.place)
    }
}

impl From<TooLarge> for LarkError {
    fn from(limit: TooLarge) -> Self {
        LarkErrorKind::TooLarge(limit).at(&Place::Unknown)
    }
}

impl From<LimitError> for LarkError {
    fn from(limit: LimitError) -> Self {
        TooLarge::from(limit).into()
    }
}

impl LarkError {
    /// The same error, at `place` unless it has a place of its own.
    pub(crate) fn or_at(self, place: &Place) -> Self {
        if self.place == Place::Unknown { Self { place: place.clone(), ..self } } else { self }
    }

    /// Where in the grammar it is.
    pub fn place(&self) -> Place {
        self.place.clone()
    }

    /// Whether a limit of size or nesting was passed.
    pub fn is_limit(&self) -> bool {
        use LarkErrorKind::*;
        match &*self.kind {
            Schema(error) => error.is_limit(),
            Regex(kind) => kind.is_limit(),
            kind => matches!(kind, TooLarge(_)),
        }
    }

    /// What the author can try.
    pub fn hint(&self) -> Option<String> {
        use LarkErrorKind::*;
        Some(match &*self.kind {
            Syntax(GbnfErrorKind::Unexpected { found: Some('\'' | '“' | '”' | '‘' | '’'), .. }) => {
                "a string is written in straight double quotes".into()
            }
            Syntax(GbnfErrorKind::Unexpected { .. }) => {
                "a rule is `name: ...` on a line of its own, with text in quotes and regexes between slashes".into()
            }
            Syntax(GbnfErrorKind::Unclosed { closer, .. }) => format!("end it with `{closer}`"),
            MixedCase(_) => "write a rule's name in lower case, and a terminal's in upper case".into(),
            Undefined { name, is_common: true, .. } => format!("add `%import common.{name}`"),
            Undefined { nearest: Some(nearest), .. } => format!("did you mean `{nearest}`?"),
            MissingRoot { name, first: Some(first) } => {
                format!("add `{name}: {first}`, or choose `{first}` as the root")
            }
            MissingRoot { name, .. } => format!("add a rule `{name}: ...`"),
            Redefined(_) => "use `%override` to replace a definition, or `%extend` to add to it".into(),
            OnlyDeclared(_) => "there is no post-lexer to supply it, so give it a definition".into(),
            InTerminal(_) | RecursiveTerminal(_) => "make the terminal a rule, with a name in lower case".into(),
            RegexSpansLines => r"end it with `/`, and write a line end as `\n`".into(),
            UnknownModule(_) => "only `common` and `unicode` are built in, so copy the definitions here".into(),
            _ => return None,
        })
    }
}
