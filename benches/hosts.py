"""Times the grammar's part of a decoding step inside each host, for premask and for XGrammar, the default engine.

`.ci/hosts` installs what it needs. Both engines replay the same valid answers, after a first pass that is not timed.
The time is the thread's CPU time, as a mean over all steps. A server's `manager` rows include the host's own code
around the engine, and its `backend` rows are only the calls that the host makes into the engine.
"""

import argparse
import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

sys.path.append(str(Path(__file__).parent.parent / "crates/premask-py/tests/hosts"))

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WORDS = 49152 // 32
PASSES = 15
STRING = {"type": "string"}


def record(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


# Extraction with plain types, a tool's arguments with constraints, and prose.
CASES = [
    (
        record(name=STRING, age={"type": "integer"}, tags={"type": "array", "items": STRING}, on={"type": "boolean"}),
        {"name": "Ada Lovelace", "age": 36, "tags": ["mathematics", "computing", "poetry"], "on": True},
    ),
    (
        record(
            city={"type": "string", "maxLength": 40},
            day={"type": "string", "format": "date"},
            unit={"enum": ["celsius", "fahrenheit"]},
            hours={"type": "integer", "minimum": 1, "maximum": 48},
        ),
        {"city": "Rio de Janeiro", "day": "2026-03-14", "unit": "celsius", "hours": 12},
    ),
    (
        record(steps={"type": "array", "items": record(why=STRING, result={"type": "number"})}, answer=STRING),
        {"steps": [{"why": "Each of the three boxes holds four pears, so multiply", "result": 12}], "answer": "Twelve"},
    ),
]


def answers(tokenizer: Any) -> list[tuple[Any, list[int]]]:
    return [(schema, [*tokenizer.encode(json.dumps(answer)), tokenizer.eos_token_id]) for schema, answer in CASES]


def microseconds(replay: Callable[[], tuple[float, int]]) -> float:
    """`replay` returns its seconds and its steps. The best pass counts, since noise only adds."""
    replay()
    time.sleep(0.2)
    return min(seconds / steps for seconds, steps in (replay() for _ in range(PASSES))) * 1e6


def report(name: str, theirs: float, ours: float) -> None:
    print(f"{name:44}{theirs:10.1f}{ours:10.1f}{ours / theirs:8.2f}", flush=True)


Step = Callable[[Any, list[Any], list[int]], None]
"""Makes the masks of a server's requests for these tokens, of which all but the last are drafts, and accepts them."""


def manager_step(server: Any, requests: list[Any], tokens: list[int]) -> None:
    server.bitmask(requests, [tokens[:-1]] * len(requests) if tokens[:-1] else None)
    for request in requests:
        assert server.accept(request, tokens) is not False


def time_server(server: Any, step: Step, batch: int, drafts: int) -> float:
    def replay() -> tuple[float, int]:
        seconds, steps = 0.0, 0
        for schema, tokens in answers(server.tokenizer):
            requests = [server.submit("json", schema) for _ in range(batch)]
            start = time.thread_time()
            for at in range(0, len(tokens) - drafts, drafts + 1):
                step(server, requests, tokens[at : at + drafts + 1])
                steps += batch
            seconds += time.thread_time() - start
        return seconds, steps

    return microseconds(replay)


def bench_server(host: str, server_class: Any, backend_step: Step) -> None:
    times = defaultdict(list)
    for uses_premask in [False, True]:
        with server_class(MODEL, premask=uses_premask) as server:
            times["backend, batch 32"].append(time_server(server, backend_step, 32, 0))
            for batch in [1, 32]:
                times[f"manager, batch {batch}"].append(time_server(server, manager_step, batch, 0))
        with server_class(MODEL, premask=uses_premask, drafts=3) as server:
            times["manager, batch 32, 3 drafts"].append(time_server(server, manager_step, 32, 3))
    for name, pair in times.items():
        report(f"{host} {name}", *pair)


def bench_vllm() -> None:
    from vllm_server import Server

    bitmask = torch.zeros(32, WORDS, dtype=torch.int32)

    def backend_step(_: Any, requests: list[Any], tokens: list[int]) -> None:
        for row, request in enumerate(requests):
            grammar = request.structured_output_request._grammar
            assert not grammar.is_terminated()
            grammar.fill_bitmask(bitmask, row)
            assert grammar.accept_tokens("", tokens)

    bench_server("vLLM", Server, backend_step)


def bench_sglang() -> None:
    from sglang_server import Server

    bitmask = torch.zeros(32, WORDS, dtype=torch.int32)

    def backend_step(_: Any, requests: list[Any], tokens: list[int]) -> None:
        for row, request in enumerate(requests):
            assert not request.grammar.is_terminated()
            request.grammar.fill_vocab_mask(bitmask, row)
            request.grammar.accept_token(tokens[0])

    bench_server("SGLang", Server, backend_step)


def bench_transformers() -> None:
    import xgrammar
    from transformers import AutoTokenizer
    from xgrammar.contrib.hf import LogitsProcessor as Theirs

    from premask.transformers import LogitsProcessor as Ours

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo.from_huggingface(tokenizer))
    engines = [lambda schema: Theirs(compiler.compile_json_schema(schema)), lambda schema: Ours(schema, tokenizer)]

    def time_processor(make: Callable[[Any], Any], cases: list[tuple[Any, list[int]]], batch: int, skip: int) -> float:
        def replay() -> tuple[float, int]:
            seconds, steps, logits = 0.0, 0, torch.rand(batch, len(tokenizer))
            for schema, tokens in cases:
                processor, ids = make(schema), torch.tensor([[1] * 100 + tokens] * batch)
                for at in range(len(tokens)):
                    step, scores = ids[:, : 100 + at].clone(), logits.clone()
                    start = time.thread_time()
                    processor(step, scores)
                    if at >= skip:
                        seconds, steps = seconds + time.thread_time() - start, steps + batch
            return seconds, steps

        return microseconds(replay)

    for batch in [1, 8]:
        report(
            f"transformers, batch {batch}", *(time_processor(make, answers(tokenizer), batch, 0) for make in engines)
        )
    for length in [200, 8000]:
        cases = [(STRING, tokenizer.encode('"') + tokenizer.encode(" word") * length)]
        report(
            f"transformers, end of {length} tokens", *(time_processor(make, cases, 1, length - 100) for make in engines)
        )


if __name__ == "__main__":
    benches = {"transformers": bench_transformers, "vllm": bench_vllm, "sglang": bench_sglang}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("host", choices=benches)
    host = parser.parse_args().host
    torch.set_num_threads(1)
    print(f"{'µs for each request and step':44}{'XGrammar':>10}{'premask':>10}{'ratio':>8}")
    benches[host]()
