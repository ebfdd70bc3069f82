"""Races XGrammar on its own structural tags, with 1, 20 and 200 tools: compiling, and each step of some outputs.

The tools and their arguments are MaskBench's function calls. A compile starts from the tag's text and ends with the
first mask; premask computes all its masks in that time. A step fills one mask and accepts one token, from Python.
"""

import argparse
import json
import lzma
import statistics
import time
from pathlib import Path

import numpy as np
import xgrammar

import premask

THOUGHT = "The user asks for a figure that I don't have, so I'll call a tool. Its arguments are all in the question."
PROSE = "Sure! Let me look that up for you; it should only take a moment.\n\n"


def llama_call(name, arguments):
    return json.dumps({"name": name, "parameters": arguments}, ensure_ascii=False)


def hermes_call(name, arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments}, ensure_ascii=False)}\n</tool_call>"


def xml_call(name, arguments):
    values = {key: it if isinstance(it, str) else json.dumps(it, ensure_ascii=False) for key, it in arguments.items()}
    members = "\n".join(f"<parameter={key}>\n{value}\n</parameter>" for key, value in values.items())
    return f"<tool_call>\n<function={name}>\n{members}\n</function>\n</tool_call>"


# Each family with its vocabulary, what comes before a call, and how a call is written.
FAMILIES = {
    "llama": ("llama-bpe", PROSE, llama_call),
    "qwen_3": ("qwen2", f"{THOUGHT}</think>\n\n{PROSE}", hermes_call),
    "qwen_3_coder": ("qwen2", f"{THOUGHT}</think>\n\n{PROSE}", xml_call),
}


def load_tools(shared):
    """Tools that both engines take, each with valid arguments."""
    with lzma.open(shared / "corpus/maskbench.jsonl.xz", "rt", encoding="utf-8") as lines:
        cases = [case for case in map(json.loads, lines) if case["id"].startswith("Glaive") and case["accept"]]
    tools = {}
    for case in cases:
        name, schema = case["id"].split("---")[1], case["source"]
        if not any(f'"{keyword}"' in json.dumps(schema) for keyword in ["oneOf", "anyOf", "dependencies"]):
            tool = {"type": "function", "function": {"name": name, "parameters": schema}}
            tools[name] = tool, json.loads(case["accept"][0])
    return list(tools.values())


class Tokenizer:
    """One vocabulary, for both engines. Each engine's view of it is new every time, so that no cache is warm."""

    def __init__(self, path):
        vocab = premask.Vocabulary.load(path)
        self.stops, self.special = vocab.eos_token_ids, vocab.special_token_ids
        self.tokens = [vocab.token_bytes(token) for token in range(vocab.size)]
        special = set(self.special)
        self.texts = [b"" if token in special else text for token, text in enumerate(self.tokens)]
        self.ids = {text: token for token, text in enumerate(self.texts)}
        self.info = xgrammar.TokenizerInfo(self.texts, stop_token_ids=self.stops)

    def split(self, text):
        data, tokens = text.encode(), []
        while data:
            length = next(length for length in range(min(len(data), 20), 0, -1) if data[:length] in self.ids)
            tokens.append(self.ids[data[:length]])
            data = data[length:]
        return [*tokens, self.stops[0]]

    def premask(self, threads):
        vocab = premask.Vocabulary(self.tokens, eos_token_ids=self.stops, special_token_ids=self.special)
        premask.compile(premask.Grammar.from_gbnf('root ::= "a"'), vocab)

        def compile_tag(tag):
            compiled = premask.compile(premask.Grammar.from_structural_tag(tag), vocab, threads=threads)
            assert compiled.stats["complete"]
            return lambda: ((matcher := compiled.matcher()).fill_bitmask, matcher.accept_token)

        return compile_tag

    def xgrammar(self, threads):
        compiler = xgrammar.GrammarCompiler(self.info, max_threads=threads)

        def compile_tag(tag):
            compiled = compiler.compile_structural_tag(tag)
            return lambda: (
                (matcher := xgrammar.GrammarMatcher(compiled)).fill_next_token_bitmask,
                matcher.accept_token,
            )

        return compile_tag


def race(engine, threads, tag, outputs, bitmask, clock):
    """The median time of a compile, and the 50th and 99th percentile of a step."""
    compiles = []
    while len(compiles) < 5 and sum(compiles) < 2:
        compile_tag = engine(threads)
        start = clock()
        new_matcher = compile_tag(tag)
        new_matcher()[0](bitmask)
        compiles.append(clock() - start)
    steps = []
    for tokens in outputs:
        fill, accept = new_matcher()
        for token in tokens:
            start = time.perf_counter()
            fill(bitmask)
            is_accepted = accept(token)
            steps.append(time.perf_counter() - start)
            assert is_accepted
    return statistics.median(compiles), *np.percentile(steps, [50, 99])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with corpus/ and vocab/")
    parser.add_argument("--threads", type=int, default=2, help="for compiling, in both engines")
    parser.add_argument("--cpu-time", action="store_true", help="time compiles in CPU time, for a busy machine")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    args = parser.parse_args()
    tools, clock = load_tools(args.shared), time.process_time if args.cpu_time else time.perf_counter
    print("premask / XGrammar (ratio)")
    print(f"{'family':14}{'tools':>5}{'compile, ms':>27}{'step p50, µs':>27}{'step p99, µs':>27}")
    for family in args.families:
        vocabulary, preamble, write_call = FAMILIES[family]
        tokenizer = Tokenizer(args.shared / f"vocab/{vocabulary}.gguf")
        bitmask = premask.allocate_bitmask(1, len(tokenizer.tokens))
        for count in [1, 20, 200]:
            chosen = tools[:: len(tools) // count][:count]
            tag = xgrammar.get_model_structural_tag(family, [tool for tool, _ in chosen]).model_dump_json()
            calls = [write_call(tool["function"]["name"], arguments) for tool, arguments in (chosen * 50)[:50]]
            outputs = [tokenizer.split(preamble + call) for call in calls]
            engines = [tokenizer.premask, tokenizer.xgrammar]
            ours, theirs = (race(engine, args.threads, tag, outputs, bitmask, clock) for engine in engines)
            cells = [
                f"{a * unit:.1f} / {b * unit:.1f} (1/{b / a:.1f})"
                for a, b, unit in zip(ours, theirs, [1e3, 1e6, 1e6], strict=True)
            ]
            print(f"{family:14}{count:5}" + "".join(f"{cell:>27}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
