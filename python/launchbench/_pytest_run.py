"""Follows one run of pytest, and saves what its tests measured."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

import pytest

from launchbench import Measurement, _native, measure
from launchbench._pytest_cases import Case, cases_of, row_of
from launchbench._pytest_items import (
    empty_result,
    label_of,
    named_options,
    outcome_of,
    uncollected_result,
    uses_the_fixture,
)
from launchbench._pytest_repeats import Repeat, hand_over, repeat
from launchbench._pytest_results import FAILURES, Result, Results, Timing
from launchbench.measuring import Call
from launchbench.saving import save_rows

MOST_TESTS_NAMED = 5


class Recorder:
    """Keeps the measurements and the outcome of each test that uses the fixture."""

    def __init__(self) -> None:
        self.results: Results = {}
        self.by_item: dict[pytest.Item, Result] = {}
        self.devices: list[_native.Device] = []

    def result_of(self, item: pytest.Item) -> Result:
        if item not in self.by_item:
            empty = empty_result(item)
            self.by_item[item] = self.results.setdefault(empty.key, empty)
        return self.by_item[item]

    def measure(self, item: pytest.Item, call: Call, given: dict[str, Any]) -> Measurement:
        options = named_options(item, given)
        timing = Timing(label_of(options))
        self.result_of(item).timings.append(timing)
        measurement = measure(call, **options)
        timing.label = label_of(options, measurement.metrics)
        timing.record = measurement._rounds[0].record
        timing.bytes = float(options.get("bytes", 0))
        timing.flops = float(options.get("flops", 0))
        self.devices.append(measurement._device)
        return measurement

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in filter(uses_the_fixture, session.items):
            self.result_of(item)

    # Outermost, so that the report is read after other plugins, such as xfail, have changed it.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, None]:
        made = yield
        if item not in self.by_item or made.excinfo:
            return
        report = made.get_result()
        result = self.by_item[item]
        result.worsen(*outcome_of(report))
        result.finished = report.when == "teardown"


class RepeatedRun(Recorder):
    """In a fresh process: runs only the tests that measure, and saves nothing itself."""

    def __init__(self, handover: Path) -> None:
        super().__init__()
        self.handover = handover

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = filter(uses_the_fixture, items)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        hand_over(self.result_of(item), self.handover)
        yield
        hand_over(self.result_of(item), self.handover)


class MainRun(Recorder):
    """In the process that the user started."""

    def __init__(self, folder: Path, repetitions: int, saves_mere_failures: bool) -> None:
        super().__init__()
        self.folder = folder
        self.repetitions = repetitions
        self.saves_mere_failures = saves_mere_failures
        self.repeats: list[Repeat] = []
        self.uncollected: list[Result] = []
        self.saved: list[Case] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        """The repeats come first: once it imports the tests, this process may hold GPU memory."""
        terminal = session.config.pluginmanager.get_plugin("terminalreporter")
        for number in range(1, self.repetitions):
            if terminal:
                terminal.write_line(
                    f"launchbench: measuring in process {number} of {self.repetitions}"
                )
            self.repeats.append(repeat(session.config))
            if not self.repeats[-1].results:
                break

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.uncollected.append(uncollected_result(report.nodeid))

    def pytest_sessionfinish(self) -> None:
        has_failure = any(result.failed for result in self.results.values())
        if not (self.devices or (has_failure and self.saves_mere_failures)):
            return
        results = self.results | {result.key: result for result in self.uncollected}
        cases = cases_of(results, [each.results for each in self.repeats])
        complete = all(result.finished for result in results.values())
        save_rows([row_of(case) for case in cases], self.devices, self.folder, complete)
        self.saved = cases

    def _about_failures(self) -> Iterable[str]:
        failed = {case.test: case.note for case in self.saved if case.outcome in FAILURES}
        for test, note in list(failed.items())[:MOST_TESTS_NAMED]:
            yield f"{test} is saved as failed ({note})"
        if len(failed) > MOST_TESTS_NAMED:
            yield f"so are {len(failed) - MOST_TESTS_NAMED} more"

    def _about_processes(self) -> Iterable[str]:
        measured = [case for case in self.saved if case.timings]
        if not measured:
            return
        fewest = min(measured, key=lambda case: len(case.timings))
        processes = len(fewest.timings)
        if processes < self.repetitions:
            yield (
                f"{fewest.test} was measured in only {processes} of {self.repetitions} processes; "
                "the fresh ones run the tests that take gpu_benchmark as an argument"
            )
            if self.repeats and not self.repeats[-1].results:
                yield f"the last of them ran none, and ended with:\n{self.repeats[-1].last_words}"
        elif processes > 1:
            yield f"each time is the median of {processes} processes"
        else:
            yield "the times are from one process; a verdict needs more on at least one side"

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.saved:
            place = f"results are in {self.folder}"
            for remark in (*self._about_failures(), *self._about_processes(), place):
                terminalreporter.write_line(f"launchbench: {remark}")
