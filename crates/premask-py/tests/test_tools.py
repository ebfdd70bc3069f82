"""Tool calls in each format: turns as the family's chat template prints them, and random walks through the masks."""

import json
import pickle
import random
import re
import subprocess
import sys

import jsonschema
import numpy as np
import pytest

import premask
from premask import Tools


def tool(name, properties=None, required=(), **keywords):
    parameters = {"type": "object", "properties": properties, "required": list(required), **keywords}
    return {"type": "function", "function": {"name": name, **({"parameters": parameters} if properties else {})}}


WEATHER = {"city": {"type": "string"}, "days": {"type": "integer", "minimum": 1}, "metric": {"type": "boolean"}}
UNCLEAR = {
    "id": {"anyOf": [{"type": "integer", "minimum": 10}, {"type": "string", "pattern": "^[0-9]{1,2}$"}]},
    "note": {"type": ["string", "null"], "maxLength": 6},
    "tags": {"type": "array", "items": {"enum": ["a", "</b>", 1]}, "maxItems": 2},
    "code": {"type": "string", "minLength": 2, "maxLength": 3},
}
TOOLS = [
    tool("weather", WEATHER, ["city"]),
    tool("weather_log", UNCLEAR, ["id"]),
    tool("now"),
    tool("function", {"any": {}}),
]
SCHEMAS = {it["function"]["name"]: it["function"].get("parameters", {"const": {}}) for it in TOOLS}
CALLS = [("weather", {"city": 'Zürich "1"\n</x>', "days": 2, "metric": True}), ("now", {})]


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


def hermes(content, calls):
    blocks = [f"<tool_call>\n{dumps({'name': name, 'arguments': values})}\n</tool_call>" for name, values in calls]
    return "\n".join(filter(None, [content, *blocks]))


def qwen_xml(content, calls):
    def parameter(key, value):
        return f"<parameter={key}>\n{dumps(value) if isinstance(value, dict | list) else value}\n</parameter>\n"

    bodies = [(name, "".join(parameter(*item) for item in values.items())) for name, values in calls]
    blocks = "\n".join(f"<tool_call>\n<function={name}>\n{body}</function>\n</tool_call>" for name, body in bodies)
    return "\n\n".join(filter(None, [content, blocks]))


def llama3(content, calls):
    return content + "; ".join(dumps({"name": name, "parameters": values}) for name, values in calls)


def llama3_ipython(content, calls):
    return content + ("<|python_tag|>" + llama3("", calls) if calls else "")


def mistral_nemo(content, calls):
    listed = [{"name": name, "arguments": values, "id": "a1B2c3D4e"} for name, values in calls]
    return content + ("[TOOL_CALLS]" + dumps(listed) if calls else "")


def mistral_small(content, calls):
    return content + "".join(f"[TOOL_CALLS]{name}[CALL_ID]a1B2c3D4e[ARGS]{dumps(values)}" for name, values in calls)


def ministral(content, calls):
    return content + "".join(f"[TOOL_CALLS]{name}[ARGS]{dumps(values)}" for name, values in calls)


def deepseek(content, bodies, separator):
    blocks = separator.join(f"<｜tool▁call▁begin｜>{body}<｜tool▁call▁end｜>" for body in bodies)
    return content + (f"<｜tool▁calls▁begin｜>{blocks}<｜tool▁calls▁end｜>" if bodies else "")


def deepseek_v3_1(content, calls):
    return deepseek(content, [f"{name}<｜tool▁sep｜>{dumps(values)}" for name, values in calls], "")


def deepseek_r1(content, calls):
    bodies = [f"function<｜tool▁sep｜>{name}\n```json\n{dumps(values)}\n```" for name, values in calls]
    return deepseek(content, bodies, "\n")


def harmony(content, calls, header=" to=functions.{}<|channel|>commentary json"):
    if not calls:
        return f"<|channel|>final<|message|>{content}"
    preamble = f"<|channel|>commentary<|message|>{content}<|end|><|start|>assistant" if content else ""
    messages = [f"{header.format(name)}<|message|>{dumps(values)}" for name, values in calls]
    return preamble + "<|call|><|start|>assistant".join(messages)


def harmony_generated(content, calls):
    return harmony(content, calls, "<|channel|>commentary to=functions.{} <|constrain|>json")


