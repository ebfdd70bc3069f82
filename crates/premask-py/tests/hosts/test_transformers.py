"""Real generation with SmolLM2, in each of `generate`'s modes."""

import copy
import json

import jsonschema
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import premask
from premask.transformers import LogitsProcessor

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string", "maxLength": 8}, "big": {"type": "boolean"}},
    "required": ["city", "big"],
}
QUESTION = 'Name a city, like {"city":"Rome","big":true}.'


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(MODEL, padding_side="left")


@pytest.fixture(scope="module")
def model():
    return AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)


@pytest.fixture
def processor(tokenizer):
    return LogitsProcessor(SCHEMA, tokenizer, whitespace="compact")


@pytest.fixture
def generate(model, tokenizer):
    def run(processor, *prompts, **settings):
        """The texts, each of which must have stopped."""
        torch.manual_seed(0)
        prompts = [f"<|im_start|>user\n{prompt}<|im_end|>\n<|im_start|>assistant\n" for prompt in prompts]
        inputs = tokenizer(prompts, return_tensors="pt", padding=True)
        outputs = model.generate(**inputs, logits_processor=[processor], **{"max_new_tokens": 40} | settings)
        outputs = outputs[:, inputs.input_ids.shape[1] :]
        assert (outputs == tokenizer.eos_token_id).any(dim=1).all()
        return tokenizer.batch_decode(outputs, skip_special_tokens=True)

    return run


def assert_valid(texts, count=1, schema=SCHEMA):
    assert len(texts) == count
    for text in texts:
        jsonschema.validate(json.loads(text), schema)


def test_assisted_decoding_and_prompt_lookup_give_what_greedy_search_does(generate, processor, model):
    assert_valid(greedy := generate(processor, QUESTION))
    # Its first layers alone draft badly, so many drafts are dropped.
    config = copy.deepcopy(model.config)
    config.num_hidden_layers = 2
    assistant = AutoModelForCausalLM.from_pretrained(MODEL, config=config, dtype=torch.float32)
    assistant.generation_config.update(num_assistant_tokens=4, assistant_confidence_threshold=0)
    for settings in [{"assistant_model": assistant}, {"prompt_lookup_num_tokens": 4}]:
        processor.reset()
        assert generate(processor, QUESTION, **settings) == greedy


def test_sampling_in_a_padded_batch(generate, processor):
    assert_valid(generate(processor, "Hi", QUESTION, do_sample=True, temperature=1.5, num_return_sequences=2), 4)


@pytest.mark.parametrize("do_sample", [False, True])
def test_beams(generate, processor, do_sample):
    assert_valid(generate(processor, "Hi", "A city?", num_beams=3, num_return_sequences=2, do_sample=do_sample), 4)


def test_a_second_turn_needs_a_reset(generate, processor):
    [answer] = generate(processor, "Hi")
    chat = f"Hi<|im_end|>\n<|im_start|>assistant\n{answer}<|im_end|>\n<|im_start|>user\nAnother."
    with pytest.raises(premask.Error, match="reset"):
        generate(processor, chat)
    processor.reset()
    assert_valid([answer, *generate(processor, chat)], 2)


def test_each_prompt_has_its_grammar_and_bans_cannot_break_it(generate, tokenizer):
    compiled = premask.compile(premask.Grammar.from_regex("777"), premask.Vocabulary.load(MODEL))
    processor = LogitsProcessor([compiled, premask.Grammar.from_choices(["no"])], tokenizer)
    assert generate(processor, "Hi", "Hi", min_new_tokens=9, no_repeat_ngram_size=1) == ["777", "no"]


@pytest.mark.parametrize("settings", [{"do_sample": True}, {"num_beams": 2}, {"prompt_lookup_num_tokens": 3}])
def test_the_budget(generate, tokenizer, settings):
    schema = {"type": "object", "properties": {"story": {"type": "string"}}, "required": ["story"]}
    processor = LogitsProcessor(schema, tokenizer, max_tokens=12)
    assert_valid(generate(processor, "Tell a long story.", max_new_tokens=12, **settings), schema=schema)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_scores_are_not_changed_in_place(tokenizer, dtype):
    [seven], scores = tokenizer.encode("7"), torch.ones(2, len(tokenizer) + 64, dtype=dtype)
    scores[1, seven] = -torch.inf
    masked = LogitsProcessor(premask.Grammar.from_regex("7"), tokenizer)(torch.ones(2, 3, dtype=torch.long), scores)
    assert masked.isfinite().nonzero().tolist() == [[0, seven], [1, seven]]
    assert masked[:, seven].tolist() == [1, 0] and scores.isinf().sum() == 1


def test_bad_arguments(tokenizer, compiled):
    for source, options, message in [
        (compiled, {}, "another vocabulary"),
        (premask.Grammar.builtin("json"), {"whitespace": "any"}, "whitespace"),
        ([], {}, "empty"),
        (SCHEMA, {"max_tokens": 2}, "at least"),
        (SCHEMA, {"stop_token_ids": [10**6]}, "not in the vocabulary"),
    ]:
        with pytest.raises(premask.Error, match=message):
            LogitsProcessor(source, tokenizer, **options)
