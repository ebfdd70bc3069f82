//! The costs of finishing in one compiled grammar. They are found when a matcher first has a budget, and then shared.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex};

use gbnf_frontend::limits::LimitError;
use pda_core::{Distances, Prices};

use crate::TokenId;
use crate::compiled::{Compiled, Context};

/// Past this many, the oldest is forgotten.
const MAX_TARIFFS: usize = 8;

/// By the stop tokens that the costs depend on, of which there are mostly none.
#[derive(Debug, Default)]
pub(crate) struct Tariffs(Mutex<Vec<(Vec<TokenId>, Arc<Distances>)>>);

impl Compiled {
    /// The costs for a matcher that ends on `stop_ids`.
    pub fn distances(&self, stop_ids: &[TokenId]) -> Result<Arc<Distances>, LimitError> {
        let Context { automaton, vocabulary, .. } = &self.context;
        let matters =
            |id: &TokenId| automaton.reads_tokens() || vocabulary.text(*id).is_some_and(|text| text.len() == 1);
        let stop_ids: Vec<_> = stop_ids.iter().copied().filter(matters).collect();
        let mut tariffs = self.tariffs.0.lock().expect("finding the costs does not panic");
        if let Some((_, known)) = tariffs.iter().find(|tariff| tariff.0 == stop_ids) {
            return Ok(Arc::clone(known));
        }
        let distances = Arc::new(Distances::new(automaton, prices(&self.context, &stop_ids))?);
        if tariffs.len() == MAX_TARIFFS {
            tariffs.remove(0);
        }
        tariffs.push((stop_ids, Arc::clone(&distances)));
        Ok(distances)
    }
}

fn prices(context: &Context, stop_ids: &[TokenId]) -> Prices {
    let trie = context.vocabulary.trie();
    let is_usable = |token: &TokenId| !context.reserved.contains(*token) && !stop_ids.contains(token);
    let is_token = |node: usize| trie.tokens_of(&trie.nodes[node].own()).iter().any(is_usable);
    let tokens: pda_core::ByteSet =
        trie.children(0).filter(|&(node, _)| is_token(node)).map(|(_, byte)| byte).collect();
    // Where a text must be filled, a byte with long runs in the vocabulary fills it with the fewest tokens.
    let run = |byte: u8| std::iter::successors(Some(0), |&node| trie.child(node, byte)).count();
    let mut bytes: Vec<_> = (0..=u8::MAX).collect();
    bytes.sort_by_cached_key(|&byte| Reverse((tokens.contains(byte), run(byte))));
    let mut ranks = [0; 256];
    bytes.into_iter().zip(0..=u8::MAX).for_each(|(byte, rank)| ranks[usize::from(byte)] = rank);
    Prices { tokens, ranks, stop_tokens: stop_ids.to_vec(), longest_token: trie.longest }
}
