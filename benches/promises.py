"""Times the token budget, keys in any order and distinct items, each beside its ordinary twin.

Needs llguidance and tiktoken, and the folder with the corpora and the race's adapters.
"""

import argparse
import importlib
import json
import lzma
import random
import sys
import time
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np

import premask

OPTIONS = {"whitespace": "any", "additional_properties": True}


def step_times(start, tokens) -> list[int]:
    """The nanoseconds of each step, where `start` is what the race's adapters hand out."""
    (fill, args, accept), clock, times = start, time.perf_counter_ns, []
    for token in tokens:
        before = clock()
        fill(*args)
        accepted = accept(token)
        times.append(clock() - before)
        if not accepted:
            return []
    return times


def report(title: str, times: dict[str, list[int]]) -> None:
    print(f"{title}: µs at p50, p99, and mean")
    for name, nanoseconds in times.items():
        p50, p99 = np.percentile(nanoseconds, [50, 99]) / 1e3
        print(f"  {name:34}{p50:9.2f}{p99:9.2f}{np.mean(nanoseconds) / 1e3:9.2f}")


def steps(matcher, bitmask):
    return matcher.fill_bitmask, (bitmask, 0), matcher.accept_token


def budget(engines, cases) -> None:
    ours, peer, times, setup = engines.Premask(), engines.Llguidance(), defaultdict(list), []
    for case in cases:
        try:
            ours.compile("schema", json.dumps(case["source"]))
            peer.compile("schema", json.dumps(case["source"]))
        except ValueError:
            continue
        before = time.perf_counter_ns()
        least = ours.compiled.min_tokens
        setup.append(time.perf_counter_ns() - before)
        for tokens in map(engines.ENCODING.encode_ordinary, case.get("accept", [])):
            limits = {
                "no budget": None,
                "far (100,000)": 100_000,
                "4,096": 4096,
                "near (length + 16)": len(tokens) + 16,
            }
            if least > min(4096, len(tokens) + 16) or not step_times(
                steps(ours.compiled.matcher(), ours.bitmask), tokens
            ):
                continue
            for name, limit in limits.items():
                times[name] += step_times(steps(ours.compiled.matcher(max_tokens=limit), ours.bitmask), tokens)
            times["llguidance"] += step_times(peer.start(), tokens)
    report("A step under a token budget", times | {"first budget on a grammar": setup})


def any_order(engines) -> None:
    ours, rng = engines.Premask(), random.Random(0)
    words = [token.decode().strip() for token in engines.TOKENS[2000:9000] if token[1:].isalpha() and token[:1] == b" "]
    keys = list(dict.fromkeys("_".join(rng.sample(words, 2)) for _ in range(200)))
    kinds = [("string", "some text"), ("integer", 42), ("boolean", True)]
    value = {key: kinds[index % 3][1] for index, key in enumerate(keys)}
    properties = {key: {"type": kinds[index % 3][0]} for index, key in enumerate(keys)}
    for label, required, options in [("required", keys, {}), ("optional", [], {}), ("required, open", keys, OPTIONS)]:
        schema = json.dumps({"type": "object", "properties": properties, "required": required})
        times, compiles = defaultdict(list), defaultdict(list)
        for order in ["schema", "any"] * 7:
            before = time.perf_counter_ns()
            compiled = premask.compile(premask.Grammar.from_json_schema(schema, key_order=order, **options), ours.vocab)
            compiles[f"compile, {order}"].append(time.perf_counter_ns() - before)
            written = value if order == "schema" else {key: value[key] for key in rng.sample(keys, len(keys))}
            tokens = engines.ENCODING.encode_ordinary(json.dumps(written))
            times[f"step, {order}"] += step_times(steps(compiled.matcher(), ours.bitmask), tokens)
        report(f"An object with 200 keys, {label}", compiles | times)


def distinct(engines) -> None:
    ours, rng, times = engines.Premask(), random.Random(0), {}
    words = list(
        {token.decode().strip() for token in engines.TOKENS[2000:60000] if token.isascii() and token[1:].isalpha()}
    )
    for kind, pool in [("string", sorted(words)), ("integer", range(100_000))]:
        for size, is_unique in [(10, False), (10, True), (100, True), (1000, True)]:
            schema = {"type": "array", "items": {"type": kind}, "uniqueItems": is_unique}
            compiled = premask.compile(premask.Grammar.from_json_schema(schema), ours.vocab)
            texts = [json.dumps(rng.sample(pool, size)) for _ in range(2000 // size)]
            runs = [
                step_times(steps(compiled.matcher(), ours.bitmask), engines.ENCODING.encode_ordinary(it))
                for it in texts
            ]
            times[f"{size} {kind}s, {'unique' if is_unique else 'any'}"] = [time for run in runs for time in run]
    report("A step in an array", times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--limit", type=int, default=600, help="how many MaskBench schemas to time budgets on")
    args = parser.parse_args()
    sys.path.append(str(args.shared / "tools"))
    engines = importlib.import_module("engines")
    with lzma.open(args.shared / "corpus/maskbench.jsonl.xz", "rt", encoding="utf-8") as lines:
        budget(engines, map(json.loads, islice(lines, args.limit)))
    any_order(engines)
    distinct(engines)


if __name__ == "__main__":
    main()
