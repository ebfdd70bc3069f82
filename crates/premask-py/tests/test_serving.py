"""The serving cache from Python, and what holds without any host."""

import json
import logging
import os
import subprocess
import sys

import pytest

import premask
import premask.vllm
from premask._plugins import Settings
from premask.serving import Cache


def test_no_host_is_imported_without_opting_in():
    program = "import sys, premask, premask.vllm; premask.vllm.register(); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PREMASK_VLLM": ""}, text=True)
    assert not {"numpy", "torch", "transformers", "triton", "vllm", "sglang"} & set(printed.split())


def test_options_apply_and_a_miss_is_logged_once(vocab, caplog):
    cache = Cache(vocab, whitespace="compact", documents={"urn:list": {"type": "array"}})
    with caplog.at_level(logging.INFO, "premask"):
        for text in ['{"$ref": "urn:list"}', '{ "$ref":"urn:list" }']:
            matcher = cache.get("json", text).matcher()
            assert not matcher.accept_bytes(b"[ ]") and matcher.accept_bytes(b"[]")
    assert ["cache miss" in message for message in caplog.messages] == [True]
    assert (cache.stats["compiles"], cache.stats["hits"]) == (1, 1)


@pytest.mark.parametrize("flags", [[], ["--keyed"]])
def test_the_command_line_fills_a_folder(tmp_path, flags):
    schema = {"type": "array", "items": {"enum": ["é"]}}
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.json").write_text(json.dumps(schema, indent=2, ensure_ascii=False), "utf-8-sig", newline="\r\n")
    subprocess.run([sys.executable, "-m", "premask", "compile", "in", "-o", "out", *flags], cwd=tmp_path, check=True)
    assert (tmp_path / "out/a.pmask").exists() == (not flags)
    cache = Cache(premask.Vocabulary.load(), folder=tmp_path / "out")
    assert cache.get("json", json.dumps(schema)).stats["complete"]
    assert (cache.stats["loads"], cache.stats["compiles"]) == (1, 0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_both_processes_go_on_after_a_fork_in_mid_precompute():
    cache = Cache(premask.Vocabulary.load(), threads=2)
    grammars = [cache.get("regex", rf"([a-m]+ \w+){{{count}}}\.") for count in range(1, 9)]

    def finish():
        grammars.append(cache.get("json_object"))
        cache.wait()
        return all(compiled.stats["complete"] for compiled in grammars)

    if (child := os.fork()) == 0:
        try:
            os._exit(0 if finish() else 1)
        finally:
            os._exit(2)
    assert finish()
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    "options, word",
    [
        ("{", "property name"),
        ("[]", "object"),
        ('{"whitspace": "any"}', "whitspace"),
        ('{"token_budget": "no"}', "token_budget"),
        ('{"max_bytes": -1}', "max_bytes"),
        ('{"threads": "2"}', "threads"),
        ('{"limits": 5}', "limits"),
        ('{"limits": {"max_depth": 5}}', "max_depth"),
        (json.dumps({"folder": __file__}), "test_serving.py"),
    ],
)
def test_bad_settings_are_refused_at_once(monkeypatch, options, word):
    monkeypatch.setenv("PREMASK_OPTIONS", options)
    with pytest.raises(premask.Error, match=f"PREMASK_OPTIONS: .*{word}"):
        Settings.from_environment()


def test_settings_take_limits(monkeypatch):
    monkeypatch.setenv("PREMASK_OPTIONS", '{"limits": {"max_nesting": 2}}')
    reader = Settings.from_environment().reader()
    reader.check("regex", "(a)")
    with pytest.raises(premask.LimitError, match="max_nesting"):
        reader.check("regex", "(((a)))")
