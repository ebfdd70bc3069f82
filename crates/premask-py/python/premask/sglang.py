"""The plug-in for SGLang. It adds a choice to `--grammar-backend`, and does nothing more unless that is chosen."""

from __future__ import annotations

import dataclasses
import json
import logging
import weakref
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch
from sglang.srt.constrained.base_grammar_backend import (
    BaseGrammarBackend,
    BaseGrammarObject,
    GrammarStats,
    InvalidGrammarObject,
    register_grammar_backend,
)
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend, ReasonerGrammarObject
from sglang.srt.constrained.torch_ops.token_filter_torch_ops import set_token_filter_torch
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.runtime_context import get_disagg, get_serving
from sglang.srt.sampling import grammar_mask
from sglang.srt.server_args import add_grammar_backend_choices
from sglang.srt.utils.device import is_pin_memory_available

from premask._bitmask import apply_bitmask
from premask._plugins import Settings, as_array
from premask._premask import Error
from premask._serving import fill_along_trees
from premask.serving import Sequence

if TYPE_CHECKING:
    from premask._serving import _Kind

__all__ = ["register"]

logger = logging.getLogger("premask")

_generate_token_bitmask = grammar_mask._generate_token_bitmask


def register() -> None:
    """The entry point."""
    register_grammar_backend("premask", _create_backend)
    add_grammar_backend_choices(["premask"])


def _create_backend(server_args: Any, tokenizer: Any, vocab_size: int, eos_token_ids: set[int] | None) -> Any:
    _watch_admissions()
    grammar_mask._generate_token_bitmask = _fill_whole_batch
    backend, serving = Backend(Settings.from_environment(), tokenizer, vocab_size, eos_token_ids), get_serving()
    # SGLang wraps only its own backends for reasoning.
    if serving.reasoning_parser:
        parser = ReasoningParser(model_type=serving.reasoning_parser, stream_reasoning=False, tokenizer=tokenizer)
        if parser.detector.get_think_end_token_ids(tokenizer):
            strict = serving.enable_strict_thinking
            return ReasonerGrammarBackend(backend, parser, tokenizer, enable_strict_thinking=strict)
    return backend


def _watch_admissions() -> None:
    """A backend is never shown the request, so its stop tokens and its limit are read where it gets its grammar."""
    from sglang.srt.constrained.grammar_manager import GrammarManager

    configure = GrammarManager._apply_request_reasoning_config
    if configure.__module__ == __name__:
        return

    def configure_and_admit(manager: Any, req: Any) -> None:
        configure(manager, req)
        wrapper = req.grammar if isinstance(req.grammar, ReasonerGrammarObject) else None
        if isinstance(grammar := wrapper.grammar if wrapper else req.grammar, Grammar):
            try:
                grammar.admit(req, wrapper)
            except Error as error:
                req.set_finish_with_abort(f"Failed to start {grammar.kind} grammar: {error}")

    GrammarManager._apply_request_reasoning_config = configure_and_admit


def _fill_whole_batch(
    grammars: list[Any], first_children: torch.Tensor, next_siblings: torch.Tensor, tokens: torch.Tensor, size: int
) -> Any:
    """Makes the masks of every request's tree of drafts in one call, since SGLang's own walk is most of their cost.

    That walk still serves grammars that are wrapped for reasoning.
    """
    live = [grammar for grammar in grammars if grammar is not None]
    if not live or any(type(grammar) is not Grammar for grammar in live):
        return _generate_token_bitmask(grammars, first_children, next_siblings, tokens, size)
    sequences, masks = [grammar and grammar._sequence for grammar in grammars], _unfilled_masks(tokens.numel(), size)
    trees = tokens.tolist(), first_children.tolist(), next_siblings.tolist()
    for index, fault in fill_along_trees(sequences, masks.numpy(), *trees):
        grammars[index]._fault = fault
    return masks, live[0]


