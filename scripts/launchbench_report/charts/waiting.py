"""The charts of ways to wait. Each gives None for rows that lack what it needs."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from launchbench_report.charts import canvas
from launchbench_report.charts.canvas import (
    COLOURS,
    DASHES,
    GREY,
    MARKERS,
    MAX_CELLS,
    MAX_PANELS,
    Subject,
    all_have,
    fill_of,
    label,
    run_keys,
    values_of,
)
from launchbench_report.charts.generic import BEYOND_NOMINAL
from launchbench_report.model import AxisValue, Row

_MOST_WAITS = 3


def _draw_mode(
    latency: Axes, cpu: Axes, rows: list[Row], places: list[float], mode: int, run: int
) -> None:
    style = {"color": COLOURS[mode], "marker": MARKERS[mode], **fill_of(run)}
    style["linestyle"] = DASHES[run % len(DASHES)]
    centres, lows, highs = zip(*map(BEYOND_NOMINAL.read, rows), strict=True)
    errors = canvas.error_bars(centres, lows, highs)
    latency.errorbar(places, centres, errors, elinewidth=0.5, **style)
    cpu.plot(places, [row.metric("cpu_percent") for row in rows], **style)


def _draw_wait(
    latency: Axes, cpu: Axes, subject: Subject, wait: AxisValue, lengths: list[float]
) -> None:
    modes = values_of(subject.all_rows, "mode")
    for index, mode in enumerate(modes):
        # Several modes often read the same, and would hide one another.
        shift = 0.45 * ((index + 0.5) / len(modes) - 0.5)
        for run, own in enumerate(subject.rows.values()):
            rows = [row for row in own if (row.axes["mode"], row.axes["wait"]) == (mode, wait)]
            rows.sort(key=lambda row: row.number("us"))
            if places := [lengths.index(row.number("us")) + shift for row in rows]:
                _draw_mode(latency, cpu, rows, places, index, run)


def latency_and_cpu(subject: Subject) -> Figure | None:
    """A column for each thing waited on: the delay above, and the CPU use below."""
    if not all_have(subject, {"mode", "wait", "us"}, {"cpu_percent", "added_latency_ns"}):
        return None
    rows = subject.all_rows
    modes, waits = values_of(rows, "mode"), values_of(rows, "wait")
    if len(waits) > _MOST_WAITS or len(modes) > len(COLOURS):
        return None
    if not all(row.number("us") >= 0 for row in rows):
        return None
    lengths = sorted({row.number("us") for row in rows})
    ticks = range(0, len(lengths), 1 + (len(lengths) - 1) // 6)
    figure, panels = canvas.frame(subject, 2 * len(waits), 2.1, len(waits), x=True)
    above, below = panels[: len(waits)], panels[len(waits) :]
    for wait, latency, cpu in zip(waits, above, below, strict=True):
        _draw_wait(latency, cpu, subject, wait, lengths)
        latency.set_title(f"waiting for the {label(wait)}")
        canvas.scale_values(latency, "y", [row.metric("added_latency_ns") for row in rows])
        most_cpu = max(100.0, *(row.metric("cpu_percent") for row in rows))
        cpu.set(xlabel="kernel length", ylim=(-5, 1.08 * most_cpu), yticks=[0, 50, 100])
        cpu.set_xticks(ticks, [canvas.tick_time(1000 * lengths[i]) for i in ticks], size=8)
    above[0].set_ylabel("added latency,\nwith 95% intervals")
    below[0].set_ylabel("CPU use, %")
    keys = [
        canvas.key(label(mode), color=COLOURS[i], marker=MARKERS[i]) for i, mode in enumerate(modes)
    ]
    canvas.add_legend(figure, keys + run_keys(subject))
    return figure


def _cost_to_the_core(row: Row) -> str:
    text = f"{row.metric('cpu_percent'):.0f}% CPU"
    if "rival_work_percent" in row.metrics:
        text += f"; the other thread keeps {min(100.0, row.metric('rival_work_percent')):.0f}%"
    return text


def distributions(subject: Subject) -> Figure | None:
    rows = subject.all_rows
    axis = next(iter(rows[0].axes), "")
    if not all_have(subject, {axis, "us"}, {"p25_ns", "p75_ns", "added_latency_ns", "cpu_percent"}):
        return None
    lengths, ways = values_of(rows, "us"), values_of(rows, axis)
    if len(lengths) > MAX_PANELS or len(ways) > MAX_CELLS:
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
            axes.text(
                1,
                height,
                _cost_to_the_core(row),
                transform=axes.get_yaxis_transform(),
                va="center",
                size=7,
                color=GREY,
            )
            extent += [least, tail]
    for axes, length in zip(panels, lengths, strict=True):
        axes.set(title=canvas.kernel_of(length), ylim=(len(ways) - 0.5, -0.5))
        axes.set_yticks(range(len(ways)), [label(way) for way in ways])
        canvas.scale_values(axes, "x", extent)
    panels[len(panels) // 2].set_xlabel("added latency: minimum, quartiles, median and p99")
    names = subject.rows if runs > 1 else []
    canvas.add_legend(
        figure,
        [canvas.key(label(name), color=COLOURS[i % len(COLOURS)]) for i, name in enumerate(names)],
    )
    return figure
