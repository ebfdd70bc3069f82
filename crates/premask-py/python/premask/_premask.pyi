from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, final

from numpy.typing import NDArray
from typing_extensions import Unpack

_Path: TypeAlias = str | PathLike[str]
_Bitmask: TypeAlias = Any
"""An int32 NumPy array or CPU tensor of shape `[batch, words]`. Token `t` is bit `t % 32` of word `t // 32`."""

_Schema: TypeAlias = Any
"""JSON text, a dict or a bool, or a pydantic model or type adapter."""

class _SchemaOptions(TypedDict, total=False):
    whitespace: Literal["bounded", "any", "compact"]
    additional_properties: bool
    key_order: Literal["schema", "any"] | list[str]
    lenient: bool
    documents: Mapping[str, _Schema] | Callable[[str], _Schema | None] | None
    dotall: bool

class _Event(Protocol):
    """A `threading.Event`, or anything like one."""

    def is_set(self) -> bool: ...

__version__: str

class Error(ValueError):
    """Bad input, or a call that cannot be done."""

class GrammarError(Error):
    """The grammar is wrong, or cannot be enforced."""

class BlobError(Error):
    """The blob is damaged, too new or for another vocabulary."""

class LimitError(Error):
    """A limit of size, nesting or ambiguity was passed."""

class CancelledError(Error):
    """The event that was given as `cancel` was set."""

@final
class Limits:
    """Bounds on what a grammar may cost. They count size and work, never time. The defaults suit real grammars."""

    def __new__(
        cls,
        *,
        max_source_bytes: int = ...,
        max_nesting: int = ...,
        max_work: int = ...,
        max_states: int = ...,
        max_table_bytes: int = ...,
        precompute_bytes: int = ...,
        precompute_work: int = ...,
        max_configs: int = ...,
    ) -> Limits:
        """The first three bound the reading of a grammar. `max_work` and the rest bound a compile and its matchers."""

    def __getattr__(self, name: str, /) -> int:
        """Each keyword is also an attribute."""

@final
class Vocabulary:
    """The tokens of one tokenizer. Load it once and use it for every grammar."""

    def __new__(
        cls, tokens: Iterable[bytes], *, eos_token_ids: Iterable[int], special_token_ids: Iterable[int] | None = None
    ) -> Vocabulary:
        """`tokens[id]` is that token's bytes. A special token's bytes are only its name."""

    @staticmethod
    def load(source: _Path = "o200k_base", *, eos_token_ids: Iterable[int] | None = None) -> Vocabulary:
        """Loads a built-in name, a model folder, a Hugging Face id, or a tokenizer's file."""

    @staticmethod
    def from_huggingface(
        tokenizer: Any, *, eos_token_ids: Iterable[int] | None = None, size: int | None = None
    ) -> Vocabulary:
        """The vocabulary of a transformers tokenizer. `size` is the width of the model's logits, if that differs."""

    @property
    def size(self) -> int:
        """The number of ids, which is the width of the model's logits."""

    @property
    def fingerprint(self) -> str:
        """A hash of the text tokens. A blob loads for any vocabulary with the fingerprint that it was compiled for."""

    @property
    def eos_token_ids(self) -> list[int]: ...
    @property
    def special_token_ids(self) -> list[int]: ...
    def token_bytes(self, id: int) -> bytes: ...
    def __len__(self) -> int: ...

@final
class Grammar:
    """A description of the allowed outputs. `str(grammar)` is GBNF with the same language."""

    @staticmethod
    def from_gbnf(text: str, root: str = "root", *, limits: Limits | None = None) -> Grammar: ...
    @staticmethod
    def from_regex(pattern: str, *, limits: Limits | None = None) -> Grammar:
        """The texts that `pattern` matches from their start to their end."""

    @staticmethod
    def from_choices(strings: Iterable[str], *, limits: Limits | None = None) -> Grammar: ...
    @staticmethod
    def from_json_schema(
        schema: _Schema, *, limits: Limits | None = None, **options: Unpack[_SchemaOptions]
    ) -> Grammar:
        """JSON that is valid under the schema. A keyword that cannot be enforced is a `GrammarError`."""

    @staticmethod
    def from_lark(text: str, root: str = "start", *, limits: Limits | None = None) -> Grammar: ...
    @staticmethod
    def from_structural_tag(tag: Any, *, limits: Limits | None = None, **options: Unpack[_SchemaOptions]) -> Grammar:
        """Reads a structural tag, as JSON text or a dict. The options apply to the schemas in it."""

    @staticmethod
    def from_peg(
        parser: Any, lazy: bool = False, *, limits: Limits | None = None, **options: Unpack[_SchemaOptions]
    ) -> Grammar:
        """The texts that a `premask.peg.Parser` parses whole. With `lazy`, those of its trigger rules."""

    def lazy(
        self, words: Iterable[str] = (), patterns: Iterable[str] = (), tokens: Iterable[int | str] = ()
    ) -> Grammar:
        """Free text up to the first trigger, and from that trigger on, this grammar. It keeps this grammar's limits."""

    @staticmethod
    def from_file(
        path: _Path, root: str | None = None, *, limits: Limits | None = None, **options: Unpack[_SchemaOptions]
    ) -> Grammar:
        """Reads a UTF-8 file: `.json` is a schema, `.regex` is a regex, `.lark` is Lark, and any other is GBNF."""

    @staticmethod
    def builtin(name: str) -> Grammar:
        """One of json, json_arr, arithmetic, c, chess, japanese and list."""

    @staticmethod
    def from_elements(
        rules: Sequence[Sequence[Sequence[int]]], root: int = 0, *, limits: Limits | None = None
    ) -> Grammar:
        """Reads llama.cpp's element arrays: for each rule, a list of `(type, value)` pairs."""

    def to_elements(self, vocab: Vocabulary | None = None) -> tuple[list[list[tuple[int, int]]], int]:
        """The `rules` and `root` that `from_elements` takes. Tokens that are named by spelling need `vocab`."""

    @property
    def warnings(self) -> list[str]:
        """What was accepted but may not be what the author meant."""

