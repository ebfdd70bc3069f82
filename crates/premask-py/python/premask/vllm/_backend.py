"""vLLM has no registry of backends, so this one takes the names under which vLLM finds XGrammar."""

from typing import Any, ClassVar

import torch
from vllm.exceptions import VLLMClientError
from vllm.logger import init_logger
from vllm.v1 import structured_output
from vllm.v1.structured_output import StructuredOutputManager, backend_xgrammar
from vllm.v1.structured_output.backend_types import StructuredOutputBackend, StructuredOutputGrammar
from vllm.v1.structured_output.request import get_structured_output_key

from premask._plugins import Settings, as_array
from premask._premask import CompiledGrammar, Error
from premask._serving import fill_along_chains
from premask.serving import Reader, Sequence

# vLLM shows only the loggers that are under its own.
logger = init_logger("vllm.premask")

_create_grammar = StructuredOutputManager._create_grammar
_get_constraint_bounds = StructuredOutputManager._get_constraint_bounds
_grammar_bitmask = StructuredOutputManager.grammar_bitmask


def install(settings: Settings) -> None:
    Backend.settings, Backend.reader = settings, settings.reader()
    structured_output.XgrammarBackend = backend_xgrammar.XgrammarBackend = Backend
    backend_xgrammar.validate_xgrammar_grammar = Backend.validate
    StructuredOutputManager.grammar_bitmask = _fill_whole_batch
    # A backend is never shown the request, so its limit and its reasoning have to be read in the manager.
    budget = settings.token_budget
    StructuredOutputManager._create_grammar = staticmethod(_create_with_budget if budget else _create_grammar)
    StructuredOutputManager._get_constraint_bounds = _count_reasoning if budget else _get_constraint_bounds


class InvalidRequest(VLLMClientError, ValueError):
    """A 400. It is not a `VLLMValidationError`, on which vLLM would hand the request to another engine."""


class Backend(StructuredOutputBackend):
    settings: ClassVar[Settings]
    reader: ClassVar[Reader]

    def __init__(self, vllm_config: Any, tokenizer: Any, vocab_size: int) -> None:
        super().__init__(vllm_config, tokenizer, vocab_size)
        compact = vllm_config.structured_outputs_config.disable_any_whitespace
        self.cache = self.settings.cache(tokenizer, vocab_size, None, compact=compact, logger=logger)
        self.rows_per_request = vllm_config.num_spec_tokens_for_verification + 1
        self.is_diffusion = vllm_config.model_config.is_diffusion

    @classmethod
    def validate(cls, sampling_params: Any) -> None:
        if sampling_params.structured_outputs is not None:
            request_type, text = get_structured_output_key(sampling_params.structured_outputs)
            try:
                cls.reader.check(request_type.name.lower(), text)
            except ValueError as error:
                raise InvalidRequest(f"Invalid structured outputs: {error}") from None

    def compile_grammar(
        self,
        request_type: Any,
        grammar_spec: str,
        stop_token_ids: set[int] | None = None,
        max_tokens: int | None = None,
    ) -> "Grammar":
        return Grammar(self.cache.get(request_type.name.lower(), grammar_spec), stop_token_ids, max_tokens)

    def destroy(self) -> None:
        self.cache.clear()


class Grammar(StructuredOutputGrammar):
    """An exception from here would stop the engine. A request is failed by refusing its next token instead."""

    def __init__(self, compiled: CompiledGrammar, stop_token_ids: set[int] | None, max_tokens: int | None) -> None:
        self.sequence = Sequence(compiled, stop_token_ids=stop_token_ids or None, max_tokens=max_tokens)

    def fill_bitmask(self, bitmask: torch.Tensor, batch_index: int) -> None:
        try:
            self.sequence.fill_bitmask(as_array(bitmask), batch_index)
        except Error as error:
            logger.error("premask: a request cannot go on: %s", error)

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        try:
            return self.sequence.accept_tokens(tokens)
        except Error as error:
            _report(request_id, error)
            return False

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        return tokens[: self.sequence.validate_tokens(tokens)]

    def rollback(self, num_tokens: int) -> None:
        self.sequence.rollback(num_tokens)

    def is_terminated(self) -> bool:
        return self.sequence.is_terminated()

    def reset(self) -> None:
        self.sequence.reset()


def _report(request_id: str, fault: object) -> None:
    logger.error("premask: request %s cannot go on: %s", request_id, fault)


def _fill_whole_batch(
    manager: Any, requests: dict[str, Any], request_ids: list[str], drafts: dict[str, list[int]]
) -> Any:
    """Makes a step's masks in one call, since vLLM's own loop over the rows takes longer than filling them.

    That loop still serves the first step, which allocates the bitmask, and any step in which a request is reasoning.
    """
    backend, bitmask = manager.backends.get("xgrammar"), manager._grammar_bitmask
    if type(backend) is not Backend or backend.is_diffusion or bitmask is None or not request_ids:
        return _grammar_bitmask(manager, requests, request_ids, drafts)
    sequences = []
    for request_id in request_ids:
        request = requests[request_id]
        constraint = request.structured_output_request
        is_reasoning = not constraint.reasoning_ended and _get_constraint_bounds(manager, request, ()).constraint_start
        if is_reasoning or type(constraint._grammar) is not Grammar:
            return _grammar_bitmask(manager, requests, request_ids, drafts)
        sequences.append(constraint._grammar.sequence)
    masks = as_array(bitmask)[: len(sequences) * backend.rows_per_request]
    tokens = [drafts.get(request_id, ()) for request_id in request_ids] if drafts else ()
    for index, fault in fill_along_chains(sequences, masks, backend.rows_per_request, tokens):
        _report(request_ids[index], fault)
    return masks


def _create_with_budget(request: Any, backend: Any) -> Any:
    # A prefill instance makes one token and hands the request on, so its limit is not the request's.
    if not isinstance(backend, Backend) or (request.kv_transfer_params or {}).get("do_remote_decode"):
        return _create_grammar(request, backend)
    limit = min(request.max_tokens, backend.vllm_config.model_config.max_model_len - request.num_prompt_tokens)
    request_type, text = request.structured_output_request.structured_output_key
    return backend.compile_grammar(request_type, text, request.sampling_params.all_stop_token_ids, limit)


def _count_reasoning(manager: Any, request: Any, spec_tokens: Any, spec_tokens_committed: bool = False) -> Any:
    """The manager asks for these bounds before each use of a grammar, to learn where reasoning ends."""
    bounds = _get_constraint_bounds(manager, request, spec_tokens, spec_tokens_committed)
    if bounds.constraint_start and isinstance(grammar := request.structured_output_request.grammar, Grammar):
        earlier = request.num_output_tokens - (len(spec_tokens) if spec_tokens_committed else 0)
        grammar.sequence.set_unseen_tokens(earlier + bounds.grammar_start)
    return bounds
