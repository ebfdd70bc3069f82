"""Applies a bitmask to logits where they are, with no copy to the host and no synchronisation."""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from premask._premask import Error


def mask_tensor(logits: torch.Tensor, bitmask: Any) -> None:
    """`apply_bitmask` for a tensor that is not on the CPU."""
    if isinstance(bitmask, np.ndarray) and bitmask.dtype in (np.int32, np.uint32):
        bitmask = torch.from_numpy(np.ascontiguousarray(bitmask).view(np.int32))
    if not isinstance(bitmask, torch.Tensor) or bitmask.dtype is not torch.int32:
        raise Error(f"the bitmask must be int32, not {getattr(bitmask, 'dtype', type(bitmask))}")
    if not logits.is_floating_point():
        raise Error(f"the logits must be an array or a tensor of floats, not {logits.dtype}")
    logits, bitmask = _as_rows(logits.detach(), "logits"), _as_rows(bitmask, "bitmask")
    if len(logits) != len(bitmask):
        raise Error(f"the logits have {len(logits)} rows, and the bitmask has {len(bitmask)}")
    if logits.is_cuda and bitmask.is_cpu:
        # The copy runs later, from a pinned buffer of its own, so the caller can fill its bitmask again at once.
        bitmask = torch.empty(bitmask.shape, dtype=torch.int32, device="cpu", pin_memory=True).copy_(bitmask)
    bitmask = bitmask.to(logits.device, non_blocking=logits.is_cuda)
    if logits.is_cuda and (launch := _kernel()):
        with torch.cuda.device(logits.device):
            launch(logits, bitmask)
    else:
        mask_with_torch(logits, bitmask)


def mask_with_torch(logits: torch.Tensor, bitmask: torch.Tensor) -> None:
    """Masks a matrix with plain operations, which every device has."""
    bits = torch.arange(32, dtype=torch.int32, device=logits.device)
    blocked = ((bitmask[:, :, None] >> bits) & 1 == 0).flatten(1)[:, : logits.shape[1]]
    logits[:, : blocked.shape[1]].masked_fill_(blocked, -torch.inf)
    logits[:, blocked.shape[1] :].fill_(-torch.inf)


def _as_rows(tensor: torch.Tensor, name: str) -> torch.Tensor:
    if tensor.ndim not in (1, 2):
        raise Error(f"the {name} must have one or two dimensions, not {tensor.ndim}")
    return tensor if tensor.ndim == 2 else tensor[None]


@functools.cache
def _kernel() -> Callable[[torch.Tensor, torch.Tensor], None] | None:
    if importlib.util.find_spec("triton") is None:
        return None
    from premask._kernel import mask_with_triton

    return mask_with_triton
