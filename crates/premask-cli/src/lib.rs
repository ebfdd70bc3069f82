//! The `premask` command line, as a library so that the Python package can offer it too.
#![forbid(unsafe_code)]

mod commands;
mod input;
mod limit_flags;
mod plot;
mod report;
mod schema_flags;
mod stream;
mod tool_flags;
mod trigger_flags;

use std::ffi::OsString;
use std::io;

use clap::{Parser, Subcommand};
use commands::{Verdict, bench, check, compile, convert, inspect, mask, sample, verify};
use limit_flags::LimitFlags;

/// Makes a language model's output follow a grammar, with every token mask precomputed.
///
/// Exit status: 0 for success, 1 when `check` or `verify` finds a mismatch, 2 for bad input.
#[derive(Parser)]
#[command(name = "premask", bin_name = "premask", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(Subcommand)]
enum Command {
    /// Precompute every mask and save the blob
    Compile(compile::Args),
    /// List the tokens that are allowed after a prefix
    Mask(mask::Args),
    /// Say whether a text matches, and if not, where it stops
    Check(check::Args),
    /// Compare every bit with the reference machine along random walks
    Verify(verify::Args),
    /// Time compiling, loading and stepping, beside the reference machine
    Bench(bench::Args),
    /// Print random members of the language
    Sample(sample::Args),
    /// Show a blob's header, its sizes and the rules that cost most; or draw the automaton
    Inspect(inspect::Args),
    /// Write any grammar as GBNF or as llama.cpp's element arrays
    Convert(convert::Args),
}

impl Command {
    fn run(&self) -> anyhow::Result<Verdict> {
        match self {
            Self::Compile(args) => compile::run(args),
            Self::Mask(args) => mask::run(args),
            Self::Check(args) => check::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Bench(args) => bench::run(args),
            Self::Sample(args) => sample::run(args),
            Self::Inspect(args) => inspect::run(args),
            Self::Convert(args) => convert::run(args),
        }
    }
}

/// Runs the command that `args` give, the first of which is the program's name. Returns the exit status.
pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Arguments::try_parse_from(args) {
        Ok(Arguments { command, limits }) => limits.limits().apply(|| command.run()),
        Err(usage) => {
            _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    match outcome {
        Ok(Verdict::Success) => 0,
        Ok(Verdict::Mismatch) => 1,
        // The reader has seen enough, as with `| head`.
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            report::error(&error);
            2
        }
    }
}
