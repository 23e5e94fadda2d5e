"""How the host should wait for the GPU."""

from dataclasses import dataclass
from itertools import groupby

from launchbench_report.findings.evidence import by_number, having
from launchbench_report.findings.finding import Findings, KeyFigure, finding_from
from launchbench_report.model import Row, Run
from launchbench_report.standing import Standing, standing, timed_alike
from launchbench_report.text import duration, listed

# A cheaper wait is advised when it lengthens the whole wait by no more than this...
_ACCEPTABLE_DELAY = 0.02
# ...and frees at least this many percent of a core.
_WORTHWHILE_CPU = 20
# A p99 has no interval, so only a gap of this factor decides between two.
_CLEAR_TAIL_FACTOR = 2
_IN_TIME = {
    Standing.SAME: ", no difference in time",
    Standing.TOO_NOISY: ", too noisy to tell apart in time",
}
# The names of the other modes are verbs already.
_ACTIONS = {"hybrid": "sleep and then spin", "auto": "keep CUDA's default wait"}


@dataclass
class _Choice:
    """The advised wait for kernels of one length."""

    length_us: float
    advised: Row
    others: list[Row]
    """Spin and block, which are what programs use today."""
    is_clear: bool


def _mode(row: Row) -> str:
    return str(row.axes["mode"])


def _action(row: Row) -> str:
    return _ACTIONS.get(_mode(row), _mode(row))


def _length(microseconds: float) -> str:
    return duration(1000 * microseconds)


def _price(row: Row) -> str:
    added = row.metric("added_latency_ns")
    return f"{'+' * (added >= 0)}{duration(added)} at {row.metric('cpu_percent'):.0f}% CPU"


def _choose(run: Run, length_us: float, spin: Row) -> _Choice | None:
    rows = timed_alike(run.select("sync/mode", wait="stream", us=length_us))
    rows = having(rows, "mode", "cpu_percent", "added_latency_ns")
    block = next((row for row in rows if _mode(row) == "block"), None)
    if block is None or spin not in rows:
        return None
    most_cpu = spin.metric("cpu_percent") - _WORTHWHILE_CPU
    cheaper = [row for row in rows if row.metric("cpu_percent") <= most_cpu]
    acceptable = [row for row in cheaper if row.median <= spin.median * (1 + _ACCEPTABLE_DELAY)]
    advised = min(acceptable or [spin], key=lambda row: row.metric("cpu_percent"))
    # Spin is advised because every cheaper wait is slower, and another because it is not.
    deciding = cheaper if advised is spin else [advised]
    is_clear = all(standing(row, spin) is not Standing.TOO_NOISY for row in deciding)
    others = [row for row in (spin, block) if row is not advised]
    return _Choice(length_us, advised, others, is_clear)


def _span(choices: list[_Choice]) -> str:
    first, last = _length(choices[0].length_us), _length(choices[-1].length_us)
    if len(choices) == 1:
        return last
    return f"up to {last}" if choices[0].length_us == 0 else f"{first} to {last}"


def _kernels(stretches: list[list[_Choice]]) -> str:
    """Such as "kernels of up to 10 µs and 1 ms". Nobody calls an empty kernel one of 0 ns."""
    spans = [_span(each) for each in stretches if each[-1].length_us > 0]
    kinds = ["empty kernels"] if len(spans) < len(stretches) else []
    if spans:
        kinds.append(f"kernels of {listed(spans)}")
    return listed(kinds)


def _account(choices: list[_Choice]) -> str:
    """Of neighbouring lengths with the same advice."""
    last = choices[-1]
    priced_at = f"at {_length(last.length_us)}, " if len(choices) > 1 else ""
    prices = [f"{priced_at}{_price(last.advised)}"]
    for row in last.others:
        in_time = _IN_TIME.get(standing(row, last.advised), "")
        prices.append(f"{_mode(row)} {_price(row)}{in_time}")
    advice = "use" if last.is_clear else f"{Standing.TOO_NOISY.value}, but the medians favour"
    return f"For {_kernels([choices])}, {advice} {_mode(last.advised)} ({'; '.join(prices)})."


def _wait_headline(stretches: list[list[_Choice]]) -> str:
    by_action: dict[str, list[list[_Choice]]] = {}
    for stretch in stretches:
        if stretch[0].is_clear:
            by_action.setdefault(_action(stretch[0].advised), []).append(stretch)
    if not by_action:
        return "It is too noisy to tell how to wait"
    clauses = [f"{action} for {_kernels(served)}" for action, served in by_action.items()]
    if unclear := [stretch for stretch in stretches if not stretch[0].is_clear]:
        clauses.append(f"for {_kernels(unclear)} it is too noisy to tell")
    headline = "; ".join(clauses)
    return headline[0].upper() + headline[1:]


def wait_mode(run: Run) -> Findings:
    spins = by_number(run.select("sync/mode", mode="spin", wait="stream"), "us")
    choices = [choice for length, spin in spins.items() if (choice := _choose(run, length, spin))]
    if not choices:
        return
    alike = groupby(choices, key=lambda choice: (_mode(choice.advised), choice.is_clear))
    stretches = [list(stretch) for _, stretch in alike]
    longest = choices[-1]
    yield finding_from(
        [row for choice in choices for row in (choice.advised, *choice.others)],
        title="How to wait",
        headline=_wait_headline(stretches),
        setting=f"For {_kernels([[longest]])}",
        figures=[KeyFigure(_mode(row), _price(row)) for row in (longest.advised, *longest.others)],
        text=" ".join(map(_account, stretches)),
    )


def _tail(row: Row) -> float:
    return row.metric("added_p99_ns")


def _work_kept(row: Row) -> str:
    return f"{min(100.0, row.metric('rival_work_percent')):.0f}%"


def _contention_headline(by_tail: list[Row]) -> str:
    best, *rest = by_tail
    # A tail is no surer than the median below it.
    median_at_worst = best.metric("added_latency_ns") + best.high - best.median
    reach = _CLEAR_TAIL_FACTOR * max(0.0, _tail(best), median_at_worst)
    if close := [_mode(row) for row in rest if _tail(row) <= reach]:
        modes = listed([_mode(best), *close])
        return f"Beside a busy thread, the p99 delays of {modes} are too close to tell"
    return f"Beside a busy thread, {_action(best)}: that has the shortest p99 delay"


def contention(run: Run) -> Findings:
    needed = ("mode", "rival_work_percent", "added_latency_ns", "added_p99_ns")
    rows = having(timed_alike(run.select("sync/contention")), *needed)
    rows = [row for row in rows if _mode(row) != "auto"]
    if len(rows) < 2 or len(by_number(rows, "us")) != 1:
        return
    by_tail = sorted(rows, key=_tail)
    best, second = by_tail[:2]
    accounts = [
        f"{_mode(row)} adds {duration(row.metric('added_latency_ns'))} "
        f"(p99 {duration(_tail(row))}) and leaves it {_work_kept(row)} of its work"
        for row in rows
    ]
    yield finding_from(
        rows,
        title="Waiting beside a busy thread",
        headline=_contention_headline(by_tail),
        setting="One core",
        figures=[
            KeyFigure(f"{_mode(best)} p99", duration(_tail(best))),
            KeyFigure(f"{_mode(second)} p99", duration(_tail(second))),
            KeyFigure(f"{_mode(best)} leaves that thread", f"{_work_kept(best)} of its work"),
        ],
        text=f"With a busy thread on the same core, {'; '.join(accounts)}.",
    )
