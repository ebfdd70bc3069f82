"""What must hold in vLLM and in SGLang alike. Each one's test file imports these, and gives them its `serve`."""

import json
import random
import re
import shutil
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from huggingface_hub import snapshot_download

import premask

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
EOS = 2
SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string", "maxLength": 6}, "tags": {"items": {"enum": [1, "é"]}, "type": "array"}},
    "required": ["name", "tags"],
}
ENDLESS = {"type": "array", "items": {"type": "string"}, "minItems": 2}
TAG = {
    "type": "tag",
    "begin": "<f>",
    "content": {"type": "json_schema", "json_schema": {"enum": [1, 2]}},
    "end": "</f>",
}
LEGACY_TAG = {"structures": [{"begin": "<f>", "schema": {"enum": [1, 2]}, "end": "</f>"}], "triggers": ["<f"]}


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """SmolLM2 without its weights, and with two of its special tokens renamed for reasoning."""
    folder = tmp_path_factory.mktemp("model")
    source = Path(snapshot_download(MODEL, allow_patterns=["*config.json", "tokenizer.json"]))
    for name in ["config.json", "generation_config.json", "tokenizer_config.json", "tokenizer.json"]:
        text = Path(shutil.copy(source / name, folder)).read_text("utf-8")
        text = text.replace("<jupyter_start>", "<think>").replace("<jupyter_text>", "</think>")
        (folder / name).write_text(text, "utf-8")
    return str(folder)


def allowed(row):
    return np.flatnonzero(np.unpackbits(row.view(np.uint8), bitorder="little")).tolist()


def encode(server, text):
    return server.tokenizer.encode(text, add_special_tokens=False)


def finish(server, request, choose, *, drafts=0, script=()):
    """Runs a request to its end, and returns why it ended and the text after the script.

    The model follows `script`, and after it `choose`. Drafts follow the script too, and then are guesses.
    """
    guesses, ending = encode(server, '["a"," b"]') + [EOS], None
    while not ending:
        ahead = list(script[len(server.output(request)) :])
        draft = (ahead + random.Random(len(server.output(request))).choices(guesses, k=drafts))[:drafts]
        taken = []
        for position, row in enumerate(server.bitmask([request], [draft] if drafts else None)):
            options = allowed(row)
            if position < len(ahead) or position < drafts and draft[position] in options:
                taken.append(ahead[position] if position < len(ahead) else draft[position])
                assert taken[-1] in options
            else:
                taken.append(choose(options))
            if taken[-1:] != draft[position : position + 1] or taken[-1] == EOS:
                break
        ending = server.commit(request, taken)
    return ending, server.tokenizer.decode(server.output(request)[len(script) : -1])


def test_each_kind_of_request(serve, model):
    with serve(model) as server:
        for kind, constraint, pattern in [
            ("regex", r"\d{3}-[a-c]{2}", r"\d{3}-[a-c]{2}"),
            ("grammar", 'root ::= ("ab" | "c"){2} "."', r"(ab|c){2}\."),
            ("grammar", 'start: WORD "::=" WORD\nWORD: /[a-z]{2}/', r"[a-z]{2}::=[a-z]{2}"),
            ("structural_tag", json.dumps({"type": "structural_tag", "format": TAG}), "<f>[12]</f>"),
        ]:
            ending, text = finish(server, server.submit(kind, constraint), random.Random(1).choice)
            assert ending == "stop" and re.fullmatch(pattern, text), text
        request = server.submit("structural_tag", json.dumps(LEGACY_TAG))
        assert server.commit(request, encode(server, "Free text <f>")) is None
        assert set(server.tokenizer.batch_decode([[id] for id in allowed(server.bitmask([request])[0])])) == {"1", "2"}


@pytest.mark.parametrize("drafts", [0, 3])
def test_random_choices_give_valid_json(serve, model, drafts):
    with serve(model, drafts=drafts) as server:
        for seed in range(8):
            ending, text = finish(server, server.submit("json", SCHEMA), random.Random(seed).choice, drafts=drafts)
            assert ending == "stop"
            jsonschema.validate(json.loads(text), SCHEMA)
        assert server.cache.stats["compiles"] == 1


