"""`launchbench-judge` on 30 of KernelBench's problems, and beside KernelBench's own harness."""

import contextlib
import csv
import io
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.commands import ROOT, Row, read_rows

# Each level has 100 problems. Level 2 has the chains of operators that fusing is for.
EVERY_NTH_OF_LEVEL = {1: 10, 2: 5}
COMPILED = """
class ModelNew(Model):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.forward = torch.compile(self.forward)
"""
UNCHANGED = "\nclass ModelNew(Model):\n    pass\n"
# As in its scripts/eval_from_generations.py.
HARNESS_OPTIONS = {"num_correct_trials": 5, "num_perf_trials": 100, "measure_performance": True}
# Compiling takes most of the time, and only the verdicts count, so several may share the GPU.
JUDGED_AT_ONCE = 8
# But not those whose inputs are larger than this.
LARGE_BYTES = 1 << 30


def _problems_in(checkout: Path) -> list[Path]:
    return [
        next((checkout / f"KernelBench/level{level}").glob(f"{number}_*.py"))
        for level, step in EVERY_NTH_OF_LEVEL.items()
        for number in range(step, 101, step)
    ]


def _name_of(problem: Path) -> str:
    return f"{problem.parent.name}-{problem.stem}"


def _judge(problem: Path, addition: str, out: Path) -> tuple[Row, float]:
    """The candidate's row, and the seconds that it took once PyTorch had been imported."""
    sys.path.insert(0, str(ROOT / "build/python"))
    from launchbench.judge import cli

    folder = out / _name_of(problem)
    folder.mkdir(parents=True)
    candidate = folder / "candidate.py"
    candidate.write_text(problem.read_text() + addition)
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        code = cli.main([str(problem), str(candidate), "--out", str(folder)])
    seconds = time.perf_counter() - start
    if code > 1:
        return {"verdict": "not judged", "note": ""}, seconds
    return read_rows(folder / "results.csv")[0], seconds


def _input_bytes(problem: Path) -> int:
    import runpy

    import torch

    with torch.device("meta"):
        inputs = runpy.run_path(str(problem))["get_inputs"]()
    return sum(getattr(each, "nbytes", 0) for each in inputs)


def compiled(out: Path, checkout: Path) -> None:
    """Judges torch.compile of 30 problems, given a checkout of KernelBench."""
    problems = _problems_in(checkout)
    small = ProcessPoolExecutor(JUDGED_AT_ONCE, get_context("spawn"))
    large = ProcessPoolExecutor(1, get_context("spawn"))
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["problem", "verdict", "error", "note"])
    for pool, is_large in ((small, False), (large, True)):
        own = [each for each in problems if (_input_bytes(each) > LARGE_BYTES) == is_large]
        with pool:
            results = [pool.submit(_judge, each, COMPILED, out) for each in own]
            for problem, result in zip(own, results, strict=True):
                row, _ = result.result()
                note = "" if row["verdict"] == "right" else row["note"]
                table.writerow([_name_of(problem), row["verdict"], row.get("relative_error"), note])
                sys.stdout.flush()


def _by_the_harness(checkout: Path) -> Callable[[Path], float]:
    sys.path.insert(0, str(checkout / "src"))
    from kernelbench.eval import eval_kernel_against_ref

    def seconds_for(problem: Path) -> float:
        source = problem.read_text()
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            result = eval_kernel_against_ref(source, source + UNCHANGED, **HARNESS_OPTIONS)
        if not (result.correctness and result.runtime > 0):
            raise RuntimeError(f"its harness failed on {problem.name}: {result.metadata}")
        return time.perf_counter() - start

    return seconds_for


def judging(out: Path, checkout: Path) -> None:
    """Seconds to judge the same 30 unchanged, so with nothing to compile, beside its harness."""
    import torch

    by_the_harness = _by_the_harness(checkout)
    print("problem,verdict,launchbench_s,kernelbench_s")
    for problem in _problems_in(checkout):
        row, ours = _judge(problem, UNCHANGED, out)
        torch.cuda.empty_cache()
        theirs = by_the_harness(problem)
        print(f"{_name_of(problem)},{row['verdict']},{ours:.2f},{theirs:.2f}", flush=True)
