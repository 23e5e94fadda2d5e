"""A reference in KernelBench's form.

launchbench-judge examples/judge/rms_norm.py examples/judge/candidates
"""

import torch


class Model(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(torch.rand(width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * torch.rsqrt(x.square().mean(1, keepdim=True) + 1e-6) * self.weight


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(8192, 1000)]


def get_init_inputs() -> list[int]:
    return [1000]
