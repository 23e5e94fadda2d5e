"""One step: the host's calls above the GPU's streams."""

from dataclasses import dataclass

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from launchbench_report.charts.canvas import COLOURS, WIDTH, add_legend, key, label, tick_time

MOST_TRACKS = 12
KINDS = {"launch or kernel": COLOURS[0], "copy or fill": COLOURS[2], "allocation": COLOURS[1]}
KINDS |= {"wait": COLOURS[7]}


@dataclass
class Bar:
    track: str
    name: str
    start_ns: float
    length_ns: float

    @property
    def kind(self) -> str:
        if self.name.startswith(("cuMemcpy", "cuMemset", "copy ")) or self.name == "fill":
            return "copy or fill"
        if self.name.startswith("cuMem"):
            return "allocation"
        is_wait = self.name.startswith("cu") and "Synchronize" in self.name
        return "wait" if is_wait else "launch or kernel"


def timeline(bars: list[Bar]) -> Figure | None:
    tracks = sorted({bar.track for bar in bars})[:MOST_TRACKS]
    if not tracks:
        return None
    chart = Figure(figsize=(WIDTH, 1 + 0.5 * len(tracks)), layout="constrained")
    axes = chart.subplots()
    for place, track in enumerate(tracks):
        own = [bar for bar in bars if bar.track == track]
        spans = [(bar.start_ns, bar.length_ns) for bar in own]
        colours = [KINDS[bar.kind] for bar in own]
        axes.broken_barh(spans, (place - 0.3, 0.6), color=colours, linewidth=0.3)
    axes.set_yticks(range(len(tracks)), [label(track) for track in tracks])
    axes.invert_yaxis()
    axes.grid(False, axis="y")
    axes.xaxis.set_major_formatter(FuncFormatter(tick_time))
    shown = {bar.kind for bar in bars}
    add_legend(
        chart, [key(kind, color=KINDS[kind], linewidth=6) for kind in KINDS if kind in shown]
    )
    return chart
