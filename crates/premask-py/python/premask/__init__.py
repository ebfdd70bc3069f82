"""Makes a language model's output follow a grammar, with every token mask precomputed."""

import importlib
from types import ModuleType

from premask import peg
from premask._bitmask import allocate_bitmask, apply_bitmask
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


def __getattr__(name: str) -> ModuleType:
    """Imports a host's adapter only when it is used."""
    if name in ("llama_cpp", "serving", "sglang", "transformers", "vllm"):
        return importlib.import_module(f"premask.{name}")
    raise AttributeError(f"module 'premask' has no attribute {name!r}")
