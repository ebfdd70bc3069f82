from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, final

from premask._premask import Limits, _Schema

__all__ = ["Builder", "Event", "Node", "Parse", "Parser", "Peg", "Stream"]

_Operand: TypeAlias = Peg | str
"""A string is a literal."""

_Status: TypeAlias = Literal["success", "fail", "need_more"]

@final
class Peg:
    """A parser under construction. `a + b` is a sequence, `a | b` an ordered choice, `a << b` is `a + space() + b`."""

    def __add__(self, next: _Operand, /) -> Peg: ...
    def __radd__(self, first: _Operand, /) -> Peg: ...
    def __or__(self, other: _Operand, /) -> Peg: ...
    def __ror__(self, first: _Operand, /) -> Peg: ...
    def __lshift__(self, next: _Operand, /) -> Peg: ...
    def __rlshift__(self, first: _Operand, /) -> Peg: ...

@final
class Builder:
    """Makes parsers out of smaller ones."""

    def __new__(cls, *, limits: Limits | None = None) -> Builder:
        """`limits` bound the parser and the reading of its schemas. `Grammar.from_peg` takes its own."""

    def build(self, root: _Operand) -> Parser:
        """The parser that starts at `root`. It is an error if a rule is missing or is left-recursive."""

    def eps(self) -> Peg:
        """The empty text."""

    def start(self) -> Peg:
        """The empty text, at the start of the input only."""

    def end(self) -> Peg:
        """The empty text, at the end of the input only."""

    def literal(self, text: str) -> Peg:
        """This text. In a grammar, a special token may stand for its spelling."""

    def token(self, token: str | int | Sequence[str] | Sequence[int], negate: bool = False) -> Peg:
        """One whole token among those given or, with `negate` and ids, any other.

        A spelling parses as a literal, and is one in the grammar if the vocabulary has no such token. An id matches
        only input that was given through `Stream.feed_token`.
        """

    def any(self) -> Peg:
        """One character."""

    def chars(self, class_: str, min: int = 1, max: int | None = -1) -> Peg:
        """As many characters of a class such as `[a-z_]` as there are. A `max` of -1 or `None` is no bound."""

    def space(self) -> Peg:
        """Any ASCII whitespace. A grammar writes nothing, a space, or one or two line ends and up to 20 blanks."""

    def sequence(self, *parts: _Operand | Iterable[_Operand]) -> Peg:
        """Each part in turn."""

    def choice(self, *alternatives: _Operand | Iterable[_Operand]) -> Peg:
        """The first alternative that matches. The choice is never revised."""

    def repeat(self, item: _Operand, min: int, max: int | None = ...) -> Peg:
        """`item` as often as it matches, never giving any back. `max` is `min` if left out; -1 or `None` is no bound."""

    def optional(self, item: _Operand) -> Peg: ...
    def zero_or_more(self, item: _Operand) -> Peg: ...
    def one_or_more(self, item: _Operand) -> Peg: ...
    def peek(self, ahead: _Operand) -> Peg:
        """The empty text, where `ahead` matches."""

    def negate(self, ahead: _Operand) -> Peg:
        """The empty text, where `ahead` does not match."""

    def until(self, delimiter: str) -> Peg:
        """The text before `delimiter`, or all the rest if it never comes."""

    def until_one_of(self, delimiters: Iterable[str]) -> Peg:
        """The text before the earliest place where a delimiter begins, or else all the rest."""

    def rest(self) -> Peg:
        """All the rest."""

    def through(
        self, content: _Operand, branches: Iterable[_Operand | tuple[_Operand, _Operand | None]], optional: bool = False
    ) -> Peg:
        """Free text, the first delimiter, and the parser paired with it. With `optional`, the input may end before any.

        `content` reads the text. It is usually `rest()` in a tag, which then stops at the delimiters.
        """

    def string_content(self, quote: str) -> Peg:
        """The body of a string with JSON's escapes, up to `quote`, which must be there and is left."""

    def marker(self) -> Peg:
        """Any text in `<` and `>`, or in `[` and `]`."""

    def rule(self, name: str, body: _Operand | Callable[[], _Operand], trigger: bool = False) -> Peg:
        """Defines a rule and refers to it. A callable may mention the rule itself, and leaves an earlier one in place."""

    def trigger_rule(self, name: str, body: _Operand | Callable[[], _Operand], rest: _Operand | None = None) -> Peg:
        """A rule at which a lazy grammar starts. With `rest`, `body` is a delimiter that may come after free text."""

    def ref(self, name: str) -> Peg:
        """The rule of this name, which may be defined later."""

    def tag(self, tag: str, child: _Operand) -> Peg:
        """`child`, which makes a node with this tag."""

    def atomic(self, child: _Operand) -> Peg:
        """`child`, whose nodes stay hidden until all of it has arrived."""

    def schema(self, child: _Operand, name: str, schema: _Schema, raw: bool = False) -> Peg:
        """Parses as `child`, while the grammar is the schema's. With `raw`, one that allows strings is left out."""

    def gbnf(self, child: _Operand, text: str) -> Peg:
        """Parses as `child`, while the grammar is this GBNF expression, which may name the parser's rules."""

    def ac(self, child: _Operand, delimiters: str | Iterable[str]) -> Peg:
        """Parses as `child`, while the grammar is any text up to and including the first delimiter to end."""

    def json(self) -> Peg:
        """Any JSON value, as the rule `json-value`."""

    def json_object(self) -> Peg: ...
    def json_array(self) -> Peg: ...
    def json_string(self) -> Peg: ...
    def json_number(self) -> Peg: ...
    def json_bool(self) -> Peg: ...
    def json_null(self) -> Peg: ...
    def json_member(self, key: str, value: _Operand) -> Peg:
        """The member `key` of a JSON object, with `value` after its colon."""

    def double_quoted_string(self) -> Peg: ...
    def single_quoted_string(self) -> Peg: ...
    def quoted_string(self) -> Peg: ...
    def python_value(self) -> Peg:
        """Any Python literal of the kinds that JSON has."""

    def python_dict(self) -> Peg: ...
    def python_array(self) -> Peg: ...
    def python_string(self) -> Peg: ...
    def python_number(self) -> Peg: ...
    def python_bool(self) -> Peg: ...
    def python_null(self) -> Peg: ...

