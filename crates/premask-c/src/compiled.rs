//! Compiling, and blobs.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ops::ControlFlow;

use premask::{CompileOptions, CompiledGrammar, Limits, Progress};

use crate::borrowed::{array, file_path, required};
use crate::error::{PremaskError, create, guard, produce};
use crate::grammar::PremaskGrammar;
use crate::owned::PremaskBuffer;
use crate::vocabulary::PremaskVocabulary;

/// A grammar compiled for one vocabulary.
pub struct PremaskCompiledGrammar(pub(crate) CompiledGrammar);

/// Is called often on the calling thread while masks are precomputed. False cancels: to cancel from another thread,
/// read an atomic flag here.
pub type PremaskProgress = Option<unsafe extern "C" fn(context: *mut c_void, done: usize, known: usize) -> bool>;

/// How to compile. Start from `premask_compile_options_default`.
#[repr(C)]
pub struct PremaskCompileOptions {
    /// Whether to compute every mask now. If not, each is computed when a matcher first needs it.
    precompute: bool,
    /// The most threads to precompute on. 0 is one for each core, up to 8.
    threads: usize,
    /// The most automaton states.
    max_states: usize,
    /// Precomputing stops once the tables hold this many bytes, and matchers fill the rest on demand.
    precompute_bytes: usize,
    /// Precomputing also stops after about this many visits of trie nodes.
    precompute_work: u64,
    /// The most ways in which the output may be read at once.
    max_configs: usize,
    /// It may be NULL.
    progress: PremaskProgress,
    progress_context: *mut c_void,
}

/// The sizes of a compiled grammar, as far as it is built.
#[repr(C)]
#[derive(Default)]
pub struct PremaskStats {
    /// Whether every mask is computed, so that no step will walk the vocabulary.
    complete: bool,
    /// Whether it came from a blob with older tables, and was compiled again.
    recompiled: bool,
    routines: usize,
    states: usize,
    entries: usize,
    token_sets: usize,
    dense_masks: usize,
    table_bytes: usize,
}

/// The options that NULL stands for. Inside `premask_with_limits`, they have its limits.
#[unsafe(no_mangle)]
pub extern "C" fn premask_compile_options_default() -> PremaskCompileOptions {
    let CompileOptions { precompute, threads, limits, .. } = CompileOptions::default();
    PremaskCompileOptions {
        precompute,
        threads: threads.unwrap_or(0),
        max_states: limits.max_states,
        precompute_bytes: limits.precompute_bytes,
        precompute_work: limits.precompute_work,
        max_configs: limits.max_configs,
        progress: None,
        progress_context: std::ptr::null_mut(),
    }
}

impl PremaskCompileOptions {
    fn read(&self) -> CompileOptions {
        let &Self { precompute, threads, max_states, precompute_bytes, precompute_work, max_configs, .. } = self;
        let mut options =
            CompileOptions { precompute, threads: (threads > 0).then_some(threads), ..Default::default() };
        options.limits = Limits { max_states, precompute_bytes, precompute_work, max_configs, ..options.limits };
        options
    }
}

/// # Safety
///
/// `callback` may be called with `context`, on this thread.
unsafe fn reporter(callback: PremaskProgress, context: *mut c_void) -> impl Fn(Progress) -> ControlFlow<()> {
    move |Progress { done, known }| {
        // SAFETY: the caller promises this.
        let goes_on = callback.is_none_or(|callback| unsafe { callback(context, done, known) });
        if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

/// Compiles `grammar` for `vocabulary`. `options` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn premask_compile(
    grammar: Option<&PremaskGrammar>,
    vocabulary: Option<&PremaskVocabulary>,
    options: Option<&PremaskCompileOptions>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskCompiledGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let (grammar, vocabulary) = (&required(grammar, "grammar")?.0, &required(vocabulary, "vocabulary")?.0);
        let defaults = premask_compile_options_default();
        let options = options.unwrap_or(&defaults);
        let report = unsafe { reporter(options.progress, options.progress_context) };
        Ok(PremaskCompiledGrammar(premask::compile_with_progress(grammar, vocabulary, &options.read(), report)?))
    })
}

