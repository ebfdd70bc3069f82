import pytest

import premask


@pytest.fixture(scope="session")
def vocab():
    """Each byte is the token of its own number. Then come the end token, `yes` and `no`."""
    tokens = [bytes([byte]) for byte in range(256)] + [b"</s>", b"yes", b"no"]
    return premask.Vocabulary(tokens, eos_token_ids=[256], special_token_ids=[256])


@pytest.fixture
def compiled(vocab):
    return premask.compile(premask.Grammar.from_gbnf('root ::= ("yes" | "no") "!"'), vocab)
