"""Bitmasks as arrays: making them, and applying them to logits from NumPy or torch."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from premask._premask import Error, mask_logits

FLOAT16_NEGATIVE_INFINITY = 0xFC00
BFLOAT16_NEGATIVE_INFINITY = 0xFF80
CACHE_LINE_BYTES = 64


def allocate_bitmask(batch: int, size: int) -> NDArray[np.int32]:
    """An int32 array with `batch` rows for a vocabulary of `size` ids. Every row allows everything."""
    if batch < 0 or size < 0:
        raise Error(f"a bitmask cannot have {batch} rows of {size} ids")
    words = -(-size // 32)
    # Masks are copied fastest to the start of a cache line, which NumPy does not promise.
    spare = np.full(batch * words + CACHE_LINE_BYTES // 4, -1, np.int32)
    start = -spare.ctypes.data % CACHE_LINE_BYTES // 4
    return spare[start : start + batch * words].reshape(batch, words)


def apply_bitmask(logits: Any, bitmask: Any) -> None:
    """Sets to -inf, in place, each logit whose token its row of `bitmask` does not allow or does not cover.

    `logits` is a NumPy array or a torch tensor on any device, of any float type, with a row for each row of `bitmask`.
    """
    if getattr(logits, "is_cpu", True) is False:
        from premask._device import mask_tensor

        return mask_tensor(logits, bitmask)
    array, blocked_bits = _as_array(logits)
    if array.ndim == 0 or array.strides[-1] == array.itemsize or not array.flags.writeable:
        mask_logits(array, bitmask, blocked_bits)
    else:
        packed = np.ascontiguousarray(array)
        mask_logits(packed, bitmask, blocked_bits)
        array[...] = packed


def _as_array(logits: Any) -> tuple[NDArray[Any], int]:
    """A view of the logits' memory. 16-bit floats are viewed as uint16, and come with the bits of their -inf."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(logits, torch.Tensor):
        logits = logits.detach() if logits.requires_grad else logits
        if logits.dtype is torch.bfloat16:
            return logits.view(torch.int16).numpy().view(np.uint16), BFLOAT16_NEGATIVE_INFINITY
        logits = logits.numpy()
    if not isinstance(logits, np.ndarray) or logits.dtype.kind != "f":
        raise Error(f"the logits must be an array or a tensor of floats, not {getattr(logits, 'dtype', type(logits))}")
    if logits.itemsize == 2 and logits.dtype.isnative:
        return logits.view(np.uint16), FLOAT16_NEGATIVE_INFINITY
    return logits, 0
