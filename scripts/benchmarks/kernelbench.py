"""`launchbench-judge` on 30 of KernelBench's problems, and beside KernelBench's own harness."""

import contextlib
import csv
import gc
import io
import os
import runpy
import signal
import subprocess
import sys
import time
from collections.abc import Callable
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
# It is stopped then, so its total is a lower bound.
LONGEST_FOR_THE_HARNESS_S = 30
MODULE = ROOT / "build/python"
JUDGE = (sys.executable, "-m", "launchbench.judge")


def _problems_in(checkout: Path) -> list[Path]:
    return [
        next((checkout / f"KernelBench/level{level}").glob(f"{number}_*.py"))
        for level, step in EVERY_NTH_OF_LEVEL.items()
        for number in range(step, 101, step)
    ]


def _name_of(problem: Path) -> str:
    return f"{problem.parent.name}-{problem.stem}"


def _arguments_for(problem: Path, addition: str, out: Path) -> list[str]:
    """Of the judge, with a candidate that is the problem's file and this addition."""
    folder = out / _name_of(problem)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "candidate.py").write_text(problem.read_text() + addition)
    return [str(problem), str(folder / "candidate.py"), "--out", str(folder)]


def _row_of(problem: Path, out: Path) -> Row:
    results = out / _name_of(problem) / "results.csv"
    return read_rows(results)[0] if results.exists() else {"verdict": "not judged", "note": ""}


def _bytes_needed_for(problem: Path) -> float:
    """Roughly, on the GPU. It runs the model on tensors that have only shapes."""
    import torch

    with torch.device("meta"):
        names = runpy.run_path(str(problem))
        inputs, model = names["get_inputs"](), names["Model"](*names["get_init_inputs"]())
        sizes = [each.nbytes for each in model.parameters()]
        for module in model.modules():
            module.register_forward_hook(lambda _module, _in, made: sizes.append(made.nbytes))
        output = model(*inputs)
    return float(4e9 + 6 * sum(each.nbytes for each in inputs) + 4 * (output.nbytes + max(sizes)))


def compiled(out: Path, checkout: Path) -> None:
    """Judges torch.compile of 30 problems, given a checkout of KernelBench."""
    import torch

    # Compiling takes most of the time, and only the verdicts count, so several share the GPU.
    free_bytes = torch.cuda.mem_get_info()[0]
    waiting = {each: _bytes_needed_for(each) for each in _problems_in(checkout)}
    running: dict[subprocess.Popen[bytes], float] = {}
    env = os.environ | {"PYTHONPATH": str(MODULE), "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    while waiting or running:
        running = {each: size for each, size in running.items() if each.poll() is None}
        for problem in sorted(waiting, key=waiting.__getitem__, reverse=True):
            has_room = sum(running.values()) + waiting[problem] < free_bytes
            if not running or (has_room and len(running) < len(os.sched_getaffinity(0))):
                command = [*JUDGE, *_arguments_for(problem, COMPILED, out)]
                running[subprocess.Popen(command, env=env, stdout=sys.stderr)] = waiting.pop(
                    problem
                )
        time.sleep(0.1)
    # The judge goes on with those that lacked memory after all.
    for problem in _problems_in(checkout):
        if _row_of(problem, out).get("outcome", "skipped") == "skipped":
            command = [*JUDGE, *_arguments_for(problem, COMPILED, out)]
            subprocess.run(command, env=env, stdout=sys.stderr, check=False)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["problem", "verdict", "error", "note"])
    for problem in _problems_in(checkout):
        row = _row_of(problem, out)
        note = "" if row["verdict"] == "right" else row["note"]
        table.writerow([_name_of(problem), row["verdict"], row.get("relative_error"), note])


class _OutOfTime(BaseException):
    """The harness catches every Exception."""


def _give_up(*_: object) -> None:
    raise _OutOfTime


def _by_the_harness(checkout: Path) -> Callable[[Path], float]:
    sys.path.insert(0, str(checkout / "src"))
    from kernelbench.eval import eval_kernel_against_ref

    def seconds_for(problem: Path) -> float:
        source = problem.read_text()
        start = time.perf_counter()
        signal.signal(signal.SIGALRM, _give_up)
        signal.alarm(LONGEST_FOR_THE_HARNESS_S)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                result = eval_kernel_against_ref(source, source + UNCHANGED, **HARNESS_OPTIONS)
        except _OutOfTime:
            return LONGEST_FOR_THE_HARNESS_S
        finally:
            signal.alarm(0)
        if not (result.correctness and result.runtime > 0):
            raise RuntimeError(f"its harness failed on {problem.name}: {result.metadata}")
        return time.perf_counter() - start

    return seconds_for


def judging(out: Path, checkout: Path) -> None:
    """Seconds to judge the same 30 unchanged, so with nothing to compile, beside its harness."""
    import torch

    sys.path.insert(0, str(MODULE))
    from launchbench.judge import cli

    # Both run in this process, so neither time holds the import of PyTorch.
    by_the_harness = _by_the_harness(checkout)
    print("problem,verdict,launchbench_s,kernelbench_s")
    for problem in _problems_in(checkout):
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            cli.main(_arguments_for(problem, UNCHANGED, out))
        ours = time.perf_counter() - start
        gc.collect()
        torch.cuda.empty_cache()
        theirs = by_the_harness(problem)
        gc.collect()
        torch.cuda.empty_cache()
        verdict = _row_of(problem, out)["verdict"]
        print(f"{_name_of(problem)},{verdict},{ours:.2f},{theirs:.2f}", flush=True)