/// Computes the masks that a lazy grammar still lacks. Matchers can run meanwhile, on other threads.
#[unsafe(no_mangle)]
pub extern "C" fn premask_compiled_precompute(compiled: Option<&PremaskCompiledGrammar>) -> Option<Box<PremaskError>> {
    guard(|| Ok(required(compiled, "compiled")?.0.precompute()?))
}

/// The same, with a callback like that of `PremaskCompileOptions`. What was done before it cancels is kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_compiled_precompute_with_progress(
    compiled: Option<&PremaskCompiledGrammar>,
    progress: PremaskProgress,
    context: *mut c_void,
) -> Option<Box<PremaskError>> {
    guard(|| Ok(required(compiled, "compiled")?.0.precompute_with_progress(unsafe { reporter(progress, context) })?))
}

/// Its sizes.
#[unsafe(no_mangle)]
pub extern "C" fn premask_compiled_stats(
    compiled: Option<&PremaskCompiledGrammar>,
    out: Option<&mut MaybeUninit<PremaskStats>>,
) -> Option<Box<PremaskError>> {
    produce(out, || {
        let stats = required(compiled, "compiled")?.0.stats();
        Ok(PremaskStats {
            complete: stats.complete,
            recompiled: stats.recompiled,
            routines: stats.routines,
            states: stats.states,
            entries: stats.entries,
            token_sets: stats.token_sets,
            dense_masks: stats.dense_masks,
            table_bytes: stats.table_bytes,
        })
    })
}

/// The smallest budget that `premask_matcher_set_max_tokens` takes at the start of the output.
#[unsafe(no_mangle)]
pub extern "C" fn premask_compiled_min_tokens(
    compiled: Option<&PremaskCompiledGrammar>,
    out: Option<&mut MaybeUninit<usize>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(compiled, "compiled")?.0.min_tokens()?))
}

/// The vocabulary that it was compiled or loaded for. Nothing is copied.
#[unsafe(no_mangle)]
pub extern "C" fn premask_compiled_vocabulary(
    compiled: Option<&PremaskCompiledGrammar>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskVocabulary>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || Ok(PremaskVocabulary(required(compiled, "compiled")?.0.vocabulary())))
}

/// Writes the blob to a file. If that fails, the earlier file is still whole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_compiled_save(
    compiled: Option<&PremaskCompiledGrammar>,
    path: *const c_char,
) -> Option<Box<PremaskError>> {
    guard(|| Ok(required(compiled, "compiled")?.0.save(unsafe { file_path(path, "path") }?)?))
}

/// The blob.
#[unsafe(no_mangle)]
pub extern "C" fn premask_compiled_to_bytes(
    compiled: Option<&PremaskCompiledGrammar>,
    out: Option<&mut MaybeUninit<PremaskBuffer>>,
) -> Option<Box<PremaskError>> {
    produce(out, || Ok(required(compiled, "compiled")?.0.to_bytes()?.into()))
}

/// Loads a blob that was saved for the same tokenizer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_compiled_load(
    path: *const c_char,
    vocabulary: Option<&PremaskVocabulary>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskCompiledGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let path = unsafe { file_path(path, "path") }?;
        Ok(PremaskCompiledGrammar(CompiledGrammar::load(path, &required(vocabulary, "vocabulary")?.0)?))
    })
}

/// Loads a blob from memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn premask_compiled_from_bytes(
    blob: *const c_void,
    length: usize,
    vocabulary: Option<&PremaskVocabulary>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskCompiledGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let blob = unsafe { array(blob.cast(), length, "blob") }?;
        Ok(PremaskCompiledGrammar(CompiledGrammar::from_bytes(blob, &required(vocabulary, "vocabulary")?.0)?))
    })
}

/// Frees a compiled grammar. Its matchers stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn premask_compiled_free(compiled: Option<Box<PremaskCompiledGrammar>>) {
    drop(compiled);
}
