"""Times `premask.Tools`: streaming against the size of the output, and masks beside XGrammar's tag for the same family.

Needs torch, xgrammar and tiktoken, and Llama 3's tiktoken file. Each family's special tokens are added to that vocabulary.
"""

import argparse
import base64
import json
import random
import statistics
import time
from pathlib import Path

import numpy as np
import tiktoken
import xgrammar

import premask

WORDS = [
    "account",
    "address",
    "amount",
    "archive",
    "branch",
    "budget",
    "calendar",
    "city",
    "comment",
    "contact",
    "currency",
    "date",
    "device",
    "email",
    "event",
    "file",
    "folder",
    "invoice",
    "label",
    "language",
    "limit",
    "location",
    "message",
    "note",
    "order",
    "owner",
    "page",
    "path",
    "price",
    "project",
    "query",
    "record",
    "region",
    "report",
    "status",
    "ticket",
    "title",
    "topic",
    "user",
    "version",
]
VERBS = ["get", "list", "create", "update", "delete", "search", "send", "export"]
VALUES = [
    ({"type": "string"}, "the quarterly report for Zürich, second draft"),
    ({"type": "integer"}, 2048),
    ({"type": "boolean"}, False),
    ({"type": "string", "enum": ["low", "normal", "high"]}, "normal"),
    ({"type": "array", "items": {"type": "string"}}, ["first entry", "second entry"]),
    ({"type": "number"}, 12.75),
]
CONTENT = "I will look that up for you, and then put the results side by side so that they are easy to compare. "
SPLIT = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"


def hermes(name, arguments):
    return f"{CONTENT}\n<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def llama3(name, arguments):
    return CONTENT + json.dumps({"name": name, "parameters": arguments})


def qwen_xml(name, arguments):
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in arguments.items()}
    body = "".join(f"<parameter={key}>\n{text}\n</parameter>\n" for key, text in texts.items())
    return f"{CONTENT}\n<tool_call>\n<function={name}>\n{body}</function>\n</tool_call>"


def deepseek(name, arguments):
    call = f"<｜tool▁call▁begin｜>{name}<｜tool▁sep｜>{json.dumps(arguments)}<｜tool▁call▁end｜>"
    return f"{CONTENT}<｜tool▁calls▁begin｜>{call}<｜tool▁calls▁end｜>"


def harmony(name, arguments):
    return f" to=functions.{name}<|channel|>commentary json<|message|>{json.dumps(arguments)}"


DEEPSEEK_TOKENS = [f"<｜tool▁{name}｜>" for name in ["calls▁begin", "call▁begin", "sep", "call▁end", "calls▁end"]]
# XGrammar's name for each family, how it writes a call, and its special tokens with the stop token first.
FAMILIES = {
    "hermes": ("qwen_3", hermes, ["<|im_end|>", "<tool_call>", "</tool_call>"]),
    "llama3": ("llama", llama3, ["<|eot_id|>", "<|python_tag|>"]),
    "qwen_xml": ("qwen_3_coder", qwen_xml, ["<|im_end|>", "<tool_call>", "</tool_call>"]),
    "deepseek": ("deepseek_v3_1", deepseek, ["<｜end▁of▁sentence｜>", *DEEPSEEK_TOKENS]),
    "harmony": (
        "harmony",
        harmony,
        ["<|call|>", "<|start|>", "<|end|>", "<|channel|>", "<|message|>", "<|constrain|>"],
    ),
}


def make_tools(count, seed):
    """Different tools of three to six parameters, and valid arguments for each."""
    rng, tools, calls = random.Random(seed), [], []
    for name in rng.sample([f"{verb}_{word}" for verb in VERBS for word in WORDS], count):
        keys = rng.sample(WORDS, rng.randint(3, 6))
        values = dict(zip(keys, [VALUES[0], *rng.choices(VALUES, k=len(keys) - 1)], strict=True))
        properties = {key: value[0] for key, value in values.items()}
        parameters = {"type": "object", "properties": properties, "required": keys[:2]}
        tools.append({"type": "function", "function": {"name": name, "parameters": parameters}})
        calls.append((name, {key: value[1] for key, value in values.items()}))
    return tools, calls


