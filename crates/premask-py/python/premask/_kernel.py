"""The Triton kernel. It only writes, so the logits that stay are never read."""

from typing import Any

import torch
import triton
import triton.language as tl

_TOKENS_PER_BLOCK = 4096


def mask_with_triton(logits: torch.Tensor, bitmask: torch.Tensor) -> None:
    """Masks a matrix that has any strides."""
    if logits.numel():
        rows, width = logits.shape
        blocks = -(-width // _TOKENS_PER_BLOCK)
        _mask[rows, blocks](
            logits, *logits.stride(), width, bitmask, *bitmask.stride(), bitmask.shape[1], _TOKENS_PER_BLOCK
        )


@triton.jit
def _mask(
    logits: Any,
    row_stride: Any,
    token_stride: Any,
    width: Any,
    bitmask: Any,
    mask_row_stride: Any,
    word_stride: Any,
    words: Any,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    word = tl.program_id(1).to(tl.int64) * (BLOCK // 32) + tl.arange(0, BLOCK // 32)[:, None]
    bit = tl.arange(0, 32)[None, :]
    # Tokens past the end of the mask read a word of zeros.
    allowed = tl.load(bitmask + row * mask_row_stride + word * word_stride, mask=word < words, other=0)
    token = word * 32 + bit
    is_blocked = (((allowed >> bit) & 1) == 0) & (token < width)
    tl.store(logits + row * row_stride + token * token_stride, float("-inf"), mask=is_blocked)
