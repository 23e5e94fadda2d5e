"""The charts of one tuned problem."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from launchbench_report.charts.canvas import COLOURS, GREY, WIDTH, label, scale_values
from launchbench_report.effects import by_value, importance
from launchbench_report.model import AxisValue, Row, TunedProblem, Usage
from launchbench_report.text import duration, figure

MOST_TICKS = 16
MOST_LABELLED_CELLS = 144
# Beyond this many times the best, how much slower no longer matters.
DARKEST_SLOWDOWN = 4.0


def _set_ticks(axes: Axes, side: str, values: Sequence[AxisValue], most: int) -> None:
    step = math.ceil(len(values) / most)
    names = [label(value, 14) for value in values[::step]]
    axis = axes.xaxis if side == "x" else axes.yaxis
    axis.set_ticks(range(0, len(values), step), names)
    if side == "x" and sum(map(len, names)) > 4 * most:
        axis.set_tick_params(labelrotation=45)


def heat_map(rows: Sequence[Row], across: str, down: str) -> Figure:
    columns, lines = list(by_value(rows, across)), by_value(rows, down)
    times = np.full((len(lines), len(columns)), np.nan)
    for y, line in enumerate(lines.values()):
        for value, cell in by_value(line, across).items():
            times[y, columns.index(value)] = min(row.median for row in cell)
    slowdowns = times / np.nanmin(times)
    darkest = min(max(float(np.nanmax(slowdowns)), 1.1), DARKEST_SLOWDOWN)

    chart = Figure(figsize=(WIDTH, 1.3 + 0.5 * min(len(lines), 10)), layout="constrained")
    axes = chart.subplots()
    norm = LogNorm(1, darkest, clip=True)
    image = axes.imshow(slowdowns, cmap="YlGnBu", norm=norm, aspect="auto", origin="lower")
    for (y, x), time in np.ndenumerate(times):
        if math.isfinite(time) and times.size <= MOST_LABELLED_CELLS and len(columns) <= 12:
            colour = "white" if norm(slowdowns[y, x]) > 0.55 else "black"
            weight = "bold" if slowdowns[y, x] == 1 else "normal"
            axes.text(x, y, duration(time), ha="center", va="center", color=colour, weight=weight)
    _set_ticks(axes, "x", columns, MOST_TICKS)
    _set_ticks(axes, "y", list(lines), MOST_TICKS)
    axes.set(xlabel=label(across), ylabel=label(down))
    axes.grid(False)
    bar = chart.colorbar(image, label="time over the best", ticks=np.geomspace(1, darkest, 4))
    bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.2f}×"))
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    return chart


def axis_effects(rows: Sequence[Row], names: Sequence[str]) -> Figure:
    per_line = min(len(names), 3 if len(names) != 4 else 2)
    lines = math.ceil(len(names) / per_line)
    chart = Figure(figsize=(WIDTH, 0.3 + 2.3 * lines), layout="constrained")
    panels = list(chart.subplots(lines, per_line, squeeze=False, sharey=True).flat)
    for spare in panels[len(names) :]:
        spare.remove()
    jitter = np.random.default_rng(0)
    # A few hopeless configurations would flatten the lines, which are what matters.
    lines_top = max(
        min(row.median for row in group)
        for name in names
        for group in by_value(rows, name).values()
    )
    shown = [row.median for row in rows if row.median <= 2 * lines_top]
    for axes, name in zip(panels, names, strict=False):
        groups = by_value(rows, name)
        for place, group in enumerate(groups.values()):
            places = place + jitter.uniform(-0.18, 0.18, len(group)) * (len(group) > 1)
            times = [row.median for row in group]
            axes.scatter(places, times, s=7, color=GREY, alpha=0.35, linewidths=0, rasterized=True)
        best = [min(row.median for row in group) for group in groups.values()]
        axes.plot(best, color=COLOURS[0], marker="o" if len(best) <= 40 else "")
        axes.set_title(f"{label(name)}: explains {importance(rows, name):.0%}", loc="left")
        _set_ticks(axes, "x", list(groups), 24 // per_line)
        scale_values(axes, "y", shown)
    return chart


def _bandwidth_alone(memory: Usage) -> Figure:
    chart = Figure(figsize=(WIDTH, 1.5), layout="constrained")
    axes = chart.subplots()
    names = [f"the {label(memory.roof)} roof", "the best"]
    bars = axes.barh(names, [memory.most, memory.rate], color=["#BBBBBB", COLOURS[0]])
    axes.bar_label(bars, [f" {figure(rate)} GB/s" for rate in (memory.most, memory.rate)])
    axes.set_xlim(0, 1.15 * max(memory.most, memory.rate))
    axes.grid(False, axis="y")
    return chart


def roofline(problem: TunedProblem, leaders: dict[str, Row]) -> Figure | None:
    """`leaders` has the best row of each variant, by its name, with the winner first."""
    memory, arithmetic = problem.memory, problem.arithmetic
    if memory is None:
        return None
    if arithmetic is None:
        return _bandwidth_alone(memory)
    points = {
        name: (row.metric("gflop_s") / row.metric("bandwidth_gb_s"), row.metric("gflop_s"))
        for name, row in leaders.items()
        if row.metric("gflop_s") > 0 and row.metric("bandwidth_gb_s") > 0
    }
    ridge = arithmetic.most / memory.most
    intensities = [ridge, *(intensity for intensity, _ in points.values())]
    left, right = min(intensities) / 8, max(intensities) * 8

    chart = Figure(figsize=(WIDTH, 3.8), layout="constrained")
    axes = chart.subplots()
    slope = f"{label(memory.roof)} roof, {figure(memory.most)} GB/s"
    axes.loglog([left, ridge], [left * memory.most, arithmetic.most], "--", color=GREY, label=slope)
    flat = f"{label(arithmetic.roof)} roof, {figure(arithmetic.most)} GFLOP/s"
    axes.loglog([ridge, right], [arithmetic.most] * 2, color=GREY, label=flat)
    for colour, (name, point) in zip(COLOURS, points.items(), strict=False):
        text = f" {label(name)}, {figure(point[1])} GFLOP/s"
        axes.plot(*point, "o", color=colour, markersize=7, label=text)
    axes.set(xlabel="operations for each byte", ylabel="GFLOP/s", xlim=(left, right))
    bottom, top = axes.get_ylim()
    if top < 100 * bottom:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda value, _: figure(value)))
        axis.set_minor_formatter(NullFormatter())
    chart.legend(loc="outside right center")
    return chart
