"""Calls SGLang's `GrammarManager` and its mask builders as the scheduler does. The caller plays the model."""

import itertools
import json
import os
from array import array
from contextlib import ExitStack
from types import SimpleNamespace
from unittest.mock import patch

import torch
from sglang.srt.constrained.grammar_manager import GrammarManager
from sglang.srt.hf_transformers.tokenizer import get_tokenizer
from sglang.srt.managers.req import Req
from sglang.srt.managers.scheduler_components.request_list import IndexedReqList, ListKind, move
from sglang.srt.plugins import load_plugins
from sglang.srt.runtime_context import get_context, get_parallel
from sglang.srt.sampling.grammar_mask import build_grammar_mask, build_verify_grammar_mask
from sglang.srt.sampling.host_verify_tree import HostVerifyTree
from sglang.srt.sampling.sampling_params import SamplingParams

FIELDS = {"json": "json_schema", "grammar": "ebnf"}


class Server:
    def __init__(self, model, *, premask=True, drafts=0, reasoning=False, compact=False, strict=False, **options):
        load_plugins()
        self.tokenizer, self.reasoning, self.ids = get_tokenizer(model), reasoning, map(str, itertools.count())
        self.size, self.eos_ids, self.stack = len(self.tokenizer), {self.tokenizer.eos_token_id}, ExitStack()
        flags = get_context().override_server_args(
            grammar_backend="premask" if premask else "xgrammar",
            reasoning_parser="qwen3" if reasoning else None,
            enable_strict_thinking=strict,
            constrained_json_disable_any_whitespace=compact,
        )
        # A real scheduler needs a GPU. These are the facts that its manager reads, on a server with one rank.
        scheduler = SimpleNamespace(
            server_args=self.stack.enter_context(flags),
            tokenizer=self.tokenizer,
            model_config=SimpleNamespace(vocab_size=self.size, hf_eos_token_id=self.eos_ids, think_end_ids=None),
            dp_tp_cpu_group=None,
            dp_tp_group=SimpleNamespace(world_size=1, first_rank=0, is_first_rank=True),
            pp_group=None,
        )
        self.stack.enter_context(get_parallel().override(pp_rank=0, tp_rank=0))
        with patch.dict(os.environ, PREMASK_OPTIONS=json.dumps(options)):
            self.manager = GrammarManager(scheduler)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stack.close()

    @property
    def cache(self):
        backend = self.manager.grammar_backend
        return getattr(backend, "grammar_backend", backend).grammars

    def submit(self, kind, constraint, *, max_tokens=400, stop_token_ids=(), **params):
        """A request that is ready to run. One that the host refuses is a `ValueError`."""
        params[FIELDS.get(kind, kind)] = json.dumps(constraint) if isinstance(constraint, dict) else constraint
        params = SamplingParams(max_new_tokens=max_tokens, stop_token_ids=list(stop_token_ids), **params)
        params.normalize(self.tokenizer)
        known = {"eos_token_ids": self.eos_ids, "vocab_size": self.size, "require_reasoning": self.reasoning}
        request = Req(next(self.ids), "", array("q", [1]), params, **known)
        request.tokenizer = self.tokenizer
        if self.manager.process_req_with_grammar(request):
            request.grammar.exception()
            assert self.manager.get_ready_grammar_requests() == [request]
            move([request], IndexedReqList(ListKind.WAITING))
        if request.to_finish:
            raise ValueError(request.to_finish.message)
        return request

    def mask(self, requests, drafts=None):
        grammars = [request and request.grammar for request in requests]
        if drafts is None:
            return build_grammar_mask(grammars, vocab_size=self.size, device="cpu")
        tree = HostVerifyTree.from_block(torch.tensor([[0, *draft] for draft in drafts]))
        return build_verify_grammar_mask(grammars=grammars, tree=tree, vocab_size=self.size, device="cpu")

    def bitmask(self, requests, drafts=None):
        """A row for each request; with drafts, a row before each drafted token and one after the last."""
        return self.mask(requests, drafts).vocab_mask.numpy()

    def accept(self, request, tokens):
        for token in tokens:
            request.grammar.accept_token(token)

    def commit(self, request, tokens):
        """Adds sampled tokens. Returns why the request ended, or `None`."""
        for token in tokens:
            try:
                self.accept(request, [token])
            except ValueError as error:
                self.last_error = str(error)
                return "error"
            request.output_ids.append(token)
            request.update_finish_state()
            if request.finished():
                return request.finished_reason.to_json()["type"]

    def output(self, request):
        return list(request.output_ids)
