"""The step of each side of a `launchbench try`, over the run."""

import json
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from launchbench_report.charts.canvas import COLOURS, MARKERS, STYLE, WIDTH, add_legend, key, label
from launchbench_report.model import InputError
from launchbench_report.text import time_unit

TRIAL_FILE = "trial.json"
TRIAL_VERSION = 1

Points = list[tuple[float, float]]


def is_a_trial(path: Path) -> bool:
    return (path / TRIAL_FILE).is_file()


def _points_by_side(path: Path) -> dict[str, Points]:
    """Seconds into the run, and nanoseconds a step."""
    try:
        trial = json.loads(path.read_bytes())
        if trial["format_version"] != TRIAL_VERSION:
            raise InputError(f"{path} has a format version that this program does not read")
        names = [label(str(side["name"]), 70) for side in trial["sides"]]
        points: dict[str, Points] = {}
        for block in sorted(trial["blocks"], key=lambda each: each["side"]):
            point = (block["start_ns"] / 1e9, block["ns"] / block["steps"])
            points.setdefault(names[block["side"]], []).append(point)
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error!r}") from error
    return points


def draw_trial(folder: Path, chart: Path) -> bool:
    """False for a trial that has no verdict, and so no chart."""
    by_side = _points_by_side(folder / TRIAL_FILE)
    if not by_side:
        return False
    ns_in_it, unit = time_unit(max(ns for points in by_side.values() for _, ns in points))
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(WIDTH, 3.8), layout="constrained")
        axes = figure.subplots()
        keys = []
        for number, (name, points) in enumerate(by_side.items()):
            colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
            seconds, steps = zip(*((at, ns / ns_in_it) for at, ns in points), strict=True)
            axes.plot(seconds, steps, marker, color=colour, markersize=3)
            keys.append(key(name, color=colour, marker=marker, linestyle=""))
        axes.set(xlabel="seconds since CUDA started", ylabel=f"mean step of a block ({unit})")
        axes.set_ylim(bottom=0)
        figure.suptitle("The program's step on each side of the trial", x=0.01, ha="left")
        add_legend(figure, keys)
        figure.savefig(chart, dpi=130)
    return True
