"""The `gpu_benchmark` fixture, which collects measurements into a results folder.

Every project that installs launchbench loads this, so it must import under pytest 6 as well.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from launchbench import Measurement, _native
from launchbench._pytest_repeats import HANDOVER_OPTION
from launchbench._pytest_run import MainRun, Recorder, RepeatedRun
from launchbench.measuring import Call

RECORDER = "launchbench-recorder"
# As for the `launchbench` command. One process says nothing of how far the next may differ.
USUAL_REPETITIONS = 3
# With these, pytest runs no test, waits for a person, or shares the tests among workers.
UNREPEATED_OPTIONS = ("collectonly", "setuponly", "setupplan", "usepdb", "trace", "numprocesses")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--launchbench-out", metavar="DIR", help="a new folder for gpu_benchmark's results"
    )
    parser.addoption(
        "--launchbench-repetitions",
        type=int,
        metavar="N",
        help="in how many processes to run the tests that use gpu_benchmark "
        f"(default {USUAL_REPETITIONS} with --launchbench-out, otherwise 1)",
    )
    parser.addoption(HANDOVER_OPTION, help=argparse.SUPPRESS)


def _is_a_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def _repetitions(config: pytest.Config) -> int:
    asked: int | None = config.getoption("launchbench_repetitions")
    if asked is not None and asked < 1:
        raise pytest.UsageError(f"--launchbench-repetitions must be 1 or more, not {asked}")
    if _is_a_worker(config) or any(config.getoption(name, None) for name in UNREPEATED_OPTIONS):
        return 1
    # Only the options can say, before the tests are imported, that this run is for measuring.
    return asked or (USUAL_REPETITIONS if config.getoption("launchbench_out") else 1)


def _recorder_for(config: pytest.Config) -> Recorder:
    if handover := config.getoption("launchbench_handover"):
        return RepeatedRun(Path(handover))
    given = config.getoption("launchbench_out")
    folder = config.invocation_params.dir / (given or time.strftime("results/%Y%m%d-%H%M%S"))
    try:
        _native.require_no_results(folder)
    except ValueError as error:
        raise pytest.UsageError(
            f"{folder} holds results; choose another --launchbench-out"
        ) from error
    saves_mere_failures = bool(given) and not _is_a_worker(config)
    return MainRun(folder, _repetitions(config), saves_mere_failures)


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_recorder_for(config), RECORDER)


@pytest.fixture
def gpu_benchmark(request: pytest.FixtureRequest) -> Callable[..., Measurement]:
    """`launchbench.measure`, named after the test and its parameters."""
    if _is_a_worker(request.config):
        pytest.fail("tests that run at once would disturb each other's times; give -n 0")
    recorder = request.config.pluginmanager.get_plugin(RECORDER)
    assert isinstance(recorder, Recorder)

    def measure_and_keep(call: Call, **options: Any) -> Measurement:
        return recorder.measure(request.node, call, options)

    return measure_and_keep
