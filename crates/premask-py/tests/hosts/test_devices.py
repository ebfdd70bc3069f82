"""Masking on devices. Without a GPU, the kernel runs in Triton's interpreter and the rest on tensors with no data."""

import numpy as np
import pytest
import torch

import premask
from premask._device import mask_with_torch
from premask._kernel import mask_with_triton

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.mark.parametrize("mask", [mask_with_torch, mask_with_triton, premask.apply_bitmask])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("width, words, step", [(5000, 157, 1), (4096, 128, 1), (9000, 3, 1), (33, 9, 2)])
def test_only_forbidden_logits_change(mask, dtype, width, words, step):
    bitmask = np.random.default_rng(width).integers(0, 2**32, (3, words), np.uint32)
    bitmask[0, :2] = [0, 2**32 - 1]
    whole = torch.rand(3, 2, width * step + 5, generator=torch.Generator().manual_seed(0)).to(DEVICE, dtype)
    expected, view = whole.clone(), np.s_[:, 1, 1 : 1 + width * step : step]
    for row, bits in enumerate(bitmask.tolist()):
        blocked = [id for id in range(width) if id // 32 >= words or not bits[id // 32] >> id % 32 & 1]
        expected[view][row, blocked] = -torch.inf
    mask(whole[view], torch.from_numpy(bitmask.view(np.int32)).to(DEVICE))
    assert torch.equal(whole, expected)


def test_logits_are_never_read_on_the_host():
    """Any read of a meta tensor raises."""
    bitmask = premask.allocate_bitmask(2, 70)
    for logits, mask in [((2, 100), bitmask), ((70,), bitmask[0]), ((2, 70), torch.from_numpy(bitmask).to("meta"))]:
        tensor = torch.empty(logits, device="meta")
        premask.apply_bitmask(tensor, mask)
        assert tensor._version > 0


@pytest.mark.skipif(DEVICE != "cuda", reason="it needs a GPU")
def test_a_call_does_not_wait_for_the_gpu_and_its_bitmask_is_free_at_once():
    logits, bitmask = torch.zeros(20, 1, 64, device=DEVICE), premask.allocate_bitmask(1, 64)
    premask.apply_bitmask(logits[0], bitmask)
    torch.cuda._sleep(4_000_000_000)
    for step, rows in enumerate(logits):
        bitmask[0] = [1 << step, 0]
        premask.apply_bitmask(rows, bitmask)
    assert not torch.cuda.current_stream().query()
    assert logits.isfinite().nonzero().tolist() == [[step, 0, step] for step in range(20)]


@pytest.mark.parametrize(
    "shape, dtype, bitmask",
    [
        ((2, 70), torch.float32, np.zeros((1, 3), np.int32)),
        ((1, 70), torch.float32, np.zeros((1, 3), np.int64)),
        ((1, 70), torch.float32, [[0, 0, 0]]),
        ((1, 70), torch.int32, np.zeros((1, 3), np.int32)),
        ((1, 1, 70), torch.float32, np.zeros((1, 3), np.int32)),
    ],
)
def test_unfit_arguments_are_errors(shape, dtype, bitmask):
    with pytest.raises(premask.Error):
        premask.apply_bitmask(torch.empty(shape, dtype=dtype, device="meta"), bitmask)
