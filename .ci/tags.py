"""Compares premask with XGrammar on the structural tag of each model family that XGrammar has built in.

Texts are sampled token by token, and the two whole masks are compared at every step. So whichever token either engine
could sample, the other allows it too, or it is one of the differences that docs/structural-tags.md lists.
"""

import argparse
import codecs
import functools
import itertools
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import xgrammar
from numpy.typing import NDArray

import premask

FAMILIES = ["llama", "harmony", "gemma_4", "cohere", "exaone", "mimo", "glm_4_7", "minimax", "minimax_m3"]
FAMILIES += ["kimi", "kimi_k3", "qwen_3", "qwen_3_5", "qwen_3_coder"]
FAMILIES += ["deepseek_r1", "deepseek_v3_1", "deepseek_v3_2", "deepseek_v4", "deepseek_v4_1"]
WITH_TOKEN_MARKERS = ["qwen_3", "qwen_3_5", "qwen_3_coder", "glm_4_7"]
MAX_STEPS = 400


def parameters(required: list[str], **properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required}


SCHEMAS = {
    "find": parameters(["q"], q={"type": "string"}, n={"type": "integer"}, unit={"enum": ["km", "mi"]}),
    "find_all": parameters(
        ["at"],
        words={"type": "array", "items": {"type": "string"}},
        at=parameters(["x"], x={"type": "number"}, exact={"type": "boolean"}),
        nothing={"type": "null"},
    ),
    "now": parameters([]),
}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": schema}} for name, schema in SCHEMAS.items()]

CLOSERS = ["</parameter>", "</arg_value>", "</cofl:value>", "</｜DSML｜parameter>", "</｜DSML｜ parameter>"]
CLOSERS += ["<|close|>argument<|sep|>", "]<]minimax[>[", '<|"|>']
CHARACTERS = r'(\\.|[^"\\])*'
IN_LISTED_STRING = rf'\[\s*("{CHARACTERS}"\s*,\s*)*"{CHARACTERS}'

# What only one engine allows: a pattern for the end of the text, up to the first byte that the other refuses.
DIFFERENCES = {
    "premask": {
        "an integer that ends in .0": r'["={,>\s<]n\b\D*\d+\.',
        "minus zero": "-0",
    },
    "XGrammar": {
        "whitespace around a listed string": r"unit\W[^>]*>?(\s*<arg_value>)?\s*(km|mi)?\s",
        "a closing marker in nested JSON": f"{IN_LISTED_STRING}({'|'.join(map(re.escape, CLOSERS))})",
        "escaped ASCII where strings are excluded": r"\\(/|u00[2-7]\w?)",
        "half a surrogate pair": r"\\u[dD][89a-fA-F](\w\w(.|\\.|\\u.|\\u[dD].))?",
    },
}


