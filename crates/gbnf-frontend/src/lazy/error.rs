//! What can be wrong with the triggers of a lazy grammar.

use std::fmt;

use super::TriggerToken;
use crate::Place;
use crate::limits::LimitError;
use crate::regular::{RegexError, TooLarge};

/// One trigger, as errors name it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// A word.
    Word(String),
    /// A pattern.
    Pattern(String),
    /// A token.
    Token(TriggerToken),
}

impl fmt::Display for Trigger {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN_CHARS: usize = 100;
        let (kind, text) = match self {
            Self::Word(text) => ("word", text),
            Self::Pattern(text) => ("pattern", text),
            Self::Token(TriggerToken::Spelling(text)) => ("token", text),
            Self::Token(TriggerToken::Id(id)) => return write!(out, "the trigger token {id}"),
        };
        write!(out, "the trigger {kind} `")?;
        for char in text.chars().take(SHOWN_CHARS) {
            if char.is_control() { write!(out, "{}", char.escape_debug()) } else { write!(out, "{char}") }?;
        }
        out.write_str(if text.chars().nth(SHOWN_CHARS).is_some() { "...`" } else { "`" })
    }
}

/// Why a grammar cannot be made lazy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // Each message is the variant's description.
pub enum LazyError {
    #[error("a lazy grammar needs at least one trigger")]
    NoTriggers,
    #[error("{0} fires before there is any text")]
    Empty(Trigger),
    #[error("{trigger}{}: {error}", within(.error))]
    Pattern { trigger: Trigger, error: RegexError },
    #[error("{0} matches no text")]
    NeverFires(Trigger),
    #[error("the grammar can never begin with {0}")]
    NeverBegins(Trigger),
    #[error("{0} is not in the vocabulary")]
    UnknownToken(Trigger),
    #[error("{0} is not valid UTF-8, and the grammar begins with text")]
    NotText(Trigger),
    #[error("it takes a vocabulary to compare the text and the ids of tokens at the start of this lazy grammar")]
    NeedsVocabulary,
    #[error("a trigger reaches inside a part of the grammar that cannot be cut")]
    CannotCut,
    #[error(transparent)]
    Limit(#[from] LimitError),
    #[error("the triggers are too complex for this grammar: {0}")]
    TooLarge(#[from] TooLarge),
}

fn within(error: &RegexError) -> String {
    if error.place() == Place::Unknown { String::new() } else { format!(", {}", error.place()) }
}

impl LazyError {
    /// Where in the grammar it is. A trigger is not a part of that text, so the message names it instead.
    pub fn place(&self) -> Place {
        Place::Unknown
    }

    /// Whether a limit of size or nesting was passed.
    pub fn is_limit(&self) -> bool {
        match self {
            Self::Pattern { error, .. } => error.is_limit(),
            error => matches!(error, Self::TooLarge(_) | Self::Limit(_)),
        }
    }

    /// What the author can try.
    pub fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoTriggers => "give a word, a pattern or a token",
            Self::Empty(_) => "a grammar that applies from the start needs no trigger",
            Self::NeverBegins(Trigger::Pattern(_)) => {
                "the grammar starts at the pattern's first capture group that is not empty, or else at its match"
            }
            Self::NeverBegins(_) => "the grammar must match the trigger too, as the start of its text",
            Self::UnknownToken(_) => "check the tokenizer, or give it as a word if it is text",
            Self::NeedsVocabulary => "it compiles as it is; to export it, name each token by its spelling",
            Self::CannotCut => "use a shorter trigger",
            _ => return None,
        };
        Some(hint.into())
    }
}
