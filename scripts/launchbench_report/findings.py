"""What a run says to do on its machine. A finding whose cases are missing is left out."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from launchbench_report.model import AxisValue, Row, Run
from launchbench_report.standing import Standing, standing, timed_alike
from launchbench_report.text import compact, counted, duration, figure, listed

# A cheaper wait is advised when it lengthens the whole wait by no more than this...
_ACCEPTABLE_DELAY = 0.02
# ...and frees at least this many percent of a core.
_WORTHWHILE_CPU = 20
_HOW_CHECKED = {
    "agreement": " The configurations were checked only against each other.",
    "none": " The output was not compared with anything.",
}
_IN_TIME = {
    Standing.SAME: ", no difference in time",
    Standing.TOO_NOISY: ", too noisy to tell apart in time",
}


@dataclass
class Finding:
    title: str
    text: str
    family: str


Findings = Iterator[Finding]


def _finding(title: str, text: str, rows: Iterable[Row]) -> Finding:
    """`rows` are those that it rests on, and the first names its chart."""
    used = list(rows)
    if warnings := sorted({name for row in used for name in row.warnings}):
        text += f" Its cases carry the warning{'s' * (len(warnings) > 1)} {listed(warnings)}."
    if any(row.metric("repetitions") == 1 for row in used):
        text += " This is from one repetition, so a rerun may differ."
    return Finding(title, text, used[0].family)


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
        if standing(challenger[size], holder[size]) is not Standing.FASTER:
            break
        start = size
    return start


def _launch(run: Run) -> Findings:
    enqueue, sustained, trip = (
        run.find("launch/overhead", cost=cost) for cost in ("enqueue", "sustained", "round_trip")
    )
    if enqueue and sustained and trip:
        yield _finding(
            "What a launch costs",
            f"{duration(enqueue.median)} to enqueue, and {duration(trip.median)} with a wait. "
            f"One thread sustains a launch every {duration(sustained.median)}, so a program whose "
            "kernels are shorter than that is launch-bound.",
            [enqueue, sustained, trip],
        )


def _geometry(run: Run) -> Findings:
    threads, blocks = (
        _by(run.select("launch/geometry", layout=way), "n") for way in ("1x32", "32x1")
    )
    sizes = sorted(threads.keys() & blocks.keys())
    sentences, used = [], []
    for size in dict.fromkeys(sizes[:1] + sizes[-1:]):
        a, b = threads[size], blocks[size]
        used += [a, b]
        verdict = {
            Standing.FASTER: f"1×32 is {_ratio(b, a)} as fast",
            Standing.SLOWER: f"32×1 is {_ratio(a, b)} as fast",
        }.get(standing(a, b), standing(a, b).value)
        sentences.append(
            f"At {compact(size)} elements {verdict}: "
            f"{duration(a.median)} against {duration(b.median)}."
        )
    if sentences:
        yield _finding("1×32 against 32×1", " ".join(sentences), used)


def _block_size(run: Run) -> Findings:
    for size in list(_by(run.select("launch/block_size"), "n"))[-1:]:
        rows = _by(timed_alike(run.select("launch/block_size", n=size)), "block")
        if len(rows) < 2:
            continue
        best = min(rows.values(), key=lambda row: row.median)
        standings = {block: standing(row, best) for block, row in rows.items()}
        tied = [compact(block) for block in rows if standings[block] is Standing.SAME]
        unclear = [compact(block) for block in rows if standings[block] is Standing.TOO_NOISY]
        text = f"For an add of {compact(size)} floats, blocks of {listed(tied)} "
        text += "are best" if len(tied) == 1 else "tie for best, with no difference between them"
        text += f": {duration(best.median)}."
        for block in (256, 32):
            if standings.get(block) is Standing.SLOWER:
                text += f" Blocks of {block} take {_ratio(rows[block], best)} as long."
        if unclear:
            text += f" For blocks of {listed(unclear)}, {Standing.TOO_NOISY.value}."
        yield _finding("Block size", text, rows.values())


def _price(row: Row) -> str:
    return f"+{duration(row.metric('added_latency_ns'))} at {row.metric('cpu_percent'):.0f}% CPU"


def _wait_mode(run: Run) -> Findings:
    advice: list[tuple[AxisValue, list[str], str]] = []
    used: list[Row] = []
    for length, spin in _by(run.select("sync/mode", mode="spin", wait="stream"), "us").items():
        rows = run.select("sync/mode", wait="stream", us=length)
        rows = _having(timed_alike(rows), "mode", "cpu_percent", "added_latency_ns")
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
        used += [spin, block, choice]
        others = [
            f"{row.axes['mode']} {_price(row)}{_IN_TIME.get(standing(row, choice), '')}"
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
        yield _finding("How to wait", " ".join(sentences), used)


def _contention(run: Run) -> Findings:
    needed = ("mode", "rival_work_percent", "added_latency_ns", "added_p99_ns")
    rows = _having(timed_alike(run.select("sync/contention")), *needed)
    rows = [row for row in rows if row.axes["mode"] != "auto"]
    if len(rows) > 1 and len(_by(rows, "us")) == 1:
        parts = [
            f"{row.axes['mode']} adds {duration(row.metric('added_latency_ns'))} "
            f"(p99 {duration(row.metric('added_p99_ns'))}) and leaves it "
            f"{min(100.0, row.metric('rival_work_percent')):.0f}% of its work"
            for row in rows
        ]
        yield _finding("Waiting beside a busy thread", "; ".join(parts) + ".", rows)


def _graph(run: Run) -> Findings:
    graph, stream = (
        _by(run.select("graph/replay", via=via, timer="host"), "nodes")
        for via in ("graph", "stream")
    )
    if not (sizes := sorted(graph.keys() & stream.keys())):
        return
    start, last = _wins_from(graph, stream), sizes[-1]
    if start is None:
        at_last = standing(graph[last], stream[last])
        verdict = "a graph is slower" if at_last is Standing.SLOWER else at_last.value
        text = f"At {counted(last, 'node')}, {verdict}"
    else:
        text = f"A replay beats stream launches from {counted(start, 'node')} up; "
        text += f"at {last} it is {_ratio(stream[last], graph[last])} as fast"
    text += f" ({duration(graph[last].median)} against {duration(stream[last].median)})."
    at_first = standing(graph[sizes[0]], stream[sizes[0]])
    if start is not None and not at_first.is_clear:
        text += f" At {sizes[0]} {at_first.value}."
    yield _finding("When a graph pays", text, [*graph.values(), *stream.values()])


def _break_even(run: Run) -> Findings:
    parts = []
    rows = _by(run.select("graph/break_even", against="pipelined"), "nodes")
    for nodes, row in rows.items():
        if "measured_replays" in row.metrics:
            parts.append(
                f"{counted(nodes, 'node')} after {counted(row.metric('measured_replays'), 'run')}"
            )
        elif "measured_replays" in row.never:
            parts.append(f"{counted(nodes, 'node')} never")
    if parts:
        text = f"Against pipelined launches, a chain of {listed(parts)}."
        yield _finding("When building a graph is repaid", text, rows.values())


def _against_the_kernel(row: Row, kernel: Row) -> str:
    """The one place where two timers meet, since how they differ is the question."""
    result = standing(row, kernel, across_timers=True)
    return _ratio(row, kernel) if result.is_clear else result.value


def _events(run: Run) -> Findings:
    kernel = _by(run.select("event/timing", timer="kernel"), "us")
    gated, plain = (
        _by(run.select("event/timing", timer="event", gate=g), "us") for g in ("on", "off")
    )
    for length in sorted(kernel.keys() & gated.keys() & plain.keys() - {0})[:1]:
        truth = kernel[length]
        readings = [
            f"{name} read {duration(row.median)} ({_against_the_kernel(row, truth)})"
            for name, row in (
                ("events behind a gate", gated[length]),
                ("plain events", plain[length]),
            )
        ]
        text = f"For a kernel that runs {duration(truth.median)}, {listed(readings)}."
        if gated[length].low > truth.high:
            text += f" Even gated, events add {duration(gated[length].median - truth.median)}."
        used = [truth, gated[length], plain[length]]
        yield _finding("Events against the kernel's own time", text, used)


def _gpu_against_cpu(run: Run) -> Findings:
    cpu = _by(run.select("transfer/pipeline", phase="cpu"), "n")
    sentences, used = [], list(cpu.values())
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
            elif not (at_last := standing(by_size[last], cpu[last])).is_clear:
                verdict = f"the GPU never clearly wins, and at the largest size {at_last.value}"
            else:
                verdict = "the GPU loses even at the largest size"
            used += by_size.values()
            times = f"{duration(by_size[last].median)} against {duration(cpu[last].median)}"
            sentences.append(f"{setting}, {verdict} ({times} at {compact(last)}).")
    if sentences:
        yield _finding("GPU against CPU, for a vector add", " ".join(sentences), used)


def _rate(row: Row) -> str:
    rate = f"{figure(row.metric('bandwidth_gb_s'))} GB/s"
    if "percent_of_peak" not in row.metrics:
        return rate
    return f"{rate} ({row.metric('percent_of_peak'):.0f}% of peak)"


def _bandwidth(run: Run) -> Findings:
    for size in list(_by(run.select("kernel/add", cache="warm"), "n"))[-1:]:
        rows = timed_alike(run.select("kernel/add", cache="warm", n=size))
        rows = _having(rows, "impl", "bandwidth_gb_s")
        if len(rows) > 1:
            rates = listed([f"{row.axes['impl']} {_rate(row)}" for row in rows])
            yield _finding("Bandwidth", f"An add of {compact(size)} floats: {rates}.", rows)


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
        yield _finding("Start-up", text + ".", rows.values())


def _tuning(run: Run) -> Findings:
    for family in run.families:
        rows = [row for row in run.select(family) if row.metric("tied_for_best") == 1]
        winners = [
            " ".join(f"{axis}={compact(value)}" for axis, value in row.axes.items())
            + f" ({duration(row.median)})"
            for row in rows
        ]
        if winners:
            text = f"Best, or tied for best: {listed(winners)}."
            text += "".join(dict.fromkeys(_HOW_CHECKED.get(row.check, "") for row in rows))
            yield _finding(f"Best of {family}", text, rows)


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
