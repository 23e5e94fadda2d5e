"""What the tests that use `gpu_benchmark` gave in one process."""

from dataclasses import dataclass, field
from typing import NamedTuple

from launchbench._native import Outcome, Record, Timer

FAILURES = (Outcome.failed, Outcome.crashed)


class Label(NamedTuple):
    """All that goes into a case's name."""

    name: str
    axes: tuple[tuple[str, str], ...]
    timer: Timer


@dataclass
class Timing:
    """One call of the fixture. It has no record if the call raised."""

    label: Label
    record: Record | None = None
    bytes: float = 0
    flops: float = 0


@dataclass
class Result:
    """One test, with one set of parameters."""

    test: str
    """Its folders, file, classes and function, such as `tests.test_ops.TestSmall.test_add`."""
    parameters: str
    usual_label: Label
    """Names its case if it never gets as far as calling the fixture."""
    timings: list[Timing] = field(default_factory=list)
    outcome: Outcome = Outcome.measured
    note: str = ""
    finished: bool = False

    @property
    def key(self) -> tuple[str, str]:
        """The same in every process."""
        return self.test, self.parameters

    @property
    def failed(self) -> bool:
        return self.outcome in FAILURES

    def worsen(self, outcome: Outcome, note: str) -> None:
        """A later stage of a test, such as its teardown, never undoes a failure."""
        if outcome.value > self.outcome.value:
            self.outcome = outcome
            self.note = note


Results = dict[tuple[str, str], Result]
