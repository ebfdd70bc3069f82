"""Finds the tokenizer library under the wrappers of transformers, vLLM, SGLang and mistral-common.

None of those is imported: each library is known by a method of its own.
"""

import json
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from premask._premask import Error

# The attributes in which wrappers keep what they wrap.
_INNER = ("backend_tokenizer", "sp_model", "sp", "instruct_tokenizer", "tokenizer", "_tokenizer", "_model", "model")
_MAX_DEPTH = 6

_Model = str | bytes | list[tuple[int, bytes]]
_AddedTokens = list[tuple[int, str, bool]]


class Snapshot(NamedTuple):
    """What a tokenizer says about itself."""

    model: _Model
    """The text of a `tokenizer.json`, a serialized SentencePiece model, or each id with its bytes."""
    added_tokens: _AddedTokens
    """Each one's id, its content, and whether it is special."""
    eos_token_ids: list[int]
    name_or_path: str


def snapshot(tokenizer: Any) -> Snapshot:
    """Reads a tokenizer, or a processor that has one."""
    for layers in _paths(tokenizer):
        if found := _read_library(layers):
            model, added_tokens = found
            eos_id = _outermost(layers, "eos_token_id", "eos_id", "eot_token")
            eos_ids = [eos_id] if isinstance(eos_id, int) and eos_id >= 0 else []
            return Snapshot(model, added_tokens, eos_ids, str(_outermost(layers, "name_or_path") or ""))
    raise Error(
        f"`{type(tokenizer).__name__}` is not a tokenizer built on tokenizers, SentencePiece, tiktoken or tekken; "
        "give a name or a path to `Vocabulary.load`, or each token's bytes to `Vocabulary`"
    )


def _paths(tokenizer: Any) -> Iterator[list[Any]]:
    """Each chain of objects from the tokenizer inwards, from the shortest."""
    paths = deque([[tokenizer]])
    while paths:
        yield (layers := paths.popleft())
        for name in _INNER if len(layers) < _MAX_DEPTH else ():
            inner = _attribute(layers[-1], name)
            if inner is not None and all(inner is not layer for layer in layers):
                paths.append([*layers, inner])


def _read_library(layers: list[Any]) -> tuple[_Model, _AddedTokens] | None:
    """The tokens, if the last of the layers is a tokenizer library."""
    library = layers[-1]
    if hasattr(library, "to_str"):
        return library.to_str(), []
    if hasattr(library, "id_to_byte_piece"):
        ranks = [(id, library.id_to_byte_piece(id)) for id in range(library.num_special_tokens, library.n_words)]
        return ranks, [(id, library.id_to_piece(id), True) for id in range(library.num_special_tokens)]
    if hasattr(library, "serialized_model_proto"):
        _check_same_ids(layers)
        return library.serialized_model_proto(), _added_tokens(layers)
    if hasattr(library, "token_byte_values"):
        ranks = [(library.encode_single_token(token), token) for token in library.token_byte_values()]
        special = [(library.encode(name, allowed_special="all")[0], name, True) for name in library.special_tokens_set]
        return ranks, special + _added_tokens(layers)
    if hasattr(library, "byte_decoder") and hasattr(library, "encoder"):
        # GPT-2's tokenizer as transformers 4 writes it in Python.
        document = {"model": {"vocab": library.encoder}, "decoder": {"type": "ByteLevel"}}
        return json.dumps(document), _added_tokens(layers)
    return None


def _added_tokens(layers: list[Any]) -> _AddedTokens:
    """The tokens that a wrapper keeps to itself, on top of its library's."""
    tokens = _outermost(layers, "added_tokens_decoder")
    if not isinstance(tokens, dict):
        return []
    special_ids = set(_outermost(layers, "all_special_ids") or ())
    return [(id, str(token), id in special_ids or getattr(token, "special", False)) for id, token in tokens.items()]


def _check_same_ids(layers: list[Any]) -> None:
    """Refuses a wrapper that renumbers SentencePiece's pieces, as those of fairseq models do."""
    get_vocab = _outermost(layers, "get_vocab")
    model, ids = layers[-1], get_vocab() if get_vocab else {}
    if any(ids.get(model.id_to_piece(id), id) != id for id in range(model.get_piece_size())):
        raise Error(f"`{type(layers[0]).__name__}` renumbers its SentencePiece model; use the model's tokenizer.json")


def _outermost(layers: list[Any], *names: str) -> Any:
    values = (_attribute(layer, name) for layer in layers for name in names)
    return next((value for value in values if value is not None), None)


def _attribute(layer: Any, name: str) -> Any:
    # Wrappers turn away what they lack with NotImplementedError, and tiktoken with KeyError.
    try:
        return getattr(layer, name, None)
    except (NotImplementedError, KeyError):
        return None
