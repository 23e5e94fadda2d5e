"""A PyTorch model with one kernel of its own. Takes that kernel's name, grid and block, and prints
the mean step of its later half in nanoseconds."""

import sys
import time
from pathlib import Path

import cupy
import torch

STEPS = 4000


def main() -> None:
    name, grid, block = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    source = Path(__file__).with_name("swappable_kernels.cu").read_text()
    kernel = cupy.RawKernel(source, name)
    layer = torch.nn.Linear(1024, 1024).cuda()
    batch = torch.rand(1024, 1024, device="cuda")
    for step in range(STEPS):
        if step == STEPS // 2:
            start = time.perf_counter_ns()
        hidden = layer(batch)
        result = torch.empty_like(hidden)
        arguments = hidden.data_ptr(), result.data_ptr(), cupy.int32(hidden.numel())
        kernel((grid,), (block,), arguments)
        result.sum().item()
    print((time.perf_counter_ns() - start) // (STEPS // 2))


with torch.no_grad():
    main()
