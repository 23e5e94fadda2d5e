"""The charts of advise.html, as figures for Plotly."""

import html
from dataclasses import dataclass
from typing import Any

from launchbench_report.text import duration, time_unit

Figure = dict[str, Any]

MOST_TRACKS = 16
LONGEST_NAME = 120
BLUE, ORANGE, GREEN, PINK, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#999999"
LOOP_COLOURS = (BLUE, GREEN, PINK, "#E69F00", "#56B4E9")
KINDS = {"launch or kernel": BLUE, "copy or fill": GREEN, "allocation": ORANGE, "wait": GREY}
# Beyond this ratio, the slow steps would flatten all others.
RATIO_FOR_A_LOG_AXIS = 20
NARROWEST_NAMED_BAND = 0.04


@dataclass
class Bar:
    track: str
    name: str
    site: str
    start_ns: float
    length_ns: float

    @property
    def kind(self) -> str:
        if self.name.startswith(("cuMemcpy", "cuMemset", "cudaMemcpy", "cudaMemset", "copy ")):
            return "copy or fill"
        if self.name == "fill":
            return "copy or fill"
        if self.name.startswith(("cuMem", "cudaMalloc", "cudaFree")):
            return "allocation"
        is_wait = self.name.startswith("cu") and "Synchronize" in self.name
        return "wait" if is_wait else "launch or kernel"


def _text(*lines: str) -> str:
    """Plotly reads tags in its labels."""
    return "<br>".join(html.escape(line[:LONGEST_NAME], quote=False) for line in lines if line)


def _layout(height: int, xaxis: Figure, yaxis: Figure) -> Figure:
    axis = {"automargin": True, "gridcolor": "#e3e6e9", "zeroline": False}
    return {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#1b1f24"},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "showlegend": True,
        "hovermode": "closest",
        "hoverlabel": {"align": "left"},
        "xaxis": axis | xaxis,
        "yaxis": axis | yaxis,
    }


def _phases(account: list[dict[str, Any]]) -> list[Figure]:
    """A band behind each part of the run that is no loop."""
    return [
        {
            "type": "rect",
            "layer": "below",
            "x0": part["start_ns"] / 1e9,
            "x1": (part["start_ns"] + part["ns"]) / 1e9,
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "fillcolor": "#eef1f4",
            "line": {"color": "#fff", "width": 1},
        }
        for part in account
        if part["kind"] != "loop"
    ]


def _phase_names(account: list[dict[str, Any]], first_s: float, last_s: float) -> list[Figure]:
    """Each is in the middle of what shows of its band, unless that is too narrow."""
    names = []
    for part in account:
        start_s = max(first_s, part["start_ns"] / 1e9)
        end_s = min(last_s, (part["start_ns"] + part["ns"]) / 1e9)
        if part["kind"] == "loop" or end_s - start_s < NARROWEST_NAMED_BAND * (last_s - first_s):
            continue
        place = {"x": (start_s + end_s) / 2, "yref": "paper", "y": 0.5, "textangle": -90}
        style = {"showarrow": False, "font": {"size": 11, "color": "#59636e"}}
        names.append({"text": _text(str(part["text"]))} | place | style)
    return names


def steps_over_time(run: dict[str, Any]) -> Figure | None:
    loops = [points for points in run.get("series", []) if points]
    if not loops or len(loops[0]) < 3:
        return None
    slow = run["slow_steps"]
    times_ns = [mean for points in loops for _, _, mean in points] + [each["ns"] for each in slow]
    scale, unit = time_unit(min(times_ns))
    traces: list[Figure] = [
        {
            "name": "the longest loop" if number == 0 else "another loop",
            "mode": "markers",
            "x": [start / 1e9 for start, _, _ in points],
            "y": [mean / scale for _, _, mean in points],
            "hovertext": [
                duration(mean) + (f", the mean of {steps:.0f} steps" if steps > 1 else "")
                for _, steps, mean in points
            ],
            "marker": {"size": 4, "color": LOOP_COLOURS[number % len(LOOP_COLOURS)]},
        }
        for number, points in enumerate(loops)
    ]
    if slow:
        traces.append(
            {
                "name": "a slow step",
                "mode": "markers",
                "x": [each["start_ns"] / 1e9 for each in slow],
                "y": [each["ns"] / scale for each in slow],
                "hovertext": [_text(duration(each["ns"]), str(each["text"])) for each in slow],
                "marker": {"size": 8, "symbol": "diamond", "color": ORANGE},
            }
        )
    # It opens on the loops, since start-up may be most of the run.
    starts = [x for trace in traces for x in trace["x"]]
    margin = (max(starts) - min(starts)) / 12
    shown = (min(starts) - margin, max(starts) + margin)
    is_wide = max(times_ns) > RATIO_FOR_A_LOG_AXIS * min(times_ns)
    layout = _layout(
        300,
        {"title": {"text": "seconds"}, "range": shown},
        {"title": {"text": f"step ({unit})"}, "exponentformat": "none", "separatethousands": True},
    )
    layout["yaxis"] |= {"type": "log", "dtick": 1} if is_wide else {"rangemode": "tozero"}
    layout["annotations"] = _phase_names(run["account"], *shown)
    layout["shapes"] = _phases(run["account"])
    return {"data": [trace | {"hoverinfo": "text"} for trace in traces], "layout": layout}


def one_step(bars: list[Bar]) -> Figure | None:
    tracks = sorted({bar.track for bar in bars})[:MOST_TRACKS]
    if not tracks:
        return None
    scale, unit = time_unit(max(bar.start_ns + bar.length_ns for bar in bars))
    traces = []
    for kind, colour in KINDS.items():
        if own := [bar for bar in bars if bar.kind == kind and bar.track in tracks]:
            traces.append(
                {
                    "name": kind,
                    "type": "bar",
                    "orientation": "h",
                    "y": [tracks.index(bar.track) for bar in own],
                    "base": [bar.start_ns / scale for bar in own],
                    "x": [bar.length_ns / scale for bar in own],
                    "width": 0.6,
                    "hovertext": [_text(b.name, duration(b.length_ns), b.site) for b in own],
                    "hoverinfo": "text",
                    # The outline keeps a short bar in sight, and parts neighbours once zoomed.
                    "marker": {"color": colour + "b0", "line": {"color": colour, "width": 0.6}},
                }
            )
    labels = [_text(*track.split(", ")) for track in tracks]
    layout = _layout(
        110 + 40 * len(tracks),
        {"title": {"text": unit}},
        {"tickvals": list(range(len(tracks))), "ticktext": labels, "autorange": "reversed"},
    )
    layout["yaxis"] |= {"fixedrange": True, "showgrid": False}
    return {"data": traces, "layout": layout | {"barmode": "overlay"}}
