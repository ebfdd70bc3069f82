"""Bitmasks and logits, as NumPy arrays and as tensors."""

import numpy as np
import pytest

import premask

ALLOWED = [ord("n"), ord("y"), 257, 258]


def first_mask(compiled):
    bitmask = premask.allocate_bitmask(1, 259)
    compiled.matcher().fill_bitmask(bitmask, 0)
    return bitmask


def test_only_the_row_is_written_and_its_rest_is_zeroed(compiled):
    whole = np.full((5, 16), 7, np.int32)
    compiled.matcher().fill_bitmask(whole[::-2, 2:14], row=1)
    assert whole[2].tolist() == [7, 7, *first_mask(compiled)[0], 0, 0, 0, 7, 7]
    assert (np.delete(whole, 2, axis=0) == 7).all()


@pytest.mark.parametrize(
    "bitmask, row",
    [
        (np.zeros((1, 9), np.int64), 0),
        (np.zeros((1, 9), np.float32), 0),
        (np.zeros((1, 9), ">i4"), 0),
        (np.zeros((1, 8), np.int32), 0),
        (np.zeros((1, 1, 9), np.int32), 0),
        (np.zeros((1, 18), np.int32)[:, ::2], 0),
        (np.frombuffer(bytes(36), np.int32), 0),
        (np.frombuffer(bytearray(37), np.int32, offset=1), 0),
        (np.zeros((1, 9), np.int32), 1),
        (np.zeros((1, 9), np.int32), -1),
        ([0] * 9, 0),
    ],
)
def test_an_unfit_bitmask_is_an_error_and_is_not_written(compiled, bitmask, row):
    with pytest.raises(premask.Error):
        compiled.matcher().fill_bitmask(bitmask, row)
    assert not np.any(bitmask)


def test_a_batch(compiled):
    stuck, bitmask = compiled.matcher(stop_token_ids=[]), np.full((4, 9), 7, np.int32)
    stuck.accept_bytes(b"no!")
    with pytest.raises(premask.Error, match="row 0"):
        premask.fill_bitmasks([stuck, None, compiled.matcher()], bitmask)
    assert bitmask.tolist() == [[0] * 9, [-1] * 9, first_mask(compiled)[0].tolist(), [7] * 9]
    for matchers in [[stuck, stuck], [None] * 5]:
        with pytest.raises(premask.Error):
            premask.fill_bitmasks(matchers, bitmask)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("view", [np.s_[:, :300], np.s_[0, :259], np.s_[0, ::3]])
def test_logits_are_masked_in_place(compiled, dtype, view):
    logits = np.arange(900, dtype=dtype)[None][view]
    expected = np.full_like(logits, -np.inf)
    expected[..., ALLOWED] = logits[..., ALLOWED]
    premask.apply_bitmask(logits, first_mask(compiled))
    assert (logits == expected).all()


@pytest.mark.parametrize("logits", [np.zeros((2, 259), np.float32), np.zeros(259, np.int32), [0.0] * 259])
def test_unfit_logits_are_an_error(compiled, logits):
    with pytest.raises(premask.Error):
        premask.apply_bitmask(logits, first_mask(compiled))


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_tensors(compiled, dtype):
    torch = pytest.importorskip("torch")
    bitmask, logits = torch.zeros((1, 9), dtype=torch.int32), torch.ones((1, 3, 300), dtype=getattr(torch, dtype))
    compiled.matcher().fill_bitmask(bitmask)
    premask.apply_bitmask(logits[:, -1], bitmask)
    assert (logits[0, -1] == 1).nonzero().flatten().tolist() == ALLOWED
    assert logits.isneginf().sum() == 300 - len(ALLOWED)
