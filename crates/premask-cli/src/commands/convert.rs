use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::Verdict;
use crate::input::{Flags, GRAMMAR_HELP};
use crate::report;

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = GRAMMAR_HELP)]
    grammar: PathBuf,
    /// The form to write
    #[arg(long)]
    to: Target,
    /// Write to this file in place of standard output
    #[arg(long, short, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    Gbnf,
    Elements,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let grammar = args.flags.read(&args.grammar)?.grammar()?;
    let text = match args.to {
        Target::Gbnf => grammar.to_gbnf()?,
        Target::Elements => {
            format!("{}\n", json!({"root": 0, "rules": grammar.to_elements(Some(&args.flags.vocabulary()?))?}))
        }
    };
    match &args.output {
        Some(path) => premask::write_atomically(path, text.as_bytes())?,
        None => report::print(text)?,
    }
    Ok(Verdict::Success)
}
