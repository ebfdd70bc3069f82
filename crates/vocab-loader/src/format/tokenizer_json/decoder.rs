//! Reduces a tokenizer's `decoder` to a [`Spelling`].
//!
//! A mask needs each token to have the same bytes wherever it stands. Steps that look at a token's neighbours, such as
//! `WordPiece`, break that, and are refused.

use serde::Deserialize;

use crate::LoadErrorKind;
use crate::spelling::{METASPACE, Spelling};

/// One step of a decoder. Which fields are present depends on its type.
#[derive(Deserialize)]
#[serde(expecting = "a decoder object")]
pub(super) struct Step {
    r#type: String,
    #[serde(default)]
    decoders: Vec<Step>,
    replacement: Option<char>,
    pattern: Option<Pattern>,
    content: Option<String>,
    #[serde(default)]
    stop: usize,
}

#[derive(Deserialize)]
#[serde(expecting = "a pattern object")]
struct Pattern {
    /// Absent when the pattern is a regular expression.
    #[serde(rename = "String")]
    literal: Option<String>,
}

impl Step {
    pub(super) fn spelling(&self) -> Result<Spelling, LoadErrorKind> {
        let (mut byte_level, mut byte_fallback, mut space) = (false, false, None);
        let mut is_fused = false;
        for step in self.leaves() {
            let unsupported = |what: &str| LoadErrorKind::Unsupported(format!("the `{}` decoder{what}", step.r#type));
            match step.r#type.as_str() {
                "ByteLevel" => (byte_level, is_fused) = (true, true),
                "ByteFallback" => byte_fallback = true,
                "Fuse" => is_fused = true,
                "Metaspace" | "Replace" => {
                    let marker = step.space_marker().filter(|&marker| space.is_none_or(|earlier| earlier == marker));
                    space = Some(marker.ok_or_else(|| unsupported(" for anything but one character as a space"))?);
                }
                // Once the tokens are joined, this drops only the space that opens the whole text.
                "Strip" if is_fused && step.is_about_spaces() && step.stop == 0 => {}
                "Strip" => return Err(unsupported(" for anything but the text's leading space")),
                _ => return Err(unsupported("")),
            }
        }
        if !byte_level {
            Ok(Spelling::Text { space: space.unwrap_or(' '), byte_fallback })
        } else if space.is_none() && !byte_fallback {
            Ok(Spelling::ByteLevel)
        } else {
            Err(LoadErrorKind::Unsupported("the `ByteLevel` decoder with a step that rewrites pieces".to_owned()))
        }
    }

    /// The steps in order, with sequences opened. serde_json's nesting limit bounds the recursion.
    fn leaves(&self) -> Vec<&Self> {
        if self.r#type == "Sequence" { self.decoders.iter().flat_map(Self::leaves).collect() } else { vec![self] }
    }

    /// The character that a `Metaspace` or `Replace` step turns into a space, if that is what it does.
    fn space_marker(&self) -> Option<char> {
        if self.r#type == "Metaspace" {
            return Some(self.replacement.unwrap_or(METASPACE));
        }
        self.pattern.as_ref()?.literal.as_ref()?.parse().ok().filter(|_| self.is_about_spaces())
    }

    fn is_about_spaces(&self) -> bool {
        self.content.as_deref() == Some(" ")
    }
}
