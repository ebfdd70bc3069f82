//! The matcher.

use std::mem::MaybeUninit;

use premask::Matcher;

use crate::borrowed::{PremaskText, array, optional_array, required};
use crate::compiled::PremaskCompiledGrammar;
use crate::error::{PremaskError, create, guard, produce};
use crate::mask::fill;
use crate::owned::{PremaskBuffer, PremaskTokens};

/// Follows one output. A call that refuses its input, or fails, changes nothing.
#[derive(Clone)]
pub struct PremaskMatcher {
    pub(crate) inner: Matcher,
    mask_words: usize,
}

/// A matcher at the start of the output. If `stop_token_ids` is NULL, it stops on the vocabulary's end tokens.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_compiled_matcher(
    compiled: Option<&PremaskCompiledGrammar>,
    stop_token_ids: *const u32,
    stop_count: usize,
    out: Option<&mut MaybeUninit<Option<Box<PremaskMatcher>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let compiled = &required(compiled, "compiled")?.0;
        let inner = match unsafe { optional_array(stop_token_ids, stop_count, "stop_token_ids") }? {
            Some(stop_token_ids) => compiled.matcher_with_stop_tokens(stop_token_ids)?,
            None => compiled.matcher(),
        };
        Ok(PremaskMatcher { inner, mask_words: compiled.vocabulary().mask_words() })
    })
}

/// The number of 32-bit words in one of its masks. It is 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_mask_words(matcher: Option<&PremaskMatcher>) -> usize {
    matcher.map_or(0, |matcher| matcher.mask_words)
}

/// Overwrites `mask` with the tokens that may come next: token `t` is bit `t % 32` of word `t / 32`.
///
/// It is an error if the mask is too short, or if no token may come next. After an error the mask allows nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_matcher_fill_bitmask(
    matcher: Option<&mut PremaskMatcher>,
    mask: *mut u32,
    words: usize,
) -> Option<Box<PremaskError>> {
    unsafe { fill(mask, words, |mask| Ok(required(matcher, "matcher")?.inner.fill_bitmask(mask)?)) }
}

/// Whether `token` may come next. This makes no mask.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_allows(
    matcher: Option<&mut PremaskMatcher>,
    token: u32,
    out: Option<&mut MaybeUninit<bool>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(matcher, "matcher")?.inner.allows(token)?))
}

/// Takes `token` if it may come next. `out` says whether it did.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_accept_token(
    matcher: Option<&mut PremaskMatcher>,
    token: u32,
    out: Option<&mut MaybeUninit<bool>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(matcher, "matcher")?.inner.accept_token(token)?))
}

/// Takes all of `tokens`, each as one step, or none of them. `out` says which.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_matcher_accept_tokens(
    matcher: Option<&mut PremaskMatcher>,
    tokens: *const u32,
    count: usize,
    out: Option<&mut MaybeUninit<bool>>,
) -> Option<Box<PremaskError>> {
    produce(out, || {
        Ok(required(matcher, "matcher")?.inner.accept_tokens(unsafe { array(tokens, count, "tokens") }?)?)
    })
}

/// Takes `bytes` as text, in one step, if the output may go on with them. `out` says whether it did.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_accept_bytes(
    matcher: Option<&mut PremaskMatcher>,
    bytes: PremaskText,
    out: Option<&mut MaybeUninit<bool>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(matcher, "matcher")?.inner.accept_bytes(bytes.bytes("bytes")?)?))
}

/// How many leading `tokens` would be accepted. Nothing changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_matcher_validate_tokens(
    matcher: Option<&mut PremaskMatcher>,
    tokens: *const u32,
    count: usize,
    out: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<PremaskError>> {
    produce(out, || {
        Ok(required(matcher, "matcher")?.inner.validate_tokens(unsafe { array(tokens, count, "tokens") }?)?)
    })
}

/// Undoes the last `steps` steps, a stop token among them.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_rollback(
    matcher: Option<&mut PremaskMatcher>,
    steps: usize,
) -> Option<Box<PremaskError>> {
    guard(|| Ok(required(matcher, "matcher")?.inner.rollback(steps)?))
}

/// An independent matcher in the same state, with the same history.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_fork(
    matcher: Option<&PremaskMatcher>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskMatcher>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || required(matcher, "matcher").cloned())
}

/// Goes back to the start of the output.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_reset(matcher: Option<&mut PremaskMatcher>) -> Option<Box<PremaskError>> {
    guard(|| required(matcher, "matcher").map(|matcher| matcher.inner.reset()))
}

/// Whether the output may stop now.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_is_accepting(
    matcher: Option<&mut PremaskMatcher>,
    out: Option<&mut MaybeUninit<bool>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(matcher, "matcher")?.inner.is_accepting()))
}

/// Whether a stop token was accepted.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_is_terminated(
    matcher: Option<&PremaskMatcher>,
    out: Option<&mut MaybeUninit<bool>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(matcher, "matcher")?.inner.is_terminated()))
}

/// The tokens that end the output.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_stop_token_ids(
    matcher: Option<&PremaskMatcher>,
    out: Option<&mut MaybeUninit<PremaskTokens>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(matcher, "matcher")?.inner.stop_token_ids().to_vec().into()))
}

/// The bytes that must come next, up to 65,536 of them.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_forced_bytes(
    matcher: Option<&mut PremaskMatcher>,
    out: Option<&mut MaybeUninit<PremaskBuffer>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(matcher, "matcher")?.inner.forced_bytes().into()))
}

/// Tokens that spell what must come next. Nothing changes.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_forced_tokens(
    matcher: Option<&mut PremaskMatcher>,
    out: Option<&mut MaybeUninit<PremaskTokens>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(matcher, "matcher")?.inner.forced_tokens()?.into()))
}

/// Makes the output complete within `max_tokens` tokens, counted from its start and with the stop token.
///
/// `PREMASK_UNLIMITED` lifts the budget. It is an error if the output cannot be finished in so few.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_set_max_tokens(
    matcher: Option<&mut PremaskMatcher>,
    max_tokens: usize,
) -> Option<Box<PremaskError>> {
    guard(|| Ok(required(matcher, "matcher")?.inner.set_max_tokens((max_tokens < usize::MAX).then_some(max_tokens))?))
}

/// Whether the budget has narrowed any mask of this output.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_was_cut_short(
    matcher: Option<&PremaskMatcher>,
    out: Option<&mut MaybeUninit<bool>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(matcher, "matcher")?.inner.was_cut_short()))
}

/// For people: what may come next, and the rules that are open. It reads the whole output again.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_expected(
    matcher: Option<&PremaskMatcher>,
    out: Option<&mut MaybeUninit<PremaskBuffer>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(matcher, "matcher")?.inner.expected()?.to_string().into()))
}

/// Frees a matcher.
#[unsafe(no_mangle)]
pub extern "C" fn premask_matcher_free(matcher: Option<Box<PremaskMatcher>>) {
    drop(matcher);
}
