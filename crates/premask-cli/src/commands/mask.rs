use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;

use super::Verdict;
use crate::input::{Flags, GRAMMAR_HELP};
use crate::report::Format;

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = GRAMMAR_HELP)]
    grammar: PathBuf,
    /// The output so far
    #[arg(long, value_name = "TEXT", default_value = "", allow_hyphen_values = true)]
    prefix: String,
    /// List at most this many tokens [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let compiled = args.flags.open(&args.grammar, false)?;
    let vocabulary = compiled.vocabulary();
    let mut matcher = match premask::diagnostics::read_prefix(&compiled, args.prefix.as_bytes())? {
        Ok(matcher) => matcher,
        Err(mismatch) => bail!("the prefix does not fit: {mismatch}"),
    };
    let mut mask = premask::allocate_bitmask(1, vocabulary.size());
    matcher.fill_bitmask(&mut mask)?;
    let allowed = premask::allowed_tokens(&mask);
    let may_end = matcher.is_accepting();

    let mut text = format!(
        "{} of {} tokens are allowed{}",
        allowed.len(),
        vocabulary.size(),
        if may_end { "; the output may end" } else { "" }
    );
    let mut tokens = Vec::new();
    for &id in allowed.iter().take(args.limit.unwrap_or(usize::MAX)) {
        let bytes = vocabulary.token_bytes(id).unwrap_or_default();
        match str::from_utf8(bytes) {
            Ok(token) if args.format.json => tokens.push(json!({"id": id, "text": token})),
            Err(_) if args.format.json => tokens.push(json!({"id": id, "bytes": bytes})),
            Ok(token) => write!(text, "\n{id:>8}  {token:?}")?,
            Err(_) => write!(text, "\n{id:>8}  b\"{}\"", bytes.escape_ascii())?,
        }
    }
    args.format.print(
        &json!({"count": allowed.len(), "vocabulary_size": vocabulary.size(), "may_end": may_end, "tokens": tokens}),
        text,
    )?;
    Ok(Verdict::Success)
}
