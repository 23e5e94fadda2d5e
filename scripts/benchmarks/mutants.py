"""Plants faults in right Triton kernels, and counts those that each check catches."""

import csv
import multiprocessing
import os
import runpy
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from benchmarks.commands import ROOT
from benchmarks.mutations import mutants_of

KERNELS = Path(__file__).with_name("right_kernels.py")
# A mutant changes no output if it stays within this many units in the last place of the largest.
SAME_WITHIN_ULPS = 4
KERNELBENCH_TRIALS = 5
FAULTED = "it faulted the GPU"


class Outcome(NamedTuple):
    is_a_fault: bool
    launchbench: str
    """Why it is wrong; empty if it passed."""
    kernelbench_catches: bool


def _changes_an_output(right: Any, mutant: Any) -> bool:
    """Against the kernel itself, on its own inputs and on signed ones, with no memory left over."""
    import torch

    torch.use_deterministic_algorithms(True, warn_only=True)  # Its empty tensors then hold NaN.
    try:
        for is_signed in (False, True, True):
            inputs = right.inputs()
            for each in inputs:
                if is_signed and each.is_floating_point():
                    each.normal_(std=4)
            expected, found = right.triton(*inputs), mutant.triton(*inputs)
            limit = SAME_WITHIN_ULPS * torch.finfo(expected.dtype).eps * expected.abs().max()
            if not ((found - expected).abs() <= limit).all():
                return True
        return False
    finally:
        torch.use_deterministic_algorithms(False)


def _kernelbench_catches(job: Any) -> bool:
    """Its rule: `allclose` on a few draws, within 1e-4 for float32 and 1e-2 for 16 bits."""
    import torch

    for _ in range(KERNELBENCH_TRIALS):
        inputs = job.inputs()
        expected, found = job.reference(*inputs), job.triton(*inputs)
        tolerance = 1e-4 if expected.dtype == torch.float32 else 1e-2
        if not torch.allclose(expected, found, tolerance, tolerance):
            return True
    return False


def _try(right: Any, mutant: Any) -> Outcome:
    import triton

    import launchbench

    try:
        is_a_fault = _changes_an_output(right, mutant)
    except triton.CompilationError:
        return Outcome(False, "", False)
    kernelbench_catches = _kernelbench_catches(mutant)
    # Times mean nothing here, with other processes on the GPU. This timer makes no use of them.
    result = launchbench.compare(
        {"triton": mutant.triton},
        reference=mutant.reference,
        inputs=mutant.inputs,
        timer="host",
        budget_s=0.001,
    )
    return Outcome(is_a_fault, result.wrong.get("triton", ""), kernelbench_catches)


def _serve(connection: Connection) -> None:
    """Ends when a mutant has faulted the GPU."""
    sys.path.insert(0, str(ROOT / "build/python"))
    right = runpy.run_path(str(KERNELS))["JOBS"]
    while request := connection.recv():
        name, path = request
        try:
            connection.send(_try(right[name], _jobs_in(path)[name]))
        except RuntimeError as error:
            if not any(word in str(error).lower() for word in ("illegal", "misaligned")):
                raise
            connection.send(Outcome(True, FAULTED, True))
            os._exit(0)


def _jobs_in(path: Path) -> Any:
    from launchbench.judge.sources import load_module

    return load_module(path, path.stem).JOBS


def _work_through(waiting: SimpleQueue[tuple[str, Path]], start: Callable[[], Connection]) -> Any:
    outcomes: dict[Path, Outcome] = {}
    connection = start()
    while True:
        try:
            name, path = waiting.get_nowait()
        except Empty:
            connection.send(None)
            return outcomes
        connection.send((name, path))
        outcomes[path] = connection.recv()
        if outcomes[path].launchbench == FAULTED:
            connection = start()


def _outcomes_of(files: list[tuple[str, Path]]) -> dict[Path, Outcome]:
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["torch", "triton"])

    def start() -> Connection:
        ours, theirs = processes.Pipe()
        with theirs:
            processes.Process(target=_serve, args=(theirs,), daemon=True).start()
        return ours

    waiting: SimpleQueue[tuple[str, Path]] = SimpleQueue()
    for each in files:
        waiting.put(each)
    cores = len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(cores) as threads:
        parts = [threads.submit(_work_through, waiting, start) for _ in range(cores)]
        return {path: each for part in parts for path, each in part.result().items()}


def mutants(out: Path) -> None:
    """Faults planted in 11 Triton kernels, and how many `compare` catches. Needs Triton."""
    out.mkdir(parents=True)
    source = KERNELS.read_text()
    planted = {}
    names = [part.split()[1].partition("(")[0] for part in source.split("@triton.jit\n")[1:]]
    for name in names:
        for number, mutant in enumerate(mutants_of(source, name)):
            path = out / f"{name}_{number}.py"
            path.write_text(mutant.source)
            planted[path] = (name, mutant)
    outcomes = _outcomes_of([(name, path) for path, (name, _) in planted.items()])

    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["kernel", "kind", "change", "changes_an_output", "launchbench", "kernelbench"])
    for path, (name, mutant) in planted.items():
        is_a_fault, cause, kernelbench_catches = outcomes[path]
        verdicts = ["wrong" if each else "right" for each in (cause, kernelbench_catches)]
        table.writerow([name, mutant.kind, mutant.change, int(is_a_fault), *verdicts])
        path.with_suffix(".txt").write_text(cause)
    faults = [each for each in outcomes.values() if each.is_a_fault]
    ours = sum(bool(each.launchbench) for each in faults)
    theirs = sum(each.kernelbench_catches for each in faults)
    print(
        f"{len(faults)} of {len(outcomes)} mutants change an output. launchbench catches {ours} "
        f"({ours / len(faults):.1%}), and KernelBench's rule {theirs} "
        f"({theirs / len(faults):.1%}).",
        file=sys.stderr,
    )