@final
class Parser:
    """A finished parser. It is immutable, and pickles."""

    @staticmethod
    def from_json(saved: str | bytes | Mapping[str, Any], limits: Limits | None = None) -> Parser:
        """Reads what `to_json` wrote in this or an earlier release, or what llama.cpp saved."""

    def to_json(self) -> str: ...
    def parse(self, text: str | bytes, partial: bool = False, start: int = 0) -> Parse:
        """Parses from the byte offset `start`. With `partial` the text may go on, and the result is provisional."""

    def stream(self) -> Stream:
        """A parse that is fed piece by piece."""

    def dump(self) -> str:
        """The rules, one to a line. `str` gives the same."""

    def trace(self, text: str | bytes, partial: bool = False) -> str:
        """Each step of a parse, one to a line."""

@final
class Stream:
    """A parse in progress. The work for a piece does not grow with the input before it."""

    def feed(self, text: str | bytes) -> list[Event]:
        """Reads a piece, and returns what is newly certain: whatever follows keeps it, or fails as a whole."""

    def feed_token(self, id: int, text: str | bytes) -> list[Event]:
        """Like `feed` for the text of one token, which `Builder.token` can then match by its id."""

    def end(self, partial: bool = False) -> list[Event]:
        """Says that the input is over, or with `partial` cut off, and returns the last events."""

    def finish(self, partial: bool = False) -> Parse:
        """Ends the input, unless `end` did, and returns the result."""

    def result(self) -> Parse:
        """What a partial parse of the input so far gives. This copies the input."""

    @property
    def status(self) -> _Status:
        """It is "need_more" until no further input can change the result."""

@final
class Event:
    """A node opens, text is read inside the innermost open node, or a node closes."""

    @property
    def kind(self) -> Literal["open", "text", "close"]: ...
    @property
    def rule(self) -> str: ...
    @property
    def tag(self) -> str: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def text(self) -> str:
        """Nothing for a node that opens, the new text, or all the text of a node that closes."""

    @property
    def is_partial(self) -> bool:
        """Whether a node closes only because the input was cut off inside it."""

@final
class Parse:
    """The result of a parse. Offsets count bytes of UTF-8. `str` gives the tree."""

    @property
    def status(self) -> _Status: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int:
        """Where it ended. For a failure, that is the furthest place at which something did not match."""

    @property
    def nodes(self) -> list[Node]:
        """The outermost nodes."""

    def find_all(self, tag: str) -> list[Node]:
        """Every node with this tag, in the order of the text."""

    def visit(self, visitor: Callable[[Node], object]) -> None:
        """Calls `visitor` with every node, parents before their children."""

_Bytes: TypeAlias = bytes

@final
class Node:
    """What a rule or a tag matched. One of `rule` and `tag` is empty."""

    @property
    def id(self) -> int:
        """Its number among the nodes of the parse, in pre-order."""

    @property
    def rule(self) -> str: ...
    @property
    def tag(self) -> str: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def text(self) -> str:
        """The input that it spans, with U+FFFD for each of its `invalid_runs`."""

    @property
    def bytes(self) -> _Bytes: ...
    @property
    def invalid_runs(self) -> list[tuple[int, int]]:
        """The offset and the length of each piece of it that is not UTF-8."""

    @property
    def is_partial(self) -> bool:
        """Whether the input ran out inside it. In a partial parse, other nodes can still grow too."""

    @property
    def children(self) -> list[Node]: ...
    def find_all(self, tag: str) -> list[Node]:
        """Every node inside it with this tag."""

    def find_by_tag(self, tag: str, max_depth: int = 3) -> Node | None:
        """The first node inside it with this tag. A `max_depth` of 1 looks only at its children."""

    def find_by_rule(self, rule: str, max_depth: int = 3) -> Node | None:
        """The first node inside it that this rule made."""

    def visit(self, visitor: Callable[[Node], object]) -> None:
        """Calls `visitor` with this node and every node inside it, parents before their children."""
