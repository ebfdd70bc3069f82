//! The `GRAMMAR` argument, and the flags that say how to read and compile it.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use premask::{
    BlobInfo, CompileOptions, CompiledGrammar, Grammar, Kind, ReadOptions, SchemaOptions, TokenId, ToolOptions,
    Vocabulary,
};

use crate::report::{self, Spinner};
use crate::schema_flags::SchemaFlags;
use crate::tool_flags::ToolFlags;
use crate::trigger_flags::TriggerFlags;

pub const GRAMMAR_HELP: &str = "A grammar file, builtin:NAME, a blob, or - for standard input";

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
        let source = |grammar: Grammar| match &triggers {
            Some(triggers) => grammar.lazy(triggers).map(Source::Grammar),
            None => Ok(Source::Grammar(grammar)),
        };
        let source = if let Some(name) = builtin_name(argument) {
            source(Grammar::from_text(Grammar::builtin_text(name)?, &ReadOptions { kind: None, ..options })?)?
        } else {
            let bytes = read_bytes(argument)?;
            if BlobInfo::is_blob(&bytes)
                || argument.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pmask"))
            {
                anyhow::ensure!(
                    options.root.is_none()
                        && triggers.is_none()
                        && options.schema == SchemaOptions::default()
                        && options.tools == ToolOptions::default(),
                    "{}: a blob keeps the options that it was compiled with",
                    argument.display()
                );
                Source::Blob(BlobInfo::read(&bytes).map_err(|error| error.in_file(argument))?, bytes)
            } else {
                source(Grammar::from_file_contents(argument, &bytes, &options)?)?
            }
        };
        if let Source::Grammar(grammar) = &source {
            grammar.warnings().iter().for_each(|warning| report::warning(format!("{}: {warning}", argument.display())));
        }
        Ok(Input { argument: argument.into(), source })
    }

    /// Reads a `GRAMMAR` argument and makes it ready to match.
    pub fn open(&self, argument: &Path, precompute: bool) -> Result<CompiledGrammar> {
        self.read(argument)?.compiled(&self.vocabulary()?, &self.compile_options(precompute))
    }
}

fn builtin_name(argument: &Path) -> Option<&str> {
    argument.to_str()?.strip_prefix("builtin:")
}

/// A short name for a `GRAMMAR` argument.
pub fn stem(argument: &Path) -> String {
    match builtin_name(argument) {
        Some(name) => name.into(),
        None if argument == Path::new("-") => "stdin".into(),
        None => argument.file_stem().unwrap_or_default().to_string_lossy().into(),
    }
}

/// The contents of a file, or of standard input for `-`.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    if path != Path::new("-") {
        return std::fs::read(path).with_context(|| path.display().to_string());
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).context("standard input")?;
    Ok(bytes)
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
