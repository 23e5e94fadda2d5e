"""Scores `launchbench advise` on programs that can really make the advised change."""

import json
import math
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.advice_runs import Run, import_side_by_side
from benchmarks.advice_scores import HEADER, Score, as_row, misses
from benchmarks.commands import LAUNCHBENCH, NSYS_OPTIONS, ROOT, find_nsys, timed

EXAMPLES = ROOT / "examples/advise"
WHEN_TOLD = Path(__file__).with_name("when_told.py")
# For each source, the change that its switch makes to each of its programs.
COMPILED = {
    "loops": {
        "launches": "graph",
        "host_work": "graph",
        "waits": "waits",
        "pageable": "pageable",
        "small_copies": "small_copies",
        "allocations": "allocations",
        "wait_mode": "wait_mode",
        "gpu_bound": "graph",
        "graphed": "graph",
    },
    "runs": {
        "growing": "graph",
        "rare_slow_steps": "graph",
        "slow_start": "graph",
        "checkpoints": "graph",
        "nested": "graph",
        "fed": "graph",
        "never_waits": "graph",
        "branches": "graph",
        "chunks": "overlap",
        "prefetch": "overlap",
        "side_by_side": "overlap",
        "in_turn": "overlap",
        "host_beside": "overlap",
    },
}
MODELS = ("resnet18", "mobilenet_v3_small", "vit_b_32")
# Kept out of all work on the analysis, so that they can judge it.
UNSEEN_MODELS = ("densenet121", "shufflenet_v2_x1_0", "convnext_tiny", "swin_t")
# Nsight Systems takes several seconds over each run.
ALSO_UNDER_NSYS = "launches"
ROUNDS = 3


@dataclass
class Program:
    name: str
    change: str
    command: Sequence[object]


def _read(path: Path) -> Any:
    return json.loads(path.read_text())


def _median(values: Iterable[float | None]) -> float:
    return float(np.median([math.nan if each is None else each for each in values]))


def _promised(process: dict[str, Any], change: str) -> float:
    gains = [each["run_gain"] for each in process["advice"] if each["kind"] == change]
    return float(max(gains, default=1))


def _step_under_nsys(program: Program, out: Path) -> float:
    if program.name != ALSO_UNDER_NSYS:
        return math.nan
    options = [*NSYS_OPTIONS, "--trace=cuda", "--output", out / "trace"]
    run = Run([find_nsys(), *options, *program.command], out / "trace.txt")
    run.finish()
    return run.step_ns


def _watched(command: Sequence[object], folder: Path) -> Run:
    return Run([LAUNCHBENCH, "advise", "--out", folder, "--", *command], folder.with_suffix(".txt"))


def _score(program: Program, out: Path) -> Score:
    folders = [out / f"{program.name}-{round_}" for round_ in range(ROUNDS)]
    plain = [Run(program.command, folder.with_suffix(".alone.txt")) for folder in folders]
    watched = [_watched(program.command, folder) for folder in folders]
    # The changed step is set by the GPU, and hardly varies.
    changed = Run([*program.command, "mended"], out / f"{program.name}-mended.txt")
    pairs = list(zip(plain, watched, strict=True))
    runs = [*(run for pair in pairs for run in pair), changed]
    if WHEN_TOLD in program.command:
        import_side_by_side(runs)
    for run in runs:
        run.finish()

    processes = [_read(folder / "advice.json")["processes"][0] for folder in folders]
    pids = [_read(folder / "run.json")["pid"] for folder in folders]
    accounts = [process["run"]["account"] for process in processes]
    promised = [_promised(process, program.change) for process in processes]
    plain_step_ns = _median(run.step_ns for run in plain)
    return Score(
        program.name,
        program.change,
        plain_step_ns=plain_step_ns,
        slowed_by=_median(run.step_ns / alone.step_ns for alone, run in pairs),
        reported_step_ns=_median(process["run"]["mean_step_ns"] for process in processes),
        nsys_step_ns=_step_under_nsys(program, out),
        true_gain=plain_step_ns / changed.step_ns,
        run_gain=_median(promised),
        most_promised=max(promised),
        wall_ms=_median(1000 * run.lifetimes[pid] for run, pid in zip(watched, pids, strict=True)),
        account_ms=_median(sum(part["ns"] for part in account) / 1e6 for account in accounts),
        plain_ms=_median(1000 * run.seconds for run in plain),
        advise_ms=_median(1000 * run.seconds for run in watched),
    )


def _print_scores(programs: list[Program], out: Path) -> None:
    # This fills the cache of costs.
    _watched(programs[0].command, out / "first").finish()
    print(HEADER)
    scores = []
    for program in programs:
        scores.append(_score(program, out))
        print(as_row(scores[-1]), flush=True)
    for target, missed in misses(scores).items():
        met = len(scores) - len(missed)
        print(f"{target}: {met} of {len(scores)}", *missed, sep="; not ", file=sys.stderr)


def _in_python(name: str, script: str, *arguments: str) -> Program:
    return Program(name, "graph", [sys.executable, WHEN_TOLD, EXAMPLES / script, *arguments])


def advice(out: Path) -> None:
    """27 programs: alone, under advise, and really changed. Needs torchvision."""

    def build(source: str) -> None:
        timed(["nvcc", "-O2", "-g", "-arch=native", "-o", out / source, EXAMPLES / f"{source}.cu"])

    out.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(build, COMPILED))
    programs = [
        Program(name, change, [out / source, name])
        for source, changes in COMPILED.items()
        for name, change in changes.items()
    ]
    programs += [_in_python(name, "infer.py", name) for name in MODELS]
    programs += [_in_python("train", "train.py"), _in_python("starved", "train.py", "starved")]
    _print_scores(programs, out)


def unseen(out: Path) -> None:
    """The same for four models that advise was not developed with."""
    out.mkdir(parents=True)
    _print_scores([_in_python(name, "infer.py", name) for name in UNSEEN_MODELS], out)


def endless(out: Path) -> None:
    """What advise holds and stores for 100 million launches, on the tests' stand-in driver."""
    program = ROOT / "build/tests/pretend/launchbench_pretend_program"
    print("launches,counted,added_memory_mb,disk_mb")
    for launches in (1_000_000, 10_000_000, 100_000_000):
        folder = out / str(launches)
        command = [program, "start", f"launches={launches}", "succeed"]
        alone, _ = timed(command)
        watched, _ = timed([LAUNCHBENCH, "advise", "--out", folder, "--", *command])
        added_kib = int(watched.split()[0]) - int(alone.split()[0])
        disk_bytes = sum(path.stat().st_size for path in folder.iterdir())
        (process,) = _read(folder / "advice.json")["processes"]
        counted = process["run"]["gpu_ops"]
        print(f"{launches},{counted},{added_kib * 1024 / 1e6:.0f},{disk_bytes / 1e6:.0f}")
