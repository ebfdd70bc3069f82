use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use premask::diagnostics::{Mismatch, check_text, check_tokens, read_prefix};
use premask::{CompiledGrammar, TokenId};
use serde_json::json;

use super::Verdict;
use crate::input::{Flags, GRAMMAR_HELP};
use crate::report::Format;
use crate::stream::{STDIN, Stream};

#[derive(clap::Args)]
pub struct Args {
    #[arg(help = GRAMMAR_HELP)]
    grammar: PathBuf,
    /// The file to check, byte for byte [default: standard input]
    #[arg(conflicts_with_all = ["text", "tokens"])]
    file: Option<PathBuf>,
    /// The text to check
    #[arg(long, conflicts_with = "tokens", allow_hyphen_values = true)]
    text: Option<String>,
    /// The token ids to check, with commas or spaces between them
    #[arg(long, value_name = "IDS")]
    tokens: Option<String>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: &Args) -> Result<Verdict> {
    let compiled = args.flags.open(&args.grammar, false)?;
    let mismatch = match (&args.tokens, &args.text) {
        (Some(ids), _) => check_tokens(&compiled, &parse_ids(ids)?)?,
        (_, Some(text)) => check_text(&compiled, text.as_bytes())?,
        _ => {
            let stdin = Path::new(STDIN);
            let file = args.file.as_deref().unwrap_or(stdin);
            ensure!(
                file != stdin || args.grammar != stdin,
                "the grammar and the text cannot both come from standard input"
            );
            check_stream(&compiled, Stream::open(file)?)?
        }
    };
    let text = mismatch.as_ref().map_or_else(|| "the text matches".into(), ToString::to_string);
    args.format.print(&json!({"matches": mismatch.is_none(), "mismatch": mismatch}), text)?;
    Ok(if mismatch.is_none() { Verdict::Success } else { Verdict::Mismatch })
}

/// Reads on only while the text may still match, so that an endless wrong one is refused.
fn check_stream(compiled: &CompiledGrammar, mut stream: Stream) -> Result<Option<Mismatch>> {
    let mut length = 16 << 20;
    while !stream.ends_within(length)? {
        match read_prefix(compiled, &stream.bytes)? {
            // A mismatch near the end may come of cutting the text there.
            Err(mismatch) if mismatch.byte_offset < length / 2 => return Ok(Some(mismatch)),
            _ => length *= 4,
        }
    }
    Ok(check_text(compiled, &stream.bytes)?)
}

fn parse_ids(list: &str) -> Result<Vec<TokenId>> {
    let ids =
        list.split(|char: char| char.is_whitespace() || matches!(char, ',' | '[' | ']')).filter(|id| !id.is_empty());
    ids.map(|id| id.parse().with_context(|| format!("--tokens: `{id}` is not a token id"))).collect()
}
