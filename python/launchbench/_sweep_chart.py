"""The chart of `Sweep.plot`."""

import itertools
import math
from typing import Any

from matplotlib import pyplot, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from launchbench.comparison import Comparison
from launchbench.measurement import Measurement
from launchbench.sweep import Quantity, Series, Sweep, are_numbers, label_of

# With the option of `compare` that each needs, and the metric that it gives.
RATES = {"bandwidth": ("bytes", "bandwidth_gb_s"), "flops": ("flops", "gflop_s")}
LABELS = {"time": "time (µs)", "bandwidth": "GB/s", "flops": "GFLOP/s", "speedup": "speed-up"}
MARKERS = "os^Dv<>P"
MOST_PANELS_IN_A_ROW = 3
MOST_PANELS = 24
MOST_TICKS = 9
RATIO_FOR_A_LOG_AXIS = 8


def _times_of(measurement: Measurement) -> list[float]:
    """The time that ranks it, and the ends of its interval. A sustained time has none."""
    if measurement.sustained_ns is not None:
        return [measurement.sustained_ns] * 3
    return [measurement.median_ns, measurement.ci_low_ns, measurement.ci_high_ns]


def _figures_of(sweep: Sweep, comparison: Comparison, name: str, quantity: Quantity) -> list[float]:
    """The value, and the two ends of its interval. NaN for a rival that is not ranked."""
    ranked = {each.name: each for each in comparison}
    first = ranked.get(sweep.rivals[0])
    if name not in ranked:
        return [math.nan] * 3
    own = ranked[name]
    times_ns = _times_of(own)
    if quantity == "time":
        return [ns / 1000 for ns in times_ns]
    if quantity in RATES:
        amount = own.metrics.get(RATES[quantity][1], math.nan) * own.median_ns
        return [amount / ns for ns in times_ns]
    if first is None:
        return [math.nan] * 3
    if first is own:
        return [1] * 3
    # The widest that the two intervals allow.
    middle_ns, low_ns, high_ns = _times_of(first)
    firsts_ns = (middle_ns, high_ns, low_ns)
    return [theirs / ns for theirs, ns in zip(firsts_ns, times_ns, strict=True)]


def _place_sizes(panel: Axes, sizes: list[Any]) -> list[float]:
    is_numeric = are_numbers(sizes)
    places = [float(size) for size in (sizes if is_numeric else range(len(sizes)))]
    steps = {round(later - earlier, 9) for earlier, later in itertools.pairwise(places)}
    if places[0] > 0 and len(steps) > 1 and places[-1] >= RATIO_FOR_A_LOG_AXIS * places[0]:
        panel.set_xscale("log")
    every = math.ceil(len(sizes) / MOST_TICKS) if is_numeric else 1
    panel.set_xticks(places[::every], [str(size) for size in sizes[::every]])
    panel.xaxis.set_minor_locator(ticker.NullLocator())
    return places


def _draw_panel(panel: Axes, sweep: Sweep, series: Series, quantity: Quantity) -> None:
    places = _place_sizes(panel, [size for size, _ in series])
    for number, name in enumerate(sweep.rivals):
        figures = [_figures_of(sweep, comparison, name, quantity) for _, comparison in series]
        values, one_end, other_end = zip(*figures, strict=True)
        (line,) = panel.plot(places, values, marker=MARKERS[number % len(MARKERS)], markersize=4)
        panel.fill_between(places, one_end, other_end, color=line.get_color(), alpha=0.2, lw=0)
    peaks = [each._device.peak_gb_s for _, comparison in series for each in comparison]
    if quantity == "bandwidth" and any(peaks):
        panel.axhline(max(peaks), color="grey", linestyle="--", linewidth=1)
    if quantity == "time":
        panel.set_yscale("log")
        panel.yaxis.set_major_formatter("{x:g}")
        panel.yaxis.set_minor_formatter(ticker.LogFormatter(minor_thresholds=(1, 0.4)))
    else:
        panel.set_ylim(bottom=0)
    panel.grid(alpha=0.3)
    over = f" over {sweep.rivals[0]}" if quantity == "speedup" else ""
    panel.set(xlabel=sweep.size_axis, ylabel=LABELS[quantity] + over)


def draw(sweep: Sweep, quantity: Quantity) -> Figure:
    if quantity not in LABELS:
        raise ValueError(f"plot takes one of {', '.join(LABELS)}, not {quantity!r}")
    if quantity in RATES and not any(RATES[quantity][1] in each.metrics for each in sweep):
        raise ValueError(f"to plot {quantity}, give compare {RATES[quantity][0]}=")
    all_series = sweep._series()
    if len(all_series) > MOST_PANELS:
        raise ValueError(f"that would take {len(all_series)} panels; the most is {MOST_PANELS}")
    columns = min(len(all_series), MOST_PANELS_IN_A_ROW)
    rows = math.ceil(len(all_series) / columns)
    # The user's names are not formulas.
    with pyplot.rc_context({"text.parse_math": False}):
        figure = pyplot.figure(figsize=(1.5 + 5 * columns, 4 * rows), layout="constrained")
        for number, (others, series) in enumerate(all_series, 1):
            panel = figure.add_subplot(rows, columns, number)
            _draw_panel(panel, sweep, series, quantity)
            panel.set_title(label_of(others))
        lines = figure.axes[0].get_lines()
        figure.axes[0].legend(lines, [*sweep.rivals, "the memory's peak"][: len(lines)])
        figure.suptitle(next((each.gpu for each in sweep), ""))
    return figure
