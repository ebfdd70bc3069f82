//! A grammar compiled for one vocabulary, and its saved form.

use std::fs::File;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use mask_cache::{Blob, CompileError};
use serde::Serialize;

use crate::file::at_path;
use crate::recipe::widened;
use crate::{
    CompileOptions, Error, Grammar, Matcher, Progress, Result, RoutineCost, TokenId, Vocabulary, write_atomically,
};

/// Compiles `grammar` for `vocabulary`.
pub fn compile(grammar: &Grammar, vocabulary: &Vocabulary, options: &CompileOptions) -> Result<CompiledGrammar> {
    compile_with_progress(grammar, vocabulary, options, |_| ControlFlow::Continue(()))
}

/// Like [`compile`], and calls `progress` often while it precomputes. Breaking from that gives [`Error::Cancelled`].
pub fn compile_with_progress(
    grammar: &Grammar,
    vocabulary: &Vocabulary,
    options: &CompileOptions,
    mut progress: impl FnMut(Progress) -> ControlFlow<()>,
) -> Result<CompiledGrammar> {
    let engine =
        mask_cache::CompiledGrammar::new(&grammar.for_vocabulary(vocabulary)?.ir, vocabulary, options, &mut progress);
    let source = Source { recipe: OnceLock::new(), grammar: grammar.clone().into() };
    Ok(CompiledGrammar {
        engine: engine.map_err(|error| grammar.blame_compile(error))?,
        source: Arc::new(source),
        recompiled: false,
    })
}

/// A grammar compiled for one vocabulary. It is cheap to clone, and many threads can share it.
#[derive(Clone, Debug)]
pub struct CompiledGrammar {
    pub(crate) engine: mask_cache::CompiledGrammar,
    source: Arc<Source>,
    recompiled: bool,
}

/// At least one of the two is set, and the other is made from it when needed.
#[derive(Debug)]
struct Source {
    recipe: OnceLock<Vec<u8>>,
    grammar: OnceLock<Grammar>,
}

/// The sizes of a compiled grammar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Stats {
    /// Whether it came from a blob with older tables, and was compiled again. Saving it refreshes the blob.
    pub recompiled: bool,
    /// The sizes of the automaton and the tables.
    #[serde(flatten)]
    pub sizes: mask_cache::Stats,
}

impl std::ops::Deref for Stats {
    type Target = mask_cache::Stats;

    fn deref(&self) -> &Self::Target {
        &self.sizes
    }
}

impl CompiledGrammar {
    /// Loads a blob that [`save`](Self::save) wrote for the same tokenizer.
    pub fn load(path: impl AsRef<Path>, vocabulary: &Vocabulary) -> Result<Self> {
        let path = path.as_ref();
        Self::from_bytes(&read_blob(path).map_err(at_path(path))?, vocabulary).map_err(|error| error.in_file(path))
    }

    /// Loads a blob from memory. One with older tables is compiled again from its recipe.
    pub fn from_bytes(blob: &[u8], vocabulary: &Vocabulary) -> Result<Self> {
        let blob = Blob::open(blob)?;
        let Some(engine) = blob.load(vocabulary)? else {
            let (grammar, mut options) = (Grammar::from_recipe(blob.recipe())?, CompileOptions::default());
            options.limits = widened(options.limits, grammar.limits);
            let fresh = compile(&grammar, vocabulary, &options)?;
            return Ok(Self { recompiled: true, ..fresh });
        };
        let source = Source { recipe: blob.recipe().to_vec().into(), grammar: OnceLock::new() };
        Ok(Self { engine, source: Arc::new(source), recompiled: false })
    }

