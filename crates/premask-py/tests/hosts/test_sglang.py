import pytest
import torch
from scenarios import *  # The tests that both servers share.
from scenarios import SCHEMA, allowed, encode
from sglang.srt.sampling.grammar_mask import build_verify_grammar_mask
from sglang.srt.sampling.host_verify_tree import HostVerifyTree
from sglang_server import Server


@pytest.fixture
def serve():
    return Server


def test_any_json(model):
    with Server(model) as server:
        for text, ending in [('[1, {"a": null}]<|im_end|>', "stop"), ("[1,]", "error")]:
            assert server.commit(server.submit("json", "$$ANY$$"), encode(server, text)) == ending


def test_a_required_call_of_a_tool_without_parameters(model):
    tag = {"structures": [{"begin": "<f>", "schema": None, "end": "</f>"}], "triggers": ["<f>"], "at_least_one": True}
    with Server(model) as server:
        for text, ending in [("<f>{}</f><|im_end|>", "stop"), ("No call", "error")]:
            assert server.commit(server.submit("structural_tag", tag), encode(server, text)) == ending


def test_logits_are_masked_and_a_row_without_a_grammar_is_not(model):
    with Server(model) as server:
        logits = torch.zeros(2, server.size)
        server.mask([None, server.submit("regex", "7")]).apply(logits)
        assert logits[0].isfinite().all() and logits[1].isfinite().nonzero()[:, 0].tolist() == encode(server, "7")


def test_a_tree_of_drafts(model):
    with Server(model) as server:
        one, two, three, four = encode(server, "1234")
        request = server.submit("regex", "13|24")
        # The root has the children 1, 2 and 3.
        links = [[1, -1, -1, -1]], [[-1, 2, 3, -1]], [[0, one, three, two]]
        tree = HostVerifyTree.from_host(*map(torch.tensor, links))
        mask = build_verify_grammar_mask(grammars=[request.grammar], tree=tree, vocab_size=server.size, device="cpu")
        rows = [allowed(row) for row in mask.vocab_mask.numpy()]
        assert (rows[0], rows[1], rows[3]) == ([one, two], [three], [four])
        assert allowed(server.bitmask([request])[0]) == [one, two]


def test_a_failed_request_gets_our_message(model):
    with Server(model) as server:
        [seven] = encode(server, "7")
        request = server.submit("regex", "77", stop_token_ids=[seven])
        server.bitmask([request])
        assert server.commit(request, [seven]) == "error" and "no token of the vocabulary" in server.last_error


def test_strict_thinking_forces_the_end_of_reasoning(model):
    with Server(model, reasoning=True, strict=True) as server:
        request = server.submit("regex", "7", custom_params={"thinking_budget": 2})
        server.commit(request, encode(server, "12"))
        assert allowed(server.bitmask([request])[0]) == encode(server, "</think>")


def test_sglangs_own_cache_holds_no_tables(model):
    with Server(model, max_bytes=0) as server:
        requests = [server.submit("json", SCHEMA) for _ in range(2)]
        assert server.cache.stats["bytes"] == 0
        assert not any("_sequence" in vars(kept) for kept in server.manager.grammar_backend.cache.values())
        assert [server.commit(request, encode(server, '{"name"')) for request in requests] == [None, None]
