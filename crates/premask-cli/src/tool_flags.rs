//! The flags that say how a model calls tools.

use clap::builder::PossibleValuesParser;
use premask::tools::{Format, Reasoning, ToolOptions};

#[derive(clap::Args)]
#[command(next_help_heading = "Tools (with --kind tools)")]
pub struct ToolFlags {
    /// The model's family
    #[arg(long, value_name = "FORMAT", default_value = "hermes")]
    #[arg(value_parser = PossibleValuesParser::new(Format::ALL.map(|format| format.1)))]
    tool_format: String,
    /// `auto`, `required`, `none`, or the name of the one tool to call
    #[arg(long, value_name = "CHOICE", default_value = "auto")]
    tool_choice: String,
    /// Allow at most one call
    #[arg(long)]
    no_parallel: bool,
    /// Whether a reasoning block may come first, or the prompt has already opened one
    #[arg(long, default_value = "off", value_parser = ["off", "optional", "open"])]
    reasoning: String,
}

impl ToolFlags {
    pub fn options(&self) -> anyhow::Result<ToolOptions> {
        let reasoning: Reasoning = serde_json::from_value(self.reasoning.as_str().into())?;
        let (format, choice) = (self.tool_format.parse()?, self.tool_choice.as_str().into());
        Ok(ToolOptions { format, choice, parallel: !self.no_parallel, reasoning })
    }
}
