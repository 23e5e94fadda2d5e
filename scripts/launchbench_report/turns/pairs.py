"""The pairs of runs so far, case by case."""

from dataclasses import replace

from launchbench_report.compare import Comparison, compare, without_testing
from launchbench_report.conditions import way_of_timing
from launchbench_report.model import InputError, Row, Run
from launchbench_report.paired import Pairing
from launchbench_report.pool import pooled_row, with_names_aligned
from launchbench_report.turns.shared_cores import RowPair, without_shared_cores


def _as_one_reading(row: Row) -> Row:
    """The repetitions within one turn share its moment, so together they count once."""
    if len(row.steps) > 1:
        middle = sorted(row.steps, key=lambda step: step.ns)[len(row.steps) // 2]
        return replace(row, median=middle.ns, repetitions=[middle.ns], steps=[middle])
    return row if row.repetitions == [row.median] else replace(row, repetitions=[row.median])


class Case:
    def __init__(self, most_rounds: int) -> None:
        self._most_rounds = most_rounds
        self.rounds = 0
        self.spellings: set[str] = set()
        """Its name as each build gives it."""
        self._usable: dict[str, list[RowPair]] = {}
        """By the way of timing."""
        self._unusable: list[RowPair] = []

    def add(self, old: Row, new: Row) -> None:
        self.rounds += 1
        pair = _as_one_reading(old), _as_one_reading(new)
        if without_testing(old, new):
            self._unusable.append(pair)
        else:
            self._usable.setdefault(way_of_timing(new), []).append(pair)

    @property
    def rows(self) -> RowPair:
        """Each side as one row, with a repetition for each pair.

        A pair that cannot be compared, as when the GPU was shared, is left out. If half of them
        cannot, or the new build ever failed, such a pair stands for the case and names the cause.
        """
        if failures := [pair for pair in self._unusable if pair[1].failed]:
            usable = next(iter(self._usable.values()), [])
            old = min((old for old, _ in usable + self._unusable), key=lambda row: row.failed)
            return old, failures[0][1]
        # That the old build fails now and then must not excuse the new one.
        spoilt = [pair for pair in self._unusable if pair[0].measured] or (
            [] if self._usable else self._unusable
        )
        if len(spoilt) >= sum(map(len, self._usable.values())):
            return spoilt[0]
        usable = max(self._usable.values(), key=len)
        olds, news = zip(*without_shared_cores(usable, self._most_rounds), strict=True)
        return pooled_row(list(olds), as_baseline=True), pooled_row(list(news), as_baseline=False)


class Turns:
    def __init__(self, pairing: Pairing) -> None:
        self.pairing = pairing
        self.cases: dict[str, Case] = {}
        self.why_unfinished = ""
        self._first: list[Run] = []
        self._unmatched: tuple[dict[str, Row], dict[str, Row]] = {}, {}

    def add(self, old: Run, new: Run) -> list[str]:
        """Gives the names of the cases that gained a pair."""
        aligned = with_names_aligned([old, new])
        self._first = self._first or aligned
        before, now = ({row.name: row for row in run.rows} for run in aligned)
        common = [name for name in now if name in before]
        for name in common:
            self.cases.setdefault(name, Case(self.pairing.rounds)).add(before[name], now[name])
        for given, run, unmatched in zip((old, new), aligned, self._unmatched, strict=True):
            for as_given, row in zip(given.rows, run.rows, strict=True):
                if row.name in before and row.name in now:
                    self.cases[row.name].spellings.add(as_given.name)
                elif row.failed or row.name not in unmatched:
                    unmatched[row.name] = _as_one_reading(row)
        return common

    def _sides(self) -> list[Run]:
        paired = {name: case.rows for name, case in self.cases.items()}
        sides = [
            self._unmatched[side] | {name: rows[side] for name, rows in paired.items()}
            for side in range(2)
        ]
        # A case that one turn of the new build lost to a failure has failed.
        sides[1] |= {name: row for name, row in self._unmatched[1].items() if row.failed}
        return [
            replace(first, rows=list(rows.values()), complete=True)
            for first, rows in zip(self._first, sides, strict=True)
        ]

    def judged(self, threshold_percent: float, forbids_new_stalls: bool = False) -> Comparison:
        if not self._first:
            raise InputError(f"no pair of runs was finished: {self.why_unfinished}")
        old, new = self._sides()
        result = compare(old, new, threshold_percent, forbids_new_stalls, self.pairing)
        if self.why_unfinished:
            result.unchecked.insert(0, f"the turns ended early: {self.why_unfinished}")
        return result
