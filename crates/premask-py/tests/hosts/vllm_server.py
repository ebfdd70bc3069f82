"""Calls vLLM's validation and its `StructuredOutputManager` as the engine does. The caller plays the model."""

import itertools
import json
import os
from unittest.mock import patch

from vllm.config import (
    DeviceConfig,
    ModelConfig,
    SchedulerConfig,
    SpeculativeConfig,
    StructuredOutputsConfig,
    VllmConfig,
)
from vllm.exceptions import VLLMClientError
from vllm.plugins import load_plugins_by_group
from vllm.sampling_params import SamplingParams, StructuredOutputsParams
from vllm.v1.core.sched.utils import check_stop
from vllm.v1.request import Request, RequestStatus
from vllm.v1.structured_output import StructuredOutputManager

MAX_MODEL_LEN = 512
ENDINGS = {
    RequestStatus.FINISHED_STOPPED: "stop",
    RequestStatus.FINISHED_LENGTH_CAPPED: "length",
    RequestStatus.FINISHED_ERROR: "error",
}


class Server:
    """Opting in changes the whole process, so a server with the default engine must be made before any other."""

    def __init__(self, model, *, premask=True, drafts=0, reasoning=False, compact=False, **options):
        with patch.dict(os.environ, PREMASK_VLLM=str(int(premask)), PREMASK_OPTIONS=json.dumps(options)):
            load_plugins_by_group("vllm.general_plugins")["premask"]()
        self.config = VllmConfig(
            model_config=ModelConfig(model, max_model_len=MAX_MODEL_LEN),
            device_config=DeviceConfig(device="cpu"),
            scheduler_config=SchedulerConfig(max_num_seqs=256, max_model_len=MAX_MODEL_LEN, is_encoder_decoder=False),
            speculative_config=SpeculativeConfig(method="ngram", num_speculative_tokens=drafts) if drafts else None,
            structured_outputs_config=StructuredOutputsConfig(
                backend="xgrammar" if compact else "auto",
                disable_any_whitespace=compact,
                reasoning_parser="deepseek_r1" if reasoning else "",
            ),
        )
        self.manager, self.ids = StructuredOutputManager(self.config), map(str, itertools.count())
        self.tokenizer = self.manager.tokenizer
        self.prompt = self.tokenizer.encode("Hello<think>" if reasoning else "Hello")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.manager.clear_backend()

    @property
    def cache(self):
        return self.manager.backends["xgrammar"].cache

    def submit(self, kind, constraint, *, max_tokens=400, stop_token_ids=()):
        """A request that is ready to run. One that the host refuses is a `ValueError`."""
        structured = StructuredOutputsParams(**{kind: constraint})
        params = SamplingParams(max_tokens=max_tokens, stop_token_ids=[*stop_token_ids], structured_outputs=structured)
        try:
            params.verify(self.config.model_config, None, self.config.structured_outputs_config, self.tokenizer)
        except VLLMClientError as error:
            raise ValueError(str(error)) from error
        params.update_from_generation_config({}, self.tokenizer.eos_token_id)
        request = Request(next(self.ids), self.prompt, params, None)
        self.manager.grammar_init(request)
        request.structured_output_request._grammar.result()
        assert request.structured_output_request.is_grammar_ready
        return request

    def bitmask(self, requests, drafts=None):
        """A row for each request; with drafts, a row before each drafted token and one after the last."""
        by_id = {request.request_id: request for request in requests}
        scheduled = {
            request.request_id: self.manager.trim_spec_tokens(request, draft)
            for request, draft in zip(requests, drafts or (), strict=bool(drafts))
        }
        return self.manager.grammar_bitmask(by_id, list(by_id), scheduled)

    def accept(self, request, tokens):
        return self.manager.accept_tokens(request, tokens)

    def commit(self, request, tokens):
        """Adds sampled tokens. Returns why the request ended, or `None`."""
        taken = []
        for token in tokens:
            request.append_output_token_ids(token)
            taken.append(token)
            if check_stop(request, MAX_MODEL_LEN):
                break
        if not self.accept(request, taken):
            request.status = RequestStatus.FINISHED_ERROR
        return ENDINGS.get(request.status)

    def output(self, request):
        return list(request.output_token_ids)
