"""One program under `launchbench try`, and the same program really changed."""

import json
import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.commands import LAUNCHBENCH, timed

RUNS_OF_A_BUILD = 3


@dataclass
class Subject:
    folder: Path
    before: Sequence[object]
    after: Sequence[object]
    """The two builds' commands."""
    kernel: str
    tuning: Sequence[object]
    """The options with which `tune` finds just the launch of `after`."""
    step: str = r"^(\d+)$"
    """Finds the mean step in what a build prints, in any unit."""

    @property
    def name(self) -> str:
        return self.folder.name

    def capture_and_tune(self) -> None:
        capture = ["capture", "--kernel", self.kernel, "--skip", 20, "--out", "captured"]
        timed([LAUNCHBENCH, *capture, "--", *self.before], self.folder)
        tune = ["tune", *self.tuning, "--capture", "captured", "--out", "tuned"]
        timed([LAUNCHBENCH, *tune, "--quick", "--axis", "cache=warm"], self.folder)

    def _step_in(self, printed: str) -> float:
        if found := re.search(self.step, printed, re.MULTILINE):
            return float(found[1])
        raise RuntimeError(f"{self.name} printed no step")

    def _try(self, *options: str) -> tuple[str, Any]:
        out = self.folder / f"trial{len(list(self.folder.glob('trial*')))}"
        command = [LAUNCHBENCH, "try", "--from", "tuned", "--out", out, *options]
        printed, _ = timed([*command, "--", *self.before], self.folder, may_fail=True)
        return printed, json.loads((out / "trial.json").read_text())

    def trial(self) -> Any:
        return self._try()[1]

    def kept_step(self) -> float:
        return self._step_in(self._try("--keep")[0])

    def steps(self) -> tuple[float, float]:
        """Of the two builds, one run after the other."""
        return self._step_in(timed(self.before)[0]), self._step_in(timed(self.after)[0])


def print_gains(subjects: Iterable[Subject]) -> None:
    print("program,rebuilt_gain,rebuilt_spread,gain,gain_low,gain_high,verdict,kept_over_rebuilt")
    for subject in subjects:
        rounds = [(*subject.steps(), subject.kept_step()) for _ in range(RUNS_OF_A_BUILD)]
        gains = [before / after for before, after, _ in rounds]
        trial = subject.trial()
        figures = [statistics.median(gains), max(gains) / min(gains) - 1]
        figures += [trial[key] or 0 for key in ("gain", "gain_low", "gain_high")]
        over_rebuilt = statistics.median(kept / after for _, after, kept in rounds)
        cells = [*(f"{each:.3f}" for each in figures), trial["verdict"], f"{over_rebuilt:.3f}"]
        print(subject.name, *cells, sep=",", flush=True)
