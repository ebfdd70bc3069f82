"""Worker processes, started after the parent has compiled on several threads."""

import multiprocessing

import pytest

import premask


def mask_after(compiled, prefix):
    matcher, bitmask = compiled.matcher(), premask.allocate_bitmask(1, compiled.vocab.size)
    assert matcher.accept_bytes(prefix)
    matcher.fill_bitmask(bitmask)
    return bitmask.tobytes()


def work(grammar, lazy, results):
    """Uses the parent's grammars, finishes one, and compiles on threads of its own."""
    before = mask_after(lazy, b"int f(){")
    lazy.precompute()
    fresh = premask.compile(grammar, lazy.vocab, threads=2)
    results.put([before, mask_after(lazy, b"int f(){"), mask_after(fresh, b"int f(){")])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_worker_gives_the_masks_of_its_parent(method):
    grammar, vocab = premask.Grammar.builtin("c"), premask.Vocabulary.load()
    expected = mask_after(premask.compile(grammar, vocab, threads=2), b"int f(){")
    context = multiprocessing.get_context(method)
    results = context.Queue()
    worker = context.Process(target=work, args=(grammar, premask.compile(grammar, vocab, precompute=False), results))
    worker.start()
    try:
        assert results.get(timeout=60) == [expected] * 3
    finally:
        worker.kill()
