"""Schemas, regexes and choices from Python's objects, and pydantic models end to end."""

import datetime
import enum
import json
import pickle
import random
import uuid
from decimal import Decimal
from typing import Annotated, Literal, Optional, Union

import numpy as np
import pydantic
import pytest
from pydantic import BaseModel, Field

import premask
from premask import Grammar


def matches(grammar, vocab, text):
    matcher = premask.compile(grammar, vocab, precompute=False).matcher()
    return matcher.accept_bytes(text.encode()) and matcher.is_accepting()


PAIR = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"pattern": "^.$"}}}


@pytest.mark.parametrize(
    "options, accepted, rejected",
    [
        ({}, '{"a": 1, "b": "x"}', '{"a": 1, "c": 2}'),
        ({"whitespace": "compact"}, '{"a":1}', '{"a": 1}'),
        ({"whitespace": "any"}, "{" + " " * 500 + "}", " {}"),
        ({"additional_properties": True}, '{"a": 1, "c": 2}', '{"a": 1, "a": "x"}'),
        ({"key_order": ["b"]}, '{"b": "x", "a": 1}', '{"a": 1, "b": "x"}'),
        ({"dotall": True}, r'{"b": "\n"}', '{"b": "xy"}'),
    ],
)
def test_options(vocab, tmp_path, options, accepted, rejected):
    (tmp_path / "pair.JSON").write_text(json.dumps(PAIR))
    from_data = Grammar.from_json_schema(PAIR, **options)
    from_file = Grammar.from_file(tmp_path / "pair.JSON", **options)
    for grammar in [from_data, from_file, pickle.loads(pickle.dumps(from_data)), Grammar.from_gbnf(str(from_data))]:
        assert matches(grammar, vocab, accepted) and not matches(grammar, vocab, rejected)


def test_documents_are_kept_in_the_grammar(vocab):
    schema, other = {"$ref": "urn:other"}, {"const": 7}
    for documents in [{"urn:other": other}, lambda uri: json.dumps(other)]:
        grammar = pickle.loads(pickle.dumps(Grammar.from_json_schema(schema, documents=documents)))
        assert matches(grammar, vocab, "7") and not matches(grammar, vocab, "8")
    with pytest.raises(ZeroDivisionError):
        Grammar.from_json_schema(schema, documents=lambda uri: 1 / 0)


def test_lenient_lists_its_drops():
    schema = {"type": "array", "uniqueItems": True}
    with pytest.raises(premask.GrammarError, match="#/uniqueItems"):
        Grammar.from_json_schema(schema)
    assert "uniqueItems" in Grammar.from_json_schema(schema, lenient=True).warnings[0]


@pytest.mark.parametrize(
    "call, error",
    [
        (lambda: Grammar.from_json_schema({"const": {1, 2}}), premask.GrammarError),
        (lambda: Grammar.from_json_schema("{"), premask.GrammarError),
        (lambda: Grammar.from_json_schema({"$ref": "urn:other"}), premask.GrammarError),
        (lambda: Grammar.from_json_schema({}, whitespace="some"), premask.Error),
        (lambda: Grammar.from_json_schema({}, key_order="ab"), premask.Error),
        (lambda: Grammar.from_json_schema({}, strict=True), TypeError),
        (lambda: Grammar.from_regex(r"(a)\1"), premask.GrammarError),
        (lambda: Grammar.from_choices("yes"), premask.GrammarError),
    ],
)
def test_errors(call, error):
    with pytest.raises(error):
        call()


def test_regexes_and_choices(vocab, tmp_path):
    (tmp_path / "a.regex").write_bytes(b"\xef\xbb\xbfa.c?\r\n")
    for grammar in [Grammar.from_regex("a.c?"), Grammar.from_file(tmp_path / "a.regex"), Grammar.from_choices(["a."])]:
        assert matches(grammar, vocab, "a.") and not matches(grammar, vocab, "a.\n")


class Colour(enum.Enum):
    RED = "red"
    GREEN = 2


class Leaf(BaseModel):
    kind: Literal["leaf"]
    price: Decimal
    fee: Annotated[Decimal, Field(gt=0, le=100, max_digits=5, decimal_places=2)]
    rate: Annotated[Decimal, Field(max_digits=3)]
    share: Annotated[Decimal, Field(max_digits=2, decimal_places=2)]
    step: Annotated[Decimal, Field(multiple_of=Decimal("0.25"), decimal_places=1, ge=-5, le=5)]
    made: datetime.datetime
    local: pydantic.NaiveDatetime
    day: datetime.date
    id: uuid.UUID
    link: pydantic.HttpUrl


class Branch(BaseModel):
    kind: Literal["branch"]
    name: Annotated[str, Field(min_length=2, max_length=5, pattern=r"^[a-zé]+$")]
    weight: Annotated[float, Field(ge=0.5, lt=10)]
    count: Annotated[int, Field(gt=-3, multiple_of=7)]
    colour: Optional[Colour]  # noqa: UP045
    either: Union[int, str, None] = None  # noqa: UP007
    pair: tuple[bool, pydantic.UUID4]
    by_number: dict[int, bool]
    children: Annotated[list[Annotated[Union["Branch", Leaf], Field(discriminator="kind")]], Field(max_length=2)]


def random_output(matcher, rng):
    """Picks any allowed token, with a liking for those that close something."""
    bitmask, output = premask.allocate_bitmask(1, 259), bytearray()
    while not matcher.is_accepting():
        matcher.fill_bitmask(bitmask)
        allowed = np.flatnonzero(np.unpackbits(bitmask.view(np.uint8), bitorder="little")[:256]).tolist()
        closers = [byte for byte in b'"]},.@' if byte in allowed]
        output.append(rng.choice(closers if closers and rng.random() < 0.3 else allowed))
        assert matcher.accept_token(output[-1])
    return bytes(output)


@pytest.mark.parametrize("model", [Leaf, Branch, pydantic.TypeAdapter(list[Decimal])])
def test_samples_of_a_pydantic_model_validate(vocab, model):
    compiled, rng = premask.compile(Grammar.from_json_schema(model), vocab), random.Random(0)
    validate = getattr(model, "model_validate_json", None) or model.validate_json
    assert len({repr(validate(random_output(compiled.matcher(), rng))) for _ in range(200)}) > 50
