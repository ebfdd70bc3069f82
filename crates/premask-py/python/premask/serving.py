"""The parts that the plug-ins for vLLM and SGLang are built from, for use in other servers."""

from premask._serving import Cache, Reader, Sequence

__all__ = ["Cache", "Reader", "Sequence"]
