"""Checks, on the corpora, what premask promises beyond a grammar's language.

A token budget: whichever allowed tokens are chosen, the output is valid and stops in time; and a valid text still fits
a budget a little above its length. Keys in any order: valid texts fit with their keys shuffled, and outputs are valid.
"""

import argparse
import importlib
import json
import lzma
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

import jsonschema
import numpy as np
from schemas import WIDEST, fits, make_jsonschema_exact, parse

import premask

SPARE_TOKENS = [0, 5, 50]
SLACK = 16
LEAST_SHARE = 0.99
Verdicts = Iterator[tuple[str, str]]


class Chooser:
    """Picks allowed tokens at random. When stubborn, it takes one that closes nothing wherever there is one."""

    def __init__(self, vocab: premask.Vocabulary) -> None:
        self.vocab, self.stop = vocab, vocab.eos_token_ids[0]
        self.bitmask = premask.allocate_bitmask(1, vocab.size)
        closes = [
            token == self.stop or not set(vocab.token_bytes(token)).isdisjoint(b'"}])') for token in range(vocab.size)
        ]
        self.keeps_open = ~np.packbits(closes, bitorder="little").view(np.int32)

    def walk(self, matcher: premask.Matcher, rng: random.Random, is_stubborn: bool, limit: int) -> list[int] | None:
        """The tokens of one output, or `None` if it has not stopped within `limit` of them."""
        tokens: list[int] = []
        while len(tokens) < limit and not matcher.is_terminated():
            matcher.fill_bitmask(self.bitmask)
            row = self.bitmask[0] & self.keeps_open if is_stubborn else self.bitmask[0]
            row = row if row.any() else self.bitmask[0]
            words = row.nonzero()[0]
            word = int(words[rng.randrange(len(words))])
            tokens.append(32 * word + rng.choice([bit for bit in range(32) if int(row[word]) >> bit & 1]))
            assert matcher.accept_token(tokens[-1]), "the mask allowed a token that was then refused"
        return tokens if matcher.is_terminated() else None

    def judge(self, compiled: premask.CompiledGrammar, seed: str, fault_of: Callable[[list[int]], str]) -> Verdicts:
        """Walks under each budget in both ways. `fault_of` says what is wrong with an output, if anything is."""
        rng = random.Random(seed)
        for spare, is_stubborn in product(SPARE_TOKENS, [False, True]):
            limit = compiled.min_tokens + spare
            tokens = self.walk(compiled.matcher(max_tokens=limit), rng, is_stubborn, limit)
            fault = f"did not stop within {limit} tokens" if tokens is None else fault_of(tokens)
            yield "LATE OR INVALID" if fault else "valid in time", fault


def shuffled(value: Any, rng: random.Random) -> Any:
    if isinstance(value, dict):
        return {key: shuffled(value[key], rng) for key in rng.sample(list(value), len(value))}
    return [shuffled(item, rng) for item in value] if isinstance(value, list) else value


def check_schema(case: Any, chooser: Chooser, encode: Callable[[str], list[int]]) -> Verdicts:
    text, vocab = json.dumps(case["source"]), chooser.vocab
    try:
        grammars = [premask.Grammar.from_json_schema(text, **it) for it in [{}, WIDEST, WIDEST | {"key_order": "any"}]]
    except (premask.GrammarError, premask.LimitError):
        yield "refused", ""
        return
    default, widest, any_order = (premask.compile(grammar, vocab) for grammar in grammars)
    validator_type = jsonschema.validators.validator_for(case["source"], default=jsonschema.Draft202012Validator)
    validator = validator_type(parse(text), format_checker=jsonschema.Draft202012Validator.FORMAT_CHECKER)

    def fault_of(tokens: list[int]) -> str:
        output = b"".join(map(vocab.token_bytes, tokens[:-1]))
        return next((error.message for error in validator.iter_errors(parse(output))), "")

    for compiled in [default, any_order]:
        yield from chooser.judge(compiled, case["id"], fault_of)
    for valid in (valid for valid in case.get("accept", []) if fits(widest, valid)):
        tokens = [*encode(valid), chooser.stop]
        limit = len(tokens) - 1 + SLACK
        replays = limit >= widest.min_tokens and widest.matcher(max_tokens=limit).accept_tokens(tokens)
        yield "replayed" if replays else "timid", valid
        mixed = json.dumps(shuffled(json.loads(valid), random.Random(valid)), ensure_ascii=False)
        yield "shuffled" if fits(any_order, mixed) else "order-bound", mixed


def check_gbnf(case: Any, chooser: Chooser) -> Verdicts:
    if "error" not in case:
        grammar = premask.Grammar.from_gbnf(case["source"])

        def fault_of(tokens: list[int]) -> str:
            reference = premask.ReferenceMatcher(grammar, chooser.vocab)
            return "" if all(map(reference.accept_token, tokens)) else f"the reference machine refuses {tokens}"

        yield from chooser.judge(premask.compile(grammar, chooser.vocab), case["id"], fault_of)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with corpus/ and tools/")
    parser.add_argument("--limit", type=int, help="only the first N cases of each corpus")
    args = parser.parse_args()

    sys.path.append(str(args.shared / "tools"))
    engines = importlib.import_module("engines")
    make_jsonschema_exact()
    chooser, verdicts = Chooser(engines.Premask().vocab), Counter[str]()
    for corpus in ["gbnf", "maskbench"]:
        with lzma.open(args.shared / f"corpus/{corpus}.jsonl.xz", "rt", encoding="utf-8") as lines:
            for case in map(json.loads, islice(lines, args.limit)):
                is_gbnf = case["kind"] == "gbnf"
                checks = (
                    check_gbnf(case, chooser)
                    if is_gbnf
                    else check_schema(case, chooser, engines.ENCODING.encode_ordinary)
                )
                for verdict, detail in checks:
                    verdicts[verdict] += 1
                    if verdict.isupper() or verdict in ("timid", "order-bound"):
                        print(f"{verdict}: {case['id']}: {detail[:200]!r}", flush=True)
    print(dict(verdicts))
    shares = [
        verdicts[good] / (verdicts[good] + verdicts[bad])
        for good, bad in [("replayed", "timid"), ("shuffled", "order-bound")]
    ]
    sys.exit(any(verdict.isupper() for verdict in verdicts) or min(shares) < LEAST_SHARE)


if __name__ == "__main__":
    main()
