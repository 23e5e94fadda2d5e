import signal
import subprocess
import sys

import pytest
from hypothesis import settings
from programs import BUILD, FAULTY, LAUNCHBENCH, Finished, Program

from launchbench_report.cli import main

sys.path.insert(0, str(BUILD / "python"))
settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
# A shell's background job ignores Ctrl-C, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--require-gpu", action="store_true", help="fail GPU tests instead of skipping"
    )
    parser.addoption("--slow", action="store_true", help="also run the tests that take minutes")


@pytest.fixture(autouse=True)
def _own_compile_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LAUNCHBENCH_CACHE", str(tmp_path.with_name(tmp_path.name + "-cache")))


@pytest.fixture(scope="session")
def gpu_problem():
    probe = subprocess.run([LAUNCHBENCH, "devices"], capture_output=True, text=True, check=False)
    return (probe.stderr.strip() or "no usable GPU") if probe.returncode else None


@pytest.fixture(autouse=True)
def _requirements(request):
    if request.node.get_closest_marker("slow") and not request.config.getoption("--slow"):
        pytest.skip("takes minutes; run with --slow")
    if request.node.get_closest_marker("gpu") and (
        problem := request.getfixturevalue("gpu_problem")
    ):
        (pytest.fail if request.config.getoption("--require-gpu") else pytest.skip)(problem)


@pytest.fixture
def sanitized(request):
    marked = request.node.get_closest_marker
    return bool(request.config.getoption("--slow") and marked("gpu") and not marked("unsanitized"))


@pytest.fixture
def launchbench(tmp_path, sanitized):
    return Program(LAUNCHBENCH, tmp_path, sanitized)


@pytest.fixture
def faulty(tmp_path, sanitized):
    return Program(FAULTY, tmp_path, sanitized)


@pytest.fixture
def report(capsys, tmp_path):
    """Runs launchbench-report in this process."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return Finished(code, *capsys.readouterr(), tmp_path)

    return run
