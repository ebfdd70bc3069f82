//! What a model said in one turn, whole or piece by piece.

use serde_json::{Value, json};

/// One turn of a model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    /// The text for the user, without the line feeds that the template puts beside its markers.
    pub content: String,
    /// The text of the reasoning block, trimmed likewise.
    pub reasoning: String,
    /// The calls, in order.
    pub calls: Vec<Call>,
    /// Whether the output stopped inside reasoning or a call, or before a call that it had to make.
    pub is_partial: bool,
}

/// One call of a tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    /// A prefix, and the call's number in five digits. By default that makes nine letters and digits, as Mistral needs.
    pub id: String,
    /// The name of the tool.
    pub name: String,
    /// A JSON object. If it was cut off, it is closed after the last thing that could be read.
    pub arguments: String,
    /// Whether the output stopped inside the call.
    pub is_partial: bool,
}

/// A piece of a [`Message`]. The pieces of each field join up to it, and none is ever taken back.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)] // The fields are those of a `Call`, and its index among the calls.
pub enum Delta {
    /// More content.
    Content(String),
    /// More reasoning.
    Reasoning(String),
    /// A call begins.
    Call { index: usize, id: String, name: String },
    /// More of the JSON text of a call's arguments.
    Arguments { index: usize, text: String },
}

impl Delta {
    /// The `delta` of a chunk in OpenAI's chat completions.
    pub fn to_openai(&self) -> Value {
        match self {
            Self::Content(text) => json!({"content": text}),
            Self::Reasoning(text) => json!({"reasoning_content": text}),
            Self::Call { index, id, name } => json!({"tool_calls": [
                {"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": ""}}
            ]}),
            Self::Arguments { index, text } => {
                json!({"tool_calls": [{"index": index, "function": {"arguments": text}}]})
            }
        }
    }
}
