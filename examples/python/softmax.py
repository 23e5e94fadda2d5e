"""Tunes a Triton softmax, times it, and sets it against two in PyTorch."""

import torch
import triton
import triton.language as tl

import launchbench


@triton.autotune(
    [triton.Config({}, num_warps=warps) for warps in (1, 2, 4, 8)],
    key=["width"],
    do_bench=launchbench.do_bench,
)
@triton.jit
def softmax_kernel(x, y, width: tl.constexpr):
    places = tl.program_id(0) * width + tl.arange(0, width)
    row = tl.load(x + places)
    powers = tl.exp(row - tl.max(row))
    tl.store(y + places, powers / tl.sum(powers))


def with_triton(x: torch.Tensor) -> torch.Tensor:
    y = torch.empty_like(x)
    softmax_kernel[(x.shape[0],)](x, y, x.shape[1])
    return y


def in_steps(x: torch.Tensor) -> torch.Tensor:
    powers = (x - x.amax(1, keepdim=True)).exp()
    return powers / powers.sum(1, keepdim=True)


x = torch.randn(512, 1024, device="cuda")
print(launchbench.measure(lambda: with_triton(x), bytes=2 * x.nbytes, name="triton"))
rivals = {
    "torch": lambda: x.softmax(1),
    "steps": lambda: in_steps(x),
    "triton": lambda: with_triton(x),
}
print(launchbench.compare(rivals))
