use std::path::PathBuf;

use anyhow::Result;
use premask::diagnostics::Sampler;

use super::Verdict;
use crate::input::{Flags, GRAMMAR_HELP};
use crate::report::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = GRAMMAR_HELP)]
    grammar: PathBuf,
    /// How many to print, each followed by a newline. Members can hold newlines too; --json keeps them apart
    #[arg(short = 'n', long, value_name = "N", default_value_t = 1)]
    count: usize,
    /// The seed of the choices
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Ends each member within this many tokens, a stop token among them
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let (input, vocabulary) = (args.flags.read(&args.grammar)?, args.flags.vocabulary()?);
    let mut sampler = Sampler::new(&input.grammar()?, &vocabulary, args.seed)?;
    let compiled =
        args.max_tokens.map(|_| input.compiled(&vocabulary, &args.flags.compile_options(false))).transpose()?;
    let samples = (0..args.count).map(|_| match compiled.as_ref().zip(args.max_tokens) {
        Some((compiled, max_tokens)) => sampler.text_within(compiled, max_tokens),
        None => sampler.text(),
    });
    if args.format.json {
        let texts = samples.map(|sample| Ok(String::from_utf8_lossy(&sample?).into_owned()));
        args.format.print(&texts.collect::<Result<Vec<_>>>()?, "")?;
    } else {
        for sample in samples {
            report::print([&sample?[..], b"\n"].concat())?;
        }
    }
    Ok(Verdict::Success)
}
