"""Constrains `model.generate` of Hugging Face transformers."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import torch
import transformers

from premask._bitmask import allocate_bitmask, apply_bitmask
from premask._premask import CompiledGrammar, Error, Grammar, Limits, Vocabulary
from premask._serving import Batch, Cache, Sequence, mask_over_bans

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from premask._premask import _SchemaOptions

__all__ = ["LogitsProcessor"]


class LogitsProcessor(transformers.LogitsProcessor):
    """Pass it as `model.generate(..., logits_processor=[processor])`, and `reset()` it before the next `generate`.

    `grammar_or_compiled` is a `Grammar`, a `CompiledGrammar`, or a JSON Schema in any form, to which `options` apply.
    A list has one of those for each prompt. The output ends on `stop_token_ids`, by default the model's end tokens.
    With `max_tokens`, which should be `generate`'s `max_new_tokens`, it is complete and stopped within that many.
    `limits` bound the reading and compiling of whatever is not compiled yet.
    """

    def __init__(
        self,
        grammar_or_compiled: Any,
        tokenizer: Any,
        *,
        stop_token_ids: Iterable[int] | None = None,
        max_tokens: int | None = None,
        limits: Limits | None = None,
        **options: Unpack[_SchemaOptions],
    ) -> None:
        sources = grammar_or_compiled if isinstance(grammar_or_compiled, list | tuple) else [grammar_or_compiled]
        grammars = [_compile(source, tokenizer, limits, options) for source in sources]
        if not grammars:
            raise Error("the list of grammars is empty")
        stop_token_ids = None if stop_token_ids is None else list(stop_token_ids)
        self._batch = Batch([Sequence(each, stop_token_ids=stop_token_ids, max_tokens=max_tokens) for each in grammars])
        self._size = max(each.vocab.size for each in grammars)
        self._bitmask = allocate_bitmask(0, self._size)

    def reset(self) -> None:
        """Forgets the prompts and the outputs, so that the next call begins a new generation."""
        self._batch.reset()

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        """Returns new scores, since `generate` keeps the ones that it passes as its raw logits."""
        ids = input_ids.numpy(force=True).astype(np.int64, order="C", copy=False)
        if len(ids) != len(self._bitmask):
            self._bitmask = allocate_bitmask(len(ids), self._size)
        self._batch.fill_bitmasks(ids, self._bitmask)
        if scores.is_cpu and scores.dtype is torch.float32 and not scores.requires_grad:
            array = scores.numpy().copy()
            mask_over_bans(array, self._bitmask)
            return torch.from_numpy(array)
        return _mask_tensor_over_bans(scores.clone(), torch.from_numpy(self._bitmask).to(scores.device))


def _mask_tensor_over_bans(scores: torch.Tensor, bitmask: torch.Tensor) -> torch.Tensor:
    """`mask_over_bans` for any device: where earlier processors banned all that the mask allows, the mask wins."""
    apply_bitmask(scores, bitmask)
    scores.masked_fill_(scores.amax(dim=-1, keepdim=True).isneginf(), 0)
    apply_bitmask(scores, bitmask)
    return scores


def _compile(source: Any, tokenizer: Any, limits: Limits | None, options: _SchemaOptions) -> CompiledGrammar:
    if options and isinstance(source, Grammar | CompiledGrammar):
        raise Error(f"the option `{next(iter(options))}` applies to a schema, not to a grammar that is already built")
    if isinstance(source, CompiledGrammar):
        if tokenizer is not None and source.vocab.fingerprint != _prepare(tokenizer).vocab.fingerprint:
            raise Error("the grammar was compiled for another vocabulary than the tokenizer's")
        return source
    grammar = source if isinstance(source, Grammar) else Grammar.from_json_schema(source, limits=limits, **options)
    _, vocab, caches = _prepare(tokenizer)
    if limits not in caches:
        caches[limits] = Cache(vocab, limits=limits)
    return caches[limits].compile(grammar)


class _Prepared(NamedTuple):
    """What is kept for one tokenizer."""

    version: object
    vocab: Vocabulary
    caches: dict[Limits | None, Cache]


_prepared: weakref.WeakKeyDictionary[Any, _Prepared] = weakref.WeakKeyDictionary()


def _prepare(tokenizer: Any) -> _Prepared:
    """The vocabulary is read again only if the tokenizer has been given new tokens."""
    version = len(getattr(tokenizer, "added_tokens_decoder", ())), getattr(tokenizer, "eos_token_id", None)
    if tokenizer not in _prepared or _prepared[tokenizer].version != version:
        _prepared[tokenizer] = _Prepared(version, Vocabulary.from_huggingface(tokenizer), {})
    return _prepared[tokenizer]
