"""One Triton kernel, with a block for each row."""

import torch
import triton
import triton.language as tl


@triton.jit
def normalise(x, weight, out, width, block: tl.constexpr):
    column = tl.arange(0, block)
    at = tl.program_id(0) * width + column
    row = tl.load(x + at, mask=column < width, other=0)
    scale = tl.rsqrt(tl.sum(row * row) / width + 1e-6)
    tl.store(out + at, row * scale * tl.load(weight + column, column < width), column < width)


class ModelNew(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = torch.nn.Parameter(torch.rand(width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        out = torch.empty_like(x)
        normalise[(len(x),)](x, self.weight, out, x.shape[1], triton.next_power_of_2(x.shape[1]))
        return out
