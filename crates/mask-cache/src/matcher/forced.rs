//! What must come next, which a host can append without running its model.

use pda_core::{ByteSet, Symbol};

use super::Matcher;
use crate::{MatchError, TokenId};

impl Matcher {
    /// The most bytes that one call of [`forced_bytes`](Self::forced_bytes) returns.
    pub const MAX_FORCED_BYTES: usize = 1 << 16;

    /// The bytes that every valid output has next, up to [`MAX_FORCED_BYTES`](Self::MAX_FORCED_BYTES) of them.
    pub fn forced_bytes(&mut self) -> Vec<u8> {
        self.begin_trial();
        let mut forced = Vec::new();
        while forced.len() < Self::MAX_FORCED_BYTES
            && let Some(byte) = self.forced_symbol().and_then(Symbol::as_byte)
        {
            if self.read(&[byte]).is_err() {
                break;
            }
            forced.push(byte);
        }
        forced
    }

    /// Tokens that spell what must come next. Nothing changes.
    ///
    /// Each is the longest that fits. The list stops before a place where a longer token, one that runs on past the
    /// forced text, could still be chosen; and before a stop token.
    pub fn forced_tokens(&mut self) -> Result<Vec<TokenId>, MatchError> {
        let (before, mut tokens) = (self.steps.len(), Vec::new());
        let taken = self.take_forced(&mut tokens);
        self.truncate(before);
        taken.map(|()| tokens)
    }

    fn take_forced(&mut self, tokens: &mut Vec<TokenId>) -> Result<(), MatchError> {
        let vocabulary = self.compiled.context.vocabulary.clone();
        let (trie, mut text, mut done) = (vocabulary.trie(), Vec::new(), 0);
        while tokens.len() < Self::MAX_FORCED_BYTES {
            if done == text.len() {
                (text, done) = (self.forced_bytes(), 0);
            }
            let rest = &text[done..];
            let next = if rest.is_empty() {
                self.forced_symbol().and_then(Symbol::as_token).map(|token| (token, 0))
            } else {
                let longer =
                    trie.find(rest).map_or(0..0, |node| trie.nodes[node].own().end..trie.nodes[node].subtree().end);
                for &token in trie.tokens_of(&longer) {
                    if self.allows(token)? {
                        return Ok(());
                    }
                }
                trie.longest_prefix(rest)
            };
            let Some((token, length)) = next.filter(|(token, _)| !self.stop_ids.contains(token)) else { break };
            if !self.accept_token(token)? {
                break;
            }
            tokens.push(token);
            done += length;
        }
        Ok(())
    }

    /// The one symbol that can follow `trial`, unless there are several or the output may end.
    fn forced_symbol(&mut self) -> Option<Symbol> {
        let (automaton, mut closed) = (&self.compiled.context.automaton, Vec::new());
        if self.runner.close(automaton, &self.trial, None, &mut closed) {
            return None;
        }
        let (mut bytes, mut tokens) = (ByteSet::default(), Vec::new());
        self.runner.for_each_terminal(automaton, &closed, |edge| match edge.bytes() {
            Some(range) => bytes.insert_range(range),
            None => tokens.extend([edge.first, edge.last]),
        });
        let mut symbols = bytes.iter().map(Symbol::byte).chain(tokens);
        symbols.next().filter(|&first| symbols.all(|other| other == first))
    }
}