THINK = "<think>\n{}\n</think>\n\n"
QWEN_TOKENS = "<|im_end|> <|endoftext|>", "<|im_start|> <think> </think> <tool_call> </tool_call>"
DEEPSEEK_MARKERS = " ".join(
    f"<｜tool▁{name}｜>" for name in ["calls▁begin", "call▁begin", "sep", "call▁end", "calls▁end"]
)
# Each family's stop tokens, other special tokens, reasoning block, and ways to write a turn.
FAMILIES = {
    "hermes": (*QWEN_TOKENS, THINK, [hermes]),
    "qwen_xml": (*QWEN_TOKENS, THINK, [qwen_xml]),
    "llama3": ("<|eot_id|> <|eom_id|>", "<|python_tag|> <|start_header_id|>", THINK, [llama3, llama3_ipython]),
    "mistral": (
        "</s>",
        "[INST] [TOOL_CALLS] [CALL_ID] [ARGS] [THINK] [/THINK]",
        "[THINK]{}[/THINK]",
        [mistral_nemo, mistral_small, ministral],
    ),
    "deepseek": (
        "<｜end▁of▁sentence｜>",
        f"<｜User｜> <think> </think> {DEEPSEEK_MARKERS}",
        "<think>{}</think>",
        [deepseek_v3_1, deepseek_r1],
    ),
    "harmony": (
        "<|call|> <|return|>",
        "<|start|> <|end|> <|channel|> <|message|> <|constrain|>",
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant",
        [harmony, harmony_generated],
    ),
}
WRITERS = [pytest.param(name, write, id=write.__name__) for name, row in FAMILIES.items() for write in row[3]]
# Tokens that cross markers, and that end things, so that a random walk gets somewhere.
PIECES = ['"}', '", "', '{"name": "', "\n</parameter>\n", "</function>", "><", "</think>", "null", "None", "é", "5\n"]


class Model:
    """A vocabulary with one family's special tokens."""

    def __init__(self, format):
        self.stops, specials = (names.split() for names in FAMILIES[format][:2])
        self.specials = self.stops + specials
        self.tokens = [bytes([byte]) for byte in range(256)] + [text.encode() for text in self.specials + PIECES]
        ids = range(256, 256 + len(self.specials))
        self.vocab = premask.Vocabulary(self.tokens, eos_token_ids=ids[: len(self.stops)], special_token_ids=ids)

    def encode(self, text):
        parts = re.split(f"({'|'.join(map(re.escape, self.specials))})", text)
        ids = [[256 + self.specials.index(part)] if part in self.specials else part.encode() for part in parts]
        return [token for part in ids for token in part]

    def allowed(self, matcher):
        bitmask = premask.allocate_bitmask(1, self.vocab.size)
        matcher.fill_bitmask(bitmask)
        return np.flatnonzero(np.unpackbits(bitmask.view(np.uint8), bitorder="little")).tolist()

    def writes(self, tools, text):
        """Whether the masks let the model write `text` and stop."""
        matcher = premask.compile(tools.grammar, self.vocab, precompute=False).matcher()
        steps = self.encode(text + self.stops[0])
        return all(token in self.allowed(matcher) and matcher.accept_token(token) for token in steps)


def fields(message):
    return message.reasoning, message.content, [(call.name, call.arguments) for call in message.calls]


def streamed(tools, data, size):
    """The fields of the message that a client puts together from the deltas."""
    stream, texts, calls = tools.stream(), {"reasoning_content": "", "content": ""}, []
    deltas = [delta for start in range(0, len(data), size) for delta in stream.feed(data[start : start + size])]
    for delta in deltas + stream.finish():
        texts = {key: text + delta.get(key, "") for key, text in texts.items()}
        for part in delta.get("tool_calls", []):
            if "id" in part:
                calls.append([part["function"]["name"], ""])
            calls[part["index"]][1] += part["function"]["arguments"]
    return *texts.values(), [(name, json.loads(text)) for name, text in calls]


@pytest.mark.parametrize("format, write", WRITERS)
@pytest.mark.parametrize("content, calls", [("", CALLS[:1]), ("Let me\n\nsee <b>.", CALLS[1:]), ("No.\n", [])])
def test_a_turn_replays_and_parses(format, write, content, calls):
    model, tools = Model(format), Tools(TOOLS, format=format, reasoning=True)
    for thought in [None, "I could write " + ("a call" if format == "harmony" else write("", CALLS[1:]))]:
        text = (FAMILIES[format][2].format(thought) if thought else "") + write(content, calls)
        assert model.writes(tools, text)
        for output in [text, text + model.stops[0]]:
            message = tools.parse(output)
            assert fields(message) == (thought or "", content, calls) and not message.is_partial
            assert streamed(tools, output.encode(), 1) == fields(message)


