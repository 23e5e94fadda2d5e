"""The stencil sweep as a user of Kernel Tuner would write it. Arguments: FILE [checked]."""

import sys
from pathlib import Path

import kernel_tuner
import numpy as np

from benchmarks.sweeps import STENCIL_AXES, STENCIL_SIZE


def main() -> None:
    n = STENCIL_SIZE
    padded = np.random.default_rng(1).random((n + 2, n + 2), dtype=np.float32)
    inner = slice(1, -1)
    across = padded[inner, :-2] + padded[inner, inner] + padded[inner, 2:]
    expected = 0.2 * (across + padded[:-2, inner] + padded[2:, inner])
    names = {"bx": "block_size_x", "by": "block_size_y"}
    results, _ = kernel_tuner.tune_kernel(
        "stencil",
        Path(sys.argv[1]).read_text(),
        (n, n),
        [np.zeros(n * n, np.float32), padded.ravel(), np.int32(n)],
        {names.get(axis, axis): values for axis, values in STENCIL_AXES.items()},
        grid_div_x=["block_size_x", "TX"],
        grid_div_y=["block_size_y", "TY"],
        answer=[expected.ravel(), None, None] if "checked" in sys.argv[2:] else None,
        lang="cupy",
        quiet=True,
    )
    print(f"best {min(result['time'] for result in results) * 1000:.1f} µs")


main()
