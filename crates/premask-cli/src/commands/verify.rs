use std::path::PathBuf;

use anyhow::Result;
use premask::diagnostics::{Difference, verify};

use super::Verdict;
use crate::input::{Flags, GRAMMAR_HELP};
use crate::report::{Format, Spinner};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = GRAMMAR_HELP)]
    grammar: PathBuf,
    /// How many masks to compare
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
    /// The seed of the walks
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let compiled = args.flags.open(&args.grammar, true)?;
    let result = {
        let _spinner = Spinner::new("comparing masks".into());
        verify(&compiled, args.steps as usize, args.seed)?
    };
    let text = match &result.difference {
        None => {
            format!("no difference from the reference machine in {} masks, on {} walks", result.steps, result.walks)
        }
        Some(Difference { prefix, token, reference_allows }) => {
            let verb = if *reference_allows { "allows" } else { "forbids" };
            format!("only the reference machine {verb} token {token} after the tokens {prefix:?}")
        }
    };
    args.format.print(&result, text)?;
    Ok(if result.difference.is_none() { Verdict::Success } else { Verdict::Mismatch })
}
