//! The state of one output, on the fast path and on the reference machine; and masks for a batch.

use std::ops::{Deref, DerefMut};

use mask_cache::Input;

use crate::{CompiledGrammar, Error, Expected, Grammar, Result, TokenId, Vocabulary};

/// Follows one output, and writes the mask before each token. Most methods are those of [`mask_cache::Matcher`].
#[derive(Clone, Debug)]
pub struct Matcher {
    engine: mask_cache::Matcher,
    compiled: CompiledGrammar,
}

impl Matcher {
    pub(crate) fn new(compiled: &CompiledGrammar, stop_token_ids: Option<&[TokenId]>) -> Result<Self> {
        Ok(Self { engine: mask_cache::Matcher::new(&compiled.engine, stop_token_ids)?, compiled: compiled.clone() })
    }

    /// An independent matcher in the same state, with the same history.
    pub fn fork(&self) -> Self {
        self.clone()
    }

    /// What may come next and which rules are open, for people.
    ///
    /// The automaton has forgotten most rules, so this reads the whole output again on the reference machine.
    pub fn expected(&self) -> Result<Expected> {
        let (grammar, vocabulary) = (self.compiled.grammar()?, self.compiled.vocabulary());
        let mut reference = ReferenceMatcher::new(grammar, &vocabulary)?;
        reference.set_stop_tokens(self.stop_token_ids())?;
        for input in self.history() {
            match input {
                Input::Token(token) => reference.accept_token(token),
                Input::Bytes(bytes) => reference.accept_bytes(bytes),
            };
        }
        Ok(Expected::new(
            reference.expected(),
            reference.is_accepting(),
            &*grammar.for_vocabulary(&vocabulary)?,
            &vocabulary,
        ))
    }
}

/// llama.cpp's stack machine, which tries every token at every step. It gives the same masks as a [`Matcher`], and is
/// the oracle and the baseline. Its methods are those of [`mask_cache::ReferenceMatcher`].
#[derive(Clone, Debug)]
pub struct ReferenceMatcher(mask_cache::ReferenceMatcher);

impl ReferenceMatcher {
    /// A matcher at the start of the output, which ends on the vocabulary's end tokens.
    pub fn new(grammar: &Grammar, vocabulary: &Vocabulary) -> Result<Self> {
        mask_cache::ReferenceMatcher::new(&grammar.for_vocabulary(vocabulary)?.ir, vocabulary)
            .map(Self)
            .map_err(|error| grammar.blame_compile(error))
    }
}

macro_rules! delegate {
    ($outer:ty, $field:tt: $inner:ty) => {
        impl Deref for $outer {
            type Target = $inner;

            #[inline]
            fn deref(&self) -> &$inner {
                &self.$field
            }
        }

        impl DerefMut for $outer {
            #[inline]
            fn deref_mut(&mut self) -> &mut $inner {
                &mut self.$field
            }
        }
    };
}

delegate!(Matcher, engine: mask_cache::Matcher);
delegate!(ReferenceMatcher, 0: mask_cache::ReferenceMatcher);

/// `batch` masks for a vocabulary of `size` ids, one after another. They allow everything.
pub fn allocate_bitmask(batch: usize, size: usize) -> Vec<u32> {
    vec![u32::MAX; batch * size.div_ceil(32)]
}

/// Fills each row from its matcher; a row without one allows everything.
///
/// If some rows fail, the others are still filled, the failed ones allow nothing, and [`Error::Rows`] names them.
pub fn fill_bitmasks<'a>(rows: impl IntoIterator<Item = (Option<&'a mut Matcher>, &'a mut [u32])>) -> Result<()> {
    let mut failures = Vec::new();
    for (index, (matcher, row)) in rows.into_iter().enumerate() {
        match matcher.map(|matcher| matcher.fill_bitmask(row)) {
            None => row.fill(u32::MAX),
            Some(Ok(())) => {}
            Some(Err(error)) => {
                row.fill(0);
                failures.push((index, error));
            }
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(Error::Rows(failures)) }
}
