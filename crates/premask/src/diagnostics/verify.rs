//! Compares every bit of a compiled grammar's masks with the reference machine's.
//!
//! A walk follows a random member of the language, which takes it deep into the grammar. At some point it strays, and
//! picks any allowed tokens for a while.

use rand::prelude::*;
use serde::Serialize;

use super::Sampler;
use crate::{CompiledGrammar, MatchError, ReferenceMatcher, Result, TokenId, allocate_bitmask, allowed_tokens};

const MAX_GUIDED_STEPS: usize = 120;
const MAX_FREE_STEPS: usize = 12;

/// The result of [`verify`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verification {
    /// The masks that were compared.
    pub steps: usize,
    /// The walks that they were on.
    pub walks: usize,
    /// The first disagreement.
    pub difference: Option<Difference>,
}

/// A token on which the two machines disagree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    /// The tokens before it.
    pub prefix: Vec<TokenId>,
    /// The token.
    pub token: TokenId,
    /// Whether the reference machine allows it.
    pub reference_allows: bool,
}

/// Compares `steps` whole masks along random walks.
pub fn verify(compiled: &CompiledGrammar, steps: usize, seed: u64) -> Result<Verification> {
    let (grammar, vocabulary) = (compiled.grammar()?, compiled.vocabulary());
    let (mut sampler, fresh) =
        (Sampler::new(grammar, &vocabulary, seed)?, ReferenceMatcher::new(grammar, &vocabulary)?);
    let [mut mask, mut expected] = [(); 2].map(|()| allocate_bitmask(1, vocabulary.size()));
    let mut result = Verification { steps: 0, walks: 0, difference: None };
    while result.steps < steps {
        let (mut matcher, mut reference, mut prefix) = (compiled.matcher(), fresh.clone(), Vec::new());
        let mut guide = sampler.tokens()?;
        guide.truncate(sampler.rng.random_range(0..=MAX_GUIDED_STEPS.min(2 * guide.len())));
        result.walks += 1;
        while result.steps < steps && prefix.len() <= guide.len() + MAX_FREE_STEPS && !reference.is_terminated() {
            result.steps += 1;
            for filled in [matcher.fill_bitmask(&mut mask), reference.fill_bitmask(&mut expected)] {
                filled.or_else(|error| if error == MatchError::EmptyMask { Ok(()) } else { Err(error) })?;
            }
            let allowed = allowed_tokens(&expected);
            let guided = guide.get(prefix.len()).filter(|token| allowed.binary_search(token).is_ok());
            let flipped: Vec<_> = mask.iter().zip(&expected).map(|(ours, theirs)| ours ^ theirs).collect();
            let token = match (allowed_tokens(&flipped).first(), guided.or_else(|| allowed.choose(&mut sampler.rng))) {
                (None, None) => break,
                (None, Some(&token)) if reference.accept_token(token) && matcher.accept_token(token)? => token,
                (Some(&token), _) | (None, Some(&token)) => {
                    let difference =
                        Difference { prefix, token, reference_allows: allowed.binary_search(&token).is_ok() };
                    return Ok(Verification { difference: Some(difference), ..result });
                }
            };
            prefix.push(token);
        }
    }
    Ok(result)
}
