"""What `compare` returns: a ranking by the rules of `launchbench tune`, and its verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from launchbench import _native
from launchbench._native import format_duration
from launchbench._text import Printout
from launchbench.measurement import Measurement


@dataclass
class Checks:
    """The cause, for each rival whose output is wrong or could not be checked."""

    wrong: dict[str, str] = field(default_factory=dict)
    unchecked: dict[str, str] = field(default_factory=dict)


def _is_ruled_out(rival: Measurement, best: Measurement) -> bool:
    """Neither a missing check nor the host's delays may be what puts it behind."""
    if "gate_opened" in rival.warnings and rival.metrics.get("busy_ns", 0) <= best.median_ns:
        return False
    return _native.is_slower(rival._row, best._row)


class Comparison:
    """It iterates over the measurements, best first, and gives each by its name."""

    def __init__(self, measurements: Sequence[Measurement], checks: Checks) -> None:
        ranking = _native.rank([each._row for each in measurements])
        self.ranking = [measurements[i] for i in ranking.order]
        self.wrong = checks.wrong
        """These were not timed."""
        self.unchecked = checks.unchecked
        self.tied = [measurements[i].name for i in ranking.tied]
        """The best, and those that are as fast."""
        self.undecided = [
            each.name
            for each in self.ranking
            if each.name not in self.tied and not _is_ruled_out(each, self.ranking[0])
        ]
        """Those that may be as fast or faster."""

    @property
    def winner(self) -> str | None:
        """None after a tie, or if it cannot be told."""
        return self.tied[0] if len(self.tied) == 1 and not self.undecided else None

    @property
    def verdict(self) -> str:
        best, *others = self.ranking
        time = format_duration(best.median_ns)
        if self.undecided:
            rivals = ", ".join(self.undecided)
            return (
                f"Cannot tell: {', '.join(self.tied)} at {time}, but {rivals} cannot be ruled out."
            )
        if len(self.tied) > 1:
            return f"Tied for best: {', '.join(self.tied)}, at {time}."
        if not others:
            return f"Only {best.name} was timed, at {time}."
        second = min(others, key=lambda each: each.median_ns)
        ratio = second.median_ns / best.median_ns
        return f"Best: {best.name} at {time}, {ratio:.2f}× as fast as {second.name}."

    def __iter__(self) -> Iterator[Measurement]:
        return iter(self.ranking)

    def __getitem__(self, name: str) -> Measurement:
        return {each.name: each for each in self.ranking}[name]

    def _remarks(self) -> list[str]:
        remarks = [f"{name} is wrong: {cause}." for name, cause in self.wrong.items()]
        remarks += [f"{name} is not checked: {cause}." for name, cause in self.unchecked.items()]
        if "busy_ns" in self.ranking[0].metrics:
            remarks.append("Times run from the first start to the last end; busy leaves out gaps.")
        if self.undecided:
            remarks.append("A larger problem or budget_s, or heeding the above, may settle it.")
        return remarks

    def _printout(self) -> Printout:
        counts_gaps = "busy_ns" in self.ranking[0].metrics
        table = [["time", "95% interval in this process", *["busy"] * counts_gaps, "rival"]]
        warnings = []
        for each in self.ranking:
            busy = [format_duration(each.metrics["busy_ns"])] if counts_gaps else []
            table.append([format_duration(each.median_ns), each._interval(), *busy, each.name])
            warnings += [
                f"{each.name}: [{name}] {remedy}" for name, remedy in each.warnings.items()
            ]
        return Printout(self.verdict, table, warnings + self._remarks())

    def __repr__(self) -> str:
        return self._printout().text()

    def _repr_html_(self) -> str:
        return self._printout().html()
