"""Sets what `launchbench try` measures beside programs that are really rebuilt with the change."""

import json
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks.commands import LAUNCHBENCH, timed

HERE = Path(__file__).parent
RUNS_OF_A_BUILD = 3
TRIALS = 10


@dataclass(frozen=True)
class Launch:
    kernel: str
    grid: int
    block: int


@dataclass(frozen=True)
class Program:
    before: Launch
    after: Launch
    steps: int = 4000
    elements: int = 1 << 20
    gpu_ns: int = 50_000
    host_ns: int = 0
    negative: str = "never"
    is_pytorch: bool = False


WIDE = Launch("scale", 4096, 256)
NARROW = Launch("scale", 32, 256)
WRONG = replace(WIDE, kernel="scale_positive")
PROGRAMS = {
    "small_grid": Program(NARROW, WIDE),
    "small_block": Program(Launch("scale", 132, 32), Launch("scale", 132, 1024)),
    "uncoalesced": Program(replace(WIDE, kernel="scale_by_columns"), WIDE),
    "constant": Program(replace(WIDE, kernel="cube_by_power"), replace(WIDE, kernel="cube")),
    "slower": Program(WIDE, NARROW),
    "large": Program(NARROW, WIDE, steps=1000, elements=1 << 24),
    "host_bound": Program(NARROW, WIDE, host_ns=200_000),
    "pytorch": Program(NARROW, WIDE, is_pytorch=True),
}


class Subject:
    """A program, built both ways, with its first launch captured and the second tuned."""

    def __init__(self, program: Program, folder: Path) -> None:
        self.program, self.folder = program, folder
        folder.mkdir(parents=True)
        with ThreadPoolExecutor() as pool:
            self.before, self.after = pool.map(
                self._build, ("before", "after"), (program.before, program.after)
            )
        self._tune()
        self.trials = 0

    def _build(self, name: str, launch: Launch) -> list[object]:
        own = self.program
        if own.is_pytorch:
            script = HERE / "swappable_model.py"
            return [sys.executable, script, launch.kernel, launch.grid, launch.block]
        macros = [f"-DKERNEL={launch.kernel}", f"-DGRID={launch.grid}", f"-DBLOCK={launch.block}"]
        path = self.folder / name
        timed(["nvcc", "-O2", "-arch=native", *macros, "-o", path, HERE / "swappable.cu"])
        return [path, own.steps, own.elements, own.gpu_ns, own.host_ns, own.negative]

    def _tune(self) -> None:
        before, after = self.program.before, self.program.after
        capture = ["capture", "--kernel", f"^{before.kernel}$", "--skip", 20, "--out", "captured"]
        timed([LAUNCHBENCH, *capture, "--", *self.before], self.folder)
        tune = ["tune", HERE / "swappable_kernels.cu", "--capture", "captured", "--out", "tuned"]
        tune += ["--kernel", after.kernel, "--grid", after.grid, "--block", after.block]
        timed([LAUNCHBENCH, *tune, "--quick", "--axis", "cache=warm"], self.folder)

    def _try(self, *options: str) -> tuple[str, Any]:
        self.trials += 1
        out = self.folder / f"trial{self.trials}"
        command = [LAUNCHBENCH, "try", "--from", "tuned", "--out", out, *options]
        printed, _ = timed([*command, "--", *self.before], self.folder, may_fail=True)
        return printed, json.loads((out / "trial.json").read_text())

    def trial(self) -> Any:
        return self._try()[1]

    def kept_ns(self) -> float:
        return float(self._try("--keep")[0])

    def steps_ns(self) -> list[tuple[float, float]]:
        """Of the two builds, run in turns."""
        return [
            (float(timed(self.before)[0]), float(timed(self.after)[0]))
            for _ in range(RUNS_OF_A_BUILD)
        ]


def _print_gains(out: Path) -> None:
    print("program,rebuilt_gain,rebuilt_spread,gain,gain_low,gain_high,verdict,kept_over_rebuilt")
    for name, program in PROGRAMS.items():
        subject = Subject(program, out / name)
        steps_ns = subject.steps_ns()
        gains = [before / after for before, after in steps_ns]
        trial = subject.trial()
        figures = [statistics.median(gains), max(gains) / min(gains) - 1]
        figures += [trial[key] or 0 for key in ("gain", "gain_low", "gain_high")]
        kept = subject.kept_ns() / statistics.median(after for _, after in steps_ns)
        cells = [*(f"{each:.3f}" for each in figures), trial["verdict"], f"{kept:.3f}"]
        print(name, *cells, sep=",", flush=True)


def _with_a_gain_of_one_percent(out: Path) -> Program:
    steps_ns = Subject(PROGRAMS["small_grid"], out / "calibration").steps_ns()
    step_ns = 100 * statistics.median(before - after for before, after in steps_ns)
    return Program(NARROW, WIDE, steps=round(10e9 / step_ns), gpu_ns=round(step_ns))


def _print_rates(out: Path) -> None:
    print("program,trials,faster,slower,mismatch,with_a_gain")
    for name, program, count in (
        ("one_percent", _with_a_gain_of_one_percent(out), TRIALS),
        ("itself", Program(WIDE, WIDE, steps=8000), 2 * TRIALS),
        ("wrong_in_each_tenth", Program(NARROW, WRONG, negative="each_tenth"), TRIALS),
        ("wrong_in_the_last_tenth", Program(NARROW, WRONG, negative="late"), TRIALS),
    ):
        subject = Subject(program, out / name)
        trials = [subject.trial() for _ in range(count)]
        verdicts = [each["verdict"] for each in trials]
        counts = [verdicts.count("faster"), verdicts.count("slower")]
        counts += [sum(bool(each[key]) for each in trials) for key in ("mismatch", "gain")]
        print(name, count, *counts, sep=",", flush=True)


def trials(out: Path) -> None:
    """Twelve programs under try, beside the same really changed. Needs torch."""
    _print_gains(out)
    _print_rates(out)
