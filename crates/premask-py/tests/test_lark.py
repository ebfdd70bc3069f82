"""Lark grammars, against Lark's own Earley parser."""

import itertools
import pathlib
import random
import re
import warnings

import pytest

import premask

lark = pytest.importorskip("lark")

BYTES = premask.Vocabulary(
    [bytes([byte]) for byte in range(256)] + [b"</s>"], eos_token_ids=[256], special_token_ids=[256]
)


def ours(text):
    matcher = premask.compile(premask.Grammar.from_lark(text), BYTES, precompute=False).matcher()

    def accepts(sample):
        matcher.reset()
        return matcher.accept_bytes(sample.encode()) and matcher.is_accepting()

    return accepts


def theirs(text):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        parser = lark.Lark(text, parser="earley", lexer="dynamic_complete", ambiguity="forest")

    def accepts(sample):
        try:
            parser.parse(sample)
        except lark.UnexpectedInput:
            return False
        except RuntimeError as error:
            # Lark found a parse, and then a second one with other ignored text at the end.
            assert "multiple start symbol" in str(error)
        return True

    return accepts


def texts(alphabet, longest):
    return ["".join(chars) for length in range(longest + 1) for chars in itertools.product(alphabet, repeat=length)]


def compare(text, samples):
    """Returns how many samples both accept."""
    oracle = theirs(text)
    expected = [sample for sample in samples if oracle(sample)]
    try:
        accepts = ours(text)
    except premask.GrammarError as error:
        assert "no text can finish" in str(error) and not expected, text
        return 0
    assert [sample for sample in samples if accepts(sample)] == expected, text
    return len(expected)


def random_regex(rng, depth, assertions):
    def inner():
        return random_regex(rng, depth - 1, assertions)

    kind = rng.random()
    if depth == 0 or kind < 0.2:
        return rng.choice(["a", "b", "a", "b", " ", "[ab]", "[^a]", ".", "ab", r"\s"])
    if kind < 0.45:
        return inner() + inner()
    if kind < 0.6:
        return f"({inner()}|{rng.choice([inner(), inner(), ''])})" if rng.random() < 0.8 else f"(|{inner()})"
    if kind < 0.85 or not assertions:
        return f"({inner()}){rng.choice(['*', '+', '?', '{2}', '{1,2}', '{,3}', '{2,}'])}{rng.choice(['', '', '?'])}"
    assertion = rng.choice([f"(?={inner()})", f"(?!{inner()})", "(?<=a)", "(?<!b)", "(?<![ab] )", r"\b", "^", "$"])
    return rng.choice([assertion + inner(), inner() + assertion])


def random_literal(rng, assertions):
    if rng.random() < 0.45:
        return rng.choice(['"a"', '"b"', '"ab"', '" "', '"A"i', '"a".."b"', '"b "', '"aa"'])
    return f"/{random_regex(rng, 2, assertions)}/" if rng.random() < 0.9 else "/a|b /"


def random_body(rng, depth, leaf):
    def item():
        text = leaf() if depth == 0 or rng.random() < 0.7 else rng.choice(["({})", "[{}]"]).format(inner())
        return text + rng.choice([""] * 9 + ["*", "+", "?", "~2", "~1..3", "~0..6"])

    def inner():
        return random_body(rng, depth - 1, leaf)

    return " | ".join(" ".join(item() for _ in range(rng.randint(1, 2))) for _ in range(rng.randint(1, 2)))


def random_grammar(rng, assertions):
    def literal():
        return random_literal(rng, assertions)

    def symbol():
        return rng.choice([literal(), literal(), "A", "B", "x", "start", "pair{A, x}"])

    lines = [
        f"start: {random_body(rng, 1, symbol)}",
        f"?x.2: {random_body(rng, 0, symbol)} | {literal()} -> alias",
        "pair{p, q}: p q | q",
        f"A: {random_body(rng, 1, literal)}",
        f"B.3: {random_body(rng, 0, lambda: rng.choice([literal(), 'A']))}",
    ]
    ignorable = ['" "', "/ +/", "/b[^ ]*/", f"/{random_regex(rng, 2, assertions)}/"]
    return "\n".join(lines + [f"%ignore {rng.choice(ignorable)}" for _ in range(rng.choice([0, 0, 1, 1, 2]))])


def compare_random(make, count, samples):
    """Compares `count` grammars that Lark takes, and checks that they were not all trivial."""
    rng, accepted = random.Random(6), []
    while len(accepted) < count:
        text = make(rng)
        try:
            theirs(text)
        except (lark.GrammarError, re.error):
            continue
        accepted.append(compare(text, samples))
    assert sum(0 < number < len(samples) for number in accepted) > count / 2


@pytest.mark.parametrize("assertions", [False, True])
def test_random_terminals(assertions):
    def make(rng):
        return f"start: /{random_regex(rng, 4, assertions)}/ {rng.choice(['', '', '/[ab ]/?'])}"

    compare_random(make, 150, texts("ab ", 4))


@pytest.mark.parametrize("assertions", [False, True])
def test_random_grammars(assertions):
    compare_random(lambda rng: random_grammar(rng, assertions), 30, texts("ab ", 4))


