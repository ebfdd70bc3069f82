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
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let mut sampler = Sampler::new(&args.flags.read(&args.grammar)?.grammar()?, &args.flags.vocabulary()?, args.seed)?;
    let samples = (0..args.count).map(|_| sampler.text());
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
