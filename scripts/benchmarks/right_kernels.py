# mypy: disable-error-code="untyped-decorator"
"""Right Triton kernels, each beside PyTorch's way. mutants.py plants faults in copies of this file.

No size is a multiple of a block, so that masks and bounds matter.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch.nn import functional

ROWS, COLUMNS, BLOCK = 67, 1000, 1024


@triton.jit
def axpy(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: int, block: tl.constexpr) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + at, 3 * tl.load(x + at, mask=at < n) + tl.load(y + at, mask=at < n), mask=at < n)


@triton.jit
def bias_relu(x: tl.tensor, bias: tl.tensor, out: tl.tensor, n: int, block: tl.constexpr) -> None:
    column = tl.arange(0, block)
    at = tl.program_id(0) * n + column
    total = tl.load(x + at, mask=column < n) + tl.load(bias + column, mask=column < n)
    tl.store(out + at, tl.maximum(total, 0), mask=column < n)


@triton.jit
def swiglu(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: int, block: tl.constexpr) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    gate = tl.load(x + at, mask=at < n).to(tl.float32)
    value = tl.load(y + at, mask=at < n).to(tl.float32)
    tl.store(out + at, gate / (1 + tl.exp(-gate)) * value, mask=at < n)


@triton.jit
def softmax(x: tl.tensor, out: tl.tensor, n: int, block: tl.constexpr) -> None:
    column = tl.arange(0, block)
    at = tl.program_id(0) * n + column
    row = tl.load(x + at, mask=column < n, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, powers / tl.sum(powers, 0), mask=column < n)


@triton.jit
def layer_norm(x: tl.tensor, gain: tl.tensor, out: tl.tensor, n: int, block: tl.constexpr) -> None:
    column = tl.arange(0, block)
    at = tl.program_id(0) * n + column
    row = tl.load(x + at, mask=column < n, other=0.0)
    centred = tl.where(column < n, row - tl.sum(row, 0) / n, 0)
    scale = tl.rsqrt(tl.sum(centred * centred, 0) / n + 1e-5)
    tl.store(out + at, centred * scale * tl.load(gain + column, mask=column < n), mask=column < n)


@triton.jit
def row_sums(x: tl.tensor, out: tl.tensor, n: int, block: tl.constexpr) -> None:
    total = tl.zeros((block,), tl.float32)
    for start in range(0, n, block):
        column = start + tl.arange(0, block)
        total = total + tl.load(x + tl.program_id(0) * n + column, mask=column < n, other=0.0)
    tl.store(out + tl.program_id(0), tl.sum(total, 0))


@triton.jit
def running_sums(x: tl.tensor, out: tl.tensor, n: int, block: tl.constexpr) -> None:
    carried = 0.0
    for start in range(0, n, block):
        column = start + tl.arange(0, block)
        at = tl.program_id(0) * n + column
        values = tl.load(x + at, mask=column < n, other=0.0)
        tl.store(out + at, carried + tl.cumsum(values, 0), mask=column < n)
        carried = carried + tl.sum(values, 0)


@triton.jit
def max_pool(x: tl.tensor, out: tl.tensor, n: int, block: tl.constexpr) -> None:
    column = tl.arange(0, block)
    at = tl.program_id(0) * n + column
    left = tl.load(x + at - 1, mask=(column > 0) & (column < n), other=-float("inf"))
    right = tl.load(x + at + 1, mask=column + 1 < n, other=-float("inf"))
    middle = tl.load(x + at, mask=column < n)
    tl.store(out + at, tl.maximum(middle, tl.maximum(left, right)), mask=column < n)


@triton.jit
def transpose(x: tl.tensor, out: tl.tensor, m: int, n: int, block: tl.constexpr) -> None:
    row = tl.program_id(0) * block + tl.arange(0, block)[:, None]
    column = tl.program_id(1) * block + tl.arange(0, block)[None, :]
    inside = (row < m) & (column < n)
    tl.store(out + column * m + row, tl.load(x + row * n + column, mask=inside), mask=inside)


@triton.jit
def cross_entropy(
    x: tl.tensor, labels: tl.tensor, out: tl.tensor, n: int, block: tl.constexpr
) -> None:
    column = tl.arange(0, block)
    row = tl.load(x + tl.program_id(0) * n + column, mask=column < n, other=-float("inf"))
    most = tl.max(row, 0)
    chosen = tl.sum(tl.where(column == tl.load(labels + tl.program_id(0)), row, 0), 0)
    tl.store(out + tl.program_id(0), most + tl.log(tl.sum(tl.exp(row - most), 0)) - chosen)


@triton.jit
def matmul(
    a: tl.tensor, b: tl.tensor, out: tl.tensor, m: int, n: int, k: int, block: tl.constexpr
) -> None:
    row = tl.program_id(0) * block + tl.arange(0, block)[:, None]
    column = tl.program_id(1) * block + tl.arange(0, block)[None, :]
    total = tl.zeros((block, block), tl.float32)
    for start in range(0, k, block):
        inner = start + tl.arange(0, block)
        left = tl.load(
            a + row * k + inner[None, :], mask=(row < m) & (inner[None, :] < k), other=0.0
        )
        top = tl.load(
            b + inner[:, None] * n + column, mask=(inner[:, None] < k) & (column < n), other=0.0
        )
        total = total + tl.dot(left, top)
    tl.store(out + row * n + column, total, mask=(row < m) & (column < n))


class Job(NamedTuple):
    inputs: Callable[[], list[Any]]
    reference: Callable[..., Any]
    triton: Callable[..., Any]


def _uniform(*shapes: tuple[int, ...], dtype: Any = torch.float32) -> Callable[[], list[Any]]:
    """As KernelBench draws its inputs."""
    return lambda: [torch.rand(shape, device="cuda").to(dtype) for shape in shapes]


def _by_elements(kernel: Any) -> Callable[..., Any]:
    def launch(x: Any, y: Any) -> Any:
        out = torch.empty_like(x)
        kernel[(triton.cdiv(x.numel(), BLOCK),)](x, y, out, x.numel(), BLOCK)
        return out

    return launch


def _by_rows(kernel: Any, block: int = BLOCK, reduces: bool = False) -> Callable[..., Any]:
    def launch(x: Any, *others: Any) -> Any:
        out = x.new_empty(len(x) if reduces else x.shape)
        kernel[(len(x),)](x, *others, out, x.shape[1], block)
        return out

    return launch


def _transposed(x: Any) -> Any:
    out = x.new_empty(x.shape[::-1])
    transpose[tuple(triton.cdiv(side, 32) for side in x.shape)](x, out, *x.shape, 32)
    return out


def product(a: Any, b: Any, dtype: Any = None) -> Any:
    out = a.new_empty((len(a), b.shape[1]), dtype=dtype)
    grid = tuple(triton.cdiv(side, 32) for side in out.shape)
    matmul[grid](a, b, out, *out.shape, len(b), 32)
    return out


def _scores_and_labels() -> list[Any]:
    return [*_uniform(GRID)(), torch.randint(COLUMNS, (ROWS,), device="cuda")]


GRID = (ROWS, COLUMNS)
JOBS = {
    "axpy": Job(_uniform(GRID, GRID), lambda x, y: 3 * x + y, _by_elements(axpy)),
    "bias_relu": Job(_uniform(GRID, GRID[1:]), lambda x, b: (x + b).relu(), _by_rows(bias_relu)),
    "swiglu": Job(
        _uniform(GRID, GRID, dtype=torch.bfloat16),
        lambda x, y: functional.silu(x) * y,
        _by_elements(swiglu),
    ),
    "softmax": Job(_uniform(GRID), lambda x: x.softmax(1), _by_rows(softmax)),
    "layer_norm": Job(
        _uniform(GRID, GRID[1:]),
        lambda x, gain: functional.layer_norm(x, gain.shape, gain),
        _by_rows(layer_norm),
    ),
    "row_sums": Job(_uniform((ROWS, 20_001)), lambda x: x.sum(1), _by_rows(row_sums, reduces=True)),
    "running_sums": Job(_uniform(GRID), lambda x: x.cumsum(1), _by_rows(running_sums, 256)),
    "max_pool": Job(
        _uniform(GRID), lambda x: functional.max_pool1d(x, 3, 1, 1), _by_rows(max_pool)
    ),
    "transpose": Job(_uniform(GRID), lambda x: x.t().contiguous(), _transposed),
    "cross_entropy": Job(
        _scores_and_labels,
        lambda x, labels: functional.cross_entropy(x, labels, reduction="none"),
        _by_rows(cross_entropy, reduces=True),
    ),
    "matmul": Job(_uniform((ROWS, 300), (300, 90), dtype=torch.float16), torch.mm, product),
}
