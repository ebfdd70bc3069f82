"""Times each front end, loader, Python call and command at two sizes: `python benches/interfaces.py [GROUP...]`.

The groups are `front_ends`, `loaders`, `calls` and `commands`.
The second size is ten times the first, so a ratio well above 10 is something that grows faster than its job.
"""

import base64
import itertools
import json
import pickle
import random
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import premask
from premask import CompiledGrammar, Grammar, Vocabulary
from premask.serving import Cache

Jobs = Iterator[tuple[str, Callable[[], object]]]
VOCAB = Vocabulary.load()
BITMASK = premask.allocate_bitmask(1, VOCAB.size)
TOKEN_OF = {VOCAB.token_bytes(token)[0]: token for token in range(256)}
FIELDS = [
    ({"type": "string"}, "some text"),
    ({"type": "integer", "minimum": 0, "maximum": 999}, 12),
    ({"enum": ["low", "high"]}, "low"),
    ({"type": "array", "items": {"type": "number"}}, [1.5, 2]),
    ({"type": "string", "pattern": "^[A-Z]{2}-[0-9]+$"}, "AB-12"),
]


def words(count: int) -> list[str]:
    rng = random.Random(count)
    return ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(6, 11))) for _ in range(count)]


def record(count: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The schema of an object with this many keys, every other one required, and a value for it."""
    fields = dict(zip(words(count), itertools.cycle(FIELDS)))
    properties = {key: schema for key, (schema, _) in fields.items()}
    schema = {"type": "object", "properties": properties, "required": list(fields)[::2]}
    return schema, {key: value for key, (_, value) in fields.items()}


def tools(count: int) -> premask.Tools:
    functions = [{"name": name, "parameters": record(3 + index % 20)[0]} for index, name in enumerate(words(count))]
    return premask.Tools([{"type": "function", "function": function} for function in functions])


def statements(names: list[str]) -> Any:
    p = premask.peg.Builder()
    rules = [p.rule(name, f"{name}(" + p.tag("value", p.json()) + ");") for name in names]
    return p.build(p.zero_or_more(p.choice(rules)) + p.end())


def first_mask(grammar: Grammar) -> None:
    premask.compile(grammar, VOCAB, precompute=False).matcher().fill_bitmask(BITMASK)


def front_ends(scale: int, _: Path) -> Jobs:
    names, (schema, _) = words(100 * scale), record(100 * scale)
    chain = list(zip(names, [*names[1:], names[0]], strict=True))
    gbnf = "".join(f'{name} ::= "{name}" [0-9]* | "(" {next} ")"\n' for name, next in chain)
    lark = "".join(f'{name}: "{name}" INT | "(" {next} ")"\n' for name, next in chain)
    lark += f"start: {' | '.join(names)}\n%import common (INT, WS)\n%ignore WS"
    content = {"type": "json_schema", "json_schema": record(5)[0]}
    calls = [{"begin": f"<call={name}>", "content": content, "end": "</call>"} for name in names]
    tag = {"type": "structural_tag", "format": {"type": "triggered_tags", "triggers": ["<call="], "tags": calls}}
    readers = {
        "GBNF, 100 rules": lambda: Grammar.from_gbnf(f"root ::= {' | '.join(names)}\n{gbnf}"),
        "Lark, 100 rules": lambda: Grammar.from_lark(lark),
        "regex, 100 branches": lambda: Grammar.from_regex("|".join(f"{name}-[0-9]{{2,4}}" for name in names)),
        "choices, 1,000": partial(Grammar.from_choices, words(1000 * scale)),
        "schema, 100 keys": lambda: Grammar.from_json_schema(schema),
        "schema, 100 keys in any order": lambda: Grammar.from_json_schema(schema, key_order="any"),
        "tag, 100 calls": lambda: Grammar.from_structural_tag(tag),
        "tools, 20": lambda: tools(20 * scale).grammar,
        "PEG, 100 rules": lambda: Grammar.from_peg(statements(names)),
        "lazy, 100 trigger words": lambda: Grammar.from_regex("<[a-z]+>[0-9]+").lazy([f"<{name}>" for name in names]),
    }
    for name, read in readers.items():
        yield f"{name}: read", read
        yield f"{name}: lazy first mask", partial(first_mask, grammar := read())
        yield f"{name}: precompute", partial(premask.compile, grammar, VOCAB)


def gguf(tokens: list[str]) -> bytes:
    def text(string: str) -> bytes:
        return struct.pack("<Q", len(string)) + string.encode()

    model = text("tokenizer.ggml.model") + struct.pack("<I", 8) + text("gpt2")
    listed = text("tokenizer.ggml.tokens") + struct.pack("<IIQ", 9, 8, len(tokens)) + b"".join(map(text, tokens))
    return b"GGUF" + struct.pack("<IQQ", 3, 0, 2) + model + listed


def loaders(scale: int, folder: Path) -> Jobs:
    tokens = list(dict.fromkeys(words(100_000 * scale)))
    encoded = [base64.b64encode(token.encode()).decode() for token in tokens]
    ranks = [{"rank": rank, "token_bytes": text} for rank, text in enumerate(encoded)]
    model = {"type": "BPE", "vocab": {token: id for id, token in enumerate(tokens)}, "merges": []}
    tekken = {"default_vocab_size": len(tokens) + 20, "default_num_special_tokens": 20}
    pieces = b"".join(bytes([10, len(token) + 2, 10, len(token)]) + token.encode() for token in tokens)
    files = {
        "tokenizer.json": json.dumps({"model": model, "decoder": {"type": "ByteLevel"}}).encode(),
        "tekken.json": json.dumps({"config": tekken, "vocab": ranks}).encode(),
        "ranks.tiktoken": "".join(f"{text} {rank}\n" for rank, text in enumerate(encoded)).encode(),
        "pieces.model": pieces + bytes([18, 0]),
        "model.gguf": gguf(tokens),
    }
    for name, contents in files.items():
        (folder / name).write_bytes(contents)
        yield f"load {name}, 100,000 tokens", partial(Vocabulary.load, folder / name, eos_token_ids=[0])
    listed, grammar = [token.encode() for token in tokens], Grammar.from_regex("[a-m]+")
    yield (
        "a list of 100,000 tokens to a compile",
        lambda: premask.compile(grammar, Vocabulary(listed, eos_token_ids=[0])),
    )


def calls(scale: int, folder: Path) -> Jobs:
    schema, value = record(100 * scale)
    grammar, text = Grammar.from_json_schema(schema), json.dumps(value).encode()
    compiled, ids = premask.compile(grammar, VOCAB), [TOKEN_OF[byte] for byte in text]
    yield "str(grammar)", partial(str, grammar)
    yield "to_elements", grammar.to_elements
    yield "from_elements", partial(Grammar.from_elements, *grammar.to_elements())
    yield "pickle a grammar and load it", lambda: pickle.loads(pickle.dumps(grammar))
    yield "to_bytes", compiled.to_bytes
    yield "from_bytes", partial(CompiledGrammar.from_bytes, blob := compiled.to_bytes(), VOCAB)
    yield "save", partial(compiled.save, folder / "calls.pmask")
    yield "from_bytes and min_tokens", lambda: CompiledGrammar.from_bytes(blob, VOCAB).min_tokens
    yield "stats", lambda: compiled.stats
    yield "matcher", compiled.matcher
    yield "Cache.get, a hit", partial(Cache(VOCAB).get, "json", json.dumps(schema))

    def decode(max_tokens: int | None) -> None:
        matcher = compiled.matcher(max_tokens=max_tokens)
        for id in ids:
            matcher.fill_bitmask(BITMASK)
            assert matcher.accept_token(id)

    yield "decode 2,500 tokens", partial(decode, None)
    yield "decode them within a budget", partial(decode, len(ids) + 16)
    yield (
        "accept_tokens and rollback",
        lambda: (fresh := compiled.matcher()).accept_tokens(ids) and fresh.rollback(len(ids)),
    )
    yield "accept_bytes", lambda: compiled.matcher().accept_bytes(text)
    yield "validate_tokens", partial(compiled.matcher().validate_tokens, ids)
    matcher = compiled.matcher()
    assert matcher.accept_tokens(ids[: text.rindex(b', "') + 4])
    for method in ["fork", "forced_bytes", "forced_tokens", "is_accepting", "expected"]:
        yield f"{method}, after them", getattr(matcher, method)

    rows = premask.allocate_bitmask(32 * scale, VOCAB.size)
    yield "fill_bitmasks, 32 rows", partial(premask.fill_bitmasks, [matcher.fork() for _ in rows], rows)
    yield "apply_bitmask, 32 rows", partial(premask.apply_bitmask, np.ones((len(rows), VOCAB.size), np.float32), rows)

    names = words(100)
    parser, source = statements(names), "".join(f'{name}([1, "two"]);' for name in names) * 10 * scale
    yield "PEG parse, 1,000 statements", partial(parser.parse, source)
    wide = statements(words(100 * scale))
    yield "PEG to_json and from_json", lambda: wide.from_json(wide.to_json())
    call = json.dumps({"name": words(20)[0], "arguments": record(3)[1]})
    defined, output = tools(20), "\n".join([f"<tool_call>\n{call}\n</tool_call>"] * 100 * scale)
    pieces = [output[at : at + 4] for at in range(0, len(output), 4)]
    yield "Tools.parse, 100 calls", partial(defined.parse, output)
    yield "ToolStream.feed, 100 calls", lambda: sum(map(len, map(defined.stream().feed, pieces)))


def commands(scale: int, folder: Path) -> Jobs:
    schema, value = record(100 * scale)
    (folder / "schema.json").write_text(json.dumps(schema))
    (folder / "value.json").write_text(json.dumps(value))
    program = [path] if (path := shutil.which("premask")) else [sys.executable, "-m", "premask"]
    for line in [
        "compile schema.json -o blob.pmask",
        "mask blob.pmask",
        "check schema.json value.json",
        "verify blob.pmask --steps 20",
        "bench blob.pmask",
        "sample blob.pmask -n 10",
        "inspect blob.pmask",
        "inspect schema.json --dot",
        "convert schema.json --to gbnf",
    ]:
        yield (
            f"premask {line}",
            partial(subprocess.run, program + line.split(), cwd=folder, capture_output=True, check=True),
        )


def milliseconds(job: Callable[[], object]) -> float:
    """The best of as many runs as begin within a fifth of a second."""
    times, end = [], time.perf_counter() + 0.2
    while (start := time.perf_counter()) < end:
        job()
        times.append(time.perf_counter() - start)
    return min(times) * 1e3


def main() -> None:
    print("| Job | ms | At ten times the size, ms | Ratio |\n|---|---|---|---|")
    for group in [front_ends, loaders, calls, commands]:
        if sys.argv[1:] and group.__name__ not in sys.argv[1:]:
            continue
        with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
            for (name, job), (_, larger) in zip(group(1, Path(small)), group(10, Path(large)), strict=True):
                usual, tenfold = milliseconds(job), milliseconds(larger)
                print(f"| {name} | {usual:.3g} | {tenfold:,.4g} | {tenfold / usual:.1f} |", flush=True)


if __name__ == "__main__":
    main()