def test_masks_along_drafts_and_across_the_end_of_reasoning_are_the_reference_machines(serve, model):
    vocab = premask.Vocabulary.load(model)
    reference, row = premask.ReferenceMatcher(premask.Grammar.from_json_schema(SCHEMA), vocab), np.zeros(1536, "i")
    with serve(model, drafts=3, reasoning=True) as server:
        thought, answer = encode(server, "Let me see.</think>"), [*encode(server, '{"name": "Al", "tags": []}'), EOS]
        expected = [list(range(vocab.size))] * len(thought)
        for token in answer:
            reference.fill_bitmask(row)
            expected.append(allowed(row))
            assert reference.accept_token(token)
        tokens, request = thought + answer, server.submit("json", SCHEMA)
        for start, token in enumerate(tokens):
            draft, wanted = (tokens[start:] + [EOS] * 3)[:3], expected[start : start + 4]
            assert [allowed(row) for row in server.bitmask([request], [draft])[: len(wanted)]] == wanted
            assert server.commit(request, [token]) == ("stop" if token == EOS else None)


def test_a_stop_token_is_masked_until_the_output_may_end(serve, model):
    with serve(model) as server:
        [comma] = encode(server, ",")
        plain, stopping = (server.submit("regex", "[a,]{2}", stop_token_ids=ids) for ids in [[], [comma]])
        assert [comma in allowed(row) for row in server.bitmask([plain, stopping])] == [True, False]
        assert server.commit(stopping, encode(server, "aa")) is None
        assert allowed(server.bitmask([stopping])[0]) == [EOS, comma]
        assert server.commit(stopping, [comma]) == "stop"


@pytest.mark.parametrize("settings", [{"compact": True}, {"whitespace": "compact"}])
def test_whitespace_can_be_turned_off(serve, model, settings):
    with serve(model, **settings) as server:
        assert server.commit(server.submit("json", ENDLESS), encode(server, '["a","b"')) is None
        assert server.commit(server.submit("json", ENDLESS), encode(server, '["a", "b"')) == "error"


def test_a_bad_grammar_fails_only_its_request(serve, model):
    with serve(model) as server:
        for kind, constraint, message in [
            ("json", {"$ref": "https://example.com/a"}, r"#/\$ref"),
            ("json", "{", "line 1"),
            ("regex", r"(a)\1", "column"),
            ("grammar", "root ::= missing", "missing"),
            ("grammar", 'root ::= "a" root', "root"),
            ("grammar", "root ::= <no_such_token>", "has no token"),
        ] * 2:
            with pytest.raises(ValueError, match=message):
                server.submit(kind, constraint)
        assert finish(server, server.submit("regex", "ok"), min) == ("stop", "ok")


def test_a_dead_end_fails_only_its_request(serve, model):
    with serve(model) as server:
        [a], [seven] = encode(server, "a"), encode(server, "7")
        stuck, other = (server.submit("regex", "a7a", stop_token_ids=ids) for ids in [[seven], []])
        assert [server.commit(request, [a]) for request in [stuck, other]] == [None, None]
        assert [allowed(row) for row in server.bitmask([stuck, other])] == [[EOS, seven], [seven]]
        assert [server.commit(request, [seven]) for request in [stuck, other]] == ["error", None]


@pytest.mark.parametrize("drafts", [0, 3])
@pytest.mark.parametrize("reasoning", [False, True])
def test_the_budget_ends_every_output_in_time(serve, model, drafts, reasoning):
    with serve(model, drafts=drafts, reasoning=reasoning, token_budget=True) as server:
        for seed in range(8):
            script = encode(server, " hm" * seed + "</think>") if reasoning else []
            request = server.submit("json", ENDLESS, max_tokens=len(script) + 9 + seed)
            ending, text = finish(server, request, random.Random(seed).choice, drafts=drafts, script=script)
            assert ending == "stop"
            jsonschema.validate(json.loads(text), ENDLESS)


def test_the_budget_counts_reasoning_exactly(serve, model):
    with serve(model, reasoning=True, token_budget=True) as server:
        script = encode(server, "Let me see.</think>")
        for room, expected in [(5, ("stop", "7777")), (2, ("stop", "7")), (1, ("error", ""))]:
            request = server.submit("regex", "7+", max_tokens=len(script) + room)
            assert finish(server, request, max, script=script) == expected
        with pytest.raises(ValueError, match="at least"):
            server.submit("regex", "7{9}", max_tokens=5)


def test_the_budget_is_off_unless_asked_for(serve, model):
    with serve(model) as server:
        assert finish(server, server.submit("regex", "7+", max_tokens=5), max)[0] == "length"
