"""Scores the gains that `launchbench advise` predicts for TF32, half precision and fusion."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks.advice_runs import Run, import_side_by_side
from benchmarks.commands import LAUNCHBENCH, timed

BUSY_MODEL = Path(__file__).with_name("busy_model.py")
CHANGES = ("tf32", "half_precision", "fusion")


def _process_in(folder: Path) -> Any:
    return json.loads((folder / "advice.json").read_text())["processes"][0]


def _shares_by_function(process: dict[str, Any]) -> Counter[str]:
    shares: Counter[str] = Counter()
    total_ns = sum(line["gpu_ns"] for line in process["lines"])
    for line in process["lines"]:
        shares[line["function"]] += line["gpu_ns"] / total_ns
    del shares[""]
    return shares


def row_of(folder: Path) -> str:
    true_ns = json.loads((folder / "times.json").read_text())
    live = _process_in(folder / "live")
    promised = {each["kind"]: each["run_gain"] for each in live["advice"]}
    cells = [(true_ns["plain"] / true_ns[change], promised.get(change, 1)) for change in CHANGES]
    timed([LAUNCHBENCH, "advise", "--from", folder / "trace.json.gz", "--out", folder / "traced"])
    traced = _process_in(folder / "traced")
    agreeing = _shares_by_function(live) & _shares_by_function(traced)
    gains = [f"{gain:.3f}" for pair in cells for gain in pair]
    # A trace cannot tell an installed model's lines from the user's, so the two differ there.
    is_installed = any("torchvision" in line["file"] for line in traced["lines"])
    return ",".join([folder.name, *gains, "" if is_installed else f"{agreeing.total():.3f}"])


def _print_scores(names: list[str], out: Path) -> None:
    runs = []
    for name in names:
        folder = out / name
        folder.mkdir(parents=True)
        command = [sys.executable, BUSY_MODEL, name]
        watched = [LAUNCHBENCH, "advise", "--out", folder / "live", "--", *command]
        runs += [Run([*command, folder], folder / "changed.txt"), Run(watched, folder / "live.txt")]
    import_side_by_side(runs)
    for run in runs:
        run.finish()
    gains = (f"{change}_{side}" for change in CHANGES for side in ("true", "predicted"))
    print("model", *gains, "gpu_time_in_the_traced_function", sep=",")
    for name in names:
        print(row_of(out / name), flush=True)


def kernel_changes(out: Path) -> None:
    """Eighteen GPU-bound models: under advise, really changed, and traced. Needs torchvision."""
    from benchmarks.busy_model import MODELS

    _print_scores(list(MODELS), out)


def unseen_changes(out: Path) -> None:
    """The same for six more, which were first scored unseen."""
    from benchmarks.busy_model import UNSEEN_MODELS

    _print_scores(list(UNSEEN_MODELS), out)
