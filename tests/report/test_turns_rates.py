"""How often a comparison in turns is wrong, on simulated hosts."""

import random
from collections import Counter
from dataclasses import dataclass, replace

import pytest
from simulated_turns import Case, Host, as_measured_on, made

from launchbench_report.compare import compare
from launchbench_report.model import GPU_TIMERS, Row
from launchbench_report.pool import pooled
from launchbench_report.step import Step
from launchbench_report.turns.shared_cores import without_shared_cores

QUICK_CASES = 476


@pytest.fixture
def chance():
    return random.Random(1)


def verdicts(result):
    return Counter(change.verdict for change in result.changes)


def raises_alarm(result):
    return verdicts(result)["slower"] + verdicts(result)["faster"] > 0


@pytest.mark.parametrize(("host", "share"), [("h100", 0.8), ("h200", 0.8), ("two_speeds", 0.6)])
def test_a_host_timed_case_that_is_10_percent_slower_is_caught(chance, host, share):
    """No verdict rests on another case's times, so each slowed case is a trial of its own."""
    cases = as_measured_on(host, QUICK_CASES, chance)
    slowed = {case.row.name for case in cases if case.row.timer not in GPU_TIMERS}
    for case in cases:
        case.slowdown = 1.1 if case.row.name in slowed else 1
    changes = Host(cases, chance).compared().changes
    caught = {change.new.name for change in changes if change.verdict == "slower"}
    assert caught <= slowed
    assert len(caught) >= share * len(slowed)
    assert not slowed & {change.new.name for change in changes if change.verdict == "same"}


def test_an_unchanged_quick_run_passes_and_few_of_its_cases_run_long(chance):
    host = Host(as_measured_on("h200", QUICK_CASES, chance), chance)
    result = host.compared()
    assert not (raises_alarm(result) or result.unchecked)
    assert sum(host.runs) / 2 / QUICK_CASES < 7


@pytest.mark.parametrize(
    ("cases", "host"),
    [
        (made(1, 0.06), {}),
        (made(5, 0.05), {"trend": 0.02, "wander": 0.03}),
        (made(5, 0.01), {"cost_of_going_first": 0.08}),
        (made(10, 0.002, slow_state=1.3), {"wander": 0}),
    ],
    ids=["alone", "drift", "going first costs", "two speeds"],
)
def test_false_alarms(chance, cases, host):
    results = [Host(cases, chance, **host).compared(rounds=20) for _ in range(200)]
    assert sum(map(raises_alarm, results)) <= 10


def test_drift_that_fools_one_side_after_the_other_cancels(chance):
    host = Host(made(5, 0.01), chance, trend=0.02)
    sides = [pooled([host.run(host.cases, is_new) for _ in range(5)]) for is_new in (False, True)]
    assert verdicts(compare(*sides, 3))["slower"] == 5
    assert not raises_alarm(host.compared())


def test_a_crowd_of_changes_below_the_threshold_is_no_regression(chance):
    assert not Host(made(100, 0.01, slowdown=1.015), chance, wander=0).compared().fails


def test_a_change_just_beyond_the_threshold_is_seldom_called_the_same(chance):
    result = Host(made(300, 0.02, slowdown=1.035), chance, wander=0).compared(rounds=10)
    assert verdicts(result)["same"] <= 15


def test_the_intervals_hold_the_true_change(chance):
    changes = Host(made(300, 0.05, slowdown=1.02), chance, wander=0).compared(rounds=20).changes
    assert sum(each.paired.low_percent < 2 < each.paired.high_percent for each in changes) >= 270


def test_a_smaller_slowdown_is_found_when_it_is_looked_for(chance):
    cases = made(40, 0.04, slowdown=1.06)
    usual, closer = (Host(cases, chance).compared(sought=size) for size in (10, 5))
    assert verdicts(usual)["slower"] < verdicts(closer)["slower"]
    assert verdicts(closer)["slower"] >= 32


def test_too_few_rounds_for_a_large_slowdown_is_not_a_pass(chance):
    cases = made(100, 0.01)
    cases[0].slowdown = 2
    result = Host(cases, chance).compared(rounds=3)
    assert not result.fails
    assert "give more --rounds" in result.unchecked[0]


@dataclass
class SharingHost(Host):
    """That share of the runs is on a shared core, and up to twice as slow."""

    share: float = 0.4

    def row_of(self, case, is_new, pace):
        row = super().row_of(case, is_new, pace)
        if self.chance.random() >= self.share:
            return row
        time = row.median * self.chance.uniform(1.1, 2)
        return replace(row, median=time, repetitions=[time], metrics={"shared_core_percent": 100})


def test_a_run_is_paired_once_with_the_nearest_that_had_a_core_alone():
    def side(marks):
        return [
            Row("a", "a", median=turn, metrics={"shared_core_percent": 100 * (mark == "x")})
            for turn, mark in enumerate(marks)
        ]

    pairs = list(zip(side("...x.x...."), side(".xx..xx..."), strict=True))
    kept = [(old.median, new.median) for old, new in without_shared_cores(pairs, rounds=80)]
    assert kept == [(0, 0), (2, 3), (4, 4), (7, 7), (8, 8), (9, 9)]


def test_runs_on_a_shared_core_do_not_hide_a_slowdown(chance):
    result = SharingHost(made(100, 0.03, slowdown=1.1), chance).compared()
    assert verdicts(result)["slower"] >= 85


def test_false_alarms_where_cores_are_shared_and_the_host_drifts(chance):
    hosts = [SharingHost(made(5, 0.03), chance, trend=0.01, share=0.3) for _ in range(200)]
    assert sum(raises_alarm(host.compared(rounds=20)) for host in hosts) <= 10


def test_a_case_that_hardly_ever_has_a_core_alone_is_judged_by_all_its_pairs(chance):
    host = SharingHost(made(40, 0.03, slowdown=1.5), chance, share=0.9)
    assert verdicts(host.compared())["slower"] == 40


def test_few_rounds_are_not_cut_to_too_few_pairs_for_a_verdict(chance):
    host = SharingHost(made(100, 0.03, slowdown=2), chance, share=0.5)
    assert verdicts(host.compared(rounds=20))["slower"] >= 90


class ProgramHost(Host):
    def row_of(self, case, is_new, pace):
        row = super().row_of(case, is_new, pace)
        step = Step(row.median, 400, True, 400, 0, [], 1, [], [], None, [], is_from_a_trace=False)
        return replace(row, steps=[step])


@pytest.mark.parametrize(("slowdown", "least", "most"), [(1, 0, 15), (1.1, 270, 300)])
def test_a_program_in_five_rounds(chance, slowdown, least, most):
    """Its processes differ by 2.5%, and the host moves by about 5% over the ten runs."""
    program = Case(Row("program/step", "program/step", median=1000), 0.025, slowdown)
    results = [ProgramHost([program], chance, 0.016).compared(rounds=5) for _ in range(300)]
    assert least <= sum(result.fails for result in results) <= most
