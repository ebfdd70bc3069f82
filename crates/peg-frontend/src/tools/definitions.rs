//! Reads a list of tools, as OpenAI's two APIs, Anthropic's and MCP write it.

use gbnf_frontend::Place;
use gbnf_frontend::limits::spend;
use hashbrown::HashSet;
use schema_frontend::{Json, Value};

use super::{Choice, ToolsError, ToolsErrorKind};
use crate::document::{Read, Typed};

/// What it costs to read one tool and to give it a place in the parser, beside its schema.
const STEPS_PER_TOOL: usize = 500;
const MAX_NAME_BYTES: usize = 256;
const NO_PARAMETERS: &str = r#"{"type": "object", "additionalProperties": false}"#;

pub struct Tool {
    pub name: String,
    pub parameters: Json,
}

/// The tools in `text`, which is a list of them or a request that has one under `tools`.
pub fn read(text: &str) -> Result<Vec<Tool>, ToolsError> {
    let document = Json::parse(text)?;
    let list = document.optional("tools").unwrap_or(document);
    if list.value() != Value::Array {
        return Err(list.unfit("an array of tools").into());
    }
    let (mut tools, mut names, no_parameters) = (Vec::new(), HashSet::new(), Json::parse(NO_PARAMETERS)?);
    for entry in list.children() {
        spend(STEPS_PER_TOOL)?;
        let function = function_of(&entry)?;
        let name = name_of(&function)?;
        if !names.insert(name.clone()) {
            return Err(ToolsErrorKind::Duplicate.at(Place::Pointer(function.pointer())).of_tool(&name));
        }
        let schema = ["parameters", "input_schema", "inputSchema"].into_iter().find_map(|key| function.optional(key));
        // Clients send `{}` for a tool without parameters, where it would allow any.
        let schema = schema.filter(|schema| schema.value() != Value::Object || schema.children().next().is_some());
        tools.push(Tool { name, parameters: schema.unwrap_or_else(|| no_parameters.clone()) });
    }
    Ok(tools)
}

/// The object that has the name and the parameters of the tool `entry`.
fn function_of(entry: &Json) -> Read<Json> {
    match entry.object("an object")?.optional("type") {
        Some(kind) if kind.as_str() != Some("function") => Err(kind.unfit("the type \"function\"")),
        _ => Ok(entry.optional("function").unwrap_or_else(|| entry.clone())),
    }
}

fn name_of(function: &Json) -> Read<String> {
    let member = function.required("name")?;
    let name = member.text()?;
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
        return Err(member.unfit(&format!("a name of 1 to {MAX_NAME_BYTES} bytes without control characters")));
    }
    Ok(name.into())
}

/// Those of `tools` that `choice` lets the model call.
pub fn offered(mut tools: Vec<Tool>, choice: &Choice) -> Result<Vec<Tool>, ToolsError> {
    match choice {
        Choice::Required if tools.is_empty() => Err(ToolsErrorKind::NoTools.into()),
        Choice::Auto | Choice::Required => Ok(tools),
        Choice::None => Ok(Vec::new()),
        Choice::Tool(name) => match tools.iter().position(|tool| tool.name == *name) {
            Some(index) => Ok(vec![tools.swap_remove(index)]),
            None => {
                let choices = tools.iter().map(|tool| tool.name.as_str()).chain(["auto", "required", "none"]);
                let nearest = gbnf_frontend::nearest(name, choices).map(String::from);
                Err(ToolsErrorKind::UnknownChoice { name: name.clone(), nearest }.into())
            }
        },
    }
}
