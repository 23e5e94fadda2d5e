"""pytest examples/python --launchbench-out results/new"""

import pytest
import torch


@pytest.mark.parametrize("n", [1 << 10, 1 << 20, 1 << 24])
def test_add(gpu_benchmark, n):
    x = torch.ones(n, device="cuda")
    measured = gpu_benchmark(lambda: x + x, cold=True, bytes=2 * x.nbytes)
    assert len(measured.kernels) == 1
