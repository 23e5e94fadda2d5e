"""Scores the advice that `launchbench advise --from` gives on traces of PyTorch's profiler."""

import json
import sys
from pathlib import Path

from benchmarks.advice import MODELS, UNSEEN_MODELS, WHEN_TOLD
from benchmarks.advice_runs import Run, import_side_by_side
from benchmarks.commands import LAUNCHBENCH, timed

PROFILED_MODEL = Path(__file__).with_name("profiled_model.py")
GAINS = ("run_gain", "run_gain_low", "run_gain_high")


def _record(folders: list[Path]) -> None:
    for folder in folders:
        folder.mkdir(parents=True)
    command = [sys.executable, WHEN_TOLD, PROFILED_MODEL]
    runs = [Run([*command, folder.name, folder], folder / "log.txt") for folder in folders]
    import_side_by_side(runs)
    for run in runs:
        run.finish()


def _row(trace: Path) -> str:
    way = trace.name.removesuffix(".json.gz")
    timed([LAUNCHBENCH, "advise", "--from", trace, "--out", trace.with_name(way)])
    (process,) = json.loads((trace.with_name(way) / "advice.json").read_text())["processes"]
    graph = next((each for each in process["advice"] if each["kind"] == "graph"), None)
    true = json.loads(trace.with_name("times.json").read_text())
    steps = [true["plain_ns"], process["run"]["mean_step_ns"], true["graphed_ns"]]
    cells = [trace.parent.name, way, *(f"{ns:.0f}" for ns in steps)]
    if graph:
        cells += [f"{graph['predictions'][0]['step_ns']:.0f}"]
        cells += [f"{graph[gain]:.3f}" for gain in GAINS]
    return ",".join(cells)


def traced_advice(out: Path) -> None:
    """A graph's step, predicted from traces of seven models. Needs torchvision."""
    folders = [out / name for name in (*MODELS, *UNSEEN_MODELS)]
    _record(folders)
    steps = (f"{which}_step_ns" for which in ("plain", "traced", "graphed", "predicted"))
    print("model", "trace", *steps, *GAINS, sep=",")
    for folder in folders:
        for trace in sorted(folder.glob("*.json.gz")):
            print(_row(trace), flush=True)
