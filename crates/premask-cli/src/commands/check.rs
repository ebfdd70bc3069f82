use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use premask::TokenId;
use premask::diagnostics::{check_text, check_tokens};
use serde_json::json;

use super::Verdict;
use crate::input::{Flags, GRAMMAR_HELP, read_bytes};
use crate::report::Format;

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
            let stdin = Path::new("-");
            let file = args.file.as_deref().unwrap_or(stdin);
            ensure!(
                file != stdin || args.grammar != stdin,
                "the grammar and the text cannot both come from standard input"
            );
            check_text(&compiled, &read_bytes(file)?)?
        }
    };
    let text = mismatch.as_ref().map_or_else(|| "the text matches".into(), ToString::to_string);
    args.format.print(&json!({"matches": mismatch.is_none(), "mismatch": mismatch}), text)?;
    Ok(if mismatch.is_none() { Verdict::Success } else { Verdict::Mismatch })
}

fn parse_ids(list: &str) -> Result<Vec<TokenId>> {
    let ids =
        list.split(|char: char| char.is_whitespace() || matches!(char, ',' | '[' | ']')).filter(|id| !id.is_empty());
    ids.map(|id| id.parse().with_context(|| format!("--tokens: `{id}` is not a token id"))).collect()
}
