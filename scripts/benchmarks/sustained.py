"""Sets `sustained_ns` beside a lasting loop of the same call."""

import functools
import time
from collections.abc import Callable
from pathlib import Path

WARM_UP_S = 0.5
LOOP_S = 2.0
# The card's power reading falls back to idle within this time.
REST_S = 0.5

Call = Callable[[], object]


def _heavy_calls() -> dict[str, Call]:
    import torch
    from torch.nn import functional

    def random(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
        return torch.randn(*shape, device="cuda", dtype=dtype)

    def product(size: int, dtype: torch.dtype) -> Call:
        return functools.partial(torch.mm, *(random(size, size, dtype=dtype) for _ in range(2)))

    heads = [random(4, 32, 4096, 128) for _ in range(3)]
    images = random(64, 256, 56, 56).contiguous(memory_format=torch.channels_last)
    filters = random(256, 256, 3, 3).contiguous(memory_format=torch.channels_last)
    return {
        "bfloat16 product of 4096": product(4096, torch.bfloat16),
        "float16 product of 8192": product(8192, torch.float16),
        "float32 product of 4096": product(4096, torch.float32),
        "attention": functools.partial(functional.scaled_dot_product_attention, *heads),
        "convolution": functools.partial(functional.conv2d, images, filters, padding=1),
    }


def _loop_ns(call: Call, calls: int) -> float:
    import torch

    start = time.perf_counter_ns()
    for _ in range(calls):
        call()
    torch.cuda.synchronize()
    return (time.perf_counter_ns() - start) / calls


def sustained(out: Path) -> None:
    """Five heavy kernels: the median and sustained_ns against a loop of 2 s. Needs torch."""
    import launchbench

    print("kernel,median_ns,sustained_ns,joules,loop_ns")
    for name, call in _heavy_calls().items():
        time.sleep(REST_S)
        measured = launchbench.measure(call)
        _loop_ns(call, int(WARM_UP_S * 1e9 / measured.median_ns))
        loop_ns = _loop_ns(call, int(LOOP_S * 1e9 / measured.median_ns))
        sustained_ns = f"{measured.sustained_ns:.0f}" if measured.sustained_ns else ""
        energy = measured.metrics.get("joules_per_call")
        joules = f"{energy:.3g}" if energy else ""
        print(f"{name},{measured.median_ns:.0f},{sustained_ns},{joules},{loop_ns:.0f}", flush=True)
