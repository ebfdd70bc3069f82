//! Tool calls: their grammar, and reading them back.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use premask::tools::{Delta, Message, ToolOptions, ToolStream, Tools, ToolsError};

use crate::borrowed::{PremaskText, optional_string, required};
use crate::error::{PremaskError, Result, create, produce};
use crate::grammar::PremaskGrammar;
use crate::options::{PremaskSchemaOptions, named};
use crate::owned::PremaskBuffer;

/// The tools of one request.
pub struct PremaskTools(Tools);

/// One turn of a model. The texts that it gives live as long as it does.
pub struct PremaskMessage(Message);

/// Reads one output piece by piece.
pub struct PremaskToolStream(ToolStream);

/// How a model calls tools. Zero, or NULL for the whole struct, is the default.
#[repr(C)]
pub struct PremaskToolOptions {
    /// "hermes" (the default), "llama3", "mistral", "qwen_xml", "deepseek" or "harmony".
    format: *const c_char,
    /// "auto" (the default), "required", "none" or the name of a tool.
    choice: *const c_char,
    /// Whether a turn has at most one call: the opposite of `parallel`.
    single: bool,
    /// "off" (the default), "optional", or "open" when the prompt has opened the reasoning block.
    reasoning: *const c_char,
}

/// One call of a tool.
#[repr(C)]
pub struct PremaskCall {
    id: PremaskText,
    name: PremaskText,
    /// A JSON object.
    arguments: PremaskText,
    /// Whether the output stopped inside the call.
    is_partial: bool,
}

impl PremaskToolOptions {
    pub(crate) fn read(options: Option<&Self>) -> Result<ToolOptions> {
        let defaults = ToolOptions::default();
        let Some(options) = options else { return Ok(defaults) };
        Ok(ToolOptions {
            format: unsafe { named(options.format, "format") }?.unwrap_or(defaults.format),
            choice: unsafe { optional_string(options.choice, "choice") }?.map_or(defaults.choice, Into::into),
            parallel: !options.single,
            reasoning: unsafe { named(options.reasoning, "reasoning") }?.unwrap_or(defaults.reasoning),
        })
    }
}

/// Reads a JSON list of OpenAI-style tools. `schema` applies to their parameters.
#[unsafe(no_mangle)]
pub extern "C" fn premask_tools_new(
    definitions: PremaskText,
    options: Option<&PremaskToolOptions>,
    schema: Option<&PremaskSchemaOptions>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskTools>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || {
        let (options, schema) = (PremaskToolOptions::read(options)?, PremaskSchemaOptions::read(schema)?);
        Ok(PremaskTools(Tools::new(definitions.text("definitions")?, &options, &schema)?))
    })
}

/// The grammar of the model's whole turn.
#[unsafe(no_mangle)]
pub extern "C" fn premask_tools_grammar(
    tools: Option<&PremaskTools>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskGrammar>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || Ok(PremaskGrammar(required(tools, "tools")?.0.grammar().clone())))
}

/// Reads a whole output, in which special tokens are spelled out. One that was cut off is read as far as it goes.
#[unsafe(no_mangle)]
pub extern "C" fn premask_tools_parse(
    tools: Option<&PremaskTools>,
    output: PremaskText,
    out: Option<&mut MaybeUninit<Option<Box<PremaskMessage>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || Ok(PremaskMessage(required(tools, "tools")?.0.parse(output.bytes("output")?)?)))
}

/// A reader for one output.
#[unsafe(no_mangle)]
pub extern "C" fn premask_tools_stream(
    tools: Option<&PremaskTools>,
    out: Option<&mut MaybeUninit<Option<Box<PremaskToolStream>>>>,
) -> Option<Box<PremaskError>> {
    create(out, || Ok(PremaskToolStream(required(tools, "tools")?.0.stream())))
}

/// Frees tools. Their grammar, messages and streams stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn premask_tools_free(tools: Option<Box<PremaskTools>>) {
    drop(tools);
}

/// The text for the user. It is empty for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn premask_message_content(message: Option<&PremaskMessage>) -> PremaskText {
    PremaskText::lend(message.map(|message| message.0.content.as_bytes()))
}

/// The text of the reasoning block. It is empty for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn premask_message_reasoning(message: Option<&PremaskMessage>) -> PremaskText {
    PremaskText::lend(message.map(|message| message.0.reasoning.as_bytes()))
}

/// Whether the output stopped inside reasoning or a call, or before a call that it had to make. It is true for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn premask_message_is_partial(message: Option<&PremaskMessage>) -> bool {
    message.is_none_or(|message| message.0.is_partial)
}

/// The number of calls. It is 0 for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn premask_message_call_count(message: Option<&PremaskMessage>) -> usize {
    message.map_or(0, |message| message.0.calls.len())
}

/// One call. It is empty and partial if there is no such call.
#[unsafe(no_mangle)]
pub extern "C" fn premask_message_call(message: Option<&PremaskMessage>, index: usize) -> PremaskCall {
    let call = message.and_then(|message| message.0.calls.get(index));
    PremaskCall {
        id: PremaskText::lend(call.map(|call| call.id.as_bytes())),
        name: PremaskText::lend(call.map(|call| call.name.as_bytes())),
        arguments: PremaskText::lend(call.map(|call| call.arguments.as_bytes())),
        is_partial: call.is_none_or(|call| call.is_partial),
    }
}

/// Frees a message.
#[unsafe(no_mangle)]
pub extern "C" fn premask_message_free(message: Option<Box<PremaskMessage>>) {
    drop(message);
}

/// Reads `piece`, which may end inside a character. `out` is what is newly certain, as a JSON list of OpenAI's deltas.
#[unsafe(no_mangle)]
pub extern "C" fn premask_tool_stream_feed(
    stream: Option<&mut PremaskToolStream>,
    piece: PremaskText,
    out: Option<&mut MaybeUninit<PremaskBuffer>>,
) -> Option<Box<PremaskError>> {
    produce(out, || as_json(required(stream, "stream")?.0.feed(piece.bytes("piece")?)))
}

/// Says that the output is over. `out` is the last deltas.
#[unsafe(no_mangle)]
pub extern "C" fn premask_tool_stream_finish(
    stream: Option<&mut PremaskToolStream>,
    out: Option<&mut MaybeUninit<PremaskBuffer>>,
) -> Option<Box<PremaskError>> {
    produce(out, || as_json(required(stream, "stream")?.0.finish()))
}

/// Frees a stream.
#[unsafe(no_mangle)]
pub extern "C" fn premask_tool_stream_free(stream: Option<Box<PremaskToolStream>>) {
    drop(stream);
}

fn as_json(deltas: Result<Vec<Delta>, ToolsError>) -> Result<PremaskBuffer> {
    let deltas = deltas.map_err(premask::Error::from)?;
    Ok(serde_json::Value::from_iter(deltas.iter().map(Delta::to_openai)).to_string().into())
}
