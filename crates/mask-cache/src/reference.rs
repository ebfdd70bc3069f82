//! The reference machine over a vocabulary: the same masks as a [`Matcher`](crate::Matcher), by trying every token.

use std::sync::Arc;

use bitvec::prelude::*;
use gbnf_frontend::{Grammar, RangeSet};
use pda_core::reference::{Expected, Machine};

use crate::vocabulary::check_ids;
use crate::{CompileError, MatchError, TokenId, Vocabulary, VocabularyError, bind};

/// The oracle and baseline. It precomputes nothing, and shares only the bound grammar with the fast path.
#[derive(Clone, Debug)]
pub struct ReferenceMatcher {
    machine: Machine,
    vocabulary: Vocabulary,
    reserved: RangeSet<TokenId>,
    stop_ids: Vec<TokenId>,
    is_terminated: bool,
}

impl ReferenceMatcher {
    /// A matcher at the start of the output, which ends on the vocabulary's end tokens.
    pub fn new(grammar: &Arc<Grammar>, vocabulary: &Vocabulary) -> Result<Self, CompileError> {
        let bound = bind(grammar, vocabulary)?;
        pda_core::check(&bound.grammar)?;
        let (machine, stop_ids) = (Machine::new(&bound.grammar), vocabulary.eos_token_ids().to_vec());
        Ok(Self { machine, vocabulary: vocabulary.clone(), reserved: bound.reserved, stop_ids, is_terminated: false })
    }

    /// Makes other tokens end the output.
    pub fn set_stop_tokens(&mut self, stop_token_ids: &[TokenId]) -> Result<(), VocabularyError> {
        check_ids("stop", stop_token_ids, self.vocabulary.size())?;
        self.stop_ids = stop_token_ids.to_vec();
        Ok(())
    }

    /// See [`Matcher::fill_bitmask`](crate::Matcher::fill_bitmask).
    pub fn fill_bitmask(&mut self, mask: &mut [u32]) -> Result<(), MatchError> {
        let needed = self.vocabulary.mask_words();
        if mask.len() < needed {
            return Err(MatchError::MaskTooNarrow { needed, found: mask.len() });
        }
        mask.fill(0);
        let mask = mask.view_bits_mut::<Lsb0>();
        if !self.is_terminated {
            let candidates: Vec<_> =
                self.vocabulary.text_tokens().filter(|(id, _)| !self.reserved.contains(*id)).collect();
            self.machine.for_each_allowed(&candidates, &mut |id| mask.set(id as usize, true));
        }
        self.stop_ids.iter().for_each(|&stop| mask.set(stop as usize, self.may_stop_with(stop)));
        if mask.any() { Ok(()) } else { Err(MatchError::EmptyMask) }
    }

    /// Takes `token` if it may come next, and says whether it did.
    pub fn accept_token(&mut self, token: TokenId) -> bool {
        if self.stop_ids.contains(&token) {
            self.is_terminated = self.may_stop_with(token);
            return self.is_terminated;
        }
        !self.is_terminated && self.machine.accept_token(token, text(&self.vocabulary, &self.reserved, token))
    }

    /// Takes `bytes` as text if the output may go on with them.
    pub fn accept_bytes(&mut self, bytes: &[u8]) -> bool {
        !self.is_terminated && self.machine.accept_bytes(bytes)
    }

    /// Whether the output so far is a member of the language.
    pub fn is_accepting(&self) -> bool {
        self.is_terminated || self.machine.is_accepting()
    }

    /// Whether a stop token was accepted.
    pub fn is_terminated(&self) -> bool {
        self.is_terminated
    }

    /// What may come next, for people.
    pub fn expected(&self) -> Expected {
        if self.is_terminated { Expected::default() } else { self.machine.expected() }
    }

    fn may_stop_with(&self, stop: TokenId) -> bool {
        self.is_accepting() || {
            let mut after = self.machine.clone();
            after.accept_token(stop, text(&self.vocabulary, &self.reserved, stop)) && after.is_accepting()
        }
    }
}

fn text<'a>(vocabulary: &'a Vocabulary, reserved: &RangeSet<TokenId>, token: TokenId) -> Option<&'a [u8]> {
    vocabulary.text(token).filter(|_| !reserved.contains(token))
}
