"""Charts made for one question. Each gives None for rows that lack what it needs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from launchbench_report.charts import canvas, generic
from launchbench_report.charts.canvas import COLOURS, GREY, MARKERS, Subject, label
from launchbench_report.charts.generic import BANDWIDTH, BEYOND_NOMINAL, QUEUE_DEPTH, Layout
from launchbench_report.model import AxisValue, Row
from launchbench_report.text import duration

_MAX_PANELS = 12
_MAX_CELLS = 16
_PHASES = ("allocate", "copy_in", "add", "copy_out", "free")


def _values(rows: list[Row], axis: str) -> list[AxisValue]:
    return list(dict.fromkeys(row.axes[axis] for row in rows))


def _have(subject: Subject, axes: set[str], metrics: set[str]) -> bool:
    return all(
        axes == row.axes.keys() and metrics <= row.metrics.keys() for row in subject.all_rows
    )


def _run_keys(subject: Subject) -> list[Any]:
    names = list(subject.rows) if len(subject.rows) > 1 else []
    return [
        canvas.key(label(name), color=GREY, marker="o", linestyle="", **_fill(run))
        for run, name in enumerate(names)
    ]


def _fill(run: int) -> dict[str, Any]:
    return {"markerfacecolor": "white"} if run % 2 else {}


def _latency_against_cpu(subject: Subject) -> Figure | None:
    if not _have(subject, {"mode", "wait", "us"}, {"cpu_percent", "added_latency_ns"}):
        return None
    rows = subject.all_rows
    lengths, modes, waits = (_values(rows, axis) for axis in ("us", "mode", "wait"))
    if len(lengths) > _MAX_PANELS or max(len(modes), len(waits)) > len(COLOURS):
        return None
    figure, panels = canvas.frame(
        subject, len(lengths), 3.6 if len(lengths) < 7 else 2.5, 6, y=True
    )
    for run, own in enumerate(subject.rows.values()):
        for row in own:
            centre, low, high = BEYOND_NOMINAL.read(row)
            panels[lengths.index(row.axes["us"])].errorbar(
                row.metric("cpu_percent"),
                centre,
                yerr=canvas.error_bars([centre], [low], [high]),
                color=COLOURS[modes.index(row.axes["mode"])],
                marker=MARKERS[waits.index(row.axes["wait"])],
                elinewidth=0.6,
                alpha=0.85,
                **_fill(run),
            )
    for axes, length in zip(panels, lengths, strict=True):
        axes.set(
            title=f"kernel of {label(length)} µs",
            xlabel="CPU use, %",
            xlim=(-8, 110),
            xticks=[0, 50, 100],
        )
        canvas.scale_values(axes, "y", [row.metric("added_latency_ns") for row in rows])
    figure.supylabel("added latency, with 95% intervals", fontsize=9)
    keys = [canvas.key(label(mode), color=COLOURS[i], linewidth=5) for i, mode in enumerate(modes)]
    keys += [
        canvas.key(f"{label(wait)} wait", color=GREY, marker=MARKERS[i], linestyle="")
        for i, wait in enumerate(waits)
    ]
    canvas.add_legend(figure, keys + _run_keys(subject))
    return figure


def _distributions(subject: Subject) -> Figure | None:
    rows = subject.all_rows
    axis = next(iter(rows[0].axes), "")
    if not _have(subject, {axis, "us"}, {"p25_ns", "p75_ns", "added_latency_ns", "cpu_percent"}):
        return None
    lengths, ways = _values(rows, "us"), _values(rows, axis)
    if len(lengths) > _MAX_PANELS or len(ways) > _MAX_CELLS:
        return None
    runs = len(subject.rows)
    figure, panels = canvas.frame(
        subject, len(lengths), 1.0 + len(ways) * (0.2 + 0.12 * runs), y=True
    )
    extent = []
    for run, own in enumerate(subject.rows.values()):
        colour = COLOURS[run % len(COLOURS)]
        for row in own:
            nominal = row.median - row.metric("added_latency_ns")
            times = (row.minimum, row.metric("p25_ns"), row.median, row.metric("p75_ns"), row.p99)
            least, lower, middle, upper, tail = (time - nominal for time in times)
            height = ways.index(row.axes[axis]) + 0.7 * ((run + 0.5) / runs - 0.5)
            axes = panels[lengths.index(row.axes["us"])]
            axes.plot([least, tail], [height] * 2, color=colour, linewidth=0.9, marker="|")
            axes.plot(
                [lower, upper], [height] * 2, color=colour, linewidth=6, solid_capstyle="butt"
            )
            axes.plot(middle, height, marker="o", color=colour, markerfacecolor="white")
            text = f"{row.metric('cpu_percent'):.0f}% CPU"
            axes.text(
                1,
                height,
                text,
                transform=axes.get_yaxis_transform(),
                va="center",
                size=7,
                color=GREY,
            )
            extent += [least, tail]
    for axes, length in zip(panels, lengths, strict=True):
        axes.set(title=f"kernel of {label(length)} µs", ylim=(len(ways) - 0.5, -0.5))
        axes.set_yticks(range(len(ways)), [label(way) for way in ways])
        canvas.scale_values(axes, "x", extent)
    panels[len(panels) // 2].set_xlabel("added latency: minimum, quartiles, median and p99")
    names = subject.rows if runs > 1 else []
    canvas.add_legend(
        figure,
        [canvas.key(label(name), color=COLOURS[i % len(COLOURS)]) for i, name in enumerate(names)],
    )
    return figure


def _heat_map(subject: Subject) -> Figure | None:
    rows = subject.all_rows
    if not _have(subject, {"block", "side"}, set()) or len(_values(rows, "side")) > 1:
        return None
    # A 3-D block sits in a row of its own: y×z.
    cells = {row.name: str(row.axes["block"]).partition("x")[::2] for row in rows}
    widths, heights = (
        sorted(
            {cell[i] or "1" for cell in cells.values()},
            key=lambda text: ("x" in text, len(text), text),
        )
        for i in (0, 1)
    )
    fastest, slowest = min(row.median for row in rows), max(row.median for row in rows)
    if not 0 < fastest < slowest or max(len(widths), len(heights), len(subject.rows)) > _MAX_CELLS:
        return None
    figure, panels = canvas.frame(subject, len(subject.rows), 1.0 + 0.5 * len(heights), 2)
    shades = LogNorm(fastest, slowest)
    for axes, (name, own) in zip(panels, subject.rows.items(), strict=True):
        grid = np.full((len(heights), len(widths)), np.nan)
        for row in own:
            width, height = cells[row.name]
            y, x = heights.index(height or "1"), widths.index(width)
            grid[y, x] = row.median
            doubt = f"\n±{duration((row.high - row.low) / 2)}" if math.isfinite(row.low) else ""
            colour = "black" if shades(row.median) < 0.45 else "white"
            axes.text(
                x, y, duration(row.median) + doubt, ha="center", va="center", size=7.5, color=colour
            )
        image = axes.imshow(
            grid, norm=shades, cmap="cividis_r", aspect="auto", interpolation="none"
        )
        axes.set(
            title=label(name) if len(panels) > 1 else "",
            xlabel="block.x",
            ylabel="block.y (× block.z)",
        )
        axes.set_xticks(range(len(widths)), [label(width) for width in widths])
        axes.set_yticks(
            range(len(heights)), [label(height).replace("x", " × ") for height in heights]
        )
        axes.grid(False)
    figure.colorbar(
        image, ax=panels, format=lambda value, _: canvas.tick_time(value), label="median time"
    )
    return figure


def _draw_costs(axes: Axes, row: Row, run: int, last: int) -> None:
    passes = np.array([1, last])
    for colour, first, each in (
        (COLOURS[1], row.metric("stream_first_ns"), row.metric("stream_pass_ns")),
        (COLOURS[0], row.metric("graph_first_ns"), row.metric("graph_pass_ns")),
    ):
        axes.plot(
            passes, first + (passes - 1) * each, color=colour, linestyle=canvas.DASHES[run % 4]
        )
    crossing = row.metric("measured_replays")
    cost = row.metric("graph_first_ns") + (crossing - 1) * row.metric("graph_pass_ns")
    axes.plot(crossing, cost, marker="o", color="black", **_fill(run))
    measured, predicted = (
        f"{row.metrics[name]:g}" if name in row.metrics else "never"
        for name in ("measured_replays", "predicted_replays")
    )
    axes.text(
        0.04,
        0.97 - 0.19 * run,
        f"measured {measured}\npredicted {predicted}",
        transform=axes.transAxes,
        size=7.5,
        va="top",
    )


def _cumulative_cost(subject: Subject) -> Figure | None:
    lines = {"stream_first_ns", "stream_pass_ns", "graph_first_ns", "graph_pass_ns"}
    cases = list(dict.fromkeys(row.name for row in subject.all_rows))
    if not _have(subject, {"against", "nodes"}, lines) or len(cases) > _MAX_PANELS:
        return None
    figure, panels = canvas.frame(subject, len(cases), 2.3, 5)
    for axes, case in zip(panels, cases, strict=True):
        rows = [
            (run, row)
            for run, own in enumerate(subject.rows.values())
            for row in own
            if row.name == case
        ]
        last = int(max(5, *(2 * row.metrics.get("measured_replays", 0) for _, row in rows)))
        for run, row in rows:
            _draw_costs(axes, row, run, last)
            axes.set_title(
                f"{label(row.axes['against'])}\nnodes: {label(row.axes['nodes'])}", size=8.5
            )
        axes.set(
            xlabel="runs", xticks=[1, (1 + last) // 2, last], ylim=(0, 1.3 * axes.get_ylim()[1])
        )
        axes.yaxis.set_major_formatter(canvas.tick_time)
        axes.locator_params("y", nbins=4)
    figure.supylabel("total time", fontsize=9)
    keys = [
        canvas.key("stream launches", color=COLOURS[1]),
        canvas.key("build, then replay", color=COLOURS[0]),
    ]
    keys.append(canvas.key("measured crossing", color="black", marker="o", linestyle=""))
    canvas.add_legend(figure, keys + _run_keys(subject))
    return figure


def _stacked_phases(subject: Subject) -> Figure | None:
    if not _have(subject, {"phase", "n"}, set()) or 2 * len(subject.rows) > _MAX_PANELS:
        return None
    tables = [
        {(row.axes["phase"], row.number("n")): row for row in own} for own in subject.rows.values()
    ]
    sizes = sorted({row.number("n") for row in subject.all_rows})
    wanted = [(phase, size) for phase in (*_PHASES, "total", "cpu") for size in sizes]
    if len(sizes) > _MAX_CELLS or not all(
        key in table and table[key].median > 0 for table in tables for key in wanted
    ):
        return None
    figure, panels = canvas.frame(subject, 2 * len(tables), 3.2, 2)
    for name, table, shares, totals in zip(
        subject.rows, tables, panels[::2], panels[1::2], strict=True
    ):
        times = np.array([[table[phase, size].median for size in sizes] for phase in _PHASES])
        percent = 100 * times / times.sum(axis=0)
        for colour, share, below in zip(
            COLOURS, percent, np.cumsum(percent, axis=0) - percent, strict=False
        ):
            shares.bar(
                [label(size) for size in sizes],
                share,
                bottom=below,
                color=colour,
                edgecolor="white",
            )
        shares.set(
            title=label(name) if len(tables) > 1 else "",
            xlabel="floats",
            ylabel="share of the GPU pipeline, %",
        )
        shares.grid(False)
        for phase, colour, dashes in (("total", "black", "-"), ("cpu", COLOURS[7], "--")):
            medians, lows, highs = zip(
                *(generic.TIME.read(table[phase, size]) for size in sizes), strict=True
            )
            totals.errorbar(
                sizes,
                medians,
                canvas.error_bars(medians, lows, highs),
                color=colour,
                linestyle=dashes,
                marker="o",
            )
        canvas.scale_sizes(totals, sizes, 9)
        canvas.scale_values(totals, "y", [row.median for row in table.values()])
        totals.set(xlabel="floats", ylabel="median time, with 95% intervals")
    keys = [
        canvas.key(phase, color=colour, linewidth=6)
        for phase, colour in zip(_PHASES, COLOURS, strict=False)
    ]
    keys += [
        canvas.key("GPU total", color="black"),
        canvas.key("one core", color=COLOURS[7], linestyle="--"),
    ]
    canvas.add_legend(figure, keys)
    return figure


_DRAWINGS: dict[str, Callable[[Subject], Figure | None]] = {
    "sync/mode": _latency_against_cpu,
    "sync/method": _distributions,
    "sync/contention": _distributions,
    "launch/block_shape": _heat_map,
    "graph/break_even": _cumulative_cost,
    "transfer/pipeline": _stacked_phases,
}

_LAYOUTS = {
    "event/timing": Layout(("timer", "gate"), dots=True, linear=True),
    "graph/phase": Layout(("nodes",), ("phase",)),
    "graph/replay": Layout(("nodes",), ("via",)),
    "graph/shape": Layout(("nodes",), ("shape",)),
    "graph/build": Layout(("nodes",), ("by",)),
    "graph/library": Layout(("n",), ("via",), dots=True),
    "kernel/add": Layout(("n",), ("impl",), BANDWIDTH, linear=True),
    "launch/queue_depth": Layout((), quantity=QUEUE_DEPTH, dots=True),
    "launch/streams": Layout(("streams",), ("us",)),
    "transfer/copy": Layout(("bytes",), ("direction", "memory"), BANDWIDTH),
}


def draw(subject: Subject) -> Figure | None:
    if drawing := _DRAWINGS.get(subject.family):
        return drawing(subject)
    layout = _LAYOUTS.get(subject.family)
    return generic.draw(subject, layout) if layout and generic.fits(subject, layout) else None
