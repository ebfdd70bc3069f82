//! One request's output, for hosts that cannot fail a request while they fill masks.
//!
//! Such a host can only fail it when a token is refused. So a step that goes wrong allows just the stop tokens, and
//! accepting one is then refused, unless the output really is complete. This keeps no state, so a fault on a draft that
//! the host later drops does no harm.

use crate::{CompiledGrammar, MatchError, Matcher, Result, TokenId};

/// A matcher that fails closed, and whose budget can count tokens that it never sees.
#[derive(Clone, Debug)]
pub struct Sequence {
    matcher: Matcher,
    max_tokens: Option<usize>,
    unseen_tokens: usize,
    /// Why the output cannot finish in what the unseen tokens have left of the budget.
    overrun: Option<MatchError>,
}

impl Sequence {
    /// An output that ends on `stop_token_ids`, or else on the vocabulary's end tokens, and within `max_tokens`.
    pub fn new(
        compiled: &CompiledGrammar,
        stop_token_ids: Option<&[TokenId]>,
        max_tokens: Option<usize>,
    ) -> Result<Self> {
        let mut matcher = Matcher::new(compiled, stop_token_ids)?;
        matcher.set_max_tokens(max_tokens)?;
        Ok(Self { matcher, max_tokens, unseen_tokens: 0, overrun: None })
    }

    /// Says how many of the request's tokens, such as its reasoning, are not given to the grammar.
    pub fn set_unseen_tokens(&mut self, count: usize) {
        if let Some(max_tokens) = self.max_tokens
            && (count != self.unseen_tokens || self.overrun.is_some())
        {
            self.unseen_tokens = count;
            self.overrun = self.matcher.set_max_tokens(Some(max_tokens.saturating_sub(count))).err();
        }
    }

    /// Overwrites `mask` with the tokens that may come next. After an error it allows only a way to stop.
    pub fn fill_bitmask(&mut self, mask: &mut [u32]) -> Result<()> {
        let filled = self.within_budget().and_then(|matcher| matcher.fill_bitmask(mask));
        Ok(filled.inspect_err(|_| self.allow_only_stopping(mask))?)
    }

    /// A row that allowed nothing would give NaNs, which break the sampling of the whole batch.
    pub(super) fn allow_only_stopping(&self, mask: &mut [u32]) {
        mask.fill(0);
        let stop_ids = self.matcher.stop_token_ids();
        for &token in if stop_ids.is_empty() { &[0] } else { stop_ids } {
            mask.get_mut(token as usize / 32).into_iter().for_each(|word| *word |= 1 << (token % 32));
        }
    }

    /// Takes all of `tokens`, or none. Those after a stop token are ignored.
    pub fn accept_tokens(&mut self, tokens: &[TokenId]) -> Result<bool> {
        let tokens = self.until_stop(tokens);
        Ok(tokens.is_empty() || self.within_budget()?.accept_tokens(tokens)?)
    }

    /// How many leading `tokens` would be accepted, up to the first stop token. An error accepts none.
    pub fn validate_tokens(&mut self, tokens: &[TokenId]) -> usize {
        let tokens = self.until_stop(tokens);
        self.within_budget().and_then(|matcher| matcher.validate_tokens(tokens)).unwrap_or(0)
    }

    /// Undoes the last `count` tokens that were not ignored.
    pub fn rollback(&mut self, count: usize) -> Result<()> {
        Ok(self.matcher.rollback(count)?)
    }

    /// Goes back to the start of the output.
    pub fn reset(&mut self) {
        self.matcher.reset();
        self.set_unseen_tokens(0);
    }

    /// The matcher, for its state.
    pub fn matcher(&self) -> &Matcher {
        &self.matcher
    }

    fn until_stop<'a>(&self, tokens: &'a [TokenId]) -> &'a [TokenId] {
        let stop = tokens.iter().position(|token| self.matcher.stop_token_ids().contains(token));
        if self.matcher.is_terminated() { &[] } else { stop.map_or(tokens, |stop| &tokens[..=stop]) }
    }

    fn within_budget(&mut self) -> Result<&mut Matcher, MatchError> {
        self.overrun.clone().map_or(Ok(&mut self.matcher), Err)
    }
}