    /// Writes the blob to a file, atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path, &self.to_bytes()?)
    }

    /// The blob. The same grammar and vocabulary always give the same bytes; a lazy grammar is precomputed for this.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let recipe = self.source.recipe.get_or_init(|| {
            let grammar = self.source.grammar.get().expect("a source has one of its forms");
            grammar.recipe.to_json(widened(grammar.limits, *self.engine.automaton().limits()))
        });
        self.engine.to_bytes(recipe).map_err(|error| self.blame(error))
    }

    /// A matcher at the start of the output, which ends on the vocabulary's end tokens.
    pub fn matcher(&self) -> Matcher {
        Matcher::new(self, None).expect("a vocabulary's own end tokens are among its ids")
    }

    /// A matcher at the start of the output, which ends on these tokens.
    pub fn matcher_with_stop_tokens(&self, stop_token_ids: &[TokenId]) -> Result<Matcher> {
        Matcher::new(self, Some(stop_token_ids))
    }

    /// The smallest budget that [`set_max_tokens`](mask_cache::Matcher::set_max_tokens) takes at the start of the
    /// output, with the vocabulary's end tokens.
    pub fn min_tokens(&self) -> Result<usize> {
        Ok(self.matcher().min_tokens()?)
    }

    /// Computes the masks that a lazy grammar still lacks. Matchers can run meanwhile, and gain at once.
    pub fn precompute(&self) -> Result<()> {
        self.precompute_with_progress(|_| ControlFlow::Continue(()))
    }

    /// Like [`precompute`](Self::precompute), with the callback of [`compile_with_progress`].
    pub fn precompute_with_progress(&self, mut progress: impl FnMut(Progress) -> ControlFlow<()>) -> Result<()> {
        self.engine.precompute(&mut progress).map_err(|error| self.blame(error))
    }

    /// The grammar that it was compiled from.
    pub fn grammar(&self) -> Result<&Grammar> {
        if let Some(grammar) = self.source.grammar.get() {
            return Ok(grammar);
        }
        let grammar = Grammar::from_recipe(self.source.recipe.get().expect("a source has one of its forms"))?;
        Ok(self.source.grammar.get_or_init(|| grammar))
    }

    /// The vocabulary that it was compiled or loaded for.
    pub fn vocabulary(&self) -> Vocabulary {
        Vocabulary(self.engine.vocabulary().clone())
    }

    /// Its sizes, as far as it is built.
    pub fn stats(&self) -> Stats {
        Stats { recompiled: self.recompiled, sizes: self.engine.stats() }
    }

    /// What each called rule costs, the largest first.
    pub fn costs(&self) -> Vec<RoutineCost> {
        self.engine.costs()
    }

    /// The automaton, as far as it is built, as a Graphviz graph.
    pub fn to_dot(&self) -> String {
        self.engine.automaton().to_dot()
    }

    fn blame(&self, error: CompileError) -> Error {
        self.grammar().map_or_else(|unreadable| unreadable, |grammar| grammar.blame_compile(error))
    }
}

/// What a blob says about itself. Reading this needs no vocabulary.
#[derive(Clone, Debug, Serialize)]
pub struct BlobInfo {
    /// The size of the blob.
    pub blob_bytes: usize,
    /// The version of its tables.
    pub version: u32,
    /// The fingerprint of its vocabulary, in hex.
    pub fingerprint: String,
    /// What [`Grammar::from_recipe`] takes.
    #[serde(skip)]
    pub recipe: Vec<u8>,
}

impl BlobInfo {
    /// Whether `bytes` begin as a blob does.
    pub fn is_blob(bytes: &[u8]) -> bool {
        Blob::is_blob(bytes)
    }

    /// Checks `bytes` and reads their header.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let blob = Blob::open(bytes)?;
        Ok(Self {
            blob_bytes: bytes.len(),
            version: blob.version(),
            fingerprint: hex(blob.fingerprint()),
            recipe: blob.recipe().into(),
        })
    }

    /// Whether the blob was compiled for the same text tokens as `vocabulary` has.
    pub fn is_for(&self, vocabulary: &Vocabulary) -> bool {
        self.fingerprint == hex(vocabulary.fingerprint())
    }
}

/// The bytes of a file; or only its first, if those show that it is no blob. A model's weights are easily named instead.
fn read_blob(path: &Path) -> std::io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&file).take(64).read_to_end(&mut bytes)?;
    if Blob::is_blob(&bytes) {
        file.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

fn hex(fingerprint: u128) -> String {
    format!("{fingerprint:032x}")
}
