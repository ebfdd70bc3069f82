use std::path::PathBuf;

use anyhow::Result;
use premask::diagnostics::{Latency, Measurements, bench};
use serde::Serialize;

use super::Verdict;
use crate::input::{self, Flags, GRAMMAR_HELP};
use crate::plot;
use crate::report::{self, Format, Spinner};

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "GRAMMAR", help = GRAMMAR_HELP)]
    grammars: Vec<PathBuf>,
    /// Also draw the step latencies into this file
    #[arg(long, value_name = "OUT.svg")]
    plot: Option<PathBuf>,
    /// How many steps to time
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = step_count())]
    steps: u32,
    /// How many of them to time on the reference machine
    #[arg(long, value_name = "N", default_value_t = 200, value_parser = step_count())]
    reference_steps: u32,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    flags: Flags,
}

fn step_count() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=100_000_000)
}

#[derive(Serialize)]
pub struct Row {
    pub grammar: String,
    #[serde(flatten)]
    pub measured: Measurements,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let (vocabulary, options) = (args.flags.vocabulary()?, args.flags.compile_options(true));
    let measure = |argument: &PathBuf| {
        let grammar = args.flags.read(argument)?.grammar()?;
        let _spinner = Spinner::new(format!("timing {}", argument.display()));
        let measured = bench(&grammar, &vocabulary, &options, args.steps as usize, args.reference_steps as usize)?;
        Ok(Row { grammar: input::stem(argument), measured })
    };
    let rows = args.grammars.iter().map(measure).collect::<Result<Vec<_>>>()?;
    if let Some(path) = &args.plot {
        premask::write_atomically(path, plot::latencies(&rows).as_bytes())?;
    }

    let cells = rows.iter().map(|Row { grammar, measured }| {
        let spread = |Latency { p50_us, p99_us, max_us, .. }, digits| {
            format!("{p50_us:.digits$} / {p99_us:.digits$} / {max_us:.digits$}")
        };
        [
            grammar.clone(),
            format!("{:.2}", measured.compile_ms),
            report::bytes(measured.blob_bytes),
            format!("{:.3}", measured.load_ms),
            spread(measured.step, 2),
            spread(measured.reference_step, 0),
            format!("{:.0}x", measured.reference_step.p50_us / measured.step.p50_us),
        ]
    });
    let header = [
        "grammar",
        "compile ms",
        "blob",
        "load ms",
        "step µs p50 / p99 / max",
        "reference µs p50 / p99 / max",
        "p50 ratio",
    ];
    args.format.print(&rows, report::table(header, cells))?;
    Ok(Verdict::Success)
}
