"""Vocabularies against the tokenizer libraries themselves, on the samples in the mistral-common package."""

import json
import shutil
from importlib.resources import files

import pytest

import premask
from premask import Vocabulary

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SENTENCEPIECE_FILES = [
    "tokenizer.model.v1",
    "mistral_instruct_tokenizer_240323.model.v3",
    "mistral_instruct_tokenizer_241114.model.v7",
]
TEKKEN_FILES = ["tekken_240718.json", "tekken_240911.json"]


def sample(name):
    return str(files(pytest.importorskip("mistral_common")) / "data" / name)


def contents(vocab):
    return [vocab.token_bytes(id) for id in range(vocab.size)], vocab.special_token_ids, vocab.eos_token_ids


@pytest.fixture(scope="module")
def transformers():
    return pytest.importorskip("transformers")


@pytest.mark.parametrize("name", SENTENCEPIECE_FILES)
def test_sentencepiece_ids_decode_as_in_sentencepiece(name):
    model = pytest.importorskip("sentencepiece").SentencePieceProcessor(model_file=sample(name))
    tokens, special_ids, eos_ids = expected = contents(Vocabulary.load(sample(name)))
    assert (len(tokens), eos_ids) == (model.vocab_size(), [model.eos_id()])
    assert special_ids == [id for id in range(len(tokens)) if model.is_control(id) or model.is_unknown(id)]
    for id, token in enumerate(tokens):
        if model.is_byte(id):
            assert model.piece_to_id(f"<0x{token.hex().upper()}>") == id
        elif model.is_control(id) or model.is_unknown(id):
            assert token.decode() == model.id_to_piece(id)
        else:
            # After another piece, a leading space is kept.
            assert "a" + token.decode() == model.decode([model.piece_to_id("a"), id])
    assert contents(Vocabulary.from_huggingface(model)) == expected


@pytest.mark.parametrize("name", TEKKEN_FILES)
def test_tekken_ids_decode_as_in_mistral_common(name):
    model = pytest.importorskip("mistral_common.tokens.tokenizers.tekken").Tekkenizer.from_file(sample(name))
    special_ids = sorted(model.special_ids)
    tokens = [model.id_to_byte_piece(id) or model.id_to_piece(id).encode() for id in range(model.n_words)]
    expected = (tokens, special_ids, [model.eos_id])
    assert contents(Vocabulary.load(sample(name))) == expected
    assert contents(Vocabulary.from_huggingface(model)) == expected


@pytest.mark.parametrize("name", [SENTENCEPIECE_FILES[1], TEKKEN_FILES[0]])
def test_mistral_wrappers_give_the_vocabulary_of_their_file(transformers, name):
    wrapper = transformers.MistralCommonBackend(sample(name))
    expected = contents(Vocabulary.load(sample(name)))
    assert contents(Vocabulary.from_huggingface(wrapper)) == expected
    assert contents(Vocabulary.from_huggingface(wrapper.tokenizer)) == expected


@pytest.mark.parametrize("name", [SENTENCEPIECE_FILES[1], TEKKEN_FILES[0]])
def test_vllms_mistral_wrapper_gives_the_vocabulary_of_its_file(transformers, name):
    vllm = pytest.importorskip("vllm.tokenizers.mistral")
    wrapper = vllm.MistralTokenizer(transformers.MistralCommonBackend(sample(name)))
    assert contents(Vocabulary.from_huggingface(wrapper)) == contents(Vocabulary.load(sample(name)))


@pytest.mark.parametrize("name", [MODEL, "openai-community/gpt2", "google-t5/t5-small"])
def test_a_transformers_tokenizer_equals_its_model_by_id_and_by_folder(transformers, name, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    by_id = Vocabulary.load(name)
    assert contents(Vocabulary.from_huggingface(tokenizer)) == contents(by_id)
    tokenizer.save_pretrained(tmp_path)
    assert Vocabulary.load(tmp_path).fingerprint == by_id.fingerprint


@pytest.mark.parametrize("kind", ["LlamaTokenizer", "SentencePieceBackend"])
def test_a_folder_with_only_sentencepiece_equals_what_transformers_makes_of_it(transformers, kind, tmp_path):
    shutil.copy(sample(SENTENCEPIECE_FILES[0]), tmp_path / "tokenizer.model")
    added = {"32000": {"content": "<|end|>", "special": True}, "32001": {"content": "<think>", "special": False}}
    config = {"added_tokens_decoder": added, "eos_token": "<|end|>", "unk_token": "<unk>", "bos_token": "<s>"}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    (tmp_path / "config.json").write_text('{"vocab_size": 32064, "eos_token_id": 2}')

    from transformers import tokenization_utils_sentencepiece as slow

    tokenizer = (getattr(slow, kind, None) or getattr(transformers, kind)).from_pretrained(tmp_path)
    vocab = Vocabulary.from_huggingface(tokenizer)
    assert (vocab.size, vocab.eos_token_ids, vocab.token_bytes(32001)) == (32064, [2, 32000], b"<think>")
    assert contents(vocab) == contents(Vocabulary.load(tmp_path))


def test_added_tokens_the_size_and_the_end_tokens_are_honoured(transformers):
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    count = len(tokenizer)
    tokenizer.add_tokens(["<think>"])
    tokenizer.add_tokens(["<|tool|>"], special_tokens=True)
    wide = Vocabulary.from_huggingface(tokenizer, size=count + 3, eos_token_ids=[0, 2])
    assert [wide.token_bytes(id) for id in range(count, wide.size)] == [b"<think>", b"<|tool|>", b""]
    assert (wide.special_token_ids[-2:], wide.eos_token_ids) == ([16, count + 1], [0, 2])
    assert Vocabulary.from_huggingface(tokenizer, size=count).fingerprint == Vocabulary.load(MODEL).fingerprint
    for bad in [{"size": -1}, {"size": 0}, {"size": 1 << 40}, {"eos_token_ids": [count + 2]}]:
        with pytest.raises(premask.Error):
            Vocabulary.from_huggingface(tokenizer, **bad)


def test_a_tiktoken_encoding_keeps_its_gaps_and_special_tokens():
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"ab": 256}
    special = {"<|endoftext|>": 258}
    encoding = pytest.importorskip("tiktoken").Encoding("t", pat_str=".", mergeable_ranks=ranks, special_tokens=special)
    assert contents(Vocabulary.from_huggingface(encoding)) == ([*ranks, b"", b"<|endoftext|>"], [258], [258])


@pytest.mark.parametrize("tokenizer", [None, "gpt2", {"a": 0}])
def test_anything_else_is_refused(tokenizer):
    with pytest.raises(premask.Error, match="is not a tokenizer"):
        Vocabulary.from_huggingface(tokenizer)
