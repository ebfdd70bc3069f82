"""The token budget, keys in any order, distinct items and forced tokens."""

import itertools
import json
import random
import string
from typing import Annotated

import numpy as np
import pydantic
import pytest

import premask
from premask import Grammar


@pytest.fixture(scope="module")
def words():
    return premask.Vocabulary.load("cl100k_base")


@pytest.fixture(scope="module")
def ids(words):
    return {words.token_bytes(token): token for token in range(words.size)}


def allowed(matcher, vocab):
    bitmask = premask.allocate_bitmask(1, vocab.size)
    matcher.fill_bitmask(bitmask)
    return np.unpackbits(bitmask.view(np.uint8), bitorder="little").nonzero()[0]


def test_a_budget_ends_the_output_in_time(vocab):
    compiled = premask.compile(Grammar.from_gbnf('root ::= "(" "yes"* ")" "no"'), vocab)
    assert compiled.min_tokens == 4
    with pytest.raises(premask.Error, match="at least 4 tokens"):
        compiled.matcher(max_tokens=3)

    matcher = compiled.matcher(max_tokens=6)
    assert matcher.accept_tokens([ord("("), 257])
    assert not matcher.was_cut_short()
    assert list(allowed(matcher, vocab)) == [ord(")"), 257]
    assert matcher.was_cut_short()
    assert not matcher.accept_token(ord("y")) and not matcher.accept_bytes(b"yesy")
    fork = matcher.fork()
    assert fork.accept_token(257) and list(allowed(fork, vocab)) == [ord(")")]
    assert fork.accept_tokens([ord(")"), 258, 256]) and fork.is_terminated()

    fork.rollback(6)
    assert not fork.was_cut_short() and fork.validate_tokens([ord("("), 257, 257, 257]) == 3
    with pytest.raises(premask.Error, match="at least 5 tokens"):
        matcher.set_max_tokens(4)
    matcher.set_max_tokens(None)
    assert matcher.accept_tokens([257] * 10)


def test_one_token_can_commit_to_a_long_string(words):
    schema = {"anyOf": [{"type": "null"}, {"type": "string", "minLength": 50_000}]}
    matcher = premask.compile(Grammar.from_json_schema(schema), words).matcher(max_tokens=300)
    assert {words.token_bytes(token) for token in allowed(matcher, words)} == {b"n", b"nu", b"null"}


def test_the_rest_of_a_character_takes_tokens_too(words):
    compiled = premask.compile(Grammar.from_gbnf('root ::= [^!]+ "!"'), words)
    for max_tokens in [3, 4, 5]:
        matcher = compiled.matcher(max_tokens=max_tokens)
        assert list(allowed(matcher, words)) == [token for token in range(words.size) if matcher.allows(token)]

        region = Grammar.from_structural_tag({"format": {"type": "any_text", "max_tokens": max_tokens - 2}})
        matchers = [premask.compile(region, words).matcher(), premask.ReferenceMatcher(region, words)]
        assert np.array_equal(*(allowed(matcher, words) for matcher in matchers))


TWO_LETTERS = Annotated[str, pydantic.Field(pattern="^[a-c]{2}$")]
SPELLINGS = {
    str: ['"a"', r'"\u0061"', '"é"', r'"\u00e9"', r'"\u00E9"', '"/"', r'"\/"', r'"\n"', r'"\u000a"', '""'],
    int: ["0", "-0", "0.0", "1", "1.0", "1e0", "10", "1e1", "-1", "12"],
    float: ["0", "-0", "-0.0", "0.5", "0.50", "5e-1", "1", "1.0", "0.1", "0.10000000000000000001"],
    TWO_LETTERS: ['"aa"', r'"\u0061a"', '"ab"', '"ac"', '"cc"'],
}


@pytest.mark.parametrize("item", SPELLINGS)
@pytest.mark.parametrize("max_tokens", [None, 60])
def test_a_set_never_gets_a_duplicate(words, ids, item, max_tokens):
    compiled = premask.compile(Grammar.from_json_schema(pydantic.TypeAdapter(set[item]), whitespace="any"), words)
    for seed in range(3):
        rng, matcher, output, wish = random.Random(seed), compiled.matcher(max_tokens=max_tokens), b"", b"["
        for step in itertools.count():
            tokens = allowed(matcher, words)
            # It tries to write an earlier value again, in one of its spellings, and gives way only where it must.
            if output.endswith((b"[", b",")) or not wish:
                wish = (rng.choice(SPELLINGS[item]) + ",").encode() if output else b"["
            wish = b'"]' if step > 150 else wish
            wanted = [ids[wish[:end]] for end in range(1, len(wish) + 1) if ids.get(wish[:end], -1) in tokens]
            short = [token for token in [ids[it.encode()] for it in '],"abc123'] if token in tokens]
            short = short[1:] or short if step <= 150 else short
            token = int(rng.choice(wanted or short or tokens))
            assert matcher.accept_token(token)
            if matcher.is_terminated():
                break
            output += words.token_bytes(token)
            wish = wish[len(words.token_bytes(token)) :] if wanted else b","
        values = json.loads(output)
        assert len(values) == len(set(values)) > 3, output


def test_a_set_can_use_up_every_value(words):
    schema = {"type": "array", "items": {"type": "string", "pattern": "^[a-z]{2}$"}, "uniqueItems": True}
    matcher = premask.compile(Grammar.from_json_schema(schema, whitespace="compact"), words).matcher()
    pairs = ["".join(pair) for pair in itertools.product(string.ascii_lowercase, repeat=2) if pair != ("q", "u")]
    assert matcher.accept_bytes(json.dumps(pairs, separators=(",", ":"))[:-1].encode() + b',"')
    assert {words.token_bytes(token) for token in allowed(matcher, words)} == {b"q", b"qu"}
    assert matcher.accept_bytes(b'qu"')
    assert {words.token_bytes(token) for token in allowed(matcher, words)} == {b"]"}


def test_keys_come_in_any_order_but_once(words):
    schema = {"properties": {"name": {"const": 1}, "nap": {"const": 2}, "age": {"const": 3}}, "required": ["age"]}
    compiled = premask.compile(Grammar.from_json_schema(schema, key_order="any", whitespace="compact"), words)

    def next_after(text):
        matcher = compiled.matcher()
        assert matcher.accept_bytes(text)
        return {words.token_bytes(token) for token in allowed(matcher, words)}

    assert next_after(b'{"nap":2,"') == {b"a", b"ag", b"age", b"n", b"na", b"nam", b"name"}
    assert b"}" not in next_after(b'{"nap":2,"name":1') and b"}" in next_after(b'{"age":3')
    assert b"," not in next_after(b'{"age":3,"nap":2,"name":1')
    with pytest.raises(premask.GrammarError, match="any order"):
        str(Grammar.from_json_schema(schema, key_order="any"))


def test_forced_tokens_stop_where_a_longer_one_could_be_chosen(words):
    schema = {"type": "object", "properties": {"first_name": {"type": "string"}}, "required": ["first_name"]}
    matcher = premask.compile(Grammar.from_json_schema(schema, whitespace="compact"), words).matcher()
    assert matcher.forced_bytes() == b'{"first_name":"'
    forced = matcher.forced_tokens()
    assert [words.token_bytes(token) for token in forced] == [b'{"', b"first", b"_name"]
    assert matcher.accept_tokens(forced) and matcher.forced_tokens() == []
