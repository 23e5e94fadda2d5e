"""Two builds on a simulated host, for tests that need a known truth. No GPU measured these."""

import csv
import random
from dataclasses import dataclass, field, replace
from pathlib import Path

from programs import DATA

from launchbench_report.cli import USUAL_ROUNDS, USUAL_SOUGHT, USUAL_THRESHOLD
from launchbench_report.model import GPU_TIMERS, Row, Run
from launchbench_report.paired import Pairing
from launchbench_report.turns.pairs import Turns
from launchbench_report.turns.schedule import take_turns


@dataclass
class Case:
    row: Row
    spread: float
    slowdown: float = 1
    slow_state: float = 1
    """Half of its processes take this many times as long."""


def made(count, spread, **options):
    return [Case(Row(f"a/b/n:{n}", "a/b", median=1000), spread, **options) for n in range(count)]


def as_measured_on(host, count, chance):
    """Each varies as widely as the processes of one case did, in a default run on that host."""
    with (DATA / "process_spreads.csv").open() as file:
        lines = [line for line in csv.DictReader(file) if line["host"] == host]
    cases = []
    for number, line in enumerate(chance.sample(lines, count)):
        tick = {"resolution_ns": 1000 * float(line["tick_share"])}
        row = Row(f"a/b/n:{number}", "a/b", line["timer"], median=1000, metrics=tick)
        cases.append(Case(row, float(line["spread"])))
    return cases


@dataclass
class Host:
    cases: list[Case]
    chance: random.Random
    wander: float = 0.01
    """How far its pace moves from one run to the next, at random."""
    trend: float = 0
    cost_of_going_first: float = 0
    pace: float = 0
    runs: list[int] = field(default_factory=list)
    """How many cases each run had."""

    def row_of(self, case, is_new, pace):
        if case.row.timer in GPU_TIMERS:
            pace = 0
        time = case.row.median * self.chance.lognormvariate(pace, case.spread)
        time *= (case.slowdown if is_new else 1) * self.chance.choice((1, case.slow_state))
        return replace(case.row, median=time, repetitions=[time])

    def run(self, cases, is_new, is_first=False):
        self.pace += self.chance.gauss(self.trend, self.wander)
        pace = self.pace + self.cost_of_going_first * is_first
        self.runs.append(len(cases))
        return Run(Path("simulated"), [self.row_of(case, is_new, pace) for case in cases])

    def round(self, this):
        wanted = this.cases and {name for names in this.cases for name in names}
        cases = [case for case in self.cases if not wanted or case.row.name in wanted]
        first = self.run(cases, this.new_goes_first, is_first=True)
        second = self.run(cases, not this.new_goes_first)
        return [(second, first) if this.new_goes_first else (first, second)]

    def compared(self, rounds=USUAL_ROUNDS, sought=USUAL_SOUGHT):
        turns = Turns(Pairing(rounds, sought))
        take_turns(turns, USUAL_THRESHOLD, self.round)
        return turns.judged(USUAL_THRESHOLD)
