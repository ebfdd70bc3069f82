//! Random members of a grammar's language.

use gbnf_frontend::RangeSet;
use pda_core::Piece;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use crate::{CompiledGrammar, Grammar, Result, TokenId, Vocabulary, allocate_bitmask, allowed_tokens};

/// Draws random members of a language, as far as a vocabulary can write them. The same seed gives the same ones.
#[derive(Debug)]
pub struct Sampler {
    sampler: pda_core::Sampler,
    grammar: Grammar,
    vocabulary: Vocabulary,
    /// The tokens that the grammar names, which never count as text.
    reserved: RangeSet<TokenId>,
    pub(super) rng: SmallRng,
}

impl Sampler {
    /// Fails where compiling would.
    pub fn new(grammar: &Grammar, vocabulary: &Vocabulary, seed: u64) -> Result<Self> {
        let bound = mask_cache::bind(&grammar.for_vocabulary(vocabulary)?.ir, vocabulary)
            .map_err(|error| grammar.blame(error))?;
        let sampler = pda_core::Sampler::new(bound.grammar).map_err(|error| grammar.blame(error))?;
        Ok(Self {
            sampler,
            grammar: grammar.clone(),
            vocabulary: vocabulary.clone(),
            reserved: bound.reserved,
            rng: SmallRng::seed_from_u64(seed),
        })
    }

    /// The bytes of one member. A token terminal gives its token's bytes.
    pub fn text(&mut self) -> Result<Vec<u8>> {
        let bytes = self.pieces()?.into_iter().flat_map(|piece| match piece {
            Piece::Text(text) => text.into_bytes(),
            Piece::Token(token) => self.vocabulary.token_bytes(token).unwrap_or_default().to_vec(),
        });
        Ok(bytes.collect())
    }

    /// One member as tokens, each the longest that fits. Where no token fits, the list stops short.
    pub fn tokens(&mut self) -> Result<Vec<TokenId>> {
        let tokens = self.pieces()?.into_iter().map_while(|piece| match piece {
            Piece::Text(text) => self.vocabulary.0.split_avoiding(text.as_bytes(), &self.reserved),
            Piece::Token(token) => Some(vec![token]),
        });
        Ok(tokens.flatten().collect())
    }

    /// The bytes of one member that `compiled`, which is this grammar, stops within `max_tokens` tokens.
    ///
    /// It follows a sample for as long as the budget allows, and then chooses among the tokens that are left.
    pub fn text_within(&mut self, compiled: &CompiledGrammar, max_tokens: usize) -> Result<Vec<u8>> {
        let (mut matcher, mut mask) = (compiled.matcher(), allocate_bitmask(1, self.vocabulary.size()));
        matcher.set_max_tokens(Some(max_tokens))?;
        let mut tokens = self.tokens()?;
        tokens.truncate(matcher.validate_tokens(&tokens)?);
        matcher.accept_tokens(&tokens)?;
        while !matcher.is_accepting() {
            matcher.fill_bitmask(&mut mask)?;
            let token = *allowed_tokens(&mask).choose(&mut self.rng).expect("an empty mask is an error");
            matcher.accept_token(token)?;
            tokens.push(token);
        }
        Ok(tokens.into_iter().filter_map(|token| self.vocabulary.token_bytes(token)).flatten().copied().collect())
    }

    fn pieces(&mut self) -> Result<Vec<Piece>> {
        self.sampler.sample(&mut self.rng).map_err(|error| self.grammar.blame(error))
    }
}
