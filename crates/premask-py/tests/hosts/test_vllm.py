import json
import subprocess
import sys

import pytest
from scenarios import *  # The tests that both servers share.
from scenarios import MODEL, SCHEMA, allowed, encode, finish
from vllm.entrypoints.serve.exception_handling.error_response import create_error_response
from vllm_server import Server


@pytest.fixture
def serve():
    return Server


def test_choices_and_any_object(model):
    with Server(model) as server:
        assert finish(server, server.submit("choice", ['a"\n', "a|b"]), max) in [("stop", 'a"\n'), ("stop", "a|b")]
        for text, ending in [('{"a": [1]}<|im_end|>', "stop"), ("[1]", "error")]:
            assert server.commit(server.submit("json_object", True), encode(server, text)) == ending


def test_a_bad_grammar_is_a_400_with_our_message(model):
    with Server(model) as server, pytest.raises(ValueError) as refusal:
        server.submit("grammar", "root ::= missing")
    response = create_error_response(refusal.value.__cause__).error
    assert response.code == 400 and "line 1, column 10" in response.message


def test_a_batch_large_enough_for_the_thread_pool(model):
    with Server(model) as server:
        requests = [server.submit("regex", str(number % 10)) for number in range(200)]
        rows = [allowed(row) for row in server.bitmask(requests)]
        assert rows == [encode(server, str(number % 10)) for number in range(200)]


def test_schema_files_that_the_command_line_compiled_cause_no_compile(tmp_path):
    def schema(number):
        own = {f"größe {number}": {"type": "integer", "maximum": number}}
        return SCHEMA | {"properties": SCHEMA["properties"] | own}

    (tmp_path / "schemas").mkdir()
    for number in range(200):
        text = json.dumps(schema(number), indent=4, ensure_ascii=False)
        (tmp_path / f"schemas/{number}.json").write_text(text + "\n", "utf-8")
    command = [sys.executable, "-m", "premask", "compile", "schemas", "-o", "blobs", "--tokenizer", MODEL]
    subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.DEVNULL)

    with Server(MODEL, folder=str(tmp_path / "blobs")) as server:
        for number in range(200):
            answer = encode(server, f'{{"name": "", "tags": [], "größe {number}": {number}}}<|im_end|>')
            assert finish(server, server.submit("json", schema(number)), min, script=answer)[0] == "stop"
        assert (server.cache.stats["loads"], server.cache.stats["compiles"]) == (200, 0)
