"""The regression check: which cases changed by more than a threshold, beyond doubt."""

import math
from dataclasses import dataclass, field

from launchbench_report.conditions import (
    differences_between,
    is_shared,
    output_changed,
    way_of_timing,
    why_incomplete,
)
from launchbench_report.explanation import Explanation, explain
from launchbench_report.model import InputError, Row, Run
from launchbench_report.noise import Difference, as_percent, share_spreads
from launchbench_report.paired import PairedChange, PairedDifference, Pairing
from launchbench_report.pool import with_names_aligned
from launchbench_report.programs import with_steps_aligned
from launchbench_report.text import counted

FALSE_ALARM_RATE = 0.05
"""For the whole comparison, however many cases it has."""
BLIND_FACTOR = 10
"""A case has not been checked if it could be this many times slower, and pass."""
_MOST_REPETITIONS = 1000
_COARSE_TIMER = "the timer is too coarse to settle it; give each call more work"
_SLOWS_THE_GPU = ("clock_low", "throttled")


@dataclass
class Change:
    old: Row | None
    new: Row
    verdict: str
    detail: str = ""
    detectable_percent: float = math.nan
    """The smallest slowdown that would have been reported."""
    unchecked: str = ""
    """Why this case could not have been called slower, where that should have been possible."""
    explanation: Explanation | None = None
    paired: PairedChange | None = None
    """Where the two sides ran in turns."""

    @property
    def percent(self) -> float:
        if self.paired:
            return self.paired.percent
        if not (self.old and self.old.median):
            return math.nan
        return 100 * (self.new.median / self.old.median - 1)


@dataclass
class Comparison:
    threshold_percent: float
    changes: list[Change]
    only_old: list[str]
    only_new: list[str]
    warnings: list[str]
    unchecked: list[str] = field(default_factory=list)
    """Why the absence of a regression would prove nothing."""
    notes: list[str] = field(default_factory=list)
    """What a verdict assumes."""
    forbids_new_stalls: bool = False

    @property
    def fails_on_stalls(self) -> bool:
        explanations = [change.explanation for change in self.changes if change.explanation]
        return self.forbids_new_stalls and any(each.new_stalls for each in explanations)

    @property
    def fails(self) -> bool:
        verdicts = {change.verdict for change in self.changes}
        return self.fails_on_stalls or not verdicts.isdisjoint({"slower", "newly failing"})


def without_testing(old: Row, new: Row) -> Change | None:
    """The verdict on a case whose times cannot be set against each other."""

    def unchecked(cause: str, verdict: str = "not compared") -> Change:
        return Change(old, new, verdict, cause, unchecked=cause)

    if new.failed:
        return Change(old, new, "still failing" if old.failed else "newly failing", new.note)
    if not old.measured:
        return Change(old, new, "not compared", f"{old.outcome} before, {new.outcome} now")
    if not new.measured:
        return unchecked(f"measured before, skipped now ({new.note})")
    if way_of_timing(old) != way_of_timing(new):
        return unchecked(f"timed by {way_of_timing(old)} before, {way_of_timing(new)} now")
    if is_shared(old) or is_shared(new):
        return unchecked(f"another process shared the GPU {'now' if is_shared(new) else 'before'}")
    if "rough" in old.warnings and "rough" in new.warnings:
        return Change(old, new, "not compared", "tune dropped it early in both; see --no-race")
    if old.median == new.median == 0:
        return Change(old, new, "same")
    if not (old.median and new.median):
        return unchecked("one time is zero; give each call more work", "undecided")
    return None


def is_blind(detectable: float, difference: Difference) -> bool:
    """A threshold that is itself that large is the user's choice."""
    return detectable >= max(math.log(BLIND_FACTOR), 2 * difference.margin)


def level_for(cases: int, looks: int = 1) -> float:
    """Each direction of each case gets an equal share of the false alarms, at each look."""
    return FALSE_ALARM_RATE / 2 / cases / looks


