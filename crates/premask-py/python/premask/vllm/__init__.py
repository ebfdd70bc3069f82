"""The plug-in for vLLM. Every vLLM process loads it, and it does nothing unless `PREMASK_VLLM=1`."""

import os

from premask._premask import Error

__all__ = ["enable", "register"]


def register() -> None:
    """The entry point."""
    switch = os.environ.get("PREMASK_VLLM", "")
    if switch.lower() in ("1", "true"):
        enable()
    elif switch.lower() not in ("", "0", "false"):
        raise Error(f"PREMASK_VLLM must be 1 or 0, not {switch!r}")


def enable() -> None:
    """Puts premask in the place of XGrammar, in this process."""
    from premask._plugins import Settings
    from premask.vllm._backend import install

    install(Settings.from_environment())