@pytest.mark.parametrize("format, write", WRITERS)
def test_the_options_decide_what_may_be_written(format, write):
    model = Model(format)
    turns = {"text": write("Hi", []), "both": write("Hi", CALLS[:1]), "first": write("", CALLS[:1])}
    turns |= {"second": write("", CALLS[1:]), "unknown": write("", [("nope", {})])}
    turns |= {"invalid": write("", [("weather", {"days": 1})]), "extra": write("", [("now", {"a": 1})])}
    for options, expected in [
        ({}, "text both first second"),
        ({"choice": "required"}, "first second"),
        ({"choice": "none"}, "text"),
        ({"choice": "now"}, "second"),
        ({"choice": {"type": "function", "function": {"name": "weather"}}}, "first"),
    ]:
        tools = Tools(TOOLS, format=format, **options)
        assert [name for name, text in turns.items() if model.writes(tools, text)] == expected.split()
    for parallel in [True, False]:
        tools = Tools(TOOLS, format=format, parallel=parallel)
        matcher = premask.compile(tools.grammar, model.vocab, precompute=False).matcher()
        assert matcher.accept_bytes(write("", CALLS).encode()) == parallel
    assert fields(Tools(TOOLS, format=format).parse(write("", CALLS))) == ("", "", CALLS)


@pytest.mark.parametrize("format, write", WRITERS)
def test_reasoning_that_the_prompt_opened_must_be_closed(format, write):
    model, tools = Model(format), Tools(TOOLS, format=format, choice="required", reasoning="open")
    text = "Hm." + FAMILIES[format][2].split("{}")[1] + write("", CALLS[:1])
    assert model.writes(tools, text) and fields(tools.parse(text)) == ("Hm.", "", CALLS[:1])
    assert not model.writes(tools, "Hm.") and not model.writes(tools, write("", CALLS[:1]))
    assert tools.parse("Hm.").is_partial and tools.parse("Hm.").reasoning == "Hm."


@pytest.mark.parametrize("format, write", WRITERS)
def test_an_output_that_is_cut_off_parses_as_far_as_it_goes(format, write):
    tools, text = Tools(TOOLS, format=format), write("", CALLS).encode()
    for length in range(len(text)):
        message = tools.parse(text[:length])
        for call, (name, values) in zip(message.calls, CALLS, strict=False):
            assert call.name == name and (call.arguments == values or call.is_partial and message.is_partial)
            assert all(str(values[key]).startswith(str(value)) for key, value in call.arguments.items())
    cut = tools.parse(text[: text.index(b"rich")])
    assert cut.is_partial and cut.calls[0].arguments == {"city": "Zü"}


@pytest.mark.parametrize("format", FAMILIES)
@pytest.mark.parametrize("choice, reasoning", [("auto", True), ("required", False), ("weather_log", "open")])
def test_random_walks_parse_with_valid_arguments(format, choice, reasoning):
    model, rng = Model(format), random.Random(7)
    tools = Tools(TOOLS, format=format, choice=choice, reasoning=reasoning)
    compiled, call_count = premask.compile(tools.grammar, model.vocab), 0
    for _ in range(60):
        matcher, text = compiled.matcher(), b""
        while not matcher.is_terminated():
            allowed = model.allowed(matcher)
            favoured = [token for token in allowed if token >= 256 or token in b'"]}\n15']
            token = rng.choice(favoured if favoured and rng.random() < 0.7 else allowed)
            assert matcher.accept_token(token)
            text += model.tokens[token]
        message = tools.parse(text)
        assert not message.is_partial and (message.calls or choice == "auto"), text
        assert streamed(tools, text, rng.randint(1, 9)) == fields(message), text
        for call in message.calls:
            jsonschema.validate(call.arguments, SCHEMAS[call.name])
        call_count += len(message.calls)
    assert call_count > 5


def test_untyped_values_are_read_as_the_schema_allows():
    either = [{"properties": {"a": {"type": kind}, "b": {"const": kind}}} for kind in ["integer", "string"]]
    tools = Tools([*TOOLS, {"name": "either", "parameters": {"oneOf": either}}], format="qwen_xml")
    for call in [
        ("weather", {"city": "5", "metric": False}),
        ("weather", {"city": "\nnull\n"}),
        ("weather_log", {"id": "5", "note": None, "tags": ["</b>", 1], "code": "12"}),
        ("weather_log", {"id": 12, "note": "Nonet"}),
        ("either", {"a": "1", "b": "string"}),
        ("either", {"a": 1, "b": "integer"}),
    ]:
        assert fields(tools.parse(qwen_xml("", [call])))[2] == [call]


