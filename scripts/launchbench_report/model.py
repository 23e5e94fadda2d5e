"""Results as every command sees them, whichever file they came from."""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

AxisValue = int | float | str

FAILURES = ("failed", "crashed", "timeout")
OUTCOMES = ("measured", "skipped", *FAILURES)


class InputError(Exception):
    """Input that cannot be used. The text is the whole message."""


def axis_value(text: str) -> AxisValue:
    if re.fullmatch(r"-?\d{1,19}", text, re.ASCII):
        return int(text)
    if re.fullmatch(r"-?\d{1,19}\.\d{1,19}", text, re.ASCII):
        return float(text)
    return text


@dataclass
class Row:
    """One case. Times are in nanoseconds, and NaN where there are none."""

    name: str
    family: str
    timer: str = "host"
    outcome: str = "measured"
    median: float = math.nan
    low: float = math.nan
    high: float = math.nan
    minimum: float = math.nan
    p99: float = math.nan
    note: str = ""
    metrics: dict[str, float] = field(default_factory=dict)
    repetitions: list[float] = field(default_factory=list)

    @property
    def measured(self) -> bool:
        return self.outcome == "measured"

    @property
    def failed(self) -> bool:
        return self.outcome in FAILURES

    @cached_property
    def axes(self) -> dict[str, AxisValue]:
        """Read from the name, which a spreadsheet leaves alone. Unnamed parts are arg1, arg2."""
        axes: dict[str, AxisValue] = {}
        for part in self.name.removeprefix(self.family).split("/"):
            name, colon, value = part.partition(":")
            if part and name != "timer":
                axes[name if colon else f"arg{len(axes) + 1}"] = axis_value(
                    value if colon else part
                )
        return axes

    @cached_property
    def warnings(self) -> dict[str, str]:
        """Each warning's advice, by its name."""
        matches = (re.fullmatch(r"\[(\w+)\] (.*)", part) for part in self.note.split(" | "))
        return {match[1]: match[2] for match in matches if match}

    def metric(self, name: str) -> float:
        return self.metrics.get(name, math.nan)

    def number(self, axis: str) -> float:
        value = self.axes.get(axis)
        return math.nan if value is None or isinstance(value, str) else value

    def overlaps(self, other: "Row") -> bool:
        """A missing interval rules nothing out."""
        return not (self.low > other.high or other.low > self.high)


@dataclass
class Run:
    path: Path
    rows: list[Row]
    facts: dict[str, str] = field(default_factory=dict)
    """What is known of the machine and the build, by the heading that it is shown under."""
    questions: dict[str, str] = field(default_factory=dict)
    complete: bool = True
    label: str = ""

    @property
    def machine(self) -> str:
        return self.facts.get("GPU") or self.facts.get("CPU") or "unknown machine"

    @cached_property
    def families(self) -> dict[str, list[Row]]:
        families: dict[str, list[Row]] = {}
        for row in self.rows:
            families.setdefault(row.family, []).append(row)
        return families

    def select(self, family: str, **wanted: AxisValue) -> list[Row]:
        """The measured rows that have these axis values; `timer` counts as an axis."""
        return [
            row
            for row in self.families.get(family, [])
            if row.measured and wanted.items() <= {**row.axes, "timer": row.timer}.items()
        ]

    def find(self, family: str, **wanted: AxisValue) -> Row | None:
        return next(iter(self.select(family, **wanted)), None)