def _unfilled_masks(rows: int, size: int) -> torch.Tensor:
    return torch.empty(rows, -(-size // 32), dtype=torch.int32, device="cpu", pin_memory=is_pin_memory_available())


def _with_every_schema(tag: str) -> str:
    """SGLang writes `null` for the schema of a tool that has no parameters, and means any value."""
    try:
        document = json.loads(tag)
    except (ValueError, RecursionError):
        return tag
    nodes, is_changed = [document], False
    for node in nodes:
        if isinstance(node, list):
            nodes += node
        elif isinstance(node, dict):
            nodes += [node.get(key) for key in ("structures", "format", "content", "elements", "tags")]
            for key in ("schema", "json_schema"):
                if node.get(key, ...) is None:
                    node[key], is_changed = {}, True
    return json.dumps(document) if is_changed else tag


class _Masks:
    """SGLang looks for these both on a grammar and on its backend."""

    @staticmethod
    def allocate_vocab_mask(vocab_size: int, batch_size: int, device: Any) -> torch.Tensor:
        masks = _unfilled_masks(batch_size, vocab_size)
        # This takes half the time of `torch.full`, and the view is needed for the rows anyway.
        as_array(masks).fill(-1)
        return masks

    @staticmethod
    def move_vocab_mask(vocab_mask: torch.Tensor, device: Any) -> torch.Tensor:
        return vocab_mask.to(device, non_blocking=True)

    @staticmethod
    def apply_vocab_mask(logits: torch.Tensor, vocab_mask: torch.Tensor) -> None:
        apply_bitmask(logits, vocab_mask)


class Backend(_Masks, BaseGrammarBackend):
    is_support_token_filter = True
    set_token_filter = staticmethod(set_token_filter_torch)

    def __init__(self, settings: Settings, tokenizer: Any, vocab_size: int, eos_token_ids: set[int] | None) -> None:
        super().__init__()
        compact = get_serving().constrained_json_disable_any_whitespace
        self.grammars = settings.cache(tokenizer, vocab_size, eos_token_ids or None, compact=compact, logger=logger)
        # A prefill server makes one token and hands the request on, so its limit is not the request's.
        self.token_budget = settings.token_budget and get_disagg().disaggregation_mode != "prefill"
        self.vocab_size = vocab_size

    def dispatch_json(self, key_string: str) -> Any:
        return self._dispatch("json", "true" if key_string == "$$ANY$$" else key_string, "json")

    def dispatch_regex(self, key_string: str) -> Any:
        return self._dispatch("regex", key_string, "regex")

    def dispatch_ebnf(self, key_string: str) -> Any:
        return self._dispatch("grammar", key_string, "ebnf")

    def dispatch_structural_tag(self, key_string: str) -> Any:
        return self._dispatch("structural_tag", _with_every_schema(key_string), "structural_tag")

    def _dispatch(self, kind: _Kind, text: str, dispatch_type: str) -> Any:
        try:
            self.grammars.get(kind, text)
        except ValueError as error:
            return InvalidGrammarObject(str(error))
        return Grammar(self, kind, text, GrammarStats(dispatch_type=dispatch_type))

    def reset(self) -> None:
        super().reset()
        self.grammars.clear()


class Grammar(_Masks, BaseGrammarObject):
    """One request's grammar.

    SGLang keeps a copy of it in a cache of its own, which must evict alike on every rank. So a copy holds only the
    text, whose size is fixed, and finds its tables in premask's cache when it is used.
    """

    def __init__(self, backend: Backend, kind: _Kind, text: str, stats: Any) -> None:
        super().__init__()
        self.backend, self.kind, self.text, self.grammar_stats = backend, kind, text, stats
        self._reasoner: Any = None
        self._fault: str | None = None

    @cached_property
    def _sequence(self) -> Sequence:
        return Sequence(self.backend.grammars.get(self.kind, self.text))

    def admit(self, req: Any, reasoner: Any) -> None:
        """Takes the tokens that SGLang will stop this request on, and its limit."""
        params, tokenizer = req.sampling_params, req.tokenizer
        stop_ids = {*(params.stop_token_ids or ()), *(req.eos_token_ids or ())}
        if tokenizer is not None:
            stop_ids |= {tokenizer.eos_token_id, *(getattr(tokenizer, "additional_stop_token_ids", None) or ())}
        stop_ids = {id for id in stop_ids if id is not None and 0 <= id < self.backend.vocab_size}
        max_tokens = params.max_new_tokens if self.backend.token_budget else None
        compiled = self.backend.grammars.get(self.kind, self.text)
        self._sequence = Sequence(compiled, stop_token_ids=stop_ids or None, max_tokens=max_tokens)
        if reasoner is not None and max_tokens is not None:
            self._reasoner = weakref.proxy(reasoner)

    def _count_reasoning(self, arriving: int) -> None:
        """The reasoner has counted every token of the request, the `arriving` ones among them."""
        self._sequence.set_unseen_tokens(max(0, self._reasoner._num_accepted - arriving - len(self._sequence)))

    def fill_vocab_mask(self, vocab_mask: torch.Tensor, idx: int) -> None:
        if self._reasoner is not None:
            self._count_reasoning(0)
        try:
            self._sequence.fill_bitmask(as_array(vocab_mask), idx)
        except Error as error:
            # An exception here would stop the scheduler. The next token is refused instead, which fails the request.
            self._fault = str(error)

    def accept_token(self, token: int) -> None:
        if self._reasoner is not None:
            self._count_reasoning(1)
        if not self._sequence.accept_token(token):
            raise Error(self._fault or f"the grammar does not allow token {token} here")
        self.current_token = token

    def try_accept_tokens(self, tokens: list[int]) -> bool:
        if self._reasoner is not None:
            # The reasoner tries the marker that opens a tool call after it has counted that.
            self._count_reasoning(len(tokens))
        if self.is_terminated() or self._sequence.validate_tokens(tokens) < len(tokens):
            return False
        self.current_token = tokens[-1] if tokens else self.current_token
        return self._sequence.accept_tokens(tokens)

    def rollback(self, k: int) -> None:
        self._sequence.rollback(k)

    def is_terminated(self) -> bool:
        return self._sequence.is_terminated()

    def copy(self) -> Grammar:
        stats = dataclasses.replace(self.grammar_stats, is_cache_hit=True, tree_traversal_time=[])
        return Grammar(self.backend, self.kind, self.text, stats)

    def memory_size_bytes(self) -> int:
        return 1024
