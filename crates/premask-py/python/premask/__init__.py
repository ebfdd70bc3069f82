"""Makes a language model's output follow a grammar, with every token mask precomputed."""

import importlib
from typing import TYPE_CHECKING, Any

from premask import peg
from premask._premask import (
    BlobError,
    CancelledError,
    CompiledGrammar,
    Error,
    Grammar,
    GrammarError,
    LimitError,
    Limits,
    Matcher,
    ReferenceMatcher,
    Vocabulary,
    __version__,
    compile,
    fill_bitmasks,
)
from premask._tools import ToolCall, ToolMessage, Tools, ToolStream

if TYPE_CHECKING:
    from premask._bitmask import allocate_bitmask, apply_bitmask

__all__ = [
    "BlobError",
    "CancelledError",
    "CompiledGrammar",
    "Error",
    "Grammar",
    "GrammarError",
    "LimitError",
    "Limits",
    "Matcher",
    "ReferenceMatcher",
    "ToolCall",
    "ToolMessage",
    "ToolStream",
    "Tools",
    "Vocabulary",
    "__version__",
    "allocate_bitmask",
    "apply_bitmask",
    "compile",
    "fill_bitmasks",
    "peg",
]


def __getattr__(name: str) -> Any:
    """Imports a host's adapter only when it is used. So too NumPy, which would be most of the time of a command."""
    if name in ("allocate_bitmask", "apply_bitmask"):
        return globals().setdefault(name, getattr(importlib.import_module("premask._bitmask"), name))
    if name in ("llama_cpp", "serving", "sglang", "transformers", "vllm"):
        return importlib.import_module(f"premask.{name}")
    raise AttributeError(f"module 'premask' has no attribute {name!r}")
