"""What a run says to do on its machine. A finding whose cases are missing is left out."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from launchbench_report.model import AxisValue, Row, Run
from launchbench_report.text import compact, counted, duration, figure, listed

# A cheaper wait is advised when it lengthens the whole wait by no more than this...
_ACCEPTABLE_DELAY = 0.02
# ...and frees at least this many percent of a core.
_WORTHWHILE_CPU = 20


@dataclass
class Finding:
    title: str
    text: str
    family: str


Findings = Iterator[Finding]


def _by(rows: Iterable[Row], axis: str) -> dict[float, Row]:
    """One row for each numeric value of the axis, in order."""
    numbered = {row.number(axis): row for row in rows if not math.isnan(row.number(axis))}
    return dict(sorted(numbered.items()))


def _having(rows: Iterable[Row], *names: str) -> list[Row]:
    """Those with each of these axes and metrics; an edited file may lack some."""
    return [row for row in rows if all(name in row.axes or name in row.metrics for name in names)]


def _ratio(slower: Row, faster: Row) -> str:
    return f"{figure(slower.median / faster.median)}×" if faster.median else "far"


def _wins_from(challenger: dict[float, Row], holder: dict[float, Row]) -> float | None:
    """The smallest size from which the challenger is clearly faster at every larger one."""
    start = None
    for size in sorted(challenger.keys() & holder.keys(), reverse=True):
        if not challenger[size].high < holder[size].low:
            break
        start = size
    return start


def _launch(run: Run) -> Findings:
    enqueue, sustained, trip = (
        run.find("launch/overhead", cost=cost) for cost in ("enqueue", "sustained", "round_trip")
    )
    if enqueue and sustained and trip:
        yield Finding(
            "What a launch costs",
            f"{duration(enqueue.median)} to enqueue, and {duration(trip.median)} with a wait. "
            f"One thread sustains a launch every {duration(sustained.median)}, so a program whose "
            "kernels are shorter than that is launch-bound.",
            "launch/overhead",
        )


def _geometry(run: Run) -> Findings:
    threads, blocks = (
        _by(run.select("launch/geometry", layout=way), "n") for way in ("1x32", "32x1")
    )
    sizes = sorted(threads.keys() & blocks.keys())
    sentences = []
    for size in dict.fromkeys(sizes[:1] + sizes[-1:]):
        a, b = threads[size], blocks[size]
        verdict = (
            f"1×32 is {_ratio(b, a)} as fast"
            if a.median < b.median
            else f"32×1 is {_ratio(a, b)} as fast"
        )
        verdict = "there is no difference" if a.overlaps(b) else verdict
        sentences.append(
            f"At {compact(size)} elements {verdict}: "
            f"{duration(a.median)} against {duration(b.median)}."
        )
    if sentences:
        yield Finding("1×32 against 32×1", " ".join(sentences), "launch/geometry")


def _block_size(run: Run) -> Findings:
    for size in list(_by(run.select("launch/block_size"), "n"))[-1:]:
        rows = _by(run.select("launch/block_size", n=size), "block")
        if len(rows) < 2:
            continue
        best = min(rows.values(), key=lambda row: row.median)
        tied = [compact(block) for block, row in rows.items() if row.overlaps(best)]
        text = f"For an add of {compact(size)} floats, blocks of {listed(tied)} "
        text += "are best" if len(tied) == 1 else "tie for best, with no difference between them"
        text += f": {duration(best.median)}."
        for block in (256, 32):
            if block in rows and not rows[block].overlaps(best):
                text += f" Blocks of {block} take {_ratio(rows[block], best)} as long."
        yield Finding("Block size", text, "launch/block_size")


def _price(row: Row) -> str:
    return f"+{duration(row.metric('added_latency_ns'))} at {row.metric('cpu_percent'):.0f}% CPU"


def _wait_mode(run: Run) -> Findings:
    advice: list[tuple[AxisValue, list[str], str]] = []
    for length, spin in _by(run.select("sync/mode", mode="spin", wait="stream"), "us").items():
        rows = run.select("sync/mode", wait="stream", us=length)
        rows = _having(rows, "mode", "cpu_percent", "added_latency_ns")
        block = next((row for row in rows if row.axes["mode"] == "block"), None)
        if block is None or spin not in rows:
            continue
        cheaper = [
            row
            for row in rows
            if row.median <= spin.median * (1 + _ACCEPTABLE_DELAY)
            and row.metric("cpu_percent") <= spin.metric("cpu_percent") - _WORTHWHILE_CPU
        ]
        choice = min(cheaper or [spin], key=lambda row: row.metric("cpu_percent"))
        others = [
            f"{row.axes['mode']} {_price(row)}"
            + (", no difference in time" if row.overlaps(choice) else "")
            for row in (spin, block)
            if row is not choice
        ]
        lengths = advice.pop()[1] if advice and advice[-1][0] == choice.axes["mode"] else []
        lengths.append(duration(1000 * length))
        figures = f"at {lengths[-1]}, {_price(choice)}; " + "; ".join(others)
        advice.append((choice.axes["mode"], lengths, figures))
    sentences = []
    for mode, lengths, figures in advice:
        span = " to ".join(dict.fromkeys([lengths[0], lengths[-1]]))
        span = f"up to {lengths[-1]}" if lengths[0] == duration(0) != lengths[-1] else span
        sentences.append(f"For kernels of {span}, use {mode} ({figures}).")
    if sentences:
        yield Finding("How to wait", " ".join(sentences), "sync/mode")


def _contention(run: Run) -> Findings:
    needed = ("mode", "rival_work_percent", "added_latency_ns", "added_p99_ns")
    rows = [
        row for row in _having(run.select("sync/contention"), *needed) if row.axes["mode"] != "auto"
    ]
    if len(rows) > 1 and len(_by(rows, "us")) == 1:
        parts = [
            f"{row.axes['mode']} adds {duration(row.metric('added_latency_ns'))} "
            f"(p99 {duration(row.metric('added_p99_ns'))}) and leaves it "
            f"{min(100.0, row.metric('rival_work_percent')):.0f}% of its work"
            for row in rows
        ]
        yield Finding("Waiting beside a busy thread", "; ".join(parts) + ".", "sync/contention")


def _graph(run: Run) -> Findings:
    graph, stream = (
        _by(run.select("graph/replay", via=via, timer="host"), "nodes")
        for via in ("graph", "stream")
    )
    if not (sizes := sorted(graph.keys() & stream.keys())):
        return
    start, last = _wins_from(graph, stream), sizes[-1]
    if start is None:
        text = f"At {last} nodes, " + (
            "no difference" if graph[last].overlaps(stream[last]) else "a graph is slower"
        )
    else:
        text = f"A replay beats stream launches from {counted(start, 'node')} up; "
        text += f"at {last} it is {_ratio(stream[last], graph[last])} as fast"
    text += f" ({duration(graph[last].median)} against {duration(stream[last].median)})."
    if start is not None and start > sizes[0] and graph[sizes[0]].overlaps(stream[sizes[0]]):
        text += f" At {sizes[0]} there is no difference."
    yield Finding("When a graph pays", text, "graph/replay")


def _break_even(run: Run) -> Findings:
    parts = []
    for nodes, row in _by(run.select("graph/break_even", against="pipelined"), "nodes").items():
        if "measured_replays" in row.metrics:
            parts.append(
                f"{counted(nodes, 'node')} after {counted(row.metric('measured_replays'), 'run')}"
            )
        elif "measured_replays: never" in row.note:
            parts.append(f"{counted(nodes, 'node')} never")
    if parts:
        text = f"Against pipelined launches, a chain of {listed(parts)}."
        yield Finding("When building a graph is repaid", text, "graph/break_even")


def _events(run: Run) -> Findings:
    kernel = _by(run.select("event/timing", timer="kernel"), "us")
    gated, plain = (
        _by(run.select("event/timing", timer="event", gate=g), "us") for g in ("on", "off")
    )
    for length in sorted(kernel.keys() & gated.keys() & plain.keys() - {0})[:1]:
        truth = kernel[length]
        readings = [
            f"{name} read {duration(row.median)} "
            + ("(no difference)" if row.overlaps(truth) else f"({_ratio(row, truth)})")
            for name, row in (
                ("events behind a gate", gated[length]),
                ("plain events", plain[length]),
            )
        ]
        text = f"For a kernel that runs {duration(truth.median)}, {listed(readings)}."
        if gated[length].low > truth.high:
            text += f" Even gated, events add {duration(gated[length].median - truth.median)}."
        yield Finding("Events against the kernel's own time", text, "event/timing")


def _gpu_against_cpu(run: Run) -> Findings:
    cpu = _by(run.select("transfer/pipeline", phase="cpu"), "n")
    sentences = []
    for setting, gpu in (
        (
            "Allocating and copying from pageable memory",
            run.select("transfer/pipeline", phase="total"),
        ),
        (
            "With pinned memory, kept buffers and overlap",
            run.select("transfer/overlap", schedule="streams"),
        ),
    ):
        by_size = _by(gpu, "n")
        for last in sorted(by_size.keys() & cpu.keys())[-1:]:
            if (start := _wins_from(by_size, cpu)) is not None:
                verdict = f"the GPU beats one core from {compact(start)} floats"
            elif by_size[last].overlaps(cpu[last]):
                verdict = (
                    "the GPU never clearly wins, and at the largest size there is no difference"
                )
            else:
                verdict = "the GPU loses even at the largest size"
            times = f"{duration(by_size[last].median)} against {duration(cpu[last].median)}"
            sentences.append(f"{setting}, {verdict} ({times} at {compact(last)}).")
    if sentences:
        yield Finding("GPU against CPU, for a vector add", " ".join(sentences), "transfer/pipeline")


def _bandwidth(run: Run) -> Findings:
    for size in list(_by(run.select("kernel/add", cache="warm"), "n"))[-1:]:
        parts = [
            f"{row.axes['impl']} {figure(row.metric('bandwidth_gb_s'))} GB/s "
            f"({row.metric('percent_of_peak'):.0f}% of peak)"
            for row in _having(
                run.select("kernel/add", cache="warm", n=size),
                "impl",
                "bandwidth_gb_s",
                "percent_of_peak",
            )
        ]
        if len(parts) > 1:
            yield Finding(
                "Bandwidth", f"An add of {compact(size)} floats: {listed(parts)}.", "kernel/add"
            )


def _startup(run: Run) -> Findings:
    steps = {"driver": "the driver", "context": "the context", "first_launch": "the first launch"}
    rows = {
        label: row
        for step, label in steps.items()
        if (row := run.find("startup/phase", step=step, loading="lazy"))
    }
    if rows:
        text = listed([f"{duration(row.median)} for {label}" for label, row in rows.items()])
        if len(rows) == len(steps):
            total = duration(sum(row.median for row in rows.values()))
            text = f"{total} to a first finished kernel: {text}"
        yield Finding("Start-up", text + ".", "startup/phase")


def _tuning(run: Run) -> Findings:
    for family in run.families:
        winners = [
            " ".join(f"{axis}={compact(value)}" for axis, value in row.axes.items())
            + f" ({duration(row.median)})"
            for row in run.select(family)
            if row.metric("tied_for_best") == 1
        ]
        if winners:
            yield Finding(
                f"Best of {family}", f"Best, or tied for best: {listed(winners)}.", family
            )


_SOURCES: tuple[Callable[[Run], Findings], ...] = (
    _tuning,
    _launch,
    _geometry,
    _block_size,
    _wait_mode,
    _contention,
    _graph,
    _break_even,
    _events,
    _gpu_against_cpu,
    _bandwidth,
    _startup,
)


def findings_of(run: Run) -> list[Finding]:
    return [finding for source in _SOURCES for finding in source(run)]
