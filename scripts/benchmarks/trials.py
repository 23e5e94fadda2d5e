"""Sets what `launchbench try` measures beside programs that are really rebuilt with the change."""

import json
import statistics
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.commands import timed
from benchmarks.trial_subject import RUNS_OF_A_BUILD, Subject, print_gains

HERE = Path(__file__).parent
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


def _build(program: Program, launch: Launch, path: Path) -> list[object]:
    if program.is_pytorch:
        script = HERE / "swappable_model.py"
        return [sys.executable, script, launch.kernel, launch.grid, launch.block]
    macros = [f"-DKERNEL={launch.kernel}", f"-DGRID={launch.grid}", f"-DBLOCK={launch.block}"]
    timed(["nvcc", "-O2", "-arch=native", *macros, "-o", path, HERE / "swappable.cu"])
    own = program
    return [path, own.steps, own.elements, own.gpu_ns, own.host_ns, own.negative]


def _subject(program: Program, folder: Path) -> Subject:
    folder.mkdir(parents=True)
    after = program.after
    tuning = [HERE / "swappable_kernels.cu", "--kernel", after.kernel]
    subject = Subject(
        folder,
        before=_build(program, program.before, folder / "before"),
        after=_build(program, after, folder / "after"),
        kernel=f"^{program.before.kernel}$",
        tuning=[*tuning, "--grid", after.grid, "--block", after.block],
    )
    subject.capture_and_tune()
    return subject


def _subjects(programs: Mapping[str, Program], out: Path) -> list[Subject]:
    with ThreadPoolExecutor() as pool:
        return list(pool.map(_subject, programs.values(), [out / name for name in programs]))


def _with_a_gain_of_one_percent(out: Path) -> Program:
    subject = _subject(PROGRAMS["small_grid"], out / "calibration")
    steps = [subject.steps() for _ in range(RUNS_OF_A_BUILD)]
    step_ns = 100 * statistics.median(before - after for before, after in steps)
    return Program(NARROW, WIDE, steps=round(10e9 / step_ns), gpu_ns=round(step_ns))


def gains(out: Path) -> None:
    """Eight programs under try, beside the same really changed. Needs torch and CuPy."""
    print_gains(_subjects(PROGRAMS, out))


def rates(out: Path) -> None:
    """How often try finds a gain of 1%, invents one, or catches a wrong kernel."""
    programs = {
        "itself": Program(WIDE, WIDE, steps=8000),
        "wrong_in_each_tenth": Program(NARROW, WRONG, negative="each_tenth"),
        "wrong_in_the_last_tenth": Program(NARROW, WRONG, negative="late"),
        "one_percent": _with_a_gain_of_one_percent(out),
    }
    print("program,trials,faster,slower,mismatch,with_a_gain")
    for subject in _subjects(programs, out):
        trials = [subject.trial() for _ in range(TRIALS * (2 if subject.name == "itself" else 1))]
        verdicts = [each["verdict"] for each in trials]
        counts = [verdicts.count("faster"), verdicts.count("slower")]
        counts += [sum(bool(each[key]) for each in trials) for key in ("mismatch", "gain")]
        print(subject.name, len(trials), *counts, sep=",", flush=True)


def trials(out: Path) -> None:
    """Twelve programs under try: the studies try_gains and try_rates. Needs torch and CuPy."""
    gains(out)
    rates(out)


def of_other_programs(out: Path, listing: Path) -> None:
    """try_gains for your own programs: a JSON object of names and the fields of a Subject."""
    subjects = [
        Subject(out / name, **fields) for name, fields in json.loads(listing.read_text()).items()
    ]
    for subject in subjects:
        subject.folder.mkdir(parents=True)
        subject.capture_and_tune()
    print_gains(subjects)
