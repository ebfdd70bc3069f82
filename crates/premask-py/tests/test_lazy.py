"""Lazy grammars, against a model that searches the whole output anew after each character."""

import itertools
import pickle
import random
import re

import pytest

import premask

PIECES = ["".join(chars) for length in [1, 2] for chars in itertools.product("abc", repeat=length)] + ["abc"]
EOS = len(PIECES)
VOCAB = premask.Vocabulary([text.encode() for text in [*PIECES, "</s>"]], eos_token_ids=[EOS], special_token_ids=[EOS])
LOOK_AHEAD = 2


def search(pattern, text):
    """Where the grammar starts, if the pattern fires in `text`: the same match must be found whatever comes next."""
    starts = set()
    for future in itertools.product("abc", repeat=LOOK_AHEAD if "(?=" in pattern or "(?!" in pattern else 0):
        match = re.search(f"(?:{pattern})(?=.{{{len(future)}}})", text + "".join(future))
        groups = range(1, len(match.groups()) + 1) if match else []
        starts.add(match and next((match.start(group) for group in groups if match.group(group)), match.start()))
    return None if None in starts else starts.pop()


class Model:
    def __init__(self, grammar, words, patterns, tokens):
        self.grammar, self.patterns, self.tokens = grammar, [*words, *patterns], tokens

    def replayed(self, tokens):
        """The text that the grammar must match, or `None` while no trigger has fired."""
        text = ""
        for index, token in enumerate(tokens):
            rest = "".join(PIECES[token] for token in tokens[index:])
            if token in self.tokens:
                return rest
            for length in range(1, len(PIECES[token]) + 1):
                for pattern in self.patterns:
                    start = search(pattern, text + rest[:length])
                    if start is not None:
                        return (text + rest)[start:]
            text += PIECES[token]
        return None

    def allows(self, tokens, token):
        text = self.replayed(tokens if token == EOS else [*tokens, token])
        matcher = premask.ReferenceMatcher(self.grammar, VOCAB)
        return text is None or (matcher.accept_bytes(text.encode()) and (token != EOS or matcher.is_accepting()))


def random_word(rng):
    return "".join(rng.choices("abc", k=rng.randint(1, 3)))


def random_expr(rng, depth):
    kind = rng.random()
    if depth == 0 or kind < 0.15:
        return rng.choice([f'"{random_word(rng)}"', '"a"', "[ab]", "[a-c]", "[bc]", "x", '""'])
    left, right = random_expr(rng, depth - 1), random_expr(rng, depth - 1)
    if kind < 0.7:
        return f"{left} {right}" if kind < 0.45 else f"({left} | {right})"
    return f"({left}){rng.choice(['*', '+', '?', '{2}', '{0,3}', '{2,6}', '{5,}'])}"


def random_pattern(rng):
    def part(depth):
        kind = rng.random()
        if depth == 0 or kind < 0.3:
            return rng.choice([random_word(rng), "a", "[ab]", "."])
        if kind < 0.7:
            return part(depth - 1) + part(depth - 1) if kind < 0.5 else f"(?:{part(depth - 1)}|{part(depth - 1)})"
        return f"(?:{part(0)}){rng.choice(['*', '+', '?', '*?', '+?', '{2}'])}"

    core = "".join(rng.choice(["{}", "({})"]).format(part(2)) for _ in range(rng.randint(1, 3)))
    if rng.random() < 0.25:
        # A match of one length, so that the model need not know which of several is settled first.
        return rng.choice(["{}", "a({})", "(?<!b){}"]).format(random_word(rng)) + rng.choice(
            ["(?!ab)", "(?=c)", "(?=.b)"]
        )
    return rng.choice(["", "", "^", ".*?", "(?<=a)"]) + core + rng.choice(["", "", "$", ".*"])


def random_case(rng):
    text = f'root ::= {random_expr(rng, 3)}\nx ::= {random_expr(rng, 2)} | "c"'
    if rng.random() < 0.2:
        grammar = premask.Grammar.from_regex(f"(?!{random_word(rng)})[a-c]{{1,7}}(?<!{random_word(rng)})")
    else:
        grammar = premask.Grammar.from_gbnf(text)
    kind = rng.choice(["words", "patterns", "patterns", "both", "tokens"])
    words = [random_word(rng) for _ in range(rng.randint(1, 3))] if kind in ["words", "both"] else []
    patterns = [random_pattern(rng) for _ in range(rng.randint(1, 2))] if kind in ["patterns", "both"] else []
    tokens = rng.sample(range(EOS), rng.randint(1, 2)) if kind == "tokens" else []
    return grammar, words, patterns, tokens


def can_begin(model):
    """Whether a short output fires a trigger and fits the grammar."""
    outputs = itertools.chain(
        *(itertools.product(range(3), repeat=n) for n in range(1, 6)), ([t] for t in model.tokens)
    )
    return any(model.replayed(out) is not None and model.allows(out[:-1], out[-1]) for out in outputs)


@pytest.mark.parametrize("seed", range(4))
def test_masks_agree_with_the_model(seed):
    rng, checked, fired = random.Random(seed), 0, 0
    while checked < 60:
        grammar, words, patterns, tokens = case = random_case(rng)
        try:
            compiled = premask.compile(grammar.lazy(words=words, patterns=patterns, tokens=tokens), VOCAB)
        except premask.GrammarError as error:
            if "never begin" in str(error) and len(words + patterns + tokens) == 1:
                assert not can_begin(Model(*case)), (str(grammar), case)
            assert re.search("never begin|fires before|matches no text", str(error))
            continue
        checked += 1
        model = Model(*case)
        for _ in range(5):
            matcher, output = compiled.matcher(), []
            for _ in range(7):
                allowed = [token for token in range(EOS + 1) if model.allows(output, token)]
                assert [t for t in range(EOS + 1) if matcher.allows(t)] == allowed, (str(grammar), case, output)
                if allowed == [EOS]:
                    break
                output.append(rng.choice([token for token in allowed if token != EOS]))
                assert matcher.accept_token(output[-1])
            fired += model.replayed(output) is not None
    assert fired > 100


def test_a_lazy_grammar_pickles_with_a_token_given_by_id():
    grammar = premask.Grammar.from_gbnf('root ::= "abc" "a"').lazy(tokens=[PIECES.index("ab")])
    matcher = premask.compile(pickle.loads(pickle.dumps(grammar)), VOCAB).matcher()
    assert matcher.accept_tokens([PIECES.index(piece) for piece in ["a", "b", "ab"]])
    assert [PIECES[token] for token in range(EOS) if matcher.allows(token)] == ["c", "ca"]
