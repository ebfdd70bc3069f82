//! The flags that say how a model calls tools.

use premask::ToolOptions;

#[derive(clap::Args)]
pub struct ToolFlags {}

impl ToolFlags {
    pub fn options(&self) -> anyhow::Result<ToolOptions> {
        Ok(ToolOptions::default())
    }
}