def compile(
    grammar: Grammar,
    vocab: Vocabulary,
    *,
    precompute: bool = True,
    threads: int | None = None,
    limits: Limits | None = None,
    cancel: _Event | None = None,
) -> CompiledGrammar:
    """Compiles without the GIL. With `precompute=False`, each mask is computed when it is first needed.

    Ctrl-C stops it. So does setting `cancel` from another thread, which raises `CancelledError`.
    """

@final
class CompiledGrammar:
    """A grammar compiled for one vocabulary. Many threads can share it."""

    @staticmethod
    def load(path: _Path, vocab: Vocabulary, *, limits: Limits | None = None) -> CompiledGrammar:
        """`limits` apply only where the blob does not keep those that it was compiled with."""

    @staticmethod
    def from_bytes(blob: bytes | bytearray, vocab: Vocabulary, *, limits: Limits | None = None) -> CompiledGrammar: ...
    def save(self, path: _Path) -> None:
        """Writes the blob. If that fails, the earlier file is still whole."""

    def to_bytes(self) -> bytes: ...
    def precompute(self, *, cancel: _Event | None = None) -> None:
        """Computes the masks that a lazy grammar still lacks. Matchers can run meanwhile, and keep what is done."""

    def matcher(self, *, stop_token_ids: Iterable[int] | None = None, max_tokens: int | None = None) -> Matcher:
        """A matcher at the start of the output. It stops on the vocabulary's end tokens unless given others.

        With `max_tokens`, the output is complete and stopped within that many tokens, the stop token among them.
        """

    @property
    def min_tokens(self) -> int:
        """The smallest `max_tokens` that a matcher takes."""

    @property
    def stats(self) -> dict[str, int]:
        """Sizes and counts, with `complete` (no step will walk the trie) and `recompiled` (the blob was older)."""

    @property
    def vocab(self) -> Vocabulary: ...

@final
class Matcher:
    """Follows one output. A call that returns `False` or raises changes nothing."""

    def fill_bitmask(self, bitmask: _Bitmask, row: int = 0) -> None:
        """Overwrites one row with the tokens that may come next. It is an error if there are none."""

    def accept_token(self, id: int) -> bool: ...
    def accept_tokens(self, ids: Iterable[int]) -> bool:
        """Takes all of the tokens, or none."""

    def accept_bytes(self, data: bytes | bytearray) -> bool:
        """Takes text, which counts as one step for `rollback`."""

    def allows(self, id: int) -> bool: ...
    def validate_tokens(self, ids: Iterable[int]) -> int:
        """How many leading tokens would be accepted."""

    def rollback(self, n: int) -> None: ...
    def fork(self) -> Matcher: ...
    def reset(self) -> None: ...
    def is_accepting(self) -> bool:
        """Whether the output may stop now."""

    def is_terminated(self) -> bool:
        """Whether a stop token was accepted."""

    def forced_bytes(self) -> bytes:
        """The bytes that must come next, up to 65,536 of them."""

    def forced_tokens(self) -> list[int]:
        """Tokens that can be appended without asking the model. They stop where a longer one could be chosen."""

    def set_max_tokens(self, max_tokens: int | None) -> None:
        """Changes the budget, which counts from the start of the output. It is an error if that cannot be met."""

    def was_cut_short(self) -> bool:
        """Whether `max_tokens` has narrowed any mask of this output."""

    def expected(self) -> str:
        """For people: what may come next, and the rules that are open. It reads the whole output again."""

    def __copy__(self) -> Matcher: ...
    def __deepcopy__(self, _memo: Any) -> Matcher: ...

@final
class ReferenceMatcher:
    """llama.cpp's stack machine, which tries every token at every step. It gives the same masks as a `Matcher`."""

    def __new__(
        cls,
        grammar: Grammar,
        vocab: Vocabulary,
        *,
        stop_token_ids: Iterable[int] | None = None,
        limits: Limits | None = None,
    ) -> ReferenceMatcher: ...
    def fill_bitmask(self, bitmask: _Bitmask, row: int = 0) -> None: ...
    def accept_token(self, id: int) -> bool: ...
    def accept_bytes(self, data: bytes | bytearray) -> bool: ...
    def is_accepting(self) -> bool: ...
    def is_terminated(self) -> bool: ...

def fill_bitmasks(matchers: Sequence[Matcher | None], bitmask: _Bitmask) -> None:
    """Fills row `i` from `matchers[i]`, without the GIL. `None` allows everything.

    If some rows fail, the others are still filled, the failed ones allow nothing, and the error names them.
    """

def mask_logits(logits: NDArray[Any], bitmask: _Bitmask, blocked_bits: int = 0) -> None: ...
def run_command(args: Sequence[str]) -> int: ...