def tags_of(family: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The family's tag under each choice of tool and kind of reasoning, with the other options taking turns."""
    choices = ["auto", "required", "none", {"type": "function", "function": {"name": "find"}}]
    for turn, (choice, reasoning) in enumerate(itertools.product(choices, ["enabled", "disabled", "auto"])):
        options: dict[str, Any] = {"tool_choice": choice, "reasoning": reasoning, "parallel_tool_calls": turn % 4 != 1}
        options["token_markers"] = family in WITH_TOKEN_MARKERS and turn % 2 == 1
        yield f"{family} {options}", xgrammar.get_model_structural_tag(family, TOOLS, **options).model_dump()


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from strings_in(part)


def tokens_for(family: str, rng: random.Random) -> tuple[bytes, ...]:
    """Every byte, the family's markers, tokens that cross from one marker into the next, and at last a stop token."""
    written = {text for _, tag in tags_of(family) for text in strings_in(tag) if not re.fullmatch(r"\w*", text)}
    markers = sorted(written | set(CLOSERS))
    crossing = {rng.choice(markers)[-rng.randint(1, 4) :] + rng.choice([*markers, "a"])[:3] for _ in range(100)}
    longer = sorted({text.encode() for text in [*markers, *crossing, "é", '",', '"}', "ab"]})
    return (*(bytes([byte]) for byte in range(256)), *(token for token in longer if len(token) > 1), b"<stop>")


@functools.cache
def fits_utf8(tokens: tuple[bytes, ...], unfinished: bytes) -> NDArray[np.bool_]:
    """For each token, whether valid UTF-8 can go on with it after these first bytes of a character."""

    def fits(text: bytes) -> bool:
        try:
            # Python would wait for the third byte of a surrogate.
            codecs.utf_8_decode(re.sub(rb"\xed[\xa0-\xbf]", b"\xff", text))
        except UnicodeDecodeError:
            return False
        return True

    return np.array([fits(unfinished + token) for token in tokens])


class Pair:
    """One output, followed by both engines."""

    def __init__(
        self, ours: premask.CompiledGrammar, theirs: xgrammar.CompiledGrammar, tokens: tuple[bytes, ...]
    ) -> None:
        self.ours, self.theirs = ours.matcher(), xgrammar.GrammarMatcher(theirs)
        self.tokens, self.text = tokens, b""
        # Markers and punctuation move the text on, where a uniform choice would stay in one string.
        self.is_moving = [not token.isspace() and (len(token) > 1 or token in b'"<,]}\\') for token in tokens]
        self.bitmask = premask.allocate_bitmask(1, len(tokens))

    def masks(self) -> dict[str, NDArray[np.bool_]]:
        """The tokens that each engine allows, without those that break UTF-8, which XGrammar allows in free text."""

        def bits() -> NDArray[np.bool_]:
            return np.unpackbits(self.bitmask[0].view(np.uint8), bitorder="little")[: len(self.tokens)].astype(np.bool_)

        self.ours.fill_bitmask(self.bitmask)
        ours = bits()
        self.theirs.fill_next_token_bitmask(self.bitmask)
        unfinished = self.text[codecs.utf_8_decode(self.text)[1] :]
        fitting = fits_utf8(self.tokens, unfinished)
        return {"premask": ours & fitting, "XGrammar": bits() & fitting}

    def accept(self, token: int) -> None:
        assert self.ours.accept_token(token) and self.theirs.accept_token(token), "a mask allowed what was refused"
        self.text += self.tokens[token]

    def explain(self, token: int, engine: str) -> str | None:
        """The name of the difference by which only `engine` allows `token`."""
        data = self.tokens[token]
        for length in range(1, len(data) + 1):
            for name, pattern in DIFFERENCES[engine].items():
                if re.search(rf"(?s:{pattern})\Z".encode(), self.text + data[:length]):
                    return name
        return None


def walk(pair: Pair, rng: random.Random) -> Iterator[tuple[str, bytes]]:
    """The verdicts on one text that is drawn from the tokens that both engines allow."""
    stop = len(pair.tokens) - 1
    for step in range(MAX_STEPS):
        masks = pair.masks()
        for token in np.flatnonzero(masks["premask"] != masks["XGrammar"]).tolist():
            engine = "premask" if masks["premask"][token] else "XGrammar"
            yield pair.explain(token, engine) or f"ONLY {engine.upper()}", pair.text + b" + " + pair.tokens[token]
        drawn = np.flatnonzero(masks["premask"] & masks["XGrammar"]).tolist()
        if stop in drawn and (len(drawn) == 1 or rng.random() < step / 400):
            yield "whole texts", pair.text
            return
        drawn = [token for token in drawn if token != stop]
        if not drawn:
            break
        moving = [token for token in drawn if pair.is_moving[token]]
        pair.accept(rng.choice(moving if moving and rng.random() < 0.7 else drawn))
    yield "unfinished texts", pair.text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walks", type=int, default=3, help="texts for each tag")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    verdicts, rng = Counter[str](), random.Random(args.seed)
    for family in FAMILIES:
        tokens = tokens_for(family, rng)
        stops = [len(tokens) - 1]
        vocab = premask.Vocabulary(tokens, eos_token_ids=stops, special_token_ids=stops)
        compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo(list(tokens), stop_token_ids=stops), max_threads=1)
        for label, tag in tags_of(family):
            ours = premask.compile(premask.Grammar.from_structural_tag(tag, whitespace="any"), vocab)
            theirs = compiler.compile_structural_tag(json.dumps(tag))
            verdicts["tags"] += 1
            for _ in range(args.walks):
                shown = False
                for verdict, text in walk(Pair(ours, theirs, tokens), rng):
                    verdicts[verdict] += 1
                    if verdict.isupper() and not shown:
                        print(f"{verdict}: {label}: {text[-70:]!r}", flush=True)
                        shown = True
    print(dict(verdicts))
    sys.exit(any(verdict.isupper() for verdict in verdicts) or verdicts["whole texts"] < verdicts["tags"])


if __name__ == "__main__":
    main()