@pytest.mark.parametrize("format, write", WRITERS)
def test_keys_in_any_order(format, write):
    tools, calls = Tools(TOOLS, format=format, key_order="any"), [("weather_log", {"note": None, "id": "5"})]
    assert Model(format).writes(tools, write("", calls)) and fields(tools.parse(write("", calls)))[2] == calls
    assert not Model(format).writes(Tools(TOOLS, format=format), write("", calls))


def test_deltas_are_openai_style_and_come_at_once():
    stream = Tools(TOOLS).stream(id_prefix="turn7-")
    assert stream.feed("Sure.\n<tool") == [{"content": "Sure."}]
    opening = {"index": 0, "id": "turn7-00000", "type": "function", "function": {"name": "weather", "arguments": ""}}
    assert stream.feed('_call>\n{"name": "weather", "arguments": {"city": "Os') == [
        {"tool_calls": [opening]},
        {"tool_calls": [{"index": 0, "function": {"arguments": '{"city": "Os'}}]},
    ]
    assert stream.message().calls[0].arguments == {"city": "Os"}


def test_output_that_no_mask_held():
    tools = Tools(TOOLS, parallel=False)
    loose = hermes("A", [("weather", {"days": 0})]) + "\nB" + hermes("", CALLS[1:])
    assert fields(tools.parse(loose)) == ("", "AB", [("weather", {"days": 0}), ("now", {})])
    for broken in [hermes("", [("nope", {})]), hermes("", CALLS).replace("2,", "2,,")]:
        with pytest.raises(premask.Error, match="breaks the tool format at byte"):
            tools.parse(broken)


@pytest.mark.parametrize("format, write", WRITERS)
def test_names_stay_text(format, write):
    names = ['say "hi"\\', "a.b/ü", "a", "a json", "a>"]
    tools = Tools([{"name": name, "input_schema": {}} for name in names], format=format)
    for name in names:
        text = write("", [(name, {})])
        assert Model(format).writes(tools, text) and tools.parse(text).calls[0].name == name


@pytest.mark.parametrize(
    "bad, message",
    [
        (tool("bad", {"a": {"type": "text"}}), "#/100/function/parameters/properties/a/type: tool `bad`"),
        ({"name": "bad", "parameters": {"type": "string"}}, "#/100/parameters: tool `bad`"),
        (tool("t7"), "#/100/function: tool `t7`: an earlier tool has the same name"),
        ({"type": "web_search"}, '#/100/type: must be the type "function"'),
        ({"function": {}}, "#/100/function: the field `name` is missing"),
        (tool("a\nb"), "#/100/function/name: must be a name"),
        (3, "#/100: must be an object"),
    ],
)
def test_one_bad_tool_among_a_hundred_is_named(bad, message):
    with pytest.raises(premask.GrammarError, match=re.escape(message)):
        Tools([tool(f"t{number}", WEATHER) for number in range(100)] + [bad])


def test_bad_options():
    for options, message in [
        ({"format": "chatml"}, "there are hermes, llama3"),
        ({"choice": "wether"}, "did you mean `weather`"),
        ({"choice": 3}, "choice must be"),
        ({"reasoning": "yes"}, "reasoning must be"),
    ]:
        with pytest.raises(premask.Error, match=message):
            Tools(TOOLS, **options)
    with pytest.raises(premask.GrammarError, match="no tools"):
        Tools([], choice="required")


def test_tools_pickle_and_their_grammars_save_and_print():
    model, text = Model("mistral"), ministral("", CALLS[1:])
    tools = pickle.loads(pickle.dumps(Tools(TOOLS, format="mistral", choice="required", whitespace="compact")))
    blob = premask.compile(pickle.loads(pickle.dumps(tools.grammar)), model.vocab).to_bytes()
    printed = premask.compile(premask.Grammar.from_gbnf(str(tools.grammar)), model.vocab)
    for compiled in [premask.CompiledGrammar.from_bytes(blob, model.vocab), printed]:
        assert compiled.matcher().accept_tokens(model.encode(text + "</s>"))
        assert not compiled.matcher().accept_bytes(b"[TOOL_CALLS]now[ARGS]{ ")
    assert tools.parse(text).calls[0].id == "call00000"


def test_the_command_line_takes_the_options(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps({"tools": TOOLS}))
    command = [sys.executable, "-m", "premask", "check", tmp_path / "tools.json", "--kind", "tools"]
    command += ["--tool-format", "mistral", "--reasoning", "open", "--text", "Hm.[/THINK]" + ministral("", CALLS)]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0
    assert subprocess.run([*command, "--no-parallel"], capture_output=True, check=False).returncode == 1
