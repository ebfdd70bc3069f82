"""Each call crosses the boundary with the right types, defaults and exceptions."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pytest

import premask


def allowed(matcher):
    bitmask = premask.allocate_bitmask(1, 259)
    matcher.fill_bitmask(bitmask)
    return np.flatnonzero(np.unpackbits(bitmask.view(np.uint8), bitorder="little")).tolist()


FIRST = [ord("n"), ord("y"), 257, 258]


def test_a_whole_output(compiled):
    matcher = compiled.matcher()
    assert allowed(matcher) == FIRST
    assert matcher.allows(np.int64(257)) and not matcher.allows(-1) and not matcher.accept_token(2**40)
    assert matcher.validate_tokens(np.array([258, 33, 33])) == 2
    assert matcher.accept_bytes(b"y") and matcher.forced_bytes() == b"es!"
    assert matcher.expected() == 'expected "es"\nin root (line 1)'
    forks = [matcher.fork(), copy.copy(matcher), copy.deepcopy(matcher)]
    assert matcher.accept_tokens([*b"es!", 256]) and matcher.is_terminated()
    matcher.rollback(1)
    assert matcher.is_accepting() and not matcher.is_terminated()
    assert [allowed(fork) for fork in forks] == [[ord("e")]] * 3
    matcher.reset()
    assert allowed(matcher) == FIRST


def test_stop_tokens(compiled):
    matcher = compiled.matcher(stop_token_ids={0, 1})
    assert matcher.accept_bytes(b"no!") and allowed(matcher) == [0, 1]


def test_the_reference_machine(vocab):
    matcher = premask.ReferenceMatcher(premask.Grammar.from_gbnf('top ::= "yes" | "no"', root="top"), vocab)
    assert allowed(matcher) == FIRST
    assert matcher.accept_token(ord("n")) and matcher.accept_bytes(b"o") and matcher.is_accepting()


def test_lazy_grammars_can_be_finished(vocab):
    lazy = premask.compile(premask.Grammar.builtin("json"), vocab, precompute=False)
    assert lazy.stats["complete"] is False
    lazy.precompute()
    assert (lazy.stats["complete"], lazy.stats["recompiled"]) == (True, False)


def test_saving_and_pickling(compiled, vocab, tmp_path):
    compiled.save(tmp_path / "a.pmask")
    grammar, vocab_copy = pickle.loads(pickle.dumps((premask.Grammar.from_gbnf('root ::= "yes" | "no"'), vocab)))
    assert (vocab_copy.size, vocab_copy.eos_token_ids, vocab_copy.token_bytes(257)) == (259, [256], b"yes")
    for twin in [
        premask.CompiledGrammar.load(tmp_path / "a.pmask", vocab),
        premask.CompiledGrammar.from_bytes(compiled.to_bytes(), vocab_copy),
        pickle.loads(pickle.dumps(compiled)),
        premask.compile(grammar, vocab_copy),
    ]:
        assert allowed(twin.matcher()) == FIRST


def test_exports(tmp_path):
    (tmp_path / "a.gbnf").write_text('root ::= "a"\nroot ::= "a" | [b-c]\n')
    grammar = premask.Grammar.from_file(tmp_path / "a.gbnf")
    assert len(grammar.warnings) == 1
    assert grammar.to_elements() == ([[(3, 97), (1, 0), (3, 98), (5, 99), (0, 0)]], 0)
    assert str(premask.Grammar.from_elements(*grammar.to_elements())) == str(grammar) == 'root ::= "a" | [bc]\n'


def test_the_default_vocabulary():
    vocab = premask.Vocabulary.load()
    assert (vocab.eos_token_ids, vocab.token_bytes(0)) == ([199999], b"!")


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda c: premask.Grammar.from_gbnf("root ::= nmae"), premask.GrammarError, "line 1, column 10"),
        (lambda c: premask.Grammar.from_gbnf("root ::= " + "(" * 9999), premask.LimitError, "nested"),
        (lambda c: premask.Grammar.from_elements([[(3, -1)]], 0), premask.GrammarError, "uint32"),
        (lambda c: premask.Grammar.from_file("missing.gbnf"), FileNotFoundError, "missing.gbnf"),
        (lambda c: premask.CompiledGrammar.from_bytes(c.to_bytes()[:-1], c.vocab), premask.BlobError, "cut short"),
        (lambda c: premask.Vocabulary([b"a"], eos_token_ids=[1]), premask.Error, "token 1"),
        (lambda c: c.vocab.token_bytes(259), premask.Error, "259"),
        (lambda c: c.matcher(stop_token_ids=[-1]), premask.Error, "-1"),
        (lambda c: c.matcher().rollback(1), premask.Error, "roll back"),
        (lambda c: c.matcher().rollback(-1), premask.Error, "-1"),
    ],
)
def test_errors(compiled, call, error, words):
    with pytest.raises(error, match=words):
        call(compiled)


def test_the_command():
    command = [sys.executable, "-m", "premask", "check", "builtin:json", "--text", "[1,]"]
    done = subprocess.run(command, capture_output=True, check=False)
    assert done.returncode == 1 and b"column 4" in done.stdout
