"""What the plug-ins share: their settings, and a fast way to the memory of a host's bitmask."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from logging import Logger
from typing import Any

from premask._premask import Error, Limits, Vocabulary
from premask.serving import Cache, Reader

VARIABLE = "PREMASK_OPTIONS"
_CACHE_OPTIONS = {"folder": str, "max_bytes": int, "max_folder_bytes": int, "threads": int}


@dataclass(frozen=True)
class Settings:
    """A server's options. Neither host lets a plug-in add flags, so they come from the environment."""

    token_budget: bool
    cache_options: dict[str, Any]
    reader_options: dict[str, Any]
    """The limits and the schema options."""

    @staticmethod
    def from_environment() -> "Settings":
        try:
            options = json.loads(os.environ.get(VARIABLE, "").strip() or "{}")
            if not isinstance(options, dict):
                raise TypeError("it must be a JSON object")
            token_budget = options.pop("token_budget", False)
            if not isinstance(token_budget, bool):
                raise TypeError("token_budget must be true or false")
            cache_options = {name: options.pop(name) for name in _CACHE_OPTIONS if name in options}
            for name, value in cache_options.items():
                if type(value) is not _CACHE_OPTIONS[name]:
                    raise TypeError(f"{name} must be of type {_CACHE_OPTIONS[name].__name__}, not {value!r}")
            if not isinstance(limits := options.get("limits", {}), dict):
                raise TypeError("limits must be a JSON object")
            options["limits"] = Limits(**limits)
            # A fault in an option should stop the server from starting, rather than fail its first request.
            Cache(Vocabulary([b" "], eos_token_ids=[]), **cache_options, **options)
        except (TypeError, ValueError, OSError) as error:
            raise Error(f"{VARIABLE}: {error}") from None
        return Settings(token_budget, cache_options, options)

    def reader(self) -> Reader:
        return Reader(**self.reader_options)

    def cache(
        self, tokenizer: Any, size: int, eos_token_ids: Iterable[int] | None, *, compact: bool, logger: Logger
    ) -> Cache:
        """The cache for a model whose logits have `size` ids. `compact` is the host's own switch for whitespace."""
        vocab = Vocabulary.from_huggingface(tokenizer, eos_token_ids=eos_token_ids, size=size)
        options = self.cache_options | self.reader_options
        if compact:
            options["whitespace"] = "compact"
        return Cache(vocab, logger=logger, **options)


_last_view: tuple[Any, Any] = (None, None)


def as_array(tensor: Any) -> Any:
    """A NumPy view of a CPU tensor. Making one takes longer than filling a row, so the last is kept."""
    global _last_view
    viewed, array = _last_view
    if viewed is not tensor:
        array = tensor.numpy()
        _last_view = tensor, array
    return array
