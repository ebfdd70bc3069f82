"""Keeps the output of llama-cpp-python within a grammar."""

import logging
from collections.abc import Callable, Iterable, Iterator
from types import TracebackType
from weakref import WeakKeyDictionary

import llama_cpp
import numpy as np
from numpy.typing import NDArray

from premask._bitmask import allocate_bitmask, apply_bitmask
from premask._premask import CompiledGrammar, Error, Grammar, Matcher, Vocabulary, compile

__all__ = ["LogitsProcessor", "vocabulary"]

_Processor = Callable[[NDArray[np.intc], NDArray[np.float32]], NDArray[np.float32]]

_log = logging.getLogger("premask")
_vocabularies: WeakKeyDictionary[llama_cpp.Llama, Vocabulary] = WeakKeyDictionary()


def vocabulary(llm: llama_cpp.Llama) -> Vocabulary:
    """The vocabulary of a model, with the tokens on which this build of llama.cpp ends generation. It is read once."""
    if llm not in _vocabularies:
        vocab = llama_cpp.llama_model_get_vocab(llm.model)
        eos_token_ids = [id for id in range(llm.n_vocab()) if llama_cpp.llama_vocab_is_eog(vocab, id)]
        _vocabularies[llm] = Vocabulary.load(llm.model_path, eos_token_ids=eos_token_ids)
    return _vocabularies[llm]


class _Processors(list[_Processor]):
    """Given a `logit_bias`, llama-cpp-python goes on with the result of `extend`, and so loses a plain list."""

    def extend(self, others: Iterable[_Processor]) -> list[_Processor]:  # type: ignore[override]
        return _Processors([*others, *self])


class LogitsProcessor:
    """Pass it as `logits_processor=`, inside a `with` block. It serves one completion after another.

    llama-cpp-python ignores a processor's exceptions and then samples freely. So after an error this processor ends
    the output instead, and the `with` block raises the error.
    """

    error: BaseException | None
    """The first error since the processor was made or reset."""
    matcher: Matcher
    """It follows the output, up to the token before the latest."""

    def __init__(self, grammar: Grammar | CompiledGrammar, llm: llama_cpp.Llama, *, max_tokens: int | None = None):
        """With `max_tokens`, the output is complete within that many tokens, counting the one that ends it."""
        vocab = vocabulary(llm)
        compiled = compile(grammar, vocab) if isinstance(grammar, Grammar) else grammar
        if compiled.vocab.fingerprint != vocab.fingerprint:
            raise Error("the grammar was compiled for another vocabulary; use `premask.llama_cpp.vocabulary(llm)`")
        if not vocab.eos_token_ids:
            raise Error("the model has no token that ends generation")
        self._llm = llm
        self._refuse_drafts()
        self.matcher = compiled.matcher(stop_token_ids=vocab.eos_token_ids, max_tokens=max_tokens)
        self._bitmask = allocate_bitmask(1, compiled.vocab.size)
        self._only_the_end = np.full(vocab.size, -np.inf, np.float32)
        self._only_the_end[vocab.eos_token_ids] = 0
        self.reset()

    def reset(self) -> None:
        """Forgets the output and the error."""
        self.error = None
        self._previous_ids: bytes | None = None
        self._has_failed = False
        self.matcher.reset()

    def __enter__(self) -> "LogitsProcessor":  # noqa: PYI034 (Python 3.10 has no `Self`)
        self.reset()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is None and self.error is not None:
            raise self.error
        if error is None and self._previous_ids is None:
            raise Error(
                "the processor was never called, so nothing was constrained; pass it as `logits_processor` itself, "
                "not in a list, and read any stream inside the `with` block"
            )

    def __call__(self, input_ids: NDArray[np.intc], scores: NDArray[np.float32]) -> NDArray[np.float32]:
        try:
            self._follow(input_ids)
            if not self._has_failed:
                return self._mask(scores)
        except BaseException as error:  # noqa: BLE001 (the host ignores even KeyboardInterrupt)
            self._has_failed, self.error = True, self.error or error
            _log.error("ending the output early: %r", error)
        return self._only_the_end.copy()

    def __iter__(self) -> Iterator[_Processor]:
        """Stands in for a `LogitsProcessorList` that holds only this processor."""
        yield self

    def extend(self, others: Iterable[_Processor]) -> list[_Processor]:
        """A list of `others` and then this processor, to pass as `logits_processor=`."""
        return _Processors([*others, self])

    def _follow(self, input_ids: NDArray[np.intc]) -> None:
        """Takes the latest token. Nothing announces a new completion, so any other change of the ids begins one."""
        previous, ids = self._previous_ids, input_ids.tobytes()
        self._previous_ids = ids
        if previous is None or len(ids) != len(previous) + input_ids.itemsize or not ids.startswith(previous):
            self._has_failed = False
            self.matcher.reset()
            self._refuse_drafts()
        elif not self._has_failed and not self.matcher.accept_token(token := int(input_ids[-1])):
            raise Error(f"token {token} was chosen, but the grammar does not allow it")

    def _mask(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        # The scores are a view of every third number, and a packed copy is quicker to mask and to search.
        logits = np.array(scores)
        self.matcher.fill_bitmask(self._bitmask)
        apply_bitmask(logits, self._bitmask)
        if logits.max() == -np.inf:
            raise Error("an earlier processor banned every token that the grammar allows")
        return logits

    def _refuse_drafts(self) -> None:
        if self._llm.draft_model is not None:
            raise Error("a `draft_model` is not supported: a processor cannot tell which position it is asked about")
