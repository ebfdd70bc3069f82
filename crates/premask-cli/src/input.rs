//! The `GRAMMAR` argument, and the flags that say how to read and compile it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use premask::{
    BlobInfo, CompileOptions, CompiledGrammar, Grammar, Kind, ReadOptions, SchemaOptions, TokenId, ToolOptions,
    Vocabulary,
};

use crate::report::{self, Spinner};
use crate::schema_flags::SchemaFlags;
use crate::stream::{STDIN, Stream};
use crate::tool_flags::ToolFlags;
use crate::trigger_flags::TriggerFlags;

pub const GRAMMAR_HELP: &str = "A grammar file, builtin:NAME, a blob, or - for standard input";

/// Enough of a file to tell a blob from a grammar.
const HEAD_BYTES: usize = 64;
/// The format of a blob allows no more.
const MAX_BLOB_BYTES: usize = u32::MAX as usize;

#[derive(clap::Args)]
#[command(next_help_heading = "Grammar and tokenizer")]
pub struct Flags {
    /// The form of the grammar [default: by its extension, or gbnf]
    #[arg(long, value_parser = kind_parser())]
    kind: Option<Kind>,
    /// The start rule [default: root in GBNF, start in Lark]
    #[arg(long, value_name = "RULE")]
    root: Option<String>,
    /// A built-in name, a model folder, a Hugging Face id, or a tokenizer.json, GGUF, tiktoken, SentencePiece or tekken file
    #[arg(long, short, value_name = "SOURCE", default_value = Vocabulary::DEFAULT_SOURCE)]
    tokenizer: PathBuf,
    /// The ids that end the output, in place of the tokenizer's own
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    eos: Option<Vec<TokenId>>,
    /// The most threads to precompute on [default: one for each core, up to 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    #[command(flatten)]
    schema: SchemaFlags,
    #[command(flatten)]
    tools: ToolFlags,
    #[command(flatten)]
    triggers: TriggerFlags,
}

fn kind_parser() -> impl TypedValueParser<Value = Kind> {
    let named =
        |name: String| Kind::ALL.iter().find(|kind| kind.1 == name).expect("clap passes only the listed names").0;
    PossibleValuesParser::new(Kind::ALL.iter().map(|kind| kind.1)).map(named)
}

impl Flags {
    pub fn vocabulary(&self) -> Result<Vocabulary> {
        Ok(Vocabulary::load(&self.tokenizer, self.eos.as_deref())?)
    }

    pub fn compile_options(&self, precompute: bool) -> CompileOptions {
        CompileOptions { precompute, threads: self.threads.map(usize::from), ..CompileOptions::default() }
    }

    /// Reads a `GRAMMAR` argument, and prints its warnings.
    pub fn read(&self, argument: &Path) -> Result<Input> {
        let documents = self.schema.documents()?;
        let find = |uri: &str| documents.get(uri).cloned();
        let options = ReadOptions {
            kind: self.kind,
            root: self.root.clone(),
            schema: self.schema.options()?,
            tools: self.tools.options()?,
            documents: Some(&find),
        };
        let triggers = self.triggers.triggers();
        let grammar = if let Some(name) = builtin_name(argument) {
            Grammar::from_text(Grammar::builtin_text(name)?, &ReadOptions { kind: None, ..options })?
        } else {
            let mut stream = Stream::open(argument)?;
            stream.ends_within(HEAD_BYTES)?;
            if BlobInfo::is_blob(&stream.bytes) || has_blob_extension(argument) {
                let is_plain = options.root.is_none()
                    && triggers.is_none()
                    && options.schema == SchemaOptions::default()
                    && options.tools == ToolOptions::default();
                ensure!(is_plain, "{}: a blob keeps the options that it was compiled with", argument.display());
                return Input::of_blob(argument, stream);
            }
            Grammar::from_file_contents(argument, &stream.into_source()?, &options)?
        };
        let grammar = match &triggers {
            Some(triggers) => grammar.lazy(triggers)?,
            None => grammar,
        };
        grammar.warnings().iter().for_each(|warning| report::warning(format!("{}: {warning}", argument.display())));
        Ok(Input { argument: argument.into(), source: Source::Grammar(grammar) })
    }

    /// Reads a `GRAMMAR` argument and makes it ready to match.
    pub fn open(&self, argument: &Path, precompute: bool) -> Result<CompiledGrammar> {
        self.read(argument)?.compiled(&self.vocabulary()?, &self.compile_options(precompute))
    }
}

fn builtin_name(argument: &Path) -> Option<&str> {
    argument.to_str()?.strip_prefix("builtin:")
}

fn has_blob_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pmask"))
}

/// A short name for a `GRAMMAR` argument.
pub fn stem(argument: &Path) -> String {
    match builtin_name(argument) {
        Some(name) => name.into(),
        None if argument == Path::new(STDIN) => "stdin".into(),
        None => argument.file_stem().unwrap_or_default().to_string_lossy().into(),
    }
}

pub struct Input {
    argument: PathBuf,
    pub source: Source,
}

pub enum Source {
    Grammar(Grammar),
    Blob(BlobInfo, Vec<u8>),
}

impl Input {
    fn of_blob(argument: &Path, mut stream: Stream) -> Result<Self> {
        if BlobInfo::is_blob(&stream.bytes) {
            stream.ends_within(MAX_BLOB_BYTES)?;
        }
        let info = BlobInfo::read(&stream.bytes).map_err(|error| error.in_file(argument))?;
        Ok(Self { argument: argument.into(), source: Source::Blob(info, stream.bytes) })
    }

    pub fn grammar(&self) -> Result<Grammar> {
        Ok(match &self.source {
            Source::Grammar(grammar) => grammar.clone(),
            Source::Blob(info, _) => Grammar::from_recipe(&info.recipe)?,
        })
    }

    pub fn compiled(&self, vocabulary: &Vocabulary, options: &CompileOptions) -> Result<CompiledGrammar> {
        Ok(match &self.source {
            Source::Blob(_, bytes) => {
                CompiledGrammar::from_bytes(bytes, vocabulary).map_err(|error| error.in_file(&self.argument))?
            }
            Source::Grammar(grammar) => {
                let spinner = Spinner::new(format!("compiling {}", self.argument.display()));
                premask::compile_with_progress(grammar, vocabulary, options, |progress| spinner.show(progress))?
            }
        })
    }
}
