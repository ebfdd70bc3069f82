"""Makes a language model's output follow a grammar, with every token mask precomputed."""

from premask._bitmask import allocate_bitmask, apply_bitmask
from premask._premask import (
    BlobError,
    CompiledGrammar,
    Error,
    Grammar,
    GrammarError,
    LimitError,
    Matcher,
    ReferenceMatcher,
    Vocabulary,
    __version__,
    compile,
    fill_bitmasks,
)

__all__ = [
    "BlobError",
    "CompiledGrammar",
    "Error",
    "Grammar",
    "GrammarError",
    "LimitError",
    "Matcher",
    "ReferenceMatcher",
    "Vocabulary",
    "__version__",
    "allocate_bitmask",
    "apply_bitmask",
    "compile",
    "fill_bitmasks",
]
