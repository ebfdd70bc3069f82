from collections import abc
from collections.abc import Iterable
from logging import Logger
from typing import Any, Literal, TypeAlias, final

from numpy.typing import NDArray
from typing_extensions import Unpack

from premask._premask import CompiledGrammar, Grammar, Limits, Vocabulary, _Bitmask, _Path, _SchemaOptions

_Kind: TypeAlias = Literal["json", "json_object", "regex", "choice", "grammar", "structural_tag"]
"""`choice` is a JSON list of strings, and `grammar` is GBNF or Lark."""

@final
class Reader:
    """Checks requests in a process that does not serve them."""

    def __new__(cls, *, limits: Limits | None = None, **options: Unpack[_SchemaOptions]) -> Reader: ...
    def check(self, kind: _Kind, text: str) -> None:
        """Raises if the request cannot be parsed. A text that has passed once is not parsed again."""

@final
class Cache:
    """Compiled grammars for one vocabulary. Threads can share it, and the process can fork while it precomputes."""

    def __new__(
        cls,
        vocab: Vocabulary,
        *,
        max_bytes: int | None = None,
        folder: _Path | None = None,
        max_folder_bytes: int | None = None,
        threads: int | None = None,
        logger: Logger | None = None,
        limits: Limits | None = None,
        **options: Unpack[_SchemaOptions],
    ) -> Cache: ...
    def get(self, kind: _Kind, text: str = "") -> CompiledGrammar:
        """The compiled grammar for a request. A new one serves at once, and is precomputed in the background."""

    def compile(self, grammar: Grammar) -> CompiledGrammar:
        """The same for a grammar that is already parsed."""

    def wait(self) -> None:
        """Blocks until the grammars that are queued have been precomputed and saved."""

    def clear(self) -> None:
        """Drops every grammar from memory, and cancels its precompute."""

    @property
    def stats(self) -> dict[str, int]:
        """Counts of `hits`, `loads`, `compiles` and `evictions`; and the present `grammars`, `bytes` and `pending`."""

@final
class Sequence:
    """A matcher that fails closed, and whose budget can count tokens that it never sees. Its length is its steps."""

    def __new__(
        cls, compiled: CompiledGrammar, *, stop_token_ids: Iterable[int] | None = None, max_tokens: int | None = None
    ) -> Sequence: ...
    def set_unseen_tokens(self, count: int) -> None:
        """Says how many of the request's tokens, such as its reasoning, are not given to the grammar."""

    def fill_bitmask(self, bitmask: _Bitmask, row: int = 0) -> None:
        """Overwrites one row. If that raises, the row allows only the stop tokens."""

    def accept_token(self, id: int) -> bool: ...
    def accept_tokens(self, ids: abc.Sequence[int]) -> bool:
        """Takes all of the tokens, or none. Those after a stop token are ignored."""

    def validate_tokens(self, ids: abc.Sequence[int]) -> int:
        """How many leading tokens would be accepted, up to the first stop token."""

    def rollback(self, n: int) -> None: ...
    def reset(self) -> None: ...
    def is_terminated(self) -> bool: ...
    def __len__(self) -> int: ...

@final
class Batch:
    def __new__(cls, starts: list[Sequence]) -> Batch: ...
    def fill_bitmasks(self, ids: NDArray[Any], bitmask: _Bitmask) -> None: ...
    def reset(self) -> None: ...

def mask_over_bans(logits: NDArray[Any], bitmask: _Bitmask) -> None: ...
def fill_along_chains(
    sequences: abc.Sequence[Sequence | None], bitmask: _Bitmask, rows: int, tokens: abc.Sequence[abc.Sequence[int]]
) -> list[tuple[int, str]]:
    """Gives each sequence `rows` rows: its next mask, and the one after each of its drafted `tokens`, if it has any.

    A row that cannot be reached allows everything. Returns the index and the message of each sequence that failed.
    """

def fill_along_trees(
    sequences: abc.Sequence[Sequence | None],
    bitmask: _Bitmask,
    tokens: list[list[int]],
    first_children: list[list[int]],
    next_siblings: list[list[int]],
) -> list[tuple[int, str]]:
    """The same with a row for each node of a tree. Node 0 is the output so far, and a link to no node is -1."""
