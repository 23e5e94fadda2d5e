"""Running the built programs."""

import csv
import shutil
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAUNCHBENCH = ROOT / "build/bin/launchbench"
EIGHT_CASES = (
    "kernel/spin|geometry/layout:(1x32|32x1)/n:32/|add/impl:plain/n:(1048576|16777216)/cache:warm"
)

NSYS_OPTIONS = ("profile", "--sample=none", "--cpuctxsw=none", "--force-overwrite=true")

Row = dict[str, str]


def find_nsys() -> str:
    bundled = sorted(Path("/opt/nvidia").glob("nsight-*/*/host/target-linux-*/nsys"))
    return shutil.which("nsys") or str(bundled[-1] if bundled else "nsys")


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def timed(
    command: Sequence[object], folder: Path = ROOT, may_fail: bool = False
) -> tuple[str, float]:
    """The command's output and wall time. Raises RuntimeError with its last line if it fails."""
    start = time.perf_counter()
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, cwd=folder, check=False)
    if done.returncode not in ((0, 1) if may_fail else (0,)):
        raise RuntimeError((done.stderr.strip() or "it failed").splitlines()[-1])
    return done.stdout, time.perf_counter() - start


@dataclass
class Measured:
    rows: list[Row]
    seconds: float

    @property
    def medians(self) -> dict[str, float]:
        return {row["name"]: float(row["median_ns"]) for row in self.rows if row["median_ns"]}


def measure(
    out: Path, *arguments: object, program: Path = LAUNCHBENCH, may_fail: bool = False
) -> Measured:
    """With `may_fail`, cases that fail are no error."""
    _, seconds = timed([program, *arguments, "--out", out], may_fail=may_fail)
    return Measured(read_rows(out / "results.csv"), seconds)
