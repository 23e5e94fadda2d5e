"""Times the eight cases with one other tool: `python -m benchmarks.peer_harnesses TOOL [flags]`.

It prints "readings" and then JSON: nanoseconds by case, and the seconds spent measuring.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from benchmarks.commands import ROOT, timed

Cases = dict[str, Callable[[], None]]
Readings = dict[str, float]

ADD = np.dtype([("left", "u8"), ("right", "u8"), ("sum", "u8"), ("count", "u8")])


def kernel(source: str, name: str) -> Any:
    """One of launchbench's own kernels, so that every tool times the same code."""
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "kernels.cubin")
        timed(["nvcc", "-cubin", "-arch=native", "-I.", "-o", cubin, ROOT / "kernels" / source])
        return cupy.RawModule(path=str(cubin)).get_function(f"_ZN11launchbench7kernels{name}")


def eight_cases(vectors: Any) -> Cases:
    spin = kernel("spin.cu", "11spin_kernelEmPy")
    plain = kernel("add.cu", "16add_plain_kernelENS0_3AddE")
    in_runs = kernel("add.cu", "15add_runs_kernelENS0_3AddEj")

    def add(count: int) -> Any:
        return np.array([(*(row.data.ptr for row in vectors), count)], dtype=ADD)

    def launch(function: Any, grid: int, block: int, *arguments: object) -> None:
        function((grid,), (block,), arguments)

    cases: Cases = {
        f"kernel/spin/us:{us}": partial(launch, spin, 1, 1, np.uint64(us * 1000), np.uint64(0))
        for us in (0, 1, 10, 100)
    }
    for grid, block in ((1, 32), (32, 1)):
        name = f"launch/geometry/layout:{grid}x{block}/n:32"
        cases[name] = partial(launch, in_runs, grid, block, add(32), np.uint32(32 // grid))
    for count in (1 << 20, 1 << 24):
        name = f"kernel/add/impl:plain/n:{count}/cache:warm"
        cases[name] = partial(launch, plain, count // 256, 256, add(count))
    return cases


def with_cupy(cases: Cases, _flags: list[str]) -> Readings:
    from cupyx.profiler import benchmark

    times = {name: benchmark(call, name=name).gpu_times for name, call in cases.items()}
    return {name: 1e9 * float(np.median(seconds)) for name, seconds in times.items()}


def with_triton(cases: Cases, _flags: list[str]) -> Readings:
    from triton.testing import do_bench

    return {name: 1e6 * do_bench(call, return_mode="median") for name, call in cases.items()}


def with_nvbench(cases: Cases, flags: list[str]) -> Readings:
    from cuda import bench

    def run_case(state: Any) -> None:
        call = cases[state.get_string("case")]
        stream = cupy.cuda.Stream.from_external(state.get_stream())
        with stream:
            state.exec(lambda _launch: call())

    bench.register(run_case).add_string_axis("case", list(cases))
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        bench.run_all_benchmarks(["nvbench", "--json", str(report), *flags])
        states = json.loads(report.read_text())["benchmarks"][0]["states"]
    readings = {}
    for name, state in zip(cases, states, strict=True):
        values = {summary["tag"]: summary.get("data") for summary in state["summaries"]}
        figure = values.get("nv/cold/time/gpu/median") or values["nv/cold/time/gpu/mean"]
        readings[name] = 1e9 * float(figure[0]["value"])
    return readings


def main() -> None:
    tool, *flags = sys.argv[1:]
    if tool == "triton":
        import torch

        torch.cuda.synchronize()  # Its start-up is not measuring.
    vectors = cupy.asarray(np.random.default_rng(1).random((3, 1 << 24), dtype=np.float32))
    cases = eight_cases(vectors)
    start = time.perf_counter()
    readings = {"cupy": with_cupy, "triton": with_triton, "nvbench": with_nvbench}[tool](
        cases, flags
    )
    print("\nreadings", json.dumps([readings, time.perf_counter() - start]), flush=True)


if __name__ == "__main__":
    main()
