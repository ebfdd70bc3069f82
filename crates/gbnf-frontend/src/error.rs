//! What can be wrong with GBNF, with element arrays, or with writing either.

use crate::Place;
use crate::limits::LimitError;

/// A fault in a grammar. `Display` gives the cause; the place and the hint are for the caller to show.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}")]
pub struct GbnfError {
    /// What is wrong.
    pub kind: GbnfErrorKind,
    /// Where it is.
    pub place: Place,
}

/// The kinds of [`GbnfError`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message is the variant's description.
pub enum GbnfErrorKind {
    #[error("expected {expected}, found {}", describe(*.found))]
    Unexpected { expected: &'static str, found: Option<char> },
    #[error("this {what} is never closed")]
    Unclosed { what: &'static str, closer: char },
    #[error("unknown escape `\\{0}`")]
    UnknownEscape(char),
    #[error("U+{0:04X} is not a character")]
    NotACharacter(u32),
    #[error("this number is too large")]
    NumberTooLarge,
    #[error("the range from {min} to {max} is reversed")]
    ReversedRange { min: u64, max: u64 },
    #[error("rule `{name}` is not defined")]
    UndefinedRule { name: String, nearest: Option<String> },
    #[error("the start rule `{name}` is not defined")]
    MissingRoot { name: String, first: Option<String> },
    #[error(transparent)]
    Limit(LimitError),
    #[error("malformed element array: {0}")]
    MalformedElements(&'static str),
    #[error("element arrays hold token ids, and `{0}` is a spelling")]
    UnresolvedToken(String),
    #[error("GBNF has no terminal for the tokens `{0}`")]
    UnwritableTokens(String),
    #[error("llama.cpp's grammars cannot express {0}")]
    Inexpressible(&'static str),
}

fn describe(found: Option<char>) -> String {
    match found {
        None => "the end of the grammar".into(),
        Some('\n' | '\r') => "the end of the line".into(),
        Some(char) if char.is_ascii_graphic() => format!("`{char}`"),
        Some(char) => format!("`{}` (U+{:04X})", char.escape_debug(), u32::from(char)),
    }
}

impl GbnfErrorKind {
    pub(crate) fn at(self, place: Place) -> GbnfError {
        GbnfError { kind: self, place }
    }

    /// Whether a limit was passed, rather than the grammar being wrong.
    pub fn is_limit(&self) -> bool {
        matches!(self, Self::Limit(_))
    }
}

impl From<LimitError> for GbnfError {
    fn from(limit: LimitError) -> Self {
        GbnfErrorKind::Limit(limit).at(Place::Unknown)
    }
}

impl GbnfError {
    /// Whether a limit was passed, rather than the grammar being wrong.
    pub fn is_limit(&self) -> bool {
        self.kind.is_limit()
    }

    /// What the author can try.
    pub fn hint(&self) -> Option<String> {
        use GbnfErrorKind::*;
        Some(match &self.kind {
            Unexpected { found: Some('“' | '”' | '‘' | '’'), .. } => {
                "use straight quotes, not typographic ones".into()
            }
            Unexpected { found: Some(':' | '='), .. } => {
                "each rule starts on a line of its own, as `name ::= ...`".into()
            }
            Unexpected { found: Some('*' | '+' | '?' | '{'), .. } => {
                "a repeat follows its item, as in `x*` or `x{1,3}`".into()
            }
            Unexpected { .. } => "a rule is `name ::= ...`, with text in quotes and comments after `#`".into(),
            Unclosed { closer, .. } => format!("end it with `{closer}`"),
            UnknownEscape('d' | 'w' | 's' | 'D' | 'W' | 'S' | 'p') => {
                "GBNF has no shorthand classes: write `[0-9]`, `[a-z]` and so on".into()
            }
            UnknownEscape(_) => r"the escapes are \n, \r, \t, \xHH, \uHHHH, \UHHHHHHHH and any punctuation".into(),
            NotACharacter(_) => r"write a character past U+FFFF whole, as in \U0001F600".into(),
            NumberTooLarge => "leave the upper bound out for no bound, as in `{1,}`".into(),
            ReversedRange { .. } => "write the smaller number first".into(),
            UndefinedRule { nearest: Some(nearest), .. } => format!("did you mean `{nearest}`?"),
            UndefinedRule { name, .. } => format!("define it with `{name} ::= ...`, or write \"{name}\" if it is text"),
            MissingRoot { name, first: Some(first) } => {
                format!("add `{name} ::= {first}`, or choose `{first}` as the root")
            }
            MissingRoot { name, .. } => format!("add a rule `{name} ::= ...`"),
            Limit(LimitError::Nesting(_)) => "move inner groups into rules of their own".into(),
            UnresolvedToken(_) => "give a vocabulary, or name the token by id, as in `<[42]>`".into(),
            UnwritableTokens(_) => "name the tokens by id, or export element arrays with a vocabulary".into(),
            MalformedElements(_) | Limit(_) | Inexpressible(_) => return None,
        })
    }
}
