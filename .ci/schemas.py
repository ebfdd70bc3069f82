"""Checks schema grammars on MaskBench from both sides, with `jsonschema` as the judge.

Sound: every output of a random walk through the masks is valid, under the default options and under the widest.
Not timid: a valid text with only declared keys and ordinary numbers also fits under the default options.
"""

import argparse
import functools
import json
import lzma
import random
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jsonschema
import regress

import premask

WIDEST: dict[str, Any] = {"whitespace": "any", "additional_properties": True}
CLOSERS = ['"', "}", "]", ",", ":", "@", "."]
MAX_STEPS = 20_000


@functools.cache
def searcher(pattern: str) -> Callable[[str], object]:
    """JSON Schema's patterns are ECMA-262. A few in the corpus are not, and fall back to Python's dialect."""
    for flags in ["u", ""]:
        try:
            return regress.Regex(pattern, flags).find
        except regress.RegressError:
            pass
    return re.compile(pattern).search


def make_jsonschema_exact() -> None:
    """Gives every draft's validator ECMA-262 patterns and exact decimal arithmetic."""

    def multiple_of(validator: Any, step: Any, value: Any, schema: Any) -> Iterator[jsonschema.ValidationError]:
        if validator.is_type(value, "number") and Fraction(value) % Fraction(step):
            yield jsonschema.ValidationError(f"{value} is not a multiple of {step}")

    def is_integer(checker: Any, value: Any) -> bool:
        return type(value) is int or (isinstance(value, Decimal) and value == value.to_integral_value())

    def other_keys(value: Any, schema: Any) -> list[str]:
        names, patterns = schema.get("properties", {}), schema.get("patternProperties", {})
        return [key for key in value if key not in names and not any(searcher(it)(key) for it in patterns)]

    ecma = SimpleNamespace(search=lambda pattern, text: searcher(pattern)(text))
    for module in ["_keywords", "_legacy_keywords", "_utils"]:
        vars(sys.modules[f"jsonschema.{module}"]).update(re=ecma, find_additional_properties=other_keys)
    for draft in ["4", "6", "7", "201909", "202012"]:
        validator = getattr(jsonschema, f"Draft{draft}Validator")
        validator.VALIDATORS["multipleOf"] = multiple_of
        if draft != "4":
            validator.TYPE_CHECKER = validator.TYPE_CHECKER.redefine("integer", is_integer)


def parse(text: str | bytes) -> Any:
    """Reads numbers exactly, except that an exponent keeps only the 15 digits that a `Decimal` can hold."""
    return json.loads(text, parse_float=lambda number: Decimal(re.sub(r"(?<=[eE])([+-]?\d{15})\d+", r"\1", number)))


class Walker:
    """Picks allowed tokens at random, with a growing liking for those that close something."""

    def __init__(self, vocab: premask.Vocabulary) -> None:
        self.tokens = [vocab.token_bytes(token) for token in range(vocab.size)]
        self.closers = [self.tokens.index(closer.encode()) for closer in CLOSERS]
        self.stop, self.bitmask = vocab.eos_token_ids[0], premask.allocate_bitmask(1, vocab.size)

    def walk(self, matcher: premask.Matcher, rng: random.Random) -> bytes | None:
        """One whole output, or `None` if the walk did not come to an end."""
        row, output = self.bitmask[0], bytearray()
        for step in range(MAX_STEPS):
            matcher.fill_bitmask(self.bitmask)
            closers = [token for token in [self.stop, *self.closers] if int(row[token >> 5]) >> (token & 31) & 1]
            if closers and rng.random() < min(0.9, 0.2 + step / 500):
                token = rng.choice(closers)
            else:
                # The first words hold the single bytes, which would seldom be drawn from a dense mask.
                words = row[: 8 if rng.random() < 0.5 and row[:8].any() else None].nonzero()[0]
                word = int(words[rng.randrange(len(words))])
                token = 32 * word + rng.choice([bit for bit in range(32) if int(row[word]) >> bit & 1])
            assert matcher.accept_token(token), "the mask allowed a token that was then refused"
            if token == self.stop:
                return bytes(output)
            output += self.tokens[token]
        return None


def fits(compiled: premask.CompiledGrammar, text: str) -> bool:
    matcher = compiled.matcher()
    return matcher.accept_bytes(text.encode()) and matcher.is_accepting()


def is_ordinary(value: Any) -> bool:
    """Whether each number in `value` is written plainly, and survives being read as a double."""
    if isinstance(value, dict | list):
        return all(map(is_ordinary, value.values() if isinstance(value, dict) else value))
    if isinstance(value, float):
        return not value.is_integer() and "e" not in repr(value) and len(Decimal(repr(value)).as_tuple().digits) <= 15
    return not isinstance(value, int) or abs(value) < 10**19


def check(case: Any, vocab: premask.Vocabulary, walker: Walker, walks: int) -> Iterator[tuple[str, str]]:
    """The verdict on each output and each text of one case, with what it was about."""
    text, rng = json.dumps(case["source"]), random.Random(case["id"])
    try:
        grammars = [premask.Grammar.from_json_schema(text, **options) for options in [{}, WIDEST]]
    except (premask.GrammarError, premask.LimitError):
        yield "refused", ""
        return
    default, widest = (premask.compile(grammar, vocab) for grammar in grammars)
    validator_type = jsonschema.validators.validator_for(case["source"], default=jsonschema.Draft202012Validator)
    validator = validator_type(parse(text), format_checker=jsonschema.Draft202012Validator.FORMAT_CHECKER)
    for compiled in [default, widest] * walks:
        output = walker.walk(compiled.matcher(), rng)
        error = None if output is None else next(validator.iter_errors(parse(output)), None)
        yield "unfinished" if output is None else "INVALID" if error else "valid", error.message if error else ""

    # What this grammar takes has no keys beyond the declared ones.
    closed = premask.compile(premask.Grammar.from_json_schema(text, whitespace="any"), vocab, precompute=False)
    for value in (json.loads(valid) for valid in case.get("accept", []) if fits(closed, valid)):
        if is_ordinary(value):
            for layout in [json.dumps(value, separators=(",", ":")), json.dumps(value, indent=4, ensure_ascii=False)]:
                yield "replayed" if fits(default, layout) else "TIMID", layout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with corpus/ and vocab/")
    parser.add_argument("--limit", type=int, help="only the first N schemas")
    parser.add_argument("--walks", type=int, default=2, help="walks for each schema and choice of options")
    args = parser.parse_args()

    make_jsonschema_exact()
    vocab = premask.Vocabulary.load(args.shared / "vocab/llama3.tiktoken", eos_token_ids=[128009])
    walker, verdicts = Walker(vocab), Counter[str]()
    with lzma.open(args.shared / "corpus/maskbench.jsonl.xz", "rt", encoding="utf-8") as lines:
        for case in map(json.loads, islice(lines, args.limit)):
            for verdict, detail in check(case, vocab, walker, args.walks):
                verdicts[verdict] += 1
                if verdict.isupper():
                    print(f"{verdict}: {case['id']}: {detail[:300]!r}", flush=True)
    print(dict(verdicts))
    sys.exit(any(verdict.isupper() for verdict in verdicts) or not (verdicts["valid"] and verdicts["replayed"]))


if __name__ == "__main__":
    main()
