"""The regression gate: which cases changed by more than a threshold, beyond doubt."""

import math
from dataclasses import dataclass

from scipy.special import stdtr, stdtrit

from launchbench_report.estimate import Estimate, estimate
from launchbench_report.model import InputError, Row, Run

FALSE_ALARM_RATE = 0.05
"""For the whole comparison, however many cases it has."""
_MOST_REPETITIONS = 1000
_SHOULD_MATCH = ("GPU", "Driver", "CUDA", "CPU", "Build", "Environment")


@dataclass
class Change:
    old: Row | None
    new: Row
    verdict: str
    detail: str = ""

    @property
    def percent(self) -> float:
        return (
            100 * (self.new.median / self.old.median - 1)
            if self.old and self.old.median
            else math.nan
        )


@dataclass
class Comparison:
    threshold_percent: float
    changes: list[Change]
    only_old: list[str]
    only_new: list[str]
    warnings: list[str]

    @property
    def fails(self) -> bool:
        return any(change.verdict in ("slower", "newly failing") for change in self.changes)


class _Test:
    """Welch's test on the processes' log medians, of whether the change exceeds the margin."""

    def __init__(self, change: Change, old: Estimate, new: Estimate, threshold: float) -> None:
        self.change = change
        self.count = min(old.processes, new.processes)
        self.difference = new.centre - old.centre
        tick = max(old.tick, new.tick)
        self.margin = max(math.log1p(threshold), tick)
        # A side with one process is taken to vary as the other does.
        known = [side for side in (old, new) if not math.isnan(side.deviation)]
        sides = [(side, side if side in known else known[0]) for side in (old, new)]
        parts = [(like.deviation**2 / side.processes, like.processes - 1) for side, like in sides]
        self.noise = math.sqrt(sum(variance for variance, _ in parts))
        # Identical readings still leave half a tick of doubt, which no repetition removes.
        self.floor = max(tick / 2, 1e-9)
        self.error = math.hypot(self.noise, self.floor)
        weight = sum(variance**2 / freedom for variance, freedom in parts)
        self.freedom = min(self.error**4 / weight, 1e6) if weight else 1e6
        if len(known) == 1:
            self.freedom = min(self.freedom, known[0].processes - 1)
        self.spread = max(side.deviation for side in known)
        self.excess = abs(self.difference) - self.margin
        self.p_value = 2 * float(stdtr(self.freedom, -self.excess / self.error))

    def decide(self, significant: bool, cases: int) -> None:
        change = self.change
        # The medians that are shown must tell the same story as the means that are tested.
        shown = math.log1p(change.percent / 100)
        if significant and shown * self.difference > 0 and abs(shown) > self.margin:
            if self._may_be_the_hosts_load():
                change.detail = "the fastest samples did not move with it; alternate the runs"
            else:
                change.verdict = "slower" if self.difference > 0 else "faster"
        elif -self.excess >= float(stdtrit(self.freedom, 0.95)) * self.error:
            change.verdict = "same"
        else:
            change.detail = self._remedy(cases)

    def _may_be_the_hosts_load(self) -> bool:
        """A shared host drifts for minutes, which no repetition within a run can show. That moves
        the median but hardly the fastest sample, where a change in the code moves both."""
        old, new = self.change.old, self.change.new
        if new.timer not in ("host", "enqueue") or not (
            old and old.minimum > 0 and new.minimum > 0
        ):
            return False
        floor = math.log(new.minimum / old.minimum) * math.copysign(1, self.difference)
        return floor < self.margin + self.spread / 2 and self.excess < 4 * self.spread

    def _remedy(self, cases: int) -> str:
        level = FALSE_ALARM_RATE / 2 / cases if self.excess > 0 else 0.05
        count = self.count
        while (count := max(count + 1, count * 5 // 4)) <= _MOST_REPETITIONS:
            error = math.hypot(self.noise * math.sqrt(self.count / count), self.floor)
            if abs(self.excess) > -float(stdtrit(2 * count - 2, level)) * error:
                return f"about {count} repetitions of each would settle it"
            if abs(self.excess) < 1.645 * self.floor:
                break
        return "too near the threshold or the timer's resolution; try another --threshold"


def _without_testing(old: Row, new: Row) -> Change | None:
    if new.failed:
        return Change(old, new, "still failing" if old.failed else "newly failing", new.note)
    if not (old.measured and new.measured):
        return Change(old, new, "not compared", f"{old.outcome} before, {new.outcome} now")
    if old.timer != new.timer:
        return Change(old, new, "not compared", f"timed by {old.timer} before, {new.timer} now")
    if old.median == new.median == 0:
        return Change(old, new, "same")
    if not (old.median and new.median):
        return Change(old, new, "undecided", "one time is zero; give each call more work")
    return None


def _warnings_about(old: Run, new: Run) -> list[str]:
    warnings = [
        f"{fact} differs: {old.facts.get(fact, 'none')} before, {new.facts.get(fact, 'none')} now"
        for fact in _SHOULD_MATCH
        if old.facts.get(fact) != new.facts.get(fact)
        and (
            (fact in old.facts and fact in new.facts)
            or ("Date" in old.facts and "Date" in new.facts)
        )
    ]
    return warnings + [f"{run.path} is incomplete" for run in (old, new) if not run.complete]


def compare(old: Run, new: Run, threshold_percent: float) -> Comparison:
    before = {row.name: row for row in old.rows}
    names_now = {row.name for row in new.rows}
    if names_now.isdisjoint(before):
        raise InputError(f"no case of {old.path} is in {new.path}")
    warnings = _warnings_about(old, new)
    changes: list[Change] = []
    tests: list[_Test] = []
    single = 0
    for row in new.rows:
        if (earlier := before.get(row.name)) is None:
            if row.failed:
                changes.append(Change(None, row, "newly failing", row.note))
        elif settled := _without_testing(earlier, row):
            changes.append(settled)
        else:
            changes.append(change := Change(earlier, row, "undecided"))
            sides = estimate(earlier), estimate(row)
            if all(math.isnan(side.deviation) for side in sides):
                change.detail = "one repetition shows no variation; run 3 or more"
                single += 1
            else:
                tests.append(_Test(change, *sides, threshold_percent / 100))
    if all(change.verdict in ("not compared", "still failing") for change in changes):
        raise InputError(f"no case is measured alike in both {old.path} and {new.path}")
    if single:
        warnings.append(f"{single} cases ran once on each side, so they cannot fail the gate")

    # Holm's correction: each test must pass a bar set by the number still undecided.
    significant = True
    for rank, test in enumerate(sorted(tests, key=lambda test: test.p_value)):
        significant = significant and test.p_value <= FALSE_ALARM_RATE / (len(tests) - rank)
        test.decide(significant, len(tests))
    only_old = [name for name in before if name not in names_now]
    only_new = [row.name for row in new.rows if row.name not in before]
    return Comparison(threshold_percent, changes, only_old, only_new, warnings)
