"""What the court found of one candidate, as a row of the results and as a line of text."""

from dataclasses import dataclass, field

from launchbench import _native
from launchbench._native import Outcome, Round, Timer, format_duration
from launchbench.saving import plain

RIGHT, WRONG, CANNOT_TELL = "right", "wrong", "cannot tell"
LONGEST_NOTE = 1000


@dataclass
class Verdict:
    candidate: str
    outcome: Outcome
    note: str = ""
    rounds: list[Round] = field(default_factory=list)
    metrics: dict[str, float] = field(default_factory=dict)
    speed: str = ""
    """Against the reference: faster, slower, tied or undecided."""

    @property
    def word(self) -> str:
        if self.outcome in (Outcome.failed, Outcome.crashed):
            return WRONG
        is_checked = bool(self.rounds) and all(each.record.verified for each in self.rounds)
        return RIGHT if is_checked else CANNOT_TELL

    def row(self, problem: str) -> _native.Row:
        note = _native.shorten(self.note, LONGEST_NOTE)
        if self.rounds:
            row = _native.row_of(self.rounds, 0, 0)
            row.note = "; ".join(filter(None, [note, row.note]))
            row.metrics = row.metrics | self.metrics
        else:
            row = _native.unmeasured_row(self.outcome, Timer.kernel, note)
        row.labels = {"verdict": self.word, "speed": self.speed}
        as_a_case = _native.as_saved if self.rounds else _native.as_case
        return as_a_case(row, plain(problem), [("candidate", plain(self.candidate))])

    def line(self) -> str:
        parts = [self.note]
        if self.rounds:
            row, figures = _native.row_of(self.rounds, 0, 0), self.metrics
            speed = (
                f"{figures['speedup']:.2f}× ({figures['speedup_low']:.2f} to "
                f"{figures['speedup_high']:.2f}, {self.speed}) at {format_duration(row.median_ns)}"
            )
            own = "" if figures["own_kernels"] else "it launches only the reference's kernels"
            error = row.metrics.get("relative_error")
            warnings = " ".join(sorted(f"[{each.name}]" for each in row.warnings))
            parts = [speed, "" if error is None else f"error {error:.2g}", own, self.note, warnings]
        text = f"{self.word:<11}  {self.candidate}: {'; '.join(filter(None, parts))}"
        return _native.shorten(text, LONGEST_NOTE)
