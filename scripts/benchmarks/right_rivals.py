"""Right kernels that `compare` must accept with its default options."""

import ast
import csv
import itertools
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.commands import ROOT

STARTS_OF_TESTS = ("torch.manual_seed", "def test_", "@pytest", "@triton.testing")


class Trial(NamedTuple):
    name: str
    inputs: Callable[[], list[Any]]
    reference: Callable[..., Any]
    rival: Callable[..., Any]
    gradients: bool = False


def _normal(dtype: Any, *shapes: tuple[int, ...], spread: float = 1) -> Callable[[], list[Any]]:
    import torch

    return lambda: [(spread * torch.randn(shape, device="cuda")).to(dtype) for shape in shapes]


def _attention(backend: str, causal: bool, q: Any, k: Any, v: Any, scale: Any = None) -> Any:
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    with sdpa_kernel(getattr(SDPBackend, backend)):
        attend = torch.nn.functional.scaled_dot_product_attention
        return attend(q, k, v, is_causal=causal, scale=scale)


def _in_tf32(a: Any, b: Any) -> Any:
    import torch

    torch.set_float32_matmul_precision("high")
    try:
        return a @ b
    finally:
        torch.set_float32_matmul_precision("highest")


def _own_trials() -> Iterator[Trial]:
    import torch

    from benchmarks.right_kernels import JOBS, product

    for name, job in JOBS.items():
        yield Trial(name, *job)
    square = (1024, 1024)
    yield Trial("tf32 normal", _normal(torch.float32, square, square), _in_tf32, product)
    yield Trial("tf32 uniform", lambda: [*torch.rand(2, *square, device="cuda")], _in_tf32, product)
    yield Trial(
        "fp8 product",
        _normal(torch.float8_e4m3fn, square, square),
        lambda a, b: (a.float() @ b.float()).bfloat16(),
        partial(product, dtype=torch.bfloat16),
    )
    for backend in ("FLASH_ATTENTION", "EFFICIENT_ATTENTION", "CUDNN_ATTENTION"):
        for causal in (False, True):
            yield Trial(
                f"{backend.lower()}{' causal' * causal}",
                _normal(torch.bfloat16, *[(2, 8, 1024, 64)] * 3),
                partial(_attention, "MATH", causal),
                partial(_attention, backend, causal),
                gradients=True,
            )


def _tutorial(folder: Path, number: int, out: Path) -> Any:
    """Without the tests and benchmarks that follow its last kernel's launcher."""
    from launchbench.judge.sources import load_module

    (path,) = folder.glob(f"{number:02}-*.py")
    kept = itertools.takewhile(
        lambda each: not ast.unparse(each).startswith(STARTS_OF_TESTS),
        ast.parse(path.read_text()).body,
    )
    own = out / f"tutorial_{number}.py"
    own.write_text("\n".join(map(ast.unparse, kept)))
    return load_module(own, own.stem)


def _tutorial_trials(folder: Path, out: Path) -> Iterator[Trial]:
    import torch

    half, fp8 = torch.float16, torch.float8_e5m2
    size = (98_432,)
    yield Trial("add", _normal(torch.float32, size, size), torch.add, _tutorial(folder, 1, out).add)
    softmax = _tutorial(folder, 2, out).softmax
    yield Trial("softmax", _normal(torch.float32, (1823, 781)), lambda x: x.softmax(1), softmax)
    matmul = _tutorial(folder, 3, out).matmul
    squares = [(512, 512)] * 2
    yield Trial("matmul", _normal(half, *squares), torch.mm, matmul)
    yield Trial(
        "matmul fp8",
        _normal(fp8, *squares),
        lambda a, b: a.half() @ b.half().t(),
        lambda a, b: matmul(a, b.t()),
    )
    layer_norm = _tutorial(folder, 5, out).layer_norm
    yield Trial(
        "layer norm",
        _normal(half, (1151, 8192), (8192,), (8192,)),
        lambda x, w, b: torch.nn.functional.layer_norm(x, w.shape, w, b, 1e-5),
        lambda x, w, b: layer_norm(x, w.shape, w, b, 1e-5),
        gradients=True,
    )
    # With this it compiles one configuration, where it would autotune dozens.
    os.environ["PYTEST_VERSION"] = "any"
    attention = _tutorial(folder, 6, out).attention
    heads = [(2, 4, 1024, 64)] * 3
    yield Trial(
        "attention",
        _normal(half, *heads, spread=0.5),
        partial(_attention, "MATH", True, scale=0.5),
        lambda q, k, v: attention(q, k, v, True, 0.5, False),
        gradients=True,
    )
    # With fp8 it reads the values of every head but the first from outside their tensor.
    yield Trial(
        "attention fp8",
        _normal(fp8, *[(1, 1, 1024, 64)] * 3, spread=0.5),
        lambda q, k, v: _attention("MATH", True, q.float(), k.float(), v.float(), 0.5).to(fp8),
        lambda q, k, v: attention(q, k, v.mT.contiguous().mT, True, 0.5, False),
    )


def _as_closures(trial: Trial) -> dict[str, Callable[[], Any]]:
    """As a user without `inputs=` would write it."""
    import torch

    inputs = [each.requires_grad_(trial.gradients) for each in trial.inputs()]
    from_above = torch.randn_like(trial.reference(*inputs)) if trial.gradients else None

    def call(function: Callable[..., Any]) -> Any:
        out = function(*inputs)
        return torch.autograd.grad(out, inputs, from_above) if trial.gradients else out

    return {"torch": partial(call, trial.reference), "rival": partial(call, trial.rival)}


def _print_verdicts(trials: Iterator[Trial]) -> None:
    sys.path.insert(0, str(ROOT / "build/python"))
    import launchbench

    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["kernel", "form", "verdict", "error", "cause"])
    for trial in trials:
        rivals = {"torch": trial.reference, "rival": trial.rival}
        results = {
            "closures": launchbench.compare(_as_closures(trial)),
            "inputs=": launchbench.compare(rivals, inputs=trial.inputs, gradients=trial.gradients),
        }
        for form, result in results.items():
            if cause := result.wrong.get("rival") or result.unchecked.get("rival"):
                verdict = "wrong" if "rival" in result.wrong else "cannot tell"
                table.writerow([trial.name, form, verdict, "", cause])
            else:
                error = result["rival"].metrics["relative_error"]
                table.writerow([trial.name, form, "right", f"{error:.2g}", ""])
        sys.stdout.flush()


def right_rivals(_out: Path) -> None:
    """Those 11 kernels unchanged, TF32, fp8 and the gradients of PyTorch's attention."""
    _print_verdicts(_own_trials())


def tutorials(out: Path, folder: Path) -> None:
    """The same for Triton's tutorials, given the folder python/tutorials of its repository."""
    out.mkdir(parents=True)
    _print_verdicts(_tutorial_trials(folder, out))
