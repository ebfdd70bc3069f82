"""Times what a race of whole grammars does not: applying masks, batches, threads, vocabularies and cold processes.

Needs the `premask` command on PATH, and torch, xgrammar, llguidance, glrmask and tiktoken.
"""

import argparse
import base64
import json
import lzma
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import glrmask
import llguidance.tiktoken
import numpy as np
import tiktoken
import torch
import xgrammar

import premask

SIZE, EOS = 128256, 128009


def seconds(run: Callable[[], object], repeats: int) -> float:
    """The median time of `run`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def matcher_after(vocab, name, text):
    matcher = premask.compile(premask.Grammar.builtin(name), vocab).matcher()
    assert matcher.accept_bytes(text)
    return matcher


def apply(vocab):
    print("apply_bitmask on one row, µs: premask / XGrammar")
    for kind, name, text in [("dense", "json", b'{"a": "b'), ("sparse", "json", b"[1"), ("mixed", "arithmetic", b"x")]:
        bitmask = torch.from_numpy(premask.allocate_bitmask(1, SIZE))
        matcher_after(vocab, name, text).fill_bitmask(bitmask)
        for dtype in [torch.float32, torch.float16, torch.bfloat16]:
            logits = torch.zeros(1, SIZE, dtype=dtype)
            ours = seconds(lambda: premask.apply_bitmask(logits, bitmask), 300)  # noqa: B023
            theirs = seconds(lambda: xgrammar.apply_token_bitmask_inplace(logits, bitmask), 300)  # noqa: B023
            print(f"  {kind:7}{dtype!s:16}{ours * 1e6:6.1f} /{theirs * 1e6:7.1f}")


def batch(vocab):
    matchers = [matcher_after(vocab, "json", text) for text in [b'{"a": "b', b"[1", b"{", b"[tr"] * 64]
    bitmask = premask.allocate_bitmask(len(matchers), SIZE)

    def one_by_one():
        for row, matcher in enumerate(matchers):
            matcher.fill_bitmask(bitmask, row)

    times = [seconds(run, 500) / 256 * 1e6 for run in [lambda: premask.fill_bitmasks(matchers, bitmask), one_by_one]]
    print("a batch of 256, µs for each row: {:.2f} in one call, {:.2f} in single calls".format(*times))


def largest_grammar(shared):
    with lzma.open(shared / "corpus/gbnf.jsonl.xz", "rt", encoding="utf-8") as lines:
        return next(case["source"] for case in map(json.loads, lines) if case["id"] == "ggml-org--draft-javascript")


def threads(vocab, text):
    grammar = premask.Grammar.from_gbnf(text)
    one, two = (seconds(lambda n=n: premask.compile(grammar, vocab, threads=n), 5) for n in [1, 2])
    print(f"precomputing JavaScript, ms: {one * 1e3:.0f} on one thread, {two * 1e3:.0f} on two ({one / two:.2f}x)")


def vocabularies(shared, text):
    print("by vocabulary: ids, ms to load and build the trie, ms and KB of tables for JavaScript")
    grammar, tiny = premask.Grammar.from_gbnf(text), premask.Grammar.from_gbnf('root ::= "a"')
    for path in [shared / f"vocab/{name}.gguf" for name in ["llama-spm", "llama-bpe", "qwen2", "gemma-4"]]:
        load = seconds(lambda path=path: premask.compile(tiny, premask.Vocabulary.load(path)), 5)
        vocab = premask.Vocabulary.load(path)
        table_bytes = premask.compile(grammar, vocab).stats["table_bytes"]
        precompute = seconds(lambda vocab=vocab: premask.compile(grammar, vocab), 3)
        print(f"  {path.stem:10}{vocab.size:8}{load * 1e3:6.0f}{precompute * 1e3:6.0f}{table_bytes // 1000:7}")


def first_use(tokens):
    """From Llama 3's tokens as a Python list to the first mask of a trivial grammar, in each engine."""
    special = {f"<|special_{id}|>": id for id in range(len(tokens), SIZE)}
    ranks = {token: id for id, token in enumerate(tokens)}
    encoding = tiktoken.Encoding("llama3", pat_str=r"\S+|\s+", mergeable_ranks=ranks, special_tokens=special)
    padded, by_id, row = tokens + [b""] * len(special), dict(enumerate(tokens)), np.zeros(SIZE // 32, np.int32)

    def ours():
        vocab = premask.Vocabulary(padded, eos_token_ids=[EOS])
        premask.compile(premask.Grammar.from_gbnf('root ::= "a"'), vocab).matcher().fill_bitmask(row)

    def guidance():
        tokenizer = llguidance.tiktoken.lltokenizer_from_encoding(encoding, n_vocab=SIZE, eos_token=EOS)
        llguidance.LLMatcher(tokenizer, 'start: "a"').compute_bitmask()

    def xg():
        info = xgrammar.TokenizerInfo(padded, stop_token_ids=[EOS])
        xgrammar.GrammarCompiler(info).compile_grammar('root ::= "a"')

    def glr():
        glrmask.Grammar.from_lark('start: "a"').compile(glrmask.Vocab.from_id_to_bytes(by_id)).start().fill_mask(row)

    engines = {"premask": ours, "llguidance": guidance, "XGrammar": xg, "glrmask": glr}
    print("a new vocabulary, ms:", ", ".join(f"{name} {seconds(run, 5) * 1e3:.0f}" for name, run in engines.items()))


def cold_commands(shared):
    with tempfile.TemporaryDirectory() as folder:
        blob, llama = f"{folder}/json.pmask", ["--tokenizer", str(shared / "vocab/llama-bpe.gguf")]
        for label, flags in [("o200k_base", []), ("Llama 3 GGUF", llama)]:
            commands = [["compile", "builtin:json", "-o", blob], ["mask", blob, "--limit", "1"]]
            runs = [
                lambda c=c + flags: subprocess.run(["premask", *c], check=True, capture_output=True) for c in commands
            ]
            print(
                "whole commands on {}, ms: compile {:.0f}, load {:.0f}".format(
                    label, *(seconds(r, 15) * 1e3 for r in runs)
                )
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder with corpus/ and vocab/")
    args = parser.parse_args()
    lines = (args.shared / "vocab/llama3.tiktoken").read_text().splitlines()
    vocab, text = premask.Vocabulary.load(args.shared / "vocab/llama-bpe.gguf"), largest_grammar(args.shared)
    apply(vocab)
    batch(vocab)
    threads(vocab, text)
    vocabularies(args.shared, text)
    first_use([base64.b64decode(line.split()[0]) for line in lines])
    cold_commands(args.shared)


if __name__ == "__main__":
    main()
