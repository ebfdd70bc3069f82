//! The reference machine.

use std::mem::MaybeUninit;

use premask::ReferenceMatcher;

use crate::borrowed::{PremaskText, required};
use crate::error::{PremaskError, create, produce};
use crate::grammar::PremaskGrammar;
use crate::mask::fill;
use crate::vocabulary::PremaskVocabulary;

/// llama.cpp's stack machine, which tries every token at every step. It gives the same masks as a `PremaskMatcher`.
pub struct PremaskReferenceMatcher(ReferenceMatcher);

/// A reference matcher at the start of the output, which stops on the vocabulary's end tokens.
#[unsafe(no_mangle)]
pub extern "C" fn premask_reference_matcher_new(
    grammar: Option<&PremaskGrammar>,
    vocabulary: Option<&PremaskVocabulary>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskReferenceMatcher>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let (grammar, vocabulary) = (&required(grammar, "grammar")?.0, &required(vocabulary, "vocabulary")?.0);
        Ok(PremaskReferenceMatcher(ReferenceMatcher::new(grammar, vocabulary)?))
    })
}

/// As `premask_matcher_fill_bitmask`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_reference_matcher_fill_bitmask(
    matcher: Option<&mut PremaskReferenceMatcher>,
    mask: *mut u32,
    words: usize,
) -> Option<Box<PremaskError>> {
    unsafe { fill(mask, words, |mask| Ok(required(matcher, "matcher")?.0.fill_bitmask(mask)?)) }
}

/// As `premask_matcher_accept_token`.
#[unsafe(no_mangle)]
pub extern "C" fn premask_reference_matcher_accept_token(
    matcher: Option<&mut PremaskReferenceMatcher>,
    token: u32,
    out: Option<&mut MaybeUninit<bool>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(matcher, "matcher")?.0.accept_token(token)))
}

/// As `premask_matcher_accept_bytes`.
#[unsafe(no_mangle)]
pub extern "C" fn premask_reference_matcher_accept_bytes(
    matcher: Option<&mut PremaskReferenceMatcher>,
    bytes: PremaskText,
    out: Option<&mut MaybeUninit<bool>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(matcher, "matcher")?.0.accept_bytes(bytes.bytes("bytes")?)))
}

/// As `premask_matcher_is_accepting`.
#[unsafe(no_mangle)]
pub extern "C" fn premask_reference_matcher_is_accepting(
    matcher: Option<&mut PremaskReferenceMatcher>,
    out: Option<&mut MaybeUninit<bool>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(matcher, "matcher")?.0.is_accepting()))
}

/// Frees a reference matcher.
#[unsafe(no_mangle)]
pub extern "C" fn premask_reference_matcher_free(matcher: Option<Box<PremaskReferenceMatcher>>) {
    drop(matcher);
}
