"""Results as every command sees them, whichever file they came from."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from launchbench_report import inferred
from launchbench_report.inferred import AxisValue as AxisValue
from launchbench_report.inferred import axis_value as axis_value
from launchbench_report.step import Step

FAILURES = ("failed", "crashed", "timeout")
OUTCOMES = ("measured", "skipped", *FAILURES)
GPU_TIMERS = ("kernel", "event", "graph")


class InputError(Exception):
    """Input that cannot be used. The text is the whole message."""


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
    stated_axes: dict[str, AxisValue] | None = None
    """This and the next two are None where the file has no such field."""
    stated_warnings: dict[str, str] | None = None
    stated_never: set[str] | None = None
    check: str = ""
    """How `tune` checked the output: expect, reference, agreement or none."""
    fingerprint: str = ""
    """Sums of that output, each as VALUE~TOLERANCE."""
    steps: list[Step] = field(default_factory=list)
    """Of a whole program: what each repetition is the mean of."""
    of_test: str = ""
    """The pytest test that measured it, such as `tests.test_ops.TestSmall.test_add`."""

    @property
    def measured(self) -> bool:
        return self.outcome == "measured"

    @property
    def failed(self) -> bool:
        return self.outcome in FAILURES

    @property
    def has_wide_interval(self) -> bool:
        return max(self.median - self.low, self.high - self.median) > 0.05 * self.median

    @cached_property
    def axes(self) -> dict[str, AxisValue]:
        return self.stated_axes or inferred.axes_in(self.name, self.family)

    @cached_property
    def warnings(self) -> dict[str, str]:
        """Each warning's advice, by its name."""
        if self.stated_warnings is None:
            return inferred.warnings_in(self.note)
        return self.stated_warnings

    @property
    def never(self) -> set[str]:
        """The metrics that have no value because it is infinite."""
        return inferred.never_in(self.note) if self.stated_never is None else self.stated_never

    @property
    def identity(self) -> str:
        """Equal for one case in two runs, in whatever order their axes were given."""
        if not self.stated_axes:
            return inferred.with_sorted_axes(self.name)
        axes = {**self.stated_axes, "timer": self.timer}
        return "/".join([self.family, *sorted(f"{axis}:{value}" for axis, value in axes.items())])

    @property
    def resolution(self) -> float:
        """One step of the timer, for one operation; 0 for the host's clock."""
        if "resolution_ns" in self.metrics:
            return max(0.0, self.metrics["resolution_ns"])
        if self.timer not in GPU_TIMERS:
            return 0.0
        return inferred.OLD_TICK_NS / max(1.0, self.metrics.get("calls_per_sample", 1.0))

    def metric(self, name: str) -> float:
        return self.metrics.get(name, math.nan)

    def number(self, axis: str) -> float:
        value = self.axes.get(axis)
        return math.nan if value is None or isinstance(value, str) else value

    def overlaps(self, other: "Row") -> bool:
        """A missing interval rules nothing out."""
        return not (self.low > other.high or other.low > self.high)


@dataclass
class Usage:
    """A rate of the best configuration, against the most that the GPU was seen to reach."""

    roof: str
    rate: float
    most: float


@dataclass
class TunedProblem:
    values: dict[str, AxisValue]
    verdict: list[tuple[str, bool]]
    """Each sentence, and whether it is a doubt."""
    ranking: list[Row]
    tied: set[str]
    memory: Usage | None = None
    """In GB/s."""
    arithmetic: Usage | None = None
    """In GFLOP/s."""
    ncu_command: str = ""
    undecided: set[str] = field(default_factory=set)
    """Those that were too noisy to tell from the best."""


@dataclass
class Tuning:
    """What `tune` concluded."""

    family: str
    tunables: dict[str, list[str]]
    """By variant; the one name is empty where there are no variants."""
    problems: list[TunedProblem]

    def variant_of(self, row: Row) -> str:
        return "" if "" in self.tunables else str(row.axes.get("variant", ""))


@dataclass
class Run:
    path: Path
    rows: list[Row]
    facts: dict[str, str] = field(default_factory=dict)
    """What is known of the machine and the build, by the heading that it is shown under."""
    questions: dict[str, str] = field(default_factory=dict)
    complete: bool = True
    label: str = ""
    sees_sharing: bool = True
    """False where another process could have used the GPU without a warning."""
    tuning: Tuning | None = None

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
