//! How a model may call tools. Blobs store these options, so their serialized names never change.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{ToolsError, ToolsErrorKind};

/// How a model writes its calls, and which it may make.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolOptions {
    /// The model's family.
    pub format: Format,
    /// Whether it must call a tool.
    pub choice: Choice,
    /// Whether it may make several calls in one turn. That is the default.
    pub parallel: bool,
    /// Whether it reasons first.
    pub reasoning: Reasoning,
}

impl Default for ToolOptions {
    fn default() -> Self {
        Self { format: Format::Hermes, choice: Choice::Auto, parallel: true, reasoning: Reasoning::Off }
    }
}

/// A family of models that write their calls alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Format {
    /// Hermes, Qwen 2.5 and Qwen 3.
    Hermes,
    /// Llama 3.1 to 3.3.
    Llama3,
    /// Mistral, with calls in a JSON list or each after its own marker.
    Mistral,
    /// Qwen3-Coder and Qwen 3.5.
    QwenXml,
    /// DeepSeek V3, R1 and V3.1.
    Deepseek,
    /// gpt-oss.
    Harmony,
}

impl Format {
    /// Each format with its name.
    pub const ALL: [(Self, &str); 6] = [
        (Self::Hermes, "hermes"),
        (Self::Llama3, "llama3"),
        (Self::Mistral, "mistral"),
        (Self::QwenXml, "qwen_xml"),
        (Self::Deepseek, "deepseek"),
        (Self::Harmony, "harmony"),
    ];
}

impl FromStr for Format {
    type Err = ToolsError;

    fn from_str(name: &str) -> Result<Self, ToolsError> {
        let found = Self::ALL.iter().find(|format| format.1 == name);
        found.map(|format| format.0).ok_or_else(|| ToolsErrorKind::UnknownFormat(name.into()).into())
    }
}

/// OpenAI's `tool_choice`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Choice {
    /// Text, and then calls if the model wants any.
    Auto,
    /// One call or more, with no text before.
    Required,
    /// Text alone.
    None,
    /// Exactly one call, of this tool.
    Tool(String),
}

/// `auto`, `required`, `none`, or else the name of a tool.
impl From<&str> for Choice {
    fn from(choice: &str) -> Self {
        match choice {
            "auto" => Self::Auto,
            "required" => Self::Required,
            "none" => Self::None,
            name => Self::Tool(name.into()),
        }
    }
}

/// Whether a turn begins with a reasoning block, inside which nothing is a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reasoning {
    /// It does not.
    Off,
    /// It may.
    Optional,
    /// The prompt has opened the block, and the model must close it.
    Open,
}
