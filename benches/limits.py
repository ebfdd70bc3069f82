"""Times hostile grammars, each in a process of its own: `python benches/limits.py [NAME...]`.

A case reads its source, compiles it with the default limits for `o200k_base`, and decodes a text. It must be served or
end in a `LimitError`. The exit status is 1 if one does anything else.
"""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import premask
from premask import Grammar


class Case(NamedTuple):
    read: Callable[[Any], Grammar]
    source: Callable[[], Any]
    text: bytes = b""
    """Decoded one byte at a time, with a mask before each."""


def gbnf(source: Callable[[], str], text: bytes = b"") -> Case:
    return Case(Grammar.from_gbnf, source, text)


def schema(source: Callable[[], Any]) -> Case:
    return Case(Grammar.from_json_schema, lambda: text if isinstance(text := source(), str) else json.dumps(text))


def doubling(leaf: str, rule: str = "r{0} ::= r{1} r{1}") -> str:
    rules = "\n".join(rule.format(level, level + 1) for level in range(60))
    return f"root ::= r0\n{rules}\nr60 ::= {leaf}"


def all_of_any_ofs(branch: Callable[[str], Any]) -> Any:
    return {"type": "object", "allOf": [{"anyOf": [branch(f"a{index}"), branch(f"b{index}")]} for index in range(30)]}


def numbered(template: str, count: int, separator: str = "") -> str:
    return separator.join(template.format(index, index + 1) for index in range(count))


def tools(count: int) -> str:
    parameters = (
        {"properties": {"q": {"type": "string", "pattern": f"^.*a.{{{index % 9}}}{index}$"}}} for index in range(count)
    )
    functions = ({"name": f"f{index}", "parameters": schema} for index, schema in enumerate(parameters))
    return json.dumps([{"type": "function", "function": function} for function in functions])


