//! The fast path against the reference machine, as in the property tests. The input makes the grammar's choices.
#![no_main]

#[path = "../../crates/mask-cache/tests/properties/compare.rs"]
mod compare;
#[path = "../../crates/mask-cache/tests/properties/random.rs"]
mod random;

use rand::prelude::*;
use rand::rand_core::{Infallible, TryRng, utils::fill_bytes_via_next_word};

/// Takes one byte for each choice, so that a small change to the input is a small change to the grammar.
struct Choices<'a>(std::slice::Iter<'a, u8>);

impl TryRng for Choices<'_> {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.next_u64() as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from_le_bytes([self.0.next().copied().unwrap_or(1); 8]))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [flags, seed, choices @ ..] = input else { return };
    let [is_mixed, with_tokens, with_memory] = [1, 2, 4].map(|flag| flags & flag != 0);
    let alphabet = if is_mixed { random::MIXED } else { random::ASCII };
    let grammar = random::Grammars { rng: &mut Choices(choices.iter()), alphabet, with_tokens, with_memory }.grammar();
    let rng = &mut SmallRng::seed_from_u64((*seed).into());
    compare::check(grammar, &random::vocabulary(rng, alphabet, 50), rng, 5, "the input");
});
