"""The memory's peak on a chart of bandwidth, and why a point can be above it."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from launchbench_report.charts.canvas import GREY, Subject, label
from launchbench_report.model import Row

_WHEN_WARM = (
    "Above the peak: the data stays in the L2 cache\nbetween calls, and is not read from memory."
)
_WHEN_COLD = (
    "Above the peak: the inputs come from memory,\nbut output is still in the L2 cache when the\n"
    "kernel ends, and is written back untimed."
)
_WHEN_UNEXPLAINED = (
    "Above the peak by more than the L2 cache\nexplains: the flush may have left inputs there."
)
# An add reads two arrays and writes one, so sparing every write gains only this much.
_MOST_COLD_PERCENT = 150
_HEADROOM = 1.35


def mark_peaks(axes: Axes, subject: Subject) -> list[float]:
    """Draws a line for each card, and returns their heights in GB/s."""
    peaks: dict[float, str] = {}
    for name, rows in subject.rows.items():
        row = max(rows, key=lambda row: row.metrics.get("percent_of_peak", 0))
        if row.metric("percent_of_peak") > 0 and "bandwidth_gb_s" in row.metrics:
            peaks[round(100 * row.metric("bandwidth_gb_s") / row.metric("percent_of_peak"))] = name
    for peak, name in peaks.items():
        axes.axhline(peak, color=GREY, linewidth=0.8)
        card = label(name.removeprefix("NVIDIA "), 20)
        text = f" memory peak, {card}" if len(peaks) > 1 else f" memory peak, {peak:,} GB/s"
        # Two cards' lines can be close, so the lower one has its label beneath it.
        is_beneath = len(peaks) > 1 and peak == min(peaks)
        axes.annotate(
            text,
            (0, peak),
            (0, -2 if is_beneath else 1),
            xycoords=axes.get_yaxis_transform(),
            textcoords="offset points",
            va="top" if is_beneath else "bottom",
            size=7.5,
            color=GREY,
        )
    return list(peaks)


def _reason_for(row: Row) -> str:
    if row.axes.get("cache") != "cold":
        return _WHEN_WARM
    return _WHEN_COLD if row.metric("percent_of_peak") <= _MOST_COLD_PERCENT else _WHEN_UNEXPLAINED


def explain_excess(axes: Axes, rows: Sequence[Row], across: str) -> None:
    """Points at the case furthest above its card's peak, if any is. Call it after scaling."""
    above = [row for row in rows if row.metric("percent_of_peak") > 100]
    if not above:
        return
    highest = max(above, key=lambda row: row.metric("percent_of_peak"))
    is_linear = axes.get_yscale() == "linear"
    if is_linear:
        room_for_note = _HEADROOM * max(row.metric("bandwidth_gb_s") for row in above)
        axes.set_ylim(top=max(axes.get_ylim()[1], room_for_note))
    axes.annotate(
        _reason_for(highest),
        (highest.number(across), highest.metric("bandwidth_gb_s")),
        # A logarithmic scale has the line and its label at the very top.
        (0.02, 0.99 if is_linear else 0.85),
        textcoords="axes fraction",
        va="top",
        size=8,
        arrowprops={"arrowstyle": "->", "color": GREY, "linewidth": 0.8, "shrinkB": 5},
    )
