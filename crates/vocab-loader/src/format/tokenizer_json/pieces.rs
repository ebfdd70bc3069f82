//! `model.vocab`: an object from piece to id for BPE, or an array of `[piece, score]` in order of id for Unigram.
//!
//! Older files have no `model.type`, so the shape decides. Pieces borrow from the file unless they hold an escape.

use std::borrow::Cow;
use std::fmt;

use mask_cache::TokenId;
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub(super) struct Pieces<'a>(Vec<(Piece<'a>, TokenId)>);

/// serde borrows a `Cow` only where it is a field of its own.
#[derive(Deserialize)]
#[serde(transparent)]
struct Piece<'a>(#[serde(borrow)] Cow<'a, str>);

impl Pieces<'_> {
    pub(super) fn iter(&self) -> impl Iterator<Item = (TokenId, &str)> {
        self.0.iter().map(|(piece, id)| (*id, &*piece.0))
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Pieces<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PiecesVisitor)
    }
}

struct PiecesVisitor;

impl<'de> Visitor<'de> for PiecesVisitor {
    type Value = Pieces<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`model.vocab` to be an object from piece to id, or an array of [piece, score]")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut pieces = Vec::new();
        while let Some(entry) = entries.next_entry()? {
            pieces.push(entry);
        }
        Ok(Pieces(pieces))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut pieces = Vec::new();
        for id in 0.. {
            let Some((piece, IgnoredAny)) = entries.next_element()? else { break };
            pieces.push((piece, id));
        }
        Ok(Pieces(pieces))
    }
}