def streaming():
    print("Streaming in 4-byte pieces, ms: 100 KB, 1 MB, ratio")
    definitions = [{"name": "write", "parameters": {"properties": {"text": {"type": "string"}, "rows": {}}}}]
    for format, write in [("hermes", hermes), ("qwen_xml", qwen_xml)]:
        tools, times = premask.Tools(definitions, format=format), []
        for size in [100_000, 1_000_000]:
            prose = (CONTENT * (size // len(CONTENT)))[: size // 3]
            text = prose + write("write", {"text": prose, "rows": [[1.5, "ab"]] * (size // 3 // 13)})
            pieces = [text[start : start + 4] for start in range(0, len(text), 4)]
            stream, start = tools.stream(), time.process_time()
            for piece in pieces:
                stream.feed(piece)
            stream.finish()
            times.append(time.process_time() - start)
            assert stream.message().calls[0].arguments["text"] == prose
        print(f"  {format:10}{times[0] * 1e3:8.1f}{times[1] * 1e3:8.1f}{times[1] / times[0]:6.1f}")


def steps(fill, accept, tokens, times):
    for token in tokens:
        start = time.perf_counter_ns()
        fill()
        is_accepted = accept(token)
        times.append(time.perf_counter_ns() - start)
        assert is_accepted


class Family:
    """Both engines on one vocabulary. Each compile is of tools that they have not seen, on one thread."""

    def __init__(self, ranks, format):
        self.format, (self.model, self.write, specials) = format, FAMILIES[format]
        ids = {text: len(ranks) + index for index, text in enumerate(specials)}
        self.encoding = tiktoken.Encoding(format, pat_str=SPLIT, mergeable_ranks=ranks, special_tokens=ids)
        tokens, self.stop = [*ranks, *(text.encode() for text in specials)], len(ranks)
        self.vocab = premask.Vocabulary(tokens, eos_token_ids=[self.stop], special_token_ids=ids.values())
        # XGrammar has no way to end harmony's grammar with a stop token, so it gets one that is never written.
        info = xgrammar.TokenizerInfo([*tokens, b"<|stop|>"], stop_token_ids=[len(tokens)])
        self.compiler = xgrammar.GrammarCompiler(info, max_threads=1)
        self.bitmask = xgrammar.allocate_token_bitmask(1, len(tokens) + 1)

    def ours(self, tools):
        return premask.compile(premask.Tools(tools, format=self.format).grammar, self.vocab, threads=1)

    def theirs(self, tools):
        return self.compiler.compile_structural_tag(
            xgrammar.get_model_structural_tag(self.model, tools, reasoning=False)
        )

    def race(self, count, rounds):
        """Rows for premask and XGrammar: compile in ms, and a step's p50 and p99 in µs."""
        compiles, times, rows = ([], []), ([], []), self.bitmask.numpy()
        for seed in range(rounds):
            (tools, calls), compiled = make_tools(count, 1000 * count + seed), []
            for build, taken in zip([self.ours, self.theirs], compiles, strict=True):
                start = time.process_time()
                compiled.append(build(tools))
                taken.append(time.process_time() - start)
            for call in (calls * 10)[:10]:
                tokens = self.encoding.encode(self.write(*call), allowed_special="all")
                ours, theirs = compiled[0].matcher(), xgrammar.GrammarMatcher(compiled[1])
                steps(lambda: ours.fill_bitmask(rows), ours.accept_token, tokens, times[0])  # noqa: B023
                steps(lambda: theirs.fill_next_token_bitmask(self.bitmask), theirs.accept_token, tokens, times[1])  # noqa: B023
        pairs = zip(compiles, times, strict=True)
        return [[statistics.median(built) * 1e3, *np.percentile(stepped, [50, 99]) / 1e3] for built, stepped in pairs]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tiktoken", type=Path, help="Llama 3's tiktoken file")
    parser.add_argument("--formats", default=",".join(FAMILIES), help="separated by commas")
    arguments = parser.parse_args()
    lines = arguments.tiktoken.read_text().splitlines()
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(str.split, lines)}
    streaming()
    print("premask / XGrammar (their ratio): compile in ms, step p50 in µs, step p99 in µs")
    for format in arguments.formats.split(","):
        family = Family(ranks, format)
        for count, rounds in [(1, 5), (20, 3), (200, 1)]:
            cells = [f"{a:7.1f} /{b:8.1f} ({b / a:5.1f}x)" for a, b in zip(*family.race(count, rounds), strict=True)]
            print(f"  {format:10}{count:4} tools  " + "  ".join(cells), flush=True)


if __name__ == "__main__":
    main()
