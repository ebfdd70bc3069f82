"""Runs the examples in the README and the manual. `c_api.rs` runs the one in C."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import premask

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(*languages):
    pattern = re.compile(rf"^```(?:{'|'.join(languages)})\n(.*?)^```$", re.MULTILINE | re.DOTALL)
    found = [(page.name, block) for page in PAGES for block in pattern.findall(page.read_text("utf-8"))]
    assert found
    return [pytest.param(block, id=name) for name, block in found]


def run(arguments, folder):
    return subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code, tmp_path):
    if "HuggingFaceTB/" in code:
        pytest.importorskip("transformers")
    if "model.gguf" in code:
        folder = os.environ.get("PREMASK_LLAMA_FOLDER") or pytest.skip("`.ci/llama-cpp` runs this")
        (tmp_path / "model.gguf").symlink_to(Path(folder) / "model.gguf")
    done = run(["-c", code], tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("text", blocks("gbnf"))
def test_grammars_are_read_without_warnings(text):
    assert premask.Grammar.from_gbnf(text).warnings == []


def commands(script):
    """The arguments of each call of premask that needs no tokenizer from outside."""
    found = re.findall(r"^(?:premask|cargo run --release --) (.*)", script, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in found if "--tokenizer" not in line]


@pytest.mark.parametrize("script", [block for block in blocks("sh") if commands(*block.values)])
def test_commands_succeed(script, tmp_path):
    (tmp_path / "grammars").symlink_to(ROOT / "grammars")
    for arguments in commands(script):
        done = run(["-m", "premask", *arguments], tmp_path)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("session", blocks("console"))
def test_commands_print_what_is_shown(session, tmp_path):
    command, shown = session.removeprefix("$ ").split("\n", 1)
    done = run(["-m", *shlex.split(command)], tmp_path)
    assert done.stdout + done.stderr == shown


@pytest.mark.parametrize("page", [*PAGES, ROOT / "ARCHITECTURE.md", ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
