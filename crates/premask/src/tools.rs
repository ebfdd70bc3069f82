//! Tool calls.

pub use peg_frontend::tools::ToolOptions;
