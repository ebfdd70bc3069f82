from collections.abc import Mapping, Sequence
from typing import Any, Literal, final

from typing_extensions import Unpack

from premask._premask import Grammar, Limits, _SchemaOptions

__all__ = ["ToolCall", "ToolMessage", "ToolStream", "Tools"]

@final
class Tools:
    """The tools of one request: a grammar that keeps the model to its format, and a parser for what it then writes."""

    def __new__(
        cls,
        tools: Sequence[Mapping[str, Any]] | str,
        format: Literal["hermes", "llama3", "mistral", "qwen_xml", "deepseek", "harmony"] = "hermes",
        choice: str | Mapping[str, Any] | None = "auto",
        parallel: bool = True,
        reasoning: bool | Literal["open"] = False,
        *,
        limits: Limits | None = None,
        **options: Unpack[_SchemaOptions],
    ) -> Tools:
        """`tools` are OpenAI-style definitions, and `options` apply to their parameters.

        `choice` is "auto", "required", "none", a tool's name, or OpenAI's object that names one. With `reasoning`, a
        reasoning block may come first; "open" says that the prompt has already opened it.
        """

    @property
    def grammar(self) -> Grammar:
        """The grammar of the model's whole turn. All that it allows parses, with arguments that are valid."""

    def parse(self, text: str | bytes) -> ToolMessage:
        """Reads a whole output, with or without its stop token. One that was cut off is read as far as it goes.

        Raises `premask.Error` if the output breaks the format, which the grammar never lets it do.
        """

    def stream(self, id_prefix: str = "call") -> ToolStream:
        """A reader for one output. A call's id is `id_prefix` and its number in five digits."""

@final
class ToolStream:
    """Reads one output as it arrives. The work for a piece does not grow with the output before it."""

    def feed(self, text: str | bytes) -> list[dict[str, Any]]:
        """What is newly certain, as OpenAI's deltas: each has `content`, `reasoning_content` or `tool_calls`."""

    def finish(self) -> list[dict[str, Any]]:
        """Says that the output is over, and returns the last deltas."""

    def message(self) -> ToolMessage:
        """All that the deltas so far add up to."""

@final
class ToolMessage:
    """One turn of a model."""

    @property
    def content(self) -> str:
        """The text for the user, without the line feeds that the template puts beside its markers."""

    @property
    def reasoning(self) -> str:
        """The text of the reasoning block, trimmed likewise."""

    @property
    def calls(self) -> list[ToolCall]: ...
    @property
    def is_partial(self) -> bool:
        """Whether the output stopped inside reasoning or a call, or before a call that it had to make."""

@final
class ToolCall:
    """One call of a tool."""

    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments, as far as they go."""

    @property
    def arguments_json(self) -> str:
        """The same as JSON text."""

    @property
    def is_partial(self) -> bool:
        """Whether the output stopped inside the call."""
