"""The memory of a server's cache over many requests with changing grammars: `python benches/load.py [REQUESTS]`.

Four threads make the requests. Nine in ten use one of the last 200 schemas, and the tenth brings one that is new. Each
is decoded to its end, while new grammars precompute in the background.
"""

import json
import logging
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import premask
from premask.serving import Cache, Sequence

THREADS = 4
REPORTS = 10
MAX_BYTES = 128 << 20
VALUES = [
    ({"type": "string"}, "some text"),
    ({"type": "integer"}, 12),
    ({"type": "array", "items": {"type": "number"}}, [1.5]),
    ({"type": "string", "format": "date"}, "2026-03-14"),
]


def request(number: int) -> tuple[str, bytes]:
    """A schema and an answer. Its pattern is new, so the parts that the vocabulary keeps go on changing too."""
    schema, value = VALUES[number % len(VALUES)]
    properties = {f"k{number}": schema, "code": {"type": "string", "pattern": f"^[a-z]+-{number}$"}}
    answer = {f"k{number}": value, "code": f"a-{number}"}
    return json.dumps({"type": "object", "properties": properties}), json.dumps(answer).encode()


def serve(cache: Cache, vocab: premask.Vocabulary, indices: range) -> None:
    rng, bitmask = random.Random(indices.start), premask.allocate_bitmask(1, vocab.size)
    token_of = {vocab.token_bytes(token)[0]: token for token in range(256)}
    for index in indices:
        schema, answer = request(max(0, index // 10 - (index % 10 and rng.randrange(200))))
        sequence = Sequence(cache.get("json", schema))
        for token in [*map(token_of.get, answer), vocab.eos_token_ids[0]]:
            sequence.fill_bitmask(bitmask)
            assert sequence.accept_token(token)


def resident_megabytes() -> int:
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) // 1024


def main() -> None:
    share = int(sys.argv[1] if sys.argv[1:] else 1_000_000) // REPORTS
    logging.disable()
    vocab = premask.Vocabulary.load()
    cache, start = Cache(vocab, max_bytes=MAX_BYTES), time.perf_counter()
    print("| Requests | Compiles | Grammars kept | Cache, MB | Process, MB | Seconds |\n|---|---|---|---|---|---|")
    with ThreadPoolExecutor(THREADS) as pool:
        for end in range(share, share * REPORTS + 1, share):
            parts = [range(end - share + thread, end, THREADS) for thread in range(THREADS)]
            list(pool.map(lambda part: serve(cache, vocab, part), parts))
            stats, seconds = cache.stats, round(time.perf_counter() - start)
            row = end, stats["compiles"], stats["grammars"], stats["bytes"] >> 20, resident_megabytes(), seconds
            print("|", " | ".join(f"{cell:,}" for cell in row), "|", flush=True)


if __name__ == "__main__":
    main()