LIBRARY = pathlib.Path(lark.__file__).parent / "grammars"
COMMON = re.findall(r"^([A-Z]\w*|_EXP) ?:", (LIBRARY / "common.lark").read_text(), re.MULTILINE)
COMMON_SAMPLES = [
    *texts("1.e-", 4),
    *texts("aF_g1+", 2),
    *texts(" \t\r\n\f", 2),
    *('"' + rest for rest in texts('"\\a\n', 4)),
    *(opener + rest for opener in ["/*", "//", "#", "--"] for rest in texts("*/\n", 4)),
    *["1.5E+10", "+.5e3", "é", '"é"', "\r\n\n"],
]


@pytest.mark.parametrize("name", COMMON)
def test_each_common_terminal(name):
    assert compare(f"start: {name}\n%import common.{name}", COMMON_SAMPLES)


@pytest.mark.parametrize("name", COMMON)
def test_common_terminals_rank_among_alternatives_as_in_lark(name):
    """Of two alternatives that can be equally long, the one with the longer regex is tried first."""
    pattern = lark.Lark(f"start: {name}\n%import common.{name}").get_terminal(name).pattern
    longest = "" if pattern.max_width > 9 else pattern.max_width
    sample = next(
        filter(theirs(f"start: {name}\n%import common.{name}"), sorted(COMMON_SAMPLES, key=len, reverse=True))
    )
    for spare in [-1, 0, 1]:
        rival = f"(?s:.{{{pattern.min_width},{longest}}}?)"
        rival += "(?#" + "x" * max(0, len(pattern.value) + spare - len(rival) - 4) + ")"
        compare(f"start: T\nT: /{rival}/ | {name}\n%import common.{name}", [sample])


@pytest.mark.parametrize(
    ("text", "samples"),
    [
        ('start: "a" NL "b"\nNL: /\\n/\n%ignore /#[^\\n]*/\n%ignore " "', texts("ab#\n ", 5)),
        ('start: "a"+\n%ignore C_COMMENT\n%import common.C_COMMENT', texts("a/*", 7)),
        ('start: "a" " " "b"\n%ignore / +/', texts("ab ", 5)),
        ('start: "a" " " "b"\n%ignore " "', texts("ab ", 5)),
        ('start: (/\\bif\\b/ | /[a-z]+!/ | "é")+\n%ignore " "', texts("if é!", 5)),
        ('start: /^a$/ "\\n"? | /(?m:b$\\n^)b/', texts("ab\n", 4)),
        ('start: T\nT: "<a" /.*?/ "a>"', texts("<a>", 7)),
        ('start: T\nT: /a|b/ "c"', texts("abc", 3)),
        ('start: /[^\\\\"]/ | "\\\\" "\\"" "\\d" "\\x41"', ['"', "\\", "a", '\\"\\dA', '\\"dA']),
        ("start: /a\\x2b/ | /\\101\\a{,}[]x-]/", ["", "aa", "a+", "A]", "A\a\a-", "Ax"]),
        ("start: /a # note\n b [ ]/x | /c.d/s | /e.f/", ["ab ", "a b ", "c\nd", "e\nf", "e\rf"]),
        ('start: /\\d\\w\\s/ | /(?a:\\d\\w)/ | "ski"i', ["٣é\x1c", "1² ", "٣a", "1_", "ſKİ", "SKı", "1\u0301 "]),
        ('start: x{"a", y} | z{x}\nx{p, q}: p (q p)*\ny: "b"\nz{t}: t{"c", "a"}', texts("abc", 4)),
        ('start: a B\na: "a"\nB: "b"\n%extend a: "c"\n%override B: "bb"\n%extend B: "b"', texts("abc", 4)),
        ('start: N DIGIT\n%import common.INT -> N\n%import common.DIGIT\n%extend DIGIT: "a"', texts("1a", 3)),
        ('start: INT DIGIT\n%import common (INT, DIGIT)\n%override DIGIT: "a"', texts("1a", 3)),
        ('start: "a" // one\n\n  # two\n  | "b" \\\n "c" -> x\r\n%declare A B\r\n!_y.-1: "d"', texts("abc", 2)),
        ('start: ("a"?)~3..60 ("b"~7)~1..2\n%ignore /(?<=a) /', ["a" * n + " " + "b" * 7 for n in [0, 1, 60, 61]]),
        ("start: /\\bé\\w?\\b/ /[\\W\\d]+?٣?/ | /(\\w|\\w\\d)—/", texts("é中٣—a", 4)),
        ("start: /(ab|a|abb|b|ba)(b|ab)?/ | /c(a|b|bb|ab|aa)c?/", texts("abc", 5)),
        ("start: WS\n%import unicode.WS", texts(" \xa0a", 2)),
    ],
)
def test_corners(text, samples):
    assert compare(text, samples)


def test_the_grammar_of_lark_itself():
    samples = ['a: "b"i | c~2..3 -> d\n%ignore /x/ // e\n', "?a.1: b?\n", "a: b?c\n", "A: B\n | [C]+", "a: (b\n", "a b"]
    assert compare((LIBRARY / "lark.lark").read_text(), samples) >= 3
