"""The chart of `Sweep.plot`."""

import importlib.util
import math
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from launchbench.comparison import Comparison
from launchbench.measurement import Measurement
from launchbench.sweep import Quantity, Series, Sweep, are_numbers, label_of

# With the option of `compare` that each needs, and the metric that it gives.
RATES = {"bandwidth": ("bytes", "bandwidth_gb_s"), "flops": ("flops", "gflop_s")}
LABELS = {"time": "time (µs)", "bandwidth": "GB/s", "flops": "GFLOP/s", "speedup": "speed-up"}
MOST_PANELS_IN_A_ROW = 3
MOST_PANELS = 24


def _load_size_panel() -> ModuleType:
    """From this release's own report tool: another may be installed, under the same name."""
    package = Path(__file__).resolve().parent
    in_the_wheel, in_a_checkout = package / "bundled", package.parent.parent / "scripts"
    folder = in_the_wheel if in_the_wheel.is_dir() else in_a_checkout
    path = folder / "launchbench_report/charts/size_panel.py"
    spec = importlib.util.spec_from_file_location("launchbench._size_panel", path)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if TYPE_CHECKING:
    from launchbench_report.charts import size_panel
else:
    size_panel = _load_size_panel()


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
        amount = own._ranking_rate(RATES[quantity][1]) * own._ranking_ns
        return [amount / ns for ns in times_ns]
    if first is None:
        return [math.nan] * 3
    if first is own:
        return [1] * 3
    # The widest that the two intervals allow.
    middle_ns, low_ns, high_ns = _times_of(first)
    firsts_ns = (middle_ns, high_ns, low_ns)
    return [theirs / ns for theirs, ns in zip(firsts_ns, times_ns, strict=True)]


def _roof_of(comparison: Comparison, quantity: Quantity) -> float:
    """The one that applies to the winner. NaN without one."""
    placement = comparison.ranking[0]._placement if comparison.ranking else None
    if placement is None or quantity not in RATES:
        return math.nan
    usage = placement.memory if quantity == "bandwidth" else placement.arithmetic
    return usage.most if usage else math.nan


def _draw_panel(panel: Axes, sweep: Sweep, series: Series, quantity: Quantity) -> None:
    values: list[Any] = [size for size, _ in series]
    numbers = [float(size) for size in values] if are_numbers(values) else None
    sizes = size_panel.Sizes([str(size) for size in values], numbers)
    curves = [
        [_figures_of(sweep, comparison, name, quantity) for _, comparison in series]
        for name in sweep.rivals
    ]
    roof = [_roof_of(comparison, quantity) for _, comparison in series]
    if all(map(math.isnan, roof)):
        roof = []
    size_panel.draw_panel(panel, sizes, curves, roof, is_time=quantity == "time")
    panel.grid(alpha=0.3)
    if quantity in RATES:
        panel.yaxis.set_major_formatter("{x:,g}")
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
        figure.axes[0].legend(lines, [*sweep.rivals, "this GPU's roof"][: len(lines)])
        figure.suptitle(next((each.gpu for each in sweep), ""))
    return figure
