"""How the time to build Lark and lazy grammars grows with their size, and what a step of each costs.

Usage: python benches/lark_and_lazy.py [TOKENIZER]
"""

import sys
import time
from collections.abc import Callable

import premask
from premask import Grammar

JSON = r"""
?start: object | array | ESCAPED_STRING | SIGNED_NUMBER | "true" | "false" | "null"
array: "[" [start ("," start)*] "]"
object: "{" [pair ("," pair)*] "}"
pair: ESCAPED_STRING ":" start
%import common (ESCAPED_STRING, SIGNED_NUMBER, WS)
%ignore WS
"""


def lark(pattern: str, tail: str = "") -> Callable[[int], Callable[[], Grammar]]:
    def sized(size: int) -> Callable[[], Grammar]:
        choices = " | ".join(f"r{index}" for index in range(size))
        rules = "\n".join(f"r{index}: " + pattern.replace("@", str(index)) for index in range(size))
        return lambda: Grammar.from_lark(f"start: ({choices})+\n{rules}\n{tail}")

    return sized


def keywords(size: int) -> Callable[[], Grammar]:
    text = "start: T+\nT: /x+/ | " + " | ".join(f'"k{index}"' for index in range(size))
    return lambda: Grammar.from_lark(text)


def calls(size: int) -> Grammar:
    choices = " | ".join(f'"<f=tool{index}>" args' for index in range(size))
    return Grammar.from_gbnf(f'root ::= ({choices})+\nargs ::= "{{" [^}}]{{0,500}} "}}"')


def lazy(triggers: Callable[[int], dict[str, list[str]]]) -> Callable[[int], Callable[[], Grammar]]:
    def sized(size: int) -> Callable[[], Grammar]:
        grammar, given = calls(size), triggers(size)
        return lambda: grammar.lazy(**given)

    return sized


def long_word(size: int) -> Callable[[], Grammar]:
    grammar = Grammar.from_gbnf("root ::= [a-z0-9]+")
    return lambda: grammar.lazy(words=["x" + "".join(map(str, range(1000, 1000 + size)))])


def each_tool(size: int) -> list[str]:
    return [f"<f=tool{index}>" for index in range(size)]


FAMILIES = {
    "Lark: rules": lark('"k@" "(" [start] ")"', '%ignore " "'),
    "Lark: regexes": lark(r"/k@\w+/"),
    "Lark: lazy regexes": lark("/<@.*?>/"),
    "Lark: word boundaries": lark(r"/\bk@\b/", "%ignore / +/"),
    "Lark: schemas": lark('"k@" %json {"properties": {"a@": {"type": "string"}}, "type": "object"}'),
    "Lark: one terminal": keywords,
    "lazy: one word": lazy(lambda size: {"words": ["<f="]}),
    "lazy: a word per tool": lazy(lambda size: {"words": each_tool(size)}),
    "lazy: a name per tool": lazy(lambda size: {"patterns": [r"\s*(" + "|".join(each_tool(size)) + ")"]}),
    "lazy: words and a pattern": lazy(lambda size: {"words": each_tool(size), "patterns": ["^(<)f=t"]}),
    "lazy: a long word": long_word,
}


def milliseconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return 1e3 * (time.process_time() - start)


def microseconds_per_step(compiled: premask.CompiledGrammar, vocab: premask.Vocabulary, text: bytes) -> float:
    byte_ids = {vocab.token_bytes(token): token for token in range(min(vocab.size, 1000))}
    tokens = [byte_ids[bytes([byte])] for byte in text]
    matcher, bitmask = compiled.matcher(), premask.allocate_bitmask(1, vocab.size)

    def run() -> None:
        for token in tokens:
            matcher.fill_bitmask(bitmask)
            assert matcher.accept_token(token)

    return 1e3 * milliseconds(run) / len(tokens)


def main() -> None:
    vocab = premask.Vocabulary.load(*sys.argv[1:])
    print(f"{'CPU ms at sizes 100 and 1,000':28}{'build':>18}{'first mask':>18}")
    bitmask = premask.allocate_bitmask(1, vocab.size)
    for name, family in FAMILIES.items():
        builds, firsts = [], []
        for build in map(family, [100, 1000]):
            builds.append(min(milliseconds(build) for _ in range(2)))
            grammar = build()
            firsts.append(
                milliseconds(
                    lambda g=grammar: premask.compile(g, vocab, precompute=False).matcher().fill_bitmask(bitmask)
                )
            )
        print(f"{name:28}" + "".join(f"{figure:9.1f}" for figure in builds + firsts))

    print(f"\n{'':28}{'compile, ms':>14}   us per step over 10 KB and 100 KB")
    prose, item = b"some <f text. ", b'{"key": [1.5, "a b"]}, '
    for name, grammar, head, body in [
        ("Lark: JSON", Grammar.from_lark(JSON), b"[", item),
        ("GBNF: JSON", Grammar.builtin("json"), b"[", item),
        ("lazy: words", calls(20).lazy(words=each_tool(20)), b"", prose),
        ("lazy: pattern", calls(20).lazy(patterns=[r"[\s\S]*?(<f=)(?!x)[\s\S]*"]), b"", prose),
        ("lazy: token", Grammar.from_gbnf('root ::= "{}"').lazy(tokens=["{"]), b"", prose),
    ]:
        start = time.process_time()
        compiled = premask.compile(grammar, vocab)
        took = 1e3 * (time.process_time() - start)
        steps = [microseconds_per_step(compiled, vocab, head + body * (size // len(body))) for size in [10**4, 10**5]]
        print(f"{name:28}{took:14.1f}" + "".join(f"{figure:9.2f}" for figure in steps))


if __name__ == "__main__":
    main()
