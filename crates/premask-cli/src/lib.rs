//! The `premask` command line, as a library so that the Python package can offer it too.
#![forbid(unsafe_code)]

mod commands;
mod input;
mod plot;
mod report;
mod schema_flags;
mod tool_flags;
mod trigger_flags;

use std::ffi::OsString;
use std::io;

use clap::Parser;
use commands::{Verdict, bench, check, compile, convert, inspect, mask, sample, verify};

/// Makes a language model's output follow a grammar, with every token mask precomputed.
///
/// Exit status: 0 for success, 1 when `check` or `verify` finds a mismatch, 2 for bad input.
#[derive(Parser)]
#[command(name = "premask", bin_name = "premask", version)]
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

/// Runs the command that `args` give, the first of which is the program's name. Returns the exit status.
pub fn run(args: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Command::try_parse_from(args) {
        Ok(Command::Compile(args)) => compile::run(&args),
        Ok(Command::Mask(args)) => mask::run(&args),
        Ok(Command::Check(args)) => check::run(&args),
        Ok(Command::Verify(args)) => verify::run(&args),
        Ok(Command::Bench(args)) => bench::run(&args),
        Ok(Command::Sample(args)) => sample::run(&args),
        Ok(Command::Inspect(args)) => inspect::run(&args),
        Ok(Command::Convert(args)) => convert::run(&args),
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
