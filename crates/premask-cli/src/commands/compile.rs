use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use premask::{Kind, Stats, Vocabulary};
use serde::Serialize;

use super::Verdict;
use crate::input::{self, Flags, Source};
use crate::report::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    /// Grammar files, builtin:NAME, blobs to refresh, folders of grammars, or - for standard input
    #[arg(required = true, value_name = "GRAMMAR")]
    grammars: Vec<PathBuf>,
    /// The blob to write; or, for several grammars, the folder for NAME.pmask
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,
    /// Make OUT a folder and name each blob by its cache key, so that running servers find it there
    #[arg(long)]
    keyed: bool,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Serialize)]
struct Compiled {
    grammar: String,
    output: String,
    blob_bytes: usize,
    compile_ms: f64,
    #[serde(flatten)]
    stats: Stats,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let into_folder = args.keyed || args.grammars.len() > 1 || args.grammars[0].is_dir() || args.output.is_dir();
    if !into_folder {
        let compiled = compile(args, &args.grammars[0], &args.output, &args.flags.vocabulary()?)?;
        args.format.print(&compiled, describe(&compiled))?;
        return Ok(Verdict::Success);
    }

    let (jobs, vocabulary) = (jobs(args)?, args.flags.vocabulary()?);
    std::fs::create_dir_all(&args.output).with_context(|| args.output.display().to_string())?;
    let attempts = jobs.iter().map(|(grammar, output)| compile(args, grammar, output, &vocabulary));
    let done: Vec<_> = attempts.filter_map(|attempt| attempt.inspect_err(report::error).ok()).collect();
    args.format.print(&done, done.iter().map(describe).collect::<Vec<_>>().join("\n"))?;
    ensure!(done.len() == jobs.len(), "{} of {} grammars did not compile", jobs.len() - done.len(), jobs.len());
    Ok(Verdict::Success)
}

/// Each grammar, with its blob in the output folder.
fn jobs(args: &Args) -> Result<Vec<(PathBuf, PathBuf)>> {
    let (mut jobs, mut writers) = (Vec::new(), HashMap::new());
    for argument in &args.grammars {
        for grammar in if argument.is_dir() { grammars_in(argument)? } else { vec![argument.clone()] } {
            let output = args.output.join(input::stem(&grammar) + ".pmask");
            if let Some(other) = writers.insert(output.clone(), grammar.clone()).filter(|_| !args.keyed) {
                bail!("{} and {} would both be written to {}", other.display(), grammar.display(), output.display());
            }
            jobs.push((grammar, output));
        }
    }
    Ok(jobs)
}

fn grammars_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>());
    let mut files = entries.with_context(|| folder.display().to_string())?;
    files.retain(|file| Kind::of_path(file).is_some());
    files.sort();
    ensure!(!files.is_empty(), "{}: the folder has no grammar files", folder.display());
    Ok(files)
}

fn compile(args: &Args, grammar: &Path, output: &Path, vocabulary: &Vocabulary) -> Result<Compiled> {
    let input = args.flags.read(grammar)?;
    let output = &match args.keyed {
        true => output.with_file_name(premask::serving::blob_name(&input.grammar()?, vocabulary)?),
        false => output.into(),
    };
    let is_own_source =
        output.canonicalize().is_ok_and(|output| grammar.canonicalize().is_ok_and(|grammar| grammar == output));
    ensure!(
        !is_own_source || matches!(input.source, Source::Blob(..)),
        "{}: the blob would replace its own grammar",
        output.display()
    );
    let start = Instant::now();
    let compiled = input.compiled(vocabulary, &args.flags.compile_options(true))?;
    let (compile_ms, blob) = (start.elapsed().as_secs_f64() * 1e3, compiled.to_bytes()?);
    premask::write_atomically(output, &blob)?;
    let [grammar, output] = [grammar, output].map(|path| path.display().to_string());
    Ok(Compiled { grammar, output, blob_bytes: blob.len(), compile_ms, stats: compiled.stats() })
}

fn describe(Compiled { grammar, output, blob_bytes, compile_ms, stats }: &Compiled) -> String {
    let extent = if stats.complete {
        "every mask precomputed"
    } else {
        "too large to precompute whole, so some masks are made on demand"
    };
    format!(
        "{grammar} -> {output}: {}, {} states, {extent}, {compile_ms:.1} ms",
        report::bytes(*blob_bytes),
        stats.states
    )
}
