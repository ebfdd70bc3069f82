"""Real generation through llama-cpp-python and through the C sampler. `.ci/llama-cpp` prepares and runs these."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import premask

if "PREMASK_LLAMA_FOLDER" not in os.environ:
    pytest.skip("run .ci/llama-cpp", allow_module_level=True)

import jsonschema
import llama_cpp
from llama_cpp.llama_speculative import LlamaPromptLookupDecoding

from premask.llama_cpp import LogitsProcessor, vocabulary

FOLDER = Path(os.environ["PREMASK_LLAMA_FOLDER"])
GGUF = str(FOLDER / "model.gguf")
SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "maxLength": 16},
        "age": {"type": "integer", "minimum": 18, "maximum": 99},
        "pets": {"type": "array", "items": {"enum": ["cat", "dog", "émeu"]}, "maxItems": 2},
    },
    "required": ["name", "age", "pets"],
}
QUESTION = {"role": "user", "content": "Invent a person and their pets."}


@pytest.fixture(scope="module")
def llm():
    return llama_cpp.Llama(GGUF, verbose=False, n_threads=1, n_threads_batch=1)


@pytest.fixture(scope="module")
def blob(tmp_path_factory):
    """It is compiled from the Hugging Face id, and knows nothing of the GGUF file."""
    path = tmp_path_factory.mktemp("blob") / "person.pmask"
    vocab = premask.Vocabulary.load("HuggingFaceTB/SmolLM2-135M-Instruct")
    premask.compile(premask.Grammar.from_json_schema(SCHEMA), vocab).save(path)
    return path


@pytest.fixture
def processor(llm, blob):
    return LogitsProcessor(premask.CompiledGrammar.load(blob, vocabulary(llm)), llm)


def chat(llm, processor, messages=(QUESTION,), **options):
    choice = llm.create_chat_completion(list(messages), logits_processor=processor, **options)["choices"][0]
    return choice["message"]["content"]


def assert_valid(text):
    jsonschema.validate(json.loads(text), SCHEMA)


def test_a_blob_from_the_hugging_face_id_serves_in_the_c_sampler(blob):
    prompt = f"<|im_start|>user\n{QUESTION['content']}<|im_end|>\n<|im_start|>assistant\n"
    assert_valid(subprocess.check_output([FOLDER / "llama_cpp_sampler", GGUF, blob, prompt], stderr=subprocess.DEVNULL))


@pytest.mark.parametrize("options", [{"temperature": 0}, {"temperature": 1.5, "seed": 1}, {"mirostat_mode": 2}])
def test_the_output_is_valid(llm, processor, options):
    with processor:
        assert_valid(chat(llm, processor, **options))


def test_one_processor_in_a_list_serves_a_second_turn(llm, processor):
    processors = llama_cpp.LogitsProcessorList([processor])
    first = chat(llm, processors, seed=1)
    second = chat(llm, processors, [QUESTION, {"role": "assistant", "content": first}, QUESTION], seed=2)
    assert_valid(first)
    assert_valid(second)
    assert processor.error is None


def test_a_stream_is_valid(llm, processor):
    with processor:
        chunks = llm.create_completion("A person: ", logits_processor=processor, max_tokens=None, stream=True)
        assert_valid("".join(chunk["choices"][0]["text"] for chunk in chunks))


def test_a_budget_completes_the_output(llm):
    compiled = premask.compile(premask.Grammar.from_json_schema(SCHEMA), vocabulary(llm))
    with LogitsProcessor(compiled, llm, max_tokens=compiled.min_tokens + 2) as processor:
        assert_valid(chat(llm, processor, max_tokens=compiled.min_tokens + 2, seed=1))
    assert processor.matcher.was_cut_short()


def test_a_logit_bias_does_not_lose_the_grammar(llm, processor):
    for processors in [processor, processor.extend([lambda _input_ids, scores: scores])]:
        with processor:
            assert_valid(chat(llm, processors, logit_bias={llm.tokenize(b"The")[0]: 50}, seed=1))


def test_a_processor_that_was_never_called_says_so(processor):
    with pytest.raises(premask.Error, match="never called"), processor:
        pass


def test_banning_every_allowed_token_ends_the_output(llm, processor):
    def ban_all(_input_ids, scores):
        return np.full_like(scores, -np.inf)

    with pytest.raises(premask.Error, match="banned every token"), processor:
        text = chat(llm, processor.extend([ban_all]))
    assert text == ""
    with processor:
        assert_valid(chat(llm, processor))


def test_a_token_that_is_forced_past_the_grammar_ends_the_output(llm, processor):
    tokens = llm.tokenize(b"The")

    def force_once(_input_ids, scores):
        return np.where(np.arange(len(scores)) == tokens.pop(), 0, -np.inf) if tokens else scores

    with pytest.raises(premask.Error, match="does not allow it"), processor:
        text = chat(llm, llama_cpp.LogitsProcessorList([processor, force_once]))
    assert text == "The"


def test_a_draft_model_is_refused(llm, processor, monkeypatch):
    monkeypatch.setattr(llm, "draft_model", LlamaPromptLookupDecoding())
    with pytest.raises(premask.Error, match="draft_model"):
        LogitsProcessor(premask.Grammar.builtin("json"), llm)
    with pytest.raises(premask.Error, match="draft_model"), processor:
        text = chat(llm, processor)
    assert text == ""


def test_another_vocabulary_is_refused(llm, compiled):
    with pytest.raises(premask.Error, match="another vocabulary"):
        LogitsProcessor(compiled, llm)
