use std::fmt::Write;
use std::path::PathBuf;

use anyhow::Result;
use premask::{BlobInfo, RoutineCost, Stats};
use serde::Serialize;

use super::Verdict;
use crate::input::{Flags, GRAMMAR_HELP, Source};
use crate::report::{self, Format};

const LISTED_RULES: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = GRAMMAR_HELP)]
    grammar: PathBuf,
    /// Print the automaton as a Graphviz graph
    #[arg(long, conflicts_with = "json")]
    dot: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    header: BlobInfo,
    #[serde(flatten)]
    stats: Option<Stats>,
    costliest_rules: Vec<RoutineCost>,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let (input, vocabulary) = (args.flags.read(&args.grammar)?, args.flags.vocabulary()?);
    let report = match &input.source {
        Source::Blob(header, _) if !args.dot && !header.is_for(&vocabulary) => {
            report::warning("the blob is for another vocabulary; give its --tokenizer to see the tables");
            Report { header: header.clone(), stats: None, costliest_rules: Vec::new() }
        }
        source => {
            let compiled = input.compiled(&vocabulary, &args.flags.compile_options(true))?;
            if args.dot {
                report::print(compiled.to_dot())?;
                return Ok(Verdict::Success);
            }
            let header = if let Source::Blob(header, _) = source {
                header.clone()
            } else {
                BlobInfo::read(&compiled.to_bytes()?)?
            };
            Report {
                header,
                stats: Some(compiled.stats()),
                costliest_rules: compiled.costs().into_iter().take(LISTED_RULES).collect(),
            }
        }
    };
    args.format.print(&report, describe(&report)?)?;
    Ok(Verdict::Success)
}

fn describe(Report { header, stats, costliest_rules }: &Report) -> Result<String> {
    let mut text = format!("blob        {}, format version {}\n", report::bytes(header.blob_bytes), header.version);
    write!(text, "vocabulary  fingerprint {}", header.fingerprint)?;
    let Some(stats) = stats else { return Ok(text) };
    writeln!(text, "\nautomaton   {} states in {} routines", stats.states, stats.routines)?;
    let size = report::bytes(stats.table_bytes);
    writeln!(
        text,
        "tables      {size}: {} entries, {} token sets, {} dense masks",
        stats.entries, stats.token_sets, stats.dense_masks
    )?;
    writeln!(text, "complete    {}\nrecompiled  {}\n", stats.complete, stats.recompiled)?;
    let rows = costliest_rules
        .iter()
        .map(|cost| [cost.rule.clone(), cost.states.to_string(), cost.entries.to_string(), report::bytes(cost.bytes)]);
    Ok(text + &report::table(["rule", "states", "entries", "tables"], rows))
}
