//! The flags that make a grammar lazy.

use premask::{TriggerToken, Triggers};

#[derive(clap::Args)]
#[command(next_help_heading = "Triggers, before which the output is free text")]
pub struct TriggerFlags {
    /// The grammar starts at the first occurrence of this text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    trigger_word: Vec<String>,
    /// The grammar starts where this regex first matches, or at its first group that is not empty
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    trigger_pattern: Vec<String>,
    /// The grammar starts at this token, given by its id or its spelling
    #[arg(long, value_name = "TOKEN")]
    trigger_token: Vec<String>,
}

impl TriggerFlags {
    /// The triggers, if there are any.
    pub fn triggers(&self) -> Option<Triggers> {
        let token =
            |name: &String| name.parse().map_or_else(|_| TriggerToken::Spelling(name.clone()), TriggerToken::Id);
        let triggers = Triggers {
            words: self.trigger_word.clone(),
            patterns: self.trigger_pattern.clone(),
            tokens: self.trigger_token.iter().map(token).collect(),
        };
        (triggers != Triggers::default()).then_some(triggers)
    }
}
