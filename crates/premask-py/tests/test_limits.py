"""Limits reach every call that reads or compiles a grammar, and long work can be stopped."""

import _thread
import collections
import enum
import functools
import json
import pickle
import signal
import threading

import pytest

import premask
from premask import Grammar, LimitError, Limits, peg

TAG = {"type": "structural_tag", "format": {"type": "const_string", "value": "some text"}}
TOOLS = [{"type": "function", "function": {"name": "now"}}]


def saved_parser():
    p = peg.Builder()
    return p.build(p.literal("some text")).to_json()


def with_builder(schema, **keywords):
    p = peg.Builder(**keywords)
    return p.build(p.schema(p.json(), "value", schema))


JSON_READERS = [
    (Grammar.from_json_schema, {"type": "string"}),
    (Grammar.from_structural_tag, TAG),
    (Grammar.from_peg, json.loads(saved_parser())),
    (peg.Parser.from_json, json.loads(saved_parser())),
    (premask.Tools, TOOLS),
    (with_builder, {"type": "string"}),
]
TEXT_READERS = [
    (Grammar.from_gbnf, 'root ::= "some text"'),
    (Grammar.from_regex, "some text|other text"),
    (Grammar.from_lark, 'start: "some text"'),
    (Grammar.from_json_schema, '{"type": "string"}'),
]


def test_limits_are_values():
    limits = Limits(max_nesting=7, max_work=2**64 - 1)
    assert (limits.max_nesting, limits.max_work, limits.max_states) == (7, 2**64 - 1, Limits().max_states)
    assert len({limits, eval(repr(limits)), pickle.loads(pickle.dumps(limits)), Limits()}) == 2
    with pytest.raises(AttributeError):
        limits.max_nesting = 8
    with pytest.raises(TypeError, match="max_depth"):
        Limits(max_depth=1)
    with pytest.raises(premask.Error, match="max_work"):
        Limits(max_work=-1)


@pytest.mark.parametrize("read, source", JSON_READERS + TEXT_READERS)
def test_each_reader_takes_limits(read, source):
    with pytest.raises(LimitError, match="max_source_bytes"):
        read(source, limits=Limits(max_source_bytes=10))
    read(source)


def test_files_take_limits(tmp_path):
    (tmp_path / "a.gbnf").write_text('root ::= "some text"')
    with pytest.raises(LimitError, match="max_source_bytes"):
        Grammar.from_file(tmp_path / "a.gbnf", limits=Limits(max_source_bytes=10))


def test_a_compile_takes_limits(vocab):
    grammar = Grammar.builtin("json")
    with pytest.raises(LimitError, match="states"):
        premask.compile(grammar, vocab, limits=Limits(max_states=3))
    assert not premask.compile(grammar, vocab, limits=Limits(precompute_work=0)).stats["complete"]


@pytest.mark.parametrize("read", [read for read, _ in JSON_READERS])
def test_endless_data_is_a_limit_error(read):
    cyclic = {}
    cyclic["items"] = cyclic
    deep = functools.reduce(lambda inner, _: {"anyOf": [inner]}, range(25_000), {})
    doubling = functools.reduce(lambda inner, _: [inner, inner], range(60), "x" * 1000)
    for data, limit in [(cyclic, "max_nesting"), (deep, "max_nesting"), (doubling, "max_source_bytes")]:
        with pytest.raises(LimitError, match=limit):
            read(data, limits=Limits(max_source_bytes=10**6))


def test_data_reads_as_its_json_text():
    number, word = enum.IntEnum("Number", ["one"]).one, enum.Enum("Word", {"a": 'é"\n'}, type=str).a
    ordered = collections.OrderedDict(a=1, b=2)
    ordered.move_to_end("a")
    data = {"enum": (number, word, 10**30, -1e-7, True, None, [], {}, {3: 4, None: 0.5}, ordered)}
    assert str(Grammar.from_json_schema(data)) == str(Grammar.from_json_schema(json.dumps(data)))


@pytest.mark.parametrize("data", [{"const": {1}}, {"const": float("nan")}, {"const": "\ud800"}, {(): 1}, b"\xff"])
def test_other_data_is_refused(data):
    with pytest.raises(premask.GrammarError, match="not JSON"):
        Grammar.from_json_schema(data)


@pytest.fixture(scope="module")
def slow():
    """A grammar that takes seconds to precompute, and its vocabulary."""
    rules = "".join(f'r{index} ::= [^"]{{3,{index + 9}}} [a-z]{{2,30}} "\\"" r{index + 1}?\n' for index in range(3000))
    return Grammar.from_gbnf(rules + 'r3000 ::= ""', root="r0"), premask.Vocabulary.load()


def test_ctrl_c_stops_a_compile(slow, request):
    # A shell starts a background job with the signal ignored.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    lazy = premask.compile(*slow, precompute=False)
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        lazy.precompute()
    assert lazy.stats["entries"] < 3000


def test_another_thread_cancels_a_compile(slow):
    lazy = premask.compile(*slow, precompute=False)
    for work in [lazy.precompute, functools.partial(premask.compile, *slow)]:
        cancel = threading.Event()
        threading.Timer(0.05, cancel.set).start()
        with pytest.raises(premask.CancelledError):
            work(cancel=cancel)
    assert not lazy.stats["complete"] and lazy.matcher().accept_bytes(b"abc")