def _remedy(difference: Difference, level: float) -> str:
    count = min(difference.processes)
    while (count := max(count + 1, count * 3 // 2)) <= _MOST_REPETITIONS:
        if difference.exceeds(difference.bar(level, count)) or difference.is_within_margin(count):
            return f"about {count} repetitions of each would settle it"
    if difference.tick >= difference.margin:
        return _COARSE_TIMER
    return f"even {_MOST_REPETITIONS} repetitions would not settle it; try a larger --threshold"


def _remedy_in_turns(difference: PairedDifference) -> str:
    if difference.tick >= difference.margin:
        return _COARSE_TIMER
    has_ruled_out = difference.interval[1] <= difference.sought
    if has_ruled_out and len(difference.changes) < difference.pairing.rounds:
        return "a smaller --look-for would narrow that"
    return "more --rounds would narrow that"


def _judge(change: Change, difference: Difference, level: float) -> None:
    detectable = difference.detectable(level)
    change.detectable_percent = as_percent(detectable)
    if difference.is_a_change(level):
        change.verdict = "slower" if difference.of_medians > 0 else "faster"
    elif difference.is_within_margin():
        change.verdict = "same"
    elif not difference.freedom:
        change.detail = change.unchecked = "one repetition leaves the noise unknown; run 3 or more"
    elif isinstance(difference, PairedDifference):
        change.detail = _remedy_in_turns(difference)
        if is_blind(detectable, difference) or difference.is_likely_as_slow_as_sought():
            change.unchecked = (
                "it may be much slower, but its pairs are too few; give more --rounds"
            )
    elif difference.is_beyond_noise(level):
        change.detail = "the fastest samples did not move with it; alternate the runs"
    else:
        missed = f"up to +{change.detectable_percent:.0f}% could have been missed"
        change.detail = f"{missed}; {_remedy(difference, level)}"
        if is_blind(detectable, difference):
            change.unchecked = f"too noisy to show even {BLIND_FACTOR} times the time"
        elif difference.exceeds_the_allowance(level):
            change.unchecked = "it reads slower, but its steps are too few or uneven; record more"
    if change.verdict == "undecided" and difference.looks_gross():
        change.unchecked = "its median is many times the old one, but the repetitions overlap"


def _add_interval(change: Change, paired: PairedChange) -> None:
    change.paired = paired
    if paired.pairs > 1:
        ends = f"{paired.low_percent:+.1f}% to {paired.high_percent:+.1f}%"
        change.detail = "; ".join(filter(None, [f"{ends} in {paired.pairs} pairs", change.detail]))


def _causes_among(changes: list[Change]) -> list[str]:
    names: dict[str, list[str]] = {}
    for change in changes:
        if change.unchecked:
            names.setdefault(change.unchecked, []).append(change.new.name)
    causes = [
        f"{counted(len(cases), 'case')}, such as {cases[0]}: {cause}"
        for cause, cases in names.items()
    ]
    compared = sum(change.verdict not in ("not compared", "still failing") for change in changes)
    still_failing = sum(change.verdict == "still failing" for change in changes)
    if not compared:
        causes.append("no case is measured alike in both runs")
    elif still_failing > compared:
        causes.append(f"most cases fail in both runs ({still_failing} of {len(changes)})")
    return causes


def _warnings_about(old: Run, new: Run) -> list[str]:
    warnings = differences_between(old, new)
    for side, run in (("old", old), ("new", new)):
        if not run.sees_sharing:
            warnings.append(f"the {side} run could not detect other processes on its GPU")
        for name in _SLOWS_THE_GPU:
            if count := sum(name in row.warnings for row in run.rows):
                warnings.append(f"{counted(count, 'case')} of the {side} run had {name}")
    return warnings


def _note_changed_outputs(changes: list[Change]) -> list[str]:
    """A broken kernel agrees with itself, and would otherwise just compare as faster."""
    changed = [each for each in changes if each.old and output_changed(each.old, each.new)]
    for change in changed:
        change.detail = "; ".join(filter(None, ["its output changed", change.detail]))
    if not changed:
        return []
    cases = f"{counted(len(changed), 'case')}, such as {changed[0].new.name}"
    return [f"the output changed between the runs in {cases}; one of them may be wrong"]


def _way_to_repeat(row: Row) -> str:
    if row.steps[0].is_from_a_trace:
        return "trace several runs, and compare a folder of their advise folders"
    return "give advise --repetitions"


def _notes_on(differences: list[Difference]) -> list[str]:
    return [
        f"{each.new.name} was run only once on a side, so it was allowed to move by "
        f"{each.allowance:.1%} from one process to the next, as repeats on an H100 and an H200 "
        f"did. To measure that here, {_way_to_repeat(each.new)}"
        for each in differences
        if each.allowance and min(each.processes) == 1
    ]


def _without_counted_stalls(changes: list[Change]) -> list[str]:
    rows = [row for change in changes for row in (change.old, change.new) if row and row.measured]
    if all(row.steps and row.steps[0].stalls is not None for row in rows):
        return []
    return ["stalls are counted only by advise, from version 0.3.0 on"]


def compare(
    old: Run,
    new: Run,
    threshold_percent: float,
    forbids_new_stalls: bool = False,
    pairing: Pairing | None = None,
) -> Comparison:
    """With a `pairing`, the sides ran in turns, and their rows' repetitions are pairs."""
    threshold = threshold_percent / 100
    old, new, about_steps = with_steps_aligned(*with_names_aligned([old, new]))
    before = {row.name: row for row in old.rows}
    names_now = {row.name for row in new.rows}
    if names_now.isdisjoint(before):
        raise InputError(f"no case of {old.path} is in {new.path}")

    changes: list[Change] = []
    tested: list[tuple[Change, Difference]] = []
    for row in new.rows:
        if (earlier := before.get(row.name)) is None:
            if row.failed:
                changes.append(Change(None, row, "newly failing", row.note))
        elif settled := without_testing(earlier, row):
            changes.append(settled)
        else:
            changes.append(Change(earlier, row, "undecided"))
            difference = (
                PairedDifference(earlier, row, threshold, pairing)
                if pairing
                else Difference(earlier, row, threshold)
            )
            tested.append((changes[-1], difference))
    if not pairing:
        share_spreads(difference for _, difference in tested)
    for change, difference in tested:
        _judge(change, difference, level_for(len(tested), len(pairing.looks) if pairing else 1))
        if isinstance(difference, PairedDifference):
            _add_interval(change, difference.in_percent())
        if difference.old.steps and difference.new.steps:
            change.explanation = explain(difference.old.steps, difference.new.steps)

    incomplete = [
        f"{run.path} is incomplete ({why_incomplete(run)})"
        for run in (old, new)
        if not run.complete
    ]
    uncounted = _without_counted_stalls(changes) if forbids_new_stalls else []
    return Comparison(
        threshold_percent,
        changes,
        only_old=[name for name in before if name not in names_now],
        only_new=[row.name for row in new.rows if row.name not in before],
        warnings=_warnings_about(old, new) + about_steps + _note_changed_outputs(changes),
        unchecked=incomplete + _causes_among(changes) + uncounted,
        notes=_notes_on([difference for _, difference in tested]),
        forbids_new_stalls=forbids_new_stalls,
    )
