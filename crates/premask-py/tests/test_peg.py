"""PEG parsers from Python. Their meaning is tested in Rust."""

import pickle

import pytest

import premask
from premask import Grammar


def matches(grammar, vocab, text):
    matcher = premask.compile(grammar, vocab, precompute=False).matcher()
    return matcher.accept_bytes(text.encode()) and matcher.is_accepting()


@pytest.fixture
def p():
    return premask.peg.Builder()


@pytest.fixture
def parser(p):
    arguments = p.tag("args", p.schema(p.json(), "args", {"type": "array", "maxItems": 2}))
    call = p.rule("call", p.literal("<call>") + arguments + "</call>", trigger=True)
    return p.build(p.tag("content", p.until("<call>")) + p.zero_or_more(call))


def test_a_parse_has_its_tree(parser):
    result = parser.parse("é<call>[1]</call><call>[2", partial=True)
    assert (result.status, result.end) == ("need_more", 26)
    assert [(node.text, node.start, node.is_partial) for node in result.find_all("args")] == [
        ("[1]", 8, False),
        ("[2", 24, True),
    ]
    content, call, _ = result.nodes
    assert (content.tag, content.rule, call.rule, call.children[0].tag) == ("content", "", "call", "args")
    assert call.find_by_rule("json-number") is None and call.find_by_rule("json-number", 5).bytes == b"1"
    seen = []
    call.visit(lambda node: seen.append(node.rule or node.tag))
    assert seen == ["call", "args", "json-value", "json-array", "json-value", "json-number"]
    assert parser.parse(b"a\xff").nodes[0].invalid_runs == [(1, 1)]
    assert "call <-" in str(parser) and "rule call: fail" in parser.trace("<call>x")


def test_a_stream_gives_events_and_then_the_result(parser):
    stream = parser.stream()
    assert [(event.kind, event.tag, event.text) for event in stream.feed("Hi<")] == [
        ("open", "content", ""),
        ("text", "content", "Hi"),
    ]
    closed = [event.text for event in stream.feed(b"call>[]</call>") if event.kind == "close" and event.tag]
    assert closed == ["Hi", "[]"] and stream.status == "need_more"
    assert str(stream.finish()) == str(parser.parse("Hi<call>[]</call>"))


def test_grammars_eager_lazy_and_saved(parser, vocab):
    for same in [parser, pickle.loads(pickle.dumps(parser)), parser.to_json()]:
        eager = pickle.loads(pickle.dumps(Grammar.from_peg(same)))
        assert matches(eager, vocab, "a<call>[1]</call><call>[]</call>")
        assert not matches(eager, vocab, "a<call>[1, 2, 3]</call>")
    lazy = Grammar.from_peg(parser, lazy=True, whitespace="compact").lazy(words=["<call>"])
    assert matches(lazy, vocab, "a<call>[1,2]</call>") and not matches(lazy, vocab, "a<call>[1, 2]</call>")


@pytest.mark.parametrize(
    "define, accepted, rejected",
    [
        (lambda p: "a" << ("b" | p.literal("c")) << "d", "a c\nd", "ad"),
        (lambda p: p.sequence("a", p.choice(["b", "c"]), p.choice("d", p.eps())), "ac", "a"),
        (lambda p: p.repeat("a", 2) + p.repeat("b", 1, -1) + p.repeat("c", 0, None), "aabbb", "aaab"),
        (lambda p: p.chars("[a-c]", 2, 3) + p.until_one_of(["x", "y"]), "abd", "ad"),
        (lambda p: p.rule("a", lambda: "(" + p.optional(p.ref("a")) + ")"), "(())", "(()"),
        (lambda p: p.through(p.tag("t", p.rest()), [("<a>", p.json_null()), "!"]), "x<a>null", "x<a>!"),
        (lambda p: "'" + p.string_content("'") + p.ac(p.until("!") + "!", "!"), r"'\'a'b!", "'a!"),
        (lambda p: p.json_member("k", p.gbnf(p.python_value(), '"None"')), '"k": None', '"k": 1'),
        (lambda p: p.token(["<a>", "<b>"]) + p.end(), "<b>", "<c>"),
    ],
)
def test_combinators(p, vocab, define, accepted, rejected):
    parser = p.build(define(p))
    grammar = Grammar.from_peg(parser)
    assert matches(grammar, vocab, accepted) and not matches(grammar, vocab, rejected)
    assert parser.parse(accepted).end == len(accepted)


def test_a_token_is_that_token_where_the_vocabulary_has_it(p, vocab):
    parser = p.build(p.token("yes") + p.tag("other", p.token([257], negate=True)))
    matcher = premask.compile(Grammar.from_peg(parser), vocab).matcher()
    assert (
        not matcher.allows(ord("y")) and matcher.validate_tokens([257, 257]) == 1 and matcher.accept_tokens([257, 258])
    )
    stream = parser.stream()
    stream.feed_token(257, "yes")
    stream.feed_token(258, "no")
    assert stream.finish().find_all("other")[0].text == "no"


@pytest.mark.parametrize(
    "call, error",
    [
        (lambda p: p.build(p.rule("a", p.ref("a") + "x")), premask.GrammarError),
        (lambda p: p.any() + premask.peg.Builder().any(), premask.GrammarError),
        (lambda p: p.repeat("a", 3, 2), premask.GrammarError),
        (lambda p: p.chars("[a]", -1), premask.Error),
        (lambda p: p.schema("a", "a", "{"), premask.GrammarError),
        (lambda p: p.token("<a>", negate=True), premask.GrammarError),
        (lambda p: p.any() + 1, TypeError),
        (lambda p: p.build("a").parse(1), TypeError),
        (lambda p: p.build("a").parse("a", start=2), premask.Error),
        (lambda p: Grammar.from_peg(p.any()), TypeError),
        (lambda p: Grammar.from_peg(p.build(p.optional(p.json()) + p.rest() + p.peek("a"))), premask.GrammarError),
        (lambda p: premask.peg.Parser.from_json({"parsers": 1}), premask.GrammarError),
    ],
)
def test_errors(p, call, error):
    with pytest.raises(error):
        call(p)
