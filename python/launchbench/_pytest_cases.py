"""Turns the tests' results from every process into the rows that are saved."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from launchbench import _native
from launchbench._native import Outcome
from launchbench._pytest_results import Label, Result, Results, Timing
from launchbench.saving import UNFINISHED, numbered

# The report tells namesakes apart by this column, which is also an axis where names collide.
TEST_COLUMN = "of_test"


@dataclass
class Case:
    test: str
    label: Label
    outcome: Outcome
    note: str
    timings: list[Timing]
    """One from each process. Empty unless the outcome is `measured`."""


def _measured(result: Result) -> dict[tuple[Label, int], Timing]:
    """By label, and by how often the test had used that label before."""
    uses: Counter[Label] = Counter()
    timings = {}
    for timing in result.timings:
        if timing.record is not None:
            timings[timing.label, uses[timing.label]] = timing
            uses[timing.label] += 1
    return timings


def _ending(result: Result, repeats: Sequence[Result]) -> tuple[Outcome, str]:
    """A kernel that is wrong in one process of three is wrong."""
    if result.failed:
        return result.outcome, result.note
    for repeat in repeats:
        if repeat.failed:
            return repeat.outcome, f"in another process, {repeat.note}"
    if not result.finished:
        return Outcome.skipped, UNFINISHED
    return result.outcome, result.note


def _cases_of(result: Result, repeats: Sequence[Result]) -> Iterable[Case]:
    outcome, note = _ending(result, repeats)
    if outcome == Outcome.measured:
        others = [_measured(each) for each in repeats if each.outcome == Outcome.measured]
        for key, timing in _measured(result).items():
            timings = [other[key] for other in others if key in other]
            yield Case(result.test, timing.label, outcome, note, [*timings, timing])
        return
    labels = [timing.label for timing in result.timings]
    # A test that skips itself before it measures is as absent as one that was not selected.
    if not labels and (outcome != Outcome.skipped or not result.finished):
        labels = [result.usual_label]
    for label in labels:
        yield Case(result.test, label, outcome, note, [])


def _identity(label: Label) -> Label:
    """The report takes no notice of the order of axes."""
    return label._replace(axes=tuple(sorted(label.axes)))


def _number_within_tests(cases: Sequence[Case]) -> None:
    taken: set[tuple[str, Label]] = set()
    for case in cases:
        labels = (case.label._replace(name=name) for name in numbered(case.label.name))
        case.label = next(label for label in labels if (case.test, label) not in taken)
        taken.add((case.test, case.label))


def _tell_tests_apart(cases: Sequence[Case]) -> None:
    """Only where names collide, so that every other case keeps the name of its baseline."""
    tests: dict[Label, set[str]] = {}
    for case in cases:
        tests.setdefault(_identity(case.label), set()).add(case.test)
    for case in cases:
        if len(tests[_identity(case.label)]) > 1:
            case.label = case.label._replace(axes=(*case.label.axes, (TEST_COLUMN, case.test)))


def cases_of(results: Results, repeats: Sequence[Results]) -> list[Case]:
    """The cases are those of `results`. The repeats only add to them."""
    cases: list[Case] = []
    for key, result in results.items():
        cases += _cases_of(result, [repeat[key] for repeat in repeats if key in repeat])
    _number_within_tests(cases)
    _tell_tests_apart(cases)
    return cases


def _round_of(timing: Timing) -> _native.Round:
    assert timing.record is not None
    made = _native.Round()
    made.record = timing.record
    return made


def row_of(case: Case) -> _native.Row:
    name, axes, timer = case.label
    if case.outcome != Outcome.measured:
        return _native.as_case(_native.unmeasured_row(case.outcome, timer, case.note), name, axes)
    rounds = [_round_of(timing) for timing in case.timings]
    row = _native.row_of(rounds, case.timings[-1].bytes, case.timings[-1].flops)
    row.labels = {TEST_COLUMN: case.test}
    named = _native.as_case if len(rounds) > 1 else _native.as_saved
    return named(row, name, axes)
