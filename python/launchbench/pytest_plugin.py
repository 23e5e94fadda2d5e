"""The `gpu_benchmark` fixture, which collects measurements into a results folder."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest

from launchbench import Measurement, _native, measure, save
from launchbench.measuring import Call


@dataclass
class Collected:
    folder: Path
    measurements: list[Measurement] = field(default_factory=list)


COLLECTED = pytest.StashKey[Collected]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--launchbench-out", metavar="DIR", help="a new folder for gpu_benchmark's results"
    )


def pytest_configure(config: pytest.Config) -> None:
    given = config.getoption("launchbench_out") or time.strftime("results/%Y%m%d-%H%M%S")
    folder = config.invocation_params.dir / given
    try:
        _native.require_no_results(folder)
    except ValueError as error:
        raise pytest.UsageError(
            f"{folder} holds results; choose another --launchbench-out"
        ) from error
    config.stash[COLLECTED] = Collected(folder)


def _axes_of(node: pytest.Item) -> dict[str, object]:
    """Only plain values, since the text of any other may differ in the next run."""
    call = getattr(node, "callspec", None)
    if call is None:
        return {}
    plain: dict[str, object] = {
        name: value for name, value in call.params.items() if isinstance(value, str | int | float)
    }
    return plain if len(plain) == len(call.params) else {**plain, "id": call.id}


@pytest.fixture
def gpu_benchmark(request: pytest.FixtureRequest) -> Callable[..., Measurement]:
    """`launchbench.measure`, named after the test and its parameters."""
    if hasattr(request.config, "workerinput"):
        pytest.fail("tests that run at once would disturb each other's times; give -n 0")

    def measure_and_keep(call: Call, **options: Any) -> Measurement:
        axes = _axes_of(request.node) | options.pop("axes", {})
        name = options.pop("name", "") or f"{request.path.stem}.{request.node.originalname}"
        measurement = measure(call, name=name, axes=axes, **options)
        request.config.stash[COLLECTED].measurements.append(measurement)
        return measurement

    return measure_and_keep


def pytest_sessionfinish(session: pytest.Session) -> None:
    collected = session.config.stash[COLLECTED]
    if collected.measurements:
        save(collected.measurements, collected.folder)


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    collected = config.stash[COLLECTED]
    if collected.measurements:
        terminalreporter.write_line(f"launchbench: results are in {collected.folder}")
