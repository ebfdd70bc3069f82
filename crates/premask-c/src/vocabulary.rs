//! Vocabularies.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use premask::Vocabulary;

use crate::borrowed::{PremaskText, array, file_path, optional_array, required};
use crate::error::{PremaskError, Result, create, produce};
use crate::owned::{PremaskBuffer, PremaskTokens};

/// The tokens of one tokenizer. Load it once and use it for every grammar.
pub struct PremaskVocabulary(pub(crate) Vocabulary);

/// A vocabulary in which `tokens[id]` is that token's bytes. A special token's bytes are only its name, and a token
/// with no bytes is never allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_vocabulary_new(
    tokens: *const PremaskText,
    token_count: usize,
    eos_token_ids: *const u32,
    eos_count: usize,
    special_token_ids: *const u32,
    special_count: usize,
    out: Option<&mut MaybeUninit<Option<Box<PremaskVocabulary>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let tokens = unsafe { array(tokens, token_count, "tokens") }?;
        let tokens: Vec<_> = tokens.iter().map(|token| token.bytes("tokens")).collect::<Result<_>>()?;
        let eos_token_ids = unsafe { array(eos_token_ids, eos_count, "eos_token_ids") }?;
        let special_token_ids = unsafe { array(special_token_ids, special_count, "special_token_ids") }?;
        Ok(PremaskVocabulary(Vocabulary::new(tokens, eos_token_ids, special_token_ids)?))
    })
}

/// Loads a built-in name, a model folder, a Hugging Face id, or a tokenizer.json, GGUF, tiktoken, SentencePiece or
/// tekken file. Unless it is NULL, `eos_token_ids` replaces the end tokens that the source names.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_vocabulary_load(
    source: *const c_char,
    eos_token_ids: *const u32,
    eos_count: usize,
    out: Option<&mut MaybeUninit<Option<Box<PremaskVocabulary>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let eos_token_ids = unsafe { optional_array(eos_token_ids, eos_count, "eos_token_ids") }?;
        Ok(PremaskVocabulary(Vocabulary::load(unsafe { file_path(source, "source") }?, eos_token_ids)?))
    })
}

/// The number of ids, which is the width of the model's logits. It is 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn premask_vocabulary_size(vocabulary: Option<&PremaskVocabulary>) -> usize {
    vocabulary.map_or(0, |vocabulary| vocabulary.0.size())
}

/// The number of 32-bit words in one mask. It is 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn premask_vocabulary_mask_words(vocabulary: Option<&PremaskVocabulary>) -> usize {
    vocabulary.map_or(0, |vocabulary| vocabulary.0.mask_words())
}

/// A token's bytes, which live as long as the vocabulary. They are empty if there is no such token.
#[unsafe(no_mangle)]
pub extern "C" fn premask_vocabulary_token_bytes(vocabulary: Option<&PremaskVocabulary>, id: u32) -> PremaskText {
    PremaskText::lend(vocabulary.and_then(|vocabulary| vocabulary.0.token_bytes(id)))
}

/// Like `premask_vocabulary_token_bytes`, but empty for a special token too.
#[unsafe(no_mangle)]
pub extern "C" fn premask_vocabulary_text(vocabulary: Option<&PremaskVocabulary>, id: u32) -> PremaskText {
    PremaskText::lend(vocabulary.and_then(|vocabulary| vocabulary.0.text(id)))
}

/// The tokens that end the output, unless a matcher is given others.
#[unsafe(no_mangle)]
pub extern "C" fn premask_vocabulary_eos_token_ids(
    vocabulary: Option<&PremaskVocabulary>,
    out: Option<&mut MaybeUninit<PremaskTokens>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(vocabulary, "vocabulary")?.0.eos_token_ids().to_vec().into()))
}

/// The special tokens, in rising order.
#[unsafe(no_mangle)]
pub extern "C" fn premask_vocabulary_special_token_ids(
    vocabulary: Option<&PremaskVocabulary>,
    out: Option<&mut MaybeUninit<PremaskTokens>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(vocabulary, "vocabulary")?.0.special_token_ids().to_vec().into()))
}

/// A hash of the text tokens, in hex. A blob loads for any vocabulary with the fingerprint that it was compiled for.
#[unsafe(no_mangle)]
pub extern "C" fn premask_vocabulary_fingerprint(
    vocabulary: Option<&PremaskVocabulary>,
    out: Option<&mut MaybeUninit<PremaskBuffer>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(format!("{:032x}", required(vocabulary, "vocabulary")?.0.fingerprint()).into()))
}

/// Frees a vocabulary. What was compiled for it stays valid.
#[unsafe(no_mangle)]
pub extern "C" fn premask_vocabulary_free(vocabulary: Option<Box<PremaskVocabulary>>) {
    drop(vocabulary);
}