DEEP = 50_000
CASES = {
    "50,000 parentheses, GBNF": gbnf(lambda: f'root ::= {"(" * DEEP}"a"{")" * DEEP}'),
    "50,000 parentheses, regex": Case(Grammar.from_regex, lambda: f"{'(' * DEEP}a{')' * DEEP}"),
    "50,000 parentheses, Lark": Case(Grammar.from_lark, lambda: f'start: {"(" * DEEP}"a"{")" * DEEP}'),
    "a schema 50,000 deep": schema(lambda: '{"items":' * DEEP + "{}" + "}" * DEEP),
    "a tag 50,000 deep": Case(
        Grammar.from_structural_tag, lambda: '{"format":' + '{"type":"star","content":' * DEEP + "{}" + "}" * (DEEP + 1)
    ),
    "a chain of 50,000 $refs": schema(
        lambda: {
            "$ref": "#/d/0",
            "d": {index: {"items": {"$ref": f"#/d/{(index + 1) % DEEP}"}} for index in range(DEEP)},
        }
    ),
    "a chain of 200,000 rules": gbnf(
        lambda: "root ::= r0\n" + numbered('r{0} ::= "a" r{1} "b"\n', 200_000) + 'r200000 ::= "c"', b"a" * 100
    ),
    "a source of 100 MB, GBNF": gbnf(lambda: "root ::= " + '"abcdefg" ' * 10**7),
    "a source of 100 MB, schema": schema(lambda: '{"enum":[' + '"abcdefg",' * 10**7 + "0]}"),
    "a literal of 15 MB": gbnf(lambda: f'root ::= "{"abc" * 5_000_000}"'),
    "an enum of 15 MB": schema(lambda: {"enum": [f"{index * 2654435761:x}" for index in range(900_000)]}),
    "{900000000,}, GBNF": gbnf(lambda: 'root ::= "a"{900000000,}', b"a" * 100),
    "{900000000,}, regex": Case(Grammar.from_regex, lambda: "(?=.*b)[ab]{900000000,}"),
    "{900000000,}, schema": schema(lambda: {"type": "string", "pattern": "^a{900000000,}$"}),
    "counts in counts": gbnf(lambda: f'root ::= {"(" * 30}"a"?{"){1,1000}" * 30}', b"a" * 100),
    "rules that double 60 times": gbnf(lambda: doubling('"a"'), b"a" * 100),
    "the same, with an optional leaf": gbnf(lambda: doubling('"a"?'), b"a" * 100),
    "the same, with an empty leaf": gbnf(lambda: doubling('""')),
    "the same, as choices": gbnf(lambda: doubling('"a"', 'r{0} ::= r{1} "a" | r{1} "b" | "a" r{1}'), b"a" * 61),
    "terminals that double 60 times, Lark": Case(
        Grammar.from_lark, lambda: "start: T0\n" + numbered("T{0}: T{1} T{1}\n", 60) + 'T60: "a"'
    ),
    "allOf over 30 anyOfs, of keys": schema(lambda: all_of_any_ofs(lambda key: {"required": [key]})),
    "allOf over 30 anyOfs, of values": schema(
        lambda: all_of_any_ofs(lambda key: {"properties": {key: {"type": "integer"}}})
    ),
    "30 patterns on one string": schema(
        lambda: {"type": "string", "allOf": [{"pattern": f"{index}.*x{index}"} for index in range(30)]}
    ),
    "an automaton of 2^40 states": Case(Grammar.from_regex, lambda: "[ab]*a[ab]{40}(?<!c)"),
    "20,000 optional parts": gbnf(lambda: "root ::= " + numbered('"k{0}"? ', 20_000)),
    "2,000 optional classes": gbnf(lambda: "root ::= " + numbered('([^{0}] "x")? ', 2000)),
    "2,000 wide loops": gbnf(lambda: "root ::= " + numbered("[^{0}]* ", 2000), b"a" * 100),
    "100,000 wide classes": gbnf(lambda: "root ::= " + "[a-z] " * 100_000, b"a" * 100),
    "3,000 counted loops that can end in any word": gbnf(
        lambda: "root ::= " + " ".join(f'[^"]{{3,{index + 9}}} [a-z]{{2,30}} "\\""' for index in range(3000))
    ),
    "10,000 tools with patterns": Case(lambda text: premask.Tools(text).grammar, lambda: tools(10_000)),
    "ambiguity: every split": gbnf(lambda: 'root ::= root root root | root root | "a"', b"a" * 10_000),
    "ambiguity: palindromes": gbnf(lambda: 'root ::= "a" root "a" | "b" root "b" | [ab]?', b"a" * 10_000),
    "ambiguity: two kinds of frame": gbnf(
        lambda: 'root ::= "a" root "b" | "a" root "c" | "a" root | ""', b"a" * 10_000
    ),
}


def run(case: Case) -> None:
    """Prints the outcome, the longest single call, and the peak memory."""
    vocab, source, longest = premask.Vocabulary.load(), case.source(), 0.0
    token_of = {vocab.token_bytes(token): token for token in range(256)}
    bitmask = premask.allocate_bitmask(1, vocab.size)

    def timed(call: Callable[..., Any], *arguments: Any) -> Any:
        nonlocal longest
        start = time.perf_counter()
        try:
            return call(*arguments)
        finally:
            longest = max(longest, time.perf_counter() - start)

    start = time.perf_counter()
    try:
        compiled = timed(lambda: premask.compile(case.read(source), vocab))
        matcher = compiled.matcher()
        timed(matcher.fill_bitmask, bitmask)
        for byte in case.text:
            assert timed(matcher.accept_token, token_of[bytes([byte])])
            timed(matcher.fill_bitmask, bitmask)
        outcome = "served" if compiled.stats["complete"] else "served, in part on demand"
    except premask.LimitError as error:
        limits = [name for name in str(error).split("`") if hasattr(premask.Limits(), name)]
        outcome = f"`{limits[0]}`"
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{outcome} | {longest:.2f} | {time.perf_counter() - start:.2f} | {megabytes} |")


def main() -> int:
    if sys.argv[1:2] == ["--here"]:
        run(CASES[sys.argv[2]])
        return 0
    print("| Input | Outcome | Longest call, s | In all, s | Peak, MB |\n|---|---|---|---|---|")
    failures = 0
    for name in CASES:
        if not sys.argv[1:] or any(part in name for part in sys.argv[1:]):
            print(f"| {name} | ", end="", flush=True)
            failures += (
                subprocess.run([sys.executable, __file__, "--here", name], check=False, timeout=60).returncode != 0
            )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
