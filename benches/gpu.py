"""Times `apply_bitmask` on a GPU, beside XGrammar's kernel: `python benches/gpu.py`."""

import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import xgrammar

import premask

WIDTH = 128_256
CALLS = 200
ROUNDS = 9


def microseconds(call: Callable[[], None]) -> float:
    """The time of one call among many, up to when the GPU has finished the last."""
    times = []
    for _ in range(ROUNDS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) / CALLS * 1e6)
    return statistics.median(times)


def random_bitmask(batch: int, allowed_share: float) -> torch.Tensor:
    bits = np.random.default_rng(0).random((batch, WIDTH)) < allowed_share
    return torch.from_numpy(np.packbits(bits, axis=1, bitorder="little").view(np.int32))


def xgrammar_from_host(logits: torch.Tensor, bitmask: torch.Tensor) -> None:
    xgrammar.apply_token_bitmask_inplace(logits, bitmask.to(logits.device, non_blocking=True))


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, bfloat16; µs as premask / XGrammar\n")
    print("| Rows | Allowed | Bitmask on the GPU | Bitmask on the host |\n|---|---|---|---|")
    for batch in [1, 32, 256]:
        for allowed_share in [0.001, 0.98]:
            on_host = random_bitmask(batch, allowed_share)
            on_gpu = on_host.cuda()
            ours = torch.rand(batch, WIDTH, device="cuda", dtype=torch.bfloat16)
            theirs = ours.clone()
            times = [
                microseconds(partial(premask.apply_bitmask, ours, on_gpu)),
                microseconds(partial(xgrammar.apply_token_bitmask_inplace, theirs, on_gpu)),
                microseconds(partial(premask.apply_bitmask, ours, on_host)),
                microseconds(partial(xgrammar_from_host, theirs, on_host)),
            ]
            assert torch.equal(ours, theirs)
            print("| {} | {:.1%} | {:.1f} / {:.1f} | {:.1f} / {:.1f} |".format(batch, allowed_share, *times))


if __name__ == "__main__":
    main()
