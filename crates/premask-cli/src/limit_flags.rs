//! The limits, as flags that every command takes. Each has the name of its field in [`Limits`].

use premask::Limits;
use serde::Serialize;

const USUAL: Limits = Limits::DEFAULT;

#[derive(clap::Args, Serialize)]
#[command(next_help_heading = "Limits", next_display_order = 1000)]
pub struct LimitFlags {
    /// The most bytes of a grammar's source
    #[arg(long, global = true, value_name = "N", default_value_t = USUAL.max_source_bytes)]
    max_source_bytes: usize,
    /// The most levels of nesting in it
    #[arg(long, global = true, value_name = "N", default_value_t = USUAL.max_nesting)]
    max_nesting: usize,
    /// The most steps of work in reading it, and again in building its automaton
    #[arg(long, global = true, value_name = "N", default_value_t = USUAL.max_work)]
    max_work: u64,
    /// The most states of the automaton
    #[arg(long, global = true, value_name = "N", default_value_t = USUAL.max_states)]
    max_states: usize,
    /// The most bytes of mask tables
    #[arg(long, global = true, value_name = "N", default_value_t = USUAL.max_table_bytes)]
    max_table_bytes: usize,
    /// Stop precomputing once the tables hold this many bytes
    #[arg(long, global = true, value_name = "N", default_value_t = USUAL.precompute_bytes)]
    precompute_bytes: usize,
    /// Stop precomputing after about this many visits of trie nodes
    #[arg(long, global = true, value_name = "N", default_value_t = USUAL.precompute_work)]
    precompute_work: u64,
    /// The most ways in which the output may be read at once
    #[arg(long, global = true, value_name = "N", default_value_t = USUAL.max_configs)]
    max_configs: usize,
}

impl LimitFlags {
    pub fn limits(&self) -> Limits {
        serde_json::to_value(self).and_then(serde_json::from_value).expect("each flag is named after a limit")
    }
}

/// The flag for the limit that `message` names, as the library's messages do: ``the limit `max_work` ``.
pub fn named_in(message: &str) -> Option<String> {
    let fields = serde_json::to_value(USUAL).ok()?;
    let field = fields.as_object()?.keys().find(|field| message.contains(&format!("the limit `{field}`")))?;
    Some(format!("--{}", field.replace('_', "-")))
}
